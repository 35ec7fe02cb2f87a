"""Training a run: a model for each subject, task, fold and seed."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from padacli.batch import Batch, Failure, report_progress
from padacli.config import Settings
from padacli.errors import PadaError, UsageError, listing
from padacli.models.registry import effective_settings, find_recipe
from padacli.names import select_subjects
from padacli.sampling import derive_seed
from padacli.storage.dataset import COHORT_SETTINGS, Dataset, FoldKey, Trials
from padacli.storage.files import work_key
from padacli.storage.run import ModelRecord, Run
from padacli.training.loop import fit

logger = logging.getLogger(__name__)

_MANY_EPOCHS = 200  # over all fits; workers then repay their start


@dataclass(frozen=True)
class Outcome:
    trained: int
    up_to_date: int
    failures: list[Failure]


@dataclass(frozen=True)
class _Fit:
    dataset: Dataset
    key: FoldKey
    seed: int

    def __str__(self) -> str:
        return str(self.key) + (f" seed {self.seed}" if self.seed else "")


@dataclass(frozen=True)
class _Plan:
    run: Run
    settings: Settings
    stored: dict[str, Any]
    subjects_wanted: list[str]

    def key(self, job: _Fit, train: Trials) -> str:
        return work_key(self.stored, job.key, job.seed, train.digest())


def train_run(
    paths: Sequence[Path],
    run: Run,
    settings: Settings,
    subjects: Sequence[str] = (),
    shard: tuple[int, int] = (1, 1),
    overwrite: bool = False,
    batch: Batch | None = None,
) -> Outcome:
    """Several dataset files are read as one. Models that are up to date are kept."""
    effective = effective_settings(settings)
    folds, preprocessing = _open_datasets(paths)
    names = [key.subject for key in folds]
    chosen = set(select_subjects(names, subjects, shard))
    plan = _Plan(
        run,
        settings,
        {"preprocess": preprocessing} | effective,
        select_subjects(names, subjects) if subjects else [],
    )
    jobs = [
        _Fit(data, key, seed) for key, data in folds.items() if key.subject in chosen for seed in settings.train.seeds
    ]

    run.check_is_run_or_empty()
    records = run.records()
    foreign = [path for path, record in records.items() if record.settings != plan.stored]
    pending = jobs
    if not overwrite:
        if foreign:
            changes = listing(_changes(records[foreign[0]].settings, plan.stored), most=3)
            raise PadaError(
                f"{run.folder} holds models with other settings ({changes}); choose another --out or pass --overwrite"
            )
        pending = [job for job in jobs if not _is_up_to_date(plan, job, records)]

    recipe = find_recipe(settings.train)
    slow = recipe is not None and recipe.epochs * len(pending) >= _MANY_EPOCHS
    results = (batch or Batch()).map(partial(_train, plan), pending, f"train {settings.train.model}", str, slow)
    failures = [result for _, result in results if isinstance(result, Failure)]
    if foreign and not failures:  # only now, so that a failed attempt costs nothing that was there
        for path, record in run.records().items():
            if record.settings != plan.stored:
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
    return folds, settings[0]


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [
        f"{name} {value}, not {new[section].get(name)}"
        for section in sorted(old.keys() & new.keys(), reverse=True)
        for name, value in old[section].items()
        if value != new[section].get(name)
    ]


def _is_up_to_date(plan: _Plan, job: _Fit, records: dict[Path, ModelRecord]) -> bool:
    path = plan.run.model_path(job.key, job.seed)
    if (record := records.get(path)) is None:
        return False
    tests = {record.test_digest, job.dataset.test_digest(job.key)} - {None}
    if record.key != plan.key(job, job.dataset.trials(job.key, "train")) or len(tests) > 1:
        raise PadaError(
            f"{plan.run.folder} holds a model of {job} from other trials or another version of pada; "
            "choose another --out or pass --overwrite"
        )
    if record.dataset != (link := plan.run.link_to(job.dataset.path)):  # the dataset has moved
        plan.run.replace_record(replace(record, dataset=link))
    return True


def _train(plan: _Plan, job: _Fit) -> None:
    about, train = job.dataset.summary(job.key), job.dataset.trials(job.key, "train")
    task = about.task
    if set(train.y.tolist()) != set(range(len(task.classes))):
        raise PadaError(
            f"{job.dataset.path}: the training labels are not exactly the {len(task.classes)} classes; preprocess again"
        )
    seed = derive_seed(*job.key, job.seed)
    decoder, history = fit(train.X, train.y, task.sfreq, task.band, plan.settings, seed, report_progress)
    record = ModelRecord(
        *job.key,
        seed=job.seed,
        settings=plan.stored,
        channels=about.channels,
        classes=list(task.classes),
        sfreq=task.sfreq,
        window=task.window,
        n_samples=train.X.shape[2],
        input_band=decoder.band,
        dataset=plan.run.link_to(job.dataset.path),
        train_digest=train.digest(),
        test_digest=job.dataset.test_digest(job.key),
        subjects_wanted=plan.subjects_wanted,
        seeds_wanted=list(plan.settings.train.seeds),
        key=plan.key(job, train),
    )
    curves = {name: np.array(values, np.float32) for name, values in history.items()}
    plan.run.save_model(record, {"weights": decoder.weights(), "preprocessing": about.fitted, "history": curves})
