"""What pada needs of Lab Streaming Layer: finding streams, reading their headers, and opening its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from padacli.errors import PadaError, UsageError

SEARCH_SECONDS = 1.0  # liblsl asks its known peers only half a second after the first call


def library() -> ModuleType:
    """mne-lsl's bindings of liblsl."""
    try:
        from mne_lsl import lsl
    except ImportError:
        raise PadaError("Lab Streaming Layer needs mne-lsl; install it with pip install 'padacli[live]'") from None
    return lsl


@dataclass(frozen=True)
class Header:
    """What a stream says of itself."""

    name: str
    sfreq: float  # 0 if it states none
    labels: list[str]  # empty for a channel without one
    types: list[str]
    speed: float = 1.0  # of a replay


def visible_streams() -> list[Any]:
    """The `StreamInfo` of each stream that answers, by name."""
    return sorted(library().resolve_streams(SEARCH_SECONDS), key=lambda info: info.name)


def describe(info: Any) -> str:
    """'amp (EEG, 32 channels, 500 Hz)'"""
    rate = f"{info.sfreq:g} Hz" if info.sfreq else "no rate"
    name = "".join(letter if letter.isprintable() else "?" for letter in f"{info.name} ({info.stype or 'no type'}")
    return f"{name}, {info.n_channels} channel{'s' * (info.n_channels != 1)}, {rate})"


def read_header(info: Any) -> Header:
    """From the full `StreamInfo` that an open inlet gives."""
    labels = []
    types = []
    channel = info.desc.child("channels").child("channel")
    while not channel.empty():
        labels.append(channel.child_value("label").strip())
        types.append(channel.child_value("type").strip().lower())
        channel = channel.next_sibling("channel")
    if len(labels) != info.n_channels:
        labels = types = [""] * info.n_channels
    speed = info.desc.child("pada").child_value("speed")
    return Header(info.name, info.sfreq, labels, types, float(speed or 1))


def check_name(name: str) -> None:
    """Refuse a name for a stream of ours that readers could not ask for."""
    if not (name.strip() and name.isprintable()) or "'" in name:
        raise UsageError(f"--name must be printable text without a ', not {name!r}")


def open_outlet(
    name: str,
    kind: str,
    sfreq: float,
    labels: Sequence[str],
    types: Sequence[str] = (),
    dtype: str = "float32",
    speed: float = 1.0,
) -> Any:
    """A `StreamOutlet` whose readers find it again if pada is restarted."""
    lsl = library()
    info = lsl.StreamInfo(name, kind, len(labels), sfreq, dtype, f"pada-{kind}-{name}")
    info.set_channel_names(list(labels))
    if types:
        info.set_channel_types(list(types))
    if speed != 1:
        info.desc.append_child("pada").append_child_value("speed", repr(speed))
    return lsl.StreamOutlet(info)
