import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padacli.live.cues import Cues
from padacli.live.stream_decoder import Decision
from padacli.live.timing import GapFinder, Pace

RATE = 100
TIMES = np.arange(1500) / RATE


def gaps(stamps, cuts=range(10, 1500, 10), speed=1.0):
    """Each gap as (sample, seconds), provided that all samples come out in order."""
    finder = GapFinder(RATE, speed)
    chunks = [rows for rows in np.split(np.arange(len(stamps)), sorted(cuts)) if len(rows)]
    stretches = [each for rows in chunks for each in finder.take(rows[:, None], stamps[rows])]
    assert np.concatenate([each.values[:, 0] for each in stretches]).tolist() == list(range(len(stamps)))
    return [(each.values[0, 0], round(each.gap, 2)) for each in stretches if each.gap]


@given(st.lists(st.integers(0, 1500), max_size=60), st.sampled_from([1.0, 20.0]))
def test_lost_samples_are_found_in_any_chunks(cuts, speed):
    stamps = TIMES + 0.5 * (TIMES >= 3) + 0.3 * (TIMES >= 3.2) + 60 * (TIMES >= 8)
    assert gaps(5000 + stamps / speed, cuts, speed) == [(300, 0.5), (320, 0.3), (800, 60)]


@pytest.mark.parametrize(
    "stamps",
    [
        TIMES + np.random.default_rng(0).uniform(0, 0.08, 1500),  # jitter
        np.ceil(TIMES * 2 + 0.01) / 2,  # one stamp per burst of half a second
        np.where((TIMES > 3) & (TIMES < 5), 5, TIMES),  # a stall, and then all that it held up
        TIMES * 1.05,  # a slow amplifier
        TIMES - 100 * (TIMES > 7),  # a clock that is reset
    ],
)
def test_late_samples_are_no_gap(stamps):
    assert gaps(stamps) == []


@pytest.mark.parametrize("offset", [0, 1.7e9, -500])
def test_samples_are_stale_by_the_age_that_is_usual_for_their_clock(offset):
    pace = Pace(RATE)
    for stamps in np.split(TIMES * 1.03, 150):
        pace.note(stamps + offset, stamps[-1] + 0.01)
        assert not pace.is_stale(stamps[-1] + offset, stamps[-1] + 0.02)
    assert pace.rate == pytest.approx(RATE / 1.03, 1e-3)
    pace.note(np.array([15.5 + offset]), 18.0)
    assert pace.is_stale(15.5 + offset, 18.0)


def test_a_fast_replay_is_never_stale():
    pace = Pace(RATE)
    for stamps in np.split(TIMES / 50, 150):
        pace.note(stamps, stamps[-1])
    assert not pace.is_stale(0.1, 20.0)


def test_cues_are_scored_at_the_end_of_their_trials():
    cues = Cues({"left": ("1",), "right": ("2",)}, trial_end=2.0, step=1.0)
    cues.take_markers([["S  1"], ["fixation"], [2.0], [2.0]], 900 + np.array([1.1, 2, 4.8, 4.8]), is_regular=False)
    cues.take_samples(900 + TIMES, 0.0, RATE, 1.0)
    cues.take_markers([["1"]], np.array([909.0]), is_regular=False)  # its trial has no decision
    for time in range(2, 9):
        cues.take_decision(Decision(time, "left" if time == 3 else "right" if time != 7 else "left", np.zeros(2)))
    assert [(round(cue, 3), label) for cue, label in cues.finished(15.0)] == [(1.1, 0), (4.8, 1)]
    assert (cues.n_cues, cues.n_scored, cues.n_right, dict(cues.others)) == (3, 2, 1, {"fixation": 1})
