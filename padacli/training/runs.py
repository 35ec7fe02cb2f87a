"""Training a run: a model for each subject, task, fold and seed."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from padacli.batch import Batch, Failure, report_progress
from padacli.config import Settings
from padacli.errors import PadaError, UsageError, describe, listing
from padacli.models.registry import effective_settings, find_model, find_recipe
from padacli.names import select_subjects
from padacli.sampling import derive_seed
from padacli.storage.dataset import COHORT_SETTINGS, Dataset, FoldKey, FoldSummary
from padacli.storage.files import Existing, work_key
from padacli.storage.run import ModelRecord, Run
from padacli.training.devices import find_device, stack_size
from padacli.training.loop import Fitted, TrainingSet, fit, validation_mask
from padacli.training.protocols import Folds, Material, gather

logger = logging.getLogger(__name__)

_MANY_EPOCHS = 1000  # over all fits; workers then surely repay their start


@dataclass(frozen=True)
class Outcome:
    trained: int
    up_to_date: int
    failures: list[Failure]


@dataclass(frozen=True)
class _Fit:
    key: FoldKey
    seed: int

    def __str__(self) -> str:
        return str(self.key) + (f" seed {self.seed}" if self.seed else "")


@dataclass(frozen=True)
class _Loaded:
    about: FoldSummary
    material: Material
    train_digest: str
    key: str


@dataclass(frozen=True)
class _Plan:
    run: Run
    folds: Folds
    settings: Settings
    stored: dict[str, Any]
    subjects_wanted: list[str]
    device: torch.device

    def narrowed_to(self, jobs: list[_Fit]) -> "_Plan":
        """Sending every worker the whole cohort's folds would take time that grows with its square."""
        needs_others = self.settings.train.protocol != "subject"
        return self if needs_others else replace(self, folds={job.key: self.folds[job.key] for job in jobs})

    def load(self, job: _Fit) -> _Loaded:
        dataset = self.folds[job.key]
        about, own = dataset.summary(job.key), dataset.trials(job.key, "train")
        material = gather(self.settings.train.protocol, self.folds, about, own)
        if set(material.labels.tolist()) != set(range(len(about.task.classes))):
            raise PadaError(f"{dataset.path}: the training labels are not exactly its classes; preprocess again")
        digest = own.digest()
        return _Loaded(about, material, digest, work_key(self.stored, job.key, job.seed, digest, material.digest))


def train_run(
    paths: Sequence[Path],
    run: Run,
    settings: Settings,
    subjects: Sequence[str] = (),
    shard: tuple[int, int] = (1, 1),
    existing: Existing = "refuse",
    batch: Batch | None = None,
    device: str = "auto",
) -> Outcome:
    """Several dataset files are read as one. Models that are up to date are kept."""
    effective, batch, recipe = effective_settings(settings), batch or Batch(), find_recipe(settings.train)
    where = find_device(device)
    folds, preprocessing = _open_datasets(paths)
    names = [key.subject for key in folds]
    chosen, wanted = set(select_subjects(names, subjects, shard)), select_subjects(names, subjects) if subjects else []
    plan = _Plan(run, folds, settings, {"preprocess": preprocessing} | effective, wanted, where)
    jobs = [_Fit(key, seed) for key in folds if key.subject in chosen for seed in settings.train.seeds]

    run.check_is_run_or_empty()
    records = run.records()
    foreign = [record for record in records.values() if record.settings != plan.stored]
    if foreign and existing == "refuse":
        changes = listing(_changes(foreign[0].settings, plan.stored), most=3)
        raise PadaError(
            f"{run.folder} holds models with other settings ({changes}); choose another --out or pass --overwrite"
        )
    pending = [job for job in jobs if existing == "overwrite" or not _is_up_to_date(plan, job, records, existing)]
    if pending:
        find_model(settings.train.model).check_installed()

    if recipe and where.type == "cuda":
        batch = batch.with_one_local_job()
    slow = recipe is not None and recipe.epochs * len(pending) >= _MANY_EPOCHS
    work = [(plan.narrowed_to(stack), stack) for stack in _stacks(plan, pending, batch.jobs if slow else 1)]
    title, failures = f"train {settings.train.model}", []
    for (_, stack), result in batch.map(_train, work, title, lambda _: "", slow, size=lambda each: len(each[1])):
        failures += [Failure(str(job), result.message) for job in stack] if isinstance(result, Failure) else result
    if existing != "refuse" and not failures:  # only now, so that a failed attempt costs nothing
        asked, links = {run.model_path(job.key, job.seed) for job in jobs}, {run.link_to(path) for path in paths}
        for path, record in run.records().items():
            orphaned = record.dataset in links and record.fold_key not in folds
            if record.settings != plan.stored or orphaned or (existing == "refresh" and path not in asked):
                path.unlink(missing_ok=True)
    return Outcome(len(pending) - len(failures), len(jobs) - len(pending), failures)


