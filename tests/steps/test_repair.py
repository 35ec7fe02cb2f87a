"""The steps that clean trials, on arrays."""

from dataclasses import replace

import numpy as np
import pytest

from padacli.cleaning.dropouts import patch_dropouts
from padacli.errors import PadaError
from padacli.recordings.simulate import CLASSES, simulate_run
from padacli.signals.filtering import design_filter, zero_phase
from padacli.signals.trials import Trials
from padacli.steps.alignment import EuclideanAlignment
from padacli.steps.mains import Mains
from padacli.steps.repair import Repair
from padacli.steps.units import Units
from padacli.steps.z_score import ZScore
from tests.helpers import NAMES

RATE, BAND = 160, (2.0, 40.0)
C3, CZ = NAMES.index("C3"), NAMES.index("Cz")


def filtered(signals):
    return zero_phase(design_filter(BAND, (), RATE), signals).astype(np.float32)


def simulated(seed, n_trials=16):
    made = simulate_run(seed, n_trials)
    signals = filtered(made.brain)
    X = np.array([signals[:, round(at * RATE) :][:, : 4 * RATE] for at, _ in made.cues])
    y = np.array([CLASSES.index(name) for _, name in made.cues])
    return Trials(X, NAMES, RATE, BAND, y=y, ids=[f"run-{seed}/{n}" for n in range(n_trials)])


@pytest.fixture(scope="module")
def train():
    return simulated(1)


@pytest.fixture(scope="module")
def test():
    return simulated(2, 8)


@pytest.fixture(scope="module")
def repair(train):
    return Repair().fit(train)


def spoilt(trials, fault, size=20):
    X = trials.X.copy()
    if fault == "dead":
        X[:, C3] = 0
    if fault == "noisy":
        X[:, C3] += size * X.std() * filtered(np.random.default_rng(0).standard_normal(X[:, C3].shape))
    if fault == "pop":
        X[:, C3] += 10 * size * X.std() * filtered(np.arange(X.shape[-1]) == 200)
    if fault == "bridged":
        X[:, [C3, CZ]] = X[:, [C3, CZ]].mean(1, keepdims=True)
    return trials.with_samples(X)


def test_sound_trials_are_left_exactly_as_they_are(repair, test):
    cleaned = repair.transform(Mains().transform(test))
    assert not any(cleaned.faults)
    np.testing.assert_array_equal(cleaned.X, test.X)


@pytest.mark.parametrize(("fault", "size"), [("dead", 0), ("noisy", 2), ("noisy", 1e4), ("pop", 20), ("bridged", 0)])
def test_a_fault_is_named_and_filled_and_the_other_channels_are_untouched(repair, test, fault, size):
    repaired = repair.transform(spoilt(test, fault, size))
    struck = [C3, CZ] if fault == "bridged" else [C3]
    assert repaired.faults == [{fault: [NAMES[row] for row in struck]}] * len(test)
    np.testing.assert_array_equal(np.delete(repaired.X, struck, 1), np.delete(test.X, struck, 1))
    assert np.corrcoef(repaired.X[:, C3].ravel(), test.X[:, C3].ravel())[0, 1] > 0.6
    assert repaired.X[:, C3].std() == pytest.approx(test.X[:, C3].std(), rel=0.2)
    weakest = np.linalg.svd(repaired.X, compute_uv=False)[:, -1] / np.linalg.svd(test.X, compute_uv=False)[:, -1]
    assert weakest.min() > 0.5, "a decoder of covariances needs every rank"


def test_noise_in_the_high_bands_leaves_a_strong_rhythm_alone(repair, test):
    def within(band, signals):
        return zero_phase(design_filter(band, (), RATE), signals)

    X = test.X.copy()
    X[:, C3] += 0.25 * within((9.0, 12.0), X[:, C3])
    rhythm = within((9.0, 12.0), X[:, C3])
    X[:, C3] += 5 * X.std() * within((28.0, 40.0), np.random.default_rng(0).standard_normal(rhythm.shape))
    repaired = repair.transform(test.with_samples(X)).X[:, C3]
    assert within((28.0, 40.0), repaired).std() < 0.3 * within((28.0, 40.0), X[:, C3]).std()
    assert (within((9.0, 12.0), repaired) - rhythm).std() < 0.1 * rhythm.std()


def test_a_channel_that_pops_keeps_its_other_samples(repair, test):
    popped = spoilt(test, "pop")
    np.testing.assert_allclose(repair.transform(popped).X[..., 400:], popped.X[..., 400:], atol=1e-3)


