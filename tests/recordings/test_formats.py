import json
import re
import shutil
import sys
from pathlib import Path

import mne
import numpy as np
import pytest

from padacli.recordings.cohort import find_cohort
from padacli.recordings.simulate import simulate_run, write_edf
from padacli.settings.preprocess import PreprocessSettings
from tests.helpers import AS_RECORDED, NAMES, as_raw, fold, layout, simulated_edf, write_fif, write_npz
from tests.writers import write_cnt, write_gdf, write_xdf

LISTED = {
    "scan41_short.cnt": (128, 400, 3070, {"7": 3, "109": 2, "0": 1}),
    "eeglab_data.set": (32, 128, 30504, {"square": 80, "rt": 74}),
    "ssvep_exo_openvibe.gdf": (8, 256, 57024, {"33024": 8, "33025": 8, "33026": 8, "33027": 8}),
    "test.vhdr": (32, 1000, 7900, {"Stimulus/S255": 5, "Stimulus/S253": 2}),
    "test_bdf_stim_channel.bdf": (4, 500, 5000, {"1": 7, "2": 1, "4": 1}),
    "test_utf8_annotations.edf": (11, 200, 2000, {"仰卧": 1}),
    "test_bdf_stim_channel Curry 7.dat": (3, 500, 5000, {"1": 7}),
    "test_bdf_stim_channel Curry 8.cdt": (3, 500, 5000, {"1": 7}),
    "test_CA_208.cnt": (88, 1000, 4025, {}),
    "sub-P001_ses-S001_task-MISwitch_run-002_eeg.xdf": (16, 256, 30992, {"Trial Started": 10}),
    "sub-01_ses-eeg_task-rest_eeg.vhdr": (69, 5000, 10000, {"show_stimulus": 1}),
    "eeg1_1.dat": (64, 160, 19696, {"1": 8, "2": 7}),
    "continuous.mat": (15, 125, 15520, {"770": 5, "772": 5}),
    "trials.mat": (3, 250, 120_000, {"1": 60, "2": 60}),
    "OpenBCI-RAW.txt": (4, 200, 6414, {}),
    "Left.csv": (4, 250, 5112, {}),
    "Right.csv": (4, 250, 5106, {}),
    "test_epochs_onefile.set": (2, 50, 32, {"S255/S  9": 2}),
}


def test_inspect_lists_each_real_recording_once(pada, real):
    called = pada("inspect", real / "formats", "--json", "--set", "recorded_sfreq=250", status=1)
    entries = json.loads(called.out)
    assert sorted(Path(entry["path"]).name for entry in entries) == sorted([*LISTED, "damaged_by_crlf_S001R04.edf"])
    assert "damaged_by_crlf_S001R04.edf: damaged" in called.err
    for entry in (entry for entry in entries if "error" not in entry):
        *sizes, events = LISTED[Path(entry["path"]).name]
        assert [entry["n_channels"], entry["sfreq"], entry["n_samples"]] == sizes
        assert events.items() <= entry["events"].items()


def test_real_ssvep_needs_only_events_and_window(pada, real):
    pada("preprocess", real / "ssvep", "out.h5", "--events", "rest=1,13Hz=2,21Hz=3,17Hz=4", "--window", "2,4")
    assert list(layout("out.h5")) == ["subject01", "subject02", "subject03"]
    found = fold("out.h5", "subject03")
    power = (np.abs(np.fft.rfft(found.signals)) ** 2).mean(1)
    for label, hz in ((1, 13), (2, 21), (3, 17)):
        assert np.argmax([power[found.labels == each, 2 * hz].mean() for each in range(4)]) == label
    assert b"2012" not in Path("out.h5").read_bytes()[:100_000] and len(found.labels) == 64


def write_every_route(signals, sfreq, cues):
    """Returns the folder of each way in. `cues` have the codes 1 and 2."""
    import mne_bids

    raw, samples = as_raw(signals, NAMES, sfreq, cues), [round(onset * sfreq) for onset, _ in cues]
    events = np.array([(sample, 0, int(code)) for sample, (_, code) in zip(samples, cues, strict=True)])
    trigger = np.zeros((1, signals.shape[1]))
    for sample, _, code in events:
        trigger[0, sample : sample + 5] = code
    write_edf(Path("edf/S1.EDF"), signals, NAMES, sfreq, cues)
    write_edf(Path("edf-trigger/S1.edf"), np.vstack([signals, trigger]), [*NAMES, "STI 014"], sfreq, [])
    write_fif("fif/S1_raw.fif", signals, NAMES, sfreq, cues, first_samp=777)
    write_fif("fif-eve/S1_raw.fif", signals, NAMES, sfreq, [], first_samp=777)
    mne.write_events("fif-eve/S1-eve.fif", events + np.array([777, 0, 0]))
    write_edf(Path("tsv/S1.edf"), signals, NAMES, sfreq, [])
    Path("tsv/S1_events.tsv").write_text("onset\ttrial_type\n" + "".join(f"{at}\t{code}\n" for at, code in cues))
    write_cnt("cnt16/S1.cnt", signals, NAMES, sfreq, cues, 16)
    write_cnt("cnt32/S1.cnt", signals, NAMES, sfreq, cues, 32)
    write_gdf("gdf/S1.gdf", signals, NAMES, sfreq, cues)
    write_xdf("xdf/S1.xdf", signals, NAMES, sfreq, cues)
    for folder in ("brainvision", "eeglab", "bdf", "epo", "cut-set"):
        Path(folder).mkdir()
    for path in ("brainvision/S1.vhdr", "eeglab/S1.set", "bdf/S1.bdf"):
        raw.export(path, verbose="error")
    epochs = mne.Epochs(raw, events, tmin=-1, tmax=4.5, baseline=None, preload=True, verbose="error")
    epochs.set_annotations(None).save("epo/S1-epo.fif", verbose="error")
    epochs.export("cut-set/S1.set", verbose="error")
    write_npz("npz/S1.npz", X=epochs.get_data(), y=events[:, 2], sfreq=sfreq, ch_names=NAMES, tmin=-1)
    path = mne_bids.BIDSPath("1", task="imagery", root="bids", datatype="eeg")
    mne_bids.write_raw_bids(raw, path, format="BrainVision", allow_preload=True, verbose="error")
    shutil.copytree("edf", "bids/derivatives")
    return sorted(Path().iterdir())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("sfreq", [250, 1000])
