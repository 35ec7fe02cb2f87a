"""What an earlier version wrote opens and scores as it did. The fixtures are never rewritten."""

import json
import shutil
from pathlib import Path

import h5py
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from padacli.storage.files import FORMAT_VERSION
from tests.helpers import rows, simulated_edf

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request):
    shutil.copytree(FIXTURES / f"format-{request.param}", ".", dirs_exist_ok=True)
    return FIXTURES / f"format-{request.param}"


def test_stored_runs_give_their_stored_predictions(pada, stored):
    pada("stats", "--level", "0.2")
    pada("report")
    pada("quality", "data.h5")
    pada("evaluate")
    runs = sorted(path.name for path in Path("runs").iterdir())
    assert len(runs) == 5
    for run in runs:
        then, now = (rows(Path(folder, "runs", run, "predictions.csv")) for folder in (stored, "."))
        assert [(row["trial"], row["true"]) for row in now] == [(row["trial"], row["true"]) for row in then]
        expected = pytest.approx([float(row["p_left_hand"]) for row in then], abs=1e-3)
        assert [float(row["p_left_hand"]) for row in now] == expected


def test_stored_files_serve_for_new_work(pada, stored):
    pada("train", "data.h5", "--model", "mdm")
    simulated_edf("new/S9.edf", n_trials=12)
    pada("predict", "runs/pada", "new", "--subject", "1")
    assert len(rows("predictions.csv")) == 12
    pada("preprocess", "new", "new.h5", "--band", "4,30", "--sfreq", "64", "--window", "1,2")
    pada("train", "new.h5", "--from", "runs/pada-plus-cohort", "--out", "calibrated")
    pada("evaluate", "calibrated", "runs/mdm")


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("data.h5", "train data.h5 --model mdm"),
        ("runs/pada/models/*/*/*", "evaluate runs/pada"),
        ("runs/pada-plus-cohort/bases/*/*", "train data.h5 --from runs/pada-plus-cohort"),
        ("runs/pada/scores.csv.json", "stats"),
    ],
)
def test_a_newer_format_is_refused_by_name(pada, stored, pattern, command):
    path, newer = next(Path().glob(pattern)), {"format_version": FORMAT_VERSION + 1}
    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            file.attrs.update(newer)
    elif path.suffix == ".json":
        path.write_text(json.dumps(json.loads(path.read_text()) | newer))
    else:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["pada"])
        arrays = {name: array.copy() for name, array in load_file(path).items()}
        path.unlink()
        save_file(arrays, path, {"pada": json.dumps(about | newer)})
    before, message = path.read_bytes(), pada(*command.split(), status=1).err
    assert path.name in message and "upgrade pada" in message and path.read_bytes() == before
