import warnings

import numpy as np
import pytest
from pyriemann.geometry import distance, mean, tangentspace

from padacli.geometry.riemann import riemannian_mean, squared_distances, tangent_space


@pytest.mark.parametrize(("count", "size", "spread"), [(1, 3, 0), (5, 1, 1), (12, 8, 0.5), (6, 5, 2)])
def test_the_results_are_pyriemanns(count, size, spread):
    rng = np.random.default_rng(count)
    signals = rng.standard_normal((count, size, 3 * size)) * np.exp(spread * rng.standard_normal((count, size, 1)))
    matrices = signals @ signals.mT
    with warnings.catch_warnings(action="ignore"):
        centre = mean.mean_riemann(matrices, tol=1e-5)
    close = {"rtol": 1e-7, "atol": 1e-9}
    np.testing.assert_allclose(riemannian_mean(matrices), centre, **close)
    np.testing.assert_allclose(tangent_space(matrices, centre), tangentspace.tangent_space(matrices, centre), **close)
    expected = distance.distance_riemann(matrices, centre, squared=True)
    np.testing.assert_allclose(squared_distances(matrices, centre), expected, **close)
