"""Trigger lines as real ports drive them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padacli.errors import PadaError
from padacli.recordings.formats import read_recording
from padacli.recordings.markers import count_markers
from padacli.recordings.triggers import trigger_markers
from padacli.settings.reading import ReadingSettings
from tests.helpers import fold
from tests.writers import write_plain_edf


def line(*pulses, rest=0):
    """Each pulse is a list of (code, samples); one begins every 1,000 samples."""
    levels = np.full(1000 * (len(pulses) + 1), rest)
    for number, pulse in enumerate(pulses, 1):
        codes = np.repeat(*zip(*pulse, strict=True))
        levels[1000 * number :][: len(codes)] = codes
    return levels


ONE = [(1, 10)]
TWO = [(2, 10)]
LINES = {
    "slow to rise": (line(ONE, [(1, 1), (3, 9)], [(4, 1), (6, 1), (7, 8)]), "1 3 7"),
    "slow to fall": (line(TWO, [(3, 10), (2, 1)], [(1, 1), (3, 8), (2, 1)]), "2 3 3"),
    "two samples wide": (line([(1, 2)], [(1, 1), (3, 1)], [(2, 2)], [(1, 2)]), "1 3 2 1"),
    "a step down": (line(ONE, [(3, 10), (2, 10)], TWO), "1 3 2"),
    "a held code lets go": (line([(1, 500)], [(3, 500), (2, 20)], [(2, 500)]), "1 3 2"),
    "rests at 255": (line(ONE, TWO, [(3, 8), (2, 5)], rest=255), "1 2 3"),
    "held over 255": (line([(1, 700)], [(2, 700)], [(1, 700)], rest=255), "1 2 1"),
    "active low": (line([(254, 10)], [(253, 10)], [(254, 1), (252, 9)], rest=255), "254 253 252"),
    "0 before it rests": (np.r_[[0] * 50, line(ONE, TWO, ONE, rest=255)[50:]], "1 2 1"),
    "high bits stuck": (line([(65281, 10)], [(65282, 10)], rest=65280), "65281 65282"),
    "codes with a high bit": (line([(129, 10)], ONE, [(128, 10)]), "129 1 128"),
    "in microvolts": (line(ONE, TWO) * 1e-6, "1 2"),
    "in volts": (line(ONE, TWO, [(3, 10)]) * 0.25, "0.25 0.5 0.75"),
    "nearly whole": (line(ONE, TWO) * 0.99999, "1 2"),
}


@pytest.mark.parametrize("case", LINES)
def test_each_pulse_is_one_marker(case):
    levels, codes = LINES[case]
    assert trigger_markers(levels, 500) == [(1000 * number, code) for number, code in enumerate(codes.split(), 1)]


def test_a_button_on_a_high_bit_neither_adds_nor_hides_a_cue():
    levels = line([(1, 400), (129, 50), (1, 300)], [(128, 100), (130, 10), (128, 100)], TWO, [(129, 10), (128, 9)])
    cues = [(1000, "1"), (2100, "2"), (3000, "2"), (4000, "1")]
    assert trigger_markers(levels, 500) == sorted([*cues, (1400, "128"), (2000, "128"), (4000, "128")])
    assert trigger_markers(levels, 500, mask=127) == cues


def test_overlapping_pulses_are_two_markers():
    assert trigger_markers(line([(1, 10), (3, 10), (2, 10)]), 500) == [(1000, "1"), (1010, "2")]


@given(st.lists(st.integers(0, 15), min_size=2, max_size=30))
def test_every_change_of_a_held_code_is_a_marker(codes):
    codes = [0, *codes, 0]
    changes = [(500 * index, str(code)) for index, code in enumerate(codes) if code and code != codes[index - 1]]
    if max(codes) < 15 and max(Counter(codes[1:-1]).values()) < 0.7 * len(codes):  # or that code is the rest
        assert trigger_markers(np.repeat(codes, 500), 250) == changes


def test_a_line_that_never_rests_keeps_its_lowest_code():
    assert [name for _, name in trigger_markers(np.repeat([1, 2, 1, 2], 1000), 250)] == list("1212")


@given(st.lists(st.floats() | st.integers(-300, 300), max_size=40), st.sampled_from([None, 15]))
def test_any_levels_give_markers_within_the_line(levels, mask):
    assert all(0 <= sample < len(levels) for sample, _ in trigger_markers(np.array(levels, float), 250, mask))


def write(path, bits=16, physical=None, **channels):
    noise = np.random.default_rng(0).normal(0, 50, (2, 9000))
    write_plain_edf(path, ["C3", "C4", *channels], np.vstack([noise, *channels.values()]), 250, bits, physical)


def pulses(*codes):
    return line(*([(code, 3)] for code in codes))


def markers(path, **settings):
    return count_markers(read_recording(Path(path), ReadingSettings(**settings)))


CUES = pulses(1, 2, 2, 1, 1, 2, 1, 2)


@pytest.mark.parametrize(
    ("bits", "physical"), [(16, (-3276.8, 3276.7)), (16, (-200, 200)), (24, (-262144, 262143)), (24, (-187500, 187500))]
)
def test_codes_stored_under_the_scale_of_the_eeg(bits, physical):
    write("a.edf", bits, physical, Status=CUES)
    assert markers("a.edf") == {"1": 4, "2": 4}


def test_biosemis_status_gives_codes_and_pauses():
    status = CUES - 2**23 + 2**20
    status[:100] += 2**16
    status[4500:4600] += 2**16
    write("a.bdf", 24, Status=status)
    assert markers("a.bdf") == {"1": 4, "2": 4}
    assert read_recording(Path("a.bdf"), ReadingSettings()).breaks == [4500]


def test_channels_that_only_number_or_repeat_the_markers_are_passed_over():
    write("a.edf", MarkerIndex=pulses(*range(1, 9)), MarkerType=pulses(*[1] * 8), MarkerValueInt=CUES, Trigger=CUES)
    assert markers("a.edf") == {"1": 4, "2": 4}
    write("b.edf", STI001=CUES & 1, STI002=CUES >> 1, STI014=CUES)
    assert markers("b.edf") == {"1": 4, "2": 4}


def test_one_code_in_two_channels_needs_a_choice(pada):
    write("S1.edf", Trigger=CUES, Event=np.roll(pulses(1, 1, 1, 1, 2, 2, 2, 2), 400), Lamp=CUES * 5)
    assert "marker_channel=Trigger" in pada("inspect", "S1.edf", status=1).err
    assert markers("S1.edf", marker_channel="trigger") == {"1": 4, "2": 4}
    assert set(markers("S1.edf", marker_channel="Trigger,Event")) == {"Trigger 1", "Trigger 2", "Event 1", "Event 2"}
    assert markers("S1.edf", marker_channel="none") == {}
    with pytest.raises(PadaError, match="marker_channel names Lump"):
        markers("S1.edf", marker_channel="Lump")
    options = ("--set", "marker_channel=Lamp", "--events", "a=5,b=10", "--window", "0,2", "--no-ica")
    pada("preprocess", "S1.edf", "out.h5", *options)
    assert list(fold("out.h5").labels) == [0, 1, 1, 0, 0, 1, 0, 1]
    assert fold("out.h5").channels == ["C3", "C4"]
