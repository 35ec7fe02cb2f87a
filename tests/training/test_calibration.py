import numpy as np
import pytest
import torch

from padacli.settings import Settings
from padacli.steps.calibration import Calibration
from padacli.training.augmentation import Augmentation
from padacli.training.batches import Labelled, batches
from padacli.training.fitting import TrainingSet, fit, meet_subject
from tests.helpers import as_trials


def trials_with(strong, count, seed):
    """Class k has more power in channel strong[k]."""
    labels = np.arange(count) % len(strong)
    trials = np.random.default_rng(seed).standard_normal((count, 6, 200), np.float32)
    trials[np.arange(count), np.array(strong)[labels]] *= 1.6
    return as_trials(trials, labels)


@pytest.fixture
def pretrained():
    material = TrainingSet(trials_with([0, 1, 2], 90, 0), seed=0, sizes=[45, 45])
    return fit([material], Settings(train={"model": "ts-lr", "whiten": True}))[0].decoder


def test_prior_variance_lets_a_subject_differ_from_the_cohort(pretrained):
    own, test = trials_with([3, 4, 5], 30, 1), trials_with([3, 4, 5], 150, 2)
    accuracy = {}
    for prior_variance in (0, 10):
        decoder = meet_subject(pretrained, own, Calibration(prior_variance, [0, 1, 2]))
        accuracy[prior_variance] = np.mean(decoder.probabilities(test).argmax(1) == test.y)
    assert accuracy[0] < 0.5 < 0.9 < accuracy[10]


def test_unequal_classes_in_calibration_leave_no_bias(pretrained):
    trials = trials_with([0, 1, 2], 90, 1)
    decoder = meet_subject(
        pretrained, trials.select((trials.y == 0) | (np.arange(90) < 12)), Calibration(1.5, [0, 1, 2])
    )
    assert decoder.probabilities(trials_with([0, 1, 2], 150, 2)).mean(0) == pytest.approx([1 / 3] * 3, abs=0.05)


def test_pieces_and_noise_stay_within_a_subject_and_mirroring_swaps_the_label():
    subjects, labels = torch.arange(40) // 10, torch.arange(40) % 2
    trials = torch.zeros(40, 4, 8)
    trials[torch.arange(40), labels], trials[:, 2] = 1, subjects[:, None].float()
    noise = torch.zeros(40, 4, 8)
    noise[torch.arange(40), 3, subjects] = 1
    augmentation = Augmentation(subjects, noise, (torch.tensor([1, 0, 2, 3]), torch.tensor([1, 0])))
    (batch,) = batches(Labelled(trials[None], labels[None]), 64, 4, [torch.Generator().manual_seed(0)], [augmentation])
    for trial, label in zip(batch.trials[0], batch.labels[0], strict=True):
        assert trial[label].eq(1).all() and trial[1 - label].eq(0).all()
        assert trial[2].eq(trial[3].abs().argmax()).all()
    assert any(batch.labels[0, batch.trials[0, :, 2, 0] == subject].sum() != 5 for subject in range(4))
