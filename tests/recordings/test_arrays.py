"""MATLAB, NumPy and BCI2000 files."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.array_writers import cells, matlab_layouts, per_sample, samples_and_codes, save_mat, write_bci2000
from tests.recordings.test_text import CUES, MARKERS, NAMES, SIGNALS, read, refusal, samples, suggested
from tests.writers import write_bnci_mat

LAYOUTS = matlab_layouts(SIGNALS, NAMES, 250, CUES, window=(-0.4, 3))
ONSETS, CODES = samples_and_codes(250, CUES)
TRIALS = SIGNALS[:, :4000].reshape(8, 20, 200).transpose(1, 0, 2)


def after_each_cue(recording):
    return np.stack([recording.read(range(8), at, at + 100) for at, _ in sorted(recording.markers)])


@pytest.mark.parametrize("version", ["5", "7.3"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_matlab_layout_needs_no_settings(layout, version):
    save_mat("a.mat", LAYOUTS[layout], version)
    recording = read("a.mat")
    assert (recording.names, recording.sfreq) == (NAMES, 250)
    assert [name for _, name in sorted(recording.markers)] == [code for _, code in CUES]
    found = after_each_cue(recording) / (10 if layout == "berlin" else 1)
    np.testing.assert_allclose(found, [SIGNALS[:, at : at + 100] for at in ONSETS], atol=0.051)
    assert recording.trial_span == ((-0.4, 3) if layout.endswith(("cut", "timelock")) else None)


def test_bnci_2a_has_time_zero_at_the_cue_and_breaks_between_runs():
    signals = np.random.default_rng(0).standard_normal((25, 3000))
    write_bnci_mat("A01T.mat", [(signals[:, :900], [], []), (signals, [100, 1600], [1, 4])])
    recording = read("A01T.mat")
    assert recording.markers == [(1500, "left hand"), (3000, "tongue")] and recording.breaks == [900]
    assert (recording.names[7], recording.names[-1]) == ("C3", "EOG3")


def test_withheld_labels_stay_unlabelled():
    cues = {"pos": ONSETS + 1, "y": [2, 1, np.nan, np.nan], "className": cells(["right", "foot"])}
    save_mat("a.mat", LAYOUTS["berlin"] | {"mrk": cues})
    assert [name for _, name in read("a.mat").markers] == ["foot", "right", "unlabelled", "unlabelled"]


def test_fieldtrip_trials_may_differ_in_length_and_have_several_codes():
    ticks = [np.arange(-50, 300), np.arange(-25, 400)]
    data = {"label": cells(NAMES), "fsample": 250, "trialinfo": [[7, 1], [8, 2]]}
    data |= {"trial": cells([SIGNALS[:, 500 + each] for each in ticks]), "time": cells([each / 250 for each in ticks])}
    save_mat("a.mat", {"data": data})
    assert suggested(refusal("a.mat")) == {"label_variable": "trialinfo:1"}
    recording = read("a.mat", label_variable="trialinfo:2")
    assert (recording.markers, recording.trial_span) == ([(50, "1"), (375, "2")], (-0.1, 1.2))


def test_one_error_asks_for_all_that_cut_trials_leave_open():
    save_mat("a.mat", {"epochs": TRIALS.T, "hand": np.arange(20) % 2})
    message = refusal("a.mat")
    assert "epochs (200×8×20), hand (20)" in message
    line = suggested(message)
    assert line == {"recorded_sfreq": "HZ", "label_variable": "hand", "axes": "samples,channels,trials"}
    recording = read("a.mat", **line | {"recorded_sfreq": 100, "recorded_tmin": -0.5, "channel_names": NAMES})
    assert recording.trial_span == (-0.5, 1.5) and recording.markers[:2] == [(50, "0"), (250, "1")]
    np.testing.assert_array_equal(samples(recording, 8), SIGNALS[:, :4000])


def test_the_variable_is_chosen_by_the_user():
    one_hot = np.eye(2)[np.arange(20) % 2]
    save_mat("a.mat", {"train": {"x": TRIALS, "y": one_hot, "fs": 100}, "test": {"x": TRIALS[:9], "fs": 200}})
    assert suggested(refusal("a.mat")) == {"data_variable": "train.x"}
    recording = read("a.mat", data_variable="train.x", channel_names=NAMES)
    assert recording.sfreq == 100 and recording.markers[:2] == [(0, "1"), (200, "2")]
    assert "it holds train.x (20×8×200)" in refusal("a.mat", data_variable="x")


@pytest.mark.parametrize(("unit", "onsets"), [("samples", ONSETS + 1), ("seconds", ONSETS / 250)])
def test_onsets_need_their_unit(unit, onsets):
    save_mat("a.mat", {"eeg": SIGNALS, "fs": 250, "events": np.c_[onsets, CODES]})
    line = suggested(refusal("a.mat"))
    assert line == {"onset_variable": "events:1", "label_variable": "events:2", "onset_unit": unit}
    assert read("a.mat", **line).markers == MARKERS


def test_continuous_numpy_files():
    np.savez("a.npz", X=SIGNALS.T, y=per_sample(4500, 250, CUES), sfreq=250)
    assert [marker for marker in read("a.npz").markers if marker.name != "0"] == MARKERS
    np.savez("a.npz", data=SIGNALS, events=np.c_[ONSETS, 0 * ONSETS, CODES], fs=250)
    assert read("a.npz").markers == MARKERS
    np.save("a.npy", np.vstack([SIGNALS, per_sample(4500, 250, CUES)]))
    line = suggested(refusal("a.npy", recorded_sfreq=250))
    assert line == {"channel_names": "E1,E2,E3,E4,E5,E6,E7,E8,marker"}
    recording = read("a.npy", recorded_sfreq=250, **line)
    assert recording.markers == MARKERS
    np.testing.assert_array_equal(samples(recording, 8), SIGNALS)
    np.save("a.npy", cells([SIGNALS, "a"]))
    assert "pickled" in refusal("a.npy")


@pytest.mark.parametrize(("signals", "labels"), [("X", "y"), ("S1_data", "S1_labels"), ("S1", "S1_y")])
def test_an_npy_finds_its_labels_and_is_one_recording(pada, signals, labels):
    np.save(signals, TRIALS[:, :3])
    np.save(labels, np.array(["left", "right"] * 10))
    save_mat("S1_scores.mat", {"accuracy": np.ones((9, 5))})
    (entry,) = json.loads(pada("inspect", ".", "--json", "--set", "recorded_sfreq=100", "--jobs", 1).out)
    assert (entry["n_channels"], entry["events"]) == (3, {"left": 10, "right": 10})


@pytest.mark.parametrize("sample_type", ["int16", "int32", "float32"])
def test_bci2000(sample_type):
    states = {"SourceTime": (16, np.arange(4500)), "TargetCode": (9, 130 * per_sample(4500, 250, CUES))}
    write_bci2000("a.dat", SIGNALS, NAMES, 250, states, sample_type)
    recording = read("a.dat")
    assert (recording.names, recording.sfreq) == (NAMES, 250)
    assert recording.markers == [(at, str(130 * int(code))) for at, code in MARKERS]
    np.testing.assert_allclose(1e6 * samples(recording, 8), SIGNALS, atol=0.026)
    Path("a.dat").write_bytes(Path("a.dat").read_bytes().replace(b"\r\n", b"\n"))
    assert "damaged" in refusal("a.dat")


def test_the_bci2000_state_can_be_chosen():
    codes = per_sample(4500, 250, CUES)
    states = {"StimulusCode": (8, codes), "StimulusType": (1, codes == 2), "TargetCode": (8, codes > 0)}
    write_bci2000("a.dat", SIGNALS, [], 250, states)
    assert read("a.dat", **suggested(refusal("a.dat"))).markers == MARKERS
    assert read("a.dat", marker_channel="stimulustype").markers == [(at, str(int(code) - 1)) for at, code in MARKERS]
    assert "its states are StimulusCode" in refusal("a.dat", marker_channel="Cue")


def test_real_cut_trials_ask_only_for_their_rate(real):
    assert suggested(refusal(real / "formats/mat/trials.mat")) == {"recorded_sfreq": "HZ"}
