import shutil
from collections import Counter

import numpy as np
import pytest

from padacli.recordings.simulate import simulate_run
from tests.helpers import NAMES, fold, simulated_edf, write_fif, write_npz


@pytest.fixture
def split(pada):
    """One subject with three sessions of two runs of ten trials."""
    for session in (1, 2, 10):
        for run in (1, 2):
            write_npz(f"raw/sub-1_ses-{session}_run-{run}.npz", 10, seed=10 * session + run)

    def make(*options):
        pada("preprocess", "raw", "out.h5", "--overwrite", *options)
        found = fold("out.h5")
        assert not set(found.train.ids) & set(found.test.ids)
        return found

    return make


def places(side, depth):
    return {trial.split("/")[depth] for trial in side.ids}


def test_default_is_stratified_halves_that_follow_the_seed(split):
    found = split()
    assert Counter(found.train.y) == Counter(found.test.y) == {0: 15, 1: 15}
    assert split().train.ids == found.train.ids != split("--seed", "1").train.ids


def test_by_session_and_by_run(split):
    assert places(split("--split", "session").test, 0) == {"ses-10"}
    found = split("--test-sessions", "02,10")
    assert (places(found.train, 0), places(found.test, 0)) == ({"ses-1"}, {"ses-2", "ses-10"})
    assert places(split("--split", "run").test, 1) == {"run-2"}
    assert places(split("--test-runs", "1").train, 1) == {"run-2"}


def test_chronological(split):
    found = split("--split", "chronological")
    assert (found.train.ids[-1], found.test.ids[0]) == ("ses-2/run-1/10", "ses-2/run-2/1")
    found = split("--split", "chronological", "--train-trials", "4")
    assert found.train.ids == [f"ses-1/run-1/{n}" for n in (1, 2, 3, 4)] and len(found.test.ids) == 56


def test_a_fixed_number_of_training_trials(split):
    found = split("--train-trials", "12")
    assert Counter(found.train.y) == {0: 6, 1: 6} and len(found.test.y) == 48
    found = split("--train-trials", "12", "--split", "session")
    assert len(found.train.y) == 12 and places(found.test, 0) == {"ses-10"}


def test_kfold_tests_each_trial_once_and_refits_each_fold(split):
    split("--split", "kfold", "--folds", "3")
    folds = [fold("out.h5", index=index) for index in range(3)]
    assert len({trial for each in folds for trial in each.test.ids}) == 60
    for each in folds:
        assert Counter(each.test.y) == {0: 10, 1: 10}
        np.testing.assert_allclose(each.train.X.std((0, 2)), 1, atol=1e-5)
    assert not np.array_equal(folds[0].std, folds[1].std)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--test-sessions", "4"), "no session 4"),
        (("--test-sessions", "1,2,10"), "no training trial"),
        (("--train-trials", "60"), "too few trials"),
        (("--train-trials", "61"), "60 available"),
    ],
)
def test_impossible_splits_are_refused(pada, split, options, cause):
    assert cause in pada("preprocess", "raw", "out.h5", *options, status=1).err


def test_no_test_trial_shares_samples_with_a_training_trial(pada):
    simulated_edf("a.edf", n_trials=12)  # a cue every 6 s
    pada("preprocess", "a.edf", "out.h5", "--window", "-1,6", "--split", "chronological")
    assert fold("out.h5").dropped == {"ses-1/run-1/7": "overlaps a training trial"}
    pada("preprocess", "a.edf", "touching.h5", "--window", "0,6", "--split", "chronological")
    assert not fold("touching.h5").dropped


def test_a_recording_present_twice_is_refused_in_any_format(pada):
    simulated_edf("raw/S1/a.edf", seed=3)
    made = simulate_run(3, 8)
    write_fif("raw/S1/b_raw.fif", (made.brain + made.blinks)[:, : 160 * 40], NAMES, 160, made.cues[:6])
    message = pada("preprocess", "raw", "out.h5", status=1).err
    assert "a.edf" in message and "b_raw.fif" in message and "same trials" in message


def test_repeated_cut_trials_are_refused_and_shared_files_are_pointed_out(pada):
    write_npz("a.npz", X=np.tile(np.random.default_rng(0).standard_normal((6, 3, 200)), (2, 1, 1)))
    assert "are the same" in pada("preprocess", "a.npz", "out.h5", status=1).err
    write_npz("raw/S1.npz")
    shutil.copy("raw/S1.npz", "raw/S2.npz")
    assert "S1 and S2" in pada("preprocess", "raw", "out.h5").err


def test_sessions_without_an_order_must_be_named(pada):
    for seed, session in enumerate(("pre", "post")):
        write_npz(f"raw/sub-1_ses-{session}.npz", seed=seed)
    for kind in ("session", "chronological"):
        assert "--test-sessions" in pada("preprocess", "raw", "out.h5", "--split", kind, status=1).err
    pada("preprocess", "raw", "out.h5", "--test-sessions", "post")
    assert places(fold("out.h5").test, 0) == {"ses-post"}


def test_a_strong_evoked_response_is_not_taken_for_a_copy(pada):
    rng = np.random.default_rng(0)
    write_npz("a.npz", X=rng.standard_normal((3, 200)) + 1e-3 * rng.standard_normal((12, 3, 200)))
    pada("preprocess", "a.npz", "out.h5")
    assert len(fold("out.h5").labels) == 12
