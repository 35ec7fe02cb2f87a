"""The dataset file: /<subject>/<task>/<fold>/{train,test}/{X,y}."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import h5py
import numpy as np

from padacli.errors import PadaError, first_line
from padacli.names import natural_key
from padacli.signals.trials import Band, Faults, Trials
from padacli.steps.step import PREPROCESSING, StoredSteps
from padacli.steps.unmixing import Removed
from padacli.storage import migrations
from padacli.storage.files import appearing_whole, check_stamp, file_state, stamp

# Settings that say which recordings are whose, not what is done to them.
COHORT_SETTINGS = {"pattern", "manifest", "exclude", "overrides"}

# The controls that `preprocess` runs on every fold.
EYES = "eyes"
BEFORE_CUE = "before-cue"
TRIAL_ORDER = "trial-order"

Side = Literal["train", "test"]


class FoldKey(NamedTuple):
    subject: str
    task: str
    fold: int

    def __str__(self) -> str:
        return f"{self.subject} {self.task}" + (f" fold {self.fold}" if self.fold else "")

    def order(self) -> tuple[Any, ...]:
        """A key that sorts subject 2 before subject 10."""
        return natural_key(self.subject), natural_key(self.task), self.fold


@dataclass(frozen=True)
class About:
    """What a dataset says of itself. Each field is an attribute of its root, as JSON."""

    settings: dict[str, Any]
    code: str  # the fingerprint of the code that made it
    shard: list[int] | None  # [3, 20] for --shard 3/20; None if that is not known
    failed_subjects: list[str]  # they may still have a group from an earlier call, which is not used
    other_shards_subjects: list[str]

    @property
    def signal_settings(self) -> dict[str, Any]:
        """Those that say what was done to every recording."""
        return {name: value for name, value in self.settings.items() if name not in COHORT_SETTINGS}


@dataclass(frozen=True)
class TaskInfo:
    classes: Mapping[str, Iterable[str]]  # name → markers; y indexes the names
    sfreq: float
    band: Band
    window: tuple[float, float]
    notes: list[str]
    # Over the subject's recordings; 0 in format 1. Only counts, since a marker may be a note about the participant.
    n_markers: int = 0
    n_non_cues: int = 0


@dataclass(frozen=True)
class Quality:
    left_out: dict[str, str]  # channel → reason
    dropped: dict[str, str]  # trial id → reason
    ica_note: str
    ica_removed: list[int]
    ica_scores: np.ndarray
    ica_patterns: np.ndarray
    spectrum_before: np.ndarray  # power density of the training trials at 0, 1, 2, ... Hz
    spectrum_after: np.ndarray
    # Format 1 has none of these.
    faults: dict[str, Faults] = field(default_factory=dict)  # by trial id, of both sides
    split: str = ""  # the kind that was made, which the trials decide if none was named
    split_note: str = ""
    controls: dict[str, list[list[int]]] = field(default_factory=dict)  # name → counts (true, predicted class)
    erd: np.ndarray = field(default_factory=lambda: np.empty(0))  # (classes, C3 and C4, frequencies, times) in dB


@dataclass(frozen=True)
class Fold:
    recorded_channels: list[str]
    steps: StoredSteps  # that lead from a recording to such trials
    train: Trials
    test: Trials
    quality: Quality
    removed: Removed  # from the test trials, by the reference and ICA


@dataclass(frozen=True)
class FoldSummary:
    """All about a fold but its trials."""

    key: FoldKey
    task: TaskInfo
    input_hashes: list[str]
    recorded_channels: list[str]
    channels: list[str]
    n_samples: int
    n_train: int
    n_test: int
    trial_ids: list[str]
    steps: StoredSteps
    quality: Quality

    @property
    def fitted(self) -> dict[str, np.ndarray]:
        """The steps' arrays, such as the z-score's `mean` and `std`."""
        return self.steps.arrays[PREPROCESSING]


def by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    """From name → reason to reason → names."""
    grouped = defaultdict(list)
    for name, reason in reasons.items():
        grouped[reason].append(name)
    return grouped


def write_part(
    path: Path,
    subject: str,
    key: str,
    inputs: list[dict[str, Any]],
    folds: Iterable[tuple[str, TaskInfo, int, Fold]],
) -> None:
    """A file with one subject's group, for `join_parts`."""
    with appearing_whole(path) as temporary, _create(temporary) as file:
        group = file.create_group(_link(subject))
        group.attrs.update(name=subject, key=key, inputs=json.dumps(inputs))
        for task, info, index, fold in folds:
            parent = group.require_group(_link(task))
            parent.attrs.update(
                name=task,
                classes=list(info.classes),
                markers=json.dumps(list(info.classes.values())),
                sfreq=info.sfreq,
                band=info.band,
                window=info.window,
                notes=json.dumps(info.notes),
                n_markers=info.n_markers,
                n_non_cues=info.n_non_cues,
            )
            _write_fold(parent.create_group(str(index)), fold)


