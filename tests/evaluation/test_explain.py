from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from padacli.preprocessing.erd import erd_times
from padacli.recordings.simulate import simulate_run, write_edf
from padacli.signals.time_frequency import FREQUENCIES
from padacli.storage.dataset import Dataset
from tests.helpers import NAMES, files_in, rows, write_fif


def planted(path, seed, channel="F4", band=(14, 19), second=1, gain=9, n_trials=80):
    """Left-hand trials get a burst; the background is correlated over the scalp."""
    made = simulate_run(seed, n_trials, suppression=0)
    times = np.arange(made.brain.shape[1]) / made.sfreq
    sections = signal.butter(4, band, "bandpass", fs=made.sfreq, output="sos")
    burst = signal.sosfiltfilt(sections, np.random.default_rng([seed, 1]).standard_normal(len(times)))
    for onset in (onset for onset, name in made.cues if name == "left_hand"):
        inside = (times >= onset + second) & (times < onset + second + 1)
        made.brain[NAMES.index(channel), inside] += gain * burst[inside] / burst.std()
    write_edf(Path(path), made.brain, NAMES, made.sfreq, made.cues)


@pytest.mark.parametrize("model", ["ts-lr", pytest.param("pada-plus", marks=pytest.mark.slow)])
def test_the_planted_channel_band_and_second_are_found(pada, model):
    planted("S1.edf", 7)
    pada("preprocess", "S1.edf", "data.h5", "--sfreq", "100", "--no-ica")
    pada("train", "data.h5", "--model", model, "--out", "run")
    assert "channel F4" in pada("explain", "run", "--repeats", "3").out
    found = sorted(rows("run/importance.csv"), key=lambda row: -float(row["drop"]))
    assert list(found[0]) == ["model", "subject", "task", "kind", "name", "drop"]
    ranked = {kind: [row["name"] for row in found if row["kind"] == kind] for kind in ("channel", "band", "time")}
    assert (ranked["channel"][0], ranked["band"][0]) == ("F4", "13-20 Hz")
    assert sorted(ranked["time"][:2]) == ["1 to 1.5 s", "1.5 to 2 s"]
    course = {float(row["time"]): float(row["balanced_accuracy"]) for row in rows("run/time_course.csv")}
    assert course[1] < 0.7 and course[2] > 0.85
    drawn = Path("run/explain-figures/1-left_hand-right_hand-explain-importance.svg").read_text("utf-8")
    assert "Fall (points)" in drawn and "<image" in drawn

    Path("run/importance.csv.json").unlink()
    before = files_in()
    assert "--overwrite" in pada("explain", "run", status=1).err and files_in() == before


def stored_erd(pada, cues):
    """A rhythm of 10 Hz, whose amplitude at C3 halves for 1 to 3 s after each right-hand cue."""
    times = np.arange(70 * 100) / 100
    signals = np.random.default_rng(0).standard_normal((2, len(times))) + 300 + 40 * np.sin(2 * np.pi * 10 * times)
    for onset in (onset for onset, name in cues if name == "right_hand"):
        inside = (times >= onset + 1) & (times < onset + 3)
        signals[0, inside] -= 20 * np.sin(2 * np.pi * 10 * times[inside])
    write_fif("S1_raw.fif", signals, ["C3", "C4"], 100, cues)
    pada("preprocess", "S1_raw.fif", "data.h5", "--band", "8,30", "--sfreq", "100", "--window", "0.5,4")
    dataset = Dataset(Path("data.h5"))
    return dataset.summary(dataset.fold_keys()[0]).quality.erd


def test_erd_is_per_class_against_the_time_before_the_cue_and_level_to_its_edges(pada):
    # The first cue has no baseline, and the last trial ends with the recording.
    onsets = [0.1, *range(10, 67, 8)]
    erd = stored_erd(pada, [(onset, ("left_hand", "right_hand")[index % 2]) for index, onset in enumerate(onsets)])
    times = erd_times(erd.shape[-1])
    left, right = erd[:, :, FREQUENCIES == 10][:, :, 0]
    assert (times[0], times[-1]) == (-1.25, 4.05)
    np.testing.assert_allclose(right[0, (times > 1.2) & (times < 2.8)], -6.02, atol=0.2)
    np.testing.assert_allclose(right[0, (times < 0.8) | (times > 3.2)], 0, atol=0.2)
    np.testing.assert_allclose([*left, right[1]], 0, atol=0.2)
