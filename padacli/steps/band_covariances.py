"""Features of a subject's own electrodes, from which calibration learns what the pretrained model never saw."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import fft

from padacli.signals.trials import Trials
from padacli.steps.site_map import OnSites
from padacli.steps.step import Scores, Step, learnt

_BANDS = 8
_RESOLUTION = 0.7  # Hz; the SD of the narrowest band
_RIDGE = 0.1  # of a band's usual power


@dataclass(eq=False)
class BandCovariances(Step):
    group: ClassVar[str] = "band_covariances"

    relevance: np.ndarray  # (channels,): 1 on the motor strip, and less away from it
    partners: np.ndarray  # (channels,): the index of each one's opposite on the other hemisphere
    power: np.ndarray = learnt()  # (bands,)

    def fit(self, data: Scores) -> Self:
        """Learn each band's usual power. It needs no labels."""
        covariances = _band_covariances(_own_electrodes(data))
        self.power = np.median(np.einsum("tbcc->tb", covariances), axis=0) / len(self.partners) + 1e-20
        return self

    def transform(self, data: Scores) -> Scores:
        """Add two blocks from the logarithm of each band's covariance: how the hemispheres differ, and their sum."""
        trials = _own_electrodes(data)
        values, vectors = np.linalg.eigh(_band_covariances(trials) / self.power[:, None, None])
        logs = (vectors * np.log(values + _RIDGE)[..., None, :]) @ vectors.swapaxes(-1, -2)
        opposite = logs[..., self.partners, :][..., self.partners]
        rows, columns = np.triu_indices(len(self.partners))
        weights = np.sqrt(self.relevance[rows] * self.relevance[columns] * np.where(rows == columns, 1, 2))
        blocks = [each[..., rows, columns] * weights for each in (logs - opposite, logs + opposite)]
        features = [block.reshape(len(trials), -1).astype(np.float32) for block in blocks]
        return Scores(data.logits, data.features + features, trials)


def _own_electrodes(data: Scores) -> Trials:
    assert isinstance(data.trials, OnSites) and data.trials.cap is not None, "a SiteMap comes before the classifier"
    return data.trials.cap


def _band_covariances(trials: Trials) -> np.ndarray:
    """(trials, bands, channels, channels), in Gaussian bands that are evenly spaced in octaves."""
    n_samples = trials.X.shape[-1]
    frequencies = np.arange(n_samples) * trials.sfreq / 2 / n_samples
    edges = np.geomspace(max(trials.band[0], 1.0), trials.band[1], _BANDS + 1)
    centres = np.sqrt(edges[1:] * edges[:-1])
    widths = np.hypot(0.42 * np.diff(edges), _RESOLUTION)
    gains = np.exp(-0.5 * np.square((frequencies - centres[:, None]) / widths[:, None])).astype(np.float32)
    spectra = fft.dct(trials.X, norm="ortho")
    return np.stack([(spectra * gain) @ spectra.swapaxes(1, 2) for gain in gains], axis=1)
