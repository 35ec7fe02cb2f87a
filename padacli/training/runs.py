"""Training a run: a model for each subject, task, fold and seed."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from padacli.errors import PadaError, UsageError, listing
from padacli.jobs.batch import Batch, Failure
from padacli.models.registry import find_model, find_recipe
from padacli.names import select_subjects
from padacli.settings import Settings
from padacli.signals.mirror import find_mirror
from padacli.storage.claims import claiming
from padacli.storage.files import fingerprint
from padacli.storage.freshness import Existing, Work, changed_settings, has_same_trials, plan_work
from padacli.storage.run import ModelRecord, Run, read_pretrained_record
from padacli.training.candidates import search_space, stored_candidates
from padacli.training.datasets import Datasets, open_datasets
from padacli.training.device_option import check_device
from padacli.training.fits import Fit, Plan, make_models
from padacli.training.pretraining import Start, pretrain
from padacli.training.protocols import Call, Protocol, find_protocol
from padacli.training.run_files import SEARCH, copy_code, write_search_table
from padacli.training.stacking import stacks

logger = logging.getLogger(__name__)

_MANY_EPOCHS = 1000  # over all fits; workers then surely repay their start

Records = dict[Fit, ModelRecord]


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
    only: Collection[str] | None = None,
) -> Outcome:
    """Several dataset files are read as one. `only` names a part of the run to work on, as a shard does."""
    protocol = find_protocol(settings)
    batch = batch or Batch()
    check_device(device, is_local=not batch.scheduler)
    datasets = open_datasets(paths, alike=not settings.train.sites)
    if settings.train.mirror == "always" and not protocol.settings.train.sites:
        _check_mirror(datasets)
    names = [key.subject for key in datasets.folds]
    wanted = select_subjects(names, subjects) if subjects else []
    chosen = {name for name in select_subjects(names, subjects, shard) if only is None or name in only}
    stored_settings = {"preprocess": datasets.settings} | protocol.stored_settings()
    call = Call(run, datasets, wanted, stored_settings, protocol.code)
    protocol.check_call(call)
    run.check_is_run_or_empty()
    for key in search_space(protocol.settings)[1]:
        logger.warning(f"search: {key} is passed over for {protocol.settings.train.label}, on which it has no effect")

    with claiming(run.folder, run.folder, shared_with=fingerprint(call.code, stored_settings)):
        jobs = [
            Fit(key, seed) for key in datasets.folds if key.subject in chosen for seed in protocol.settings.train.seeds
        ]
        starts, failures = _find_starts(protocol, call, jobs)
        jobs = [job for job in jobs if job not in failures]
        plan = Plan(run, datasets.folds, starts, protocol, stored_settings, call.code, wanted, device)
        records = {Fit(each.fold_key, each.seed): each for each in run.records().values()}
        _relink(plan, jobs, records)
        is_whole = chosen == set(names)
        work = _plan_models(plan, call, jobs, records, chosen, is_whole, existing)
        if work.make:
            find_model(protocol.settings.train.model).check_installed()

        untrained = _pretrain(plan, call, work, existing, batch)
        untrained |= _train_models(plan, [job for job in work.make if job not in untrained], batch)
        failures |= untrained
        if existing != "refuse":
            _tidy(plan, call, work, records, {job.key.subject for job in failures}, is_whole)
        if "search" in stored_settings["train"] or (run.folder / SEARCH).exists():
            write_search_table(run)
        if len(untrained) < len(work.make):
            copy_code(run, protocol.settings.train.model)
    return Outcome(len(work.make) - len(untrained), len(work.keep), list(failures.values()))


def _check_mirror(datasets: Datasets) -> None:
    folds = (dataset.summary(key) for key, dataset in datasets.folds.items())
    if not any(find_mirror(fold.channels, list(fold.task.classes)) for fold in folds):
        raise UsageError(
            "train.mirror always has no effect: it needs classes named left and right, and 10-05 channels on both sides"
        )


def _find_starts(protocol: Protocol, call: Call, jobs: list[Fit]) -> tuple[dict[Fit, Start], dict[Fit, Failure]]:
    starts: dict[Fit, Start] = {}
    failures = {}
    for job in jobs:
        try:
            start = protocol.start(call, job.key, job.seed)
        except PadaError as error:
            failures[job] = Failure(str(job), str(error))
        else:
            starts |= {job: start} if start else {}
    return starts, failures


def _relink(plan: Plan, jobs: list[Fit], records: Records) -> None:
    """Follow a dataset that has moved. That needs no training, so it serves models of any version."""
    links = {dataset: plan.run.link_to(dataset.path) for dataset in set(plan.folds.values())}
    for job in jobs:
        record = records.get(job)
        dataset = plan.folds[job.key]
        if record is None or record.dataset == links[dataset] or record.settings != plan.stored_settings:
            continue
        if has_same_trials(record, dataset):
            cohort = plan.starts[job].cohort if plan.starts else None
            if cohort and record.cohort:
                cohort = record.cohort | {"datasets": dict.fromkeys(cohort["datasets"])}
            records[job] = replace(record, dataset=links[dataset], dataset_state=dataset.state, cohort=cohort)
            plan.run.replace_record(records[job])


def _plan_models(
    plan: Plan, call: Call, jobs: list[Fit], records: Records, chosen: set[str], is_whole: bool, existing: Existing
) -> Work[Fit]:
    def is_alike(record: ModelRecord) -> bool:
        return (record.settings, record.code) == (plan.stored_settings, plan.code)

    def is_current(job: Fit) -> bool:
        record = records[job]
        dataset = plan.folds[job.key]
        if not is_alike(record) or record.pretrained_key != plan.pretrained_key(job):
            return False
        return record.dataset_state == dataset.state or has_same_trials(record, dataset)

    def refusal(stale: list[Fit]) -> PadaError:
        return PadaError(
            f"{plan.run.folder} holds a model of {stale[0]} from other trials, or pretrained on other subjects; "
            "choose another --out or pass --overwrite"
        )

    links = {plan.run.link_to(each.path) for each in call.datasets.files}
    orphans = {job for job, record in records.items() if record.dataset in links and job.key not in plan.folds}
    gone = {job for job in orphans if job.key.subject not in call.datasets.failed_subjects}
    unlike = [record for job, record in records.items() if job not in orphans and not is_alike(record)]
    outside = [record for record in unlike if record.subject not in chosen]
    if unlike and existing == "refuse":
        changes = changed_settings(unlike[0].settings, plan.stored_settings)
        raise PadaError(f"{plan.run.folder} holds models with {changes}; choose another --out or pass --overwrite")
    if outside and existing == "refresh":
        changes = changed_settings(outside[0].settings, plan.stored_settings)
        raise PadaError(
            f"{plan.run.folder} also holds {listing(dict.fromkeys(each.subject for each in outside), most=3)}, "
            f"trained with {changes}; repeat it for all subjects, or choose another folder"
        )
    if gone and existing == "refuse":
        names = listing(dict.fromkeys(job.key.subject for job in records if job in gone), most=3)
        logger.warning(
            f"{plan.run.folder}: the models of {names} are of no fold in the dataset; --overwrite removes them"
        )

    asked = set(jobs)
    surplus = []
    for job, record in records.items():
        # A subject's models from a dataset that this call does not name stay, if they can stand beside the new ones.
        is_own = job.key.subject in chosen and (job.key in plan.folds or job in gone or not is_alike(record))
        if job not in asked and (is_own or (is_whole and job in gone)):
            surplus.append(job)
    return plan_work(jobs, records, is_current, surplus, existing, refusal)


def _pretrain(plan: Plan, call: Call, work: Work[Fit], existing: Existing, batch: Batch) -> dict[Fit, Failure]:
    """Returns the jobs whose pretrained model could not be made."""

    def refusal(stale: list[Path]) -> PadaError:
        return PadaError(
            f"{plan.run.folder} was pretrained on other subjects, trials or settings; "
            "choose another --out or pass --overwrite"
        )

    def is_current(path: Path) -> bool:
        return not work.again and stored[path].key == call.pretrainings[path].start.key

    started = {plan.starts[job].path for job in work.make if job in plan.starts}
    served = {start.path for start in plan.starts.values()}
    needed = [path for path in call.pretrainings if path in started or path not in served or not path.exists()]
    stored = {path: read_pretrained_record(path) for path in needed if path.exists()}
    paths = plan_work(needed, stored, is_current, (), "refuse" if existing == "refuse" else "refresh", refusal).make
    plan.protocol.check_replaceable(call, [stored[path] for path in paths if path in stored])

    train = plan.protocol.settings.train
    has_epochs = find_recipe(train) is not None
    pending = [call.pretrainings[path] for path in paths]
    if has_epochs and pending:
        batch = _on_device(batch, plan.device)
    title = f"pretrain {train.label}"
    results = batch.map(partial(pretrain, plan.device), pending, title, lambda each: each.name, slow=has_epochs)
    causes = {each.start.path: result.message for each, result in results if isinstance(result, Failure)}
    for path in causes.keys() - served:
        logger.warning(f"the model for --from could not be trained: {causes[path]}")
    stranded = [job for job in work.make if job in plan.starts and plan.starts[job].path in causes]
    return {job: Failure(str(job), causes[plan.starts[job].path]) for job in stranded}


def _train_models(plan: Plan, jobs: list[Fit], batch: Batch) -> dict[Fit, Failure]:
    if not jobs:
        return {}
    train = plan.protocol.settings.train
    recipe = None if plan.starts else find_recipe(train)
    if recipe:
        batch = _on_device(batch, plan.device)
    candidates = len(stored_candidates(plan.stored_settings["train"])) or 1
    slow = recipe is not None and recipe.epochs * len(jobs) * candidates >= _MANY_EPOCHS
    sized_for = "cpu" if batch.scheduler else plan.device  # a cluster's cards are unknown here
    work = [(plan.narrowed_to(stack), stack) for stack in stacks(plan, jobs, batch.jobs if slow else 1, sized_for)]
    title = f"{'calibrate' if plan.starts else 'train'} {train.label}"
    failures: dict[Fit, Failure] = {}
    for (_, stack), result in batch.map(make_models, work, title, lambda _: "", slow, size=lambda each: len(each[1])):
        failures |= {job: Failure(str(job), result.message) for job in stack} if isinstance(result, Failure) else result
    return failures


def _on_device(batch: Batch, device: str) -> Batch:
    """A local GPU is served by one job. A cluster's workers each choose their own device."""
    if batch.scheduler:
        return batch
    from padacli.training.devices import CPU, find_device  # only networks load torch

    return batch if find_device(device) == CPU else batch.with_one_job()


def _tidy(plan: Plan, call: Call, work: Work[Fit], records: Records, failed: set[str], is_whole: bool) -> None:
    """Remove what the call has replaced. A subject who failed keeps all that they had."""
    seeds = list(plan.protocol.settings.train.seeds)
    removed = [job for job in work.remove if job.key.subject not in failed]
    for job in work.keep:
        if records[job].seeds_wanted != seeds and job.key.subject not in failed:
            plan.run.replace_record(replace(records[job], seeds_wanted=seeds))
    for job in removed:
        plan.run.model_path(job.key, job.seed).unlink(missing_ok=True)
    pretrained = plan.run.pretrained_records()
    used = {record.pretrained_key for record in plan.run.records().values()} if pretrained else set()
    used |= {each.start.key for each in call.pretrainings.values()}
    for path, record in pretrained.items():
        # Another shard may have pretrained a model that it has yet to use.
        is_spent = is_whole or (record.settings, record.code) != (plan.stored_settings, plan.code)
        if is_spent and record.key not in used:
            path.unlink(missing_ok=True)
