"""Loading the channels that a trained decoder needs from a recording that it has not met."""

from collections.abc import Sequence

import numpy as np

from padacli.epoching.segments import blank_unusable_channels, load_signals
from padacli.errors import PadaError, listing
from padacli.recordings.formats import reading
from padacli.signals.channels import channel_key
from padacli.signals.recording import Recording


def rows_by_name(names: Sequence[str], needed: Sequence[str], may_lack: bool) -> list[int | None]:
    """Each needed channel's place among `names`. With `may_lack` it is None for an absent one, if most are there."""
    keys = [channel_key(name) for name in names]
    absent = [name for name in needed if channel_key(name) not in keys]
    if absent and not (may_lack and 2 * len(absent) < len(needed)):
        raise PadaError(f"the model needs {listing(absent)}, which it lacks; it has {listing(names)}")
    repeated = [name for name in needed if keys.count(channel_key(name)) > 1]
    if repeated:
        raise PadaError(f"two channels stand for {listing(repeated)}; rename one")
    return [None if name in absent else keys.index(channel_key(name)) for name in needed]


def load_by_name(recording: Recording, needed: Sequence[str], optional: Sequence[str], may_lack: bool) -> np.ndarray:
    """(channels, samples): those needed, then the optional ones that it has. One marked bad is all zeros.

    With `may_lack`, so is one that is absent, as long as most are there.
    """
    rows = rows_by_name(recording.names, needed, may_lack)
    absent = [name for name, row in zip(needed, rows, strict=True) if row is None]
    keys = [channel_key(name) for name in recording.names]
    wanted = [key for key in map(channel_key, [*needed, *optional]) if key in keys]
    with reading("its samples"):
        signals = load_signals(recording, [keys.index(key) for key in wanted])
    bad = set(map(channel_key, recording.bad_channels))
    signals[[key in bad for key in wanted]] = 0
    blank_unusable_channels(signals)
    for name in absent:
        signals = np.insert(signals, needed.index(name), 0, axis=0)
    return signals
