"""Every marker ends as a trial, a drop with its reason, or a listed non-cue."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padacli.preprocessing.preview import preview
from padacli.recordings.simulate import write_edf
from padacli.recordings.survey import Header
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Marker, Origin, Recording
from tests.helpers import fold, write_npz

CUES = [(2 + 5 * number, ("left", "right")[number % 2]) for number in range(12)]


def write(cues, path="raw/S1.edf", seconds=70):
    signals = np.random.default_rng(0).normal(0, 10, (3, 100 * seconds))
    write_edf(Path(path), signals, ["C3", "Cz", "C4"], 100, cues)


@given(
    st.sets(st.tuples(st.integers(-9, 60), st.sampled_from("abcdx")), max_size=40),
    st.lists(st.integers(-9, 60), max_size=4),
)
def test_the_account_balances(markers, breaks):
    placed = [Marker(100 * at, name) for at, name in markers]
    recording = Recording(["C3"], ["eeg"], 100, 5000, placed, None, [100 * at for at in breaks], [(1000, 1100)])
    settings = PreprocessSettings(events="one=a+b,two=c", drop_marked="x")
    account = preview("raw", [Header(Origin("a", "S1"), recording)], settings).totals()["one-two"]
    assert account.trials + account.dropped.total() + account.non_cues.total() == account.markers == len(markers)
    assert account.trials + account.dropped.total() == len({at for at, name in markers if name in "abc"})


def test_inspect_and_preprocess_give_the_same_account(pada):
    write([*CUES, (4, "boundary"), (64, "rigth"), (99, "left"), *((at - 1, "cross") for at, _ in CUES)])
    line = (
        "Task left-right: 26 markers = 11 trials + 2 dropped (has a gap or missing values ×1, outside the recording ×1)"
        " + 13 non-cues (cross ×12, rigth ×1)"
    )
    inspected = pada("inspect", "raw").out
    prepared = pada("preprocess", "raw", "out.h5", "--no-ica")
    assert line in inspected
    assert line in prepared.out
    assert "if it stands for right" in inspected
    assert "if it stands for right" in prepared.err
    assert len(fold("out.h5").labels) == 11
    assert b"rigth" not in Path("out.h5").read_bytes()
    assert json.loads(pada("inspect", "raw", "--json").out)[0]["accounts"]["left-right"]["trials"] == 11


def test_losing_over_a_fifth_of_the_cues_fails_that_subject_alone(pada):
    write(CUES)
    write(CUES, "raw/S2.edf", seconds=48)
    assert "S2: task left-right will fail: 3 of 12 cues are lost" in pada("inspect", "raw").out
    called = pada("preprocess", "raw", "out.h5", "--no-ica", status=1)
    assert "3 of 12 cues are lost" in called.err
    assert "most_lost" in called.err
    assert len(fold("out.h5", "S1").labels) == 12
    pada("preprocess", "raw/S2.edf", "all.h5", "--no-ica", "--set", "most_lost=0.25")


def test_drops_that_were_asked_for_fail_nobody(pada):
    write([*CUES, *((at - 1, "blink") for at, _ in CUES[:3]), *((at + 1, "BAD") for at, _ in CUES[-3:])])
    assert "6 dropped" in pada("preprocess", "raw", "out.h5", "--no-ica", "--set", "drop_marked=blink").out


def test_markers_on_another_clock(pada):
    write([(at + 9000, name) for at, name in CUES])
    assert "12 markers lie outside the recording" in pada("preprocess", "raw", "out.h5", status=1).err


@pytest.mark.parametrize("events", ["a=1,b=2", "a=cue_1,b=cue/2", "a=cue,b=key", "a=key_7,b=press_7"])
def test_an_events_table_may_hold_the_class_in_either_column(pada, events):
    write([])
    rows = [f"{at}\tcue\t{1 + (name == 'right')}\n{at + 1}\tkey\t7\n{at + 2}\tpress\t7\n" for at, name in CUES]
    Path("raw/S1_events.tsv").write_text("onset\ttrial_type\tvalue\n" + "".join(rows))
    (entry,) = json.loads(pada("inspect", "raw", "--json", "--events", events).out)
    assert entry["accounts"]["a-b"]["trials"] == (12 if "2" in events else 24)


def test_a_stop_after_a_label_changes_nothing(pada):
    write([])
    rows = [f"{at}\t{name}{'.' * (at == 12)}\n" for at, name in CUES]
    Path("raw/S1_events.tsv").write_text("onset\ttrial_type\n" + "".join(rows))
    assert "12 markers = 12 trials" in pada("inspect", "raw").out


@pytest.mark.parametrize(("typed", "trials"), [("Cue", 12), ("cue.", 12), ("ceu", 11)])
def test_one_rows_type_spelled_otherwise_costs_no_other_row(pada, typed, trials):
    write([])
    rows = [f"{at}\t{typed if at == 12 else 'cue'}\t{1 + (name == 'right')}\n" for at, name in CUES]
    Path("raw/S1_events.tsv").write_text("onset\ttrial_type\tvalue\n" + "".join(rows))
    assert f"12 markers = {trials} trials" in pada("inspect", "raw", "--events", "a=1,b=2").out


def test_close_cues_get_a_window_that_suits_them(pada):
    codes = np.random.default_rng(0).choice(["1", "2"], 100, p=[0.8, 0.2])
    write([(1 + 0.6 * number, code) for number, code in enumerate(codes)])
    assert pada("inspect", "raw").out.endswith("--events class1=1,class2=2 --window 0,0.8\n")
    write([(at / 2, name) for at, name in CUES])
    assert "--window 0,2.5" in pada("inspect", "raw").out


def test_the_same_pop_on_two_days_does_not_make_them_copies(pada):
    days = np.random.default_rng(0).normal(0, 5, (2, 12, 3, 200))
    days[:, 4, :, 30:] += 3000 * np.exp(-np.arange(170) / 100)
    for day, trials in enumerate(days):
        write_npz(f"raw/S1/day{day}.npz", X=trials)
    pada("preprocess", "raw", "out.h5", "--no-ica")
    write_npz("raw/S1/day2.npz", X=days[0].round(1) * 1e-6)
    assert "hold the same trials" in pada("preprocess", "raw", "copy.h5", "--no-ica", status=1).err
