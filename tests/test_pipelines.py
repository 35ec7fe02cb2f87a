"""What the shipped pipelines do to the trials and the models, read back from the files that they write."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file
from scipy import signal

from padacli.settings.resolving import shipped_pipelines
from tests.helpers import NAMES, fold, rows, write_fif

DOCUMENTS = {name: yaml.safe_load(path.read_text("utf-8")) for name, path in shipped_pipelines().items()}
QUICK = ("--epochs", "2", "--set", "levels=0", "--set", "repeats=1", "--jobs", "1")
BURST = 0.6  # of the way through the window


def white_noise_with_bursts(path, seed, after_cue):
    """Eight cues, each followed on all channels by a brief burst at 20 Hz."""
    signals = np.random.default_rng(seed).standard_normal((len(NAMES), 250 * 68))
    times = np.arange(signals.shape[1]) / 250
    cues = [(4 + 8 * index, ("left_hand", "right_hand")[index % 2]) for index in range(8)]
    for onset, _ in cues:
        since = times - onset - after_cue
        signals += np.exp(-np.square(since / 0.04)) * np.cos(2 * np.pi * 20 * since)
    write_fif(path, 10 * signals, NAMES, 250, cues)


def half_power_band(trials, sfreq):
    hz, power = signal.welch(trials, sfreq, nperseg=min(trials.shape[-1], round(sfreq)))
    power = power.mean((0, 1))
    return hz[power > 0.25 * power.max()][[0, -1]]  # the filter runs twice, so its edges are at −6 dB


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("padacli.study.conclusion.write_report", lambda *arguments, **options: [])


@pytest.mark.parametrize("name", [name for name, document in DOCUMENTS.items() if "preprocess" in document])
def test_the_trials_have_the_band_window_rate_and_split_that_the_file_states(pada, name):
    stated = DOCUMENTS[name]["preprocess"]
    start, end = stated.get("window", (0, 4))
    sfreq = stated.get("sfreq", 250)
    for session in (1, 2, 4, 5):
        white_noise_with_bursts(f"raw/S1_ses-{session}_raw.fif", session, start + BURST * (end - start))
    pada("preprocess", "raw", "out.h5", "--pipeline", name, "--events", "left_hand,right_hand")
    found = fold("out.h5")
    trials = found.signals
    assert trials.shape[-1] == round((end - start) * sfreq)
    burst = trials.mean(0)
    assert burst.mean(0).argmax() == pytest.approx(BURST * trials.shape[-1], abs=2)
    assert half_power_band(trials - burst, sfreq) == pytest.approx(stated.get("band", (0.5, 45)), abs=2)
    assert (found.ica_note == "ICA off") == (stated.get("ica") is False)
    assert len(found.train.y) == stated.get("train_trials", len(found.train.y))
    held_out = stated.get("test_sessions", [5] if stated.get("split") == "session" else None)
    assert not held_out or {trial.partition("/")[0] for trial in found.test.ids} == {f"ses-{n}" for n in held_out}


def test_each_rung_of_the_ablation_is_another_model(pada, cohort):
    pada("run", "ablation", cohort, "out", "--subjects", "1", "--set", "sfreq=100", "--set", "window=1,2", *QUICK)
    runs = [Path("out/runs", f"pada{rung}") for rung in ("-1-base", "-2-amplifier", "-3-stream1", "-4-stream2", "")]
    weights = [load_file(next(run.rglob("*.safetensors"))) for run in runs]
    sizes = [sum(array.size for name, array in each.items() if name.startswith("weights/")) for each in weights]
    assert sizes[0] < sizes[1] < sizes[2] < sizes[3] == sizes[4]
    assert len({rows(run / "predictions.csv")[0]["p_left_hand"] for run in runs}) == 5


def test_bands_gives_each_model_its_band(pada):
    white_noise_with_bursts("raw/S1_raw.fif", 0, 1)
    pada("run", "bands", "raw", "out", "--models", "mdm", *QUICK)
    for name, band in (("alpha", (8, 13)), ("beta", (13, 30))):
        assert half_power_band(fold(f"out/data-{name}.h5").signals, 250) == pytest.approx(band, abs=1)
    assert len({rows(run / "predictions.csv")[0]["p_left_hand"] for run in Path("out/runs").iterdir()}) == 3
