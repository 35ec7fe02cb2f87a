"""Trials that were cut before they came here."""

from collections.abc import Sequence

import numpy as np

from padacli.signals.recording import Marker, Recording

UNLABELLED = "unlabelled"


def from_trials(trials: np.ndarray, labels: Sequence[str], sfreq: float, names: list[str], tmin: float) -> Recording:
    """trials: (trials, channels, samples), whose first sample is `tmin` seconds from the cue."""
    count, _, length = trials.shape
    first = round(tmin * sfreq)

    def read(channels: Sequence[int], start: int, stop: int) -> np.ndarray:
        part = trials[start // length : -(-stop // length)][:, channels]
        return part.transpose(1, 0, 2).reshape(len(channels), -1)[:, start % length :][:, : stop - start]

    return Recording(
        names,
        ["eeg"] * len(names),
        sfreq,
        count * length,
        [Marker(index * length - first, label) for index, label in enumerate(labels)],
        read,
        breaks=list(range(length, count * length, length)),
        trial_span=(first / sfreq, (first + length) / sfreq),
    )
