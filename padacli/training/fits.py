"""One subject's model: read their trials, train or start from a pretrained model, and save."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from padacli.decoder import Decoder
from padacli.errors import PadaError, describe
from padacli.jobs.batch import Failure, report_progress
from padacli.sampling import derive_seed
from padacli.signals.signatures import signatures
from padacli.signals.trials import Trials
from padacli.steps.classifier import Classifier
from padacli.steps.input_filter import InputFilter
from padacli.steps.step import Arrays, StoredSteps, store_steps
from padacli.storage.dataset import FoldKey, FoldSummary
from padacli.storage.files import fingerprint
from padacli.storage.run import (
    ModelRecord,
    PretrainedRecord,
    Run,
    read_history,
    read_signatures,
    write_model_file,
)
from padacli.training.adapting import EARLIER_TEST_TRIALS, make_adaptive
from padacli.training.datasets import Folds
from padacli.training.fitting import TrainingSet, fit
from padacli.training.inner_folds import folds_within_subject
from padacli.training.pretrained import check_preprocessed_alike
from padacli.training.pretraining import Start
from padacli.training.protocols import Protocol
from padacli.training.search import Race, diary_path, fit_winners


@dataclass(frozen=True)
class Fit:
    key: FoldKey
    seed: int

    def __str__(self) -> str:
        return str(self.key) + (f" seed {self.seed}" if self.seed else "")


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to make some of a run's models."""

    run: Run
    folds: Folds
    starts: Mapping[Fit, Start]  # empty where models are trained from scratch
    protocol: Protocol
    stored_settings: dict[str, Any]
    code: str
    subjects_wanted: list[str]
    device: str  # as `--device` names it

    def narrowed_to(self, jobs: list[Fit]) -> Self:
        """Sending every worker the whole cohort's folds would take time that grows with its square."""
        starts = {job: self.starts[job] for job in jobs if job in self.starts}
        return replace(self, folds={job.key: self.folds[job.key] for job in jobs}, starts=starts)

    def pretrained_key(self, job: Fit) -> str:
        """Of the model that it starts from; empty if there is none."""
        return self.starts[job].key if self.starts else ""


class _Loaded(NamedTuple):
    fold: FoldSummary
    train: Trials


def make_models(work: tuple[Plan, list[Fit]]) -> dict[Fit, Failure]:
    """Returns the jobs that failed. Those trained from scratch must be of one shape; they make one stack."""
    plan, jobs = work
    loaded = {}
    failures = {}
    for job in jobs:
        try:
            if plan.starts:
                _start_from_pretrained(plan, job, _load(plan, job))
            else:
                loaded[job] = _load(plan, job)
        except PadaError as error:
            failures[job] = Failure(str(job), describe(error))
    if "search" in plan.stored_settings["train"]:
        return failures | _search_and_fit(plan, loaded)
    sets = [_training_set(job, each) for job, each in loaded.items()]
    for job, fitted in zip(loaded, fit(sets, plan.protocol.settings, plan.device, report_progress), strict=True):
        try:
            if fitted.error:
                raise fitted.error
            _save(plan, job, loaded[job], fitted.decoder, fitted.history.arrays())
        except PadaError as error:
            failures[job] = Failure(str(job), describe(error))
    return failures


def _search_and_fit(plan: Plan, loaded: dict[Fit, _Loaded]) -> dict[Fit, Failure]:
    """Each job chooses its own settings, and is then fitted to all its training trials."""
    races = {}
    failures = {}
    for job, each in loaded.items():
        try:
            folds = folds_within_subject(each.train, each.fold.quality.split, plan.protocol.settings.train.search_folds)
        except PadaError as error:
            failures[job] = Failure(str(job), str(error))
            continue
        key = fingerprint(plan.code, plan.stored_settings, each.train.digest())
        races[job] = Race(_training_set(job, each), folds, diary_path(plan.run.folder, *job.key, job.seed), key)
    winners = fit_winners(list(races.values()), plan.protocol.settings, plan.device)
    for (job, race), fitted in zip(races.items(), winners, strict=True):
        try:
            if fitted.error:
                raise fitted.error
            _save(plan, job, loaded[job], fitted.decoder, fitted.history.arrays() | race.arrays())
            race.close()
        except PadaError as error:
            failures[job] = Failure(str(job), describe(error))
    return failures


