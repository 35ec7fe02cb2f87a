"""Dirt and confounds, through the commands."""

from pathlib import Path

import numpy as np
import pytest

import padacli
from padacli.recordings.simulate import simulate_run
from padacli.signals.filtering import design_filter, zero_phase
from padacli.steps.ica import Ica
from padacli.steps.reference import Reference
from padacli.steps.unmixing import as_recorded
from padacli.storage.dataset import Dataset
from tests.helpers import NAMES, fold, rows, write_fif, write_npz

RATE = 160
CZ = NAMES.index("Cz")
QUICK = ("--sfreq", "100", "--jobs", "1")


def write_run(path, seed, spoil=None, n_trials=16):
    """`spoil` changes the signals in place, in µV."""
    made = simulate_run(seed, n_trials, suppression=0.7)
    signals = made.brain + made.blinks
    if spoil:
        spoil(signals, made.cues)
    write_fif(path, signals, NAMES, RATE, made.cues)


def during(cues, number):
    return slice(round(cues[number - 1][0] * RATE), round((cues[number - 1][0] + 4) * RATE))


def test_a_dirty_test_day_is_repaired_scored_and_reported(pada):
    def everything(signals, cues):
        rng = np.random.default_rng(0)
        signals[CZ] += 400 * rng.standard_normal(signals.shape[1])
        signals += 400 * np.sin(2 * np.pi * 50 * np.arange(signals.shape[1]) / RATE)
        signals[-1, ::200] = np.nan
        signals[-2, during(cues, 3)] = 187_500
        signals[:, during(cues, 16)] += 3000 * rng.standard_normal((len(NAMES), 4 * RATE))
        signals *= 1e6

    write_run("raw/S1_run1_raw.fif", 1, n_trials=24)
    write_run("raw/S1_run2_raw.fif", 2, everything)
    said = pada("preprocess", "raw", "out.h5", "--split", "run", "--set", "reference=average", "--sfreq", "160").out
    assert all(text in said for text in ("Cz noisy in ses-1/run-2", "another unit in ses-1/run-2", "50 Hz"))
    pada("train", "out.h5", "--model", "ts-lr", "--out", "run")
    assert "scored all the same: 1 test trial;" in pada("evaluate", "run").out
    scored = rows("run/predictions.csv")
    assert np.mean([row["true"] == row["predicted"] for row in scored]) > 0.85
    assert [number for number, row in enumerate(scored, 1) if "hopeless" in row["faults"]] == [16]
    assert "dead P4" in scored[2]["faults"]

    pada("predict", "run", "raw/S1_run2_raw.fif")
    again = rows("predictions.csv")
    assert [row["faults"] for row in again] == [row["faults"] for row in scored]
    assert [float(row["p_left_hand"]) for row in again] == pytest.approx(
        [float(row["p_left_hand"]) for row in scored], abs=1e-5
    )
    assert "1 of 1 subjects" in pada("quality", "out.h5").out
    assert "Cz noisy in ses-1/run-2" in Path("quality.html").read_text("utf-8")


def test_a_wild_training_trial_is_left_out_and_spoils_nothing(pada):
    def wild(signals, cues):
        signals[:, during(cues, 2)] += 5000 * np.random.default_rng(0).standard_normal((len(NAMES), 4 * RATE))
        signals[0, during(cues, 5).start + 300] += 200_000

    for name, spoil in (("clean", None), ("wild", wild)):
        write_run(f"{name}/S1_raw.fif", 1, spoil, n_trials=24)
        pada("preprocess", name, f"{name}.h5", "--split", "chronological", "--set", "ica_most_removed=1", *QUICK)
    clean, found = fold("clean.h5"), fold("wild.h5")
    assert found.dropped == {"ses-1/run-1/2": "beyond repair"}
    assert np.corrcoef(found.test.X.ravel(), clean.test.X.ravel())[0, 1] > 0.97
    np.testing.assert_allclose(found.std, clean.std, rtol=0.4)  # the filter carries some into its neighbours


