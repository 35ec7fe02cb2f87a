"""Stretches in which single channels of a recording give no signal: missing values, or the amplifier's rail."""

import numpy as np

_SHORTEST_RAIL = 0.2  # seconds without any change
_FEWEST_SAMPLES = 12  # a coarse signal repeats a few values by chance


def patch_dropouts(signals: np.ndarray, sfreq: float) -> dict[int, np.ndarray]:
    """Draw a line across each dropout of (channels, samples), in place, so that no filter rings at its edges.

    Returns a mask on the samples for each row that had any. Where most channels miss their values,
    or all stand still, the recording has a gap instead, and is left as it is.
    """
    shortest = max(_FEWEST_SAMPLES, round(_SHORTEST_RAIL * sfreq))
    masks = {}
    n_missing = np.zeros(signals.shape[1], np.int16)
    n_out = np.zeros(signals.shape[1], np.int16)
    for index, row in enumerate(signals):
        is_missing = ~np.isfinite(row)
        is_out = is_missing | _is_still(row, shortest)
        if is_out.any():
            masks[index] = is_out
            n_missing += is_missing
            n_out += is_out
    is_gap = (2 * n_missing > len(signals)) | (n_out == len(signals))
    for index, is_out in masks.items():
        sound = np.flatnonzero(~is_out)
        is_out &= ~is_gap
        patched = np.flatnonzero(is_out)
        signals[index, patched] = np.interp(patched, sound, signals[index, sound]) if len(sound) else 0
    return {index: is_out for index, is_out in masks.items() if is_out.any()}


def runs_of(mask: np.ndarray) -> np.ndarray:
    """(runs, 2): the half-open ranges in which a mask is true."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _is_still(row: np.ndarray, shortest: int) -> np.ndarray:
    is_still = np.zeros(len(row), bool)
    probes = row[:: shortest // 4]
    is_same = probes[1:] == probes[:-1]
    if (is_same[2:] & is_same[1:-1] & is_same[:-2]).any():  # spares sound channels the full search
        runs = runs_of(row[1:] == row[:-1])
        for start, stop in runs[runs[:, 1] - runs[:, 0] >= shortest]:
            is_still[start : stop + 1] = True
    return is_still
