"""Loading the channels that a trained decoder needs from a recording that it has not met."""

from collections.abc import Sequence

import numpy as np

from padacli.epoching.segments import blank_unusable_channels, load_signals
from padacli.errors import PadaError, listing
from padacli.recordings.formats import reading
from padacli.signals.channels import channel_key
from padacli.signals.recording import Recording


def load_by_name(recording: Recording, needed: Sequence[str], optional: Sequence[str], may_lack: bool) -> np.ndarray:
    """(channels, samples): those needed, then the optional ones that it has. One marked bad is all zeros.

    With `may_lack`, so is one that is absent, as long as most are there.
    """
    keys = [channel_key(name) for name in recording.names]
    absent = [name for name in needed if channel_key(name) not in keys]
    if absent and not (may_lack and 2 * len(absent) < len(needed)):
        raise PadaError(f"the model needs {listing(absent)}, which it lacks; it has {listing(recording.names)}")
    repeated = [name for name in needed if keys.count(channel_key(name)) > 1]
    if repeated:
        raise PadaError(f"two channels stand for {listing(repeated)}; rename one")
    wanted = [key for key in map(channel_key, [*needed, *optional]) if key in keys]
    with reading("its samples"):
        signals = load_signals(recording, [keys.index(key) for key in wanted])
    bad = set(map(channel_key, recording.bad_channels))
    signals[[key in bad for key in wanted]] = 0
    blank_unusable_channels(signals)
    for name in absent:
        signals = np.insert(signals, needed.index(name), 0, axis=0)
    return signals
