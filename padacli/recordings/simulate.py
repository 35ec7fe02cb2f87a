"""Simulated motor imagery: a sensorimotor rhythm that weakens opposite the imagined hand, and blinks."""

from dataclasses import dataclass
from pathlib import Path

import edfio
import numpy as np
from scipy import fft

# Seen from above: x to the right, y to the nose, 1 at the ears.
POSITIONS = {
    "Fp1": (-0.3, 0.95), "Fp2": (0.3, 0.95), "F7": (-0.8, 0.6), "F3": (-0.4, 0.5), "Fz": (0.0, 0.5),
    "F4": (0.4, 0.5), "F8": (0.8, 0.6), "T7": (-1.0, 0.0), "C3": (-0.5, 0.0), "Cz": (0.0, 0.0),
    "C4": (0.5, 0.0), "T8": (1.0, 0.0), "P3": (-0.4, -0.5), "Pz": (0.0, -0.5), "P4": (0.4, -0.5),
    "Oz": (0.0, -1.0),
}  # fmt: skip
CLASSES = ("left_hand", "right_hand")

_TRIAL_SECONDS = 6
_IMAGERY = (0.5, 4.0)  # seconds from the cue


@dataclass(frozen=True)
class Simulation:
    """Microvolts, (channels, samples). The parts are kept apart so that cleaning can be judged."""

    brain: np.ndarray
    blinks: np.ndarray
    sfreq: int
    cues: list[tuple[float, str]]  # seconds, class


def simulate_run(seed: int, n_trials: int = 20, sfreq: int = 160, suppression: float = 0.5) -> Simulation:
    """`suppression` is the share of the rhythm's amplitude lost during imagery."""
    rng = np.random.default_rng(seed)
    times = np.arange((n_trials * _TRIAL_SECONDS + 4) * sfreq) / sfreq
    frequencies = fft.rfftfreq(len(times), 1 / sfreq)
    cues = [(2.0 + _TRIAL_SECONDS * index, CLASSES[label % 2]) for index, label in enumerate(rng.permutation(n_trials))]

    def noise(count: int, gain: np.ndarray) -> np.ndarray:
        shaped = fft.irfft(fft.rfft(rng.standard_normal((count, len(times)))) * gain, len(times))
        return shaped / shaped.std()

    pink = np.maximum(frequencies, 1) ** -0.6
    mu = np.exp(-(((frequencies - 11) / 1.5) ** 2))
    background = np.stack([_spread(position, 0.45) for position in POSITIONS.values()], axis=1)
    brain = 7 * background @ noise(len(POSITIONS), pink) + 2 * rng.standard_normal((len(POSITIONS), len(times)))
    for hand, centre in zip(CLASSES, ("C4", "C3"), strict=True):
        rhythm = 8 * noise(1, mu)[0]
        for onset in (onset for onset, name in cues if name == hand):
            rhythm[(times >= onset + _IMAGERY[0]) & (times < onset + _IMAGERY[1])] *= 1 - suppression
        brain += np.outer(_spread(POSITIONS[centre], 0.4), rhythm)
    lids = sum(np.exp(-(((times - at) / 0.1) ** 2)) for at in rng.uniform(0, times[-1], int(times[-1] / 4)))
    return Simulation(brain, np.outer(220 * _spread((0.0, 1.2), 0.6), lids), sfreq, cues)


def write_edf(path: Path, signals: np.ndarray, names: list[str], sfreq: float, cues: list[tuple[float, str]]) -> None:
    """`signals` are microvolts as (channels, samples); each cue is (seconds, name)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    channels = [
        edfio.EdfSignal(row, sfreq, label=name, physical_dimension="uV")
        for row, name in zip(signals, names, strict=True)
    ]
    edfio.Edf(channels, annotations=[edfio.EdfAnnotation(onset, None, text) for onset, text in cues]).write(path)


def write_cohort(folder: Path, n_subjects: int, n_runs: int = 2, n_trials: int = 20) -> None:
    """Subjects differ in how strongly imagery suppresses their rhythm."""
    for subject, suppression in enumerate(np.linspace(0.6, 0.3, n_subjects), 1):
        for run in range(1, n_runs + 1):
            made = simulate_run(100 * subject + run, n_trials, suppression=suppression)
            path = folder / f"sub-{subject:02}" / f"sub-{subject:02}_run-{run}.edf"
            write_edf(path, made.brain + made.blinks, list(POSITIONS), made.sfreq, made.cues)


def _spread(centre: tuple[float, float], width: float) -> np.ndarray:
    return np.exp(-np.square((np.array(list(POSITIONS.values())) - centre) / width).sum(1))
