"""Text and array files through the command."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests import text_writers
from tests.array_writers import matlab_layouts, per_sample, samples_and_codes, save_mat, write_bci2000
from tests.helpers import fold, layout, write_fif
from tests.recordings.test_text import NAMES, SIGNALS, THREE, read
from tests.text_writers import PROGRAMS, write_columns
from tests.writers import write_bnci_mat


def write_every_route(signals, sfreq, cues):
    """Returns each folder, with the settings that its file needs."""
    named = [f"channel_names={','.join(NAMES)}"]
    rate = [f"recorded_sfreq={sfreq}"]
    samples, codes = samples_and_codes(sfreq, cues)
    labels = per_sample(signals.shape[1], sfreq, cues)
    write_fif("fif/S1_raw.fif", signals, NAMES, sfreq, cues)
    routes = {"fif": []}
    for program, has_names in PROGRAMS.items():
        program(f"{program.__name__}/S1.csv", signals, NAMES, sfreq, cues)
        routes[program.__name__] = [] if has_names else named
    routes["openbci_4"] = [*named, "marker_channel=Aux 1"]
    for name, content in matlab_layouts(signals, NAMES, sfreq, cues).items():
        for version in ("5", "7.3"):
            save_mat(f"mat{version}-{name}/S1.mat", content, version)
            routes[f"mat{version}-{name}"] = []
    write_bci2000("bci2000/S1.dat", signals, NAMES, sfreq, {"StimulusCode": (8, labels)})
    for folder in ("npz", "npy", "npy-cut"):
        Path(folder).mkdir()
    np.savez("npz/S1.npz", X=signals.T, y=labels, sfreq=sfreq, ch_names=NAMES)
    np.save("npy/S1.npy", signals)
    np.save("npy/S1_labels.npy", labels)
    trials = np.stack([signals[:, at - sfreq : at + 4 * sfreq] for at in samples])
    np.save("npy-cut/X.npy", trials)
    np.save("npy-cut/y.npy", codes)
    for index, (trial, code) in enumerate(zip(trials, codes, strict=True)):
        write_columns(f"file-name/S1/run-{index + 1}_{code}.csv", list(zip(NAMES, trial[:, sfreq:], strict=True)))
    return routes | {
        "bci2000": [],
        "npz": [],
        "npy": [*named, *rate],
        "npy-cut": [*named, *rate, "recorded_tmin=-1"],
        "file-name": [*rate, "class_from=file"],
    }


@pytest.mark.filterwarnings("ignore")
def test_a_burst_lands_on_the_same_sample_by_every_route(pada):
    cues = [(1.124, "1"), (6.124, "2"), (11.124, "2"), (16.124, "1")]
    times = np.arange(5300) / 250
    bursts = sum(300 * np.exp(-(((times - onset - 1.2) / 0.01) ** 2)) for onset, _ in cues)
    signals = np.random.default_rng(0).standard_normal((8, len(times))) + bursts
    routes = write_every_route(signals, 250, cues)
    graz = np.vstack([signals, signals, signals, signals[:1]])  # its trials are marked 2 s before the cue
    write_bnci_mat("2a/A01T.mat", [(np.c_[graz[:, -500:], graz], *samples_and_codes(250, cues))])
    assert len(routes) == 35
    for route, settings in (routes | {"2a": []}).items():
        options = ["--events", "a=left_hand,b=right_hand" if route == "2a" else "a=1,b=2", "--window", "0,4"]
        options += [word for setting in settings for word in ("--set", setting)]
        pada("preprocess", route, f"{route}.h5", *options, "--no-ica", "--jobs", 1)
        found = fold(f"{route}.h5")
        assert found.channels == NAMES or route == "2a", route
        assert (found.signals.argmax(2) == 300).all(), route
        assert found.labels.tolist() == [0, 1, 1, 0], route


@pytest.mark.parametrize(
    ("path", "setting", "subject"),
    [
        ("{name}.csv", "class_from=file", "raw"),
        ("ann/{name}_03.csv", "class_from=file", "ann"),
        ("S7_day2_{name} (1).csv", "class_from=file", "S7"),
        ("{name}/1.csv", "class_from=folder", "raw"),
        ("{name}/S7/a.csv", "class_from=folder", "S7"),
        ("ann/{name}/take.csv", "class_from=folder", "ann"),
        ("ann-{name}-x.csv", "pattern={subject}-{class}-*.csv", "ann"),
    ],
)
def test_the_class_may_be_a_name(pada, path, setting, subject):
    for name in ("left", "right"):
        write_columns("raw/" + path.format(name=name), [(title, row[:2600]) for title, row in THREE])
    options = ["--set", "recorded_sfreq=250", "--jobs", 1]
    assert "--set class_from=file" in pada("inspect", "raw", *options).out
    entries = json.loads(pada("inspect", "raw", "--json", *options, "--set", setting, "--set", "trial_every=2").out)
    assert [entry["events"] for entry in entries] == [{"left": 5}, {"right": 5}]
    assert {entry["subject"] for entry in entries} == {subject}
    assert len({entry["session"] for entry in entries}) == 1


def test_trials_within_a_label_cannot_run_into_the_next(pada):
    write_columns("a.csv", [*THREE, ("label", np.repeat(["left", "right"] * 3, 750))])
    options = ["--set", "recorded_sfreq=250", "--set", "trial_every=1", "--no-ica"]
    assert "within trial_every" in pada("preprocess", "a.csv", "a.h5", *options, "--window", "0,4", status=2).err
    pada("preprocess", "a.csv", "a.h5", *options)
    assert fold("a.h5").signals.shape[2] == 250


def test_an_events_file_follows_the_tables_clock():
    times = np.arange(4500) / 250 + 30 * (np.arange(4500) >= 2000)
    write_columns("a.csv", [("time", 100 + times), *THREE])
    Path("a_events.tsv").write_text("onset\ttrial_type\n2\tleft\n20\tlost\n40\tright\n")
    left, lost, right = read().markers
    assert (left.sample, right.sample) == (500, 2500) and lost.sample > 4500


def test_a_damaged_matlab_file_does_not_crash_the_process(pada):
    save_mat("a.mat", {"x": SIGNALS})
    content = bytearray(Path("a.mat").read_bytes())
    assert content[176] == 9  # the type of its numbers
    content[176] = 99
    for name in ("a.mat", "a.set"):
        Path(name).write_bytes(content)
        assert f"{name}: damaged" in pada("inspect", name, status=1).err


def test_an_unread_format_says_how_to_export_it(pada):
    Path("a.ov").write_bytes(b"\x1a\x45")
    assert "openvibe-convert" in pada("inspect", "a.ov", status=1).err
    text_writers.plain("a.dat", SIGNALS, NAMES, 250, [])
    assert "neither BCI2000 nor Curry" in pada("inspect", "a.dat", status=1).err


def test_real_files_named_after_their_class(pada, real):
    settings = ["--set", "recorded_sfreq=256", "--set", "class_from=file", "--set", "trial_every=2"]
    pada("preprocess", real / "formats/text/class_in_name", "out.h5", *settings, "--split", "random")
    found = fold("out.h5")
    assert list(layout("out.h5")) == ["class_in_name"] and found.classes == ["Left", "Right"]
    assert found.channels == ["TP9", "AF7", "AF8", "TP10"] and np.bincount(found.labels).tolist() == [9, 9]
