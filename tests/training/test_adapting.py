"""Following drift without labels."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from padacli import load_run, open_dataset
from padacli.settings import Settings
from padacli.signals.bands import band_limit
from padacli.signals.trials import Trials
from padacli.training.adapting import make_adaptive
from padacli.training.fitting import TrainingSet, fit
from tests.helpers import rows, write_npz


def imagined(labels, seed, gains=(1, 1)):
    """The class weakens the mu rhythm of one channel, and `gains` are the electrodes' drift."""
    rng = np.random.default_rng(seed)
    labels = np.asarray(labels)
    noise = rng.standard_normal((2, len(labels), 2, 200)).astype(np.float32)
    rhythm = 2 * band_limit(noise[0], 100, (9, 12))
    rhythm[np.arange(len(labels)), labels] *= 0.3
    X = (noise[1] + rhythm) * np.float32(gains)[:, None]
    return Trials(X, ["C3", "C4"], 100, (8, 30), 0.0, labels, ["a", "b"])


def accuracy(decoder, trials):
    return balanced_accuracy_score(trials.y, decoder.probabilities(trials).argmax(1))


@pytest.fixture(scope="module")
def decoders():
    train = imagined(np.arange(60) % 2, 0)
    (fitted,) = fit([TrainingSet(train, 0)], Settings().changed("train", model="ts-lr"))
    return fitted.decoder, make_adaptive(fitted.decoder, train)


@pytest.mark.parametrize("gains", [(1.3, 0.8), (1, 0.5)])
def test_it_wins_back_what_drift_takes(decoders, gains):
    fixed, adaptive = decoders
    drifted = imagined(np.random.default_rng(1).integers(2, size=200), 1, gains)
    assert accuracy(fixed, drifted) < 0.75
    _, settled = adaptive.follow(drifted.select(slice(100)))
    assert accuracy(settled, drifted.select(slice(100, None))) > 0.85


@pytest.mark.parametrize("labels", [np.repeat([0, 1], 100), (np.arange(200) % 5 == 0).astype(int)])
def test_a_run_of_one_class_is_not_taken_for_drift(decoders, labels):
    fixed, adaptive = decoders
    trials = imagined(labels, 2)
    assert accuracy(adaptive, trials) >= accuracy(fixed, trials) - 0.02


def test_it_reads_no_label_and_no_later_trial_and_can_be_stepped(decoders):
    _, adaptive = decoders
    trials = imagined(np.arange(20) % 2, 3, gains=(1.3, 0.8))
    whole = adaptive.probabilities(trials)
    other = replace(trials, X=np.concatenate([trials.X[:10], 5 * trials.X[10:]]), y=1 - trials.y)
    np.testing.assert_array_equal(adaptive.probabilities(other)[:10], whole[:10])

    _, later = adaptive.follow(trials.select(slice(10)))
    np.testing.assert_array_equal(later.probabilities(trials.select(slice(10, None))), whole[10:])
    assert not np.allclose(adaptive.probabilities(trials.select(slice(10, None))), whole[10:], atol=1e-3)


@pytest.mark.parametrize("split", [("--split", "random"), ("--split", "chronological", "--train-trials", "6")])
def test_evaluate_predict_and_python_agree_and_the_contact_is_declared(pada, cohort, split):
    raw = cohort / "sub-01"
    pada("preprocess", raw, "data.h5", "--no-ica", "--sfreq", "100", *split)
    pada("train", "data.h5", "--model", "ts-lr", "--adapt")
    assert "earlier test trials" in pada("evaluate", "runs/ts-lr-adaptive").out
    scored = {row["trial"]: float(row["p_left_hand"]) for row in rows("runs/ts-lr-adaptive/predictions.csv")}

    pada("predict", "runs/ts-lr-adaptive", raw)
    predicted = {row["trial"]: float(row["p_left_hand"]) for row in rows("predictions.csv")}
    assert [predicted[name] for name in scored] == pytest.approx(list(scored.values()), abs=1e-4)
    test = open_dataset("data.h5").fold("sub-01").test
    in_python = load_run("runs/ts-lr-adaptive").model("sub-01").probabilities(test.X)
    assert in_python[:, 0] == pytest.approx(list(scored.values()), abs=1e-6)


def test_each_session_is_left_out_in_turn(pada):
    for day in (1, 2, 3):
        write_npz(f"raw/sub-01_ses-{day}.npz", seed=day)
    pada("preprocess", "raw", "data.h5", "--split", "each-session")
    for index in range(3):
        fold = open_dataset("data.h5").fold("sub-01", fold=index)
        assert {name.split("/")[0] for name in fold.test.ids} == {f"ses-{index + 1}"}
        assert len(fold.train) == 24 and not set(fold.train.ids) & set(fold.test.ids)
