"""Training a run: a model for each subject, task, fold and seed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from padacli.errors import PadaError, UsageError, listing
from padacli.jobs.batch import Batch, Failure
from padacli.models.registry import effective_settings, find_model, find_recipe
from padacli.names import select_subjects
from padacli.settings import Settings
from padacli.storage.files import Existing
from padacli.storage.run import ModelRecord, Run, read_base_record
from padacli.training.bases import BasePlan, BasePlanner, train_base
from padacli.training.datasets import changed_settings, check_whole_cohort, open_datasets
from padacli.training.devices import find_device
from padacli.training.fits import Fit, Plan, make_models
from padacli.training.pretrained import Pretrained
from padacli.training.stacking import stacks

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
    folds, preprocessing = open_datasets(paths)
    names, stored = [key.subject for key in folds], {"preprocess": preprocessing} | effective
    chosen, wanted = set(select_subjects(names, subjects, shard)), select_subjects(names, subjects) if subjects else []
    jobs = [Fit(key, seed) for key in folds if key.subject in chosen for seed in settings.train.seeds]

    if settings.train.protocol != "subject" and not pretrained:
        check_whole_cohort(folds, settings.train.protocol)
    run.check_is_run_or_empty()
    records = run.records()
    foreign = [record for record in records.values() if record.settings != stored]
    if foreign and existing == "refuse":
        changes = listing(changed_settings(foreign[0].settings, stored), most=3)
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

    needed = {links[job].path for job in pending if links}
    bases = [each for path, each in planner.plans.items() if path in needed or not path.exists()]
    broken = _train_bases(plan, bases, existing, batch)
    stranded = {job: broken[links[job].path] for job in pending if links and links[job].path in broken}
    untrained = [Failure(str(job), cause) for job, cause in stranded.items()]
    untrained += _train_models(plan, [job for job in pending if job not in stranded], batch)
    if existing != "refuse" and not failures + untrained:  # only now, so that a failed attempt costs nothing
        _remove_outdated(plan, jobs, paths, whole_run=existing == "refresh")
    return Outcome(len(pending) - len(untrained), len(jobs) - len(pending), failures + untrained)


def _train_bases(plan: Plan, needed: list[BasePlan], existing: Existing, batch: Batch) -> dict[Path, str]:
    """Why each base that failed did."""
    present = {each.link.path: read_base_record(each.link.path) for each in needed if each.link.path.exists()}
    keys = {record.key for record in present.values()}
    pending = [each for each in needed if existing == "overwrite" or each.link.key not in keys]
    if existing == "overwrite" and plan.settings.train.protocol == "pooled" and plan.subjects_wanted:
        pooled = {name: None for record in present.values() for name in record.subjects}
        if lost := [name for name in pooled if name not in plan.subjects_wanted]:
            raise UsageError(
                f"{plan.run.folder} is one model that also serves {listing(lost, most=3)}; "
                "overwrite it without --subjects, or choose another --out"
            )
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
    work = [(plan.narrowed_to(stack), stack) for stack in stacks(plan, jobs, batch.jobs if slow else 1)]
    title, failures = f"{'calibrate' if plan.bases else 'train'} {plan.settings.train.model}", []
    for (_, stack), result in batch.map(make_models, work, title, lambda _: "", slow, size=lambda each: len(each[1])):
        failures += [Failure(str(job), result.message) for job in stack] if isinstance(result, Failure) else result
    return failures


def _remove_outdated(plan: Plan, jobs: list[Fit], datasets: Sequence[Path], whole_run: bool) -> None:
    """With `whole_run`, the jobs are all that the run should hold."""
    run, bases = plan.run, plan.run.base_records()
    asked, links = {run.model_path(job.key, job.seed) for job in jobs}, {run.link_to(path) for path in datasets}
    base_keys = {"", *(base.key for base in bases.values()), *(link.key for link in plan.bases.values())}
    for path, record in run.records().items():
        orphaned = record.dataset in links and record.fold_key not in plan.folds
        orphaned |= record.base_key not in base_keys and not plan.settings.train.base
        if record.settings != plan.stored or orphaned or (whole_run and path not in asked):
            path.unlink(missing_ok=True)
    used = {link.path for link in plan.bases.values()}
    for path, base in bases.items():
        if base.settings != plan.stored or (whole_run and path not in used):
            path.unlink(missing_ok=True)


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
