"""The GPU path, on a simulated GPU."""

import logging

import numpy as np
import pytest
import torch

from padacli.errors import PadaError
from padacli.geometry.functions import logm
from padacli.jobs.batch import Batch
from padacli.settings import Settings
from padacli.training import devices
from padacli.training.fitting import TrainingSet, fit
from tests.helpers import as_trials
from tests.simulated_gpu import GPU, simulated_gpu

EVERY_DRAW = {"recombine": 2, "training_noise": 0.5, "mirror": "always", "batch_size": 4}


def sets(count):
    labels = [0, 1, 0] * 4
    made = np.random.default_rng(0).standard_normal((count, 12, 3, 130), np.float32)
    return [
        TrainingSet(as_trials(X, labels, channels=["C3", "Cz", "C4"], classes=["left_hand", "right_hand"]), seed)
        for seed, X in enumerate(made)
    ]


def losses(count, device, **train):
    fits = fit(sets(count), Settings(train={"epochs": 1} | train), device)
    assert all(np.isfinite(each.decoder.probabilities(sets(1)[0].trials)).all() for each in fits)
    return [each.history.losses for each in fits]


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(logging.getLogger(devices.__name__), "warning", said.append)
    return said


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.eye(2),
        lambda x: x.numpy(),
        lambda x: x.normal_(generator=torch.Generator()),
        lambda x: torch.linalg.eigh(x.expand(40_000, 2, 2)),
    ],
)
def test_the_simulation_refuses_what_a_card_would(mistake):
    with simulated_gpu():
        mistake(torch.ones(2, 2))
        with pytest.raises((RuntimeError, TypeError)):
            mistake(torch.ones(2, 2).to(GPU).exp())


@pytest.mark.parametrize(
    ("count", "train"),
    [
        (2, {"model": "pada"} | EVERY_DRAW),
        (2, {"model": "matt", "validation_share": 0.25}),
        (1, {"model": "pada-plus"}),
        (1, {"model": "secnet"}),
        (1, {"model": "eegnet"}),
        (1, {"model": "atcnet"}),
        (1, {"model": "tcnet-fusion", "piece": 0.65}),
    ],
)
def test_every_tensor_lies_where_it_should(count, train):
    expected = losses(count, "cpu", **train)
    with simulated_gpu() as gpu:
        np.testing.assert_allclose(losses(count, "cuda", **train), expected, rtol=1e-3)
    assert gpu.calls > 100


def test_more_matrices_than_cusolver_takes():
    matrices = torch.diag_embed(1 + torch.rand(2, 17_000, 2, generator=torch.Generator().manual_seed(0)))
    with simulated_gpu():
        logs = logm(matrices.to(GPU)).cpu()
    torch.testing.assert_close(logs, logm(matrices))


def no_kernels(name, result):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device")


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (no_kernels, "no kernel image"),
        (lambda name, result: 1.1 * result if name == "log" else result, "does not agree"),
        (lambda name, result: torch.nan * result if name == "conv1d" else result, "does not agree"),
    ],
)
def test_auto_leaves_a_faulty_card_alone(warnings, tamper, cause):
    with simulated_gpu(tamper=tamper):
        assert devices.find_device("auto") == devices.CPU
    assert len(warnings) == 1 and cause in warnings[0]


def test_auto_takes_a_card_that_only_rounds_otherwise_and_draws_nothing():
    def rounded(name, result):
        return result.half().float() if name == "conv1d" else result

    state = torch.get_rng_state()
    with simulated_gpu(tamper=rounded):
        assert devices.find_device("auto") == GPU
    assert torch.equal(state, torch.get_rng_state())


def test_a_stack_that_outgrows_the_memory_is_split_and_a_lone_model_moves(warnings):
    expected = losses(3, "cpu")
    with simulated_gpu() as gpu:
        devices.find_device("auto")
        gpu.largest = 0
        losses(1, "auto")
        gpu.memory = gpu.largest
        np.testing.assert_allclose(losses(3, "auto"), expected, rtol=1e-3)
        assert gpu.largest > gpu.memory and not warnings
        gpu.memory //= 2
        assert losses(1, "auto") == expected[:1] and "trained on the CPU" in warnings[0]
        with pytest.raises(PadaError, match="batch_size"):
            losses(1, "cuda")


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_a_clusters_worker_chooses_for_itself(pada, dataset, monkeypatch, device):
    calls = []

    def on_a_worker_with_a_gpu(self, jobs):
        with simulated_gpu() as gpu:
            results = [job() for job in jobs]
        calls.append(gpu.calls)
        return results

    monkeypatch.setattr(Batch, "__init__", lambda self, *_: vars(self).update(scheduler="mock", jobs=2, threads=1))
    monkeypatch.setattr(Batch, "_in_workers", on_a_worker_with_a_gpu)
    pada("train", dataset, "--subjects", "1", "--epochs", "1", "--device", device)
    assert calls[0] > 100
