"""What a decoder costs at a given input size, measured on random trials."""

import time
import tracemalloc
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from padacli.models.decoder import logits
from padacli.models.network import Estimator, InputShape
from padacli.settings import Settings
from padacli.training.loop import TrainingSet, fit

TRIALS = 32


@dataclass(frozen=True)
class Costs:
    parameters: int
    macs: int | None  # of convolutions and matrix products, for one trial
    seconds: float  # for one trial, input filter included
    predicting_bytes: int
    training_bytes: int


def measure(shape: InputShape, settings: Settings) -> Costs:
    count = max(TRIALS, 4 * shape.n_classes)
    trials = np.random.default_rng(0).standard_normal((count, shape.n_channels, shape.n_samples), np.float32)
    one_epoch = settings.model_copy(update={"train": settings.train.model_copy(update={"epochs": 1})})
    sets = [TrainingSet(trials, np.arange(count) % shape.n_classes, shape.sfreq, shape.band, seed=0)]
    (fitted,) = fit(sets, one_epoch)
    if fitted.error:
        raise fitted.error
    decoder, trial, times = fitted.decoder, trials[:1], list[float]()
    while len(times) < 5 or (len(times) < 200 and sum(times) < 0.2):
        started = time.perf_counter()
        decoder.probabilities(trial)
        times.append(time.perf_counter() - started)
    _peak_bytes(lambda: torch.ones(1))  # the first use imports modules, which would be counted
    memory = _peak_bytes(lambda: decoder.probabilities(trial)), _peak_bytes(lambda: fit(sets, one_epoch))
    if isinstance(decoder.model, Estimator):
        return Costs(sum(array.size for array in decoder.model.arrays.values()), None, median(times), *memory)
    # In float64 our vector kernels give way to torch's own, which the counter can see.
    with FlopCounterMode(display=False) as counter:
        logits(decoder.model.double(), torch.from_numpy(decoder.prepare(trial)).double())
    parameters = sum(weight.numel() for weight in decoder.model.parameters() if weight.requires_grad)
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
                if (
                    isinstance(tensor, torch.Tensor)
                    and (storage := tensor.untyped_storage()).data_ptr() not in self.live
                ):
                    self.live[storage.data_ptr()] = storage.nbytes()
                    weakref.finalize(storage, self.live.pop, storage.data_ptr(), None)
            self.peak = max(self.peak, sum(self.live.values()))
        return result