def test_a_trial_is_repaired_the_same_alone_and_in_any_unit(train, repair, test):
    noisy = spoilt(test, "noisy")
    together = repair.transform(noisy).X
    np.testing.assert_array_equal(repair.transform(noisy.select([3])).X[0], together[3])
    in_volts = Repair().fit(train.with_samples(train.X * 1e-6)).transform(noisy.with_samples(noisy.X * 1e-6))
    np.testing.assert_allclose(in_volts.X * 1e6, together, atol=0.01)


@pytest.mark.parametrize("fault", ["dead", "noisy", "pop", "bridged"])
def test_a_fault_in_a_third_of_the_training_trials_is_not_learnt_as_usual(train, fault):
    X = train.X.copy()
    X[:5] = spoilt(train, fault).X[:5]
    dirty = train.with_samples(X)
    found = Repair().fit(dirty).transform(dirty).faults
    assert [list(each) for each in found] == [[fault]] * 5 + [[]] * 11


def test_what_one_class_always_does_is_no_fault(train):
    rare = np.arange(len(train)) % 4 == 0
    loud = replace(train, X=np.where(rare[:, None, None], spoilt(train, "noisy", 5).X, train.X), y=rare.astype(int))
    assert not any(Repair().fit(loud).transform(loud).faults)


def test_a_trial_with_most_channels_lost_or_wild_is_hopeless(repair, test):
    X = test.X[:4].copy()
    X[0, :9] = 0
    X[1] *= 50
    X[2] = 0
    repaired = repair.transform(test.select(slice(4)).with_samples(X))
    assert ["hopeless" in each for each in repaired.faults] == [True, True, True, False]
    assert repaired.lost.all(1).tolist() == [False, False, True, False]


@pytest.mark.parametrize("seed", range(30))
def test_any_shape_and_any_mix_of_faults_gives_finite_trials(seed):
    rng = np.random.default_rng(seed)
    shape = (rng.integers(1, 7), rng.choice([1, 2, 3, 9, 40]), rng.choice([8, 33, 200]))
    band = [(0.0, 50.0), (0.5, 4.0), (8.0, 9.0)][seed % 3]

    def draw():
        X = rng.standard_normal(shape) * rng.choice([0, 1, 1, 1, 1e5], (*shape[:2], 1))
        X[0, 0] = X[0, -1]
        return Trials(X.astype(np.float32), [str(n) for n in range(shape[1])], 100.0, band)

    assert np.isfinite(Repair().fit(draw()).transform(Mains().transform(draw())).X).all()


@pytest.mark.parametrize("hz", [50, 49.9, 60.05])
def test_mains_is_found_and_subtracted(test, hz):
    hum = 20 * test.X.std() * np.sin(2 * np.pi * hz * test.times + 1).astype(np.float32)
    cleaned = Mains().transform(test.with_samples(test.X + hum))
    assert cleaned.faults == [{"mains": [f"{hz:.0f} Hz"]}] * len(test)
    assert (cleaned.X - test.X).std() < 0.03 * test.X.std()


@pytest.mark.parametrize("factor", [1e-6, 1e-3, 1e3, 1e6])
def test_another_unit_is_brought_into_line(train, test, factor):
    rescaled = Units().fit(train).transform(test.with_samples(1.5 * factor * test.X))
    np.testing.assert_allclose(rescaled.X, 1.5 * test.X, rtol=1e-5)


def test_faulty_channels_are_no_change_of_unit_and_an_odd_gain_is_refused(train, test):
    units = Units().fit(train)
    assert units.factor(test.with_samples(test.X * np.where(np.arange(16) < 9, 1e3, 1)[:, None])) == 1
    with pytest.raises(PadaError, match="no change of unit"):
        units.transform(test.with_samples(40 * test.X))


def test_one_wild_trial_spoils_neither_the_z_score_nor_the_alignment(train):
    X = train.X.copy()
    X[0] *= 1000
    wild = train.with_samples(X)
    np.testing.assert_allclose(ZScore().fit(wild).std, ZScore().fit(train).std, rtol=0.2)
    expected = EuclideanAlignment().fit(train).covariance
    assert np.linalg.norm(EuclideanAlignment().fit(wild).covariance - expected) < 0.4 * np.linalg.norm(expected)


def test_dropouts_of_single_channels_are_patched_and_gaps_are_not():
    signals = np.random.default_rng(0).standard_normal((3, 1000)).astype(np.float32)
    signals[0, 10] = np.nan
    signals[1, 100:200] = 1e6
    signals[:, 500:520] = np.nan
    masks = patch_dropouts(signals, 100)
    assert {row: np.flatnonzero(mask).tolist() for row, mask in masks.items()} == {0: [10], 1: list(range(100, 200))}
    assert np.abs(signals[:, :500]).max() < 5
    assert np.isnan(signals[:, 500:520]).all()