def _training_set(job: Fit, loaded: _Loaded) -> TrainingSet:
    return TrainingSet(loaded.train, derive_seed(*job.key, job.seed))


def _load(plan: Plan, job: Fit) -> _Loaded:
    dataset = plan.folds[job.key]
    train = dataset.trials(job.key, "train")
    if set(train.y.tolist()) != set(range(len(train.classes))):
        raise PadaError(f"{dataset.path}: the training labels are not exactly its classes; preprocess again")
    return _Loaded(dataset.summary(job.key), train)


def _start_from_pretrained(plan: Plan, job: Fit, loaded: _Loaded) -> None:
    path = plan.starts[job].path
    pretrained = plan.protocol.read_record(path)
    if pretrained.key != plan.starts[job].key:
        raise PadaError(f"{path} has just been replaced; repeat the command")
    if not plan.protocol.settings.train.sites:
        check_preprocessed_alike(pretrained, loaded.fold.task, plan.stored_settings["preprocess"]["reference"])
    plan.protocol.check_unseen(path, pretrained, plan.folds[job.key], loaded.fold)
    decoder = plan.protocol.meet(path, pretrained, loaded.train)
    _save(plan, job, loaded, decoder, read_history(path), pretrained)


def _save(
    plan: Plan, job: Fit, loaded: _Loaded, decoder: Decoder, history: Arrays, pretrained: PretrainedRecord | None = None
) -> None:
    fold = loaded.fold
    dataset = plan.folds[job.key]
    if plan.protocol.settings.train.adapt:
        decoder = make_adaptive(decoder, loaded.train)
    train_digest = loaded.train.digest()
    sizes = dict(zip(pretrained.subjects, pretrained.sizes, strict=True)) if pretrained else {}
    record = ModelRecord(
        *job.key,
        seed=job.seed,
        settings=plan.stored_settings,
        code=plan.code,
        target_data_used=plan.protocol.target_data_used(fold) + (EARLIER_TEST_TRIALS if decoder.is_adaptive else ""),
        recorded_channels=fold.recorded_channels,
        channels=fold.channels,
        input_channels=pretrained.input_channels if pretrained else fold.channels,
        classes={name: list(markers) for name, markers in fold.task.classes.items()},
        sfreq=fold.task.sfreq,
        window=list(fold.task.window),
        n_samples=fold.n_samples,
        n_train=fold.n_train if plan.protocol.uses_labels else 0,
        n_from_others=sum(size for subject, size in sizes.items() if subject != job.key.subject),
        mirrored=decoder.step(Classifier).mirror is not None,
        ica_components=len(fold.quality.ica_scores),
        ica_removed=len(fold.quality.ica_removed),
        input_band=decoder.step(InputFilter).band,
        dataset=plan.run.link_to(dataset.path),
        dataset_state=dataset.state,
        train_digest=train_digest,
        test_digest=dataset.digest(job.key, "test"),
        cohort=plan.starts[job].cohort if plan.starts else None,
        subjects_wanted=plan.subjects_wanted,
        seeds_wanted=list(plan.protocol.settings.train.seeds),
        pretrained_key=plan.pretrained_key(job),
        key=fingerprint(plan.code, plan.stored_settings, job.key, job.seed, train_digest, plan.pretrained_key(job)),
    )
    own = store_steps(decoder.steps)
    steps = StoredSteps(fold.steps.settings + own.settings, fold.steps.arrays | own.arrays | {"history": history})
    known = signatures(loaded.train, record.window)
    earlier = [read_signatures(plan.starts[job].path)] if plan.protocol.continues else []
    steps.arrays["signatures"] = {"trials": np.concatenate([*earlier, known])}
    write_model_file(plan.run.path_of(record), record, steps)
