"""Through real outlets and inlets, on this machine alone."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
from rich.console import Console

import padacli
from padacli.live import connection
from padacli.live.display import panel
from padacli.live.lsl import library, open_outlet
from padacli.live.playback import only_recording
from padacli.live.replay import Replay
from padacli.live.status import Status
from padacli.recordings.simulate import simulate_run
from padacli.settings.preprocess import PreprocessSettings
from tests.helpers import NAMES, files_in, rows, simulated_edf
from tests.live.streams import Amplifier, as_table, listen, start, table

RATE = 160
SIGNAL = simulate_run(3, n_trials=4).brain


@pytest.fixture
def beside():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def replay(path, name, speed):
    player = Replay(only_recording(path, PreprocessSettings()), name, speed)
    player.wait_for_reader()
    player.play()


def test_a_replay_gives_the_rows_of_predict_step(pada, run, beside):
    simulated_edf("new.edf", n_trials=3, suppression=0.9)
    pada("predict", run, "new.edf", "--subject", "1", "--step", "0.55")
    listening = beside(listen, "pada")
    trials = beside(listen, "pada-trials")
    playing = beside(lambda: listening.result() and trials.result() and replay("new.edf", "amp", 30))
    called = pada("live", run, "--markers", "amp-markers", "--step", "0.55", "--seconds", "22", "--out", "live.csv")
    playing.result()
    expected = table("predictions.csv")
    np.testing.assert_allclose(table("live.csv"), expected, atol=1e-6)
    assert rows("live.csv")[0].keys() == rows("predictions.csv")[0].keys()
    assert "3 of 3 trials right" in called.out
    pada("predict", run, "new.edf", "--subject", "1", "--out", "trials.csv")
    assert trials.result().pull_chunk(0.2)[0] == [[row["predicted"]] for row in rows("trials.csv")]
    published, _ = listening.result().pull_chunk(0.2)
    np.testing.assert_allclose(published[:30], expected[:30, 1:], atol=1e-6)


def test_it_carries_on_through_a_gap_and_an_amplifier_that_goes_away(pada, run, beside):
    def misbehave():
        amplifier = Amplifier("rough", RATE, len(NAMES))
        amplifier.wait()
        amplifier.send(SIGNAL, 0, 6)
        amplifier.send(SIGNAL, 8, 14)
        time.sleep(1.5)
        del amplifier
        amplifier = Amplifier("rough", RATE, NAMES[::-1])
        amplifier.wait()
        amplifier.send(np.tile(SIGNAL[::-1], 4) * 1e-3, 0, 100)
        return amplifier

    sending = beside(misbehave)
    called = pada("live", run, "--stream", "rough", "--step", "1", "--seconds", "60", "--out", "live.csv")
    sending.result()
    for told in ("names no channels", "another unit", "lost 2.00 s at 6.0 s", "has gone away", "is back"):
        assert told in called.err
    found = table("live.csv")
    assert found[:6, 0].tolist() == [4, 5, 6, 12, 13, 14]
    assert found[6, 0] > 14 + 1.5 + 4
    assert found[6:, 0].tolist() == list(range(int(found[6, 0]), 61))
    expected = as_table(padacli.stream_decoder(run, RATE, NAMES, step=1).push(SIGNAL[:, 8 * RATE : 14 * RATE]))
    np.testing.assert_allclose(found[3:6, 1:], expected[:, 1:], atol=1e-4)


def test_the_stream_must_be_clear(pada, run, monkeypatch):
    monkeypatch.setattr(connection, "WAIT_SECONDS", 0)
    outlets = [open_outlet("one", "EEG", 250, NAMES), Amplifier("two", 500, 3)]
    assert "one (EEG, 16 channels, 250 Hz), two (EEG, 3 channels, 500 Hz)" in pada("live", run, status=2).err
    assert "no stream of samples named three" in pada("live", run, "--stream", "three", status=1).err
    assert "channel_names" in pada("live", run, "--stream", "two", "--out", "none.csv", status=1).err
    assert not files_in()
    del outlets


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("--save new", "add --calibrate"),
        ("--calibrate 12", "--markers"),
        ("--calibrate 3 --markers cues", "at least 4"),
        ("--seconds nan", "above 0"),
        ("--step 0", "the step is in seconds"),
        ("--set band=8,30", "has no effect"),
        ("--events up=1,down=2", "the model's classes are left_hand, right_hand"),
        ("--subject 9", "has no model of 9"),
    ],
)
def test_wrong_calls_are_refused_before_any_stream_is_sought(pada, run, arguments, told):
    assert told in pada("live", run, *arguments.split(), status=2).err


def test_nothing_of_the_users_is_replaced(pada, run):
    Path("kept").mkdir()
    Path("kept/notes.csv").write_text("mine")
    calibrating = ("live", run, "--markers", "cues", "--calibrate", "12", "--overwrite", "--save")
    assert "exists" in pada("live", run, "--out", "kept/notes.csv", status=1).err
    assert "holds something else" in pada(*calibrating, "kept", status=1).err
    assert "starts from" in pada(*calibrating, run, status=2).err


def test_the_display_shows_each_class_and_the_faulty_channels(run):
    stream = padacli.stream_decoder(run, RATE, NAMES)
    status = Status(stream.classes, None, None)
    status.note_connection(stream, has_returned=False)
    decision = stream.push(SIGNAL[:, : 4 * RATE] * (np.array(NAMES) != "Oz")[:, None])[-1]
    status.note_published(decision, 0.003)
    status.note_step(stream)
    console = Console(width=90)
    with console.capture() as shown:
        console.print(panel(status))
    for told in ("left_hand", f"{100 * decision.probabilities[0]:.0f} %", "15 of 16 sound; dead Oz", "3.0 ms"):
        assert told in shown.get()


@pytest.mark.slow
def test_late_samples_are_decoded_for_the_table_and_not_published(pada, run, beside):
    def stall():
        inlet = listen("stale")
        amplifier = Amplifier("late", RATE, NAMES)
        amplifier.wait()
        for second in range(10):
            due = 10 if second >= 6 else second + 1  # four seconds are held up on the way
            time.sleep(max(0, amplifier.origin + due - library().local_clock()))
            amplifier.send(SIGNAL, second, second + 1)
        time.sleep(1)
        return inlet.pull_chunk()[1] - amplifier.origin

    stalling = beside(stall)
    pada("live", run, "--stream", "late", "--name", "stale", "--step", "2", "--seconds", "14", "--out", "live.csv")
    assert table("live.csv")[:, 0].tolist() == [4, 6, 8, 10]
    assert np.round(stalling.result()).tolist() == [4, 6, 10]


@pytest.mark.slow
def test_a_new_person_is_calibrated_and_ctrl_c_keeps_it_all(pada):
    simulated_edf("new.edf", n_trials=40, suppression=0.8, rename={"left_hand": "1", "right_hand": "2"})
    options = "--stream p --markers p-markers --events left=1,right=2 --calibrate 12 --save runs/p01 --out live.csv"
    with start("replay", "new.edf", "--name", "p", "--speed", "5") as player:
        live = start("live", "imagery", *options.split(), stdout=PIPE, stderr=PIPE)
        try:
            assert player.wait(300) == 0
        finally:
            player.kill()
            live.send_signal(signal.SIGINT)
            out, err = live.communicate(timeout=300)
    assert live.returncode == 0, err
    assert "learnt from 12 trials; `pada evaluate` has 28" in out
    assert "Calibrated from 12 trials" in err
    found = table("live.csv")
    assert np.array_equal(found[:, 0], np.arange(found[0, 0], 244.1, 0.25))

    pada("evaluate", "runs/p01")
    (score,) = rows("runs/p01/scores.csv")
    assert (score["subject"], score["n_test"]) == ("p01", "28")
    assert float(score["accuracy"]) > 0.8
    pada("predict", "runs/p01", "new.edf", "--subject", "p01", "--step", "0.25")
    pada("noise-test", "runs/p01", "--levels", "0,0.5")
    pada("report", "runs/p01")
    assert not [name for name in files_in() if "partial" in name]
