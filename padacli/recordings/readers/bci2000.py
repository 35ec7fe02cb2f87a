"""BCI2000's .dat: a text header, then for each sample its channels and a vector of packed states."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from padacli import limits
from padacli.errors import PadaError, listing
from padacli.recordings.blocks import Block, find_blocks, mark_blocks, without_rest
from padacli.recordings.reader import Reader, first_bytes
from padacli.recordings.unstated import LEFT_OUT, Questions, given_names, numbered
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_SAMPLE_TYPES = {"int16": "<i2", "int32": "<i4", "float32": "<f4"}
_MICROVOLTS = {"": 1.0, "muv": 1.0, "uv": 1.0, "nv": 1e-3, "mv": 1e3, "v": 1e6}
_CUE_STATES = ("StimulusCode", "TargetCode")  # of the stimulus tasks, and of the cursor task
_STATE_LINE = re.compile(r"(?m)^(\S+) +([0-9]+) +\S+ +([0-9]+) +([0-9]+) *\r?$")
_LONGEST_HEADER = 2**26  # bytes


class _State(NamedTuple):
    bits: int
    first_bit: int  # in the state vector


def _read(path: Path, settings: ReadingSettings) -> Recording:
    header, frames = _open(path)
    count = frames["samples"].shape[1]
    gains = [_with_unit(path, value, _MICROVOLTS) for value in _per_channel(path, header, "SourceChGain", count)]
    offsets = [_with_unit(path, value, {"": 1}) for value in _per_channel(path, header, "SourceChOffset", count)]
    rate = (_parameter(header, "SamplingRate") or ["missing"])[0]
    sfreq = _with_unit(path, rate, {"": 1, "hz": 1, "khz": 1000})
    if sfreq <= 0:
        raise PadaError(f"{path}: damaged: its SamplingRate is {sfreq:g}")
    names = [unquote(name) for name in _listed(header, "ChannelNames")][:count]
    if all(name.isdecimal() for name in names):
        names = given_names(path, count, settings)
    names += numbered(count)[len(names) :]
    kept = np.flatnonzero(np.array(names) != LEFT_OUT)

    def read(channels: Sequence[int], start: int, stop: int) -> np.ndarray:
        rows = kept[list(channels)]
        stored = frames["samples"][start:stop, rows]
        return ((stored - np.take(offsets, rows)) * np.take(gains, rows) * 1e-6).T

    recording = Recording([names[row] for row in kept], ["eeg"] * len(kept), sfreq, len(frames), [], read)
    states = _states(header, frames["states"].shape[1])
    for name in _marker_states(path, states, frames["states"], settings):
        mark_blocks(recording, _blocks(name, states, frames["states"]), settings.trial_every)
        recording.notes.append(f"markers from the BCI2000 state {name}")
    return recording


def _open(path: Path) -> tuple[str, np.ndarray]:
    """The header's text, and the frames that follow it, left on disk."""
    first_line = first_bytes(path, 256).partition(b"\n")[0].decode("latin-1")
    fields = dict(re.findall(r"(\w+)= *(\S+)", first_line.lower()))
    try:
        start = int(fields["headerlen"])
        count = int(fields["sourcech"])
        state_bytes = int(fields.get("statevectorlen") or fields["statevectorlength"])
        sample_type = _SAMPLE_TYPES[fields.get("dataformat", "int16")]
    except (KeyError, ValueError):
        raise PadaError(f"{path}: damaged: its first line is not that of a BCI2000 file") from None
    limits.check_limit(path, count, limits.CHANNELS, "channels")
    limits.check_limit(path, start, _LONGEST_HEADER, "bytes of header")
    frame = np.dtype([("samples", sample_type, (count,)), ("states", "u1", (state_bytes,))])
    length = (path.stat().st_size - start) // max(frame.itemsize, 1)
    if min(length, start, count) < 1:
        raise PadaError(f"{path}: damaged or cut short: no samples follow its header")
    header = first_bytes(path, start).decode("latin-1")
    if not header.endswith("\n"):
        raise PadaError(f"{path}: damaged: its header has changed length; copy it again, in binary mode")
    return header, np.memmap(path, frame, "r", start, length)


