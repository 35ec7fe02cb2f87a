"""Filtering a recording segment by segment, and cutting its epochs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from padacli.cleaning.dropouts import patch_dropouts
from padacli.cleaning.mains import remove_mains
from padacli.epoching.cues import Epoch, Segment, Window, drop_unusable, segment_at, window_length
from padacli.epoching.segments import find_segments
from padacli.errors import PadaError
from padacli.signals.extrapolation import extrapolate
from padacli.signals.filtering import design_filter, rate_ratio, resample, zero_phase
from padacli.signals.recording import Recording
from padacli.signals.trials import Band

Placed = dict[Segment, list[tuple[Epoch, int]]]  # epochs, each with its first sample in the resampled segment

_MOST_PATCHED = 0.1  # of a channel's samples in a trial; with more, the whole is left to the repair
_PADDED_CYCLES = 2.0  # of the band's lower edge, by when the filter has settled
_LEAST_PADDING = 0.5  # seconds
_ICA_BAND = (1.0, 40.0)
_ICA_RATE = 80.0  # Hz, at least; ICA ignores order in time, so aliasing does it no harm
_BATCHED = 2**16  # values; these stay in the cache
_FILTERED_AT_ONCE = 2**21  # values; the filter makes several float64 copies


class Filtering(NamedTuple):
    band: Band
    notch: tuple[float, ...]  # Hz
    sfreq: float  # of the output
    for_ica: bool = False  # also make the copy that ICA is fitted to
    patch: bool = False  # a dropout of single channels costs only those channels, not the trial
    extrapolate: bool = False  # trials that come cut are continued past their ends for the filter
    remove_mains: bool = False  # from such trials, before that


def cut_epochs(
    epochs: list[Epoch],
    recording: Recording,
    channels: Sequence[str],
    signals: np.ndarray,
    window: Window,
    filtering: Filtering,
) -> None:
    """Give each epoch its samples from `signals` (channels, samples), or the reason why it has none.

    Dropouts are patched in `signals` itself.
    """
    native = recording.sfreq
    if filtering.band[1] >= native / 2:
        raise PadaError(f"recorded at {native:g} Hz, so --band must end below {native / 2:g}")
    length = window_length(window, filtering.sfreq)
    ratio = rate_ratio(filtering.sfreq, native)
    dropouts = patch_dropouts(signals, native) if filtering.patch else {}
    if recording.trial_span is None:
        filtering = filtering._replace(extrapolate=False)
    segments = find_segments(signals, recording.breaks, native)
    drop_unusable(epochs, recording, window, segments)
    placed: Placed = defaultdict(list)
    for epoch in epochs:
        epoch.channels = channels
        if epoch.dropped:
            continue
        start, stop = segment_at(epoch.span[0], segments)
        onset = int((epoch.cue - start) * ratio + Fraction(window[0] * filtering.sfreq) + Fraction(1, 2))
        # Rounding can put an epoch that just fits one sample outside its segment.
        latest = -(-(stop - start) * ratio.numerator // ratio.denominator) - length
        if latest < 0:
            epoch.dropped = "shorter than the window"
        else:
            placed[start, stop].append((epoch, min(max(onset, 0), latest)))
    for batch in _batches(placed, len(signals)):
        _cut_segments(signals, batch, native, length, filtering)
    for row, is_out in dropouts.items():
        for epoch in epochs:
            if not epoch.dropped and is_out[slice(*epoch.span)].mean() > _MOST_PATCHED:
                epoch.data[row] = 0


def _batches(placed: Placed, n_channels: int) -> Iterator[Placed]:
    """Short segments of one length, such as trials that came cut, are filtered together to share the overhead."""
    by_length = defaultdict(list)
    for start, stop in placed:
        by_length[stop - start].append((start, stop))
    for n_samples, segments in by_length.items():
        step = max(1, _BATCHED // (n_channels * n_samples))
        for first in range(0, len(segments), step):
            yield {segment: placed[segment] for segment in segments[first : first + step]}


def _cut_segments(signals: np.ndarray, batch: Placed, native: float, length: int, filtering: Filtering) -> None:
    stride = max(1, int(native / _ICA_RATE))
    members = []
    for index, (start, stop) in enumerate(batch):
        for epoch, onset in batch[start, stop]:
            members.append((index, start, epoch, onset))
            thinned = len(range(*epoch.span, stride)) if filtering.for_ica else 0
            epoch.data = np.empty((len(signals), length), np.float32)
            epoch.for_ica = np.empty((len(signals), thinned), np.float32)
    step = max(1, _FILTERED_AT_ONCE // sum(stop - start for start, stop in batch))
    for first in range(0, len(signals), step):
        rows = slice(first, first + step)
        block = np.stack([signals[rows, start:stop] for start, stop in batch], dtype=np.float64)
        if filtering.band[0]:
            block -= block[..., :1].copy()  # the filter ignores an offset, and a flat channel stays exactly flat
        block, own = _padded(block, native, filtering)
        filtered = zero_phase(design_filter(filtering.band, filtering.notch, native), block)[..., own]
        filtered = resample(filtered, rate_ratio(filtering.sfreq, native))
        for index, _, epoch, onset in members:
            epoch.data[rows] = filtered[index, :, onset : onset + length]
        if filtering.for_ica:
            band = (_ICA_BAND[0], min(_ICA_BAND[1], 0.45 * native))
            broad = zero_phase(design_filter(band, filtering.notch, native), block)[..., own]
            for index, start, epoch, _ in members:
                epoch.for_ica[rows] = broad[index, :, epoch.span[0] - start : epoch.span[1] - start : stride]


def _padded(block: np.ndarray, sfreq: float, filtering: Filtering) -> tuple[np.ndarray, slice]:
    """(segments, channels, samples) as the filter gets them, and where their own samples lie in that."""
    if not filtering.extrapolate:
        return block, slice(None)
    if filtering.remove_mains:  # strong hum would leak into the band at the joins
        block = np.array([remove_mains(segment, sfreq)[0] for segment in block])
    seconds = max(_LEAST_PADDING, _PADDED_CYCLES / (filtering.band[0] or filtering.band[1]))
    padding = min(round(seconds * sfreq), 4 * block.shape[-1])
    padded = extrapolate(block.reshape(-1, block.shape[-1]), padding, padding)
    return padded.reshape(*block.shape[:2], -1), slice(padding, padding + block.shape[-1])
