import json
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.helpers import COMMAND, files_in, layout, rows, write_npz

SCORE_COLUMNS = "model subject task fold seed n_correct n_test accuracy balanced_accuracy kappa auc".split()


@pytest.fixture
def runs(pada, dataset):
    shutil.copy(dataset, "data.h5")
    pada("train", "data.h5", "--epochs", "3", "--seeds", "0,1")
    pada("train", "data.h5", "--model", "ts-lr", "--epochs", "3")


@pytest.mark.slow
def test_real_recordings_through_the_installed_command(real):
    steps = (
        ["preprocess", real / "physionet64", "out.h5"],
        ["train", "out.h5", "--epochs", "5"],
        ["train", "out.h5", "--model", "ts-lr"],
        ["evaluate"],
        ["noise-test", "--levels", "0,0.2,0.5"],
        ["stats"],
    )
    for step in steps:
        done = subprocess.run([COMMAND, *step], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
    hands, feet = "imagined-left-right", "imagined-fists-feet"
    assert {name: set(tasks) for name, tasks in layout("out.h5").items()} == {
        "S001": {hands, feet},
        "S002": {hands},
        "S004": {hands},
    }
    assert [(row["task"], row["n"]) for row in rows("stats.csv")] == [(feet, "1"), (hands, "3")]
    assert "out of reach" in done.stdout


def test_demo(pada):
    assert "simulated" in pada("demo").out
    assert len(list(Path("pada-demo/raw").rglob("*.edf"))) == 12
    assert np.mean([float(row["accuracy"]) for row in rows("pada-demo/runs/pada/scores.csv")]) > 0.75
    assert rows("pada-demo/stats.csv")[0]["n"] == "6"
    assert "not an earlier demo" in pada("demo", "pada-demo/raw", status=1).err


def test_tables_agree_with_each_other(pada, runs):
    shown = pada("evaluate").out
    pada("noise-test", "--levels", "0,0.2,3")
    pada("stats")
    scores, predictions, noise = (rows(f"runs/pada/{name}.csv") for name in ("scores", "predictions", "noise"))
    assert list(scores[0]) == SCORE_COLUMNS and list(noise[0]) == [*SCORE_COLUMNS, "kind", "level", "repeat"]
    assert len(scores) == 6 and len(noise) == 6 * 3 * 5 and "chance threshold" in shown and "true \\ predicted" in shown
    for score in scores:

        def own(table, score=score):
            return [row for row in table if (row["subject"], row["seed"]) == (score["subject"], score["seed"])]

        assert sum(row["true"] == row["predicted"] for row in own(predictions)) == int(score["n_correct"])
        assert all(float(row[f"p_{row['predicted']}"]) >= 0.5 for row in own(predictions))
        assert sum(int(row["count"]) for row in own(rows("runs/pada/confusion.csv"))) == int(score["n_test"])
        assert [row for row in own(noise) if float(row["level"]) == 0] == [
            score | {"kind": "white", "level": "0.0", "repeat": str(repeat)} for repeat in range(5)
        ]
        assert len({row["auc"] for row in own(noise) if row["level"] == "3.0"}) > 1

    (result,) = rows("stats.csv")
    assert (
        list(result)
        == "task reference model n mean_diff ci_low ci_high p p_holm rank_biserial wins ties losses".split()
    )
    assert (result["reference"], result["model"], result["n"]) == ("pada", "ts-lr", "3")

    def difference(table, keep=lambda row: True):
        means = [
            np.mean([float(row["accuracy"]) for row in rows(f"runs/{run}/{table}") if keep(row)])
            for run in ("pada", "ts-lr")
        ]
        return pytest.approx(means[0] - means[1])

    assert float(result["mean_diff"]) == difference("scores.csv")
    pada("stats", "--level", "3", "--reference", "ts-lr")
    assert -float(rows("stats.csv")[0]["mean_diff"]) == difference("noise.csv", lambda row: row["level"] == "3.0")
    assert json.loads(Path("stats.csv.json").read_text())["compared"]["pada"]["settings"]["train"]["epochs"] == 3


def test_every_model_meets_the_same_noise_of_the_stated_size(pada, runs, monkeypatch):
    from padacli.decoder import Decoder

    seen, probabilities = [], Decoder.probabilities
    monkeypatch.setattr(
        Decoder, "probabilities", lambda self, trials: seen.append(trials.X) or probabilities(self, trials)
    )
    for kind, share_in_band in (("white", 34 / 62.5), ("in-band", 1)):
        seen.clear()
        pada("noise-test", "--levels", "0.5", "--repeats", "1", "--kind", kind, "--jobs", "1")
        noises = [noisy - clean for clean, noisy in zip(seen[::2], seen[1::2], strict=True)]
        first_subject, second_subject = [noises[0], noises[1], noises[6]], noises[2]  # two seeds, then ts-lr
        assert all(np.array_equal(each, noises[0]) for each in first_subject) and not np.allclose(
            second_subject, noises[0]
        )
        assert noises[0].std() == pytest.approx(0.5, rel=0.01)
        power, hz = (np.abs(np.fft.rfft(noises[0])) ** 2).mean((0, 1)), np.fft.rfftfreq(500, 1 / 125)
        assert power[(hz >= 4) & (hz <= 38)].sum() / power.sum() == pytest.approx(share_in_band, abs=0.05)
    assert {row["kind"] for row in rows("runs/pada/noise.csv")} == {"white", "in-band"}


def test_a_repeated_command_redoes_nothing_and_completes_what_is_missing(pada, runs, cohort):
    lost = next(Path("runs/pada").rglob("*.safetensors"))
    content = lost.read_bytes()
    lost.unlink()
    assert lost.parts[3] in pada("evaluate", "runs/pada", status=1).err
    assert "Trained 1 pada" in pada("train", "data.h5", "--epochs", "3", "--seeds", "0,1").out
    assert lost.read_bytes() == content
    before = {path: Path(path).stat().st_mtime_ns for path in files_in()}
    assert "up to date" in pada("preprocess", cohort, "data.h5", "--band", "4,38", "--sfreq", "125").out
    assert "Trained 0" in pada("train", "data.h5", "--model", "ts-lr").out
    assert {path: Path(path).stat().st_mtime_ns for path in files_in()} == before


def test_a_run_follows_its_dataset_and_refuses_a_changed_one(pada, runs):
    Path("moved").mkdir()
    shutil.move("runs", "moved")
    assert "is gone" in pada("evaluate", "moved/runs", status=1).err
    pada("train", "data.h5", "--model", "ts-lr", "--out", "moved/runs/ts-lr")
    pada("evaluate", "moved/runs/ts-lr")
    shutil.move("data.h5", "moved")
    pada("evaluate", "moved/runs/pada")
    with h5py.File("moved/data.h5", "r+") as file:
        file["sub-02/left_hand-right_hand/0/test/X"][0, 0, 0] += 1
    message = pada("evaluate", "moved/runs/pada", status=1).err
    assert "sub-02" in message and "has changed" in message


def test_stats_refuses_missing_subjects_and_stale_scores_by_name(pada, runs):
    assert "pada evaluate" in pada("stats", status=1).err
    pada("train", "data.h5", "--model", "ts-lr", "--set", "input_filter=no", "--subjects", "1,3", "--out", "runs/two")
    pada("evaluate")
    assert "sub-02" in pada("stats", status=1).err and not Path("stats.csv").exists()
    pada("stats", "--subjects", "sub-01,sub-03", "--reference", "two")
    assert [(row["reference"], row["model"], row["n"]) for row in rows("stats.csv")] == [
        ("two", "pada", "2"),
        ("two", "ts-lr", "2"),
    ]
    assert "--levels 0.5" in pada("stats", "--level", "0.5", status=1).err
    pada("train", "data.h5", "--epochs", "2", "--overwrite")
    assert len(list(Path("runs/pada").rglob("*.safetensors"))) == 3
    assert "older than" in pada("stats", status=1).err


def test_names_stay_text_and_inside_the_run(pada):
    names = ["=1+1", "../up", "<b>x</b>", "张三", "'quoted"]
    for index in range(len(names)):
        write_npz(f"raw/{index}.npz", seed=index, y=np.array(["@a", "-b"] * 6))
    Path("who.csv").write_text("path,subject\n" + "\n".join(f"{i}.npz,{name}" for i, name in enumerate(names)), "utf-8")
    pada("preprocess", "raw", "out.h5", "--set", "manifest=who.csv")
    for run in ("a", "b"):
        pada("train", "out.h5", "--model", "ts-lr", "--out", f"runs/{run}")
    pada("evaluate")
    pada("stats", "--subjects", "=1+1,'quoted")
    assert len(list(Path("runs/a/models").glob("*/*/*.safetensors"))) == 5 and rows("stats.csv")[0]["n"] == "2"
    cells = {cell for row in rows("runs/a/predictions.csv") for cell in row.values()}
    assert {"'=1+1", "'@a", "<b>x</b>", "张三"} <= cells and not any(cell.startswith(("=", "@", "-")) for cell in cells)


@pytest.mark.parametrize("arguments", [["--help"], ["stats"]])
def test_light_commands_import_neither_torch_nor_mne(pada, runs, arguments):
    pada("evaluate")
    check = f"import sys, padacli.cli as c; assert not (c.call({arguments}) or {{'torch', 'mne'}} & set(sys.modules))"
    subprocess.run([sys.executable, "-c", check], check=True, capture_output=True)


def test_overwriting_drops_the_models_of_a_subject_who_left_the_dataset(pada, cohort):
    for excluded in ("sub-03", "sub-02,sub-03"):
        pada("preprocess", cohort, "data.h5", "--set", f"exclude={excluded}", "--no-ica", "--overwrite")
        pada("train", "data.h5", "--model", "mdm", "--overwrite")
    pada("evaluate")
    assert [row["subject"] for row in rows("runs/mdm/scores.csv")] == ["sub-01"]
