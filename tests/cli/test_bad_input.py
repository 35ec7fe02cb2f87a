"""Each mistake gets one clear message, and leaves no half-written or overwritten file."""

import shlex
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.helpers import files_in, fold, layout, simulated_edf, write_npz


def test_an_empty_or_absent_folder(pada):
    Path("raw").mkdir()
    Path("raw/notes.txt").touch()
    assert "no recordings" in pada("preprocess", "raw", "out.h5", status=1).err
    assert "no such file or folder" in pada("preprocess", "wrong", "out.h5", status=1).err
    assert "pada train" in pada("evaluate", status=1).err
    assert files_in() == ["raw/notes.txt"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[: len(b) // 2],
        lambda b: b.replace(b"\n", b"\r\n"),
        lambda b: b"",
        lambda b: b[300:],
        lambda b: b[:200],
    ],
    ids=["cut short", "line endings", "empty", "no header", "half a header"],
)
def test_a_damaged_edf_fails_alone(pada, damage):
    for number in (1, 2, 3):
        simulated_edf(f"raw/S{number}.edf", seed=number)
    whole = Path("raw/S2.edf").read_bytes()
    Path("raw/S2.edf").write_bytes(damage(whole))
    assert "S2.edf: damaged" in pada("preprocess", "raw/S2.edf", "out.h5", status=1).err
    assert sorted(Path().iterdir()) == [Path("raw")]
    assert "S2.edf: damaged" in pada("preprocess", "raw", "out.h5", status=1).err
    assert list(layout("out.h5")) == ["S1", "S3"]
    Path("raw/S2.edf").write_bytes(whole)
    pada("preprocess", "raw", "out.h5")
    assert list(layout("out.h5")) == ["S1", "S2", "S3"] and files_in() == ["out.h5", *files_in("raw")]


def test_a_missing_class(pada):
    simulated_edf("raw/S1.edf")
    simulated_edf("raw/S2.edf", seed=1, rename={"right_hand": "pause"})
    message = pada("preprocess", "raw", "out.h5", status=1).err
    assert "S2" in message and "class right_hand" in message and "pause ×4" in message
    assert "class feet" in pada("preprocess", "raw/S1.edf", "no.h5", "--events", "left=left_hand,feet=3", status=1).err
    assert files_in() == ["out.h5", *files_in("raw")]


def test_ambiguous_markers_stop_with_a_line_that_works(pada):
    simulated_edf("a.edf", rename={"left_hand": "Stimulus/S  1", "right_hand": "it's b, really"})
    message = pada("preprocess", "a.edf", "out.h5", status=1).err
    assert "Stimulus/S  1 ×4" in message and files_in() == ["a.edf"]
    pada("preprocess", "a.edf", "out.h5", *shlex.split(message[message.index("--events") :]))
    assert len(fold("out.h5").labels) == 8


def test_a_loss_that_is_not_finite(pada, dataset):
    pada("train", dataset, "--epochs", "2", "--subjects", "1")
    before = {path: Path(path).read_bytes() for path in files_in()}
    options = ("--epochs", "9", "--set", "learning_rate=1e30", "--subjects", "1", "--overwrite")
    assert "not finite" in pada("train", dataset, *options, status=1).err
    assert {path: Path(path).read_bytes() for path in files_in()} == before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("preprocess raw out.h5 --bnad 8,30", "--band"),
        ("preproces raw out.h5", "preprocess"),
        ("preprocess raw out.h5 --set sfrek=100", "did you mean 'sfreq'"),
        ("preprocess raw out.h5 --band 30,8", "below the second"),
        ("preprocess raw out.h5 --band 8", "two numbers"),
        ("preprocess raw out.h5 --band 8,nan", "finite"),
        ("preprocess raw out.h5 --sfreq 60", "half of sfreq"),
        ("preprocess raw out.h5 --split sesion", "'session'"),
        ("preprocess raw out.h5 --split kfold --test-sessions 2", "not 'kfold'"),
        ("preprocess raw out.h5 --events left=1", "two classes"),
        ("preprocess raw out.h5 --events left=1,right=S1", "two classes"),
        ("preprocess raw out.h5 --shard 3/2", "I/N"),
        ("preprocess raw out.h5 --subjects 9", "no subject 9"),
        ("preprocess raw out.h5 --pipeline physionett", "did you mean 'physionet'"),
        ("preprocess raw raw/S1.npz --overwrite", ".h5"),
        ("train out.h5 --model tslr", "did you mean 'ts-lr'"),
        ("train out.h5 --set band=8,30", "a preprocess setting"),
        ("train out.h5 --epochs 0", "epochs"),
        ("train out.h5 --set stream1=false", "stream2=false"),
        ("train out.h5 --set patience=3", "validation"),
        ("noise-test --levels 0,-1", "levels"),
    ],
)
def test_a_wrong_call(pada, call, cause):
    write_npz("raw/S1.npz")
    assert cause in pada(*call.split(), status=2).err
    assert files_in() == ["raw/S1.npz"]


def test_existing_outputs_are_kept(pada, cohort, dataset):
    shutil.copy(dataset, "data.h5")
    pada("train", "data.h5", "--epochs", "1")
    pada("train", "data.h5", "--model", "ts-lr")
    pada("evaluate")
    for name in ("mine.h5", "stats.csv", "quality.html", "scores.csv"):
        Path(name).write_text("mine")
    before = {path: Path(path).read_bytes() for path in files_in()}
    for call in (
        ("preprocess", cohort, "mine.h5"),
        ("preprocess", cohort, "data.h5"),
        ("train", "data.h5"),
        ("stats",),
        ("quality", "data.h5"),
    ):
        assert "--overwrite" in pada(*call, status=1).err
    assert "did not write" in pada("train", "data.h5", "--out", ".", status=1).err
    assert {path: Path(path).read_bytes() for path in files_in()} == before
    pada("preprocess", cohort, "mine.h5", "--overwrite")
    assert len(layout("mine.h5")) == 3


def test_files_that_are_not_datasets_or_are_from_a_later_version(pada, dataset):
    Path("text.h5").write_text("no")
    h5py.File("other.h5", "w").close()
    shutil.copy(dataset, "later.h5")
    with h5py.File("later.h5", "r+") as file:
        file.attrs["format_version"] = 99
    for name, cause in (
        ("text", "not a readable"),
        ("other", "not a pada dataset"),
        ("later", "upgrade"),
        ("none", "no such"),
    ):
        assert cause in pada("train", f"{name}.h5", status=1).err


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sfreq": None}, "--set recorded_sfreq=HZ"),
        ({"sfreq": 0}, "rate in Hz"),
        ({"sfreq": 80}, "must end below 40"),
        ({"y": np.arange(5)}, "one label per trial"),
        ({"y": np.array([0, None] * 6)}, "pickled"),
        ({"y": np.array([0, 1, np.nan] * 4)}, "missing values"),
        ({"ch_names": ["C3"]}, "1 ch_names for 3"),
        ({"ch_names": ["T3", "T7", "Cz"]}, "two channels stand for T7"),
        ({"X": np.zeros((12, 3, 200))}, "gap"),
    ],
)
def test_bad_cut_trials(pada, changes, cause):
    write_npz("a.npz", **changes)
    assert cause in pada("preprocess", "a.npz", "out.h5", status=1).err
