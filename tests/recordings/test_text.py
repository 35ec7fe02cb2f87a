import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from padacli.errors import PadaError
from padacli.recordings.formats import read_recording
from padacli.recordings.readers.text import rows
from padacli.settings.preprocess import PreprocessSettings
from tests import text_writers
from tests.helpers import simulated_edf
from tests.text_writers import PROGRAMS, UNIX, in_bursts, marker_column, write_columns

NAMES = ["Fz", "C3", "Cz", "C4", "Pz", "PO7", "Oz", "PO8"]
SIGNALS = 10 * np.random.default_rng(0).standard_normal((8, 4500)).round(3)
CUES = [(1.0, "1"), (5.2, "2"), (9.0, "2"), (13.1, "1")]
MARKERS = [(round(onset * 250), code) for onset, code in CUES]
THREE = list(zip(NAMES[:3], SIGNALS, strict=False))
MARKED = ("marker", marker_column(4500, 250, CUES))


def read(path="a.csv", **settings):
    return read_recording(Path(path), PreprocessSettings(**settings))


def samples(recording, count=3):
    return recording.read(range(count), 0, recording.n_samples)


def suggested(message):
    """The settings in an error's line to type."""
    return dict(word.split("=", 1) for word in shlex.split(message.rpartition("add: ")[2]) if word != "--set")


def refusal(path="a.csv", **settings):
    with pytest.raises(PadaError) as caught:
        read(path, **settings)
    return str(caught.value)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_each_program_gives_its_eeg_and_nothing_else(program):
    program("a.csv", SIGNALS, NAMES, 250, CUES)
    column = "Aux 1" if program is text_writers.openbci_4 else ()
    recording = read(marker_channel=column, channel_names=() if PROGRAMS[program] else NAMES)
    assert [name for name in recording.names if name != "Right AUX"] == NAMES
    assert recording.sfreq == 250 and not recording.breaks and not recording.bad_spans
    assert sorted(marker for marker in recording.markers if marker.name in "12") == MARKERS
    found = samples(recording, 8)
    np.testing.assert_allclose(found - found[:, :1], SIGNALS - SIGNALS[:, :1], atol=2e-3)


def lines_changed(change):
    return lambda text: "\n".join(change(text.splitlines())) + "\n"


AS_SAVED = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "aligned with spaces": lambda text: text.replace(",", "   ").replace("\n", "\n "),
    "quoted decimal commas": lambda text: re.sub(r"([^,\n]+)", lambda cell: f'"{cell[0].replace(".", ",")}"', text),
    "Excel": lambda text: "\ufeffsep=,\r\n" + text.replace("\n", ",\r\n") + ",,,,,\r\n" * 3,
    "upper case": str.upper,
    "a title": lambda text: "Pilot study, day 2\n\nAge,23\n" + text,
    "units": lines_changed(lambda lines: [lines[0], "s,uV,uV,uV,", *lines[1:]]),
    "units in titles": lambda text: text.replace("time", "Time (s)").replace("C3", "C3 [µV]"),
    "a commented header": lambda text: "# " + text,
    "blank rows and remarks": lines_changed(lambda lines: [*lines[:900], "", "# sneezed", *lines[900:], "End of file"]),
    "titles again": lines_changed(lambda lines: [*lines[:900], lines[0], *lines[900:]]),
    "an index": lines_changed(
        lambda lines: [f"{index - 1 if index else ''},{line}" for index, line in enumerate(lines)]
    ),
    "a total": lambda text: text + "Total,1,2,3,6\n",
    "a true minus": lambda text: text.replace("-", "−"),
}


@pytest.mark.parametrize("change", AS_SAVED)
def test_a_table_as_people_save_it_reads_the_same(change, monkeypatch):
    monkeypatch.setattr(rows, "_CELLS_AT_ONCE", 6000)
    text_writers.plain("a.csv", SIGNALS[:3], NAMES[:3], 250, CUES)
    Path("a.csv").write_bytes(AS_SAVED[change](Path("a.csv").read_text()).encode())
    recording = read()
    assert [name.lower() for name in recording.names] == ["fz", "c3", "cz"]
    assert (recording.sfreq, recording.markers, recording.breaks) == (250, MARKERS, [])
    np.testing.assert_allclose(samples(recording), SIGNALS[:3], atol=1e-4)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("1.2.3", "line 3001: C3 must be a number"), ("1,5", "3001: more cells"), ("1,2,3,4", "3001: more cells")],
)
def test_a_wrong_cell_is_named(cell, cause):
    column = SIGNALS[1].astype(str)
    column[2999] = cell
    write_columns("a.csv", [THREE[0], ("C3", column), MARKED])
    assert cause in refusal(recorded_sfreq=250)


