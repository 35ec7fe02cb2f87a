import numpy as np
import pytest

from padacli.live.causal_filter import CausalFilter
from padacli.signals.filtering import design_filter, rate_ratio, resample, zero_phase


@pytest.mark.parametrize("native", [125, 160, 250, 512, 1000])
@pytest.mark.parametrize(
    ("band", "notch", "settled", "tolerance"),
    [((8, 30), (), 2.5, 5e-3), ((0.5, 45), (50,), 3, 0.04), ((0, 40), (), 2.5, 5e-3)],
)
def test_a_window_is_the_zero_phase_one_up_to_its_last_moments(native, band, notch, settled, tolerance):
    rng = np.random.default_rng(0)
    signals = rng.standard_normal((3, 40 * native)) + 30
    offline = resample(zero_phase(design_filter(band, notch, native), signals), rate_ratio(250, native))
    expected = offline[:, 24 * 250 : 28 * 250]
    causal = CausalFilter(3, native, band, notch, 250, 1000)
    for chunk in np.array_split(signals[:, : 28 * native].T.astype(np.float32), 5):
        causal.extend(chunk)
    error = (causal.window() - expected) / expected.std()
    assert np.abs(error[:, : int(settled * 250)]).max() < 3 * tolerance
    assert error.std() < 0.1


def test_a_flat_channel_stays_exactly_flat():
    causal = CausalFilter(2, 200, (1, 40), (), 100, 100)
    causal.extend(np.tile(np.float32([187500.0, np.nan]), (300, 1)))
    assert not causal.window().any()
