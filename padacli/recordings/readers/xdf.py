"""XDF, as Lab Streaming Layer's recorder writes it: streams of EEG and of markers, each with its time stamps."""

import logging
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np

from padacli.errors import PadaError, listing
from padacli.recordings.reader import Reader
from padacli.recordings.sample_clock import SampleClock, fit_clock
from padacli.recordings.triggers import trigger_markers
from padacli.settings.reading import ReadingSettings
from padacli.signals.channels import channel_key
from padacli.signals.recording import Marker, Recording

_MARKER_TYPES = ("marker", "event", "trig", "stim")
_FURTHEST_RATE = 10  # times the stated one; further off, the stamps are not in seconds


@dataclass(frozen=True)
class _Stream:
    name: str
    kind: str  # in lower case
    rate: float  # as stated; 0 if irregular
    stamps: np.ndarray
    values: Any  # (samples, channels): an array, or lists of strings
    labels: list[str]
    types: list[str]

    @property
    def is_text(self) -> bool:
        return isinstance(self.values, list)

    @property
    def is_sparse(self) -> bool:
        """A stream of markers may state a rate and still send a sample only when something happens."""
        return not self.rate or len(self.stamps) <= 1 + np.ptp(self.stamps) * self.rate / (2 * _FURTHEST_RATE)

    @property
    def holds_markers(self) -> bool:
        if self.is_text or self.kind.startswith(_MARKER_TYPES):
            return True
        is_one_code = len(self.labels) == 1 and np.array_equal(self.values, self.values.round())
        return self.kind != "eeg" and self.is_sparse and is_one_code


def _read(path: Path, settings: ReadingSettings) -> Recording:
    streams, is_damaged = _load(path)
    eeg = _eeg_stream(path, streams, settings.stream)
    clock = fit_clock(eeg.stamps, eeg.rate)
    data = eeg.values.T
    recording = Recording(
        eeg.labels,
        eeg.types,
        float(clock.sfreq),
        len(eeg.stamps),
        [],
        lambda channels, start, stop: data[list(channels), start:stop],
        breaks=list(clock.breaks),
    )
    if eeg.rate and clock.sfreq != eeg.rate:
        rates = f"the stream states {eeg.rate:g} Hz, but its time stamps show {clock.sfreq:g} Hz"
        if not 1 / _FURTHEST_RATE < clock.sfreq / eeg.rate < _FURTHEST_RATE:
            raise PadaError(f"{path}: {rates}; mend the program that sent it")
        recording.notes.append(f"{rates}, at which it was read")
    if is_damaged:
        recording.notes.append("damaged parts of an XDF file were skipped")
    chosen = {channel_key(name) for name in settings.marker_channel}
    for stream in streams:
        if stream is not eeg and (stream.holds_markers or channel_key(stream.name) in chosen):
            _add_markers(recording, clock, stream, settings.trigger_mask)
    return recording


def _load(path: Path) -> tuple[list[_Stream], bool]:
    """The streams that hold anything, and whether pyxdf had to skip part of the file."""
    import pyxdf

    errors = BufferingHandler(capacity=2**62)
    errors.setLevel(logging.ERROR)
    log = logging.getLogger("pyxdf")
    log.handlers = [errors]
    log.propagate = False
    # pyxdf's own dejittering takes a late burst for a gap, and spreads the markers of a stream that states a rate.
    loaded, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)
    return [_stream(each) for each in loaded if len(each["time_stamps"])], bool(errors.buffer)


def _stream(loaded: dict[str, Any]) -> _Stream:
    def text(element: Any, key: str) -> str:
        return ((element or {}).get(key) or [""])[0] or ""

    info = loaded["info"]
    count = len(loaded["time_series"][0])
    try:
        described = info["desc"][0]["channels"][0]["channel"]
    except (IndexError, TypeError):
        described = []
    if len(described) != count:
        described = [{}] * count
    labels = [text(each, "label") or f"EEG {number:03}" for number, each in enumerate(described, 1)]
    types = [text(each, "type").lower() or "eeg" for each in described]
    types = ["stim" if kind.startswith(_MARKER_TYPES) else kind for kind in types]
    rate = float(text(info, "nominal_srate") or 0)
    kind = text(info, "type").lower()
    return _Stream(text(info, "name"), kind, rate, loaded["time_stamps"], loaded["time_series"], labels, types)


def _eeg_stream(path: Path, streams: list[_Stream], wanted: str | None) -> _Stream:
    sampled = [each for each in streams if not each.holds_markers and (each.rate or len(each.stamps) > 100)]
    typed = [each for each in sampled if each.kind == "eeg"]
    candidates = typed or [each for each in sampled if each.rate]
    if wanted:
        named = [each for each in sampled if each.name.casefold() == wanted.casefold()]
        chosen = named or [each for number, each in enumerate(candidates, 1) if str(number) == wanted]
    else:
        chosen = candidates
    if len(chosen) == 1:
        return chosen[0]
    if not candidates:
        raise PadaError(f"{path}: no EEG stream among {listing(each.name for each in streams) or 'none at all'}")
    found = [f"{number}: {each.name} ({len(each.labels)} channels)" for number, each in enumerate(candidates, 1)]
    cause = f"no stream is named {wanted}" if not chosen else "several streams could be the EEG"
    raise PadaError(f"{path}: {cause}; choose by name or number, as in --set stream=1, from {listing(found)}")


def _add_markers(recording: Recording, clock: SampleClock, stream: _Stream, mask: int | None) -> None:
    for column, label in enumerate(stream.labels):
        stamps, names = _events(stream, column, mask)
        markers = []
        for sample, name in zip(clock.samples_at(stamps), names, strict=True):
            markers.append(Marker(recording.nowhere() if sample is None else sample, name))
        title = stream.name if column == 0 else f"{stream.name} {label}"
        if title in recording.marker_streams:  # a program that was started again
            markers = recording.marker_streams[title] + markers
        recording.marker_streams[title] = markers


def _events(stream: _Stream, column: int, mask: int | None) -> tuple[np.ndarray, list[str]]:
    """The times and names in one channel of a marker stream."""
    if stream.is_text:
        names = [row[column] for row in stream.values]
        # At a regular rate the text is a state, repeated until it changes.
        is_new = [stream.is_sparse or index == 0 or name != names[index - 1] for index, name in enumerate(names)]
        kept = [index for index, name in enumerate(names) if name and is_new[index]]
        return stream.stamps[kept], [names[index] for index in kept]
    values = stream.values[:, column]
    if stream.is_sparse:
        return stream.stamps, [np.format_float_positional(value, 6, trim="-") for value in values.astype(float)]
    markers = trigger_markers(values, stream.rate, mask)
    times = fit_clock(stream.stamps, stream.rate).times()
    return times[[marker.sample for marker in markers]], [marker.name for marker in markers]


READER = Reader("XDF", (".xdf",), _read, optional_package="pyxdf")
