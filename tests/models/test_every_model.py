import json
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load, save
from torch import nn

from padacli.decoder import Decoder
from padacli.evaluation import introspection
from padacli.models.network import InputShape
from padacli.models.plugins import ENTRY_POINTS
from padacli.models.registry import MODELS, Model, Recipe
from padacli.models.secnet import SecNet
from padacli.settings import Settings
from padacli.steps.step import StoredSteps, restore_steps, store_steps
from padacli.training.fitting import TrainingSet, fit
from tests.helpers import as_trials, rows

OF_EACH_KIND = ("pada", "matt", "eegnet", "fbcsp")


def rank_deficient(n_channels, n_samples=256, count=12):
    """Average-referenced and, with channels to spare, less a component. Class 1 has a rhythm."""
    rng = np.random.default_rng(0)
    trials, labels = rng.standard_normal((count, n_channels, n_samples)), np.arange(count) % 2
    trials[labels == 1, 0] += 2 * np.sin(2 * np.pi * 10 * np.arange(n_samples) / 128)
    lost = np.linalg.qr(np.c_[np.ones(n_channels), rng.standard_normal(n_channels)][:, : 1 + (n_channels > 3)]).Q
    return (trials - lost @ lost.T @ trials).astype(np.float32), labels


@pytest.mark.parametrize(
    "n_channels", [3, pytest.param(16, marks=pytest.mark.slow), pytest.param(64, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("model", MODELS)
def test_trains_on_deficient_rank_and_reloads_to_identical_predictions(model, n_channels):
    trials, labels = rank_deficient(n_channels)
    trials = as_trials(trials, labels, 128, (4, 40))
    settings = Settings(train={"model": model, "epochs": 2}, ssvep={"frequencies": {trials.classes[1]: 10}})
    (fitted,) = fit([TrainingSet(trials, seed=0)], settings)
    assert fitted.error is None
    steps, arrays = store_steps(fitted.decoder.steps)
    arrays = {group: load(save({k: np.asarray(v, order="C") for k, v in arrays[group].items()})) for group in arrays}
    reloaded = Decoder(restore_steps(StoredSteps(json.loads(json.dumps(steps)), arrays)))
    probabilities = fitted.decoder.probabilities(trials)
    np.testing.assert_array_equal(reloaded.probabilities(trials), probabilities)
    assert np.ptp(probabilities[:, 0]) > 0 and introspection.features(reloaded, trials).shape[0] == 12
    if MODELS[model].recipe is None:
        assert (probabilities.argmax(1) == labels).all()


@pytest.mark.parametrize(
    "model", [pytest.param(n, marks=() if n in OF_EACH_KIND else pytest.mark.slow) for n in MODELS]
)
def test_works_in_every_command(pada, cohort, model):
    pada("preprocess", cohort, "data.h5", "--subjects", "1", "--sfreq", "100", "--window", "1,3", "--no-ica")
    Path("flicker.yaml").write_text("frequencies: {left_hand: 10, right_hand: 12}")
    for name in {model, "mdm", "csp"}:
        pada("train", "data.h5", "--model", name, "--epochs", "1", "--pipeline", "flicker.yaml")
    pada("evaluate")
    pada("noise-test", "--levels", "0.2", "--repeats", "1")
    pada("stats", "--reference", model, "--level", "0.2")
    pada("predict", f"runs/{model}", cohort / "sub-01")
    again = {row["trial"]: row for row in rows("predictions.csv")}
    assert len(again) == 40 and rows("stats.csv")[0]["reference"] == model
    for row in rows(f"runs/{model}/predictions.csv"):
        assert float(again[row["trial"]]["p_left_hand"]) == pytest.approx(float(row["p_left_hand"]), abs=1e-4)
        assert again[row["trial"]]["true"] == row["true"]


def test_secnet_has_its_papers_size_and_an_ordinary_convolution():
    model = SecNet(InputShape(22, 1000, 4))
    assert sum(weight.numel() for weight in model.parameters()) == pytest.approx(257_000, rel=0.01)
    branch, trials = model.branches[1], torch.randn(2, 22, 1000)
    maps = branch.before(branch.mix.weight.T @ (branch.spatial.renorm(2, 0, 1) @ trials))
    plain = branch.after(torch.conv1d(maps, branch.temporal[:, None], padding="same", groups=150))
    torch.testing.assert_close(branch(trials), plain, rtol=1e-4, atol=1e-4)


LINEAR = Model(
    lambda shape, _: nn.Sequential(nn.Flatten(), nn.Linear(shape.n_channels * shape.n_samples, shape.n_classes)),
    Recipe(epochs=2, batch_size=8, learning_rate=1e-3),
)


def test_a_plug_in_is_found_through_its_entry_point(pada, dataset, monkeypatch):
    Path("lab_models.py").write_text(f"from {__name__} import LINEAR")
    Path("lab-1.dist-info").mkdir()
    Path("lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    Path("lab-1.dist-info/entry_points.txt").write_text(
        f"[{ENTRY_POINTS}]\nlinear = lab_models:LINEAR\nbroken = lab_models:NO\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    assert len(metadata.entry_points(group=ENTRY_POINTS)) == 2
    pada("train", dataset, "--model", "linear")
    pada("evaluate")
    assert rows("runs/linear/scores.csv")[0]["model"] == "linear"
    assert "lab_models:NO does not load" in pada("train", dataset, "--model", "broken", status=1).err


def test_without_braindecode_its_models_say_how_to_get_it(pada, dataset, monkeypatch):
    monkeypatch.setitem(sys.modules, "braindecode", None)
    assert "pip install braindecode" in pada("train", dataset, "--model", "eegnet", status=1).err
    assert "pip install braindecode" in pada("models", "--model", "eegnet,mdm").err


@pytest.mark.slow
def test_models_reports_costs_that_follow_the_input(pada):
    def costs(samples):
        shown = pada("models", "--model", "pada,pada-plus,csp", "--samples", samples).out.splitlines()[2:]
        return {name: cells for name, *cells in map(str.split, shown)}

    short, long = costs(900), costs(9000)
    assert short["pada"][0] == long["pada"][0] == "11,923" and short["csp"][1] == "-"
    convolution_and_covariances = 900 * 20 * (22 * 12 + 20) / 1e6
    assert float(long["pada"][1]) - float(short["pada"][1]) == pytest.approx(9 * convolution_and_covariances, rel=0.01)
    assert all(float(long[name][-1]) > 2 * float(short[name][-1]) > 0 for name in short)
