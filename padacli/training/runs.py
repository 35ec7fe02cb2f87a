"""Training a run: a model for each subject, task, fold and seed."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from padacli.batch import Batch, Failure
from padacli.config import Settings
from padacli.errors import PadaError, UsageError, listing
from padacli.models.registry import effective_settings, find_handling, find_model, find_recipe
from padacli.names import select_subjects
from padacli.storage.dataset import COHORT_SETTINGS, Dataset, FoldKey
from padacli.storage.files import Existing
from padacli.storage.run import ModelRecord, Run, read_base_record
from padacli.training.bases import BasePlan, BasePlanner, train_base
from padacli.training.devices import find_device, stack_size
from padacli.training.fits import Fit, Plan, make_models
from padacli.training.loop import validation_mask
from padacli.training.pretrained import Pretrained

logger = logging.getLogger(__name__)

_MANY_EPOCHS = 1000  # over all fits; workers then surely repay their start


@dataclass(frozen=True)
class Outcome:
    trained: int
    up_to_date: int
    failures: list[Failure]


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
    pretrained = Pretrained(settings.train.base) if settings.train.base else None
    settings = pretrained.settings(settings) if pretrained else settings
    effective, batch, where = effective_settings(settings), batch or Batch(), find_device(device)
    if pretrained:
        if pretrained.folder.resolve() == run.folder.resolve():
            raise UsageError(f"{run.folder} is the pretrained run itself; choose another --out")
        effective["train"]["base"] = pretrained.fingerprint
    folds, preprocessing = _open_datasets(paths)
    names, stored = [key.subject for key in folds], {"preprocess": preprocessing} | effective
    chosen, wanted = set(select_subjects(names, subjects, shard)), select_subjects(names, subjects) if subjects else []
    jobs = [Fit(key, seed) for key in folds if key.subject in chosen for seed in settings.train.seeds]

    if settings.train.protocol != "subject" and not pretrained:
        _check_whole_cohort(folds, settings.train.protocol)
    run.check_is_run_or_empty()
    records = run.records()
    foreign = [record for record in records.values() if record.settings != stored]
    if foreign and existing == "refuse":
        changes = listing(_changes(foreign[0].settings, stored), most=3)
        raise PadaError(
            f"{run.folder} holds models with other settings ({changes}); choose another --out or pass --overwrite"
        )
    planner, links, failures = BasePlanner(run, folds, settings, stored, wanted), {}, []
    if pretrained or settings.train.protocol != "subject":
        for job in jobs:
            try:
                links[job] = (
                    pretrained.link(folds[job.key].summary(job.key), job.seed)
                    if pretrained
                    else planner.link(job.key, job.seed)
                )
            except PadaError as error:
                failures.append(Failure(str(job), str(error)))
        jobs = list(links)
    plan = Plan(run, folds, links, settings, stored, wanted, where)
    pending = [job for job in jobs if existing == "overwrite" or not _is_up_to_date(plan, job, records, existing)]
    if pending:
        find_model(settings.train.model).check_installed()

    needed = dict.fromkeys(links[job].path for job in pending if links and not pretrained)
    broken = _train_bases(plan, [planner.plans[path] for path in needed], existing, batch)
    ready = [job for job in pending if not (links and links[job].path in broken)]
    untrained = [Failure(str(job), broken[links[job].path]) for job in pending if links and links[job].path in broken]
    untrained += _train_models(plan, ready, batch)
    if existing != "refuse" and not failures + untrained:  # only now, so that a failed attempt costs nothing
        _remove_outdated(plan, jobs, paths, whole_run=existing == "refresh")
    return Outcome(len(pending) - len(untrained), len(jobs) - len(pending), failures + untrained)


def _train_bases(plan: Plan, needed: list[BasePlan], existing: Existing, batch: Batch) -> dict[Path, str]:
    """Why each base that failed did."""
    present = {each.link.path: read_base_record(each.link.path).key for each in needed if each.link.path.exists()}
    pending = [each for each in needed if existing == "overwrite" or present.get(each.link.path) != each.link.key]
    if existing == "refuse" and any(each.link.path in present for each in pending):
        raise PadaError(
            f"{plan.run.folder} was pretrained on other subjects, trials or settings; "
            "choose another --out or pass --overwrite"
        )
    has_epochs, title = find_recipe(plan.settings.train) is not None, f"pretrain {plan.settings.train.model}"
    batch = batch.with_one_local_job() if has_epochs and plan.device.type == "cuda" else batch
    results = batch.map(partial(train_base, plan.device), pending, title, lambda each: each.name, slow=has_epochs)
    return {each.link.path: result.message for each, result in results if isinstance(result, Failure)}


def _train_models(plan: Plan, jobs: list[Fit], batch: Batch) -> list[Failure]:
    recipe = None if plan.bases else find_recipe(plan.settings.train)
    if recipe and plan.device.type == "cuda":
        batch = batch.with_one_local_job()
    slow = recipe is not None and recipe.epochs * len(jobs) >= _MANY_EPOCHS
    work = [(plan.narrowed_to(stack), stack) for stack in _stacks(plan, jobs, batch.jobs if slow else 1)]
    title, failures = f"{'calibrate' if plan.bases else 'train'} {plan.settings.train.model}", []
    for (_, stack), result in batch.map(make_models, work, title, lambda _: "", slow, size=lambda each: len(each[1])):
        failures += [Failure(str(job), result.message) for job in stack] if isinstance(result, Failure) else result
    return failures


def _remove_outdated(plan: Plan, jobs: list[Fit], datasets: Sequence[Path], whole_run: bool) -> None:
    """With `whole_run`, the jobs are all that the run should hold."""
    run, bases = plan.run, plan.run.base_records()
    asked, links = {run.model_path(job.key, job.seed) for job in jobs}, {run.link_to(path) for path in datasets}
    base_keys = {"", *(base.key for base in bases.values())}
    for path, record in run.records().items():
        orphaned = record.dataset in links and record.fold_key not in plan.folds
        orphaned |= record.base_key not in base_keys and not plan.settings.train.base
        if record.settings != plan.stored or orphaned or (whole_run and path not in asked):
            path.unlink(missing_ok=True)
    used = {link.path for link in plan.bases.values()}
    for path, base in bases.items():
        if base.settings != plan.stored or (whole_run and path not in used):
            path.unlink(missing_ok=True)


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


def _check_whole_cohort(folds: dict[FoldKey, Dataset], protocol: str) -> None:
    datasets = dict.fromkeys(folds.values())
    given = {key.subject for key in folds} | {name for each in datasets for name in each.failed_subjects}
    if absent := [name for each in datasets for name in each.other_shards_subjects if name not in given]:
        raise UsageError(
            f"--protocol {protocol} learns from the other subjects, and {listing(dict.fromkeys(absent), most=3)} "
            "are in other shards' files; pass all the files at once"
        )


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [
        f"{name} {value}, not {new[section].get(name)}"
        for section in sorted(old.keys() & new.keys(), reverse=True)
        for name, value in old[section].items()
        if value != new[section].get(name)
    ]


def _is_up_to_date(plan: Plan, job: Fit, records: dict[Path, ModelRecord], existing: Existing) -> bool:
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


def _stacks(plan: Plan, jobs: list[Fit], workers: int) -> Iterator[list[Fit]]:
    """Fits of one shape, in near-equal stacks that come out even over the workers."""
    train, recipe = plan.settings.train, find_recipe(plan.settings.train)
    # A decimated length follows each subject's own band.
    if not (recipe and find_model(train.model).stackable) or plan.bases or find_handling(train).decimate:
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
