"""Clocks and streams as Lab Streaming Layer's programs produce them."""

from pathlib import Path

import numpy as np
import pytest

from padacli.errors import PadaError
from padacli.recordings.formats import read_recording
from padacli.recordings.markers import count_markers
from padacli.recordings.sample_clock import fit_clock
from padacli.settings.reading import ReadingSettings
from tests.writers import write_streams

RATE = 125
SAMPLES = np.arange(120 * RATE)
CUES = np.arange(4, 115, 6.0)


def jittered(chunk, spread):
    delays = np.random.default_rng(0).normal(0, spread, len(SAMPLES) // chunk + 1)
    return SAMPLES / RATE + delays[SAMPLES // chunk]


def in_bursts(size, late=0.0):
    delays = np.random.default_rng(0).exponential(late, len(SAMPLES) // size + 1)
    arrivals = np.maximum.accumulate((np.arange(len(delays)) + 1) * size / RATE + delays)
    return arrivals[SAMPLES // size] + SAMPLES % size * 1e-5


def stalled():
    stamps = SAMPLES / RATE
    stamps[5000:5400] = stamps[5400]
    return stamps


def with_strays():
    stamps = SAMPLES / RATE
    stamps[3000:3030] -= 0.7
    stamps[9000] -= 30
    return stamps


STAMPS = {
    "drift": (SAMPLES / RATE * 1.003, 1.003, 0),
    "jitter": (jittered(1, 0.02), 1, 1),
    "chunks that step back": (jittered(12, 0.1), 1, 3),
    "bursts": (in_bursts(60), 1, 2),
    "pairs": (in_bursts(2), 1, 2),
    "late bursts": (in_bursts(60, late=0.1), 1, 6),
    "a stall": (stalled(), 1, 0),
    "strays": (with_strays(), 1, 0),
}


@pytest.mark.parametrize("case", STAMPS)
def test_where_no_sample_is_lost_there_is_no_break_and_cues_stay_in_place(case):
    stamps, stretch, slack = STAMPS[case]
    clock = fit_clock(1000 + stamps, RATE)
    assert (clock.sfreq, clock.breaks) == (RATE, [])
    assert clock.samples_at(1000 + CUES * stretch) == pytest.approx(CUES * RATE, abs=slack)


@pytest.mark.parametrize("case", ["drift", "jitter", "bursts", "late bursts"])
def test_a_dropout_is_found_under_any_stamping(case):
    stamps, stretch, slack = STAMPS[case]
    clock = fit_clock(np.delete(stamps, range(6360, 6600)), RATE)
    assert clock.breaks == [6360]
    before, within, after = clock.samples_at(np.array([46, 52, 58]) * stretch)
    assert within is None
    assert [before, after] == pytest.approx([46 * RATE, 58 * RATE - 240], abs=slack + 1)


def test_small_losses_move_no_cue_and_break_nothing():
    kept = SAMPLES[(SAMPLES % 375 < 200) | (SAMPLES % 375 >= 212)]
    clock = fit_clock(kept / RATE, RATE)
    assert (clock.sfreq, clock.breaks) == (RATE, [])
    assert clock.samples_at(CUES) == np.searchsorted(kept, CUES * RATE).tolist()


def test_a_clock_that_is_reset():
    clock = fit_clock(np.where(SAMPLES < 7500, SAMPLES, SAMPLES - 5000) / RATE, RATE)
    assert clock.breaks == [7500]
    assert clock.samples_at(np.where(CUES < 60, CUES, CUES - 40)) == (CUES * RATE).tolist()
    assert clock.samples_at(np.array([10.0, 30.0])) == [1250, None]


def eeg(name="amp", rate=RATE, level=0):
    return name, "EEG", rate, ["C3", "C4"], SAMPLES[:2500] / RATE, np.full((2500, 2), level, "<f4")


def read(*streams, **settings):
    write_streams("a.xdf", *streams)
    return read_recording(Path("a.xdf"), ReadingSettings(**settings))


WORDS = ("cues", "Markers", 0, ["marker"], [2.0, 9.0], [["left"], ["right"]])


@pytest.mark.parametrize("stated", [250, 0])
def test_the_stamps_outrank_the_stated_rate(stated, capfd):
    recording = read(eeg(rate=stated), WORDS)
    assert (recording.sfreq, recording.markers) == (125, [(250, "left"), (1125, "right")])
    assert bool(stated) == any("250 Hz" in note and "125 Hz" in note for note in recording.notes)
    assert capfd.readouterr().err == ""


def test_the_eeg_stream_can_be_chosen():
    streams = (eeg(), eeg("other", level=7), WORDS)
    with pytest.raises(PadaError, match=r"--set stream=.*other"):
        read(*streams)
    for choice in ("Other", 2):
        assert read(*streams, stream=choice).read([0], 0, 1) == 7


def test_marker_streams_of_every_kind():
    levels = np.zeros((1000, 1), "<i4")
    levels[100:105] = 1
    levels[450:455] = 1_000_000
    sampled = ("port", "Markers", 50, ["code"], np.arange(1000) / 50, levels)
    with_a_rate = ("port", "", 10_000, ["code"], [2.0, 9.0], np.array([[1], [1_000_000]], "<i4"))
    for stream in (sampled, with_a_rate):
        assert read(eeg(), stream).markers == [(250, "1"), (1125, "1000000")]
    text_with_a_rate = ("cues", "Markers", 100, ["marker"], [2.0, 3.0, 9.0], [["left"], ["left"], ["right"]])
    assert read(eeg(), text_with_a_rate).markers == [(250, "left"), (375, "left"), (1125, "right")]


def test_two_streams_with_the_same_codes_need_a_choice():
    keys = ("keys", "Markers", 0, ["marker"], [3.0, 10.0], [["left"], ["left"]])
    with pytest.raises(PadaError, match="marker_channel=cues"):
        read(eeg(), WORDS, keys)
    assert count_markers(read(eeg(), WORDS, keys, marker_channel="cues")) == {"left": 1, "right": 1}