def _parameter(header: str, name: str) -> list[str]:
    """The words between a parameter's name and its comment."""
    found = re.search(rf"(?mi)^\S+ +\S+ +{name}= *(.*)$", header)
    return found[1].partition("//")[0].split() if found else []


def _listed(header: str, name: str) -> list[str]:
    """A list's values. They follow their count or their labels in braces, and are followed by defaults."""
    words = _parameter(header, name)
    if words[:1] == ["{"]:
        count = words.index("}") - 1
        return words[count + 2 :][:count]
    return words[1:][: int(words[0])] if words and words[0].isdecimal() else []


def _per_channel(path: Path, header: str, name: str, count: int) -> list[str]:
    values = _listed(header, name)
    if len(values) < count:
        raise PadaError(f"{path}: damaged: its {name} has {len(values)} values for {count} channels")
    return values[:count]


def _with_unit(path: Path, text: str, units: dict[str, float]) -> float:
    found = re.fullmatch(r"([-+]?[0-9]*\.?[0-9]+\.?(?:e[-+]?[0-9]{1,2}|e[-+]0[0-9]{2})?)([a-z]*)", text.lower())
    if not found:
        raise PadaError(f"{path}: damaged: its header has {text[:40]!r} where a number belongs")
    return float(found[1]) * units.get(found[2], 1.0)  # a sensor that is not EEG may have any unit


def _states(header: str, state_bytes: int) -> dict[str, _State]:
    states = {}
    for name, bits, byte, bit in _STATE_LINE.findall(header.partition("[ Parameter Definition")[0]):
        state = _State(int(bits), 8 * int(byte) + int(bit))
        if 0 < state.bits <= 32 and state.first_bit + state.bits <= 8 * state_bytes:
            states[name] = state
    return states


def _values(state: _State, vectors: np.ndarray) -> np.ndarray:
    """A state at each sample, from the state vectors (samples, bytes). Its lowest bit comes first."""
    first_byte, shift = divmod(state.first_bit, 8)
    values = np.zeros(len(vectors), np.int64)
    for index in range(-(-(shift + state.bits) // 8)):
        values |= vectors[:, first_byte + index].astype(np.int64) << (8 * index)
    return (values >> shift) & (2**state.bits - 1)


def _marker_states(path: Path, states: dict[str, _State], vectors: np.ndarray, settings: ReadingSettings) -> list[str]:
    spellings = {name.lower(): name for name in states}
    wanted = [name.lower() for name in settings.marker_channel]
    if wanted == ["none"]:
        return []
    if not set(wanted) <= set(spellings):
        raise PadaError(
            f"{path}: marker_channel names {listing(settings.marker_channel)}; its states are {listing(states, 40)}"
        )
    if wanted:
        return [spellings[name] for name in wanted]
    in_use = [name for name in _CUE_STATES if name in states and _values(states[name], vectors).any()]
    if len(in_use) > 1:
        questions = Questions(path, f"the states {listing(states, 40)}")
        questions.ask("which state holds the cues", marker_channel=in_use[0])
        raise questions.error()
    return in_use


def _blocks(name: str, states: dict[str, _State], vectors: np.ndarray) -> list[Block]:
    values = _values(states[name], vectors)
    if name not in ("StimulusCode", "StimulusType") or "StimulusCode" not in states:
        return without_rest(find_blocks(values))
    codes = _values(states["StimulusCode"], vectors)
    begins = None
    if "StimulusBegin" in states:  # tells apart two of one stimulus with no pause between
        begins = np.flatnonzero(np.diff(_values(states["StimulusBegin"], vectors), prepend=0) > 0)
    # StimulusType is 0 for a flash that is no target, and between flashes as well.
    stimuli = without_rest(find_blocks(codes, begins))
    return [block._replace(label=str(values[block.start])) for block in stimuli]


def _is_bci2000(path: Path) -> bool:
    return first_bytes(path, 10).startswith((b"BCI2000V=", b"HeaderLen="))


READER = Reader("BCI2000", (".dat",), _read, recognises=_is_bci2000, finds_markers=True)
