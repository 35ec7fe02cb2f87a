"""One connection to an EEG stream: which stream, what its channels are, and how its samples keep time."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from padacli.errors import PadaError, UsageError, listing
from padacli.live.lsl import Header, describe, visible_streams
from padacli.live.timing import GapFinder, Pace
from padacli.recordings.unstated import LEFT_OUT
from padacli.settings.reading import ReadingSettings
from padacli.signals.trials import numbered_channels

logger = logging.getLogger(__name__)

WAIT_SECONDS = 30.0  # for a stream to appear at the start

# A channel's type is free text. Only these say for sure that it is no electrode on the scalp.
_TYPES = {"eog": "eog", "stim": "stim", "marker": "stim", "markers": "stim", "trigger": "stim"}
_TYPES |= dict.fromkeys(("ecg", "emg", "misc", "aux", "acc", "resp"), "misc")


class Connection:
    """`names` are the channels', as the settings or else the stream give them."""

    def __init__(self, header: Header, layout: ReadingSettings, expected: Sequence[str]) -> None:
        """`expected` are the model's channels, if it has its own."""
        self.speed = header.speed
        self.sfreq = layout.recorded_sfreq or header.sfreq
        if not self.sfreq:
            raise PadaError("it states no sampling rate; give that with --set recorded_sfreq=HZ")
        self.names = _channel_names(header, layout.channel_names, expected)
        types = [_TYPES.get(kind, "eeg") for kind in header.types]
        self.types = ["misc" if name == LEFT_OUT else kind for name, kind in zip(self.names, types, strict=True)]
        self.gaps = GapFinder(self.sfreq, self.speed)
        self.pace = Pace(self.sfreq, self.speed)
        self.n_taken = 0  # samples that the decoder has been given


def find_streams(name: str | None, markers: str | None) -> tuple[Any, Any]:
    """The `StreamInfo` of the EEG, and of the markers if they are there yet. Without a name, the only EEG stream."""
    began = time.monotonic()
    has_said = False
    while True:
        streams = visible_streams()
        sampled = [info for info in streams if info.dtype != "string"]
        if name:
            found = [info for info in sampled if info.name == name]
            found = found or [info for info in sampled if info.name.casefold() == name.casefold()]
        else:
            found = [info for info in sampled if info.stype.casefold() == "eeg"]
        if len(found) > 1:
            advice = "stop or rename all but one" if name else "choose one with --stream NAME"
            raise UsageError(f"there are several EEG streams: {listing(map(describe, found))}; {advice}")
        if found:
            cued = [info for info in streams if markers and info.name.casefold() == markers.casefold()]
            return found[0], next(iter(cued), None)
        wanted = f"stream of samples named {name}" if name else "stream of type EEG"
        there = f"there are {listing(map(describe, streams))}" if streams else "there is no stream at all"
        if time.monotonic() - began > WAIT_SECONDS:
            raise PadaError(
                f"no {wanted}, and {there}; name one with --stream, or start the amplifier or `pada replay`"
            )
        if not has_said:
            logger.warning(f"waiting up to {WAIT_SECONDS:g} s for a {wanted}; {there}")
            has_said = True


def _channel_names(header: Header, given: Sequence[str], expected: Sequence[str]) -> list[str]:
    count = len(header.labels)
    if given and len(given) != count:
        raise PadaError(
            f"it has {count} channels, but channel_names has {len(given)}; "
            f"name each in the stream's order, with {LEFT_OUT} for one to leave out"
        )
    if given:
        return list(given)
    if any(header.labels):
        return [label or number for label, number in zip(header.labels, numbered_channels(count), strict=True)]
    if len(expected) == count:
        logger.warning(
            f"{header.name} names no channels, so they are taken to be the model's, in its order: "
            f"{listing(expected)}; if they are not, give them with --set channel_names=..."
        )
        return list(expected)
    raise PadaError(
        f"it does not name its {count} channels; give them in its order with --set channel_names=C3,Cz,C4,... "
        f"and {LEFT_OUT} for one to leave out"
    )
