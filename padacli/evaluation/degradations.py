"""Ways to degrade z-scored test trials. `docs/methods.md` says what a level means for each.

Each kind draws its randomness once and then serves any level, so a curve over levels is smooth.
Nothing about a model enters, so every model meets the same trials.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from padacli.errors import PadaError
from padacli.signals.bands import in_band_noise
from padacli.signals.trials import Band

AtLevel = Callable[[float], np.ndarray]

_BLINK_PEAK = 10.0
_BLINK_SECONDS = 0.1
_MUSCLE_FROM = 20.0  # Hz


@dataclass(frozen=True)
class Scene:
    trials: np.ndarray  # (trials, channels, samples)
    channels: list[str]
    std: np.ndarray  # each channel's training deviation, before z-scoring
    sfreq: float
    band: Callable[[], Band]  # that the training trials occupy
    mains: float

    @property
    def times(self) -> np.ndarray:
        return np.arange(self.trials.shape[-1]) / self.sfreq

    def adding(self, noise: np.ndarray) -> AtLevel:
        noise = noise.astype(np.float32, copy=False)
        return lambda level: self.trials + level * noise

    def nearness(self, sites: tuple[str, ...], reach: float) -> np.ndarray:
        """(channels, 1): 1 at the channel nearest to the sites, falling by e for every `reach` radians further."""
        from padacli.signals.positions import distances_to  # MNE is slow to import

        distances = distances_to(sites, self.channels)
        if np.isinf(distances).all():
            raise PadaError("this kind of noise needs channels with 10-20 names")
        return np.exp((distances.min() - distances) / reach)[:, None]


def white(scene: Scene, rng: np.random.Generator) -> AtLevel:
    """Gaussian noise, whose SD is the level."""
    return scene.adding(_draw(scene, rng))


def in_band(scene: Scene, rng: np.random.Generator) -> AtLevel:
    """Gaussian noise in the band that the training trials occupy, whose SD is the level."""
    return scene.adding(in_band_noise(scene.trials.shape, scene.sfreq, scene.band(), rng))


def pink(scene: Scene, rng: np.random.Generator) -> AtLevel:
    """Noise whose power falls as 1/f, and whose SD is the level."""
    length = scene.trials.shape[-1]
    gain = np.r_[0, np.arange(1, length // 2 + 1) ** -0.5].astype(np.float32)
    return scene.adding(_unit(fft.irfft(fft.rfft(_draw(scene, rng)) * gain, length)))


def mains(scene: Scene, rng: np.random.Generator) -> AtLevel:
    """A hum with a phase per trial and a gain per channel, whose SD is the level."""
    if scene.mains >= scene.sfreq / 2:
        raise PadaError(f"trials at {scene.sfreq:g} Hz cannot hold mains at {scene.mains:g} Hz")
    phases = rng.uniform(0, 2 * np.pi, (len(scene.trials), 1, 1))
    gains = rng.uniform(0.5, 1.5, (len(scene.channels), 1))
    return scene.adding(_unit(gains * np.sin(2 * np.pi * scene.mains * scene.times + phases)))


def blink(scene: Scene, rng: np.random.Generator) -> AtLevel:
    """One frontal bump per trial, which peaks at ten times the level."""
    peaks = rng.choice(scene.times, (len(scene.trials), 1, 1))
    shape = np.exp(-np.square((scene.times - peaks) / _BLINK_SECONDS))
    return scene.adding(_BLINK_PEAK * scene.nearness(("Fp1", "Fp2"), reach=0.7) * shape)


def muscle(scene: Scene, rng: np.random.Generator) -> AtLevel:
    """A burst of fast noise over the temples, for a quarter of each trial."""
    band = (min(_MUSCLE_FROM, scene.sfreq / 4), scene.sfreq / 2)
    starts = rng.uniform(0, scene.times[-1] * 3 / 4, (len(scene.trials), 1, 1))
    burst = (scene.times >= starts) & (scene.times < starts + scene.times[-1] / 4)
    noise = in_band_noise(scene.trials.shape, scene.sfreq, band, rng)
    return scene.adding(noise * (2 * burst * scene.nearness(("T7", "T8"), reach=0.7)).astype(np.float32))


def channel_shift(scene: Scene, rng: np.random.Generator) -> AtLevel:
    """The whole cap moved one way; a level of 1 is one step of the 10-10 system."""
    from padacli.signals.positions import STEP, interpolation, known_positions

    known, at = known_positions(scene.channels)
    angle = rng.uniform(0, 2 * np.pi)
    if len(known) < 2:
        raise PadaError("this kind of noise needs at least two channels with 10-20 names")

    def shifted(level: float) -> np.ndarray:
        mixing = np.eye(len(scene.channels))
        mixing[np.ix_(known, known)] = interpolation(at, at + level * STEP * np.array([np.cos(angle), np.sin(angle)]))
        return (mixing * scene.std / scene.std[:, None]).astype(np.float32) @ scene.trials

    return shifted


KINDS: dict[str, Callable[[Scene, np.random.Generator], AtLevel]] = {
    each.__name__.replace("_", "-"): each for each in (white, in_band, pink, mains, blink, muscle, channel_shift)
}


def _draw(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(scene.trials.shape, np.float32)


def _unit(noise: np.ndarray) -> np.ndarray:
    return noise / noise.std()