def _open_datasets(paths: Sequence[Path]) -> tuple[dict[FoldKey, Dataset], dict[str, Any]]:
    folds: dict[FoldKey, Dataset] = {}
    datasets = [Dataset(path) for path in paths]
    settings = [
        {name: each.settings[name] for name in each.settings if name not in COHORT_SETTINGS} for each in datasets
    ]
    for dataset, own in zip(datasets, settings, strict=True):
        if own != settings[0]:
            changes = listing(_changes({"preprocess": settings[0]}, {"preprocess": own}), most=3)
            raise UsageError(
                f"{paths[0]} and {dataset.path} were preprocessed differently ({changes}); train them as two runs"
            )
        if dataset.failed_subjects:
            logger.warning(f"{dataset.path} lacks {listing(dataset.failed_subjects)}, which failed in preprocessing")
        for key in dataset.fold_keys():
            if folds.setdefault(key, dataset) is not dataset:
                raise UsageError(f"{key} is in both {folds[key].path} and {dataset.path}; pass each subject once")
    return {key: folds[key] for key in sorted(folds, key=FoldKey.order)}, settings[0]


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [
        f"{name} {value}, not {new[section].get(name)}"
        for section in sorted(old.keys() & new.keys(), reverse=True)
        for name, value in old[section].items()
        if value != new[section].get(name)
    ]


def _is_up_to_date(plan: _Plan, job: _Fit, records: dict[Path, ModelRecord], existing: Existing) -> bool:
    record, dataset = records.get(plan.run.model_path(job.key, job.seed)), plan.folds[job.key]
    if record is None or record.settings != plan.stored:
        return False
    if record.key != plan.load(job).key or len({record.test_digest, dataset.test_digest(job.key)} - {None}) > 1:
        if existing == "refresh":
            return False
        raise PadaError(
            f"{plan.run.folder} holds a model of {job} from other trials or another version of pada; "
            "choose another --out or pass --overwrite"
        )
    current = replace(record, dataset=plan.run.link_to(dataset.path))  # the dataset may have moved
    if existing == "refresh":
        current = replace(current, subjects_wanted=plan.subjects_wanted, seeds_wanted=list(plan.settings.train.seeds))
    if current != record:
        plan.run.replace_record(current)
    return True


def _stacks(plan: _Plan, jobs: list[_Fit], workers: int) -> Iterator[list[_Fit]]:
    """Fits of one shape, in near-equal stacks that come out even over the workers."""
    train, recipe = plan.settings.train, find_recipe(plan.settings.train)
    if not (recipe and find_model(train.model).stackable and train.protocol == "subject"):
        yield from ([job] for job in jobs)
        return
    groups = defaultdict(list)
    outlines = {
        key: outline
        for dataset in {plan.folds[job.key] for job in jobs}
        for key, outline in dataset.training_outlines(
            [job.key for job in jobs if plan.folds[job.key] is dataset]
        ).items()
    }
    for job in jobs:
        shape, labels = outlines[job.key]
        groups[shape, len(set(labels.tolist())), validation_mask(labels, recipe, 0).sum()].append(job)
    for (shape, *_), members in groups.items():
        count = -(-len(members) // stack_size(plan.device, *shape, recipe.batch_size))
        count = min(count + -count % workers, len(members))
        yield from (members[len(members) * n // count : len(members) * (n + 1) // count] for n in range(count))


def _train(work: tuple[_Plan, list[_Fit]]) -> list[Failure]:
    (plan, jobs), loaded, failures = work, {}, []
    for job in jobs:
        try:
            loaded[job] = plan.load(job)
        except PadaError as error:
            failures.append(Failure(str(job), describe(error)))
    sets = [
        TrainingSet(
            each.material.trials,
            each.material.labels,
            each.about.task.sfreq,
            each.about.task.band,
            derive_seed(*job.key, job.seed),
        )
        for job, each in loaded.items()
    ]
    for (job, each), fitted in zip(loaded.items(), fit(sets, plan.settings, plan.device, report_progress), strict=True):
        try:
            _save(plan, job, each, fitted)
        except PadaError as error:
            failures.append(Failure(str(job), describe(error)))
    return failures


def _save(plan: _Plan, job: _Fit, loaded: _Loaded, fitted: Fitted) -> None:
    if fitted.error:
        raise fitted.error
    about, dataset = loaded.about, plan.folds[job.key]
    record = ModelRecord(
        *job.key,
        seed=job.seed,
        settings=plan.stored,
        saw=loaded.material.saw,
        recorded_channels=about.recorded_channels,
        channels=about.channels,
        classes={name: list(markers) for name, markers in about.task.classes.items()},
        sfreq=about.task.sfreq,
        window=list(about.task.window),
        n_samples=about.n_samples,
        n_train=len(loaded.material.labels),
        ica_components=len(about.quality.ica_scores),
        ica_removed=len(about.quality.ica_removed),
        input_band=list(fitted.decoder.shape.band),
        dataset=plan.run.link_to(dataset.path),
        train_digest=loaded.train_digest,
        test_digest=dataset.test_digest(job.key),
        subjects_wanted=plan.subjects_wanted,
        seeds_wanted=list(plan.settings.train.seeds),
        key=loaded.key,
    )
    history = {
        "loss": np.array(fitted.losses, np.float32),
        "validation_loss": np.array(fitted.validation_losses, np.float32),
    }
    arrays = {"weights": fitted.decoder.weights(), "preprocessing": about.fitted, "adapter": loaded.material.adapter}
    plan.run.save_model(record, arrays | {"history": history})
