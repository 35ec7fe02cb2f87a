"""Public data sets, through MOABB."""

import inspect
import os
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mne

from padacli.errors import PadaError, UsageError, unknown
from padacli.recordings.formats import reading
from padacli.recordings.from_mne import annotated
from padacli.recordings.public_set import MoabbRun
from padacli.recordings.public_sets import PREFIX, all_sets
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Origin, Recording, Source


@dataclass(frozen=True)
class MoabbSource:
    """One subject of a public set."""

    name: str
    subject: int
    origin: Origin

    def open(self, settings: PreprocessSettings) -> list[tuple[Origin, Recording]]:
        """Downloads what is missing. Sessions and runs are numbered from 1, in the order of MOABB's own numbers."""
        dataset = _dataset(self.name, settings.accept_terms)
        sessions = self._load(dataset)
        opened = []
        for session, session_key in enumerate(sorted(sessions, key=_leading_number), 1):
            runs = sessions[session_key]
            for number, run_key in enumerate(sorted(runs, key=_leading_number), 1):
                run = _corrected(self.name, dataset, runs[run_key], session_key, number)
                label = f"{self.origin.label}, session {session}, run {run.run}"
                opened.append((Origin(label, self.origin.subject, str(session), str(run.run), run.task), run.recording))
        return opened

    def digest(self) -> str:
        """The files are MOABB's, so its version stands for them."""
        return f"{self.origin.label} in MOABB {version('moabb')}"

    def _load(self, dataset: Any) -> dict[str, dict[str, Any]]:
        with reading(self.origin.label):
            try:
                return dataset.get_data([self.subject])[self.subject]
            except AttributeError as error:
                if "accept=True" not in str(error):
                    raise
                raise PadaError(
                    f"{PREFIX}{self.name}: its authors ask you to accept its licence before it is downloaded; "
                    "read it on the set's page in MOABB's documentation, then pass --set accept_terms=true"
                ) from None


def moabb_sources(raw: str) -> list[Source]:
    """A source for each subject of 'moabb:NAME'. Nothing is downloaded yet."""
    dataset = _dataset(raw[len(PREFIX) :], accept_terms=False)
    name = type(dataset).__name__
    return [
        MoabbSource(name, subject, Origin(f"{PREFIX}{name} subject {subject}", f"S{subject:03}"))
        for subject in dataset.subject_list
    ]


def _leading_number(key: str) -> int:
    """MOABB's keys are a number and perhaps a word, as in '0train'."""
    return int(re.split("[^0-9]", key)[0] or 0)


def _corrected(name: str, dataset: Any, raw: Any, session_key: str, number: int) -> MoabbRun:
    # MOABB puts its annotations at the start of the set's interval. That is mostly the cue, which its trigger
    # channel precedes; but an interval that starts before the event starts with a baseline.
    run = MoabbRun(dataset, raw, annotated(raw), session_key, number)
    start, stop = dataset.interval
    run.shift_cues(max(0, -start))
    run.recording.task_seconds = float(stop - max(0, start))
    run.recording.classes = {marker: (marker,) for marker in dataset.event_id}
    for public_set in all_sets():
        if name in public_set.moabb_names:
            public_set.correct(run)
    return run


def _dataset(name: str, accept_terms: bool) -> Any:
    # Unset, these make MOABB ask a mirror about files that it already has, and rewrite MNE's
    # configuration file from parallel jobs.
    defaults = {"MOABB_DOWNLOAD_PROVIDER": "upstream", "MNE_DATA": str(Path.home() / "mne_data")}
    for key, default in defaults.items():
        if mne.get_config(key) is None:
            os.environ[key] = default
    Path(mne.get_config("MNE_DATA")).mkdir(parents=True, exist_ok=True)
    with reading(PREFIX + name):
        from moabb.datasets.utils import dataset_dict

        for known, build in dataset_dict.items():
            if known.lower() == name.lower().replace("-", "_"):
                asks_consent = "accept" in inspect.signature(build).parameters
                return build(accept=accept_terms) if asks_consent else build()
    raise UsageError(unknown("MOABB data set", name, dataset_dict))