def test_a_missing_sample_keeps_its_place():
    signals = SIGNALS[:3].copy()
    signals[:, 700:705] = np.nan
    write_columns("a.csv", list(zip(NAMES, signals, strict=False)))
    np.testing.assert_allclose(samples(read(recorded_sfreq=250)), signals, atol=1e-4)


@pytest.mark.parametrize("times", [np.arange(4500) / 250, in_bursts(4500, 250)], ids=["steady", "bursts"])
@pytest.mark.parametrize("shift", [0.6, 3600, -9])
def test_lost_time_is_a_break(times, shift):
    write_columns("a.csv", [("Timestamp", UNIX + times + shift * (np.arange(4500) >= 2100)), *THREE])
    recording = read()
    assert (recording.sfreq, recording.breaks) == (250, [2100])


def test_the_rate_is_never_guessed():
    for clock in (np.arange(4500), 4 * np.arange(4500)):  # a count, or an unknown unit
        write_columns("a.csv", [("time", clock), *THREE])
        assert suggested(refusal()) == {"recorded_sfreq": "HZ"} and "time, Fz, C3, Cz" in refusal()
        assert read(recorded_sfreq=250).sfreq == 250
    for title, clock in (("time_ms", 4 * np.arange(4500)), ("time", int(UNIX) * 1000 + 4 * np.arange(4500))):
        write_columns("a.csv", [(title, clock), *THREE])
        assert read().sfreq == 250
        assert "show 250 Hz, but recorded_sfreq is 500" in refusal(recorded_sfreq=500)
    write_columns("a.csv", [("time", np.arange(4500) / 125), *THREE], "Sample rate = 250\n")
    assert suggested(refusal()) == {"recorded_sfreq": "125"} and "250 Hz" in refusal()
    assert read(recorded_sfreq=125).sfreq == 125
    write_columns("a.csv", [("TimeStamp", UNIX + np.arange(4500)), *THREE])
    assert "1 s apart" in refusal()


@pytest.mark.parametrize("titles", [False, True])
def test_columns_without_names_are_asked_about(titles):
    columns = [np.arange(4500) / 250, *SIGNALS[:3], marker_column(4500, 250, CUES, seconds=3)]
    write_columns("a.csv", [(str(index), column) for index, column in enumerate(columns)], titled=titles)
    assert suggested(refusal()) == {"channel_names": "time,E2,E3,E4,marker", "recorded_sfreq": "HZ"}
    recording = read(channel_names="time,C3,-,C4,marker")
    assert (recording.names, recording.markers, recording.sfreq) == (["C3", "C4"], MARKERS, 250)
    np.testing.assert_allclose(samples(recording, 2), SIGNALS[[0, 2]], atol=1e-4)
    assert "5 channels to name" in refusal(channel_names="C3,C4")


def test_a_column_that_may_hold_the_classes_is_chosen_by_the_user():
    hand = ("hand", marker_column(4500, 250, CUES, "", seconds=3))
    write_columns("a.csv", [("a", SIGNALS[0]), ("b", SIGNALS[1]), hand])
    assert suggested(refusal(recorded_sfreq=250)) == {"marker_channel": "hand"}
    recording = read(recorded_sfreq=250, marker_channel="Hand")
    assert (recording.names, recording.markers) == (["a", "b"], MARKERS)
    assert read(recorded_sfreq=250, marker_channel="none").types == ["eeg", "eeg", "misc"]
    write_columns("a.csv", [*THREE, MARKED, ("label", hand[1])])
    assert "marker, label" in refusal(recorded_sfreq=250)
    assert "it holds the columns Fz" in refusal(recorded_sfreq=250, marker_channel="foot")


