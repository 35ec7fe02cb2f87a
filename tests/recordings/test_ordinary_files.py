"""Files as recorders, converters and people leave them."""

import struct
from pathlib import Path

import edfio
import numpy as np
import pytest
from scipy.io import savemat

from padacli.errors import PadaError
from padacli.recordings.formats import read_recording
from padacli.recordings.markers import count_markers
from padacli.recordings.simulate import write_edf
from padacli.settings.reading import ReadingSettings
from tests.helpers import as_raw
from tests.writers import write_cnt, write_gdf, write_plain_edf

pytestmark = pytest.mark.filterwarnings("ignore")
CHANNELS = ["C3", "Cz", "C4"]
SIGNALS = np.random.default_rng(0).normal(0, 3, (3, 2500)).cumsum(1)
CUES = [(2, "1"), (6, "2")]
MARKERS = [(500, "1"), (1500, "2")]


def read(path):
    return read_recording(Path(path), ReadingSettings())


def microvolts(recording, start=0, stop=None):
    return recording.read([0, 1, 2], start, stop or recording.n_samples) * 1e6


def patch(path, old, new):
    content = Path(path).read_bytes()
    assert old in content
    Path(path).write_bytes(content.replace(old, new))


@pytest.mark.parametrize("name", ["a.edf", "a.bdf", "a.gdf"])
@pytest.mark.parametrize("content", [16, 24, "gdf"])
def test_the_content_decides_the_format(name, content):
    if content == "gdf":
        write_gdf(name, SIGNALS, CHANNELS, 250, CUES)
    else:
        write_plain_edf(name, CHANNELS, SIGNALS, 250, content)
    np.testing.assert_allclose(microvolts(read(name)), SIGNALS, atol=0.51)


def test_edf_annotations_are_all_kept_whatever_their_bytes_or_times():
    write_edf(Path("a.edf"), SIGNALS, CHANNELS, 250, [(1, "d#but"), (2, "左"), (99, "late")])
    patch("a.edf", b"d#but", b"d\xe9but")
    assert read("a.edf").markers == [(250, r"d\xe9but"), (500, "左"), (24750, "late")]


@pytest.mark.parametrize("extra", [1, 700, 5000])
def test_bytes_after_an_edfs_last_record_are_not_samples(extra):
    write_edf(Path("a.edf"), SIGNALS, CHANNELS, 250, CUES)
    content = Path("a.edf").read_bytes()
    Path("a.edf").write_bytes(content + b"\x7f" * extra)
    assert (read("a.edf").n_samples, read("a.edf").markers) == (2500, MARKERS)
    Path("a.edf").write_bytes(content[:3000] + b"\x7f" * extra + content[3000:])
    with pytest.raises(PadaError, match="damaged"):
        read("a.edf")


def test_a_pause_in_an_edf_is_a_break_and_moves_no_marker():
    signals = [edfio.EdfSignal(row[:750], 250, label=name) for row, name in zip(SIGNALS, CHANNELS, strict=True)]
    notes = [edfio.EdfAnnotation(at, None, text) for at, text in ((0.5, "a"), (5.5, "b"), (7.4, "c"))]
    edfio.Edf(signals, annotations=notes).write("a.edf")
    patch("a.edf", b"EDF+C", b"EDF+D")
    patch("a.edf", b"+2\x14\x14", b"+7\x14\x14")
    recording = read("a.edf")
    first, paused, last = recording.markers
    assert (recording.breaks, first, last) == ([500], (125, "a"), (600, "c"))
    assert paused.sample > 10 * recording.n_samples
    Path("a_events.tsv").write_text("onset\ttrial_type\n7.4\td\n")
    assert read("a.edf").markers == [(600, "d")]


def test_gdf_events_at_a_rate_of_their_own():
    write_gdf("a.gdf", SIGNALS, CHANNELS, 250, CUES)
    content = Path("a.gdf").read_bytes()[:-20]
    Path("a.gdf").write_bytes(content + b"\x01\xe8\x03\0" + struct.pack("<3I2H", 2, 2001, 6001, 1, 2))
    assert read("a.gdf").markers == MARKERS


def write_brainvision(stem, signals, cues):
    as_raw(signals, CHANNELS, 250, cues).export(f"{stem}.vhdr", verbose="error")


def test_renamed_brainvision_files_are_not_confused_with_those_that_took_their_name():
    write_brainvision("old", SIGNALS, CUES)
    for suffix in (".vhdr", ".vmrk", ".eeg"):
        Path(f"old{suffix}").rename(f"new{suffix}")
    np.testing.assert_allclose(microvolts(read("new.vhdr")), SIGNALS, atol=0.01)
    write_brainvision("old", -SIGNALS, CUES[:1])
    np.testing.assert_allclose(microvolts(read("new.vhdr")), SIGNALS, atol=0.01)
    assert len(read("new.vhdr").markers) == 2


