"""The one rule for what is current, what is missing and what a call may replace.

A result is current if the same inputs, settings and code would make it again. A call makes what it
is asked for and is missing. It replaces a stale result only where the user allows that, removes one
only once the replacement exists, and never touches work that lies outside it.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from padacli import __version__
from padacli.errors import PadaError, listing
from padacli.storage.dataset import Dataset, FoldKey, Side
from padacli.storage.files import file_state, fingerprint
from padacli.storage.run import CohortInputs, ModelRecord, Run
from padacli.storage.tables import read_note

Item = TypeVar("Item")

# What a call does about stale work: stop; replace it; or replace it and, if all is current, make it all again.
Existing = Literal["refuse", "refresh", "overwrite"]

# The packages that cannot change each kind of result. Any other counts, so that a new one is never missed.
_LATER = {"evaluation", "statistics", "live", "report", "study", "python", "cli"}
_UNINVOLVED = {
    "dataset": _LATER | {"geometry", "models", "training"},
    "model": _LATER | {"recordings", "epoching", "preprocessing"},
    "page": {"recordings", "epoching", "preprocessing", "live", "python", "cli"},
}


@cache
def code_fingerprint(result: Literal["dataset", "model", "page"]) -> str:
    """Of pada's version and the source that shapes such a result; two installs from git may share a version."""
    content = hashlib.sha256(__version__.encode())
    for part in sorted(Path(__file__).parents[1].iterdir()):
        if part.name not in _UNINVOLVED[result]:
            for path in [part] if part.suffix == ".py" else sorted(part.rglob("*.py")):
                content.update(path.read_bytes())
    return content.hexdigest()[:32]


@dataclass(frozen=True)
class Work(Generic[Item]):
    """What a call has to do."""

    make: list[Item]
    keep: list[Item]
    remove: list[Item]  # once the rest is made
    again: bool = False  # all is current, and is made again because the user asked


def plan_work(
    asked: Sequence[Item],
    stored: Collection[Item],
    is_current: Callable[[Item], bool],
    surplus: Sequence[Item],
    existing: Existing,
    refusal: Callable[[list[Item]], PadaError],
) -> Work[Item]:
    """`surplus` is stored, lies within the call, and is not asked for. `refusal` explains stale items to the user."""
    current = {item for item in asked if item in stored and is_current(item)}
    make = [item for item in asked if item not in current]
    stale = [item for item in make if item in stored]
    if existing == "refuse" and stale:
        raise refusal(stale)
    remove = [] if existing == "refuse" else list(surplus)
    if existing == "overwrite" and not make and not remove:  # only then, so that an interrupted --overwrite resumes
        return Work(list(asked), [], [], again=True)
    return Work(make, [item for item in asked if item in current], remove)


def trials_digest(dataset: Dataset, key: FoldKey, side: Side) -> str | None:
    """As `Dataset.digest`, but several runs on one unchanged file hash it once."""
    digests = _digests_of(dataset.path.absolute(), tuple(dataset.state or ()))
    if (key, side) not in digests:
        digests[key, side] = dataset.digest(key, side)
    return digests[key, side]


def has_same_trials(record: ModelRecord, dataset: Dataset) -> bool:
    """Whether the model's fold is still as it was. Test trials count only where both sides have them."""
    if record.train_digest != trials_digest(dataset, record.fold_key, "train"):
        return False
    return record.test_digest is None or trials_digest(dataset, record.fold_key, "test") in (None, record.test_digest)


def cohort_digest(folds: Mapping[FoldKey, Dataset], task: str, subjects: Collection[str], with_test: bool) -> str:
    """Of a task's trials over `subjects`, or over everyone if that is empty."""
    sides: tuple[Side, ...] = ("train", "test") if with_test else ("train",)
    keys = [key for key in folds if key.task == task and (key.subject in subjects or not subjects)]
    keys.sort(key=FoldKey.order)
    return fingerprint([(key, [trials_digest(folds[key], key, side) for side in sides]) for key in keys])


def made_alike(record: ModelRecord) -> tuple[Any, ...]:
    """What all models of one run must share."""
    return record.settings, record.code, record.cohort["subjects"] if record.cohort else []


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """How settings, by section, differ from the stored ones; where they do not, it is the code that does."""
    changes = [
        f"{name} {value}, not {new[section].get(name)}"
        for section in sorted(old.keys() & new.keys(), reverse=True)
        for name, value in old[section].items()
        if value != new[section].get(name)
    ]
    return f"other settings ({listing(changes, most=3)})" if changes else "another version of the code"


