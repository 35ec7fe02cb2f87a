import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import padacli
from padacli.settings import Settings
from padacli.signals.bands import band_limit
from padacli.signals.mirror import find_mirror
from padacli.steps.alignment import EuclideanAlignment, mean_covariance
from padacli.steps.bias_correction import BiasCorrection
from padacli.training.fitting import TrainingSet, fit
from tests.helpers import NAMES, as_trials

HANDS = ["left_hand", "right_hand"]


def mixed(count, channels=12, seed=0):
    rng = np.random.default_rng(seed)
    mixing = np.random.default_rng(0).standard_normal((channels, channels)) * 0.7 ** np.arange(channels)
    return (mixing @ rng.standard_normal((count, channels, 2000))).astype(np.float32)


@pytest.fixture(scope="module")
def trained(dataset):
    data = padacli.open_dataset(dataset).fold("1")
    material = TrainingSet(data.train, 0)
    return fit([material], Settings(train={"model": "pada-plus"}))[0].decoder, data.test


@pytest.mark.parametrize(
    ("classes", "opposites"),
    [
        (["LeftHand", "feet", "RightHand"], [2, 1, 0]),
        (["R", "L"], [1, 0]),
        (["mi_lh", "mi_rh", "rest"], [1, 0, 2]),
        (["left_hand", "feet"], None),
        (["left_hand", "right_foot"], None),
        (["fists", "feet"], None),
        (["769", "770"], None),
    ],
)
def test_only_classes_named_left_and_right_are_mirrored(classes, opposites):
    mirror = find_mirror(["C3", "Cz", "C4"], classes)
    assert (mirror and mirror.classes.tolist()) == opposites


def test_channels_are_mirrored_by_name():
    channels = ["T9", "Fp1", "FCC5h", "Oz", "T10", "FCC6h", "Fp2"]
    assert find_mirror(channels, HANDS).channels.tolist() == [4, 6, 5, 3, 0, 2, 1]
    for unfit in (["1", "2"], ["E1", "E2"], ["Cz", "Pz"], ["C3", "C4", "C1", "C5"], ["C1", "C2", "A1", "A2", "B1"]):
        assert find_mirror(unfit, HANDS) is None


@given(st.permutations(NAMES))
def test_mirroring_twice_changes_nothing(channels):
    rows = find_mirror(channels, HANDS).channels
    assert rows[rows].tolist() == list(range(len(channels))) and channels[rows[channels.index("C3")]] == "C4"


def test_whitening_ignores_the_unit_and_follows_the_order_of_channels():
    trials, order = mixed(4), np.random.default_rng(0).permutation(12)
    plain, other = EuclideanAlignment(mean_covariance(trials)).whiten(trials), 1e3 * trials[:, order]
    np.testing.assert_allclose(EuclideanAlignment(mean_covariance(other)).whiten(other), plain[:, order], atol=1e-4)
    assert np.linalg.eigvalsh(mean_covariance(plain))[-3:] == pytest.approx(1, abs=0.1)


def test_sensor_noise_is_told_from_a_louder_trial():
    covariance, trials = mean_covariance(mixed(20)), mixed(3, seed=1)
    trials[1] *= 2
    trials[2] += 0.5 * np.random.default_rng(2).standard_normal(trials[2].shape)
    assert EuclideanAlignment(covariance).sensor_noise(trials) == pytest.approx([0, 0, 0.25], abs=0.02)


def test_only_flat_channels_are_imputed():
    covariance, whole = mean_covariance(mixed(20)), mixed(3, seed=1)
    trials = whole.copy()
    trials[1, [2, 5]] = trials[2] = 0
    alignment = EuclideanAlignment(covariance)
    flat = alignment.transform(as_trials(trials)).lost
    imputed = alignment.impute(trials, flat)
    assert np.corrcoef(imputed[1, 2], whole[1, 2])[0, 1] > 0.9 and not imputed[2].any()
    np.testing.assert_array_equal(imputed[~flat], whole[~flat])


def test_decimation_keeps_the_waves():
    def waves(count):
        times = (np.arange(count) + 0.5) * 4 / count
        return np.cos(2 * np.pi * 10 * times) + np.cos(2 * np.pi * 25 * times)

    np.testing.assert_allclose(band_limit(waves(1000), 250, (8, 30), 336), waves(336), atol=1e-9)


def test_no_trial_affects_another(trained):
    decoder, test = trained
    trials = test.X.copy()
    trials[1, 3], trials[2] = 0, 5 * trials[2]
    alone = np.vstack([decoder.probabilities(test.with_samples(trial[None])) for trial in trials])
    np.testing.assert_allclose(decoder.probabilities(test.with_samples(trials)), alone, atol=1e-5)


def test_a_lost_channel_does_not_bias_it_toward_one_hand(trained):
    decoder, test = trained
    lost = test.with_samples(test.X * (np.array(NAMES) != "C3")[:, None])

    def bias(decoder):
        return abs(np.mean(np.log(decoder.probabilities(lost) / decoder.probabilities(test)) @ [1, -1]))

    assert np.mean(decoder.probabilities(lost).argmax(1) == test.y) > 0.8
    assert bias(decoder) < bias(decoder.before(BiasCorrection))
