from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import padacli
from padacli.live.stream_decoder import BEHIND, BROKEN, FAULTY, StreamDecoder
from padacli.recordings.simulate import simulate_run
from tests.helpers import NAMES, rows, write_fif
from tests.live.streams import as_table, table

RATE = 160
MADE = simulate_run(7, n_trials=3, suppression=0.6)
SIGNAL = (MADE.brain + MADE.blinks) * 1e-6


@pytest.fixture(scope="module")
def fresh(run):
    decoder = padacli.stream_decoder(run, RATE, NAMES).decoder
    return lambda names=NAMES, step=1.0, rate=RATE: StreamDecoder(decoder, rate, names, step)


@pytest.fixture(scope="module")
def whole(fresh):
    return as_table(fresh().push(SIGNAL))


def damaged(rows, start, stop, value):
    signal = SIGNAL.copy()
    signal[rows, round(start * RATE) : round(stop * RATE)] = value
    return signal


def test_rows_start_with_the_first_whole_window(whole):
    assert whole[:, 0].tolist() == list(range(4, 23))
    np.testing.assert_allclose(whole[:, 1:].sum(1), 1)


@settings(max_examples=4)
@given(st.lists(st.integers(0, SIGNAL.shape[1]), min_size=3, max_size=40))
def test_chunks_change_nothing(fresh, whole, cuts):
    stream = fresh()
    chunks = np.split(SIGNAL, sorted(cuts), axis=1)
    assert np.array_equal(as_table([each for chunk in chunks for each in stream.push(chunk)]), whole)


def test_later_samples_change_no_earlier_row(fresh, whole):
    noise = np.random.default_rng(0).normal(0, 1e-5, (len(NAMES), 12 * RATE))
    changed = as_table(fresh().push(damaged(slice(None), 10, 22, noise)))
    assert np.array_equal(changed[:7], whole[:7])
    assert not np.array_equal(changed[7], whole[7])


def test_at_a_trials_end_it_says_what_predict_says(run, whole):
    model = padacli.load_run(run).model("1")
    offline = model.probabilities(SIGNAL, sfreq=RATE, ch_names=NAMES, onsets=[2, 8, 14])
    np.testing.assert_allclose(whole[np.isin(whole[:, 0], [6, 12, 18]), 1:], offline, atol=0.02)


def test_a_decision_between_steps_leaves_the_steps_alone(fresh, whole):
    stream = fresh()
    before = stream.push(SIGNAL[:, :1000])
    between = stream.decide_now()
    np.testing.assert_allclose(as_table(before + stream.push(SIGNAL[:, 1000:1600])), whole[:7], atol=1e-6)
    np.testing.assert_allclose(as_table([between]), as_table(fresh(step=6.25).push(SIGNAL[:, :1000])), atol=1e-6)


def test_channels_are_matched_by_name_in_any_unit(fresh, whole):
    stream = fresh(["AUX", *(f"EEG {name.upper()}-REF" for name in NAMES[::-1])])
    shuffled = np.vstack([np.full(SIGNAL.shape[1], np.nan), SIGNAL[::-1] * 1e6])
    np.testing.assert_allclose(as_table(stream.push(shuffled)), whole, atol=1e-4)
    assert stream.faults["rescaled"] == ["× 1e-06"]


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0])
def test_no_decision_comes_from_a_window_with_missing_data(fresh, whole, value):
    stream = fresh()
    found = as_table(stream.push(damaged(slice(None), 9.5, 9.9, value)))
    assert found[:, 0].tolist() == [*range(4, 10), *range(14, 23)]
    assert stream.withheld == {BROKEN: 4}
    np.testing.assert_allclose(found[-3:], whole[-3:], atol=1e-3)


@pytest.mark.parametrize("value", [np.nan, 1e300, 0.0])
def test_one_channel_that_drops_out_is_filled(fresh, value):
    stream = fresh()
    assert len(stream.push(damaged(NAMES.index("Pz"), 0, 22, value))) == 19
    assert stream.faults["dead"] == ["Pz"]


def test_an_absent_channel_is_filled_and_too_many_are_refused(fresh):
    stream = fresh(NAMES[:-1])
    assert len(stream.push(SIGNAL[:-1, : 5 * RATE])) == 2
    assert stream.faults["dead"] == [NAMES[-1]]
    with pytest.raises(padacli.PadaError, match="the model needs"):
        fresh(NAMES[:3])


def test_an_artefact_on_every_channel_is_not_taken_for_another_unit(fresh):
    stream = fresh()
    signal = SIGNAL[:, : 11 * RATE].copy()
    signal[:, 8 * RATE :] *= 1000
    assert stream.push(signal)[-1].time == 8
    assert stream.withheld == {FAULTY: 3}


def test_a_gap_counts_in_the_time_and_passed_steps_leave_later_ones_alone(fresh, whole):
    stream = fresh()
    assert not stream.push(SIGNAL[:, : 6 * RATE], decide=False)
    assert np.array_equal(as_table(stream.push(SIGNAL[:, 6 * RATE : 7 * RATE])), whole[3:4])
    stream.skip(2.5)
    assert [each.time for each in stream.push(SIGNAL[:, : 6 * RATE])] == [14, 15]
    assert stream.withheld[BEHIND] == 3


def test_wrong_calls_are_named(fresh):
    with pytest.raises(padacli.PadaError, match=r"shape \(16, samples\), not \(10, 16\)"):
        fresh().push(np.zeros((10, 16)))
    with pytest.raises(padacli.PadaError, match="band needs over 76"):
        fresh(rate=64)
    with pytest.raises(padacli.PadaError, match="the step is in seconds"):
        fresh(step=float("nan"))


def test_predict_step_writes_those_rows(pada, run, whole):
    write_fif("new_raw.fif", SIGNAL * 1e6, NAMES, RATE, [(12, "BAD_ACQ_SKIP")])
    command = ("predict", run, "new_raw.fif", "--subject", "1", "--step", "1")
    assert BROKEN in pada(*command).err
    assert list(rows("predictions.csv")[0]) == ["recording", "time", "predicted", "p_left_hand", "p_right_hand"]
    found = table("predictions.csv")
    assert found[:, 0].tolist() == [*range(4, 13), *range(17, 23)]
    np.testing.assert_allclose(found[:9], whole[:9], atol=1e-5)
    assert "exists" in pada(*command[:-1], "2", status=1).err
    assert "no step gave" in pada(*command[:-1], "100", "--out", "none.csv", status=1).err
    assert not Path("none.csv").exists()


def test_an_adaptive_model_follows_the_stream_without_looking_ahead():
    def decided(signal, cut):
        stream = padacli.stream_decoder("imagery", RATE, NAMES, step=2, classes=["left", "right"])
        return stream, as_table(stream.push(signal[:, :cut]) + stream.push(signal[:, cut:]))

    stream, found = decided(SIGNAL, 0)
    assert stream.classes == ["left", "right"]
    assert stream.decoder.steps[-1].count > padacli.stream_decoder("imagery", RATE, NAMES).decoder.steps[-1].count
    assert np.array_equal(decided(damaged(slice(None), 14, 22, 0), 777)[1], found[:6])
