"""The spectra that the quality page shows."""

import numpy as np


def spectrum(trial: np.ndarray, sfreq: float) -> np.ndarray:
    """Power density at 0, 1, 2, ... Hz, from the first second of (channels, samples); the median channel."""
    second = trial[:, : round(sfreq)]
    window = np.hanning(second.shape[1] + 2)[1:-1]
    tapered = (second - second.mean(1, keepdims=True)) * window
    return np.median(np.abs(np.fft.rfft(tapered, round(sfreq))) ** 2, axis=0) * 2 / (sfreq * window @ window)
