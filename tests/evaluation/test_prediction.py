from pathlib import Path

import numpy as np
import pytest

from padacli.recordings.simulate import simulate_run, write_edf
from tests.helpers import NAMES, rows, write_npz


@pytest.fixture
def trained(pada, dataset):
    pada("train", dataset, "--model", "ts-lr", "--out", "run")


def test_raw_files_give_evaluates_predictions(pada, trained, cohort):
    pada("evaluate", "run")
    pada("predict", "run", cohort)
    again = {(row["subject"], row["trial"]): float(row["p_left_hand"]) for row in rows("predictions.csv")}
    for row in rows("run/predictions.csv"):
        assert again[row["subject"], row["trial"]] == pytest.approx(float(row["p_left_hand"]), abs=1e-4)
    assert "--overwrite" in pada("predict", "run", cohort / "sub-02", status=1).err


def test_an_unlabelled_recording_with_other_rate_and_channel_order(pada, trained):
    made = simulate_run(9, 20, sfreq=500, suppression=0.6)
    signals, cues = (made.brain + made.blinks)[::-1], [(at, "go") for at, _ in made.cues]
    write_edf(Path("new.edf"), signals, NAMES[::-1], 500, cues)
    assert "--subject" in pada("predict", "run", "new.edf", status=2).err
    assert "--cues; the markers are go ×20" in pada("predict", "run", "new.edf", "--subject", "1", status=1).err
    pada("predict", "run", "new.edf", "--subject", "1", "--cues", "go")
    found = rows("predictions.csv")
    assert {row["true"] for row in found} == {""}
    assert np.mean([row["predicted"] == name for row, (_, name) in zip(found, made.cues, strict=True)]) > 0.8
    write_edf(Path("new.edf"), signals[1:], NAMES[::-1][1:], 500, cues)
    assert "filled: Oz (20)" in pada("predict", "run", "new.edf", "--subject", "1", "--cues", "go", "--overwrite").err
    write_edf(Path("new.edf"), signals[8:], NAMES[::-1][8:], 500, cues)
    assert "needs C3, Cz" in pada("predict", "run", "new.edf", "--subject", "1", "--cues", "go", status=1).err


def test_cut_trials_without_labels_and_in_another_unit(pada):
    write_npz("S1.npz")
    pada("preprocess", "S1.npz", "data.h5")
    pada("train", "data.h5", "--model", "mdm")
    write_npz("new/S1.npz", 5, y=None)
    pada("predict", "runs/mdm", "new")
    assert len(rows("predictions.csv")) == 5
    write_npz("new/S1.npz", X=1e6 * np.load("S1.npz")["X"])
    assert "12 trials rescaled" in pada("predict", "runs/mdm", "new", "--overwrite").err
    write_npz("new/S1.npz", X=40 * np.load("S1.npz")["X"])
    assert "check its unit" in pada("predict", "runs/mdm", "new", status=1).err


def test_a_dead_channel_is_named_and_filled(pada, dataset, cohort):
    pada("train", dataset, "--model", "pada-plus", "--subjects", "1", "--out", "run")
    made = simulate_run(9, 40, suppression=0.6)
    signals = made.brain + made.blinks
    signals[NAMES.index("C3")] = 12
    write_edf(Path("sub-01.edf"), signals, NAMES, made.sfreq, made.cues)
    assert "dead or missing channels filled: C3 (40)" in pada("predict", "run", "sub-01.edf").err
    assert np.mean([row["predicted"] == row["true"] for row in rows("predictions.csv")]) > 0.8
