"""What the libraries beneath the readers would get wrong without a sound."""

from collections import Counter
from pathlib import Path

import edfio
import h5py
import mne_bids
import numpy as np
import pytest

import padacli
from padacli.epoching.segments import load_signals
from padacli.recordings.cohort import find_cohort
from padacli.recordings.formats import read_recording
from padacli.recordings.markers import count_markers, recognise_classes
from padacli.settings.preprocess import PreprocessSettings
from tests.helpers import as_raw, fold, write_npz
from tests.writers import write_xdf

pytestmark = pytest.mark.filterwarnings("ignore")
NOISE = np.random.default_rng(0).normal(0, 10, (3, 10_000))
CHANNELS = ["C3", "Cz", "C4"]


def read(path):
    return read_recording(Path(path), PreprocessSettings())


@pytest.mark.parametrize("rate", [250, 50])
def test_an_edf_trigger_channel_keeps_its_codes(rate):
    levels = np.zeros(40 * rate)
    levels[rate :: 2 * rate] = np.arange(20) % 4 + 1
    signals = [edfio.EdfSignal(row, 250, label=name) for row, name in zip(NOISE, CHANNELS, strict=True)]
    edfio.Edf([*signals, edfio.EdfSignal(levels, rate, label="Trigger")]).write("a.edf")
    assert count_markers(read("a.edf")) == dict.fromkeys("1234", 5)


def test_a_faster_channel_in_an_edf_does_not_move_the_others_in_time(monkeypatch):
    monkeypatch.setattr("padacli.epoching.segments._BLOCK_VALUES", 13_000)
    pulse = np.zeros(10_000)
    pulse[5100] = 100
    fast = edfio.EdfSignal(np.resize(NOISE, 40_000), 1000, label="EMG")
    edfio.Edf([edfio.EdfSignal(pulse, 250, label="C3"), fast]).write("a.edf")
    assert load_signals(read("a.edf"), [0]).argmax() == 4 * 5100


def test_a_short_dropout_in_an_xdf_is_a_break_and_moves_no_marker():
    write_xdf("a.xdf", NOISE, CHANNELS, 250, [(10, "a"), (19, "a"), (30, "a")], lost=range(5000, 5200))
    recording = read("a.xdf")
    assert recording.breaks == [5000]
    assert [marker.sample for marker in recording.markers] == pytest.approx([2500, 4750, 7300], abs=1)


@pytest.mark.parametrize("route", ["brainvision", "bids", "events file"])
def test_bad_spans_and_boundaries_count_by_every_route(route):
    raw, path = as_raw(NOISE, CHANNELS, 250, [(1, "left")]), Path("sub-1_eeg.vhdr")
    if route != "events file":
        raw.annotations.append([4, 8], [2, 0], ["BAD_muscle", "BAD boundary"])
    if route == "bids":
        place = mne_bids.BIDSPath("1", task="a", root="tree", datatype="eeg")
        path = mne_bids.write_raw_bids(raw, place, format="EDF", allow_preload=True, verbose="error").fpath
        raw.export(path, overwrite=True, verbose="error")
        table = "onset\tduration\ttrial_type\tvalue\n1\t0\tleft\t1\n2\t0\tleft\t11\n"
        path.with_name("sub-1_task-a_events.tsv").write_text(table)
    else:
        raw.export(path, verbose="error")
    if route == "events file":
        Path("sub-1_events.tsv").write_text("onset,duration,value\n1,n/a,left\n4,2,BAD_muscle\n8,,boundary\n")
    recording = read(path)
    assert (recording.bad_spans, recording.breaks) == ([(1000, 1500)], [2000])
    assert {name.removeprefix("Comment/") for name in count_markers(recording)} == {"left"}


def test_inherited_bids_events_are_read_and_hashed():
    place = mne_bids.BIDSPath("1", task="a", root="tree", datatype="eeg")
    raw = as_raw(NOISE, CHANNELS, 250, [(1, "left")])
    path = mne_bids.write_raw_bids(raw, place, format="EDF", allow_preload=True, verbose="error").fpath
    path.with_name("sub-1_task-a_events.tsv").unlink()
    digests = set()
    for name in ("feet", "tongue"):
        Path("tree/task-a_events.tsv").write_text(f"onset\tduration\ttrial_type\n2\t0\t{name}\n")
        assert count_markers(read(path)) == {name: 1}
        digests.add(find_cohort("tree", PreprocessSettings())["sub-1"][0].digest())
    assert len(digests) == 2


def test_a_split_fif_is_one_recording():
    Path("raw").mkdir()
    raw = as_raw(np.resize(NOISE, (3, 200_000)), CHANNELS, 250, [(1, "left")])
    parts = raw.save("raw/sub-1_eeg.fif", split_size="2MB", split_naming="bids", verbose="error")
    (source,) = find_cohort("raw", PreprocessSettings())["sub-1"]
    assert len(parts) > 1 and read(parts[0]).n_samples == 200_000
    before = source.digest()
    Path(parts[-1]).write_bytes(Path(parts[-1]).read_bytes() + b"\0")
    assert find_cohort("raw", PreprocessSettings())["sub-1"][0].digest() != before


def test_tagged_classes_are_neither_merged_nor_guessed():
    tagged = ["executed/left", "executed/right", "imagined/left", "imagined/right"]
    assert list(recognise_classes(Counter(tagged), already_cut=True)) == tagged
    assert list(recognise_classes(Counter(tagged[:2]), already_cut=True)) == ["left", "right"]
    assert recognise_classes(Counter(["left", "right", "left/response"]), already_cut=True) is None


def test_an_offset_under_a_low_pass_leaves_the_edges_of_a_trial_alone(pada):
    trials = np.random.default_rng(0).standard_normal((12, 3, 200))
    for name, offset in (("a", 0), ("b", 1000)):
        write_npz(f"{name}/S1.npz", X=trials + offset)
        pada("preprocess", name, f"{name}.h5", "--band", "0,30")
    np.testing.assert_allclose(fold("a.h5").train.X, fold("b.h5").train.X, atol=0.01)


def test_a_dataset_that_h5py_has_open_can_be_opened(dataset):
    with h5py.File(dataset):
        assert len(padacli.open_dataset(dataset).keys) == 3
