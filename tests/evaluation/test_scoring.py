import numpy as np
import pytest
from scipy import stats

from padacli.evaluation.metrics import bits_per_trial, is_above_chance
from padacli.evaluation.permutation import FoldPredictions, permutation_p
from tests.helpers import rows, write_npz


def predictions(labels, guesses, sessions=None):
    probabilities = np.stack([1 - guesses, guesses], -1)[None]
    return FoldPredictions(labels, np.zeros(len(labels)) if sessions is None else sessions, probabilities)


def test_p_is_uniform_without_an_effect_even_from_few_trials():
    rng = np.random.default_rng(0)
    found = [permutation_p([predictions(np.arange(14) % 2, rng.random(14))], 199, rng) for _ in range(2000)]
    assert stats.kstest(found, "uniform").statistic < 0.05


def test_p_holds_its_level_in_cross_validation():
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 2
    found = []
    for _ in range(500):
        features = rng.standard_normal((60, 30))
        folds = []
        for test in (np.arange(60) // 12 == fold for fold in range(5)):
            direction = (2 * labels[~test] - 1) @ features[~test]
            folds.append(predictions(labels[test], stats.logistic.cdf(features[test] @ direction / 50)))
        found.append(permutation_p(folds, 199, rng))
    assert 0.01 < np.mean(np.array(found) <= 0.05) < 0.065


def test_knowing_the_session_is_not_knowing_the_class():
    sessions = np.arange(40) // 20
    labels = np.where(np.arange(40) % 10, sessions, 1 - sessions)
    rng = np.random.default_rng(0)
    assert permutation_p([predictions(labels, sessions * 1.0)], 99, rng) == 0.01
    assert permutation_p([predictions(labels, sessions * 1.0, sessions)], 99, rng) == 1


@pytest.mark.parametrize(("accuracy", "classes", "bits"), [(1, 4, 2), (0.8, 2, 0.278), (0.8, 4, 0.961), (0.2, 2, 0)])
def test_information_transfer(accuracy, classes, bits):
    assert bits_per_trial(accuracy, classes) == pytest.approx(bits, abs=1e-3)


def test_with_unequal_classes_balanced_accuracy_decides_what_is_above_chance():
    assert is_above_chance(0.72, 0.7, np.array([320, 60])) and not is_above_chance(0.85, 0.53, np.array([320, 60]))
    assert is_above_chance(0.75, 0.75, np.array([10, 10])) and not is_above_chance(0.7, 0.7, np.array([10, 10]))


def test_evaluate_gives_subjects_sessions_and_permutations(pada):
    for subject, gains in (("sub-1", (4, 4, 4)), ("sub-2", (4, 4, 1)), ("sub-3", (4, 0.25, 0.25))):
        for day, gain in enumerate(gains, 1):
            X = np.random.default_rng([day, int(subject[-1])]).standard_normal((20, 3, 200))
            X[1::2, 0] *= gain
            X[::2, 1] *= gain
            write_npz(f"raw/{subject}_ses-{day}.npz", 20, X=X)
    pada("preprocess", "raw", "data.h5", "--test-sessions", "2,3", "--sfreq", "100")
    pada("train", "data.h5", "--model", "ts-lr")
    shown = pada("evaluate", "--permutations", "99").out
    assert "Above chance: 2 of 3 subjects (67 %)" in shown and "labels were permuted 99 times" in shown
    first, _, third = rows("runs/ts-lr/subjects.csv")
    assert (first["n_test"], first["chance_threshold"], first["bits_per_minute"]) == ("40", "0.65", "30.0")
    assert [row["p_permutation"] for row in rows("runs/ts-lr/scores.csv")[::2]] == ["0.01", third["p_permutation"]]
    assert float(third["p_permutation"]) > 0.9
    days = {row["session"]: float(row["accuracy"]) for row in rows("runs/ts-lr/sessions.csv")[2:4]}
    assert days["2"] == 1 and days["3"] < 0.8
    pada("evaluate")
    assert "p_permutation" not in rows("runs/ts-lr/scores.csv")[0]
