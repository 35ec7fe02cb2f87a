import numpy as np
import pytest
from scipy import signal

from padacli.signals.bands import band_limit, occupied_band


def filtered(band, slope=0.0):
    white = np.fft.rfft(np.random.default_rng(0).standard_normal((20, 3, 4000)))
    noise = np.fft.irfft(white * np.maximum(np.fft.rfftfreq(4000, 1 / 250), 0.5) ** slope)
    return signal.sosfiltfilt(signal.butter(5, band, "bandpass", fs=250, output="sos"), noise)[..., 1500:2500]


def test_finds_a_filter_applied_before_the_data_came():
    assert occupied_band(filtered((7, 26)), 250, (0.5, 45)) == pytest.approx((7, 26), abs=2)


@pytest.mark.parametrize("slope", [0, -1, -1.5])
def test_natural_slope_and_a_strong_rhythm_are_not_taken_for_a_filter(slope):
    trials = filtered((0.5, 45), slope)
    trials += 3 * trials.std() * np.sin(2 * np.pi * 10 * np.arange(1000) / 250)
    low, high = occupied_band(trials, 250, (0.5, 45))
    assert low < 2 and high > 35


@pytest.mark.parametrize(("hz", "gain"), [(3, 0), (9, 1), (20, 1), (29, 1), (34, 0), (50, 0)])
def test_passes_the_band_in_phase_and_stops_the_rest(hz, gain):
    wave = np.sin(2 * np.pi * hz * np.arange(1000) / 250 + 1)
    np.testing.assert_allclose(band_limit(wave, 250, (8, 30))[200:800], gain * wave[200:800], atol=0.02)