def test_a_burst_lands_on_the_same_sample_by_every_route(pada, sfreq):
    made = simulate_run(0, 4, sfreq)
    cues = [(onset + 0.124, "12"[name == "right_hand"]) for onset, name in made.cues]
    times = np.arange(made.brain.shape[1]) / sfreq
    signals = made.brain / 20 + sum(300 * np.exp(-(((times - onset - 1.2) / 0.01) ** 2)) for onset, _ in cues)
    routes = write_every_route(signals, sfreq, cues)
    assert len(routes) == 16
    for route in routes:
        pada("preprocess", route, f"{route}.h5", "--events", "left=1,right=2", "--window", "0,4", *AS_RECORDED[:1])
        found = fold(f"{route}.h5")
        assert found.channels == NAMES, route
        assert (found.signals.argmax(2) == 300).all(), route
        assert [str(label + 1) for label in found.labels] == [code for _, code in cues], route


def test_strays_are_ignored_and_missing_companions_named(pada):
    made = simulate_run(0, 4)
    Path("raw/S1 [a]").mkdir(parents=True)
    as_raw(made.brain, NAMES, 160, made.cues).export("raw/S1 [a]/rec.vhdr", verbose="error")
    for stray in ("._rec.vhdr", "Thumbs.db", "notes.txt", "log.dat", "results.mat", ".DS_Store", "x-ica.fif"):
        Path("raw/S1 [a]", stray).write_text("stray")
    assert len(json.loads(pada("inspect", "raw", "--json").out)) == 1
    pada("preprocess", "raw", "out.h5")
    for name in ("rec.eeg", "rec.vmrk", "rec.vhdr"):
        Path("raw/S1 [a]", name).rename("aside")
        message = pada("preprocess", "raw", "no.h5", status=1).err
        assert name in message and "missing" in message
        Path("aside").rename(Path("raw/S1 [a]", name))


def test_an_absent_reader_gives_its_install_line(pada, monkeypatch):
    Path("a.xdf").touch()
    monkeypatch.setitem(sys.modules, "pyxdf", None)
    assert "pip install pyxdf" in pada("inspect", "a.xdf", status=1).err


def test_an_edf_whose_records_are_out_of_order_is_refused(pada):
    simulated_edf("a.edf")
    content = Path("a.edf").read_bytes().replace(b"EDF+C", b"EDF+D")
    Path("a.edf").write_bytes(content)
    pada("inspect", "a.edf")
    Path("a.edf").write_bytes(content.replace(b"+21\x14\x14", b"+99\x14\x14"))
    assert "pauses" in pada("inspect", "a.edf", status=1).err


def test_inspect_flags_what_differs_and_suggests_events(pada):
    codes = {"left_hand": "11", "right_hand": "12"}
    for number in range(1, 5):
        simulated_edf(f"raw/S{number}.edf", number, 12, codes)
    simulated_edf("raw/S5.edf", 5, 12, codes, sfreq=128)
    simulated_edf("raw/S6.edf", 6, 4, codes)
    made = simulate_run(7, 12)
    write_edf(Path("raw/S7.edf"), made.brain[1:], NAMES[1:], 160, [(at, codes[name]) for at, name in made.cues])
    differs = {
        entry["subject"]: entry["differs"]
        for entry in json.loads(pada("inspect", "raw", "--json").out)
        if entry["differs"]
    }
    assert differs == {"S5": ["128 Hz, not 160"], "S6": ["11 ×2, not 6, 12 ×2, not 6"], "S7": ["lacks Fp1"]}
    assert "--events class1=11,class2=12" in pada("inspect", "raw").out


@pytest.mark.parametrize(
    "folder", ["formats/brainvision", "formats/cnt_ant", "formats/curry", "formats/eeglab", "ssvep/subject01"]
)
def test_upper_case_suffixes_change_nothing(real, folder):
    Path("raw").mkdir()
    for file in (real / folder).iterdir():
        name = re.sub(r"(\.cdt)?\.\w+$", lambda found: found[0].upper(), file.name)
        shutil.copy(file, Path("raw", name))
    settings = PreprocessSettings()
    lower, upper = (
        [s for each in find_cohort(str(raw), settings).values() for s in each] for raw in (real / folder, "raw")
    )
    for pair in zip(lower, upper, strict=True):
        first, second = (source.open(settings)[0][1] for source in pair)
        assert first.markers == second.markers and pair[0].digest() == pair[1].digest()
        np.testing.assert_array_equal(first.read([0, 1], 0, 30), second.read([0, 1], 0, 30))


def test_inspect_compares_a_day_with_the_same_day_of_the_others(pada):
    for subject in range(3):
        for day, count in ((1, 20), (2, 8)):
            simulated_edf(f"raw/S{subject}/day{day}/a.edf", n_trials=8 if subject == 2 else count)
    flagged = [
        (each["subject"], each["session"])
        for each in json.loads(pada("inspect", "raw", "--json").out)
        if each["differs"]
    ]
    assert flagged == [("S2", "1")]
