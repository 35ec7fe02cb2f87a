"""Mains hum, found and subtracted in each trial alone. What does not hum is left exactly as it is."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

MAINS = (50.0, 60.0)  # Hz
_HARMONICS = 3
_WANDER = 0.25  # Hz by which the grid, or the amplifier's clock, may be off
_PEAK = 30.0  # times the power beside the line; chance gives that in under one channel of 10,000
_FAINT = 1e-3  # of a channel's power; less does no harm
_FLANKS = (-5, -4, -3, 3, 4, 5)  # in steps of the trial's resolution, clear of the taper's main lobe
_FEWEST_CYCLES = 15  # in a shorter trial the line cannot be told from the signal beside it


class _Line(NamedTuple):
    hz: float
    probes: np.ndarray  # (samples, 2 × (1 + flanks)): tapered cosines and sines at the line, then beside it
    estimator: np.ndarray  # (samples, waves)
    waves: np.ndarray  # (waves, samples): the line, with a slowly changing amplitude and phase


def remove_mains(trial: np.ndarray, sfreq: float) -> tuple[np.ndarray, list[float]]:
    """(channels, samples) without its hum, and the frequencies in Hz at which there was any."""
    found = []
    power = trial.var(axis=-1)
    for line in _lines(trial.shape[-1], sfreq):
        powers = np.square(trial @ line.probes).reshape(len(trial), 2, -1).sum(axis=1)
        hums = (powers[:, 0] > _PEAK * powers[:, 1:].mean(axis=1)) & (powers[:, 0] > _FAINT * power)
        if hums.any():
            # From all channels: hum left in some of them would no longer cancel between neighbours.
            trial = trial - trial @ line.estimator @ line.waves
            found.append(line.hz)
    return trial, found


@lru_cache(maxsize=8)
def _lines(n_samples: int, sfreq: float) -> list[_Line]:
    seconds = n_samples / sfreq
    frequencies = [hz * multiple for hz in MAINS for multiple in range(1, _HARMONICS + 1)]
    usable = [hz for hz in frequencies if _FEWEST_CYCLES / seconds <= hz < sfreq / 2 - 1 / seconds]
    return [_line(hz, n_samples, sfreq) for hz in usable]


def _line(hz: float, n_samples: int, sfreq: float) -> _Line:
    times = np.arange(n_samples) / sfreq
    seconds = n_samples / sfreq
    step = max(1 / seconds, _WANDER * hz / MAINS[0])
    flanks = [hz + each * step for each in _FLANKS if hz + each * step < sfreq / 2]
    phases = 2 * np.pi * np.outer(times, [hz, *flanks])
    taper = np.hanning(n_samples + 2)[1:-1, None]
    probes = np.hstack([np.cos(phases), np.sin(phases)]) * taper * math.sqrt(2) / taper.sum()

    degree = 1 + math.ceil(math.pi * _WANDER * hz / MAINS[0] * seconds)
    courses = np.polynomial.legendre.legvander(np.linspace(-1, 1, n_samples), degree)
    waves = np.hstack([courses * np.cos(phases[:, :1]), courses * np.sin(phases[:, :1])])
    # Fitted to the second differences, where EEG's large slow waves cannot leak into it.
    on_differences = np.linalg.pinv(np.diff(waves, 2, axis=0)).T
    estimator = np.diff(np.pad(on_differences, ((2, 2), (0, 0))), 2, axis=0)
    return _Line(hz, probes.astype(np.float32), estimator.astype(np.float32), waves.T.astype(np.float32))