def test_a_gain_that_is_no_unit_is_refused_by_name(pada):
    write_npz("raw/S1_run1.npz")
    write_npz("raw/S1_run2.npz", X=40 * np.random.default_rng(1).standard_normal((12, 3, 200)))
    refusal = pada("preprocess", "raw", "out.h5", "--split", "run", status=1).err
    assert "S1_run2.npz" in refusal and "no change of unit" in refusal


def test_noise_test_strikes_the_recorded_channels(pada):
    write_run("S1_raw.fif", 1, n_trials=24)
    pada("preprocess", "S1_raw.fif", "plain.h5", "--no-ica", *QUICK)
    pada("preprocess", "S1_raw.fif", "out.h5", "--set", "reference=average", *QUICK)
    pada("train", "out.h5", "--model", "ts-lr", "--out", "run")
    dataset, decoder = Dataset(Path("out.h5")), padacli.load_run("run").model("S1").decoder
    (key,) = dataset.fold_keys()
    steps = decoder.step(Reference), decoder.step(Ica)
    recorded = as_recorded(dataset.trials(key, "test"), dataset.removed(key), NAMES, *steps)
    plain = fold("plain.h5")
    assert fold("out.h5").ica_removed
    np.testing.assert_allclose(recorded.X, plain.test.X * plain.std[:, None] + plain.mean[:, None], atol=1e-9)
    pada("noise-test", "run", "--kind", "bad-channel,pops,bridge", "--levels", "0,0.2,1", "--repeats", "2")
    accuracy = {
        level: np.mean([float(row["accuracy"]) for row in rows("run/noise.csv") if row["level"] == level])
        for level in ("0.2", "1.0")
    }
    assert accuracy["0.2"] > 0.8 > accuracy["1.0"]


def test_cut_trials_are_filtered_nearly_as_if_they_were_still_joined(pada):
    made = simulate_run(1, 8, 250)
    spans = [slice(round(at * 250), round(at * 250) + 1000) for at, _ in made.cues]
    write_npz("S1.npz", 8, X=np.array([made.brain[:, span] for span in spans]), sfreq=250)
    whole = zero_phase(design_filter((0.5, 45.0), (), 250), made.brain)
    expected = np.array([whole[:, span] for span in spans])
    errors = {}
    for setting in ("yes", "no"):
        pada("preprocess", "S1.npz", f"{setting}.h5", "--set", f"extrapolate={setting}")
        errors[setting] = (fold(f"{setting}.h5").signals - expected).std() / expected.std()
    assert errors["yes"] < 0.11 and errors["no"] > 0.25


def test_baseline_and_reject_as_mne_users_know_them(pada):
    X = np.random.default_rng(0).standard_normal((12, 3, 200))
    X[[1, 10], 0, 100] = 100
    write_npz("S1.npz", X=X, tmin=-0.5)
    options = ("--split", "chronological", "--band", "0,40", "--sfreq", "100")
    pada("preprocess", "S1.npz", "out.h5", *options, "--set", "baseline=None,0", "--set", "reject=20")
    found = fold("out.h5")
    assert np.abs(found.signals[..., :51].mean(-1)).max() < 1e-5
    assert found.dropped == {"ses-1/run-1/2": "above reject"} and len(found.test.y) == 6
    assert found.faults["ses-1/run-1/11"]["rejected"] == ["EEG 001"]
    assert "recording's unit" in pada("preprocess", "S1.npz", "a.h5", "--set", "reject=20e-6", status=1).err
    assert "inside the window" in pada("preprocess", "S1.npz", "a.h5", "--set", "baseline=-1,0", status=1).err


def test_one_block_per_class_is_refused_unless_a_split_is_named_and_then_flagged(pada):
    write_npz("S1.npz", 40, y=np.repeat([0, 1], 20))
    assert "one block" in pada("preprocess", "S1.npz", "out.h5", status=1).err
    pada("preprocess", "S1.npz", "out.h5", "--split", "random")
    pada("train", "out.h5", "--model", "mdm", "--out", "run")
    assert "Control trial-order is flagged" in pada("evaluate", "run").out


