"""Neuroscan .cnt. Its header does not say how wide a sample is, and often miscounts them.

MNE's reader stops at a name that is not ASCII or a reject span left open, passes over pauses, and fails on files
that store their channels in blocks unless they are read whole.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings.reader import Reader
from padacli.recordings.readers.ant import is_ant
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Marker, Recording


def _fields(size: int, **fields: tuple[str, int]) -> np.dtype:
    """A record of `size` bytes, of which only these fields (type, offset) are read."""
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size})


_SETUP = _fields(
    900,
    n_channels=("<u2", 370),
    sfreq=("<u2", 376),
    n_samples=("<i4", 864),
    event_table=("<u4", 886),
    block_bytes=("<i4", 894),
)
_CHANNEL = _fields(75, name=("S10", 0), bad=("u1", 14), baseline=("<i2", 47), gain=("<f4", 59), calibration=("<f4", 71))
_EVENT = {
    kind: _fields(size, stimulus=("<u2", 0), keyboard=("u1", 2), flags=("u1", 3), offset=("<i4", 4))
    for kind, size in {1: 8, 2: 19, 3: 19}.items()
}
# The high half of an event's flags; the low half is the response pad.
_DC_RESET = 0xB
_REJECT = 0xC
_ACCEPT = 0xD
_PAUSE = 0xE


@dataclass(frozen=True)
class _File:
    path: Path
    setup: np.void
    channels: np.ndarray
    events: np.ndarray
    counts_frames: bool  # its events' offsets are in samples, not bytes

    @property
    def start(self) -> int:
        return _SETUP.itemsize + self.channels.nbytes

    def room(self, bits: int) -> int:
        """Samples that fit between the header and the event table."""
        return (int(self.setup["event_table"]) - self.start) // (len(self.channels) * bits // 8)

    def event_samples(self, bits: int) -> np.ndarray:
        """An offset points just past the frame of its sample."""
        frame = len(self.channels) * bits // 8
        offsets = self.events["offset"].astype(np.int64) * (frame if self.counts_frames else 1)
        return np.maximum((offsets - self.start) // frame - 1, 0)

    def digits(self, bits: int, start: int, stop: int) -> np.ndarray:
        """(channels, samples) as stored. A file holds a block of each channel in turn, mostly of one sample."""
        block = self.block(bits)
        first = start // block
        count = -(-stop // block) - first
        size = block * len(self.channels)
        values = np.fromfile(self.path, f"<i{bits // 8}", count * size, offset=self.start + first * size * bits // 8)
        by_channel = values.reshape(count, len(self.channels), block).transpose(1, 0, 2).reshape(len(self.channels), -1)
        return by_channel[:, start - first * block : stop - first * block]

    def block(self, bits: int) -> int:
        return max(1, int(self.setup["block_bytes"]) // (bits // 8))


def _read(path: Path, settings: ReadingSettings) -> Recording:
    return read_neuroscan(path, int(settings.cnt_bits) if settings.cnt_bits else None)


def read_neuroscan(path: Path, bits: int | None) -> Recording:
    """Read samples of 16 or 32 `bits`; with None, the data settle which."""
    file = _open(path)
    width = bits or _sample_bits(file)
    channels = file.channels
    volts = channels["gain"].astype(float) * channels["calibration"] / 204.8e6

    def read(picks: Sequence[int], start: int, stop: int) -> np.ndarray:
        rows = list(picks)
        signals = file.digits(width, start, stop)[rows].astype(float)
        signals -= channels["baseline"][rows, None]
        signals *= volts[rows, None]
        return signals

    labels = [name.partition(b"\0")[0].decode(errors="backslashreplace") for name in channels["name"]]
    sfreq = float(file.setup["sfreq"])
    names = mne.create_info(labels, sfreq, verbose="error").ch_names  # which tells repeated names apart
    bad = [name for name, is_bad in zip(names, channels["bad"], strict=True) if is_bad]
    recording = Recording(names, ["eeg"] * len(names), sfreq, _sample_count(file, width), [], read, bad_channels=bad)
    recording.notes.append(f"read as {width}-bit Neuroscan samples ({'as set' if bits else 'settled from the data'})")
    _add_events(recording, file, width)
    return recording


def _open(path: Path) -> _File:
    size = path.stat().st_size
    limits.check_limit(path, size, limits.NEUROSCAN_BYTES, "bytes of Neuroscan data")
    with path.open("rb") as file:
        (setup,) = np.frombuffer(file.read(_SETUP.itemsize).ljust(_SETUP.itemsize, b"\0"), _SETUP)
        limits.check_limit(path, int(setup["n_channels"]), limits.CHANNELS, "channels")
        channels = np.fromfile(file, _CHANNEL, setup["n_channels"])
        table = int(setup["event_table"])
        follows_samples = len(channels) and table > file.tell()
        file.seek(table)
        kind, length, _ = struct.unpack("<BII", file.read(9).ljust(9, b"\0"))
        if not follows_samples or kind not in _EVENT or table + 9 + length > size:
            raise PadaError(f"{path}: damaged or cut short: no Neuroscan event table is where its header points")
        events = np.fromfile(file, _EVENT[kind], length // _EVENT[kind].itemsize)
    return _File(path, setup, channels, events, counts_frames=kind == 3)


def _add_events(recording: Recording, file: _File, bits: int) -> None:
    rejected_from = None
    for event, sample in zip(file.events, file.event_samples(bits).tolist(), strict=True):
        control, keypad = divmod(int(event["flags"]), 16)
        names = [str(event["stimulus"])] if event["stimulus"] else []
        if keypad:
            names.append(f"KeyPad Response {keypad}")
        elif event["keyboard"]:
            names.append(f"Keyboard Response {event['keyboard']}")
        if control in (_PAUSE, _DC_RESET):
            recording.breaks.append(sample)
        if control == _REJECT and rejected_from is None:
            rejected_from = sample
        if control == _ACCEPT and rejected_from is not None:
            recording.bad_spans.append((rejected_from, sample))
            rejected_from = None
        if not names and control not in (_REJECT, _ACCEPT):
            names = ["0"]
        recording.markers += [Marker(sample, name) for name in names]
    if rejected_from is not None:
        recording.bad_spans.append((rejected_from, recording.n_samples))


def _sample_count(file: _File, bits: int) -> int:
    """The header's count may be too small. Or it is right, and other bytes lie between the samples and the events."""
    room = file.room(bits) // file.block(bits) * file.block(bits)
    if not room:
        raise PadaError(f"{file.path}: damaged: it holds no whole block of samples")
    counted = int(file.setup["n_samples"])
    if not 16 <= counted < room:
        return room
    stimuli = file.event_samples(bits)[file.events["stimulus"] > 0]
    if (stimuli >= counted).any():
        return room

    def roughness(start: int, stop: int) -> float:
        """Of the typical channel, in steps from one sample to the next."""
        steps = np.diff(file.digits(bits, start, stop).astype(float))
        return float(np.median(np.abs(steps).mean(1)))

    piece = min(256, counted // 2, room - counted)
    usual = np.median([roughness(at, at + piece + 1) for at in np.linspace(0, counted - piece - 1, 9, dtype=int)])
    # The first piece begins a sample early, to see the step across the border too.
    beyond = [roughness(at - 1, at + piece) for at in np.linspace(counted, room - piece, 9, dtype=int)]
    goes_on = all(usual / 4 <= each <= 4 * usual for each in (beyond[0], np.median(beyond)))
    return room if goes_on else counted


def _sample_bits(file: _File) -> int:
    """Everything in a 32-bit file lies on a 32-bit frame; where that does not decide, the samples do."""
    n_channels = len(file.channels)
    frames = file.room(32)
    positions = [] if file.counts_frames else file.events["offset"][file.events["flags"] < 16].tolist()
    counted = int(file.setup["n_samples"])
    if 64 <= counted < file.room(16) and counted != frames:  # what lies beyond may not be samples
        frames = counted // 2
    else:
        positions.append(int(file.setup["event_table"]))
    off_frame = {(position - file.start) % (4 * n_channels) for position in positions if position >= file.start}
    if off_frame - {0} == {2 * n_channels}:
        return 16

    taken = min(frames, 4096)
    middle = file.start + (frames - taken) // 2 * 4 * n_channels
    words = np.fromfile(file.path, "<i2", taken * 2 * n_channels, offset=middle).astype(float)
    if taken >= 16:
        # In 16-bit data a word resembles the one a frame later more than the one two frames later,
        # and odd words vary as much as even ones. In 32-bit data the odd words are high halves.
        one = np.abs(words[n_channels:] - words[:-n_channels]).reshape(-1, n_channels)
        two = np.abs(words[2 * n_channels :] - words[: -2 * n_channels]).reshape(-1, n_channels)
        roughness = np.quantile((one.mean(0) + 1e-3) / (two.mean(0) + 1e-3), 0.75)
        low, high = np.median(two.reshape(-1, n_channels, 2).mean(0), axis=0)
        in_blocks = file.setup["block_bytes"] > 4
        if high < low / 5 and (roughness > 0.98 or in_blocks):
            return 32
        if low > 0 and high > low / 2 and (roughness < 1.05 or in_blocks):
            return 16
    raise PadaError(f"{file.path}: cannot tell 16-bit from 32-bit samples; pass --set cnt_bits=16 or --set cnt_bits=32")


READER = Reader("Neuroscan", (".cnt",), _read, recognises=lambda path: not is_ant(path))
