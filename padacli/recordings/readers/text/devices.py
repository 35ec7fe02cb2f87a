"""What a recording program's files say above their columns, or leave unsaid because it never changes."""

import re
from typing import NamedTuple

import numpy as np

from padacli.recordings.readers.text.columns import Role, role_of
from padacli.recordings.readers.text.head import Head, is_number
from padacli.recordings.unstated import LEFT_OUT, numbered

_STATED_RATE = re.compile(
    r"\b(?:sampl(?:e|ing)[ _]?(?:rate|freq\w*)?|fs|sfreq|srate)(?: ?[(\[]hz[)\]])?[\"\s]*[:=,;\t][\"\s]*(?:eeg_)?"
    r"([0-9]+(?:\.[0-9]+)?) ?(khz)?",
    re.I,
)
# BrainFlow's boards by the place of the time stamp: their EEG columns, and their counter.
# Ganglion; Unicorn; Cyton; Cyton with Daisy; FreeEEG32; then the Muses and other boards of four channels.
_BRAINFLOW = {
    13: (range(1, 5), 0),
    17: (range(8), 15),
    22: (range(1, 9), 0),
    30: (range(1, 17), 0),
    33: (range(1, 33), 0),
    5: (range(1, 5), 0),
    6: (range(1, 5), 0),
}
_UNICORN_RATE = 250.0
_UNICORN = [*numbered(8), *[LEFT_OUT] * 7, "Counter", "Validation Indicator", "Trigger"]


class Layout(NamedTuple):
    """A title for each column, which is empty if nothing is known of it."""

    titles: list[str]
    sfreq: float | None = None
    program: str | None = None


def describe(head: Head) -> Layout:
    """The layout of a known program, or else the table's own titles and any rate that is stated above them."""
    titles = ["" if is_number(title) else title for title in head.titles]
    if any(head.titles) and not head.titles[0] and any(map(is_number, head.titles)):
        titles[0] = LEFT_OUT  # pandas' index
    stated = _STATED_RATE.search(head.preamble)
    sfreq = float(stated[1]) * (1000 if stated[2] else 1) if stated else None
    for recognise in (_openbci, _openvibe, _emotiv, _unicorn, _brainflow):
        layout = recognise(head, titles)
        if layout:
            return layout._replace(sfreq=layout.sfreq or sfreq)
    return Layout(titles, sfreq)


def _openbci(head: Head, titles: list[str]) -> Layout | None:
    """Before version 5 the GUI wrote no titles: an index, the EEG, other inputs, and the time of day."""
    if "%openbci" not in head.preamble.lower():
        return None
    if any(titles):
        return Layout(titles, program="OpenBCI GUI")
    width = len(titles)
    clock = next((column for column in range(width) if not head.holds_numbers(column)), width)
    stated = re.search(r"number of channels *= *([0-9]{1,2})", head.preamble, re.I)
    count = int(stated[1]) if stated else max((each for each in (4, 8, 16) if each < clock), default=clock)
    if count >= clock:
        return None
    others = [f"Aux {index}" for index in range(1, clock - count)]
    titles = ["Sample Index", *numbered(count), *others, "Time", *[LEFT_OUT] * width]
    return Layout(titles[:width], program="OpenBCI GUI")


def _openvibe(head: Head, titles: list[str]) -> Layout | None:
    """Its Epoch counts buffers, not trials."""
    stated = re.fullmatch(r"time: ?([0-9]+(?:\.[0-9]+)?) ?hz", titles[0], re.I)
    if not stated:
        return None
    others = [LEFT_OUT if role_of(title) is Role.TRIAL else title for title in titles[1:]]
    return Layout(["Time (s)", *others], float(stated[1]), "OpenViBE")


def _emotiv(head: Head, titles: list[str]) -> Layout | None:
    """TestBench lists the titles within its one line of facts. Its clocks count only seconds or their fractions."""
    listed = re.search(r"labels:([\w ]+)", head.preamble)
    if listed and not any(titles):
        names = [LEFT_OUT if role_of(name) is Role.CLOCK else name for name in listed[1].split()]
        return Layout([*names, *[LEFT_OUT] * len(titles)][: len(titles)], program="Emotiv")
    return Layout(titles, program="Emotiv") if "eeg.counter" in map(str.lower, titles) else None


def _unicorn(head: Head, titles: list[str]) -> Layout | None:
    if "validation indicator" in map(str.lower, titles):
        return Layout(titles, _UNICORN_RATE, "Unicorn")
    if any(titles) or len(titles) not in (17, 18):
        return None
    if not _counts(head, 15) or not set(head.numbers(16)) <= {0, 1} or 1 not in head.numbers(16):
        return None
    return Layout(_UNICORN[: len(titles)], _UNICORN_RATE, "Unicorn")


def _brainflow(head: Head, titles: list[str]) -> Layout | None:
    """No titles. The Unix time comes last, but for the marker. Boards of one width differ in rate, so none is given."""
    skipped = titles[:1] if titles[0] == LEFT_OUT else []
    width = len(titles) - len(skipped)
    if any(titles[len(skipped) :]):
        return None
    for clock in (width - 2, width - 1):
        if clock not in _BRAINFLOW or not 1e9 < np.median(head.numbers(len(skipped) + clock) or [0]) < 1e10:
            continue
        eeg, counter = _BRAINFLOW[clock]
        if not all(value.is_integer() for value in head.numbers(len(skipped) + counter)):
            continue
        names = [f"Other {column}" for column in range(clock)] + ["Timestamp", "Marker"]
        names[eeg.start : eeg.stop] = numbered(len(eeg))
        return Layout(skipped + names[:width], program="BrainFlow")
    return None


def _counts(head: Head, column: int) -> bool:
    steps = np.diff(head.numbers(column))
    return bool(len(steps)) and bool(np.mean(steps == 1) > 0.9)
