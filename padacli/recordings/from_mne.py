"""Turning MNE's objects into recordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from padacli.recordings.cut_trials import from_trials
from padacli.signals.channels import channel_roles
from padacli.signals.recording import Marker, Recording

_BLOCK = 2**18


def from_raw(raw: Any, use_triggers: bool = True, trigger_mask: int = -1) -> Recording:
    sfreq, n_samples = float(raw.info["sfreq"]), int(raw.n_times)

    def read(channels: Sequence[int], start: int, stop: int) -> np.ndarray:
        return raw.get_data(picks=list(channels), start=start, stop=stop, verbose="error")

    recording = Recording(
        list(raw.ch_names),
        raw.get_channel_types(),
        sfreq,
        n_samples,
        [],
        read,
        bad_channels=list(raw.info["bads"]),
        first_sample=int(raw.first_samp),
    )
    notes = raw.annotations
    for onset, duration, name in zip(notes.onset, notes.duration, map(str, notes.description), strict=True):
        recording.annotate(round((onset - raw.first_time) * sfreq), duration, name)
    for channel, role in enumerate(channel_roles(recording.names, recording.types)):
        if role == "trigger" and use_triggers:
            blocks = [read([channel], at, min(at + _BLOCK, n_samples))[0] for at in range(0, n_samples, _BLOCK)]
            recording.markers += trigger_markers(np.concatenate(blocks), trigger_mask)
    return recording


def trigger_markers(levels: np.ndarray, mask: int = -1) -> list[Marker]:
    """A marker wherever the channel steps to a code other than its resting one."""
    levels = np.nan_to_num(levels)
    if np.abs(levels).max() < 0.1:  # typed as EEG, so its codes were taken for microvolts
        levels = levels * 1e6
    codes = levels.round().astype(np.int64) & mask
    rest = 0 if (codes == 0).any() else codes.min()
    steps = np.flatnonzero((np.diff(codes, prepend=rest) != 0) & (codes != rest))
    if len(steps) > max(1000, len(codes) // 10):  # an analogue signal under a trigger's name
        return []
    return [Marker(int(sample), str(codes[sample])) for sample in steps]


def from_epochs(epochs: Any) -> Recording:
    names = {code: name for name, code in epochs.event_id.items()}
    recording = from_trials(
        epochs.get_data(copy=False),
        [names[code] for code in epochs.events[:, 2]],
        float(epochs.info["sfreq"]),
        list(epochs.ch_names),
        float(epochs.tmin),
    )
    recording.types, recording.bad_channels = epochs.get_channel_types(), list(epochs.info["bads"])
    return recording
