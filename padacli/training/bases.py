"""Base models, which learn from several subjects. None reads the test trials of a subject that it will score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch

from padacli.errors import PadaError
from padacli.jobs.batch import report_progress
from padacli.models.mirror import find_mirror
from padacli.models.registry import find_handling
from padacli.sampling import derive_seed
from padacli.settings import Settings
from padacli.storage.dataset import FoldKey
from padacli.storage.files import work_key
from padacli.storage.run import BaseRecord, Run, write_model_file
from padacli.training.loop import TrainingSet, fit
from padacli.training.pooling import Folds, load_pool, member_trials


@dataclass(frozen=True)
class BaseLink:
    path: Path
    key: str  # changes with anything that would change the weights


@dataclass(frozen=True)
class BasePlan:
    link: BaseLink
    task: str
    name: str
    seed: int
    members: Folds
    settings: Settings
    stored: dict[str, Any]


class BasePlanner:
    """Says which base each fold needs under the run's protocol."""

    def __init__(
        self, run: Run, folds: Folds, settings: Settings, stored: dict[str, Any], wanted: Sequence[str]
    ) -> None:
        self.run, self.folds, self.settings, self.stored, self.wanted = run, folds, settings, stored, set(wanted)
        self.plans: dict[Path, BasePlan] = {}
        self._digests = cache(self._read_digests)
        self._places: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)
        for key in folds:
            places = self._places[key.task, key.fold]
            places[key.subject] = len(places)

    def link(self, tested: FoldKey, seed: int) -> BaseLink:
        name = self._name(tested)
        if (path := self.run.base_path(tested.task, name, seed)) not in self.plans:
            members = {key: self.folds[key] for key in self._members(tested, name)}
            if not members:
                raise PadaError(
                    f"no other subject has this task, so --protocol {self.settings.train.protocol} "
                    "has nothing to train on"
                )
            key = work_key(self.stored, tested.task, name, seed, [(each, self._digests(each)) for each in members])
            self.plans[path] = BasePlan(
                BaseLink(path, key), tested.task, name, seed, members, self.settings, self.stored
            )
        return self.plans[path].link

    def _name(self, key: FoldKey) -> str:
        match self.settings.train.protocol:
            case "pooled":
                return f"everyone_fold-{key.fold}"
            case "loso":
                return f"without_{key.subject}"
        return f"without_group-{self._places[key.task, 0][key.subject] % self.settings.train.groups + 1}"

    def _members(self, tested: FoldKey, name: str) -> list[FoldKey]:
        """Any one fold holds all of a subject's trials, so those who are held out share a base between folds."""
        fold = tested.fold if self.settings.train.protocol == "pooled" else 0
        everyone = [FoldKey(subject, tested.task, fold) for subject in self._places[tested.task, fold]]
        if self.settings.train.protocol == "pooled":
            return [key for key in everyone if key.subject in self.wanted or not self.wanted]
        return [key for key in everyone if self._name(key) != name]

    def _read_digests(self, key: FoldKey) -> list[str]:
        return [part.digest() for part in member_trials(self.folds[key], key, _uses_test_trials(self.settings))]


def train_base(device: torch.device, plan: BasePlan) -> None:
    train = plan.settings.train
    one_scale = train.protocol == "loso" and not find_handling(train).whiten
    pool = load_pool(plan.members, _uses_test_trials(plan.settings), one_scale)
    task, seed = pool.members[0].task, derive_seed(plan.task, plan.name, plan.seed)
    mirror = find_mirror(pool.channels, list(task.classes))
    material = TrainingSet(pool.trials, pool.labels, task.sfreq, task.band, seed, mirror, pool.sizes)
    (fitted,) = fit([material], plan.settings, device, report_progress)
    if fitted.error:
        raise fitted.error
    record = BaseRecord(
        task=plan.task,
        seed=plan.seed,
        settings=plan.stored,
        subjects={each.key.subject: each.input_hashes for each in pool.members},
        sizes=pool.sizes,
        input_channels=pool.channels,
        classes=list(task.classes),
        sfreq=task.sfreq,
        window=list(task.window),
        n_samples=pool.trials.shape[-1],
        input_band=list(fitted.decoder.shape.band),
        key=plan.link.key,
    )
    write_model_file(plan.link.path, record, fitted.arrays() | {"personal": {}, "scaling": pool.scaling})


def _uses_test_trials(settings: Settings) -> bool:
    """A pooled model is scored on its own members, so it takes their training trials alone."""
    return settings.train.protocol != "pooled"
