import numpy as np
import pytest

import padacli
from tests.helpers import fold, rows


def test_a_dataset_and_a_run_give_what_the_commands_do(pada, dataset):
    pada("train", dataset, "--model", "pada-plus", "--epochs", "2", "--seeds", "3,4", "--subjects", "2", "--out", "run")
    pada("evaluate", "run")
    own, run = padacli.open_dataset(str(dataset)).fold("2"), padacli.load_run("run")
    np.testing.assert_array_equal(own.train.X, fold(dataset, "sub-02").train.X)
    assert (own.classes, own.sfreq, len(run.keys)) == (["left_hand", "right_hand"], 125, 1)
    stored = [float(row["p_left_hand"]) for row in rows("run/predictions.csv") if row["seed"] == "4"]
    np.testing.assert_allclose(run.model("sub-02", seed=4).probabilities(own.test.X.astype(float))[:, 0], stored)

    for wrong, message in (({"seed": 0}, "has seeds 3, 4"), ({"fold": 1}, "has folds 0"), ({"task": "x"}, "unknown")):
        with pytest.raises(padacli.PadaError, match=message):
            run.model("2", **wrong)
    with pytest.raises(padacli.PadaError, match="no subject 1"):
        run.model("1")
    with pytest.raises(padacli.PadaError, match=r"\(trials, 16, 500\)"):
        run.model("2").probabilities(own.test.X[..., :400])
