"""Datasets and runs, as the commands wrote them."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from padacli.errors import UsageError, listing, unknown
from padacli.names import select_subjects
from padacli.signals.trials import Trials
from padacli.storage.dataset import Dataset, FoldKey
from padacli.storage.run import find_run

if TYPE_CHECKING:
    from padacli.python.models import LoadedModel


@dataclass(frozen=True)
class Fold:
    train: Trials
    test: Trials
    classes: list[str]  # `y` indexes them
    channels: list[str]
    sfreq: float


class OpenDataset:
    def __init__(self, path: str | PathLike[str]) -> None:
        self._dataset = Dataset(Path(path))
        self.keys = self._dataset.fold_keys()

    def fold(self, subject: str, task: str | None = None, fold: int = 0) -> Fold:
        """`task` is needed only where the subject has several."""
        key = _find(self.keys, subject, task, fold)
        train = self._dataset.trials(key, "train")
        return Fold(train, self._dataset.trials(key, "test"), train.classes, train.channels, train.sfreq)


class LoadedRun:
    def __init__(self, folder: str | PathLike[str]) -> None:
        self._run = find_run(Path(folder))
        self._records = {(record.fold_key, record.seed): record for record in self._run.records().values()}
        self.keys = list(dict.fromkeys(key for key, _ in self._records))

    def model(self, subject: str, task: str | None = None, fold: int = 0, seed: int | None = None) -> "LoadedModel":
        """One subject's decoder. The seed is by default the lowest."""
        from padacli.python.models import LoadedModel  # torch is slow to import

        key = _find(self.keys, subject, task, fold)
        seeds = [each for own, each in self._records if own == key]
        if seed not in (None, *seeds):
            raise UsageError(f"{key} has seeds {listing(seeds)}, not {seed}")
        return LoadedModel(self._run, self._records[key, seeds[0] if seed is None else seed])


def open_dataset(path: str | PathLike[str]) -> OpenDataset:
    """A file from `pada preprocess`. Its `keys` list each subject, task and fold."""
    return OpenDataset(path)


def load_run(folder: str | PathLike[str]) -> LoadedRun:
    """A folder from `pada train`. Its `keys` list each subject, task and fold."""
    return LoadedRun(folder)


def _find(keys: Iterable[FoldKey], subject: str, task: str | None, fold: int) -> FoldKey:
    names = select_subjects((key.subject for key in keys), [str(subject)])
    if len(names) > 1:
        raise UsageError(f"subject {subject} could be {listing(names)}; give the whole name")
    own = [key for key in keys if key.subject == names[0]]
    tasks = list(dict.fromkeys(key.task for key in own))
    if task not in tasks and (task is not None or len(tasks) > 1):
        raise UsageError(unknown("task", task, tasks) if task else f"{names[0]} has tasks {listing(tasks)}; name one")
    key = FoldKey(names[0], task or tasks[0], fold)
    if key not in own:
        raise UsageError(f"{key.subject} has folds {listing(dict.fromkeys(each.fold for each in own))}, not {fold}")
    return key
