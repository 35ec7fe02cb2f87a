"""What sound channels look like: robust statistics of the training trials, band by band."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import fft, ndimage

_BAND_EDGES = (4.0, 8.0, 13.0, 19.0, 26.0, 35.0, 48.0, 70.0)  # Hz
_NARROWEST_BAND = 2.5  # Hz
_FEWEST_COEFFICIENTS = 12  # per band; the power of fewer says little
_SMOOTHING = 1.0  # Hz
_MOST_TRIALS = 200  # more add time and no precision
_SHRINKAGE = 0.002  # at least; more where the samples are few
_FOLDS = 4
_CLIPPED_POWER = 4.0  # times the median; what a channel can bring to the covariance
_WILD_POWER = 20.0  # times the median; a trial with such a channel counts only for _WILD_WEIGHT
_WILD_WEIGHT = 0.05
_LOWEST_LIMIT = 5.0  # times the usual residual power
_LOWEST_BROAD_LIMIT = 2.5  # the same over all bands, which varies less
_SPREADS = 4.0  # robust SDs of the log residual power
_MAD_TO_SD = 1.4826
TINY = 1e-12  # beside powers that are near 1


@dataclass(frozen=True)
class Norms:
    """Powers are those of cosine coefficients divided by `spectrum`, so they are near 1 in any unit.

    A channel's residual is what the other channels do not predict of it. The first and the last
    band lie outside the pass band, and may be empty: they are filled, but not judged.
    """

    spectrum: np.ndarray  # (samples,) usual size of each cosine coefficient
    edges: np.ndarray  # (bands + 1,) in coefficients
    power: np.ndarray  # (bands, channels) median
    highest_power: np.ndarray  # (bands, channels) the highest median of any class
    precision: np.ndarray  # (bands, channels, channels) inverse covariance
    residual: np.ndarray  # (bands, channels) median residual power, as a share of what `precision` implies
    limit: np.ndarray  # (bands, channels) that share, from which a channel is noisy
    broad_limit: np.ndarray  # (channels,) the same for its geometric mean over the judged bands
    distance: np.ndarray  # (channels, channels) median electrical distance

    @cached_property
    def bands(self) -> list[slice]:
        """Each band's coefficients."""
        return _slices(self.edges)

    @cached_property
    def covariance(self) -> np.ndarray:
        """(bands, channels, channels)"""
        return np.linalg.inv(self.precision.astype(np.float64))

    def coefficients(self, X: np.ndarray) -> np.ndarray:
        """(..., channels, samples) → cosine coefficients over their usual size, of the same shape."""
        return fft.dct(X, norm="ortho") / self.spectrum

    def signals(self, coefficients: np.ndarray) -> np.ndarray:
        """The inverse of `coefficients`."""
        return fft.idct(coefficients * self.spectrum, norm="ortho")


def fit_norms(X: np.ndarray, y: np.ndarray | None, sfreq: float, band: tuple[float, float]) -> Norms:
    """From training trials (trials, channels, samples), filtered to `band` in Hz; under half may be faulty per channel.

    The classes `y` only raise the limits, so that what one class always does is never taken for a fault.
    """
    chosen = np.linspace(0, len(X) - 1, min(len(X), _MOST_TRIALS)).astype(int)
    labels = np.zeros(len(chosen), int) if y is None else y[chosen]
    coefficients = fft.dct(X[chosen], norm="ortho")
    spectrum = _usual_spectrum(coefficients, sfreq)
    coefficients /= spectrum
    edges = _band_edges(X.shape[-1], sfreq, band)
    bands = _slices(edges)

    powers = band_powers(coefficients, bands)
    power = np.median(powers, axis=0) + TINY
    highest_power = _highest_class_median(powers, labels) + TINY
    precision, residuals = _fit_prediction(coefficients, bands, powers / highest_power)

    residual = np.median(residuals, axis=0)
    limit = _limit(residuals, labels, _LOWEST_LIMIT)
    broad_limit = _limit(geometric_mean(residuals[:, 1:-1], axis=1), labels, _LOWEST_BROAD_LIMIT)

    distance = np.median(electrical_distances(coefficients, edges), axis=0)
    return Norms(spectrum, edges, power, highest_power, precision, residual, limit, broad_limit, distance)


def band_powers(coefficients: np.ndarray, bands: list[slice]) -> np.ndarray:
    """(..., channels, coefficients) → (..., bands, channels)"""
    return np.stack([mean_square(coefficients[..., band]) for band in bands], axis=-2)


def residual_powers(coefficients: np.ndarray, bands: list[slice], precision: np.ndarray) -> np.ndarray:
    """(..., channels, coefficients) → (..., bands, channels), as a share of what `precision` implies."""
    powers = [mean_square(matrix @ coefficients[..., band]) for band, matrix in zip(bands, precision, strict=True)]
    return np.stack(powers, axis=-2) / precision.diagonal(axis1=1, axis2=2)


