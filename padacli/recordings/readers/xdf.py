"""XDF, as Lab Streaming Layer's recorder writes it: one EEG stream and any number of marker streams."""

from pathlib import Path
from typing import Any

import numpy as np

from padacli.errors import PadaError, listing
from padacli.recordings.from_mne import trigger_markers
from padacli.recordings.reader import Reader
from padacli.settings.reading import ReadingSettings
from padacli.signals.channels import channel_roles
from padacli.signals.recording import Marker, Recording

_DROPOUT = 0.2  # seconds; less could be a chunk that was only late


def _read(path: Path, settings: ReadingSettings) -> Recording:
    import pyxdf

    # pyxdf draws one straight clock through any shorter gap, which moves markers by up to half of it.
    loaded, _ = pyxdf.load_xdf(path, jitter_break_threshold_seconds=_DROPOUT, jitter_break_threshold_samples=2)
    streams = [stream for stream in loaded if len(stream["time_stamps"])]
    irregular = [stream for stream in streams if not _rate(stream) or _text(stream, "channel_format") == "string"]
    sampled = [stream for stream in streams if not any(stream is other for other in irregular)]
    candidates = [stream for stream in sampled if _text(stream, "type").lower() == "eeg"] or sampled
    if len(candidates) != 1:
        found = listing(_text(stream, "name") for stream in candidates) or "none"
        raise PadaError(f"{path}: needs exactly one EEG stream, found {found}")
    (eeg,) = candidates
    data = eeg["time_series"].T
    times = eeg["time_stamps"]
    sfreq = _rate(eeg)
    names, types = _channels(eeg, len(data))

    markers = []
    for stream in irregular:
        for time, values in zip(stream["time_stamps"], stream["time_series"], strict=True):
            # By time stamp, since the amplifier's clock drifts from its nominal rate.
            before = max(0, int(np.searchsorted(times, time, side="right")) - 1)
            late = round((time - times[before]) * sfreq)
            if late <= 1:
                markers.append(Marker(before + late, values[0] if isinstance(values[0], str) else f"{values[0]:g}"))
    for channel, role in enumerate(channel_roles(names, types)):
        if role == "trigger":
            markers += trigger_markers(data[channel])
    return Recording(
        names,
        types,
        sfreq,
        len(times),
        markers,
        lambda channels, start, stop: data[channels, start:stop],
        breaks=(np.flatnonzero(np.abs(np.diff(times)) > 2 / sfreq) + 1).tolist(),
    )


def _text(stream: Any, key: str) -> str:
    return (stream["info"].get(key) or [""])[0] or ""


def _rate(stream: Any) -> float:
    return float(_text(stream, "nominal_srate") or 0)


def _channels(stream: Any, count: int) -> tuple[list[str], list[str]]:
    try:
        described = stream["info"]["desc"][0]["channels"][0]["channel"]
    except (IndexError, TypeError):
        described = []
    if len(described) != count:
        described = [{}] * count
    names = [(each.get("label") or [None])[0] or f"EEG {index + 1:03}" for index, each in enumerate(described)]
    return names, [((each.get("type") or [None])[0] or "eeg").lower() for each in described]


READER = Reader("XDF", (".xdf",), _read, optional_package="pyxdf")
