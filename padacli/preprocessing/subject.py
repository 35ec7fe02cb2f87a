"""One subject, from recordings to folds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from padacli import limits
from padacli.epoching.account import Account, account_for, likely_slips, too_many_lost
from padacli.epoching.cues import Epoch, Window, epoch_window, find_epochs, run_prefix, window_length
from padacli.epoching.cutting import Filtering, cut_epochs
from padacli.epoching.segments import blank_unusable_channels, load_signals
from padacli.epoching.selection import Selection, select_channels
from padacli.errors import PadaError, concerning, listing, unknown
from padacli.preprocessing.duplicates import refuse_duplicates
from padacli.preprocessing.erd import add_erd
from padacli.preprocessing.folds import TaskTrials, make_fold
from padacli.preprocessing.quick_controls import add_control_features
from padacli.preprocessing.spectrum import spectrum
from padacli.preprocessing.splitting import split_trials
from padacli.recordings.formats import reading
from padacli.recordings.markers import Labelling, count_markers, describe_counts, stated_classes
from padacli.recordings.public_sets import has_no_trials, why_unlabelled
from padacli.sampling import derive_seed
from padacli.settings.preprocess import PreprocessSettings, SubjectOverrides
from padacli.signals.recording import Classes, Origin, Recording, Source
from padacli.signals.trials import Trials
from padacli.steps.epoching import Epoching
from padacli.storage.dataset import Fold, TaskInfo


@dataclass
class _Task:
    classes: Classes
    window: Window
    already_cut: bool
    epochs: list[Epoch] = field(default_factory=list)
    raw_spectra: list[np.ndarray] = field(default_factory=list)  # of the epochs that are not dropped
    selections: list[Selection] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Subject:
    def __init__(self, name: str, labelling: Labelling, overrides: SubjectOverrides) -> None:
        self.name = name
        self.labelling = labelling
        self.overrides = overrides
        self.settings: PreprocessSettings = labelling.settings
        self.warnings: list[str] = []  # may name files, so they are shown and not stored
        self.accounts: dict[str, Account] = defaultdict(Account)  # by task; before the split
        self._tasks: dict[str, _Task] = {}
        self._markers: Counter[str] = Counter()
        self._runs: Counter[tuple[str, str]] = Counter()
        self._trials = 0
        self._values = 0

    def read(self, sources: Sequence[Source]) -> None:
        """Cut the epochs of every recording."""
        for source in sources:
            for origin, recording in source.open(self.settings):
                with concerning(origin.label):
                    self._add(origin, recording)
        if not self._tasks:
            labels = listing((source.origin.label for source in sources), 2)
            raise PadaError(f"no marker of any class in {labels}; {self._found()}")
        for name in self.settings.tasks or ():
            if not any(task == name or task.endswith(f"-{name}") for task in self._tasks):
                self.warnings.append(f"no trials of task {name}")
        for name in set(self.overrides.ica_remove or ()) - {"*", *self._tasks}:
            raise PadaError(f"ica_remove: {unknown('task', name, self._tasks)}")

    def folds(self) -> Iterator[tuple[str, TaskInfo, int, Fold]]:
        """One at a time, so that k folds do not take k times the memory."""
        ica_remove = self.overrides.ica_remove or {}
        for name in list(self._tasks):
            task = self._tasks.pop(name)
            notes = list(dict.fromkeys(task.notes))
            account = self.accounts[name]
            self.warnings += likely_slips(account.non_cues, task.classes)
            counts = (account.markers, account.non_cues.total())
            info = TaskInfo(task.classes, self.settings.sfreq, self.settings.band, task.window, notes, *counts)
            seed = derive_seed(self.name, name, self.settings.seed)
            chosen = ica_remove.get(name, ica_remove.get("*"))
            with concerning(f"task {name}"):
                self._check_losses(task, account.dropped.elements())
                joined = self._join(task, seed)
                for index, split in enumerate(split_trials(joined.epochs, list(task.classes), self.settings, seed)):
                    fold = make_fold(joined, split, self.settings, chosen, seed + index)
                    self._check_losses(task, fold.quality.dropped.values())
                    yield name, info, index, fold

    def _check_losses(self, task: _Task, reasons: Iterable[str]) -> None:
        loss = too_many_lost(reasons, len(task.epochs), self.settings.most_lost)
        if loss:
            raise PadaError(loss)

    def _add(self, origin: Origin, recording: Recording) -> None:
        self._markers += count_markers(recording)
        prefix = run_prefix(origin, self._runs)
        tasks = self.labelling.tasks(origin, stated_classes(origin, recording))
        found = find_epochs(recording, tasks, self.settings.drop_marked)
        epochs = [epoch for own in found.values() for epoch in own]
        if not epochs:
            cause = why_unlabelled(origin, recording)
            if cause:
                raise PadaError(cause)
            for name, classes in tasks.items():
                self.accounts[name].add(account_for(recording, classes, []))
            if not has_no_trials(origin.task):
                self.warnings.append(f"{origin.label} has no marker of any class and is left out")
            return
        for epoch in epochs:
            epoch.id = f"{prefix}/{epoch.id}"
            epoch.origin = origin
            epoch.recording = self._runs.total()
        window = epoch_window(recording, self.settings.window, self.settings.sfreq)
        selection = select_channels(recording, self.settings, self.overrides.bad_channels)
        names = list(selection.rows)
        self._trials += len(epochs)
        self._values += len(epochs) * len(names) * window_length(window, self.settings.sfreq)
        limits.check_limit(origin.label, self._trials, limits.TRIALS, "trials of one subject")
        limits.check_limit(origin.label, self._values, limits.VALUES, "values in one subject's trials")

        with reading(origin.label):
            signals = load_signals(recording, list(selection.rows.values()))
        notes = list(recording.notes)
        blanked = [names[index] for index in blank_unusable_channels(signals)]
        if blanked:
            notes.append(f"{listing(blanked)} mostly missing in {prefix}, and set to zero there")
            self.warnings.append(notes[-1])
        filtering = Filtering(
            self.settings.band,
            self.settings.notch,
            self.settings.sfreq,
            for_ica=self.settings.ica,
            patch=self.settings.repair,
            extrapolate=self.settings.extrapolate,
            remove_mains=self.settings.remove_mains,
        )
        cut_epochs(epochs, recording, names, signals, window, filtering)
        for name, own in found.items():
            self.accounts[name].add(account_for(recording, tasks[name], own))
            if not own:
                continue
            task = self._tasks.setdefault(name, _Task(tasks[name], window, recording.trial_span is not None))
            if not np.allclose(task.window, window, rtol=0, atol=0.1 / self.settings.sfreq):
                raise PadaError(f"its trials span {window[0]:g},{window[1]:g} s, unlike others; give a --window")
            kept = [epoch for epoch in own if not epoch.dropped]
            add_control_features(kept, recording, signals)
            add_erd(kept, recording, signals, window)
            task.epochs += own
            task.raw_spectra += [spectrum(signals[:, slice(*epoch.span)], recording.sfreq) for epoch in kept]
            task.selections.append(selection)
            task.notes += notes

    def _join(self, task: _Task, seed: int) -> TaskTrials:
        epochs = [epoch for epoch in task.epochs if not epoch.dropped]
        self._check_classes(task)
        if self.settings.shuffle_labels:
            _shuffle_labels(epochs, derive_seed("labels", seed))
        shared = _shared_channels(task.selections)
        channels = list(shared.rows)
        X = np.empty((len(epochs), len(channels), epochs[0].data.shape[1]), np.float32)
        for index, epoch in enumerate(epochs):
            rows = [epoch.channels.index(name) for name in channels]
            X[index] = epoch.data[rows]
            epoch.for_ica = epoch.for_ica[rows]
            epoch.data = np.empty(0)
        refuse_duplicates(epochs, X, task.already_cut)
        trials = Trials(
            X,
            channels,
            self.settings.sfreq,
            self.settings.band,
            tmin=task.window[0],
            y=np.array([epoch.label for epoch in epochs]),
            classes=list(task.classes),
            ids=[epoch.id for epoch in epochs],
            dropped={epoch.id: epoch.dropped for epoch in task.epochs if epoch.dropped},
        )
        loaded = dict.fromkeys(name for selection in task.selections for name in selection.rows)
        epoching = Epoching(
            channels=channels,
            also_read=[name for name in loaded if name not in channels],
            classes={name: list(markers) for name, markers in task.classes.items()},
            band=list(self.settings.band),
            notch=list(self.settings.notch),
            sfreq=self.settings.sfreq,
            window=list(task.window),
            drop_marked=list(self.settings.drop_marked),
            patch=self.settings.repair,
            extrapolate=self.settings.extrapolate,
            remove_mains=self.settings.remove_mains,
        )
        return TaskTrials(
            trials, epochs, task.raw_spectra, epoching, shared.scalp, shared.eye, shared.reference, shared.left_out
        )

    def _check_classes(self, task: _Task) -> None:
        for label, (name, markers) in enumerate(task.classes.items()):
            own = [epoch for epoch in task.epochs if epoch.label == label]
            reasons = Counter(epoch.dropped for epoch in own if epoch.dropped)
            if reasons.total() == len(own):
                cause = f"all were dropped: {describe_counts(reasons)}" if reasons else self._found()
                raise PadaError(f"no trial of class {name} (marker {listing(markers)}); {cause}")

    def _found(self) -> str:
        return f"the markers are {describe_counts(self._markers)}" if self._markers else "there are no markers"


def _shared_channels(selections: Sequence[Selection]) -> Selection:
    """The channels that every recording has."""
    first = selections[0]
    scalp = [name for name in first.scalp if all(name in each.scalp for each in selections)]
    eye = [name for name in first.eye if all(name in each.eye for each in selections)]
    if 2 * len(scalp) <= max(len(each.scalp) for each in selections):
        raise PadaError(
            f"the recordings share only {len(scalp)} scalp channels by name; `pada inspect` shows which differ"
        )
    left_out = {name: "absent from some recordings" for each in selections for name in each.scalp if name not in scalp}
    for each in selections:
        left_out |= each.left_out
    channels = dict.fromkeys(scalp + eye + first.reference)
    return Selection(scalp, eye, first.reference, left_out, {name: row for row, name in enumerate(channels)})


def _shuffle_labels(epochs: Sequence[Epoch], seed: int) -> None:
    """Before the split, so that an honest chain can only guess."""
    labels = np.random.default_rng(seed).permutation([epoch.label for epoch in epochs])
    for epoch, label in zip(epochs, labels.tolist(), strict=True):
        epoch.label = label
