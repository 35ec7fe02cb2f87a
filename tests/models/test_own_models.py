"""--model FILE.py:NAME, through the command."""

import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from padacli.errors import PadaError
from padacli.models import registry
from padacli.models.network import InputShape
from padacli.settings.resolving import resolve_settings
from tests.helpers import rows

NETWORK = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, n_chans, n_outputs, width=4, dropout=0.0):
        super().__init__()
        self.spatial = nn.Conv1d(n_chans, width, 1)
        self.head = nn.Sequential(nn.BatchNorm1d(width), nn.Dropout(dropout), nn.Linear(width, n_outputs))

    def forward(self, x):
        return self.head(self.spatial(x).var(-1).log())
"""
ESTIMATORS = """
import numpy as np
from mne.decoding import CSP
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from padacli.models.registry import Model, Recipe

power = FunctionTransformer(lambda X: np.log(X.var(-1)))
Tangent = make_pipeline(Covariances("oas"), TangentSpace(), LogisticRegression())
Patterns = make_pipeline(CSP(4, reg=0.1), SVC())
Forest = make_pipeline(power, RandomForestClassifier(20))
Tuned = make_pipeline(power, GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=2))

def Made(C=1.0):
    return make_pipeline(FunctionTransformer(lambda X: np.log(X.var(-1))), LogisticRegression(C=C))

