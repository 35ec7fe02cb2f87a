"""The fixed band-pass in front of every model.

Trained on band-passed data, a model amplifies the nearly empty stop band, and any broadband
noise then swamps it.
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from padacli.signals.bands import band_limit, occupied_band
from padacli.signals.trials import Band, Trials
from padacli.steps.step import Step

_SAMPLES_PER_CYCLE = 2.8  # of the band's highest frequency, after decimation
_LOWEST_RATE = 64.0  # Hz


@dataclass(eq=False)
class InputFilter(Step):
    group: ClassVar[str] = "filter"

    enabled: bool = True  # if not, it only tells later steps the band
    decimate: bool = False
    band: list[float] = field(default_factory=list)  # Hz
    length: int = 0  # samples of its output

    def fit(self, data: Trials) -> Self:
        """Learn the band that the trials occupy, and the rate which that needs."""
        band = occupied_band(data.X, data.sfreq, data.band)
        self.band = list(band)
        self.length = data.X.shape[-1]
        if self.enabled and self.decimate:
            self.length = decimated_length(self.length, data.sfreq, band)
        return self

    def transform(self, data: Trials) -> Trials:
        """Zero-phase, within each trial."""
        band = (self.band[0], self.band[1])
        if not self.enabled:
            return replace(data, band=band)
        X = band_limit(data.X, data.sfreq, band, self.length)
        return replace(data, X=X, band=band, sfreq=data.sfreq * self.length / data.X.shape[-1])


def decimated_length(n_samples: int, sfreq: float, band: Band) -> int:
    """How many samples are enough for a trial that holds nothing above `band`."""
    rate = max(_SAMPLES_PER_CYCLE * band[1], _LOWEST_RATE)
    return min(n_samples, round(n_samples * rate / sfreq))
