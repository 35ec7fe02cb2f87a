"""EDF and BDF. MNE reads the EEG; annotations and trigger codes are taken as they are stored."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from mne.io.edf.edf import RawBDF, RawEDF

from padacli.errors import PadaError
from padacli.recordings.edf_layout import Layout, read_layout
from padacli.recordings.from_mne import signals_of
from padacli.recordings.reader import Reader, first_bytes, suffix_of
from padacli.settings.reading import ReadingSettings
from padacli.signals.channels import channel_key, channel_roles
from padacli.signals.recording import Recording

# A time, perhaps a duration, and any number of texts.
_ANNOTATION = re.compile(rb"([+-][0-9]{1,12}\.?[0-9]*)(?:\x15([0-9]{1,12}\.?[0-9]*))?\x14([^\0]*)")
_BIOSEMI_CODE = 0xFFFF  # the bits above hold the amplifier's state
_BIOSEMI_NEW_EPOCH = 1 << 16  # set when recording resumes


def is_edf(path: Path) -> bool:
    """By content, since EDF, BDF and GDF get each other's suffixes. A damaged file goes by its suffix."""
    start = first_bytes(path, 8)
    if suffix_of(path) == ".gdf":
        return start in (b"0       ", b"\xffBIOSEMI")
    return not start.startswith(b"GDF")


def _read(path: Path, settings: ReadingSettings) -> Recording:
    layout = read_layout(path)
    stored = [index for index, signal in enumerate(layout.signals) if not signal.holds_annotations]
    lengths = {layout.signals[index].length for index in stored}
    # MNE's functions insist on the suffix; its classes do not.
    raw = (RawBDF if layout.width == 3 else RawEDF)(
        path,
        stim_channel=None,
        encoding="latin1",  # under which no byte stops it; its reading of the annotations is not used
        preload=len(lengths) > 1,  # read in blocks, it misplaces in time every channel slower than the fastest
    )
    recording = signals_of(raw)
    recording.n_samples = layout.n_records * max(lengths)
    if layout.ignored:
        recording.notes.append("bytes after the last whole record were ignored")
    _read_triggers_as_codes(recording, layout, stored, settings)
    _annotate(recording, layout)
    return recording


def _read_triggers_as_codes(recording: Recording, layout: Layout, stored: list[int], settings: ReadingSettings) -> None:
    """MNE scales a trigger channel like a voltage, and resamples a slow one."""
    chosen = {channel_key(name) for name in settings.marker_channel}
    triggers = {}
    for channel, role in enumerate(channel_roles(recording.names, recording.types)):
        if role == "trigger" or channel_key(recording.names[channel]) in chosen:
            triggers[channel] = stored[channel]
    read_eeg = recording.read
    n_samples = recording.n_samples

    @cache
    def codes(channel: int) -> np.ndarray:
        own = _codes(layout, triggers[channel])
        return own if len(own) == n_samples else own[np.arange(n_samples) * len(own) // n_samples]

    def read(channels: Sequence[int], start: int, stop: int) -> np.ndarray:
        if len(channels) == 1 and channels[0] in triggers:
            return codes(channels[0])[None, start:stop]
        return read_eeg(channels, start, stop)

    recording.read = read
    for index in triggers.values():
        if _is_biosemi_status(layout, index):
            resumed = np.flatnonzero(np.diff(_stored_or_physical(layout, index) & _BIOSEMI_NEW_EPOCH) > 0) + 1
            per_sample = n_samples // (layout.n_records * layout.signals[index].length)
            recording.breaks += (resumed * per_sample).tolist()


def _is_biosemi_status(layout: Layout, index: int) -> bool:
    return layout.width == 3 and layout.signals[index].name.lower() == "status"


def _codes(layout: Layout, index: int) -> np.ndarray:
    codes = _stored_or_physical(layout, index)
    return codes & _BIOSEMI_CODE if _is_biosemi_status(layout, index) else codes


def _stored_or_physical(layout: Layout, index: int) -> np.ndarray:
    """Some writers scale the codes to fill the digital range. Others store them as they are, under the EEG's scale."""
    signal = layout.signals[index]
    digits = layout.digits(index).astype(np.int64)
    gain = (signal.physical[1] - signal.physical[0]) / (signal.digital[1] - signal.digital[0] or 1)

    def physical(digits: np.ndarray) -> np.ndarray:
        return (digits - signal.digital[0]) * gain + signal.physical[0]

    levels = physical(np.unique(digits))
    whole = levels.round()
    tolerance = 0.51 * abs(gain) if abs(gain) < 1 else 0.01
    if len(np.unique(whole)) == len(levels) and np.abs(levels - whole).max() <= tolerance:
        return physical(digits).round().astype(np.int64)
    if digits.min() >= 0 or _is_biosemi_status(layout, index):
        return digits
    return physical(digits)


def _annotate(recording: Recording, layout: Layout) -> None:
    """MNE would omit those outside the samples, stop at a byte that is not UTF-8, and ignore the pauses of EDF+D."""
    texts = [layout.signal_bytes(index) for index, signal in enumerate(layout.signals) if signal.holds_annotations]
    if not texts:
        return
    starts = _record_starts(layout, texts[0])
    sfreq = recording.sfreq
    per_record = recording.n_samples // layout.n_records
    pauses = np.diff(starts) - layout.record_seconds
    if (pauses < -0.5 / sfreq).any():
        raise PadaError(f"{layout.path}: damaged: it has pauses (EDF+D), and its records are out of order in time")
    recording.breaks += ((np.flatnonzero(pauses > 0.5 / sfreq) + 1) * per_record).tolist()

    def sample_at(seconds: float) -> int | None:
        """From the first sample; None in a pause."""
        time = starts[0] + seconds
        record = max(0, int(starts.searchsorted(time + 0.5 / sfreq)) - 1)
        late = round((time - starts[record]) * sfreq)
        is_in_a_pause = late > per_record and record < len(starts) - 1
        return None if is_in_a_pause else record * per_record + late

    recording.sample_at = sample_at
    for text in texts:
        for onset, duration, names in _ANNOTATION.findall(text.tobytes()):
            for name in filter(None, names.decode(errors="backslashreplace").split("\x14")):
                sample = sample_at(float(onset) - starts[0])
                if sample is None:
                    sample = recording.nowhere()
                recording.annotate(sample, float(duration or 0), name.partition("@@")[0])  # MNE's note of a channel


def _record_starts(layout: Layout, text: np.ndarray) -> np.ndarray:
    """In seconds. Each record's annotations begin with its time, which only EDF+D need keep right after the first."""
    times = []
    for record in text if layout.may_pause else text[:1]:
        found = _ANNOTATION.match(record.tobytes())
        times.append(float(found[1]) if found and not found[3].partition(b"\x14")[0] else np.nan)
    if len(times) == layout.n_records and np.isfinite(times).all():
        return np.array(times)
    return np.nan_to_num(times[0]) + np.arange(layout.n_records) * layout.record_seconds


READER = Reader("EDF and BDF", (".edf", ".bdf", ".gdf"), _read, recognises=is_edf)
