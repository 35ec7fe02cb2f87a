"""A recording in the order of time, as `predict --step` and `replay` both take it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from padacli.errors import PadaError
from padacli.recordings.cohort import find_cohort
from padacli.recordings.formats import reading
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.channels import channel_key
from padacli.signals.recording import Recording

_BLOCK_VALUES = 2**20


class Block(NamedTuple):
    start: int  # sample of the recording
    samples: np.ndarray  # (channels, samples), float32; NaN where the file marks them as bad
    follows_break: bool


def blocks_of(recording: Recording) -> Iterator[Block]:
    """All its samples, a few megabytes at a time."""
    bad = set(map(channel_key, recording.bad_channels))
    is_bad = [channel_key(name) in bad for name in recording.names]
    breaks = {sample for sample in recording.breaks if 0 < sample < recording.n_samples}
    regular = range(0, recording.n_samples, max(1, _BLOCK_VALUES // len(recording.names)))
    for start, stop in pairwise(sorted({*regular, *breaks, recording.n_samples})):
        with reading("its samples"), np.errstate(over="ignore"):
            samples = np.array(recording.read(range(len(recording.names)), start, stop), np.float32)
        samples[is_bad] = np.nan
        for first, last in recording.bad_spans:
            if first < stop and start < last:
                samples[:, max(first - start, 0) : last - start] = np.nan
        yield Block(start, samples, start in breaks)


def only_recording(raw: str, layout: PreprocessSettings) -> Recording:
    """The recording that `raw` stands for."""
    sources = [source for own in find_cohort(raw, layout).values() for source in own]
    opened = sources[0].open(layout) if len(sources) == 1 else []
    if len(opened) != 1:
        raise PadaError(f"{raw} holds several recordings; name one file, such as {sources[0].origin.label}")
    return opened[0][1]
