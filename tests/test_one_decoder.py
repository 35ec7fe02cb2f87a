"""`evaluate`, `predict` and Python are one decoder, so they give the same probabilities."""

from pathlib import Path

import mne
import numpy as np
import pytest

import padacli
from padacli.models.registry import MODELS
from padacli.recordings.simulate import simulate_run
from padacli.training.protocols import PROTOCOLS
from tests.conftest import call
from tests.helpers import NAMES, rows, write_fif

STUDY = """
preprocess:
  sfreq: 100
  band: [4, 38]
  window: [1, 3]
  split: run
  reference: average
  events: {13Hz: left_hand, 17Hz: right_hand}
  overrides: {S1: {bad_channels: [T7, Fp2]}}
"""
QUICK = [("pada-plus", protocol) for protocol in (*PROTOCOLS, "from")]
QUICK += [("ts-lr", "loso"), ("pada", "subject"), ("eegnet", "cohort")]
EVERY = [
    pytest.param(model, protocol, marks=() if (model, protocol) in QUICK else pytest.mark.slow)
    for model in MODELS
    for protocol in (*PROTOCOLS, "from")
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """S1 has two channels overridden, one of them with a gap, and loses C3 on the test day."""
    folder = tmp_path_factory.mktemp("one-decoder")
    for subject, run in np.ndindex(2, 2):
        made = simulate_run(10 * subject + run, 12)
        signals = made.brain + made.blinks
        if (subject, run) == (0, 1):
            signals[NAMES.index("C3")] = 40
            signals[NAMES.index("T7"), 2000:2400] = np.nan
        write_fif(folder / f"raw/S{subject + 1}_run{run + 1}_raw.fif", signals, NAMES, made.sfreq, made.cues)
    for name, events in (("hands", "left_hand,right_hand"), ("flicker", None)):
        (folder / f"{name}.yaml").write_text(STUDY)
        options = ("--events", events) if events else ()
        call("preprocess", folder / "raw", folder / f"{name}.h5", "--pipeline", folder / f"{name}.yaml", *options)
    return folder


def first_class(table):
    return {row["trial"]: next(float(row[key]) for key in row if key[:2] == "p_") for row in table}


@pytest.mark.parametrize(("model", "protocol"), EVERY)
def test_every_way_in_gives_the_same_probabilities(pada, study, model, protocol):
    data = study / ("flicker.h5" if "cca" in model or model == "trca" else "hands.h5")
    train = ("train", data, "--epochs", "1", "--jobs", "1")
    if protocol == "from":
        pada(*train, "--model", model, "--protocol", "pooled", "--subjects", "2", "--out", "others")
        pada(*train, "--from", "others", "--subjects", "1", "--out", "run")
    else:
        pada(*train, "--model", model, "--protocol", protocol, "--shard", "1/2", "--out", "run")
    pada("evaluate", "run", status=int(protocol != "from"))
    scored = first_class(rows("run/predictions.csv"))
    assert len(scored) == 12 and len(set(scored.values())) > 1

    test_day = study / "raw/S1_run2_raw.fif"
    assert "C3" in pada("predict", "run", test_day, "--subject", "S1").err
    decoder = padacli.load_run("run").model("S1")
    raw = mne.io.read_raw(test_day, verbose="error")
    described = {"sfreq": raw.info["sfreq"], "ch_names": raw.ch_names[::-1], "onsets": raw.annotations.onset}
    for found in (
        list(first_class(rows("predictions.csv")).values()),
        decoder.probabilities(padacli.open_dataset(data).fold("S1").test.X)[:, 0],
        decoder.probabilities(raw)[:, 0],
        decoder.probabilities(raw.get_data()[::-1], **described)[:, 0],
    ):
        np.testing.assert_allclose(found, list(scored.values()), atol=1e-4)


@pytest.fixture
def decoder(pada, study):
    pada("train", study / "hands.h5", "--model", "ts-lr", "--out", "run")
    return padacli.load_run("run").model("S2")


def test_epochs_are_decoded_as_predict_decodes_their_file(pada, study, decoder):
    raw = mne.io.read_raw(study / "raw/S2_run2_raw.fif", verbose="error")
    epochs = mne.Epochs(raw, tmin=0, tmax=4, baseline=None, preload=True, verbose="error")
    epochs.save("S2-epo.fif", fmt="double", verbose="error")
    pada("predict", "run", "S2-epo.fif", "--subject", "S2")
    expected = list(first_class(rows("predictions.csv")).values())
    np.testing.assert_allclose(decoder.probabilities(epochs)[:, 0], expected, atol=1e-6)
    as_array = decoder.probabilities(epochs.get_data(), sfreq=raw.info["sfreq"], ch_names=raw.ch_names, tmin=0)
    np.testing.assert_allclose(as_array[:, 0], expected, atol=1e-6)
    assert [row["true"] for row in decoder.predict(epochs)] == list(raw.annotations.description)


def test_python_refuses_what_it_would_misread(study, decoder):
    raw = mne.io.read_raw(study / "raw/S2_run2_raw.fif", preload=True, verbose="error")
    test = padacli.open_dataset(study / "hands.h5").fold("S2").test
    with pytest.raises(padacli.PadaError, match="not z-scored"):
        decoder.probabilities(test.X * test.std[:, None])
    with pytest.raises(padacli.PadaError, match="needs onsets"):
        decoder.probabilities(raw.get_data(), sfreq=160, ch_names=raw.ch_names)
    short = raw.copy().crop(tmax=raw.annotations.onset[-1] + 1)
    with pytest.raises(padacli.PadaError, match="cue 12 gives no trial"):
        decoder.probabilities(short)
    assert [row["trial"] for row in decoder.predict(short)] == [str(number) for number in range(1, 12)]


def test_predict_takes_a_channel_marked_bad_as_lost_and_no_preprocessing_setting(pada, study, decoder):
    path = study / "raw/S2_run2_raw.fif"
    assert "C4" in pada("predict", "run", path, "--subject", "S2", "--set", "overrides={S2: {bad_channels: C4}}").err
    raw = mne.io.read_raw(path, verbose="error")
    intact = decoder.probabilities(raw)[:, 0]
    raw.info["bads"] = ["C4"]
    marked = decoder.probabilities(raw)[:, 0]
    np.testing.assert_allclose(list(first_class(rows("predictions.csv")).values()), marked, atol=1e-6)
    assert np.abs(marked - intact).max() > 1e-3
    Path("predictions.csv").unlink()
    assert "has no effect" in pada("predict", "run", path, "--set", "band=8,30", status=2).err
