"""Filtering a recording segment by segment, and cutting its epochs."""

from collections import defaultdict
from collections.abc import Sequence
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

_MOST_PATCHED = 0.1  # of a channel's samples in a trial; with more, the whole is left to the repair
_PADDED_CYCLES = 2.0  # of the band's lower edge, by when the filter has settled
_LEAST_PADDING = 0.5  # seconds
_ICA_BAND = (1.0, 40.0)
_ICA_RATE = 80.0  # Hz, at least; ICA ignores order in time, so aliasing does it no harm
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
    placed: dict[Segment, list[tuple[Epoch, int]]] = defaultdict(list)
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
    for (start, stop), members in placed.items():
        _cut_segment(signals[:, start:stop], start, members, native, length, filtering)
        for epoch, _ in members:
            for row, is_out in dropouts.items():
                if is_out[slice(*epoch.span)].mean() > _MOST_PATCHED:
                    epoch.data[row] = 0


def _padding(band: Band, sfreq: float, n_samples: int) -> int:
    seconds = max(_LEAST_PADDING, _PADDED_CYCLES / (band[0] or band[1]))
    return min(round(seconds * sfreq), 4 * n_samples)


def _cut_segment(
    signals: np.ndarray, start: int, members: list[tuple[Epoch, int]], native: float, length: int, filtering: Filtering
) -> None:
    """`members` are epochs, each with its first sample in the resampled segment."""
    stride = max(1, int(native / _ICA_RATE))
    spans = [slice(epoch.span[0] - start, epoch.span[1] - start, stride) for epoch, _ in members]
    thinned = len(range(spans[0].start, spans[0].stop, stride)) if filtering.for_ica else 0
    data = np.empty((len(members), len(signals), length), np.float32)
    for_ica = np.empty((len(members), len(signals), thinned), np.float32)
    step = max(1, _FILTERED_AT_ONCE // signals.shape[1])
    for first in range(0, len(signals), step):
        rows = slice(first, first + step)
        block = signals[rows].astype(np.float64)
        if filtering.band[0]:
            block -= block[:, :1].copy()  # the filter ignores an offset, and a flat channel stays exactly flat
        padding = 0
        if filtering.extrapolate:
            padding = _padding(filtering.band, native, block.shape[1])
            without_hum = remove_mains(block, native)[0] if filtering.remove_mains else block
            block = extrapolate(without_hum, padding, padding)
        own = slice(padding, block.shape[1] - padding)
        filtered = zero_phase(design_filter(filtering.band, filtering.notch, native), block)[:, own]
        filtered = resample(filtered, rate_ratio(filtering.sfreq, native))
        data[:, rows] = [filtered[:, onset : onset + length] for _, onset in members]
        if filtering.for_ica:
            band = (_ICA_BAND[0], min(_ICA_BAND[1], 0.45 * native))
            broad = zero_phase(design_filter(band, filtering.notch, native), block)[:, own]
            for_ica[:, rows] = [broad[:, span] for span in spans]
    for index, (epoch, _) in enumerate(members):
        epoch.data = data[index]
        epoch.for_ica = for_ica[index]
