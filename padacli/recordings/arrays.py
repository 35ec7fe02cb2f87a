"""Recordings whose samples are in memory."""

from collections.abc import Sequence

import numpy as np

from padacli.signals.recording import Recording


def from_array(signals: np.ndarray, names: Sequence[str], sfreq: float) -> Recording:
    """A continuous recording without markers. signals: (channels, samples)."""
    return Recording(
        list(names),
        ["eeg"] * len(names),
        sfreq,
        signals.shape[1],
        [],
        lambda channels, start, stop: signals[:, start:stop][list(channels)],
    )


def from_segments(segments: Sequence[np.ndarray], names: Sequence[str], sfreq: float) -> tuple[Recording, list[int]]:
    """Runs or trials (channels, samples) laid end to end with breaks between, and the sample at which each starts."""
    lengths = [segment.shape[1] for segment in segments]
    starts = np.cumsum([0, *lengths[:-1]]).tolist()
    signals = segments[0] if len(segments) == 1 else np.concatenate(segments, axis=1)
    recording = from_array(signals, names, sfreq)
    recording.breaks = starts[1:]
    return recording, starts
