"""Training on several subjects: loso, pooled, cohort and --from."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from padacli.recordings.simulate import simulate_run, write_edf
from padacli.storage.dataset import Dataset
from padacli.storage.run import Run
from padacli.training.pooling import load_pool
from tests.cli.test_no_leak import assert_identical, weights
from tests.helpers import NAMES, fold, rows, write_npz

OWN = "sub-01/left_hand-right_hand/0"
AS_THE_BASE = ("--band", "4,38", "--sfreq", "125")


def accuracy(run):
    return np.mean([float(row["accuracy"]) for row in rows(f"{run}/scores.csv")])


def newcomer(name, names=NAMES, rename=None):
    made = simulate_run(77, 40, suppression=0.6)
    cues = [(at, (rename or {}).get(marker, marker)) for at, marker in made.cues]
    write_edf(Path(f"new/{name}.edf"), made.brain[[NAMES.index(each) for each in names]], names, made.sfreq, cues)


@pytest.fixture(scope="module")
def pooled(pada, dataset, tmp_path_factory):
    run = tmp_path_factory.mktemp("pooled") / "run"
    pada("train", dataset, "--model", "pada-plus", "--protocol", "pooled", "--out", run)
    return run


def test_loso_learns_from_the_others_and_nothing_from_the_tested_subject(pada, dataset):
    shutil.copy(dataset, "changed.h5")
    with h5py.File("changed.h5", "r+") as file:
        for name in ("train/X", "test/X", "mean", "std"):
            file[OWN][name][...] = 3 * file[OWN][name][()][::-1]
        file[OWN]["train/y"][...] = 1 - file[OWN]["train/y"][()]
    for data, run in ((dataset, "a"), ("changed.h5", "b")):
        pada("train", data, "--protocol", "loso", "--epochs", "3", "--subjects", "1", "--out", run)
    assert_identical(*({name: array for name, array in weights(run).items() if " weights/" in name} for run in "ab"))

    pada("train", dataset, "--protocol", "loso", "--model", "ts-lr")
    assert "saw nothing, though ICA was fitted on their unlabelled" in pada("evaluate").out
    assert accuracy("runs/ts-lr-loso") > 0.75
    assert json.loads(Path("runs/ts-lr-loso/scores.csv.json").read_text())["saw_of_tested_subject"]
    assert {(each.n_train, each.n_from_others) for each in Run(Path("runs/ts-lr-loso")).records().values()} == {(0, 80)}


@pytest.mark.parametrize("model", ["pada-plus", "pada", "eegnet", "ts-lr"])
@pytest.mark.parametrize("protocol", ["cohort", "pooled"])
def test_nothing_comes_from_the_tested_subjects_test_trials(pada, dataset, protocol, model):
    shutil.copy(dataset, "changed.h5")
    with h5py.File("changed.h5", "r+") as file:
        file[OWN]["test/X"][...] = 3 * file[OWN]["test/X"][()][:, ::-1]
        file[OWN]["test/y"][...] = 1 - file[OWN]["test/y"][()]
    options = ("--model", model, "--protocol", protocol, "--epochs", "1", "--shard", "1/3")
    for data, run in ((dataset, "a"), ("changed.h5", "b")):
        pada("train", data, *options, "--out", run)
    scored = [{name: array for name, array in weights(run).items() if "all_trials" not in name} for run in "ab"]
    assert_identical(*scored)
    assert any("personal/weight" in name for name in weights("a")) == (protocol == "cohort")


def test_cohort_decodes_holds_groups_out_and_resumes(pada, dataset, cohort):
    train = ("train", dataset, "--model", "pada-plus", "--protocol", "cohort", "--set", "groups=2", "--jobs", "1")
    pada(*train)
    run = Run(Path("runs/pada-plus-cohort"))
    assert [list(base.subjects) for base in run.pretrained_records().values()] == [["sub-02"], ["sub-01", "sub-03"]]
    assert "in calibration only" in pada("evaluate").out and accuracy(run.folder) > 0.85

    before, stamps = weights(run.folder), [path.stat().st_mtime_ns for path in run.pretrained_records()]
    next(iter(run.records())).unlink()
    assert "Trained 1 " in pada(*train).out
    assert stamps == [path.stat().st_mtime_ns for path in run.pretrained_records()]
    assert_identical(before, weights(run.folder))

    pada("predict", run.folder, cohort)
    again = {(row["subject"], row["trial"]): float(row["p_left_hand"]) for row in rows("predictions.csv")}
    for row in rows(run.folder / "predictions.csv"):
        assert again[row["subject"], row["trial"]] == pytest.approx(float(row["p_left_hand"]), abs=1e-4)
    pada("report")
    assert "one of 2 groups" in (page := Path("report.html").read_text("utf-8")) and "mirrored" in page


def test_cohort_works_with_every_test_group_deleted_and_shares_bases_between_folds(pada, cohort):
    pada("preprocess", cohort, "data.h5", "--split", "kfold", "--folds", "2", "--no-ica", "--window", "1,2")
    with h5py.File("data.h5", "r+") as file:
        for subject in file.values():
            for each in subject["left_hand-right_hand"].values():
                del each["test"]
    pada("train", "data.h5", "--model", "mdm", "--protocol", "cohort", "--out", "run")
    assert (len(Run(Path("run")).pretrained_records()), len(Run(Path("run")).records())) == (3, 6)


def test_a_pooled_run_is_one_model_of_the_subjects_named(pada, dataset):
    train = ("train", dataset, "--model", "ts-lr", "--protocol", "pooled", "--out", "run")
    pada(*train, "--subjects", "1,2")
    for_others, scored = Run(Path("run")).pretrained_records().values()
    assert (list(scored.subjects), scored.sizes) == (["sub-01", "sub-02"], [20, 20])
    refusal = pada("train", dataset, "--from", "run", "--out", "new", status=1).err
    assert "sub-01" in refusal and "model was trained on this subject" in refusal
    assert [each.subject for each in Run(Path("new")).records().values()] == ["sub-03"]
    (newest,) = Run(Path("new")).records().values()
    assert (newest.pretrained_key, newest.n_from_others) == (for_others.key, 80)

    assert "pretrained on other subjects" in pada(*train, "--subjects", "3", status=1).err
    assert "also serves sub-02" in pada(*train, "--subjects", "1", "--overwrite", status=2).err
    pada(*train, "--overwrite")
    assert len({each.pretrained_key for each in Run(Path("run")).records().values()}) == 1


def test_a_study_keeps_its_models_when_bases_are_deleted_and_can_start_from_a_base(pada, cohort):
    Path("pool.yaml").write_text("models: mdm\nprotocol: pooled\nlevels: 0\nica: no\nwindow: [1, 2]")
    pada("run", "pool.yaml", cohort, "out")
    before = weights("out/runs/mdm-pooled")
    shutil.rmtree("out/runs/mdm-pooled/bases")
    pada("run", "pool.yaml", cohort, "out")
    assert_identical(before, weights("out/runs/mdm-pooled"))

    newcomer("S9")
    for text in ("base: ../out/runs/mdm-pooled", "models: {mdm: {base: ../out/runs/mdm-pooled}}"):
        Path("new/study.yaml").write_text(f"{text}\nlevels: 0\nica: no\nwindow: [1, 2]")
        pada("run", "new/study.yaml", "new", "later")
        assert accuracy("later/runs/mdm-calibrated") > 0.6


@pytest.mark.parametrize(
    ("names", "events"),
    [
        (NAMES, "left_hand,right_hand"),
        (NAMES[::-1], "Right_Hand,left_hand"),
        ([name for name in NAMES if name not in ("Pz", "T7")], "left_hand,right_hand"),
    ],
)
def test_a_new_subject_is_calibrated_whatever_the_order_of_channels_and_classes(pada, pooled, names, events):
    newcomer("S9", names)
    pada("preprocess", "new", "new.h5", *AS_THE_BASE, "--train-trials", "4", "--events", events)
    # Without freedom, all that it knows of the classes comes from the base.
    pada("train", "new.h5", "--from", pooled, "--set", "calibration=0", "--epochs", "5")
    pada("evaluate")
    assert accuracy("runs/pada-plus-calibrated") > 0.85


def test_calibration_refuses_what_does_not_suit_the_base(pada, pooled, cohort, dataset):
    def refusal(*options, status=1, train=()):
        pada("preprocess", "new", "new.h5", "--overwrite", "--no-ica", *options)
        return pada("train", "new.h5", "--from", pooled, *train, status=status).err

    newcomer("S9")
    assert "--band 4,38 --window 0,4 --sfreq 125" in refusal()
    assert "reference=average" in refusal(*AS_THE_BASE, "--set", "reference=average")
    assert "name them alike" in refusal(*AS_THE_BASE, "--events", "a=left_hand,b=right_hand")
    assert "too much to interpolate" in refusal(*AS_THE_BASE, "--set", "channels=C3,Cz,C4")
    assert "model pada-plus, not matt" in refusal(*AS_THE_BASE, train=("--model", "matt"), status=2)
    assert "has seeds 0, not 1" in refusal(*AS_THE_BASE, train=("--seeds", "1"), status=2)
    assert "itself" in refusal(*AS_THE_BASE, train=("--out", pooled, "--overwrite"), status=2)
    shutil.copy(next((cohort / "sub-02").iterdir()), "new/S9.edf")
    assert "shares a recording with sub-02" in refusal(*AS_THE_BASE)
    pada("train", dataset, "--model", "mdm", "--out", "plain")
    assert "no model of this subject" in pada("train", "new.h5", "--from", "plain", status=1).err
    assert "--protocol pooled" in pada("train", "new.h5", "--from", "absent", status=1).err


def test_loso_scales_by_the_training_subjects_and_matches_channels_by_name(pada):
    rng = np.random.default_rng(0)
    for number, (names, size) in enumerate([("C3 Cz C4", 1), ("C4 Pz C3", 2), ("C3 C4 Cz", 5)]):
        write_npz(
            f"raw/S{number}.npz", X=size * rng.standard_normal((12, 3, 200)) * [[1], [2], [3]], ch_names=names.split()
        )
    pada("preprocess", "raw", "data.h5")
    data = Dataset(Path("data.h5"))
    *others, tested = data.fold_keys()
    pool = load_pool(dict.fromkeys(others, data), with_test=False, one_scale=True)

    def recorded(subject, side):
        found = fold("data.h5", subject)
        signals = getattr(found, side).X * found.std[:, None] + found.mean[:, None]
        return signals[:, [found.channels.index(name) for name in ("C3", "C4")]]

    together = np.concatenate([recorded("S0", "train"), recorded("S1", "train")])
    mean, std = together.mean((0, 2), keepdims=True), together.std((0, 2), keepdims=True)
    np.testing.assert_allclose(pool.trials.X, (together - mean) / std, atol=1e-4)
    adapted = pool.channel_map.fit(data.trials(tested, "train")).transform(data.trials(tested, "test")).X
    np.testing.assert_allclose(adapted, (recorded("S2", "test") - mean) / std, atol=1e-4)


def test_one_subjects_bad_channel_does_not_cost_the_cohort_that_channel(pada):
    names = ["C3", "Cz", "C4", "Fz", "Pz"]
    for number in range(5):
        write_npz(f"raw/S{number}.npz", seed=number, shape=(5, 200), ch_names=names)
    pada("preprocess", "raw", "data.h5", "--no-ica", "--set", "overrides={S0: {bad_channels: Cz}}")
    data = Dataset(Path("data.h5"))
    pool = load_pool(dict.fromkeys(data.fold_keys(), data), with_test=True, one_scale=False)
    assert sorted(pool.trials.channels) == sorted(names)
    first = pool.trials.X[:12]
    np.testing.assert_allclose(first[:, pool.trials.channels.index("Cz")], first[:, :4].mean(1), atol=0.05)


@pytest.mark.parametrize("protocol", ["loso", "cohort", "pooled"])
def test_one_recording_under_two_names_and_a_lone_subject_are_refused(pada, protocol):
    for name in ("S1", "S2"):
        write_npz(f"raw/{name}.npz")
    pada("preprocess", "raw", "twins.h5")
    assert "shares a recording" in pada("train", "twins.h5", "--protocol", protocol, "--model", "mdm", status=1).err
    if protocol != "pooled":
        pada("preprocess", "raw/S1.npz", "one.h5")
        assert "no other subject" in pada("train", "one.h5", "--protocol", protocol, "--model", "mdm", status=1).err


def test_a_shards_file_alone_is_not_taken_for_the_cohort(pada, cohort):
    for shard in (1, 2):
        pada("preprocess", cohort, f"{shard}.h5", "--shard", f"{shard}/2", "--no-ica", "--window", "1,2")
    options = ("--model", "mdm", "--protocol", "cohort", "--out", "run")
    assert "pass all the files" in pada("train", "1.h5", *options, status=2).err
    for shard in (2, 1):
        pada("train", "1.h5", "2.h5", *options, "--shard", f"{shard}/2")
    assert {each.n_from_others for each in Run(Path("run")).records().values()} == {80}
    pada("evaluate", "run")


def test_a_pooled_model_is_calibrated_with_its_own_prior(pada, dataset):
    options = ("--model", "eegnet", "--protocol", "pooled", "--epochs", "1", "--subjects", "1")
    pada("train", dataset, *options, "--out", "pooled")
    pada("train", dataset, "--from", "pooled", "--subjects", "2", "--out", "run")
    (record,) = Run(Path("run")).records().values()
    assert record.settings["train"]["calibration"] == 0.1
