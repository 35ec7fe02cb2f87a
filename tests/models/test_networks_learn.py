"""Every network, braindecode's too, learns a plain rhythm through our loop and our recipe for it."""

import numpy as np
import pytest

from padacli.models.registry import MODELS
from padacli.settings import Settings
from padacli.training.fitting import TrainingSet, fit
from tests.helpers import as_trials

NETWORKS = [name for name, model in MODELS.items() if model.recipe]
COSTLY = {"conformer", "deep", "secnet", "tcformer"}


def rhythms(count, seed):
    """Class k has 11 Hz of any phase on channel k."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((count, 3, 200))
    labels = np.arange(count) % 2
    X[np.arange(count), labels] += 2 * np.sin(2 * np.pi * (11 * np.arange(200) / 100 + rng.random((count, 1))))
    return as_trials(X.astype(np.float32), labels, 100, (4, 40))


@pytest.mark.parametrize("model", [pytest.param(n, marks=pytest.mark.slow if n in COSTLY else ()) for n in NETWORKS])
def test_unseen_trials_are_decoded(model):
    settings = Settings(train={"model": model, "epochs": 25, "batch_size": 8})
    (fitted,) = fit([TrainingSet(rhythms(32, 0), seed=0)], settings)
    unseen = rhythms(60, 1)
    assert np.mean(fitted.decoder.probabilities(unseen).argmax(1) == unseen.y) > 0.75  # guessing: once in 30,000
