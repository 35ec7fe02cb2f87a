"""One subject, from recordings to folds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from padacli import limits
from padacli.errors import PadaError, listing, unknown
from padacli.preprocessing.cutting import Trial, fill_trials, find_trials, run_prefix, trial_window, window_length
from padacli.preprocessing.duplicates import refuse_duplicates
from padacli.preprocessing.folds import TaskTrials, make_fold
from padacli.preprocessing.selection import Selection, select_channels
from padacli.preprocessing.splitting import split_trials
from padacli.preprocessing.stretches import blank_unusable_channels, load_signals
from padacli.recordings import physionet
from padacli.recordings.competition import UNKNOWN_CUE
from padacli.recordings.formats import reading
from padacli.recordings.markers import Labelling, count_markers, describe_counts, stated_classes
from padacli.sampling import derive_seed
from padacli.settings.preprocess import PreprocessSettings, SubjectOverrides
from padacli.signals.recording import Classes, Origin, Recording, Source
from padacli.storage.dataset import Fold, TaskInfo


@dataclass
class _Task:
    classes: Classes
    window: tuple[float, float]
    already_cut: bool
    trials: list[Trial] = field(default_factory=list)
    selections: list[Selection] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Subject:
    def __init__(self, name: str, labelling: Labelling, overrides: SubjectOverrides) -> None:
        self.name, self.labelling, self.overrides = name, labelling, overrides
        self.settings: PreprocessSettings = labelling.settings
        self.warnings: list[str] = []  # may name files, so they are shown and not stored
        self._tasks: dict[str, _Task] = {}
        self._markers: Counter[str] = Counter()
        self._runs: Counter[tuple[str, str]] = Counter()
        self._trials = self._values = 0

    def read(self, sources: Sequence[Source]) -> None:
        for source in sources:
            for origin, recording in source.open(self.settings):
                self._add(origin, recording)
        if not self._tasks:
            raise PadaError(
                f"no marker of any class in {listing((s.origin.label for s in sources), 2)}; {self._found()}"
            )
        for name in self.settings.tasks or ():
            if not any(task == name or task.endswith(f"-{name}") for task in self._tasks):
                self.warnings.append(f"no trials of task {name}")
        for name in set(self.overrides.ica_remove or ()) - {"*", *self._tasks}:
            raise PadaError(f"ica_remove: {unknown('task', name, self._tasks)}")

    def folds(self) -> Iterator[tuple[str, TaskInfo, int, Fold]]:
        """One at a time, so that k folds do not take k times the memory."""
        for name in list(self._tasks):
            task = self._tasks.pop(name)
            info = TaskInfo(
                task.classes,
                self.settings.sfreq,
                self.settings.band,
                task.window,
                list(dict.fromkeys(task.notes)),
            )
            chosen = self.overrides.ica_remove or {}
            try:
                joined = self._join(task)
                seed = derive_seed(self.name, name, self.settings.seed)
                if self.settings.shuffle_labels:
                    _shuffle_labels(joined.trials, derive_seed("labels", seed))
                for index, split in enumerate(split_trials(joined.trials, list(task.classes), self.settings, seed)):
                    yield (
                        name,
                        info,
                        index,
                        make_fold(joined, split, self.settings, chosen.get(name, chosen.get("*")), seed + index),
                    )
            except PadaError as error:
                raise PadaError(f"task {name}: {error}") from None

    def _add(self, origin: Origin, recording: Recording) -> None:
        markers = count_markers(recording)
        self._markers += markers
        prefix = run_prefix(origin, self._runs)
        tasks = self.labelling.tasks(origin, stated_classes(origin, recording))
        found = find_trials(origin, self._runs.total(), prefix, recording, tasks, self.settings.drop_marked)
        trials = [trial for each in found.values() for trial in each]
        if not trials:
            if UNKNOWN_CUE in markers and origin.label.lower().endswith(".gdf"):
                raise PadaError(
                    f"{origin.label}: its labels are in a separate .mat file of the same name; put that beside it"
                )
            if origin.task != physionet.BASELINE:
                self.warnings.append(f"{origin.label} has no marker of any class and is left out")
            return
        window = trial_window(origin, recording, self.settings)
        selection = select_channels(origin.label, recording, self.settings, self.overrides.bad_channels)
        names = list(selection.rows)
        self._trials += len(trials)
        self._values += len(trials) * len(names) * window_length(window, self.settings.sfreq)
        limits.check_limit(origin.label, self._trials, limits.TRIALS, "trials of one subject")
        limits.check_limit(origin.label, self._values, limits.VALUES, "values in one subject's trials")

        with reading(origin.label):
            signals = load_signals(recording, list(selection.rows.values()))
        notes = list(recording.notes)
        if blanked := [names[index] for index in blank_unusable_channels(signals)]:
            notes.append(f"{listing(blanked)} mostly missing in {prefix}, and set to zero there")
            self.warnings.append(notes[-1])
        fill_trials(trials, recording, names, signals, window, self.settings)
        for name, members in found.items():
            if members:
                task = self._tasks.setdefault(name, _Task(tasks[name], window, recording.trial_span is not None))
                if not np.allclose(task.window, window, rtol=0, atol=0.1 / self.settings.sfreq):
                    raise PadaError(
                        f"{origin.label}: its trials span {window[0]:g},{window[1]:g} s, unlike others; give a --window"
                    )
                task.trials += members
                task.selections.append(selection)
                task.notes += notes

    def _join(self, task: _Task) -> TaskTrials:
        trials = [trial for trial in task.trials if not trial.dropped]
        dropped = {trial.id: trial.dropped for trial in task.trials if trial.dropped}
        for label, (name, markers) in enumerate(task.classes.items()):
            if not any(trial.label == label for trial in trials):
                reasons = Counter(trial.dropped for trial in task.trials if trial.label == label and trial.dropped)
                cause = f"all were dropped: {describe_counts(reasons)}" if reasons else self._found()
                raise PadaError(f"no trial of class {name} (marker {listing(markers)}); {cause}")

        first = task.selections[0]
        scalp = [name for name in first.scalp if all(name in each.scalp for each in task.selections)]
        eye = [name for name in first.eye if all(name in each.eye for each in task.selections)]
        if 2 * len(scalp) <= max(len(each.scalp) for each in task.selections):
            raise PadaError(
                f"the recordings share only {len(scalp)} scalp channels by name; `pada inspect` shows which differ"
            )
        left_out = {
            name: "absent from some recordings" for each in task.selections for name in each.scalp if name not in scalp
        }
        for each in task.selections:
            left_out |= each.left_out
        channels = list(dict.fromkeys(scalp + eye + first.reference))
        data = np.empty((len(trials), len(channels), trials[0].data.shape[1]), np.float32)
        for index, trial in enumerate(trials):
            rows = [trial.channels.index(name) for name in channels]
            data[index], trial.for_ica, trial.data = trial.data[rows], trial.for_ica[rows], np.empty(0)
        refuse_duplicates(trials, data, task.already_cut)
        return TaskTrials(trials, channels, data, scalp, eye, first.reference, left_out, dropped)

    def _found(self) -> str:
        return f"the markers are {describe_counts(self._markers)}" if self._markers else "there are no markers"


def _shuffle_labels(trials: Sequence[Trial], seed: int) -> None:
    """Before the split, so that an honest chain can only guess."""
    labels = np.random.default_rng(seed).permutation([trial.label for trial in trials])
    for trial, label in zip(trials, labels.tolist(), strict=True):
        trial.label = label