def join_parts(path: Path, scratch: Path, sources: Mapping[str, Path], about: About) -> None:
    """The dataset, from the file that holds each subject: a part, or the dataset being replaced."""
    with appearing_whole(path, scratch) as temporary, _create(temporary) as file:
        stamped = stamp("dataset")
        file.attrs.update(stamped | {"versions": json.dumps(stamped["versions"])})
        file.attrs.update({name: json.dumps(value) for name, value in asdict(about).items()})
        for subject, source in sources.items():
            with h5py.File(source, "r", locking=False) as part:
                part.copy(_link(subject), file)


class Dataset:
    """Opens the file for each call and takes no lock, so any number of jobs can read it, on any file system."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = file_state(path)
        if self.state is None:
            raise PadaError(f"{path}: no such dataset file; `pada preprocess` makes one")
        with self._open() as file:
            check_stamp(path, file.attrs, "dataset")
            self._version = int(file.attrs["format_version"])
            stored = {name: json.loads(file.attrs[name]) for name in About.__annotations__ if name in file.attrs}
        self.about = About(**migrations.dataset_about(stored, self._version))

    def subject_keys(self) -> dict[str, str]:
        """For each subject with a group, failed or not, the fingerprint of all that made it."""
        with self._open() as file:
            return {group.attrs["name"]: group.attrs["key"] for group in file.values()}

    def fold_keys(self) -> list[FoldKey]:
        """In natural order, without the subjects that failed."""
        keys = []
        with self._open() as file:
            for subject in file.values():
                name = subject.attrs["name"]
                if name not in self.about.failed_subjects:
                    keys += [FoldKey(name, task.attrs["name"], int(fold)) for task in subject.values() for fold in task]
        return sorted(keys, key=FoldKey.order)

    def trials(self, key: FoldKey, side: Side) -> Trials:
        """One side of a fold, z-scored."""
        with self._open() as file:
            group = file.get(f"{_address(key)}/{side}")
            if group is None:
                raise PadaError(f"{self.path}: has no {side} trials; preprocess again")
            fold = group.parent
            task = fold.parent.attrs
            ids = group["ids"].asstr()[()].tolist()
            faults = json.loads(fold["quality"].attrs["record"]).get("faults")
            trials = Trials(
                np.asarray(group["X"], np.float32),
                list(fold.attrs["channels"]),
                float(task["sfreq"]),
                tuple(task["band"].tolist()),
                tmin=float(task["window"][0]),
                y=group["y"][()],
                classes=list(task["classes"]),
                ids=ids,
                mean=fold["mean"][()],
                std=fold["std"][()],
                faults=[] if faults is None else [faults.get(name, {}) for name in ids],
            )
        if not np.isfinite(trials.X).all():
            raise PadaError(f"{self.path}: the {side} trials are not finite; preprocess again")
        return trials

    def removed(self, key: FoldKey) -> Removed | None:
        """What the reference and ICA took from the test trials; None if they took nothing."""
        with self._open() as file:
            group = file.get(f"{_address(key)}/test/removed")
            return None if group is None else Removed(**_arrays_in(group))

    def qualities(self, keys: Iterable[FoldKey]) -> dict[FoldKey, Quality]:
        """Quicker than each fold's `summary`."""
        with self._open() as file:
            return {key: _read_quality(file[_address(key)]) for key in keys}

    def training_outlines(self, keys: Iterable[FoldKey]) -> dict[FoldKey, tuple[tuple[int, int, int], np.ndarray]]:
        """The shape and the labels of each fold's training trials."""
        with self._open() as file:
            groups = ((key, file[f"{_address(key)}/train"]) for key in keys)
            return {key: (group["X"].shape, group["y"][()]) for key, group in groups}

    def sides(self, key: FoldKey) -> list[Side]:
        """A copy may have had its test groups deleted."""
        with self._open() as file:
            return ["train", "test"] if f"{_address(key)}/test" in file else ["train"]

    def digest(self, key: FoldKey, side: Side) -> str | None:
        """Lets a run recognise trials without training ever holding them. None for test trials that are absent."""
        return self.trials(key, side).digest() if side == "train" or side in self.sides(key) else None

    def summary(self, key: FoldKey, with_steps: bool = True) -> FoldSummary:
        """All about a fold but its trials. Its steps take half of the time, so a listing goes without."""
        with self._open() as file:
            fold = file[_address(key)]
            task = _read_task(fold.parent.attrs)
            train = fold["train/ids"].asstr()[()].tolist()
            test = fold["test/ids"].asstr()[()].tolist() if "test" in fold else []
            return FoldSummary(
                key,
                task,
                [each["sha256"] for each in json.loads(fold.parent.parent.attrs["inputs"])],
                list(fold.attrs["recorded_channels"]),
                list(fold.attrs["channels"]),
                fold["train/X"].shape[-1],
                len(train),
                len(test),
                train + test,
                self._read_steps(fold, task) if with_steps else StoredSteps([], {}),
                _read_quality(fold),
            )

    def _read_steps(self, fold: h5py.Group, task: TaskInfo) -> StoredSteps:
        arrays = _arrays_in(fold)
        if self._version > 1:
            return StoredSteps(json.loads(fold.attrs["steps"]), {PREPROCESSING: arrays})
        outline = asdict(task) | {name: list(fold.attrs[name]) for name in ("channels", "recorded_channels")}
        return migrations.preprocessing_steps(outline, self.about.settings, arrays)

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        try:
            with _open_to_read(self.path) as file:
                yield file
        except (OSError, KeyError) as error:
            raise PadaError(f"{self.path}: not a readable pada dataset ({first_line(error)})") from error