class Nearest(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.means_ = np.stack([np.log(X[y == label].var(-1)).mean(0) for label in np.unique(y)])
        return self

    def predict(self, X):
        return np.square(np.log(X.var(-1))[:, None] - self.means_).sum(-1).argmin(1)

def build(shape, settings):
    from net import Net
    return Net(shape.n_channels, shape.n_classes, settings.options.width)

Whole = Model(build, Recipe(30, 8, 1e-2), options={"width": 3})
"""
SLOW = pytest.mark.slow
QUICK = ("--subjects", "1", "--epochs", "30", "--set", "learning_rate=0.02")


@pytest.fixture(autouse=True)
def files(empty_folder_and_no_network):
    Path("net.py").write_text(NETWORK)
    Path("Lab.py").write_text(ESTIMATORS)


def forget():
    """As a new process would."""
    registry._own.cache_clear()
    for name in [name for name in sys.modules if name.startswith("pada_code_")]:
        del sys.modules[name]


def accuracy(run):
    return np.mean([float(row["accuracy"]) for row in rows(f"{run}/scores.csv")])


def model_file(run):
    return next(Path(run).glob("models/*/*/*.safetensors"))


def test_a_network_takes_its_own_settings_and_every_command(pada, dataset, cohort):
    pada("train", dataset, "--model", "net.py:Net", "--set", "Width=6", "--set", "dropout=0.1", *QUICK)
    with safe_open(model_file("runs/net"), "numpy") as file:
        assert file.get_tensor("weights/spatial.weight").shape[0] == 6
        assert str(Path.cwd()) not in file.metadata()["pada"]
    assert Path("runs/net/code/net.py").read_text() == NETWORK
    forget()
    pada("evaluate")
    pada("noise-test", "--levels", "0.2", "--repeats", "1")
    pada("predict", "runs/net", cohort / "sub-01")
    assert accuracy("runs/net") >= 0.7 and rows("runs/net/scores.csv")[0]["model"] == "net"
    assert "did you mean 'width'" in pada("train", dataset, "--model", "net.py:Net", "--set", "widht=2", status=2).err
    assert "width is a number" in pada("train", dataset, "--model", "net.py:Net", "--set", "width=x", status=2).err


@pytest.mark.parametrize(
    "name",
    [
        "Tangent",
        "Made",
        "Whole",
        *(pytest.param(each, marks=SLOW) for each in ("Patterns", "Forest", "Tuned", "Nearest")),
    ],
)
def test_estimators_and_models_are_kept_without_a_pickle(pada, dataset, name):
    pada("train", dataset, "--model", f"Lab.py:{name}", "--subjects", "1")
    forget()
    assert len(pada("evaluate").out.splitlines()) < 15
    assert accuracy(f"runs/{name.lower()}") >= 0.65


def test_a_pipelines_setting_needs_no_step_name(pada, dataset):
    pada("train", dataset, "--model", "Lab.py:Tangent", "--subjects", "1", "--set", "C=1e-9")
    pada("evaluate")
    assert all(abs(float(row["p_left_hand"]) - 0.5) < 1e-3 for row in rows("runs/tangent/predictions.csv"))


def test_an_edit_makes_train_refuse_and_leaves_the_old_run_as_it_was(pada, dataset):
    Path("mine.py").write_text("from net import Net")
    pada("train", dataset, "--model", "mine.py:Net", *QUICK)
    pada("evaluate")
    before = rows("runs/net/predictions.csv")
    Path("net.py").write_text(NETWORK.replace("return self", "return -self"))
    assert "--overwrite" in pada("train", dataset, "--model", "mine.py:Net", *QUICK, status=1).err
    pada("train", dataset, "--model", "mine.py:Net", "--out", "runs/second", *QUICK)
    Path("runs/net/predictions.csv").unlink()
    forget()
    pada("evaluate")
    assert rows("runs/net/predictions.csv") == before != rows("runs/second/predictions.csv")


def test_a_run_from_elsewhere_executes_nothing_until_its_code_is_named(pada, dataset, monkeypatch):
    Path("net.py").write_text(NETWORK + "open('executed', 'w').close()\n")
    pada("train", dataset, "--model", "net.py:Net", *QUICK)
    Path("executed").unlink()
    forget()
    monkeypatch.setenv("PADA_STATE", str(Path("colleague").absolute()))
    assert "have not named" in pada("evaluate", status=2).err
    assert not Path("executed").exists()
    pada("train", dataset, "--model", "runs/net/code/net.py:Net", *QUICK)
    pada("evaluate")


@pytest.mark.parametrize("planted", ["other.py:Net", "other.py:Net@0", "../../other.py:Net@{}"])
def test_a_path_written_into_a_model_file_is_not_executed(pada, dataset, planted):
    pada("train", dataset, "--model", "net.py:Net", *QUICK)
    Path("other.py").write_text("open('executed', 'w').close()\n" + NETWORK)
    path = model_file("runs/net")
    with safe_open(path, "numpy") as file:
        about = file.metadata()["pada"]
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    stored = json.loads(about)["record"]["settings"]["train"]["model"]
    save_file(arrays, path, {"pada": about.replace(stored, planted.format(stored.partition("@")[2]))})
    pada("evaluate", status=2)
    assert not Path("executed").exists()


def test_a_stored_estimator_cannot_bring_other_functions():
    from sklearn.preprocessing import FunctionTransformer
    from skops import io

    model = registry.build_model(InputShape(3, 50, 2), resolve_settings([], [], "train", {"model": "Lab.py:Made"}))
    with pytest.raises(PadaError, match=r"holds shutil\.which"):
        model.arrays = {"estimator": np.frombuffer(io.dumps(FunctionTransformer(shutil.which)), np.uint8)}


def test_a_study_file_among_the_recordings_cannot_name_code(pada, cohort):
    shutil.copytree(cohort / "sub-01", "raw/sub-01")
    Path("raw/pada.yaml").write_text("study:\n  models: [../net.py:Net]\n")
    assert "give this file as the PIPELINE" in pada("run", "demo", "raw", "out", status=2).err


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("import torch", "import torhc", "net.py, line 2: ModuleNotFoundError"),
        ("super().__init__()", "super(.__init__()", "net.py, line 7: SyntaxError"),
        ("nn.Conv1d(n_chans", "nn.Conv1d(n_chan", "net.py, line 8: NameError"),
        (".var(-1)", ".var(1)", "net.py, line 12: RuntimeError"),
        ("width, n_outputs))", "width, 7))", "must give logits"),
    ],
)
def test_a_mistake_in_the_file_shows_its_line(pada, dataset, old, new, said):
    Path("net.py").write_text(NETWORK.replace(old, new))
    assert said in pada("train", dataset, "--model", "net.py:Net", *QUICK, status=1).err


@pytest.mark.parametrize(
    ("model", "said"), [("net.py", "net.py:Net"), ("net.py:net", "did you mean 'Net'"), ("no.py:Net", "no such file")]
)
def test_a_wrong_name_is_a_wrong_call(pada, dataset, model, said):
    assert said in pada("train", dataset, "--model", model, status=2).err


@pytest.mark.parametrize("model", ["net.py:Net", "Lab.py:Made"])
@pytest.mark.parametrize("protocol", ["loso", pytest.param("cohort", marks=SLOW)])
def test_own_models_learn_from_others(pada, dataset, model, protocol):
    pada("train", dataset, "--model", model, "--protocol", protocol, "--subjects", "1", "--epochs", "2", "--out", "r")
    pada("evaluate", "r")
    assert len(rows("r/scores.csv")) == 1


STUDY = """
preprocess: {sfreq: 100, band: [4, 38], window: [1, 3], ica: false}
noise: {levels: [0, 0.2], repeats: 1}
train:
  epochs: 2
  search: {band: [4-8, 8-13, 13-30], width: [2, 4]}
  search_budget: 3
  search_folds: 2
study:
  models:
    ../net.py:Net: {dropout: 0.1}
    ../Lab.py:Made:
    mdm:
"""


@SLOW
def test_a_study_gives_own_models_and_ours_one_budget(pada, cohort):
    Path("studies").mkdir()
    Path("studies/mine.yaml").write_text(STUDY)
    assert "width is passed over for mdm" in pada("run", "studies/mine.yaml", cohort, "out", "--jobs", "1").err
    assert [len(rows(f"out/runs/{name}/search.csv")) for name in ("net", "made", "mdm")] == [9, 9, 9]
    assert "the same search budget of 3 candidates" in Path("out/report.html").read_text()
    assert "trained" not in pada("run", "studies/mine.yaml", cohort, "out").out


@SLOW
@pytest.mark.parametrize("where", ["cores", "dask"])
def test_workers_give_what_one_job_does(pada, dataset, where):
    options = ("--model", "net.py:Net", "--epochs", "170", "--search", "width=2,3", "--set", "search_folds=2")
    pada("train", dataset, *options, "--jobs", "1", "--out", "alone")
    with ExitStack() as stack:
        workers = ("--jobs", "2")
        if where == "dask":
            from distributed import LocalCluster

            cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None, worker_dashboard_address=None)
            workers = ("--scheduler", stack.enter_context(cluster).scheduler_address)
        pada("train", dataset, *options, *workers, "--out", "shared")
        pada("evaluate", "alone", "shared", *workers)
    assert rows("shared/search.csv") == rows("alone/search.csv")
    assert rows("shared/predictions.csv") == rows("alone/predictions.csv")


@SLOW
def test_any_network_of_braindecodes_goes_by_its_name(pada, dataset):
    pada("train", dataset, "--model", "EEGITNet", "--set", "drop_prob=0.1", "--subjects", "1", "--epochs", "1")
    pada("train", dataset, "--model", "DGCNN", "--subjects", "1", "--epochs", "1")  # it needs positions
    pada("evaluate")
    assert rows("runs/eegitnet/scores.csv")[0]["model"] == "eegitnet"
    assert len(rows("runs/dgcnn/scores.csv")) == 1