def electrical_distances(coefficients: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(..., channels, channels): the power of two channels' difference over the sum of theirs; 0 if bridged."""
    inside = coefficients[..., edges[1] : edges[-2]]
    products = inside @ inside.swapaxes(-1, -2)
    powers = products.diagonal(axis1=-2, axis2=-1)
    return 1 - 2 * products / (powers[..., :, None] + powers[..., None, :] + TINY)


def mean_square(values: np.ndarray) -> np.ndarray:
    """Along the last axis; 0 where that is empty."""
    return np.einsum("...i,...i->...", values, values) / max(1, values.shape[-1])


def geometric_mean(powers: np.ndarray, axis: int) -> np.ndarray:
    """Of powers that are near 1, or 0."""
    return np.exp(np.log(powers + TINY).mean(axis=axis))


def _slices(edges: np.ndarray) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(edges.tolist())]


def _usual_spectrum(coefficients: np.ndarray, sfreq: float) -> np.ndarray:
    sizes = np.median(np.abs(coefficients).mean(axis=1), axis=0)
    width = max(1, round(_SMOOTHING * 2 * len(sizes) / sfreq))
    smooth = ndimage.uniform_filter1d(sizes, width)
    return np.maximum(smooth, 1e-4 * smooth.max() or 1.0)


def _band_edges(n_samples: int, sfreq: float, band: tuple[float, float]) -> np.ndarray:
    per_hz = 2 * n_samples / sfreq
    narrowest = max(_FEWEST_COEFFICIENTS, _NARROWEST_BAND * per_hz)
    first = min(round(band[0] * per_hz), n_samples - 1)
    last = max(min(round(band[1] * per_hz), n_samples), first + 1)
    edges = [0, first]
    for hz in _BAND_EDGES:
        edge = round(hz * per_hz)
        if edges[-1] + narrowest <= edge <= last - narrowest:
            edges.append(edge)
    return np.array([*edges, last, n_samples])


def _limit(residuals: np.ndarray, labels: np.ndarray, lowest: float) -> np.ndarray:
    """residuals: (trials, ..., channels)"""
    rises = np.log(residuals / np.median(residuals, axis=0))
    rises -= np.median(rises, axis=-1, keepdims=True).clip(0)
    spread = _MAD_TO_SD * np.median(np.abs(rises), axis=0)
    spread = (spread + np.median(spread, axis=-1, keepdims=True)) / 2  # one channel's is unsure from few trials
    return np.maximum(lowest, np.exp(_SPREADS * spread)) * _highest_class_median(residuals, labels)


def _highest_class_median(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    medians = [np.median(values, axis=0)]
    for label in np.unique(labels):
        members = values[labels == label]
        if len(members) >= 3:  # one wild trial must not be a class's median
            medians.append(np.median(members, axis=0))
    return np.max(medians, axis=0)


def _fit_prediction(coefficients: np.ndarray, bands: list[slice], rises: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The precision, and each trial's residual powers. rises: (trials, bands, channels), power over the usual one."""
    is_wild = rises[:, 1:-1].max(axis=(1, 2)) > _WILD_POWER
    weights = np.where(is_wild, _WILD_WEIGHT, 1.0)
    gains = np.sqrt(weights[:, None, None] / np.maximum(1, rises / _CLIPPED_POWER)).astype(coefficients.dtype)
    folds = [slice(first, None, _FOLDS) for first in range(min(_FOLDS, len(coefficients)))]
    sums = np.array([_summed_products(coefficients[fold], bands, gains[fold]) for fold in folds], np.float64)
    counts = np.outer([weights[fold].sum() for fold in folds], [max(1, band.stop - band.start) for band in bands])
    precision = _shrunk_inverse(sums.sum(axis=0), counts.sum(axis=0))

    # On the trials that fitted it a prediction looks too good, and then every new trial would look noisy.
    residuals = np.empty(rises.shape)
    for index, fold in enumerate(folds):
        others = np.arange(len(folds)) != index if len(folds) > 1 else [True]
        unseen = _shrunk_inverse(sums[others].sum(axis=0), counts[others].sum(axis=0))
        rescaling = precision.diagonal(axis1=1, axis2=2) / unseen.diagonal(axis1=1, axis2=2)
        residuals[fold] = residual_powers(coefficients[fold], bands, unseen) * rescaling
    return precision, residuals + TINY


def _summed_products(coefficients: np.ndarray, bands: list[slice], gains: np.ndarray) -> list[np.ndarray]:
    parts = [np.hstack(list(coefficients[..., band] * gains[:, index, :, None])) for index, band in enumerate(bands)]
    return [part @ part.T for part in parts]


def _shrunk_inverse(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    n_channels = sums.shape[-1]
    covariances = sums / counts[:, None, None]
    shrinkage = _SHRINKAGE * (1 + 10 * n_channels / counts[:, None, None])
    ridge = (shrinkage * covariances + TINY) * np.eye(n_channels)
    return np.linalg.inv(covariances + ridge).astype(np.float32)
