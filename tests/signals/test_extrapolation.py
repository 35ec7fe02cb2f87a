import numpy as np
import pytest

from padacli.signals.extrapolation import extrapolate


@pytest.mark.parametrize("length", [300, 3000])
def test_a_rhythm_goes_on_in_phase_at_both_ends(length):
    whole = 5 + np.sin(0.3 * np.arange(length + 50))[None]
    noisy = whole + 1e-3 * np.random.default_rng(0).standard_normal(whole.shape)
    assert np.abs(extrapolate(noisy[:, 20:-30], 20, 30) - whole).max() < 0.05


@pytest.mark.parametrize("length", [1, 2, 8, 100])
def test_a_flat_row_stays_flat(length):
    assert (extrapolate(np.full((2, length), 3.0), 4, 0) == 3).all()
