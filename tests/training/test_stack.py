import numpy as np
import pytest
import torch

from padacli.settings import Settings
from padacli.steps.step import store_steps
from padacli.training.batches import Labelled, batches
from padacli.training.fitting import TrainingSet, fit
from padacli.training.optimiser import Optimiser
from padacli.training.stack import Stack
from tests.cli.test_no_leak import assert_identical, weights
from tests.helpers import as_trials, write_npz
from tests.training.test_loop import planted

RECIPES = [
    {"model": "pada"},
    {"model": "pada", "batch_size": 5, "recombine": 3},
    {"model": "matt", "batch_size": 4, "validation_share": 0.3, "patience": 1, "learning_rate": 0.02},
]


def sets(seeds, n_channels=7):
    return [TrainingSet(as_trials(*planted(13, n_channels, 101, 2, seed)), seed) for seed in seeds]


@pytest.mark.parametrize("n_channels", [7, 40])
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_model_in_a_stack_is_the_model_trained_alone(recipe, n_channels):
    settings = Settings(train=recipe | {"epochs": 6})
    for stacked, own in zip(fit(sets(range(3), n_channels), settings), sets(range(3), n_channels), strict=True):
        (alone,) = fit([own], settings)
        np.testing.assert_allclose(stacked.history.losses, alone.history.losses, atol=1e-5)
        np.testing.assert_allclose(
            stacked.decoder.probabilities(own.trials), alone.decoder.probabilities(own.trials), atol=1e-4
        )


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_model_learns_nothing_from_its_neighbours_and_survives_their_divergence(recipe):
    settings, others = Settings(train=recipe | {"epochs": 6}), sets([7, 1, 8])
    others[2].trials.X[:] *= 1e18
    with np.errstate(all="ignore"):
        first, second = fit(sets([0, 1, 2]), settings), fit(others, settings)
    assert_identical(*(store_steps(fits[1].decoder.steps).arrays["weights"] for fits in (first, second)))
    assert [each.error is None for each in second] == [True, True, False]


def test_unequal_trial_counts_and_seeds_share_one_call(pada):
    for number, count in enumerate((12, 12, 14, 20)):
        write_npz(f"raw/S{number}.npz", count, seed=number)
    pada("preprocess", "raw", "data.h5")
    assert "Trained 8" in pada("train", "data.h5", "--epochs", "3", "--seeds", "0,1", "--out", "together").out
    for subject in range(4):
        for seed in "01":
            pada("train", "data.h5", "--epochs", "3", "--seeds", seed, "--subjects", subject, "--out", "apart")
    together, apart = weights("together"), weights("apart")
    assert together.keys() == apart.keys()
    for name in together:
        np.testing.assert_allclose(together[name], apart[name], atol=1e-4, err_msg=name)


def test_recombined_pieces_keep_their_model_class_and_place():
    labels = torch.tensor([[0, 1, 2] * 8, [2, 2, 1, 0] * 6])
    trials = (torch.arange(48.0).view(2, 24, 1, 1) + torch.arange(10) / 100).expand(2, 24, 3, 10)
    streams = [torch.Generator().manual_seed(seed) for seed in (0, 1)]
    made = list(batches(Labelled(trials, labels), 16, 5, streams))
    values, classes = (torch.cat([getattr(batch, name) for batch in made], 1) for name in ("trials", "labels"))
    donors = values.floor().long()
    assert torch.equal(labels.flatten()[donors], classes[..., None, None].expand_as(donors))
    assert (donors[0] < 24).all() and (donors[1] >= 24).all()
    torch.testing.assert_close(values.frac(), (torch.arange(10) / 100).expand_as(values))
    assert 12 < (donors.amax((2, 3)) != donors.amin((2, 3))).sum() < 36


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_an_absent_gpu(pada, dataset):
    assert "no usable GPU" in pada("train", dataset, "--device", "cuda", status=2).err


def test_the_optimiser_is_torchs_adamw():
    torch.manual_seed(0)
    plain, trials = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(6, 2)), torch.randn(5, 2, 3)
    stack = Stack([plain], [0], torch.device("cpu"))
    ours, theirs = Optimiser(stack, 0.05), torch.optim.AdamW(plain.parameters(), 0.01, weight_decay=0.05)
    for _ in range(5):
        (stack(trials[None]).square().sum() + plain(trials).square().sum()).backward()
        ours.step(0.01)
        theirs.step()
        theirs.zero_grad()
    torch.testing.assert_close(stack.state_of(0), dict(plain.state_dict()))
