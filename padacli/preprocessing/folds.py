"""One fold: everything that is fitted is fitted here, on its training trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from padacli.errors import PadaError
from padacli.preprocessing.cutting import Trial, spectrum
from padacli.preprocessing.eye_movement import eye_signals, fit_cleaning, no_cleaning
from padacli.preprocessing.selection import uses_average_reference
from padacli.preprocessing.splitting import Split
from padacli.preprocessing.standardising import channel_moments, standardise
from padacli.settings.preprocess import PreprocessSettings
from padacli.storage.dataset import Fold, Quality, Trials

FLAT = 1e-3  # of the median channel's deviation


@dataclass(frozen=True)
class TaskTrials:
    """A task's usable trials over all of a subject's recordings, on the channels that they share."""

    trials: list[Trial]
    channels: list[str]  # the rows of `data` and of each trial's `for_ica`
    data: np.ndarray  # (trials, channels, samples)
    scalp: list[str]
    eye: list[str]
    reference: list[str]
    left_out: dict[str, str]
    dropped: dict[str, str]


def make_fold(
    task: TaskTrials, split: Split, settings: PreprocessSettings, ica_remove: Sequence[int] | None, seed: int
) -> Fold:
    row = {name: index for index, name in enumerate(task.channels)}
    train = task.data[split.train]
    deviations = dict(zip(task.channels, channel_moments(train)[1], strict=True))
    typical = np.median([deviations[name] for name in task.scalp if deviations[name] > 0] or [np.inf])
    flat = [name for name in task.scalp if deviations[name] <= FLAT * typical]
    # A lone reference channel would be flat once subtracted from itself.
    channels = [name for name in task.scalp if name not in flat and [name] != task.reference]
    if len(channels) <= uses_average_reference(settings):
        raise PadaError("the scalp channels are flat in the training trials")

    montage = np.eye(len(row))[[row[name] for name in channels]]
    if reference := channels if uses_average_reference(settings) else task.reference:
        montage[:, [row[name] for name in reference]] -= 1 / len(reference)
    cleaning = no_cleaning(len(channels), "ICA off")
    if settings.ica:
        broad = np.concatenate([task.trials[index].for_ica for index in split.train], axis=1)
        # Taken before re-referencing, which spreads a blink over every channel.
        eyes = eye_signals({n: broad[row[n]] for n in task.eye}, {n: broad[row[n]] for n in channels})
        cleaning = fit_cleaning(montage @ broad, eyes, settings, ica_remove, seed)

    spatial = (cleaning.matrix @ montage).astype(np.float32)
    train = spatial @ train
    mean, std = channel_moments(train)
    if not (std > 0).all():
        raise PadaError("re-referencing and cleaning leave a channel empty; choose another reference")
    raw_spectra = [task.trials[index].raw_spectrum for index in split.train]
    bins = min(map(len, raw_spectra))
    quality = Quality(
        left_out=task.left_out | {n: "flat" if n in flat else "reference" for n in task.scalp if n not in channels},
        dropped=task.dropped | {task.trials[index].id: "overlaps a training trial" for index in split.overlapping},
        ica_note=cleaning.note,
        ica_removed=cleaning.removed,
        ica_scores=cleaning.scores,
        ica_patterns=cleaning.patterns,
        spectrum_before=np.mean([each[:bins] for each in raw_spectra], axis=0),
        spectrum_after=np.mean([spectrum(trial, settings.sfreq) for trial in train], axis=0),
    )

    def standardised(data: np.ndarray, indices: np.ndarray) -> Trials:
        members = [task.trials[index] for index in indices]
        return Trials(
            standardise(data, mean, std), np.array([trial.label for trial in members]), [trial.id for trial in members]
        )

    test = standardised(spatial @ task.data[split.test], split.test)
    used = np.flatnonzero(montage.any(0))
    return Fold(
        [task.channels[index] for index in used],
        montage[:, used],
        channels,
        standardised(train, split.train),
        test,
        mean,
        std,
        cleaning.matrix,
        quality,
    )
