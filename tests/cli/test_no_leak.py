"""Nothing about the test trials can reach a model."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from safetensors.numpy import load_file

from padacli.recordings.simulate import simulate_run, write_edf
from tests.helpers import NAMES, fold, rows, simulated_edf


def weights(run):
    return {
        f"{path.relative_to(run)} {name}": array
        for path in Path(run).rglob("*.safetensors")
        for name, array in load_file(path).items()
    }


def assert_identical(first, second):
    assert first and first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def test_changing_the_test_run_changes_nothing_that_was_fitted(pada):
    for folder in ("a", "b"):
        simulated_edf(f"{folder}/S1_run1.edf", seed=1, n_trials=16)
    simulated_edf("a/S1_run2.edf", seed=2)
    other = simulate_run(3, 10)
    signals = 7 * other.brain + 100
    signals[4] = 0
    write_edf(Path("b/S1_run2.edf"), signals, NAMES, 160, other.cues)
    for name in ("a", "b"):
        pada("preprocess", name, f"{name}.h5", "--split", "run")
        for model in ("pada", "matt", "eegnet", "ts-lr", "fbcsp"):
            pada("train", f"{name}.h5", "--model", model, "--epochs", "4", "--out", f"runs-{name}/{model}")
    first, second = fold("a.h5"), fold("b.h5")
    assert first.ica_removed and first.test.X.std() < second.test.X.std() / 2
    assert_identical(*({name: getattr(each, name) for name in ("mean", "std", "cleaning")} for each in (first, second)))
    assert_identical(weights("runs-a"), weights("runs-b"))


def test_training_needs_no_test_group(pada, dataset):
    shutil.copy(dataset, "data.h5")
    with h5py.File("data.h5", "r+") as file:
        for subject in file.values():
            del subject["left_hand-right_hand/0/test"]
    pada("train", "data.h5", "--epochs", "2", "--out", "blind")
    pada("train", dataset, "--epochs", "2", "--out", "sighted")
    assert_identical(weights("blind"), weights("sighted"))
    assert "has no test trials" in pada("evaluate", "blind", status=1).err


@pytest.mark.parametrize("model", ["pada", "ts-lr"])
def test_true_labels_are_decoded_and_shuffled_ones_are_not(pada, dataset, model):
    shutil.copy(dataset, "shuffled.h5")
    rng = np.random.default_rng(0)
    with h5py.File("shuffled.h5", "r+") as file:
        for labels in (
            subject[f"left_hand-right_hand/0/{side}/y"] for subject in file.values() for side in ("train", "test")
        ):
            labels[...] = rng.permutation(labels[()])
    accuracy = {}
    for run, data in (("true", dataset), ("shuffled", "shuffled.h5")):
        pada("train", data, "--model", model, "--epochs", "60", "--out", run, "--jobs", "1")
        pada("evaluate", run)
        accuracy[run] = np.mean([float(row["accuracy"]) for row in rows(f"{run}/scores.csv")])
    assert accuracy["true"] > 0.75
    assert abs(accuracy["shuffled"] - 0.5) < 0.17  # the 99 % range of 60 guesses


@pytest.mark.slow
def test_the_same_seed_gives_the_same_numbers_however_the_work_is_shared(pada, cohort):
    pada("preprocess", cohort, "all.h5", "--window", "0,1")
    pada("train", "all.h5", "--epochs", "340", "--out", "together", "--jobs", "2")
    for shard in (2, 1):
        pada("preprocess", cohort, f"{shard}.h5", "--shard", f"{shard}/2", "--window", "0,1")
        pada("train", f"{shard}.h5", "--epochs", "340", "--out", "apart", "--jobs", "1")
    assert_identical(weights("together"), weights("apart"))
    pada("evaluate", "together", "apart")
    pada("noise-test", "together", "apart")
    for table in ("scores.csv", "predictions.csv", "noise.csv"):
        assert rows(f"together/{table}") == rows(f"apart/{table}")
