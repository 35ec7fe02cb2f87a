"""One fold: everything that is fitted is fitted here, on its training trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from padacli.cleaning.robust import trial_weights
from padacli.decoder import Decoder
from padacli.epoching.cues import Epoch
from padacli.epoching.selection import NEAR_EYES, uses_average_reference
from padacli.errors import PadaError, concerning
from padacli.preprocessing.erd import mean_erd
from padacli.preprocessing.quick_controls import control_confusions
from padacli.preprocessing.screening import check_reject, mark_rejected, unusable_channels, without_hopeless
from padacli.preprocessing.spectrum import spectrum
from padacli.preprocessing.splitting import Split
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.trials import CHANNEL_FAULTS, Trials, concatenate
from padacli.steps.baseline import Baseline
from padacli.steps.epoching import Epoching
from padacli.steps.flat_channels import FlatChannels
from padacli.steps.ica import Ica, eye_signals
from padacli.steps.mains import Mains
from padacli.steps.reference import Reference
from padacli.steps.repair import Repair
from padacli.steps.step import Step, fit_steps, store_steps
from padacli.steps.units import Units, rows_by_recording
from padacli.steps.unmixing import removed_from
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
    epochs = dict(zip(task.trials.ids, task.epochs, strict=True))
    wanted = [name for name in task.trials.channels if name in task.scalp or name in task.reference]
    train = task.trials.select(split.train).pick(wanted)
    test = task.trials.select(split.test).pick(wanted)
    steps: list[Step] = []
    if settings.remove_mains:
        steps.append(Mains())
        train = steps[-1].transform(train)
        test = steps[-1].transform(test)

    in_line = _in_line(Units().fit(train), train, epochs) if settings.repair else train
    unusable = unusable_channels(in_line, task.scalp, find_noisy=settings.repair)
    # A lone reference channel would be flat once subtracted from itself.
    channels = [name for name in task.scalp if name not in unusable and [name] != task.reference]
    if len(channels) <= uses_average_reference(settings):
        raise PadaError("the scalp channels are flat in the training trials")
    recorded = [name for name in wanted if name in channels or name in task.reference]
    train = in_line.pick(recorded)
    test = test.pick(recorded)
    if settings.repair:
        units = Units().fit(train)
        steps.append(units)
        test = _in_line(units, test, epochs)

    check_reject(train, channels, settings.reject)
    mending: list[Step] = [Repair() if settings.repair else FlatChannels()]
    if settings.baseline:
        mending.append(Baseline(*settings.baseline))
    train = fit_steps(mending, mark_rejected(train, channels, settings.reject))
    with concerning("the test set"):
        test = Decoder(mending).transform(mark_rejected(test, channels, settings.reject))
    faults = {name: own for side in (train, test) for name, own in zip(side.ids, side.faults, strict=False) if own}
    train, hopeless = without_hopeless(train)

    reference = Reference(channels, channels if uses_average_reference(settings) else task.reference).fit(train)
    ica = _fit_ica(task, _copy_for_ica(train, epochs), recorded, reference, settings, ica_remove, seed)
    train = ica.transform(reference.transform(train))
    cleaned_spectrum = np.mean([spectrum(trial, train.sfreq) for trial in train.X], axis=0)
    z_score = ZScore()
    train = fit_steps([z_score], train)
    if not (z_score.std > 0).all():
        raise PadaError("re-referencing and cleaning leave a channel empty; choose another reference")
    removed = removed_from(test, reference, ica)
    test = Decoder([reference, ica, z_score]).transform(test)

    others = [name for name in task.epoching.channels + task.epoching.also_read if name not in recorded]
    epoching = replace(task.epoching, channels=recorded, also_read=others)
    raw_spectra = [task.raw_spectra[index] * task.epochs[index].unit_factor ** 2 for index in split.train]
    bins = min(map(len, raw_spectra))
    unused = {name: unusable.get(name, "reference") for name in task.scalp if name not in channels}
    overlapping = {task.trials.ids[index]: "overlaps a training trial" for index in split.overlapping}
    eyes = task.eye + [name for name in channels if name in NEAR_EYES]
    quality = Quality(
        left_out=task.left_out | unused,
        dropped=task.trials.dropped | overlapping | hopeless,
        ica_note=ica.found.note,
        ica_removed=ica.found.removed,
        ica_scores=ica.found.scores,
        ica_patterns=ica.found.patterns,
        spectrum_before=np.mean([each[:bins] for each in raw_spectra], axis=0),
        spectrum_after=cleaned_spectrum,
        faults=faults,
        split=split.kind,
        split_note=split.note,
        controls=control_confusions(task.epochs, split.train, split.test, eyes, channels),
        erd=mean_erd(task.epochs, len(task.trials.classes)),
    )
    stored = store_steps([epoching, *steps, *mending, reference, ica, z_score])
    return Fold(recorded, stored, train, test, quality, removed)


def _in_line(units: Units, trials: Trials, epochs: dict[str, Epoch]) -> Trials:
    """Each recording's trials in the unit of training. Their epochs learn the factor, for what else they hold."""
    parts = []
    for rows in rows_by_recording(trials).values():
        part = trials.select(rows)
        with concerning(epochs[part.ids[0]].origin.label):
            factor = units.factor(part)
        for name in part.ids:
            epochs[name].unit_factor = factor
        parts.append(units.transform(part) if factor != 1 else part)
    return concatenate(parts) if parts else trials


def _copy_for_ica(train: Trials, epochs: dict[str, Epoch]) -> np.ndarray:
    """(channels, samples): end to end, since recordings at different rates are thinned to different lengths.

    That copy is not repaired. So wild trials are scaled down, or stay out if a faulty channel made them so.
    """
    copies = [epochs[name].for_ica * np.float32(epochs[name].unit_factor) for name in train.ids]
    if not copies[0].size:
        return copies[0]
    weights = trial_weights(copies)
    for index, faults in enumerate(train.faults):
        if weights[index] < 1 and not faults.keys().isdisjoint(CHANNEL_FAULTS):
            weights[index] = 0
    gains = np.sqrt(weights).astype(np.float32)
    return np.hstack([gain * copy for gain, copy in zip(gains, copies, strict=True) if gain])


def _fit_ica(
    task: TaskTrials,
    samples: np.ndarray,
    recorded: list[str],
    reference: Reference,
    settings: PreprocessSettings,
    chosen: Sequence[int] | None,
    seed: int,
) -> Ica:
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
