"""The dataset file: /<subject>/<task>/<fold>/{train,test}/{X,y}."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import h5py
import numpy as np

from padacli.errors import PadaError, first_line
from padacli.names import natural_key
from padacli.storage.files import appearing_whole, check_stamp, stamp

# Settings that say which recordings are whose, not what is done to them.
COHORT_SETTINGS = {"pattern", "manifest", "exclude", "overrides"}

Side = Literal["train", "test"]


class FoldKey(NamedTuple):
    subject: str
    task: str
    fold: int

    def __str__(self) -> str:
        return f"{self.subject} {self.task}" + (f" fold {self.fold}" if self.fold else "")

    def order(self) -> tuple[Any, ...]:
        return natural_key(self.subject), natural_key(self.task), self.fold


@dataclass(frozen=True)
class Trials:
    X: np.ndarray
    y: np.ndarray
    ids: list[str]

    def digest(self) -> str:
        content = hashlib.sha256(json.dumps([self.X.shape, self.y.tolist(), self.ids]).encode())
        content.update(np.ascontiguousarray(self.X).data)
        return content.hexdigest()


@dataclass(frozen=True)
class TaskInfo:
    classes: Mapping[str, Iterable[str]]  # name → markers; y indexes the names
    sfreq: float
    band: tuple[float, float]
    window: tuple[float, float]
    notes: list[str]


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


@dataclass(frozen=True)
class Fold:
    recorded_channels: list[str]
    montage: np.ndarray  # (channels, recorded channels): the choice of channels and their reference
    channels: list[str]
    train: Trials
    test: Trials
    mean: np.ndarray
    std: np.ndarray
    cleaning: np.ndarray
    quality: Quality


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
    fitted: dict[str, np.ndarray]  # montage, cleaning, mean and std
    quality: Quality


def by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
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
            )
            _write_fold(parent.create_group(str(index)), fold)


def join_parts(
    path: Path,
    scratch: Path,
    sources: Mapping[str, Path],
    settings: Mapping[str, Any],
    failed: list[str],
    elsewhere: list[str],
) -> None:
    """The dataset, from the file that holds each subject: a part, or the dataset being replaced."""
    with appearing_whole(path, scratch) as temporary, _create(temporary) as file:
        about = stamp("dataset")
        file.attrs.update(about, versions=json.dumps(about.pop("versions")), settings=json.dumps(settings))
        file.attrs.update(failed_subjects=json.dumps(failed), other_shards_subjects=json.dumps(elsewhere))
        for subject, source in sources.items():
            with h5py.File(source, "r", locking=False) as part:
                part.copy(_link(subject), file)


class Dataset:
    """Opens the file for each call and takes no lock, so any number of jobs can read it, on any file system."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise PadaError(f"{path}: no such dataset file; `pada preprocess` makes one")
        with self._open() as file:
            check_stamp(path, file.attrs, "dataset")
            self.settings: dict[str, Any] = json.loads(file.attrs["settings"])
            self.failed_subjects: list[str] = json.loads(file.attrs["failed_subjects"])
            self.other_shards_subjects: list[str] = json.loads(file.attrs["other_shards_subjects"])

    def subject_keys(self) -> dict[str, str]:
        with self._open() as file:
            return {group.attrs["name"]: group.attrs["key"] for group in file.values()}

    def fold_keys(self) -> list[FoldKey]:
        with self._open() as file:
            keys = [
                FoldKey(subject.attrs["name"], task.attrs["name"], int(fold))
                for subject in file.values()
                for task in subject.values()
                for fold in task
            ]
        return sorted(keys, key=FoldKey.order)

    def trials(self, key: FoldKey, side: Side) -> Trials:
        with self._open() as file:
            if (group := file.get(f"{_address(key)}/{side}")) is None:
                raise PadaError(f"{self.path}: has no {side} trials; preprocess again")
            trials = Trials(np.asarray(group["X"], np.float32), group["y"][()], group["ids"].asstr()[()].tolist())
        if not np.isfinite(trials.X).all():
            raise PadaError(f"{self.path}: the {side} trials are not finite; preprocess again")
        return trials

    def training_outlines(self, keys: Iterable[FoldKey]) -> dict[FoldKey, tuple[tuple[int, int, int], np.ndarray]]:
        """The shape and the labels of each fold's training trials."""
        with self._open() as file:
            groups = ((key, file[f"{_address(key)}/train"]) for key in keys)
            return {key: (group["X"].shape, group["y"][()]) for key, group in groups}

    def sides(self, key: FoldKey) -> list[Side]:
        """A copy may have had its test groups deleted."""
        with self._open() as file:
            return ["train", "test"] if f"{_address(key)}/test" in file else ["train"]

    def test_digest(self, key: FoldKey) -> str | None:
        """Lets a run recognise its test trials without training ever holding them."""
        return self.trials(key, "test").digest() if "test" in self.sides(key) else None

    def summary(self, key: FoldKey) -> FoldSummary:
        with self._open() as file:
            fold = file[_address(key)]
            task, quality = fold.parent.attrs, fold["quality"]
            classes = dict(zip(task["classes"], json.loads(task["markers"]), strict=True))
            band, window = (tuple(task[name].tolist()) for name in ("band", "window"))
            train = fold["train/ids"].asstr()[()].tolist()
            test = fold["test/ids"].asstr()[()].tolist() if "test" in fold else []
            return FoldSummary(
                key,
                TaskInfo(classes, float(task["sfreq"]), band, window, json.loads(task["notes"])),
                [each["sha256"] for each in json.loads(fold.parent.parent.attrs["inputs"])],
                list(fold.attrs["recorded_channels"]),
                list(fold.attrs["channels"]),
                fold["train/X"].shape[-1],
                len(train),
                len(test),
                train + test,
                {name: fold[name][()] for name in ("montage", "cleaning", "mean", "std")},
                Quality(**json.loads(quality.attrs["record"]), **{name: quality[name][()] for name in quality}),
            )

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        try:
            # Under the usual driver, HDF5 refuses a file that this process has open with locking, as h5py does.
            with h5py.File(self.path, "r", driver="stdio", locking=False) as file:
                yield file
        except (OSError, KeyError) as error:
            raise PadaError(f"{self.path}: not a readable pada dataset ({first_line(error)})") from error


@contextmanager
def _create(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "w", locking=False, track_order=True) as file:
            yield file
    except RuntimeError as error:  # how h5py reports a full disk when copying or closing
        if found := re.search(r"errno = ([0-9]+)", str(error)):
            raise OSError(int(found[1]), first_line(error)) from error
        raise


def _link(name: str) -> str:
    """HDF5 gives '/' and '.' a meaning of their own; the `name` attribute has the true name."""
    return "%2E" if name == "." else name.replace("/", "%2F")


def _address(key: FoldKey) -> str:
    return f"{_link(key.subject)}/{_link(key.task)}/{key.fold}"


def _write_fold(group: h5py.Group, fold: Fold) -> None:
    group.attrs.update(channels=fold.channels, recorded_channels=fold.recorded_channels)
    group.update(mean=fold.mean, std=fold.std, cleaning=fold.cleaning, montage=fold.montage)
    for side, trials in (("train", fold.train), ("test", fold.test)):
        group.create_group(side).update(X=trials.X, y=trials.y, ids=np.array(trials.ids, h5py.string_dtype()))
    record = asdict(fold.quality)
    quality = group.create_group("quality")
    quality.update({name: record.pop(name) for name in list(record) if isinstance(record[name], np.ndarray)})
    quality.attrs["record"] = json.dumps(record)
