"""No call loses work that lies outside it, and no result outlives what made it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from padacli.storage.claims import claiming
from padacli.training import fits
from tests.helpers import files_in, layout, rows, write_npz

STUDY = ("run", "study.yaml", "raw", "out")
TRAIN = ("train", "data.h5", "--model", "mdm")


@pytest.fixture(autouse=True)
def recordings(empty_folder_and_no_network, monkeypatch):
    for number in (1, 2, 3):
        write_npz(f"raw/S{number}.npz", 16, seed=number, ch_names=["C3", "Cz", "C4"])
    Path("study.yaml").write_text("models: [mdm, ts-lr]\nlevels: 0\nrepeats: 1\n")
    # Figures take seconds, and nothing here looks at them.
    monkeypatch.setattr("padacli.study.conclusion.write_report", lambda *arguments, **options: [])


def contents(pattern="*.safetensors"):
    return {path.as_posix(): path.read_bytes() for path in Path().rglob(pattern)}


def scored(run="runs/mdm", column="subject"):
    return sorted({row[column] for row in rows(f"{run}/scores.csv")})


@pytest.mark.parametrize("narrowed", [("raw", "out", "--subjects", "1"), ("raw/S1.npz", "out")])
def test_a_study_on_one_subject_keeps_the_others(pada, narrowed):
    pada(*STUDY)
    before = contents() | contents("*.h5")
    pada("run", "study.yaml", *narrowed)
    assert "also holds S2, S3" in pada("run", "study.yaml", *narrowed, "--set", "band=8,30", status=1).err
    assert "also holds S2, S3" in pada("run", "study.yaml", *narrowed, "--set", "whiten=true", status=1).err
    assert contents() | contents("*.h5") == before and scored("out/runs/mdm") == ["S1", "S2", "S3"]


def test_a_study_pointed_at_other_people_removes_nobody(pada):
    pada(*STUDY)
    for name in ("P1", "P2"):
        write_npz(f"elsewhere/{name}.npz", seed=9)
    assert "--overwrite" in pada("run", "study.yaml", "elsewhere", "out", status=1).err
    assert list(layout("out/data.h5")) == ["S1", "S2", "S3"]


@pytest.mark.parametrize("part", [("data.h5", "--subjects", "1"), ("data.h5", "--shard", "1/3"), ("first.h5",)])
def test_overwriting_a_part_keeps_the_rest_and_the_mix_is_not_scored(pada, part):
    pada("preprocess", "raw", "data.h5")
    pada("preprocess", "raw", "first.h5", "--shard", "1/3")
    pada(*TRAIN)
    others = {path: content for path, content in contents().items() if "S1" not in path}
    pada("train", *part, "--model", "mdm", "--set", "whiten=true", "--overwrite")
    assert len(others) == 2 and others.items() <= contents().items()
    assert "mixes models" in pada("evaluate", status=1).err
    assert "Trained 2 " in pada(*TRAIN, "--set", "whiten=true", "--overwrite").out
    pada("evaluate")


def test_a_typo_in_an_override_costs_nothing(pada):
    pada(*STUDY)
    before = contents()
    assert "C33" in pada(*STUDY, "--set", "overrides={S2: {bad_channels: [C33]}}", status=1).err
    assert contents() == before and "S2" in layout("out/data.h5")
    assert scored("out/runs/mdm") == ["S1", "S3"]
    assert "trained" not in pada(*STUDY).out
    assert contents() == before and scored("out/runs/mdm") == ["S1", "S2", "S3"]


def test_an_interrupted_overwrite_resumes(pada, monkeypatch):
    pada("preprocess", "raw", "data.h5")
    pada(*TRAIN)
    saved = []

    def interrupted_at_the_third(path, *rest, write=fits.write_model_file):
        saved.append(path.parts[3])
        if len(saved) == 3:
            raise KeyboardInterrupt
        write(path, *rest)

    monkeypatch.setattr(fits, "write_model_file", interrupted_at_the_third)
    again = (*TRAIN, "--set", "whiten=true", "--overwrite", "--jobs", "1")
    assert "resume" in pada(*again, status=130).err
    pada(*again)
    assert saved == ["S1", "S2", "S3", "S3"]
    assert "Trained 3 " in pada(*again).out


def test_two_calls_cannot_write_different_things_to_one_output(pada):
    pada("preprocess", "raw", "data.h5")
    with claiming(Path("run"), Path("run"), "another model"), claiming(Path("data.h5"), Path()):
        assert "another call is writing" in pada(*TRAIN, "--out", "run", status=1).err
        assert "another call is writing" in pada("preprocess", "raw", "data.h5", status=1).err
    killed = "import os, pathlib, padacli.storage.claims as c; p = pathlib.Path('run'); "
    subprocess.run(
        [sys.executable, "-c", killed + "held = c.claiming(p, p); held.__enter__(); os._exit(0)"], check=True
    )
    assert len(files_in("run")) == 1
    pada(*TRAIN, "--out", "run")
    assert len(files_in("run")) == 3


def test_an_output_that_cannot_be_written_shows_before_any_training(pada, monkeypatch):
    pada("preprocess", "raw", "data.h5")
    monkeypatch.setattr(fits, "fit", None)
    assert "cannot be written" in pada(*TRAIN, "--out", "data.h5/run", status=1).err


def test_scores_of_trials_that_have_changed_are_not_compared(pada):
    pada("preprocess", "raw", "data.h5")
    for model in ("mdm", "ts-lr"):
        pada("train", "data.h5", "--model", model)
    pada("evaluate")
    shutil.copytree(".", "../copy", copy_function=shutil.copy)
    pada("stats", "../copy/runs", "--out", "../copy/stats.csv")
    shutil.rmtree("../copy")
    pada("preprocess", "raw", "data.h5", "--train-trials", "4", "--overwrite")
    pada(*TRAIN, "--overwrite")
    pada("evaluate", "runs/mdm")
    assert "has changed since runs/ts-lr was trained" in pada("stats", status=1).err
    assert "has changed since runs/ts-lr was trained" in pada("report", status=1).err
    assert not files_in("report-figures") and not Path("stats.csv").exists()


def test_a_model_is_stale_once_those_it_learnt_from_have_changed(pada):
    pada("preprocess", "raw", "data.h5")
    pada(*TRAIN, "--protocol", "loso", "--subjects", "1")
    pada("evaluate")
    write_npz("raw/S3.npz", 16, seed=7, ch_names=["C3", "Cz", "C4"])
    pada("preprocess", "raw", "data.h5", "--overwrite")
    assert "has changed" in pada("evaluate", status=1).err


def test_an_edited_plug_in_is_not_run_with_its_old_weights(pada, monkeypatch):
    def install(sign, comment=""):
        Path("lab_layers.py").write_text(
            "from torch import nn\n"
            f"class Net(nn.Linear):{comment}\n"
            f"    def forward(self, trials): return {sign}super().forward(trials.std(-1))\n"
        )
        for name in ("lab_layers", "lab_nets"):
            monkeypatch.delitem(sys.modules, name, raising=False)

    Path("lab_nets.py").write_text(
        "from padacli.models.registry import Model, Recipe\n"
        "from lab_layers import Net\n"
        "NET = Model(lambda shape, _: Net(shape.n_channels, shape.n_classes), Recipe(1, 8, 1e-3))\n"
    )
    Path("lab-1.dist-info").mkdir()
    Path("lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    Path("lab-1.dist-info/entry_points.txt").write_text("[padacli.models]\nnet = lab_nets:NET\n")
    monkeypatch.syspath_prepend(Path.cwd())
    install("")
    pada("preprocess", "raw", "data.h5", "--subjects", "1")
    pada("train", "data.h5", "--model", "net")
    install("", "  # a remark")
    assert "Trained 0" in pada("train", "data.h5", "--model", "net").out
    install("-")
    assert "another version of the code" in pada("train", "data.h5", "--model", "net", status=1).err
    assert "the code of net has changed" in pada("evaluate", status=1).err
    pada("train", "data.h5", "--model", "net", "--overwrite")
    pada("evaluate")


def test_a_study_leaves_no_old_table_beside_its_new_results(pada):
    pada(*STUDY, "--controls")
    assert str(Path("raw/S1.npz")) not in Path("out/runs/mdm/controls.csv").read_text()
    assert "a recording: has no eye channel" in Path("out/runs/mdm/controls.csv").read_text()
    pada(*STUDY, "--models", "mdm", "--set", "whiten=true")
    assert not Path("out/stats.csv").exists() and not Path("out/runs/mdm/controls.csv").exists()


def test_overwriting_with_other_seeds_replaces_the_old_ones(pada):
    pada("preprocess", "raw", "data.h5")
    pada(*TRAIN, "--seeds", "0,1,2")
    for seeds in ("1,5", "5"):
        pada(*TRAIN, "--seeds", seeds, "--overwrite")
        pada("evaluate")
        assert scored(column="seed") == seeds.split(",")


def test_a_subject_who_has_left_the_dataset_is_named_and_not_scored(pada):
    pada("preprocess", "raw", "data.h5")
    pada(*TRAIN)
    Path("raw/S3.npz").unlink()
    assert "holds S3" in pada("preprocess", "raw", "data.h5", status=1).err
    pada("preprocess", "raw", "data.h5", "--overwrite")
    assert "S3" in pada(*TRAIN).err and "S3" in pada("evaluate").err
    assert scored() == ["S1", "S2"] and len(contents()) == 3
    assert "Trained 0" in pada(*TRAIN, "--overwrite").out and len(contents()) == 2


@pytest.mark.parametrize(("step", "lacking"), [("classifier", "ridge"), ("input_filter", "enabled")])
def test_a_stored_model_takes_nothing_from_todays_defaults(pada, step, lacking):
    pada("preprocess", "raw", "data.h5", "--subjects", "1")
    pada("train", "data.h5", "--epochs", "1")
    (path,) = contents()
    with safe_open(path, "numpy") as file:
        about = json.loads(file.metadata()["pada"])
    settings = next(each for each in about["steps"] if each["step"] == step)
    del (settings["settings"]["pada"] if step == "classifier" else settings)[lacking]
    save_file({name: array.copy() for name, array in load_file(path).items()}, path, {"pada": json.dumps(about)})
    assert lacking in pada("evaluate", status=1).err
