"""One subject's model: trained from scratch or fitted from a base, then saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from padacli.errors import PadaError, describe, listing
from padacli.jobs.batch import Failure, report_progress
from padacli.models.decoder import Arrays, Decoder
from padacli.models.mirror import find_mirror
from padacli.sampling import derive_seed
from padacli.settings import Settings
from padacli.storage.dataset import FoldKey, FoldSummary, TaskInfo, Trials
from padacli.storage.files import work_key
from padacli.storage.run import BaseRecord, ModelRecord, Run, read_arrays, read_base_record, write_model_file
from padacli.training.bases import BaseLink
from padacli.training.calibration import calibrate
from padacli.training.loop import TrainingSet, fit
from padacli.training.pooling import Folds, adapt, adapter
from padacli.training.pretrained import met_as


@dataclass(frozen=True)
class Fit:
    key: FoldKey
    seed: int

    def __str__(self) -> str:
        return str(self.key) + (f" seed {self.seed}" if self.seed else "")


@dataclass(frozen=True)
class Loaded:
    about: FoldSummary
    own: Trials
    train_digest: str
    key: str


@dataclass(frozen=True)
class Plan:
    run: Run
    folds: Folds
    bases: Mapping[Fit, BaseLink]
    settings: Settings
    stored: dict[str, Any]
    subjects_wanted: list[str]
    device: torch.device

    def narrowed_to(self, jobs: list[Fit]) -> "Plan":
        """Sending every worker the whole cohort's folds would take time that grows with its square."""
        bases = {job: self.bases[job] for job in jobs if job in self.bases}
        return replace(self, folds={job.key: self.folds[job.key] for job in jobs}, bases=bases)

    def base_key(self, job: Fit) -> str:
        return self.bases[job].key if self.bases else ""

    def load(self, job: Fit) -> Loaded:
        dataset = self.folds[job.key]
        about, own = dataset.summary(job.key), dataset.trials(job.key, "train")
        if set(own.y.tolist()) != set(range(len(about.task.classes))):
            raise PadaError(f"{dataset.path}: the training labels are not exactly its classes; preprocess again")
        digest = own.digest()
        return Loaded(about, own, digest, work_key(self.stored, job.key, job.seed, digest, self.base_key(job)))


def make_models(work: tuple[Plan, list[Fit]]) -> list[Failure]:
    """Jobs without a base must be of one shape; they are trained as a stack."""
    (plan, jobs), loaded, failures = work, {}, []
    for job in jobs:
        try:
            if plan.bases:
                _fit_from_base(plan, job, plan.load(job))
            else:
                loaded[job] = plan.load(job)
        except PadaError as error:
            failures.append(Failure(str(job), describe(error)))
    sets = [_training_set(job, each) for job, each in loaded.items()]
    for (job, each), fitted in zip(loaded.items(), fit(sets, plan.settings, plan.device, report_progress), strict=True):
        try:
            if fitted.error:
                raise fitted.error
            _save(plan, job, each, fitted.decoder, fitted.arrays(), "their labelled training trials")
        except PadaError as error:
            failures.append(Failure(str(job), describe(error)))
    return failures


def _training_set(job: Fit, loaded: Loaded) -> TrainingSet:
    task, seed = loaded.about.task, derive_seed(*job.key, job.seed)
    mirror = find_mirror(loaded.about.channels, list(task.classes))
    return TrainingSet(loaded.own.X, loaded.own.y, task.sfreq, task.band, seed, mirror)


