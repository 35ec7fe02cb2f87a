"""Mixing first gives braindecode's own networks."""

import warnings
from copy import deepcopy
from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch import nn

from padacli.models import first_stage
from padacli.models.library import import_braindecode, library_network
from padacli.models.network import InputShape


def results(network, batches):
    """Outputs, gradients and state after some training steps, a refresh of the statistics, and a test."""
    found = {}
    torch.manual_seed(0)
    for index, batch in enumerate(batches):
        trials = batch.clone().requires_grad_()
        network.train(index < len(batches) - 1)
        output = network(trials)
        output.sin().sum().backward()
        found |= {f"output {index}": output, f"input's gradient {index}": trials.grad}
    found |= {f"gradient of {name}": weight.grad for name, weight in network.named_parameters()}
    found |= deepcopy(network.state_dict())
    torch.optim.swa_utils.update_bn(batches, network)
    return found | {f"refreshed {name}": value for name, value in network.state_dict().items()}


@pytest.mark.parametrize("seed", range(30))
def test_any_three_layers(seed):
    rng = np.random.default_rng(seed)
    channels, filters, depth, taps = map(int, rng.integers(1, (5, 4, 4, 20)))
    samples = int(rng.integers(2, 40))
    time_axis = 2 + seed % 2

    def oriented(along_time, across):
        return (along_time, across) if time_axis == 2 else (across, along_time)

    torch.manual_seed(seed)
    plain = nn.Sequential(
        nn.Conv2d(1, filters, oriented(taps, 1), padding=oriented(taps // 2, 0) if seed % 3 else "same", bias=False),
        nn.BatchNorm2d(filters, affine=seed % 5 > 0),
        nn.Conv2d(filters, filters * depth, oriented(1, channels), groups=filters, bias=False),
    ).double()
    for weight in plain.parameters():
        nn.init.normal_(weight)
    ours = deepcopy(plain)
    first_stage.mix_first(*ours, time_axis)
    batches = 2 + torch.randn(3, 4, 1, *oriented(samples, channels), dtype=torch.float64)
    with warnings.catch_warnings(action="ignore"):
        torch.testing.assert_close(results(ours, batches), results(plain, batches))


@pytest.mark.parametrize(
    ("name", "channels", "options"),
    [("EEGNet", 3, {}), ("EEGNet", 1, {"F1": 4}), ("ATCNet", 3, {}), ("ATCNet", 2, {"conv_max_norm_const": 0.3})],
)
def test_a_copy_trains_as_braindecodes_own_with_the_same_dropout(name, channels, options):
    ours = deepcopy(library_network(name, InputShape(channels, 200, 3), **options)).double()
    with warnings.catch_warnings(action="ignore"):
        theirs = getattr(import_braindecode(), name)(n_chans=channels, n_times=200, n_outputs=3, **options).double()
    ours.load_state_dict(theirs.state_dict())
    batches = 1 + torch.randn(3, 4, channels, 200, dtype=torch.float64)
    torch.testing.assert_close(results(ours, batches), results(theirs, batches))
    # In float32 torch takes other kernels, whose memory layout decides where dropout falls.
    with patch.object(first_stage, "first_stage", wraps=first_stage.first_stage) as stage:
        outputs = [results(network.float(), batches.float())["output 0"] for network in (ours, theirs)]
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=0)
    assert stage.called
