"""What preprocessing does to the samples."""

import numpy as np
import pytest
from scipy import signal

from padacli.recordings.simulate import simulate_run
from tests.helpers import AS_RECORDED, NAMES, as_raw, fold, write_fif, write_npz


def butterworth(signals, band, sfreq):
    return signal.sosfiltfilt(signal.butter(5, band, "bandpass", fs=sfreq, output="sos"), signals)


def power_at(signals, hz):
    frequencies, power = signal.welch(signals, 250, nperseg=250)
    return power[..., frequencies == hz].mean()


@pytest.mark.parametrize(("sfreq", "up", "down"), [(250, 1, 1), (160, 25, 16), (1000, 1, 4)])
def test_default_filter_and_cut_equal_scipy(pada, sfreq, up, down):
    made = simulate_run(0, 6, sfreq)
    write_fif("a_raw.fif", made.brain + 5000, NAMES, sfreq, made.cues, first_samp=12345)
    pada("preprocess", "a_raw.fif", "out.h5", "--no-ica")
    whole = signal.resample_poly(butterworth(made.brain, (0.5, 45), sfreq), up, down, axis=1)
    found = fold("out.h5")
    np.testing.assert_allclose(
        found.signals * 1e6, [whole[:, round(at * 250) :][:, :1000] for at, _ in made.cues], atol=2e-3
    )
    assert [found.classes[label] for label in found.labels] == [name for _, name in made.cues]
    assert found.train.X.dtype == np.float32
    np.testing.assert_allclose([found.train.X.mean((0, 2)), found.train.X.std((0, 2)) - 1], 0, atol=1e-5)


@pytest.mark.parametrize("with_eye_channel", [False, True])
def test_a_planted_blink_goes_and_a_planted_rhythm_stays(pada, with_eye_channel):
    made = simulate_run(1, 30, 250)
    recorded, names = made.brain + made.blinks, NAMES
    if with_eye_channel:
        recorded, names = np.vstack([recorded, 2 * made.blinks[0] + made.brain[0] / 2]), [*NAMES, "VEO"]
    for name, signals in (("recorded", recorded), ("brain", made.brain), ("blinks", made.blinks)):
        write_fif(f"{name}_raw.fif", signals, names[: len(signals)], 250, made.cues)
    pada("preprocess", "recorded_raw.fif", "cleaned.h5")
    pada("preprocess", "brain_raw.fif", "brain.h5", "--no-ica")
    cleaned, brain = fold("cleaned.h5"), fold("brain.h5")
    assert cleaned.channels == NAMES and ("VEO" if with_eye_channel else "proxy") in cleaned.ica_note
    assert (cleaned.cleaning @ made.blinks)[0].std() < 0.05 * made.blinks[0].std()
    assert cleaned.signals[:, 0].std() < brain.signals[:, 0].std() * 1.1
    for channel in (NAMES.index("C3"), NAMES.index("C4")):
        assert np.corrcoef(cleaned.signals[:, channel].ravel(), brain.signals[:, channel].ravel())[0, 1] > 0.97
        assert power_at(cleaned.signals[:, channel], 11) == pytest.approx(
            power_at(brain.signals[:, channel], 11), rel=0.1
        )


def test_ica_is_skipped_and_says_so_without_an_eye_signal(pada):
    write_npz("three/a.npz", ch_names=["C3", "Cz", "C4"])
    write_npz("eight/a.npz", shape=(8, 200))
    for folder, cause in (("three", "too few"), ("eight", "no eye channel")):
        assert cause in pada("preprocess", folder, f"{folder}.h5").out
        assert cause in fold(f"{folder}.h5").ica_note


def test_the_unit_does_not_matter(pada):
    made = simulate_run(2, 20)
    for name, scale in (("volts", 1), ("microvolts", 1e6)):
        write_fif(f"{name}/a_raw.fif", (made.brain + made.blinks) * scale, NAMES, 160, made.cues)
        pada("preprocess", f"{name}/a_raw.fif", f"{name}.h5")
    np.testing.assert_allclose(fold("volts.h5").test.X, fold("microvolts.h5").test.X, atol=5e-3)


