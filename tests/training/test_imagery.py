"""The shipped decoder, models for any cap, and a person's model over days."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from padacli.errors import PadaError
from padacli.recordings.simulate import simulate_run, write_edf
from padacli.signals.caps import cap_positions, motor_electrodes, site_weights
from padacli.signals.movements import NO_OUTPUT, starting_outputs
from padacli.signals.positions import STEP, montage_positions, positions
from padacli.signals.trials import Trials
from padacli.steps.calibration import Calibration
from padacli.storage import shipped
from padacli.storage.run import Run, read_decoder
from padacli.training.any_cap import shipped_model
from tests.helpers import NAMES, rows

QUICK = ("--no-ica", "--sfreq", "100", "--jobs", "1")


def record(path, seed, names=NAMES, classes=("left_hand", "right_hand"), n_trials=24):
    made = simulate_run(seed, n_trials, suppression=0.7)
    cues = [(onset, classes[name == "right_hand"]) for onset, name in made.cues]
    write_edf(Path(path), made.brain[[NAMES.index(name) for name in names]], names, made.sfreq, cues)
    return made, cues


def share_right(path):
    return np.mean([row["true"] == row["predicted"] for row in rows(path)])


def noise_trials(channels, classes, n_trials, seed=0):
    X = np.random.default_rng(seed).standard_normal((n_trials, len(channels), 400)).astype(np.float32)
    return Trials(X, channels, 100, (0.5, 45), 0.0, np.arange(n_trials) % len(classes), classes)


def test_the_shipped_decoder_is_small_and_knows_physionet_alone():
    assert sum(path.stat().st_size for path in shipped.FOLDER.rglob("*.safetensors")) < 2e6
    for each in Run(shipped.FOLDER).pretrained_records().values():
        assert each.classes == ["left_hand", "rest", "right_hand"]
        assert all(name.startswith("PhysioNet's S") for name in each.subjects)


def test_it_decodes_a_new_person_without_labels_and_under_any_names(pada):
    record("raw/S001.edf", 1, classes=("LH", "Right"))
    pada("predict", "imagery", "raw", "--events", "Right,LH")
    assert share_right("predictions.csv") > 0.85
    refusal = pada("predict", "imagery", "raw", "--events", "feet=LH,right=Right", "--overwrite", status=1).err
    assert "not feet" in refusal

    pada("preprocess", "raw", "data.h5", "--events", "Right,LH", "--train-trials", "4", *QUICK)
    pada("train", "data.h5", "--from", "imagery", "--set", "calibration=0")
    pada("evaluate")
    assert share_right("runs/pada-plus-calibrated/predictions.csv") > 0.85


def test_a_persons_model_is_updated_day_by_day_and_never_scored_on_what_it_learnt(pada):
    record("monday/P1.edf", 1, n_trials=8)
    record("tuesday/P1.edf", 2, [name for name in NAMES if name != "P3"], n_trials=16)
    pada("preprocess", "monday", "monday.h5", "--split", "none", *QUICK)
    pada("train", "monday.h5", "--from", "imagery", "--out", "first")
    assert "--split none" in pada("evaluate", "first", status=1).err

    pada("preprocess", "tuesday", "tuesday.h5", "--train-trials", "4", "--events", "right_hand,left_hand", *QUICK)
    pada("train", "tuesday.h5", "--from", "first", "--out", "second")
    pada("evaluate", "second")
    assert share_right("second/predictions.csv") > 0.8
    (first,) = (read_decoder(path).step(Calibration) for path in Run(Path("first")).records())
    (second,) = (read_decoder(path).step(Calibration) for path in Run(Path("second")).records())
    assert len(second.labels) == 12 and second.labels[:8].tolist() == (1 - first.labels).tolist()

    pada("preprocess", "monday", "again.h5", *QUICK)
    assert "already learnt from" in pada("train", "again.h5", "--from", "second", status=1).err


def test_a_lab_builds_its_own_from_different_caps_and_its_subjects_are_known_by_their_signals(pada):
    made, cues = record("a/A1.edf", 1)
    record("b/B1.edf", 2, ["C3", "Cz", "C4"], classes=("L", "R"))
    pada("preprocess", "a", "a.h5", "--pipeline", "imagery", *QUICK)
    pada("preprocess", "b", "b.h5", "--pipeline", "imagery", "--events", "L,R", "--band", "4,40", *QUICK)
    pada("train", "a.h5", "b.h5", "--pipeline", "imagery", "--model", "ts-lr", "--out", "base")
    (base,) = Run(Path("base")).pretrained_records().values()
    assert (list(base.subjects), base.classes, base.input_band) == (["A1", "B1"], ["left_hand", "right_hand"], [8, 30])

    record("new/N1.edf", 3, ["P3", "C4", "C3", "P4", "Cz"])
    exported = signal.resample_poly(made.brain - made.brain[NAMES.index("Pz")] / 2, 5, 4, axis=1)
    write_edf(Path("new/N2.edf"), exported, NAMES, 200, cues)
    pada("preprocess", "new", "new.h5", "--train-trials", "4", *QUICK)
    refusal = pada("train", "new.h5", "--from", "base", "--set", "calibration=0", "--out", "run", status=1).err
    assert "N2" in refusal and "shares a recording with A1" in refusal
    pada("evaluate", "run", status=1)
    assert share_right("run/predictions.csv") > 0.8


def test_the_reference_changes_nothing():
    trials = noise_trials(NAMES, ["left", "right"], 12)
    referred = trials.with_samples(trials.X - 3 * trials.X[:, :1])
    results = [shipped_model().calibrated(each, 1.5).probabilities(each) for each in (trials, referred)]
    np.testing.assert_allclose(*results, atol=1e-3)


def test_a_channel_and_a_class_that_it_never_saw_are_learnt():
    trials = noise_trials(["C3", "C4", "FC3", "CP3", "Cz"], ["tongue", "feet"], 60)
    trials.X[trials.y == 1, 2] *= 0.6
    decoder = shipped_model().calibrated(trials.select(slice(20)), 1.5)
    later = trials.select(slice(20, None))
    assert np.mean(decoder.probabilities(later).argmax(1) == later.y) > 0.9


@pytest.mark.parametrize("montage", ["spherical_1005", "biosemi256", "GSN-HydroCel-257"])
def test_a_dense_cap_gives_a_few_electrodes_with_one_at_each_hand_area(montage):
    channels = list(montage_positions(montage))
    kept = motor_electrodes(channels, shipped_model().sites)
    places = cap_positions(channels)[[channels.index(name) for name in kept]]
    assert 16 <= len(kept) <= 24
    for site, weights in zip(("C3", "C4"), site_weights(places, ["C3", "C4"]), strict=True):
        assert np.linalg.norm(places[weights > 0].mean(0) - positions()[site]) < STEP / 2


def test_a_cap_needs_an_electrode_over_each_motor_cortex():
    for channels in (["FC5", "FC6"], ["FC3-CP3", "FC4-CP4"], ["C1", "C2", "X1"]):
        assert site_weights(cap_positions(channels), ["C3", "C4"])[:, :2].tolist() == [[1, 0], [0, 1]]
    for channels in (["C3", "Cz", "F4", "P4", "T8"], ["EEG 001", "EEG 002"]):
        with pytest.raises(PadaError, match="each motor cortex"):
            motor_electrodes(channels, ["C3", "C4"])


def test_classes_start_from_the_output_that_their_name_means():
    known = ["left_hand", "rest", "right_hand"]
    names = ["left", "LH", "Imagine left fist", "R", "RightHand", "idle", "feet", "left_foot", "both_hands", "1"]
    assert starting_outputs(names, known) == [0, 0, 0, 2, 2, 1, 1, 1, NO_OUTPUT, NO_OUTPUT]
