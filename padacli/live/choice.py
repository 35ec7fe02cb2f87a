"""The one model of a RUN that a stream is decoded with."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from padacli.decoder import Decoder
from padacli.errors import UsageError, listing, unknown
from padacli.evaluation.uncalibrated import shipped_decoder
from padacli.names import matching
from padacli.settings import Settings
from padacli.settings.preprocess import PreprocessSettings
from padacli.settings.reading import ReadingSettings
from padacli.signals.channels import channel_key
from padacli.signals.movements import movement
from padacli.signals.recording import Classes
from padacli.steps.epoching import Epoching
from padacli.storage import shipped
from padacli.storage.run import ModelRecord, Run, find_run, read_decoder, read_pretrained_record

logger = logging.getLogger(__name__)

_HANDS: Classes = {"left_hand": ("left_hand", "left", "769"), "right_hand": ("right_hand", "right", "770")}
# Settings of how the earlier trials were found and divided; the others say what is done to any signal.
_OF_THE_RECORDINGS = {
    *ReadingSettings.model_fields,
    *("split", "test_share", "test_sessions", "test_runs", "folds", "train_trials", "shuffle_labels", "overrides"),
    *("central_channels", "eye_channels"),
}


@dataclass(frozen=True)
class ChosenModel:
    run: Path
    subject: str
    classes: Classes  # in the order of the probabilities, with their cues
    window: Sequence[float]
    key: str  # changes with its weights
    task: str | None = None
    decoder: Decoder | None = None  # the shipped one is put together for each cap
    preprocessing: dict[str, Any] = field(default_factory=dict)  # the settings that its trials had

    @property
    def channels(self) -> list[str]:
        """Those that it reads; none if it takes any cap."""
        return self.decoder.step(Epoching).channels if self.decoder else []

    def decoder_for(self, names: Sequence[str], types: Sequence[str]) -> Decoder:
        """From the top, for a signal with these channels."""
        return self.decoder or shipped_decoder(names, types, self.classes)

    def calibration_settings(self, running: Decoder, names: Sequence[str], test_runs: list[str]) -> Settings:
        """For `preprocess` and `train --from`, to give a decoder that can take over from the `running` one."""
        epoching = running.step(Epoching)
        present = set(map(channel_key, names))
        wanted = self.preprocessing.get("channels") or epoching.channels
        preprocess = {name: value for name, value in self.preprocessing.items() if name not in _OF_THE_RECORDINGS}
        preprocess |= {name: getattr(epoching, name) for name in ("band", "notch", "sfreq", "window")}
        preprocess |= {"test_runs": test_runs} if test_runs else {"split": "none"}
        preprocess["channels"] = [name for name in wanted if channel_key(name) in present]
        preprocess["events"] = self.classes
        preprocess["most_lost"] = 1
        train = {"base": self.run, "adapt": running.is_adaptive}
        return Settings.model_validate({"preprocess": PreprocessSettings(**preprocess), "train": train})


def choose_model(
    run: Path, subject: str | None, task: str | None, events: Classes | None, new_name: str = "1"
) -> ChosenModel:
    """`events` give a run's classes other cues. With `imagery` they are its classes, and the subject only a name."""
    if shipped.is_shipped(run):
        record = read_pretrained_record(shipped.path())
        return ChosenModel(run, subject or new_name, events or _HANDS, record.window, record.key, task)
    found = find_run(run)
    return _opened(found, _only_record(found, subject, task), events)


def _opened(found: Run, record: ModelRecord, events: Classes | None) -> ChosenModel:
    classes = {name: tuple(markers) for name, markers in record.classes.items()}
    return ChosenModel(
        found.folder,
        record.subject,
        _with_cues(classes, events) if events else classes,
        record.window,
        record.key,
        record.task,
        read_decoder(found.path_of(record)),
        record.settings["preprocess"] | {"channels": record.channels},
    )


def _only_record(run: Run, subject: str | None, task: str | None) -> ModelRecord:
    records = list(run.records().values())
    known = list(dict.fromkeys(record.subject for record in records))
    chosen = matching(subject, known) if subject else known
    if len(chosen) != 1:
        cause = f"has no model of {subject}" if subject else "has models of several subjects"
        raise UsageError(f"{run.folder} {cause}; choose one of {listing(known)} with --subject")
    records = [record for record in records if record.subject == chosen[0]]
    tasks = list(dict.fromkeys(record.task for record in records))
    if task and task not in tasks:
        raise UsageError(unknown("task", task, tasks))
    if not task and len(tasks) > 1:
        raise UsageError(f"{chosen[0]} has models of the tasks {listing(tasks)}; choose one with --task")
    first, *others = [record for record in records if task in (None, record.task)]
    if others:
        logger.warning(f"of the {1 + len(others)} models of {chosen[0]}, fold {first.fold} seed {first.seed} is used")
    return first


def _with_cues(classes: Classes, events: Classes) -> Classes:
    """The model's classes with the markers of those in `events` that mean the same."""
    if sorted(events) == sorted(classes):
        return {name: events[name] for name in classes}
    by_meaning = {movement(name): markers for name, markers in events.items()}
    if sorted(map(movement, events)) != sorted(map(movement, classes)) or len(by_meaning) < len(events):
        raise UsageError(f"--events names {listing(events)}, but the model's classes are {listing(classes)}")
    return {name: by_meaning[movement(name)] for name in classes}
