"""Event-related desynchronisation at C3 and C4. It needs the time before the cue, which the stored trials lack."""

from collections.abc import Sequence

import numpy as np

from padacli.epoching.cues import Epoch, Window
from padacli.epoching.segments import find_segments
from padacli.signals.recording import Recording
from padacli.signals.time_frequency import STEP_SECONDS, WINDOW_SECONDS, mean_of_known, short_time_power

SITES = ("C3", "C4")
BASELINE_START = -1.5  # seconds; the baseline ends at the cue

# Two rings around each site; the first of which the cap has enough gives its Laplacian.
_NEIGHBOURS = {
    "C3": (("F3", "T7", "P3", "Cz"), ("FC3", "C5", "CP3", "C1")),
    "C4": (("F4", "T8", "P4", "Cz"), ("FC4", "C6", "CP4", "C2")),
}
_FEWEST_NEIGHBOURS = 3


def erd_times(count: int) -> np.ndarray:
    """Of each window's centre, in seconds from the cue."""
    return (BASELINE_START + WINDOW_SECONDS / 2 + STEP_SECONDS * np.arange(count)).round(6)


def add_erd(epochs: Sequence[Epoch], recording: Recording, signals: np.ndarray, window: Window) -> None:
    """Give each epoch its power in dB against its own baseline, from the unfiltered `signals` (channels, samples)."""
    channels = list(epochs[0].channels) if epochs else []
    live = {name: row for name, row in zip(channels, signals, strict=False) if _is_wanted(name) and np.ptp(row) != 0}
    present = [index for index, site in enumerate(SITES) if site in live]
    if not present or window[1] <= 0:
        return
    rows = np.stack([_laplacian(SITES[index], live) for index in present])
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


def _is_wanted(channel: str) -> bool:
    return channel in SITES or any(channel in ring for rings in _NEIGHBOURS.values() for ring in rings)


def _laplacian(site: str, channels: dict[str, np.ndarray]) -> np.ndarray:
    """The site less the mean of its neighbours, as what all channels share would hide a local rhythm."""
    for ring in _NEIGHBOURS[site]:
        neighbours = [channels[name] for name in ring if name in channels]
        if len(neighbours) >= _FEWEST_NEIGHBOURS:
            return channels[site] - np.mean(neighbours, axis=0)
    return channels[site]
