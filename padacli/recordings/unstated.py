"""What a file does not say comes from the settings. Where they are silent too, the error gives the line to type."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from padacli.errors import PadaError
from padacli.settings.reading import ReadingSettings

LEFT_OUT = "-"  # in channel_names
FASTEST = 1e6  # Hz

_MOST_LEVELS = 16  # of a column of markers or labels
_EXAMINED = 200_000  # samples


@dataclass
class Questions:
    """All that one file leaves open, so that one error can ask for all of it."""

    path: Path
    holds: str
    topics: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)

    def ask(self, topic: str, **examples: object) -> None:
        """Note that the file does not say `topic`, with the settings that would."""
        self.topics.append(topic)
        self.answers += [f"--set {shlex.quote(f'{key}={value}')}" for key, value in examples.items()]

    def error(self) -> PadaError:
        """What the file holds, and the line to type."""
        return PadaError(
            f"{self.path}: does not say {', nor '.join(self.topics)}; it holds {self.holds}. "
            f"Fill in or correct, and add: {' '.join(self.answers)}"
        )

    def insist(self) -> None:
        """Stop if anything is open."""
        if self.topics:
            raise self.error()


def settle_rate(stated: float | None, settings: ReadingSettings, questions: Questions) -> float:
    """The file's own rate in Hz, or else that of the settings. With neither, it is asked for and the result is NaN."""
    if stated is not None and not 0 < stated <= FASTEST:
        raise PadaError(f"{questions.path}: sfreq must be a rate in Hz, not {stated:g}")
    rate = stated or settings.recorded_sfreq
    if rate is None:
        questions.ask("its sampling rate", recorded_sfreq="HZ")
    return rate or np.nan


def numbered(count: int) -> list[str]:
    """Names for channels that have none."""
    return [f"EEG {index + 1:03}" for index in range(count)]


def given_names(path: Path, count: int, settings: ReadingSettings) -> list[str]:
    """The names in the settings for `count` channels that the file only numbers; empty if there are none."""
    if settings.channel_names and len(settings.channel_names) != count:
        raise PadaError(
            f"{path}: has {count} channels to name, but channel_names has {len(settings.channel_names)}; "
            f"name each in the file's order, with {LEFT_OUT} for one to leave out"
        )
    return list(settings.channel_names)


def ask_about_columns(columns: Sequence[np.ndarray], questions: Questions) -> None:
    """Ask for names if some of the unnamed columns are no signals: a column of labels would give the classes away."""
    kinds = [apparent_kind(column) for column in columns]
    if not any(kinds):
        return
    example = []
    for index, kind in enumerate(kinds, 1):
        if kind in example:
            example.append(LEFT_OUT)
        else:
            example.append(kind or f"E{index}")
    questions.ask("which of its columns are EEG", channel_names=",".join(example))


def apparent_kind(column: np.ndarray) -> str | None:
    """What to call a column (samples,) that does not behave as a signal does. None if it does, or is flat."""
    if column.dtype.kind not in "fiu":
        return "marker" if len(set(map(str, column[:_EXAMINED]))) <= _MOST_LEVELS else "time"
    values = column[np.isfinite(column)].astype(float)
    if 2 * len(values) < len(column):
        return "marker" if len(values) else None
    steps = np.diff(values)
    if not steps.any():
        return None
    if np.mean(steps == 1) > 0.9:
        return "counter"
    levels = np.unique(values[:_EXAMINED])
    if len(levels) <= _MOST_LEVELS and np.mean(steps == 0) > 0.5:
        return "marker" if np.mean(levels == np.rint(levels)) > 0.5 else LEFT_OUT
    if np.mean(steps < 0) < 0.02 and np.mean(steps > 0) > 0.02:
        return "time"
    return "marker" if np.mean(steps == 0) > 0.9 and np.all(levels == np.rint(levels)) else None
