"""From training trials to a decoder. It is given those and nothing else, and knows nothing of files."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from padacli.decoder import Decoder
from padacli.errors import PadaError
from padacli.models.network import Estimator
from padacli.models.recipes import Handling
from padacli.models.registry import find_handling, find_recipe
from padacli.sampling import derive_seed
from padacli.settings import Settings
from padacli.settings.train import FEW_TRIALS
from padacli.signals.bands import in_band_noise
from padacli.signals.mirror import find_mirror
from padacli.signals.trials import Trials, concatenate
from padacli.steps.alignment import EuclideanAlignment
from padacli.steps.bias_correction import BiasCorrection, with_each_channel_lost
from padacli.steps.calibration import Calibration
from padacli.steps.classifier import Classifier
from padacli.steps.crop import Crop
from padacli.steps.input_filter import InputFilter
from padacli.steps.step import Step, fit_steps
from padacli.training.history import History

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class TrainingSet:
    trials: Trials  # z-scored, with every class among their labels
    seed: int
    sizes: Sequence[int] = ()  # where several subjects' trials follow each other, how many each has

    def by_subject(self) -> list[Trials]:
        """Views of the trials."""
        sizes = self.sizes or [len(self.trials)]
        return [self.trials.select(slice(end - size, end)) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]


@dataclass
class Fitted:
    decoder: Decoder  # takes trials as the training set had them; a shared one must first `meet_subject`
    history: History = field(default_factory=History)

    @property
    def error(self) -> PadaError | None:
        """Why the decoder is of no use, if training diverged."""
        return self.history.error


def fit(
    sets: Sequence[TrainingSet],
    settings: Settings,
    device: str = "cpu",
    advance: Callable[[float], None] = lambda share: None,
) -> list[Fitted]:
    """A decoder per set. Several sets must be of one shape, and the model stackable; each comes out as it would alone.

    `device` is as `--device` names it. `advance` hears each share of the work done.
    """

    def train(part: Sequence[TrainingSet], where: "torch.device") -> list[Fitted]:
        return _train_stack(part, settings, where, lambda share: advance(share * len(part) / len(sets)))

    if find_recipe(settings.train) is None:
        with _own_random_streams():
            fits = [Fitted(_assemble(each, settings)[0]) for each in sets]
    else:
        from padacli.training.devices import within_memory  # only networks load torch

        fits = within_memory(train, sets, device)
    for fitted, each in zip(fits, sets, strict=True):
        if not (fitted.error or each.sizes):
            fitted.decoder = with_bias_correction(fitted.decoder, each.trials)
    return fits


def meet_subject(shared: Decoder, trials: Trials, calibration: Calibration | None = None) -> Decoder:
    """A shared decoder made one subject's, from their training trials. Only a `calibration` reads their labels."""
    steps: list[Step] = []
    data = trials
    for step in shared.before(Classifier).steps:
        steps.append(replace(step).fit(data) if step.per_subject else step)
        data = steps[-1].transform(data)
    classifier = shared.step(Classifier)
    if calibration is None:
        steps.append(classifier)
    else:
        classifier = classifier.giving_features()
        steps += [classifier, calibration.fit(classifier.transform(data))]
    return with_bias_correction(Decoder(steps), trials)


def wants_mirror(handling: Handling, source: TrainingSet) -> bool:
    """With many trials of one person, that person's own asymmetry is worth more than the doubled data."""
    most = max(source.sizes or [len(source.trials)])
    return handling.mirror == "always" or (handling.mirror == "few" and most <= FEW_TRIALS)


