import numpy as np

from padacli.models.classical import TangentRegression
from padacli.models.network import InputShape


def test_faint_noise_hardly_moves_ts_lr_on_a_dense_cap():
    rng = np.random.default_rng(0)
    labels = np.arange(24) % 2
    sources = rng.standard_normal((24, 60, 300)) * np.geomspace(3, 0.01, 60)[:, None]
    sources[labels == 1, 2] *= 0.6
    trials = np.linalg.qr(rng.standard_normal((60, 60))).Q @ sources
    trials /= trials.std()
    model = TangentRegression(InputShape(60, 300, 2, 100.0, (1.0, 40.0)))
    model.fit(trials[:12], labels[:12])
    clean = model.features(trials[12:])
    noisy = model.features(trials[12:] + 0.12 * rng.standard_normal(trials[12:].shape))
    assert np.linalg.norm(noisy - clean, axis=1).mean() < 1.5
