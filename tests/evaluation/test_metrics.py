import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from padacli.evaluation.metrics import chance_threshold, confusion_matrix, score


@given(st.integers(2, 4), st.integers(0, 40), st.integers(0, 1000))
def test_scores_equal_scikit_learn(n_classes, extra, seed):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=extra)])
    probabilities = rng.dirichlet(np.ones(n_classes), len(labels)).round(1)
    found, predicted = score(labels, probabilities), probabilities.argmax(1)
    np.testing.assert_array_equal(confusion_matrix(labels, probabilities), metrics.confusion_matrix(labels, predicted))
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(labels, predicted))
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(labels, predicted))
    auc = metrics.roc_auc_score(labels, probabilities[:, 1]) if n_classes == 2 else math.nan
    assert found["auc"] == pytest.approx(auc, nan_ok=True)


@pytest.mark.parametrize(
    ("per_class", "needed"),
    [((10, 10), 15 / 20), ((50, 50), 59 / 100), ((10,) * 4, 16 / 40), ((90, 10), 0.96), ((2, 2), math.nan)],
)
def test_accuracy_needed_to_beat_chance(per_class, needed):
    assert chance_threshold(np.array(per_class)) == pytest.approx(needed, nan_ok=True)