@contextmanager
def _open_to_read(path: Path) -> Iterator[h5py.File]:
    """Under its usual driver, HDF5 refuses a file that this process has open with locking, as h5py does."""
    if str(path).isascii():
        with h5py.File(path, "r", driver="stdio", locking=False) as file:
            yield file
    else:  # on Windows the stdio driver cannot spell it; reading through Python is slower
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            yield file


@contextmanager
def _create(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "w", locking=False, track_order=True) as file:
            yield file
    except RuntimeError as error:  # how h5py reports a full disk when copying or closing
        found = re.search(r"errno = ([0-9]+)", str(error))
        if found:
            raise OSError(int(found[1]), first_line(error)) from error
        raise


def _link(name: str) -> str:
    """HDF5 gives '/' and '.' a meaning of their own; the `name` attribute has the true name."""
    return "%2E" if name == "." else name.replace("/", "%2F")


def _address(key: FoldKey) -> str:
    return f"{_link(key.subject)}/{_link(key.task)}/{key.fold}"


def _arrays_in(group: h5py.Group) -> dict[str, Any]:
    return {name: group[name][()] for name in group if name not in ("train", "test", "quality")}


def _read_quality(fold: h5py.Group) -> Quality:
    return Quality(**json.loads(fold["quality"].attrs["record"]), **_arrays_in(fold["quality"]))


def _read_task(attributes: Mapping[str, Any]) -> TaskInfo:
    return TaskInfo(
        dict(zip(attributes["classes"], json.loads(attributes["markers"]), strict=True)),
        float(attributes["sfreq"]),
        tuple(attributes["band"].tolist()),
        tuple(attributes["window"].tolist()),
        json.loads(attributes["notes"]),
        int(attributes.get("n_markers", 0)),
        int(attributes.get("n_non_cues", 0)),
    )


def _write_fold(group: h5py.Group, fold: Fold) -> None:
    group.attrs.update(
        channels=fold.train.channels,
        recorded_channels=fold.recorded_channels,
        steps=json.dumps(fold.steps.settings),
    )
    group.update(fold.steps.arrays[PREPROCESSING])
    for side, trials in (("train", fold.train), ("test", fold.test)):
        group.create_group(side).update(X=trials.X, y=trials.y, ids=np.array(trials.ids, h5py.string_dtype()))
    if fold.removed.signals.size:
        group.create_group("test/removed").update(fold.removed._asdict())
    record = asdict(fold.quality)
    quality = group.create_group("quality")
    quality.update({name: record.pop(name) for name in list(record) if isinstance(record[name], np.ndarray)})
    quality.attrs["record"] = json.dumps(record)