def test_notch_and_references(pada):
    made = simulate_run(3, 6, 250)
    hum = 30 * np.sin(2 * np.pi * 50 * np.arange(made.brain.shape[1]) / 250)
    write_fif("a_raw.fif", made.brain + hum, [*NAMES[:-2], "M1", "M2"], 250, made.cues)
    found = {}
    for setting in ("notch=", "notch=50", "reference=average", "reference=m1,M2", "reference=Cz"):
        pada(
            "preprocess",
            "a_raw.fif",
            "out.h5",
            "--overwrite",
            *AS_RECORDED,
            "--set",
            setting,
            "--set",
            "remove_mains=no",
        )
        found[setting] = fold("out.h5")
    plain = found["notch="].signals
    assert power_at(found["notch=50"].signals, 50) < 1e-3 * power_at(plain, 50)
    np.testing.assert_allclose(found["reference=average"].signals, plain - plain.mean(1, keepdims=True), atol=1e-10)
    linked = butterworth(made.brain[:-2] - made.brain[-2:].mean(0), (0.5, 45), 250)
    np.testing.assert_allclose(found["reference=m1,M2"].signals[0] * 1e6, linked[:, 500:1500], atol=1e-3)
    assert found["reference=Cz"].left_out["Cz"] == "reference"


def test_gaps_cost_only_their_own_trials_and_every_drop_has_a_reason(pada):
    made = simulate_run(4, 12, 250)
    signals, cues = made.brain.copy(), made.cues
    signals[:, 9 * 250] = np.nan  # in trial 2
    signals[:, 19 * 250 : 19 * 250 + 100] = -1600  # at the rail, between trials 3 and 4
    signals[5], signals[6] = 7.0, np.nan
    other = {"left_hand": "right_hand", "right_hand": "left_hand"}
    extra = [
        (27.0, "BAD_muscle"),
        (34.0, "boundary"),
        (38.0, other[cues[6][1]]),
        cues[7],
        (48.0, "1023"),
        (74.0, "left_hand"),
    ]
    as_raw(signals, NAMES, 250, cues + extra).save("a_raw.fif", verbose="error")
    called = pada(
        "preprocess", "a_raw.fif", "out.h5", "--no-ica", "--set", "drop_marked=1023", "--set", "most_lost=0.5"
    )
    found = fold("out.h5")
    assert {int(trial.rpartition("/")[2]): reason for trial, reason in found.dropped.items()} == {
        2: "has a gap or missing values",
        5: "annotated as bad",
        6: "has a gap or missing values",
        7: "cues of two classes at once",
        9: "marked 1023",
        13: "ends after the recording",
    }
    assert found.left_out == {"F4": "flat", "F8": "flat"} and "F4, F8" in called.out
    alone = butterworth(signals[0, 19 * 250 + 100 : 34 * 250], (0.5, 45), 250)
    np.testing.assert_allclose(found.signals[found.ids.index("ses-1/run-1/4"), 0] * 1e6, alone[150:1150], atol=1e-3)


def test_channels_are_matched_by_name_and_only_scalp_ones_stay(pada):
    runs = [simulate_run(seed, 6) for seed in (5, 6)]
    for number, made in enumerate(runs, 1):
        write_fif(f"clean/S1_run{number}_raw.fif", made.brain, NAMES, 160, made.cues)
    write_fif("messy/S1_run1_raw.fif", runs[0].brain, NAMES, 160, runs[0].cues)
    names = [f"EEG {name.upper().replace('T7', 'T3')}-REF" for name in reversed(NAMES)] + [
        "EKG",
        "M1",
        "CB2",
        "HEO",
        "Trigger",
    ]
    signals = np.vstack([runs[1].brain[::-1], runs[0].brain[:4], 0 * runs[0].brain[0]])
    write_fif("messy/S1_run2_raw.fif", signals, names, 160, runs[1].cues)
    for folder in ("clean", "messy"):
        pada("preprocess", folder, f"{folder}.h5", "--no-ica")
    assert fold("messy.h5").channels == NAMES
    np.testing.assert_array_equal(fold("messy.h5").test.X, fold("clean.h5").test.X)


def test_cut_trials_are_filtered_each_alone_and_windowed_from_the_cue(pada):
    write_npz("a.npz", shape=(3, 750), sfreq=250, tmin=-1.0)
    pada("preprocess", "a.npz", "out.h5", "--band", "6,29", "--window", "0.5,2", "--set", "extrapolate=no")
    np.testing.assert_allclose(
        fold("out.h5").signals, butterworth(np.load("a.npz")["X"], (6, 29), 250)[..., 375:], atol=1e-5
    )
    assert "already cut to -1,2" in pada("preprocess", "a.npz", "long.h5", "--window", "0,4", status=1).err
