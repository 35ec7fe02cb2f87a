"""Event-related desynchronisation at C3 and C4. It needs the time before the cue, which the stored trials lack."""

from collections.abc import Sequence

import numpy as np

from padacli.epoching.cues import Epoch, Window
from padacli.epoching.segments import find_segments
from padacli.signals.recording import Recording
from padacli.signals.time_frequency import STEP_SECONDS, WINDOW_SECONDS, mean_of_known, short_time_power

SITES = ("C3", "C4")
BASELINE_START = -1.5  # seconds; the baseline ends at the cue


def erd_times(count: int) -> np.ndarray:
    """Of each window's centre, in seconds from the cue."""
    return (BASELINE_START + WINDOW_SECONDS / 2 + STEP_SECONDS * np.arange(count)).round(6)


def add_erd(epochs: Sequence[Epoch], recording: Recording, signals: np.ndarray, window: Window) -> None:
    """Give each epoch its power in dB against its own baseline, from the unfiltered `signals` (channels, samples)."""
    channels = list(epochs[0].channels) if epochs else []
    present = [index for index, site in enumerate(SITES) if site in channels]
    if not present or window[1] <= 0:
        return
    rows = signals[[channels.index(SITES[index]) for index in present]]
    times = erd_times(round((window[1] - BASELINE_START) / STEP_SECONDS) - 1)
    is_baseline = times <= -WINDOW_SECONDS / 2
    offsets = np.rint(times * recording.sfreq).astype(int)
    segments = np.reshape(find_segments(rows, recording.breaks, recording.sfreq), (-1, 2))
    for epoch in epochs:
        index = segments[:, 0].searchsorted(epoch.cue, "right") - 1
        if index < 0 or segments[index, 1] <= epoch.cue:
            continue
        start, stop = segments[index]
        power = short_time_power(rows[:, start:stop], recording.sfreq, epoch.cue - start + offsets)
        baseline = mean_of_known(power[..., is_baseline], -1)
        if np.isfinite(baseline).any():
            epoch.erd = np.full((len(SITES), *power.shape[1:]), np.nan, np.float32)
            epoch.erd[present] = power - baseline[..., None]


def mean_erd(epochs: Sequence[Epoch], n_classes: int) -> np.ndarray:
    """(classes, SITES, frequencies, times) in dB, NaN where unknown; empty if no trial has a baseline."""
    known = [epoch for epoch in epochs if epoch.erd.size]
    if not known:
        return np.empty(0)
    count = min(epoch.erd.shape[-1] for epoch in known)
    trials = np.stack([epoch.erd[..., :count] for epoch in known])
    labels = np.array([epoch.label for epoch in known])
    return np.stack([mean_of_known(trials[labels == label], 0) for label in range(n_classes)]).astype(np.float32)