def test_blocks_in_the_same_order_in_every_run_are_flagged(pada):
    for run in (1, 2):
        write_npz(f"raw/S1_run{run}.npz", 20, seed=run, y=np.repeat([0, 1], 10))
    assert "run split" in pada("preprocess", "raw", "out.h5").out
    pada("train", "out.h5", "--model", "mdm", "--out", "run")
    assert "Control trial-order is flagged" in pada("evaluate", "run").out
    pada("report", "run")
    page = Path("report.html").read_text("utf-8")
    assert "Any slow drift" in page and "split in time: the classes lie in blocks" in page


def test_blocks_stay_whole_and_interleaved_cues_are_split_at_random(pada):
    write_npz("blocks/S1.npz", 40, y=np.repeat([0, 1, 0, 1], 10))
    assert "block split" in pada("preprocess", "blocks", "blocks.h5").out
    assert fold("blocks.h5").test.ids == [f"ses-1/run-1/{number}" for number in range(21, 41)]
    write_npz("turns/S1.npz", 40)
    assert "random split" in pada("preprocess", "turns", "turns.h5").out


@pytest.mark.parametrize(("n_runs", "n_test"), [(1, 47), (2, 100)])
def test_close_cues_keep_their_test_trials(pada, n_runs, n_test):
    for run in range(n_runs):
        rng = np.random.default_rng(run)
        cues = [(1 + number / 4, rng.choice(["a", "b"])) for number in range(100)]
        write_fif(f"raw/S1_run{run + 1}_raw.fif", rng.standard_normal((3, 3000)), ["C3", "Cz", "C4"], 100, cues)
    pada("preprocess", "raw", "out.h5", "--events", "a=a,b=b", "--window", "0,1")
    assert len(fold("out.h5").test.y) == n_test


def test_training_on_a_later_session_is_said(pada):
    for day in (1, 2, 3):
        write_npz(f"raw/sub-1_ses-{day}.npz", seed=day)
    assert "later session 3" in pada("preprocess", "raw", "a.h5", "--test-sessions", "2").out
    assert "later" not in pada("preprocess", "raw", "b.h5", "--test-sessions", "2,3").out


@pytest.mark.parametrize("split", ["random", "chronological"])
def test_the_points_of_a_learning_curve_share_their_test_trials(pada, split):
    write_npz("S1.npz", 30)
    Path("curve.yaml").write_text(
        f"preprocess: {{train_trials: 8, split: {split}}}\n"
        "study: {models: [mdm], variants: {few: {train_trials: 4}, many: {train_trials: 12}}}"
    )
    pada("run", "curve.yaml", "S1.npz", "out", "--jobs", "1")
    few, usual, many = (fold(f"out/{name}.h5") for name in ("data-few", "data", "data-many"))
    assert few.test.ids == usual.test.ids == many.test.ids and len(few.test.ids) == 18
    assert set(few.train.ids) < set(usual.train.ids) < set(many.train.ids)


@pytest.mark.parametrize("control", ["eyes", "before-cue", None])
def test_a_confound_is_flagged_unasked(pada, control):
    def confound(signals, cues):
        for at, name in cues:
            cue, side = round(at * RATE), 1 if name == "left_hand" else -1
            if control == "eyes":
                signals[[NAMES.index("F7"), NAMES.index("F8")], cue + 50 : cue + 300] += [[40 * side], [-40 * side]]
            if control == "before-cue":
                signals[:, cue - RATE : cue] *= 1 + 0.4 * side

    write_run("S1_raw.fif", 1, confound, n_trials=40)
    pada("preprocess", "S1_raw.fif", "out.h5", "--no-ica", *QUICK)
    pada("train", "out.h5", "--model", "mdm", "--out", "run")
    flagged = [line.split()[1] for line in pada("evaluate", "run").out.splitlines() if "is flagged" in line]
    assert flagged == [control] * bool(control)