def _fit_from_base(plan: Plan, job: Fit, loaded: Loaded) -> None:
    about, train, path = loaded.about, plan.settings.train, plan.bases[job].path
    base, arrays = read_base_record(path), read_arrays(path)
    protocol = "cohort" if train.base else train.protocol
    if not train.base and list(about.task.classes) != base.classes:
        raise PadaError(f"its classes are not those of the others ({listing(base.classes)}); preprocess with --events")
    if base.key != plan.bases[job].key:
        raise PadaError(f"{path} has just been replaced; repeat the command")
    _check_unseen(base, about, is_member=protocol == "pooled")
    _check_preprocessed_alike(base, about.task, plan.stored["preprocess"]["reference"])
    decoder, adapting = (
        Decoder.stored(base, arrays, plan.settings),
        adapter(about, base.input_channels, arrays["scaling"]),
    )
    trials = adapt(loaded.own.X, adapting)
    if protocol == "cohort":
        outputs = [name.casefold() for name in base.classes]
        order = [outputs.index(name.casefold()) for name in about.task.classes]
        calibrate(decoder, trials, loaded.own.y, decoder.handling.calibration, order)
    else:
        decoder.attune(trials)
    decoder.learn_channel_losses(trials)
    saw = {
        "cohort": "their labelled training trials, in calibration only",
        "pooled": "their labelled training trials, pooled with the others'",
        "loso": "their unlabelled training trials, for whitening"
        if decoder.handling.whiten
        else "nothing"
        + ", though ICA was fitted on their unlabelled training trials" * bool(about.quality.ica_removed),
    }[protocol]
    _save(plan, job, loaded, decoder, decoder.arrays() | {"adapter": adapting, "history": arrays["history"]}, saw, base)


def _check_unseen(base: BaseRecord, about: FoldSummary, is_member: bool) -> None:
    met, name = met_as(base, about), about.key.subject
    if not is_member and name.casefold() in map(str.casefold, met):
        raise PadaError(
            "the base was trained on this subject, so a score would not be a new person's; "
            "use --protocol cohort, or rename the subject if it is somebody else"
        )
    if twins := [other for other in met if other != name]:
        raise PadaError(f"shares a recording with {listing(twins)}, which would leak it into training; exclude one")


def _check_preprocessed_alike(base: BaseRecord, task: TaskInfo, reference: list[str]) -> None:
    def options(band: Sequence[float], window: Sequence[float], sfreq: float, reference: list[str]) -> str:
        signal = "--band {:g},{:g} --window {:g},{:g} --sfreq {:g}".format(*band, *window, sfreq)
        return signal + f" --set reference={','.join(sorted(reference))}" * bool(reference)

    theirs = base.settings["preprocess"]
    needed = options(theirs["band"], base.window, base.sfreq, theirs["reference"])
    if (own := options(task.band, task.window, task.sfreq, reference)).casefold() != needed.casefold():
        raise PadaError(f"the base was preprocessed with {needed}, and this with {own}; preprocess it as the base")


def _save(
    plan: Plan,
    job: Fit,
    loaded: Loaded,
    decoder: Decoder,
    arrays: dict[str, Arrays],
    saw: str,
    base: BaseRecord | None = None,
) -> None:
    about, dataset, train = loaded.about, plan.folds[job.key], plan.settings.train
    sizes = dict(zip(base.subjects, base.sizes, strict=True)) if base else {}
    record = ModelRecord(
        *job.key,
        seed=job.seed,
        settings=plan.stored,
        saw=saw,
        recorded_channels=about.recorded_channels,
        channels=about.channels,
        input_channels=base.input_channels if base else about.channels,
        classes={name: list(markers) for name, markers in about.task.classes.items()},
        sfreq=about.task.sfreq,
        window=list(about.task.window),
        n_samples=about.n_samples,
        n_train=0 if train.protocol == "loso" and not train.base else about.n_train,
        n_from_others=sum(size for subject, size in sizes.items() if subject != job.key.subject),
        mirrored=decoder.mirror is not None,
        ica_components=len(about.quality.ica_scores),
        ica_removed=len(about.quality.ica_removed),
        input_band=list(decoder.shape.band),
        dataset=plan.run.link_to(dataset.path),
        train_digest=loaded.train_digest,
        test_digest=dataset.test_digest(job.key),
        subjects_wanted=plan.subjects_wanted,
        seeds_wanted=list(train.seeds),
        base_key=plan.base_key(job),
        key=loaded.key,
    )
    write_model_file(plan.run.model_path(job.key, job.seed), record, arrays | {"preprocessing": about.fitted})
