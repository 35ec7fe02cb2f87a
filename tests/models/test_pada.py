from copy import deepcopy

import pytest
import torch
from torch.nn.functional import cross_entropy

from padacli.geometry.layers import orthonormalise
from padacli.models.network import InputShape
from padacli.models.pada import Pada
from padacli.settings.models import PadaSettings
from tests.reference_pada import ReferencePada

VARIANTS = {
    "whole": {},
    "scale": {"perturbation": "scale"},
    "noise": {"perturbation": "noise"},
    "no sepm": {"sepm": False},
    "one stream": {"sepm": False, "stream2": False},
    "amplifier only": {"sepm": False, "stream2": False, "stream1": False},
    "base": {"sepm": False, "stream2": False, "stream1": False, "amplifier": False},
}


def prepared(shape, **changes):
    """A model away from its initial values, with running statistics, and a batch with offsets."""
    torch.manual_seed(0)
    model = Pada(shape, PadaSettings(**changes))
    trials = torch.randn(9, shape.n_channels, shape.n_samples) * torch.rand(9, shape.n_channels, 1).add(0.5) + 0.3
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if name.split(".")[0] not in ("alignment", "direct", "probe"):
                weight.mul_(1 + 0.2 * torch.randn_like(weight)).add_(0.02 * torch.randn_like(weight))
        model(trials)
    return model, trials, torch.arange(9) % shape.n_classes


def outputs_and_gradients(model, trials, labels):
    torch.manual_seed(1)
    outputs = model(trials)
    weights = {name.removeprefix("weights.").replace("/", "."): weight for name, weight in model.named_parameters()}
    return outputs, dict(
        zip(weights, torch.autograd.grad(cross_entropy(outputs, labels), list(weights.values())), strict=True)
    )


def assert_same_as_reference(model, trials, labels, tolerance):
    for training in (False, True):
        expected, expected_gradients = outputs_and_gradients(ReferencePada(model).train(training), trials, labels)
        outputs, gradients = outputs_and_gradients(deepcopy(model).train(training), trials, labels)
        assert (outputs - expected).norm() < tolerance * expected.norm()
        for name, wanted in expected_gradients.items():
            if name == "alignment.weight":  # only the part that keeps it orthonormal is ever applied
                weight = model.alignment.weight
                gradients[name], wanted = (weight.mT @ each - each.mT @ weight for each in (gradients[name], wanted))
            assert (gradients[name] - wanted).norm() < tolerance * wanted.norm(), name


@pytest.mark.parametrize("shape", [(22, 900, 4), (3, 1000, 2), (64, 251, 3), (1, 64, 2)])
def test_fast_path_equals_the_steps_of_the_paper(shape):
    assert_same_as_reference(*prepared(InputShape(*shape)), tolerance=2e-3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_ablation_equals_the_steps_of_the_paper_in_float64(variant):
    model, trials, labels = prepared(InputShape(8, 200, 2), **VARIANTS[variant])
    model.alignment.weight.data = orthonormalise(model.alignment.weight.double())
    assert_same_as_reference(model.double(), trials.double(), labels, tolerance=1e-7)


def test_size_is_the_papers_and_no_weight_is_dead():
    model, trials, labels = prepared(InputShape(22, 900, 4))
    assert sum(weight.numel() for weight in model.parameters()) == pytest.approx(11_667, rel=0.03)
    gradients = outputs_and_gradients(model.double(), trials.double(), labels)[1]
    assert all((gradient.abs() > 1e-14).all() for gradient in gradients.values())


def test_running_statistics_reproduce_the_batch_they_came_from():
    model, trials, _ = prepared(InputShape(22, 300, 2), stream2=False, sepm=False)
    torch.testing.assert_close(deepcopy(model).eval()(trials), model(trials), rtol=1e-3, atol=1e-4)


def test_perturbation_noise_is_annealed_to_its_floor():
    model = Pada(InputShape(3, 100, 2), PadaSettings(perturbation_noise=0.4, perturbation_floor=0.25))
    for progress, noise in ((0, 0.4), (0.5, 0.2), (0.9, 0.1)):
        model.anneal(progress)
        assert model.noise == pytest.approx(noise)
