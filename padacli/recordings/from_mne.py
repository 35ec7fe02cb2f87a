"""Turning MNE's objects into recordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from padacli.recordings.cut_trials import from_trials
from padacli.recordings.marker_channels import take_marker_channels
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


def from_raw(raw: Any) -> Recording:
    """An `mne.io.Raw`, with the markers of its annotations and its trigger channels."""
    recording = annotated(raw)
    take_marker_channels("the recording", recording, ReadingSettings())
    return recording


def annotated(raw: Any) -> Recording:
    """An `mne.io.Raw` with its annotations. Readers leave its trigger channels to `read_recording`."""
    recording = signals_of(raw)
    add_annotations(recording, raw.annotations, raw.first_time)
    return recording


def signals_of(raw: Any) -> Recording:
    """An `mne.io.Raw` without any marker. MNE omits annotations that lie outside the samples, and we count those."""

    def read(channels: Sequence[int], start: int, stop: int) -> np.ndarray:
        return raw.get_data(picks=list(channels), start=start, stop=stop, verbose="error")

    return Recording(
        list(raw.ch_names),
        raw.get_channel_types(),
        float(raw.info["sfreq"]),
        int(raw.n_times),
        [],
        read,
        bad_channels=list(raw.info["bads"]),
        first_sample=int(raw.first_samp),
    )


def add_annotations(recording: Recording, annotations: Any, first_time: float = 0.0) -> None:
    """From `mne.Annotations`, on whose clock the first sample lies at `first_time` seconds."""
    for onset, duration, name in zip(annotations.onset, annotations.duration, annotations.description, strict=True):
        recording.annotate(round((onset - first_time) * recording.sfreq), float(np.nan_to_num(duration)), str(name))


def from_epochs(epochs: Any) -> Recording:
    """An `mne.Epochs`, with a marker at each trial's time zero."""
    names = {code: name for name, code in epochs.event_id.items()}
    recording = from_trials(
        epochs.get_data(copy=False),
        [names[code] for code in epochs.events[:, 2]],
        float(epochs.info["sfreq"]),
        list(epochs.ch_names),
        float(epochs.tmin),
    )
    recording.types = epochs.get_channel_types()
    recording.bad_channels = list(epochs.info["bads"])
    return recording
