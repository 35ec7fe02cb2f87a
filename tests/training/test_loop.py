import numpy as np
import pytest
import torch

from padacli.models.registry import MODELS, Recipe, find_recipe
from padacli.settings import Settings
from padacli.steps.classifier import Classifier
from padacli.training.fitting import TrainingSet, fit
from padacli.training.loop import learning_rate
from tests.helpers import as_trials


def planted(n_trials, n_channels, n_samples, n_classes, seed=0):
    """Class k has a louder channel k. An average reference costs a rank."""
    trials = np.random.default_rng(seed).standard_normal((n_trials, n_channels, n_samples), np.float32)
    labels = np.arange(n_trials) % n_classes
    trials[np.arange(n_trials), labels] *= 3
    return trials - trials.mean(1, keepdims=True), labels


def fitted(trials, labels, seed=0, **train):
    settings = Settings(train=train, ssvep={"frequencies": {"1": 10}})
    return fit([TrainingSet(as_trials(trials, labels), seed)], settings)[0]


@pytest.mark.parametrize("model", ["pada", "matt", "ts-lr"])
@pytest.mark.parametrize("shape", [(3, 400, 2), (16, 101, 4), (64, 250, 3)])
def test_twelve_rank_deficient_trials_are_learnt(model, shape):
    decoder = fitted(*planted(12, *shape), model=model, epochs=40, learning_rate=3e-3).decoder
    trials, labels = planted(48, *shape, seed=1)
    assert (decoder.probabilities(as_trials(trials)).argmax(1) == labels).mean() > 1 / shape[2] + 0.25


@pytest.mark.parametrize("model", MODELS)
def test_a_prediction_does_not_depend_on_its_batch(model):
    decoder = fitted(*planted(12, 8, 200, 2), model=model, epochs=2).decoder
    trials = planted(66, 8, 200, 2, seed=1)[0]
    together = decoder.probabilities(as_trials(trials))
    np.testing.assert_allclose(
        [decoder.probabilities(as_trials(trial[None]))[0] for trial in trials[::13]], together[::13], atol=1e-5
    )
    trials[1:] *= 100
    np.testing.assert_array_equal(decoder.probabilities(as_trials(trials))[0], together[0])


def test_projections_move_and_stay_orthonormal():
    decoders = [fitted(*planted(12, 4, 100, 2), epochs=epochs).decoder for epochs in (1, 20)]
    before, after = (each.step(Classifier).model.direct.weight for each in decoders)
    assert (after - before).abs().max() > 1e-3
    torch.testing.assert_close(after.mT @ after, torch.eye(18).expand(3, -1, -1))


def test_early_stopping_returns_the_epoch_of_lowest_validation_loss():
    trials, labels = planted(40, 4, 100, 2)
    labels = np.random.default_rng(0).permutation(labels)
    recipe = {"model": "matt", "learning_rate": 5e-3, "validation_share": 0.25}
    stopped = fitted(trials, labels, epochs=200, patience=5, **recipe)
    best = int(np.argmin(stopped.history.validation_losses))
    assert len(stopped.history.losses) == best + 6 < 200
    exactly = fitted(trials, labels, epochs=best + 1, **recipe)
    np.testing.assert_array_equal(
        stopped.decoder.probabilities(as_trials(trials)), exactly.decoder.probabilities(as_trials(trials))
    )


def test_default_recipe_is_the_papers():
    recipe = find_recipe(Settings().train)
    assert recipe == Recipe(500, 256, 6e-4, weight_decay=0.05, label_smoothing=0.1, anneal=True, restart_period=30)
    optimiser = torch.optim.SGD([torch.zeros(1)], 6e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimiser, 30)
    for epoch in range(70):
        assert learning_rate(recipe, epoch) == pytest.approx(schedule.get_last_lr()[0])
        optimiser.step()
        schedule.step()
