"""The decoders for SSVEP and evoked responses, class weights, pieces, and EEGNet's variants."""

import mne
import numpy as np
import pytest
import torch
from pyriemann.estimation import XdawnCovariances
from torch.nn import functional

from padacli.errors import PadaError
from padacli.models.classical import covariances
from padacli.models.eegnet_variants import Trunk
from padacli.models.network import InputShape
from padacli.models.pieces import InPieces
from padacli.models.ssvep import CanonicalCorrelation, class_frequencies
from padacli.settings import Settings
from padacli.settings.models import SsvepSettings
from padacli.signals.bands import band_limit
from padacli.signals.trials import Trials, numbered_channels
from padacli.steps.classifier import Classifier
from padacli.training.fitting import TrainingSet, fit
from tests.helpers import rows, write_npz

SFREQ = 128


def flicker(frequencies, count, seed, locked=True, strength=0.25):
    rng = np.random.default_rng(seed)
    y = np.arange(count) % len(frequencies)
    cycles = np.outer(np.array(frequencies)[y], np.arange(SFREQ) / SFREQ) + (not locked) * rng.random((count, 1))
    waves = (np.sin(2 * np.pi * cycles) + np.sin(4 * np.pi * cycles) / 2) * (np.array(frequencies)[y, None] > 0)
    return (rng.standard_normal((count, 6, SFREQ)) + strength * waves[:, None]).astype(np.float32), y


def trials_of(X, y, classes):
    return Trials(X, numbered_channels(X.shape[1]), SFREQ, (1, 60), y=y, classes=classes)


def trained(trials, **train):
    return fit([TrainingSet(trials, seed=0)], Settings(train=train))[0].decoder


def recalls(decoder, trials):
    predicted = decoder.probabilities(trials).argmax(1)
    return np.array([np.mean(predicted[trials.y == label] == label) for label in np.unique(trials.y)])


@pytest.mark.parametrize("model", ["cca", "fbcca", "trca"])
def test_flickers_and_rest_are_told_apart(model):
    classes = ["13Hz", "rest", "8.5 hz", "look_21Hz"]
    train, test = (
        trials_of(*flicker([13, 0, 8.5, 21], 80 + 320 * seed, seed, strength=0.5), classes) for seed in (0, 1)
    )
    assert recalls(trained(train, model=model), test).min() >= 0.8


def test_only_trca_needs_a_locked_phase():
    train, test = (trials_of(*flicker([13, 17], 60, seed, False, 0.5), ["13Hz", "17Hz"]) for seed in (0, 1))
    assert recalls(trained(train, model="cca"), test).min() > 0.9 > recalls(trained(train, model="trca"), test).mean()


@pytest.mark.slow
def test_cca_without_offsets_decides_as_moabbs():
    from moabb.pipelines.classification import SSVEP_CCA

    X, y = flicker([9, 13, 17], 60, 0, strength=0.15)
    shape = InputShape(6, SFREQ, 3, SFREQ, (1, 60), ("9Hz", "13Hz", "17Hz"))
    ours = CanonicalCorrelation(shape, SsvepSettings(harmonics=3, offsets=False))
    ours.fit(X, y)
    epochs = mne.EpochsArray(X, mne.create_info(6, SFREQ, "eeg"), verbose="error")
    theirs = SSVEP_CCA(freq_map={0: 9, 1: 13, 2: 17}).fit(epochs, y).predict(epochs)
    assert np.mean(theirs == y) < 0.9 and np.mean(ours.logits(X).argmax(1) == theirs) > 0.95


def test_frequencies_come_from_names_or_the_setting(pada):
    assert class_frequencies(["8,57Hz", "Left", "idle"], {"left": 12}).tolist() == [8.57, 12, 0]
    with pytest.raises(PadaError, match="did you mean 'left'"):
        class_frequencies(["left", "right"], {"lefd": 12})
    X, y = flicker([13, 17], 40, 0, strength=0.6)
    write_npz("raw/sub-01.npz", X=X, y=np.array(["up", "down"])[y], sfreq=SFREQ)
    pada("preprocess", "raw", "d.h5", "--pipeline", "ssvep", "--window", "0,1")
    assert "--set frequencies=" in pada("train", "d.h5", "--model", "cca", status=2).err
    assert "outside" in pada("train", "d.h5", "--model", "cca", "--set", "frequencies=up=13,down=70", status=1).err
    pada("train", "d.h5", "--pipeline", "ssvep", "--set", "frequencies=up=13,down=17")
    pada("evaluate")
    assert float(rows("runs/fbcca/scores.csv")[0]["accuracy"]) > 0.9


def oddball(count, seed):
    y = (np.arange(count) % 8 == 0).astype(int)
    X = np.random.default_rng(seed).standard_normal((count, 4, 64))
    X[y == 1, :2, 20:36] += 0.5 * np.hanning(16)
    return trials_of(X.astype(np.float32), y, ["usual", "target"])


def test_xdawn_has_pyriemanns_covariances():
    train = oddball(200, 0)
    ours = trained(train, model="xdawn", input_filter=False).step(Classifier).model
    slow = band_limit(train.X, SFREQ, (0, 20))
    baseline = covariances(np.hstack(list(slow)))
    theirs = XdawnCovariances(4, estimator=covariances, xdawn_estimator=covariances, baseline_cov=baseline)
    np.testing.assert_allclose(ours._matrices(train.X), theirs.fit_transform(slow, train.y), atol=1e-6)


@pytest.mark.parametrize("model", ["xdawn", "waveform", "ts-lda", "mbeegse"])
def test_class_weights_rescue_the_rare_class(model):
    train = oddball(320, 0)
    test = oddball(800, 1)
    weighted, plain = (recalls(trained(train, model=model, epochs=3, class_weights=on), test) for on in (True, False))
    assert weighted[1] > plain[1] + 0.1


def test_a_trial_in_pieces_scores_the_mean_of_its_pieces():
    def build(shape):
        return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(2 * shape.n_samples, 3))

    model = InPieces(build, InputShape(2, 25, 3, sfreq=10), seconds=1)
    trials = torch.randn(4, 2, 25)
    each = torch.stack([model.network(trials[..., :10]), model.network(trials[..., 10:20])], -1)
    torch.testing.assert_close(model(trials), each)
    torch.testing.assert_close(model.eval()(trials), each.mean(-1))


def test_the_trunk_equals_eegnets_layers_in_their_own_order():
    torch.manual_seed(0)
    trunk = Trunk(InputShape(5, 200, 2), filters=4, taps=16, dropout=0)
    trials = torch.randn(6, 5, 200)
    maps = functional.conv2d(functional.pad(trials[:, None], (7, 8)), trunk.temporal[:, None, None])
    maps = functional.batch_norm(maps, None, None, training=True)
    maps = functional.conv2d(maps, trunk.spatial.renorm(2, 0, 1)[:, None, :, None], groups=4)
    torch.testing.assert_close(trunk(trials), trunk.rest(maps.squeeze(2)), atol=2e-3, rtol=0)