def _train_stack(
    sets: Sequence[TrainingSet], settings: Settings, device: "torch.device", advance: Callable[[float], None]
) -> list[Fitted]:
    from padacli.training.loop import Material, train_networks

    recipe = find_recipe(settings.train)
    handling = find_handling(settings.train)
    fits = []
    materials = []
    with _own_random_streams([device] if device.type == "cuda" else []):
        for each in sets:
            decoder, prepared, noise = _assemble(each, settings)
            fits.append(Fitted(decoder))
            classifier = decoder.step(Classifier)
            if not isinstance(classifier.model, Estimator):
                sizes = each.sizes or [len(prepared)]
                augmented = wants_mirror(handling, each) or noise is not None or bool(each.sizes)
                materials.append(Material(classifier.model, prepared.X, prepared.y, each.seed, sizes, augmented))
                materials[-1].noise = noise
                materials[-1].mirror = classifier.mirror
                materials[-1].balanced = handling.class_weights
            del prepared, noise  # a cohort's worth, which the loop frees once it has its own copy
        if recipe and materials:
            for fitted, history in zip(fits, train_networks(materials, recipe, device, advance), strict=True):
                fitted.history = history
    return fits


def _own_random_streams(devices: Sequence["torch.device"] = ()) -> AbstractContextManager[object]:
    """Leaves torch's streams as the caller had them, if torch is in use."""
    return sys.modules["torch"].random.fork_rng(devices) if "torch" in sys.modules else nullcontext()


def _assemble(source: TrainingSet, settings: Settings) -> tuple[Decoder, Trials, np.ndarray | None]:
    """A decoder that lacks only a network's epochs, and the trials and noise of `_prepare`."""
    recipe = find_recipe(settings.train)
    handling = find_handling(settings.train)
    if "torch" in sys.modules:  # a user's estimator may draw from it too
        sys.modules["torch"].manual_seed(source.seed)
    steps, prepared, noise = _prepare(source, handling, recipe.training_noise if recipe else 0)
    mirror = find_mirror(prepared.channels, prepared.classes) if wants_mirror(handling, source) else None
    return Decoder([*steps, Classifier(settings, mirror).fit(prepared)]), prepared, noise


def _prepare(source: TrainingSet, handling: Handling, level: float) -> tuple[list[Step], Trials, np.ndarray | None]:
    """The steps ahead of the model, the trials as it receives them, and likewise as much in-band noise of `level`."""
    front = Decoder([InputFilter(handling.input_filter, handling.decimate).fit(_within_band(source.trials, handling))])
    if handling.input_window:
        front.steps.append(Crop(handling.input_window).fit(front.transform(source.trials.select(slice(1)))))
    rng = np.random.default_rng(derive_seed("noise", source.seed))
    prepared = []
    noises = []
    for own in source.by_subject():
        alignment = [EuclideanAlignment()] if handling.whiten else []
        prepared.append(fit_steps(alignment, front.transform(own)))
        if level:
            drawn = level * in_band_noise(own.X.shape, own.sfreq, prepared[-1].band, rng)
            noise = front.transform(own.with_samples(drawn)).X
            noises.append(alignment[0].whiten(noise) if alignment else noise)
    if source.sizes and handling.whiten:
        alignment = [EuclideanAlignment()]  # a shared model keeps nobody's covariance
    return [*front.steps, *alignment], concatenate(prepared), np.concatenate(noises) if noises else None


def _within_band(trials: Trials, handling: Handling) -> Trials:
    """The trials, saying that only `input_band` is to be kept."""
    if not (handling.input_band and handling.input_filter):
        return trials
    low, high = handling.input_band
    if low < trials.band[0] or high > trials.band[1]:
        raise PadaError(
            f"input_band {low:g},{high:g} is no part of the trials' {trials.band[0]:g}-{trials.band[1]:g} Hz; "
            "preprocess with a wider --band"
        )
    return replace(trials, band=(low, high))


def with_bias_correction(decoder: Decoder, trials: Trials) -> Decoder:
    """Alignment is what imputes lost channels, so without it there is nothing to correct."""
    if decoder.find(EuclideanAlignment) is None:
        return decoder
    filtered = decoder.before(EuclideanAlignment).transform(trials)
    rest = Decoder([decoder.step(EuclideanAlignment), *decoder.after(EuclideanAlignment).steps])
    correction = BiasCorrection().fit(map(rest.transform, with_each_channel_lost(filtered)))
    return Decoder([*decoder.steps, correction])
