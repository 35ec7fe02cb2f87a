"""One fold: everything that is fitted is fitted here, on its training trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from padacli.decoder import Decoder
from padacli.epoching.cues import Epoch
from padacli.epoching.selection import uses_average_reference
from padacli.errors import PadaError, concerning
from padacli.preprocessing.spectrum import spectrum
from padacli.preprocessing.splitting import Split
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.trials import Trials
from padacli.steps.epoching import Epoching
from padacli.steps.flat_channels import FlatChannels, is_flat, usual_sd
from padacli.steps.ica import Ica, eye_signals
from padacli.steps.reference import Reference
from padacli.steps.step import fit_steps, store_steps
from padacli.steps.z_score import ZScore
from padacli.storage.dataset import Fold, Quality


@dataclass(frozen=True)
class TaskTrials:
    """A task's usable trials over all of a subject's recordings, on the channels that they share."""

    trials: Trials  # scalp, eye and reference channels, in the recorded unit
    epochs: list[Epoch]  # where each trial came from, and its copy for ICA
    raw_spectra: list[np.ndarray]
    epoching: Epoching  # that gives such trials
    scalp: list[str]
    eye: list[str]
    reference: list[str]
    left_out: dict[str, str]  # channel → reason


def make_fold(
    task: TaskTrials, split: Split, settings: PreprocessSettings, ica_remove: Sequence[int] | None, seed: int
) -> Fold:
    """Fit the preprocessing steps to the training trials, and take both sides through them."""
    train = task.trials.select(split.train)
    flat = _flat_in_training(train, task.scalp)
    # A lone reference channel would be flat once subtracted from itself.
    channels = [name for name in task.scalp if name not in flat and [name] != task.reference]
    if len(channels) <= uses_average_reference(settings):
        raise PadaError("the scalp channels are flat in the training trials")
    recorded = [name for name in train.channels if name in channels or name in task.reference]

    flat_channels = FlatChannels()
    reference = Reference(channels, channels if uses_average_reference(settings) else task.reference)
    train = fit_steps([flat_channels, reference], train.pick(recorded))
    ica = _fit_ica(task, split, recorded, reference, settings, ica_remove, seed)
    train = ica.transform(train)
    cleaned_spectrum = np.mean([spectrum(trial, train.sfreq) for trial in train.X], axis=0)
    z_score = ZScore()
    train = fit_steps([z_score], train)
    if not (z_score.std > 0).all():
        raise PadaError("re-referencing and cleaning leave a channel empty; choose another reference")

    fitted = Decoder([flat_channels, reference, ica, z_score])
    with concerning("the test set"):
        test = fitted.transform(task.trials.select(split.test).pick(recorded))
    others = [name for name in task.epoching.channels + task.epoching.also_read if name not in recorded]
    epoching = replace(task.epoching, channels=recorded, also_read=others)

    raw_spectra = [task.raw_spectra[index] for index in split.train]
    bins = min(map(len, raw_spectra))
    unused = {name: "flat" if name in flat else "reference" for name in task.scalp if name not in channels}
    overlapping = {task.trials.ids[index]: "overlaps a training trial" for index in split.overlapping}
    quality = Quality(
        left_out=task.left_out | unused,
        dropped=task.trials.dropped | overlapping,
        ica_note=ica.found.note,
        ica_removed=ica.found.removed,
        ica_scores=ica.found.scores,
        ica_patterns=ica.found.patterns,
        spectrum_before=np.mean([each[:bins] for each in raw_spectra], axis=0),
        spectrum_after=cleaned_spectrum,
    )
    return Fold(recorded, store_steps([epoching, *fitted.steps]), train, test, quality)


def _flat_in_training(train: Trials, scalp: list[str]) -> list[str]:
    sd = usual_sd(train.X)[[train.channels.index(name) for name in scalp]]
    typical = np.median(sd[sd > 0]) if sd.any() else np.inf
    return [name for name, flat in zip(scalp, is_flat(sd, typical), strict=True) if flat]


def _fit_ica(
    task: TaskTrials,
    split: Split,
    recorded: list[str],
    reference: Reference,
    settings: PreprocessSettings,
    chosen: Sequence[int] | None,
    seed: int,
) -> Ica:
    # End to end as one long trial, since recordings at different rates are thinned to different lengths.
    samples = np.hstack([task.epochs[index].for_ica for index in split.train])
    broad = Trials(samples[None], task.trials.channels, task.trials.sfreq, task.trials.band)
    rows = dict(zip(broad.channels, samples, strict=True))
    # Taken before re-referencing, which spreads a blink over every channel.
    eyes = eye_signals({name: rows[name] for name in task.eye}, {name: rows[name] for name in reference.channels})
    referenced = reference.transform(broad.pick(recorded))
    joined = np.vstack([referenced.X[0], *eyes.values()])
    ica = Ica(
        eyes=list(eyes),
        most_components=settings.ica_components if settings.ica else 0,
        threshold=settings.ica_threshold,
        most_removed=settings.ica_most_removed,
        chosen=None if chosen is None else list(chosen),
        seed=seed,
    )
    return ica.fit(replace(referenced, X=joined[None], channels=[*referenced.channels, *eyes]))
