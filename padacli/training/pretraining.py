"""Models that learn from several subjects. None reads the test trials of a subject that it will score."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from padacli.errors import PadaError
from padacli.jobs.batch import report_progress
from padacli.jobs.progress import ignore_progress
from padacli.sampling import derive_seed
from padacli.settings import Settings
from padacli.signals.channels import standard_name
from padacli.steps.classifier import Classifier
from padacli.steps.input_filter import InputFilter
from padacli.steps.step import store_steps
from padacli.storage.run import CohortInputs, PretrainedRecord, write_model_file
from padacli.training.datasets import Folds
from padacli.training.fitting import TrainingSet, fit
from padacli.training.inner_folds import folds_across_subjects
from padacli.training.pooling import load_pool, load_pool_on_sites
from padacli.training.search import Race, search

ANY_TASK = "any"  # of a model on `sites`, which learns from all tasks at once


@dataclass(frozen=True)
class Start:
    """The pretrained model that a subject's model starts from."""

    path: Path
    key: str  # changes with anything that would change its weights
    cohort: CohortInputs | None = None  # where it learns from the datasets of this run


@dataclass(frozen=True)
class Pretraining:
    """All that is needed to make one such model."""

    start: Start
    task: str
    name: str
    seed: int
    members: Folds
    with_test: bool
    one_scale: bool
    prior_variance: float | None  # of the calibration that follows, if any
    diary: Path  # of its search
    settings: Settings
    stored_settings: dict[str, Any]
    code: str


def pretrain(device: str, plan: Pretraining) -> None:
    """Train the model on its members' pooled trials, and save it."""
    seed = derive_seed(plan.task, plan.name, plan.seed)
    race = _race(plan, seed) if "search" in plan.stored_settings["train"] else None
    (settings,) = search([race], plan.settings, device) if race else [plan.settings]
    if isinstance(settings, PadaError):
        raise settings
    sites = [standard_name(name) for name in plan.settings.train.sites]
    if sites:
        pool = load_pool_on_sites(plan.members, plan.with_test, sites)
        settings = settings.changed("train", input_filter=False, whiten=False)  # the pool has seen to both
    else:
        pool = load_pool(plan.members, plan.with_test, plan.one_scale)
    material = TrainingSet(pool.trials, seed, pool.sizes)
    (fitted,) = fit([material], settings, device, ignore_progress if race else report_progress)
    if fitted.error:
        raise fitted.error
    classifier = fitted.decoder.step(Classifier)
    sizes: Counter[str] = Counter()
    for member, size in zip(pool.members, pool.sizes, strict=True):
        sizes[member.key.subject] += size
    record = PretrainedRecord(
        task=plan.task,
        seed=plan.seed,
        settings=plan.stored_settings,
        code=plan.code,
        subjects={each.key.subject: each.input_hashes for each in pool.members},
        sizes=list(sizes.values()),
        input_channels=pool.trials.channels,
        classes=pool.trials.classes,
        sfreq=pool.trials.sfreq,
        window=list(pool.window),
        n_samples=pool.trials.X.shape[-1],
        input_band=list(pool.trials.band) if sites else fitted.decoder.step(InputFilter).band,
        key=plan.start.key,
    )
    steps = store_steps([pool.channel_map, *fitted.decoder.steps] if pool.channel_map else [classifier])
    steps.arrays["signatures"] = {"trials": pool.signatures}
    steps.arrays["history"] = fitted.history.arrays() | (race.arrays() if race else {})
    write_model_file(plan.start.path, record, steps)
    if race:
        race.close()


def _race(plan: Pretraining, seed: int) -> Race:
    """On the members' training trials alone, so that no choice depends on anybody's test trials."""
    pool = load_pool(plan.members, False, plan.one_scale)
    folds = folds_across_subjects(pool.sizes, plan.settings.train.search_folds)
    return Race(TrainingSet(pool.trials, seed, pool.sizes), folds, plan.diary, plan.start.key, plan.prior_variance)
