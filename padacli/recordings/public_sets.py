"""Public data sets, through MOABB."""

import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mne

from padacli.errors import UsageError, unknown
from padacli.recordings import physionet
from padacli.recordings.formats import reading
from padacli.recordings.from_mne import annotated
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Marker, Origin, Recording, Source

PREFIX = "moabb:"

_PHYSIONET_MARKERS = {"rest": "T0", "left_hand": "T1", "hands": "T1", "right_hand": "T2", "feet": "T2"}


@dataclass(frozen=True)
class PublicSource:
    name: str
    subject: int
    origin: Origin

    def open(self, settings: PreprocessSettings) -> list[tuple[Origin, Recording]]:
        """Sessions and runs are numbered from 1, in MOABB's order."""
        dataset = _dataset(self.name)
        with reading(self.origin.label):
            sessions = dataset.get_data([self.subject])[self.subject]
        opened = []
        for session, runs in enumerate(sessions.values(), 1):
            for index, raw in enumerate(runs.values()):
                # MOABB puts its annotations on the cue; its trigger channel can mark the start of the trial.
                recording, run, task = annotated(raw), index + 1, None
                if self.name == "PhysionetMI":  # as from the study's own files
                    run = (dataset.hand_runs + dataset.feet_runs)[index]
                    task = physionet.task_of_run(run)
                    recording.markers = [Marker(at, _PHYSIONET_MARKERS[name]) for at, name in recording.markers]
                else:
                    recording.classes = {name: (name,) for name in dataset.event_id}
                    recording.task_seconds = float(dataset.interval[1] - dataset.interval[0])
                label = f"{self.origin.label}, session {session}, run {run}"
                opened.append((Origin(label, self.origin.subject, str(session), str(run), task), recording))
        return opened

    def digest(self) -> str:
        return f"{self.origin.label} in MOABB {version('moabb')}"


def public_sources(raw: str) -> list[Source]:
    dataset = _dataset(raw[len(PREFIX) :])
    name = type(dataset).__name__
    return [
        PublicSource(name, subject, Origin(f"{PREFIX}{name} subject {subject}", f"S{subject:03}"))
        for subject in dataset.subject_list
    ]


def _dataset(name: str) -> Any:
    # Unset, these make MOABB ask a mirror about files that it already has, and rewrite MNE's
    # configuration file from parallel jobs.
    for key, default in (
        ("MOABB_DOWNLOAD_PROVIDER", "upstream"),
        ("MNE_DATA", str(Path.home() / "mne_data")),
    ):
        if mne.get_config(key) is None:
            os.environ[key] = default
    Path(mne.get_config("MNE_DATA")).mkdir(parents=True, exist_ok=True)
    with reading(PREFIX + name):
        from moabb.datasets.utils import dataset_dict

        for known, build in dataset_dict.items():
            if known.lower() == name.lower().replace("-", "_"):
                return build()
    raise UsageError(unknown("MOABB data set", name, dataset_dict))
