"""Neuroscan .cnt. Its header does not say how wide a sample is, and often miscounts them."""

import struct
import tempfile
from pathlib import Path

import mne
import numpy as np

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings.from_mne import from_raw
from padacli.recordings.reader import Reader
from padacli.recordings.readers.ant import is_ant
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_SETUP_BYTES = 900
_CHANNEL_BYTES = 75
_PERSONAL = slice(21, 247)  # identifiers, names, session label, date and time
# Where the setup holds each field.
_N_CHANNELS = 370
_N_SAMPLES = 864
_EVENT_TABLE = 886
_BLOCK_BYTES = 894
_EVENT_BYTES = {1: 8, 2: 19, 3: 19}


def _read(path: Path, settings: ReadingSettings) -> Recording:
    return read_neuroscan(path, int(settings.cnt_bits) if settings.cnt_bits else None)


def read_neuroscan(path: Path, bits: int | None) -> Recording:
    """Read samples of 16 or 32 `bits`; with None, the data settle which."""
    size = path.stat().st_size
    limits.check_limit(path, size, limits.NEUROSCAN_BYTES, "bytes of Neuroscan data")
    with path.open("rb") as file:
        header = bytearray(file.read(_SETUP_BYTES).ljust(_SETUP_BYTES, b"\0"))
        (n_channels,) = struct.unpack_from("<H", header, _N_CHANNELS)
        (table,) = struct.unpack_from("<I", header, _EVENT_TABLE)
        limits.check_limit(path, n_channels, limits.CHANNELS, "channels")
        header += file.read(_CHANNEL_BYTES * n_channels)
        file.seek(table)
        events = file.read(9)
        kind, length, _ = struct.unpack("<BII", events.ljust(9, b"\0"))
        if not n_channels or table <= len(header) or kind not in _EVENT_BYTES or table + 9 + length > size:
            raise PadaError(f"{path}: damaged or cut short: no Neuroscan event table is where its header points")
        events += file.read(length)

    found = bits or _sample_bits(path, header, n_channels, table, events)
    struct.pack_into("<i", header, _N_SAMPLES, (table - len(header)) // (n_channels * found // 8))
    header[_PERSONAL] = bytes(_PERSONAL.stop - _PERSONAL.start)
    # MNE stops at a name that is not ASCII. It parses a stand-in that has the mended header, the
    # events and a hole for the samples, which it then reads from the untouched original.
    with tempfile.TemporaryDirectory() as folder:
        stand_in = Path(folder, "header.cnt")
        with stand_in.open("wb") as file:
            file.write(header)
            file.seek(table)
            file.write(events)
        # Under header="auto", MNE takes any channel whose name has five letters for a bad one.
        raw = mne.io.read_raw_cnt(stand_in, data_format=f"int{found}", header="new")
        raw.filenames = [path]
    recording = from_raw(raw)
    recording.notes.append(f"read as {found}-bit Neuroscan samples ({'as set' if bits else 'settled from the data'})")
    return recording


def _sample_bits(path: Path, header: bytearray, n_channels: int, table: int, events: bytes) -> int:
    """Everything in a 32-bit file lies on a 32-bit frame; where that does not decide, the samples do."""
    start = len(header)
    kind = events[0]
    positions = [table]
    if kind != 3:  # kind 3 counts in samples, not bytes
        offsets = range(9 + 4, len(events) - 3, _EVENT_BYTES[kind])
        positions += [struct.unpack_from("<I", events, offset)[0] for offset in offsets]
    off_frame = {(position - start) % (4 * n_channels) for position in positions if position >= start} - {0}
    if off_frame == {2 * n_channels}:
        return 16

    frames = (table - start) // (4 * n_channels)
    taken = min(frames, 4096)
    middle = start + (frames - taken) // 2 * 4 * n_channels
    words = np.fromfile(path, "<i2", taken * 2 * n_channels, offset=middle).astype(float)
    if taken >= 16:
        # In 16-bit data a word resembles the one a frame later more than the one two frames later,
        # and odd words vary as much as even ones. In 32-bit data the odd words are high halves.
        one = np.abs(words[n_channels:] - words[:-n_channels])
        two = np.abs(words[2 * n_channels :] - words[: -2 * n_channels])
        per_column = [steps.reshape(-1, n_channels).mean(0) + 1e-3 for steps in (one, two)]
        roughness = np.quantile(per_column[0] / per_column[1], 0.75)
        low, high = np.median(two.reshape(-1, n_channels, 2).mean(0), axis=0)
        interleaved = struct.unpack_from("<i", header, _BLOCK_BYTES)[0] <= 4
        if high < low / 5 and (roughness > 0.98 or not interleaved):
            return 32
        if low > 0 and high > low / 2 and (roughness < 1.05 or not interleaved):
            return 16
    raise PadaError(f"{path}: cannot tell 16-bit from 32-bit samples; pass --set cnt_bits=16 or --set cnt_bits=32")


READER = Reader("Neuroscan", (".cnt",), _read, recognises=lambda path: not is_ant(path))
