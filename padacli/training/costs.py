"""What a decoder costs at a given input size, measured on random trials."""

import time
import tracemalloc
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from padacli.models.inference import network_logits
from padacli.models.network import Estimator, InputShape
from padacli.settings import Settings
from padacli.signals.trials import Trials, numbered_channels
from padacli.steps.classifier import Classifier
from padacli.training.fitting import TrainingSet, fit

TRIALS = 32


@dataclass(frozen=True)
class Costs:
    parameters: int
    macs: int | None  # of convolutions and matrix products, for one trial
    seconds: float  # for one trial, input filter included
    predicting_bytes: int
    training_bytes: int


def measure(shape: InputShape, settings: Settings) -> Costs:
    """Of the chosen model, fitted for one epoch."""
    count = max(TRIALS, 4 * shape.n_classes)
    X = np.random.default_rng(0).standard_normal((count, shape.n_channels, shape.n_samples), np.float32)
    labels = np.arange(count) % shape.n_classes
    classes = [f"{6 + label / 50:g}Hz" for label in range(shape.n_classes)]  # the SSVEP models need frequencies
    trials = Trials(X, numbered_channels(shape.n_channels), shape.sfreq, shape.band, y=labels, classes=classes)
    train = partial(fit, [TrainingSet(trials, seed=0)], settings.changed("train", epochs=1))
    (fitted,) = train()
    if fitted.error:
        raise fitted.error
    trial = trials.select(slice(1))
    predict = partial(fitted.decoder.probabilities, trial)
    times: list[float] = []
    while len(times) < 5 or (len(times) < 200 and sum(times) < 0.2):
        started = time.perf_counter()
        predict()
        times.append(time.perf_counter() - started)
    _peak_bytes(lambda: torch.ones(1))  # the first use imports modules, which would be counted
    memory = (_peak_bytes(predict), _peak_bytes(train))
    model = fitted.decoder.step(Classifier).model
    if isinstance(model, Estimator):
        return Costs(sum(array.size for array in model.arrays.values()), None, median(times), *memory)
    received = fitted.decoder.before(Classifier).transform(trial)
    # In float64 our vector kernels give way to torch's own, which the counter can see.
    with FlopCounterMode(display=False) as counter:
        network_logits(model.double(), torch.from_numpy(received.X).double())
    parameters = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    return Costs(parameters, counter.get_total_flops() // 2, median(times), *memory)


def _peak_bytes(work: Callable[[], object]) -> int:
    """The peak of torch's tensors plus that of NumPy's arrays."""
    tracemalloc.start()
    try:
        with _LiveTensors() as tensors:
            work()
        return tensors.peak + tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class _LiveTensors(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.peak = 0

    def __torch_dispatch__(self, operation: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        result = operation(*arguments, **(options or {}))
        if not operation.is_view and not operation._schema.is_mutable:
            for tensor in result if isinstance(result, tuple | list) else [result]:
                storage = tensor.untyped_storage() if isinstance(tensor, torch.Tensor) else None
                if storage is not None and storage.data_ptr() not in self.live:
                    self.live[storage.data_ptr()] = storage.nbytes()
                    weakref.finalize(storage, self.live.pop, storage.data_ptr(), None)
            self.peak = max(self.peak, sum(self.live.values()))
        return result