@dataclass
class Audit:
    """A run's models, held against their datasets as those are now."""

    run: Run
    current: list[ModelRecord] = field(default_factory=list)  # also those whose dataset is gone
    stale: list[ModelRecord] = field(default_factory=list)  # trained on trials that have changed since
    orphans: list[ModelRecord] = field(default_factory=list)  # their subject has left the dataset, or failed there

    @property
    def fingerprint(self) -> str:
        """Tables keep this, and are out of date once it changes."""
        return fingerprint(sorted((record.key, record.test_digest or "") for record in self.current))

    def has_current(self, table: str) -> bool:
        """Whether the run's table of that name was made from exactly the current models."""
        return (read_note(self.run.folder / table) or {}).get("models") == self.fingerprint

    def why_stale(self, record: ModelRecord) -> str:
        """For the user."""
        return (
            f"{self.run.follow(record.dataset)} has changed since {self.run.folder} was trained; "
            "restore it, or train again with --overwrite"
        )

    def check_unmixed(self) -> None:
        """Refuse a run that an --overwrite has replaced only in part."""
        first = self.current[:1]
        odd = [record for record in self.current if made_alike(record) != made_alike(first[0])]
        if odd:
            raise PadaError(
                f"{self.run.folder} mixes models: {odd[0].subject} has "
                f"{changed_settings(odd[0].settings, first[0].settings)} than {first[0].subject}; "
                "train all subjects alike with --overwrite"
            )

    def missing(self) -> list[str]:
        """What the calls that made the run asked for, and no model answers."""
        records = self.current + self.stale
        calls = {(each.dataset, tuple(each.subjects_wanted), tuple(each.seeds_wanted)) for each in records}
        datasets = {link: self._dataset(link) for link in {link for link, _, _ in calls}}
        folds = {link: dataset.fold_keys() for link, dataset in datasets.items()}
        accounted = {record.subject for record in records}
        for link, dataset in datasets.items():
            accounted |= {*dataset.about.failed_subjects, *(key.subject for key in folds[link])}
        present = {(record.fold_key, record.seed) for record in records}
        absent: list[str] = []
        for link, subjects, seeds in sorted(calls):
            wanted = [key for key in folds[link] if not subjects or key.subject in subjects]
            absent += [str(key) for key in wanted if any((key, seed) not in present for seed in seeds)]
            if not subjects:
                absent += [name for name in datasets[link].about.other_shards_subjects if name not in accounted]
        return list(dict.fromkeys(absent))

    def _dataset(self, link: str) -> Dataset:
        path = self.run.follow(link)
        if not path.is_file():
            raise PadaError(
                f"{self.run.folder}: its dataset {path} is gone; if it has moved, repeat `pada train` with the new path"
            )
        return Dataset(path)


def audit_run(run: Run) -> Audit:
    """Reads no trial of a dataset that has not been touched since training."""
    inputs = _Inputs(run)
    audit = Audit(run)
    for record in run.records().values():
        touched = inputs.state(record.dataset) not in (None, record.dataset_state)
        dataset = inputs.folds(record.dataset).get(record.fold_key) if touched else None
        if touched and dataset is None:
            audit.orphans.append(record)
        elif (dataset and not has_same_trials(record, dataset)) or inputs.has_changed(record.task, record.cohort):
            audit.stale.append(record)
        else:
            audit.current.append(record)
    return audit


class _Inputs:
    """A run's datasets, each looked at once."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.state = cache(self._state)
        self.folds = cache(self._folds)
        self._digest = cache(self._cohort_digest)

    def has_changed(self, task: str, cohort: CohortInputs | None) -> bool:
        if cohort is None:
            return False
        states = {link: self.state(link) for link in cohort["datasets"]}
        if states == cohort["datasets"] or None in states.values():
            return False
        return self._digest(tuple(states), task, tuple(cohort["subjects"]), cohort["with_test"]) != cohort["digest"]

    def _state(self, link: str) -> list[int] | None:
        return file_state(self.run.follow(link))

    def _folds(self, link: str) -> dict[FoldKey, Dataset]:
        dataset = Dataset(self.run.follow(link))
        return dict.fromkeys(dataset.fold_keys(), dataset)

    def _cohort_digest(self, links: Iterable[str], task: str, subjects: Collection[str], with_test: bool) -> str:
        folds = {key: dataset for link in links for key, dataset in self.folds(link).items()}
        return cohort_digest(folds, task, subjects, with_test)


@lru_cache(maxsize=256)
def _digests_of(path: Path, state: tuple[int, ...]) -> dict[tuple[FoldKey, Side], str | None]:
    return {}