def test_brainvision_in_ansi_with_a_dc_correction_and_a_marker_past_the_end():
    write_brainvision("a", SIGNALS, CUES)
    added = "Mk8=DC Correction,,1001,1,0\nMk9=Comment,Tür,9001,1,0\n"
    for name, more in (("a.vhdr", ""), ("a.vmrk", added)):
        text = Path(name).read_text("utf-8").replace("UTF-8", "ANSI")
        Path(name).write_text(text + more, "cp1252")
    recording = read("a.vhdr")
    assert (recording.breaks, recording.markers[2:]) == ([1000], [(9000, "Comment/Tür")])
    np.testing.assert_allclose(microvolts(recording), SIGNALS, atol=0.01)


def write_set(events, n_trials=1):
    data = SIGNALS.reshape(3, n_trials, -1).transpose(0, 2, 1).squeeze()
    tmin = -0.4 * (n_trials > 1)
    fields = {"nbchan": 3.0, "trials": n_trials, "pnts": data.shape[1], "srate": 250.0, "data": data}
    fields |= {"xmin": tmin, "xmax": tmin + (data.shape[1] - 1) / 250}
    fields["chanlocs"] = np.array([(name,) for name in CHANNELS], [("labels", object)])
    fields["event"] = np.array(events, [("type", object), ("latency", object)])
    if n_trials > 1:
        inside = [[name for name, at in events if at // data.shape[1] == trial] for trial in range(n_trials)]
        fields["epoch"] = np.array([(np.array(names, object),) for names in inside], [("eventtype", object)])
    savemat("a.set", {"EEG": fields}, appendmat=False)


def test_eeglabs_numeric_boundary():
    write_set([(1.0, 501.0), (-99.0, 1001.5), (2.0, 1501.0)])
    assert (read("a.set").breaks, len(read("a.set").markers)) == ([1001], 2)


def test_a_cut_eeglab_trial_is_labelled_by_its_event_at_time_zero():
    events = [("cross", 11.0), ("go", 101.0), ("left", 101.0), ("right", 1200.0)]
    write_set([*events, ("cross", 1261.0), ("go", 1351.0), ("right", 1351.0)], n_trials=2)
    recording = read("a.set")
    assert recording.markers == [(100, "left"), (1350, "right")]
    assert recording.non_cues == {"cross": 2, "go": 2, "right": 1}


def test_cut_curry_trials_keep_their_time_zero_and_types(real):
    source = real / "formats/curry/test_bdf_stim_channel Curry 8.cdt"
    Path("a.cdt").symlink_to(source)
    header = Path(f"{source}.dpa").read_text("utf-8-sig")
    for old, new in (
        ("NumSamples           =  5000", "NumSamples = 1250"),
        ("NumTrials            =  1", "NumTrials = 4"),
    ):
        header = header.replace(old, new)
    header = header.replace("TriggerOffsetUsec    =  0", "TriggerOffsetUsec = -500000")
    header += "\nEPOCH_LABELS START_LIST\n" + "Epoch\n" * 4 + "EPOCH_LABELS END_LIST\nEPOCH_INFORMATION START_LIST\n"
    header += "".join(f"1 1 {code} 1 0 0 0\n" for code in (5, 6, 6, 5)) + "EPOCH_INFORMATION END_LIST\n"
    Path("a.cdt.dpa").write_text(header, "utf-8")
    Path("a.cdt.cef").symlink_to(f"{source}.cef")
    recording = read("a.cdt")
    assert recording.trial_span == (-0.5, 2.0)
    assert recording.markers == [(250, "5"), (1500, "6"), (2750, "6"), (4000, "5")]
    np.testing.assert_array_equal(microvolts(recording), microvolts(read(source)))


@pytest.mark.parametrize("bits", [16, 32])
@pytest.mark.parametrize("filler", [bytes(6006), np.random.default_rng(0).bytes(9006)], ids=["zeros", "noise"])
def test_bytes_between_neuroscans_samples_and_events_are_not_eeg(bits, filler):
    write_cnt("a.cnt", SIGNALS, CHANNELS, 250, CUES, bits, filler=filler)
    np.testing.assert_allclose(microvolts(read("a.cnt")), SIGNALS, atol=0.05)


def test_neuroscans_count_is_overruled_where_the_eeg_goes_on():
    write_cnt("a.cnt", SIGNALS, CHANNELS, 250, CUES, 32, counted=1600)
    assert read("a.cnt").n_samples == 2500


def test_any_part_of_a_blocked_neuroscan_file():
    write_cnt("a.cnt", SIGNALS, CHANNELS, 250, CUES, 16, block=50)
    for start, stop in ((0, 2500), (30, 31), (49, 2500), (1234, 2477)):
        np.testing.assert_allclose(microvolts(read("a.cnt"), start, stop), SIGNALS[:, start:stop], atol=0.05)


def test_neuroscans_pauses_and_reject_spans():
    flags = [(1, 0xD0), (3, 0xE0), (4, 0xB0), (5, 0xC0), (7, 0xD0), (9, 0xC0)]
    write_cnt("a.cnt", SIGNALS, CHANNELS, 250, CUES, 32, flags=flags)
    recording = read("a.cnt")
    assert (recording.breaks, recording.bad_spans) == ([750, 1000], [(1250, 1750), (2250, 2500)])
    assert count_markers(recording) == {"1": 1, "2": 1, "0": 2}