def test_exg_is_eeg_only_where_nothing_else_is():
    spare = [("EXG1", SIGNALS[3]), ("EXG2", SIGNALS[4]), ("target", SIGNALS[5]), MARKED]
    write_columns("a.csv", spare)
    assert (read(recorded_sfreq=250).names, read(recorded_sfreq=250).markers) == (["EEG 001", "EEG 002"], MARKERS)
    write_columns("a.csv", [*THREE, *spare])
    assert read(recorded_sfreq=250).names == ["Fz", "C3", "Cz", "EXG1", "EXG2"]


def test_a_label_spelled_otherwise_on_one_row_is_no_new_trial():
    labels = ["left"] * 2000 + ["right"] * 2500
    labels[0] = "Left"
    labels[2500] = "RIGHT."
    write_columns("a.csv", [*THREE, ("label", labels)])
    assert read(recorded_sfreq=250).markers == [(0, "left"), (2000, "right")]


def test_a_label_on_each_row_marks_each_trial():
    labels = np.repeat([0, 1, 1], 1500)
    write_columns("a.csv", [*THREE, ("class", labels)])
    assert read(recorded_sfreq=250).markers == [(0, "0"), (1500, "1")]
    repeated = read(recorded_sfreq=250, trial_every=4).markers
    assert repeated == [(0, "0"), (1500, "1"), (2500, "1"), (3500, "1")]
    write_columns("a.csv", [*THREE, ("class", labels), ("trial", np.repeat([1, 2, 3], 1500))])
    assert read(recorded_sfreq=250).markers == [(0, "0"), (1500, "1"), (3000, "1")]
    write_columns("a.csv", [("time", np.tile(np.arange(-250, 1250) / 250, 3)), ("condition", labels), *THREE])
    assert (read().markers, read().trial_span) == ([(250, "0"), (1750, "1"), (3250, "1")], (-1, 5))


def test_what_the_device_made_up_is_bad():
    valid = np.ones(4500, int)
    valid[[50, *range(300, 400)]] = 0
    counter = np.arange(4500) + 200 * (np.arange(4500) >= 2000)
    write_columns("a.csv", [*THREE, ("Counter", counter), ("Validation Indicator", valid)])
    assert (read().bad_spans, read().breaks) == ([(300, 400)], [2000])


def test_other_tables_in_the_folder_are_not_recordings(pada):
    text_writers.plain("raw/S1.csv", SIGNALS[:3], NAMES[:3], 250, CUES)
    simulated_edf("raw/S2.edf")
    text_writers.plain("raw/S2.csv", SIGNALS[:3], NAMES[:3], 250, CUES)
    write_columns("raw/S2_gaze.txt", [("", SIGNALS[0]), ("", SIGNALS[1])], titled=False)
    write_columns("raw/S1_ACC.csv", [("timestamps", np.arange(4500) / 52), *zip("XYZ", SIGNALS, strict=False)])
    write_columns("raw/logs/S1.csv", [("onset", np.arange(4500.0)), ("rt", SIGNALS[0]), ("force", SIGNALS[1])])
    write_columns("raw/power.csv", [("subject", np.arange(20)), ("C3", SIGNALS[0, :20]), ("C4", SIGNALS[1, :20])])
    Path("raw/notes.txt").write_text("C3 and C4 were loose at 10:15.\n2 runs\n")
    Path("raw/who.csv").write_text("path,subject\nS1.csv,1\n")
    Path("raw/empty.csv").touch()
    entries = json.loads(pada("inspect", "raw", "--json", "--jobs", 1).out)
    assert [Path(entry["path"]).name for entry in entries] == ["S1.csv", "S2.edf"]
    Path("raw/S1.csv").write_text(Path("raw/S1.csv").read_text(), encoding="utf-16")
    assert "S1.csv: not UTF-8" in pada("inspect", "raw", "--jobs", 1, status=1).err


def test_real_text_recordings(real):
    recording = read(real / "formats/text/OpenBCI-RAW.txt")
    assert (len(recording.names), recording.sfreq, recording.n_samples) == (4, 200, 6414)
    assert not recording.markers and not recording.breaks
    np.testing.assert_allclose(samples(recording, 2)[:, 0], [-46.50, 77.33], rtol=1e-6)
    recording = read(real / "p300_muse/sub-01/sub-01_run-1.csv")
    assert (recording.sfreq, len(recording.markers), recording.breaks) == (256, 197, [])
