import json
import shutil
from pathlib import Path

import h5py
import numpy as np

from padacli.storage.dataset import Dataset
from padacli.training.protocols import adapt, gather
from tests.cli.test_no_leak import assert_identical, weights
from tests.helpers import fold, rows, write_npz


def test_loso_learns_from_the_others_and_nothing_from_the_tested_subject(pada, dataset):
    shutil.copy(dataset, "changed.h5")
    with h5py.File("changed.h5", "r+") as file:
        own = file["sub-01/left_hand-right_hand/0"]
        for name in ("train/X", "test/X", "mean", "std"):
            own[name][...] = 3 * own[name][()][::-1]
        own["train/y"][...] = 1 - own["train/y"][()]
        del file["sub-02/left_hand-right_hand/0/test"]
    for data, run in ((dataset, "a"), ("changed.h5", "b")):
        pada("train", data, "--protocol", "loso", "--epochs", "3", "--subjects", "1", "--out", run)
    assert_identical(*({name: array for name, array in weights(run).items() if " weights/" in name} for run in "ab"))

    pada("train", dataset, "--protocol", "loso", "--model", "ts-lr")
    assert "saw nothing, though ICA was fitted on their unlabelled" in pada("evaluate").out
    assert np.mean([float(row["accuracy"]) for row in rows("runs/ts-lr-loso/scores.csv")]) > 0.75
    assert json.loads(Path("runs/ts-lr-loso/scores.csv.json").read_text())["saw_of_tested_subject"]


def test_loso_scales_by_the_training_subjects_and_matches_channels_by_name(pada):
    rng = np.random.default_rng(0)
    for number, (names, size) in enumerate([("C3 Cz C4", 1), ("C4 Pz C3", 2), ("C3 C4 Cz", 5)]):
        write_npz(
            f"raw/S{number}.npz", X=size * rng.standard_normal((12, 3, 200)) * [[1], [2], [3]], ch_names=names.split()
        )
    pada("preprocess", "raw", "data.h5")
    data = Dataset(Path("data.h5"))
    tested = data.fold_keys()[2]
    material = gather("loso", dict.fromkeys(data.fold_keys(), data), data.summary(tested), data.trials(tested, "train"))

    def recorded(subject, side):
        found = fold("data.h5", subject)
        return (getattr(found, side).X * found.std[:, None] + found.mean[:, None])[
            :, [found.channels.index(n) for n in ("C3", "C4")]
        ]

    pooled = np.concatenate([recorded("S0", "train"), recorded("S1", "train")])
    mean, std = pooled.mean((0, 2), keepdims=True), pooled.std((0, 2), keepdims=True)
    np.testing.assert_allclose(material.trials, (pooled - mean) / std, atol=1e-4)
    np.testing.assert_allclose(
        adapt(data.trials(tested, "test").X, material.adapter), (recorded("S2", "test") - mean) / std, atol=1e-4
    )
    assert material.saw == "nothing"


def test_loso_refuses_one_recording_under_two_names_and_a_lone_subject(pada):
    for name in ("S1", "S2"):
        write_npz(f"raw/{name}.npz")
    pada("preprocess", "raw", "twins.h5")
    assert "shares a recording" in pada("train", "twins.h5", "--protocol", "loso", "--model", "mdm", status=1).err
    pada("preprocess", "raw/S1.npz", "one.h5")
    assert "no other subject" in pada("train", "one.h5", "--protocol", "loso", "--model", "mdm", status=1).err
