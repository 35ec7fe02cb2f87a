"""Where networks are trained. The choice is made in the process that trains, which may be another machine's."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

import numpy as np
import torch

from padacli.errors import PadaError, first_line
from padacli.models.inference import network_logits
from padacli.models.network import InputShape
from padacli.models.pada import Pada
from padacli.models.recipes import Recipe
from padacli.settings.models import PadaSettings
from padacli.training.device_option import check_device
from padacli.training.loop import Material, train_networks

Item = TypeVar("Item")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)

CPU = torch.device("cpu")
_GPU = torch.device("cuda")
_TOLERANCE = 0.02  # of the size of the results; recent cards convolve with ten bits of precision


@cache
def find_device(name: str) -> torch.device:
    """What `--device` means on this machine. Under auto, a GPU must first train as the CPU does."""
    check_device(name)
    if name == "cpu" or not torch.cuda.is_available():
        return CPU
    fault = _fault_of(_GPU) if name == "auto" else None
    if fault:
        logger.warning(f"training on the CPU, as {fault}; --device cpu skips this check")
        return CPU
    return _GPU


def free_gpu_memory(name: str) -> int | None:
    """In bytes; None if this `--device` means the CPU."""
    device = find_device(name)
    return None if device == CPU else torch.cuda.mem_get_info(device)[0]


def within_memory(
    train: Callable[[Sequence[Item], torch.device], list[Result]], items: Sequence[Item], name: str
) -> list[Result]:
    """`train(items, device)`, in halves for as long as the GPU's memory runs out. `name` is that of `--device`."""
    try:
        return train(items, find_device(name))
    except torch.OutOfMemoryError:
        pass  # the error's traceback holds on to the tensors, so the next attempt waits until it is gone
    torch.cuda.empty_cache()
    half = len(items) // 2
    if half:
        return within_memory(train, items[:half], name) + within_memory(train, items[half:], name)
    if name == "cuda":
        raise PadaError("one model does not fit in the GPU's memory; lower batch_size, or use --device cpu")
    logger.warning("one model does not fit in the GPU's memory, and is trained on the CPU")
    return train(items, CPU)


def _fault_of(device: torch.device) -> str | None:
    """Why the device is not to be trusted, if it is not."""
    expected = _small_fit(CPU)
    try:
        found = _small_fit(device)
    except Exception as error:  # a card that this build of torch has no code for, a busy one, an old driver
        return f"a small fit fails on the GPU ({first_line(error)})"
    for on_cpu, on_device in zip(expected, found, strict=True):
        if not np.linalg.norm(on_device - on_cpu) <= _TOLERANCE * np.linalg.norm(on_cpu):
            return "a small fit on the GPU does not agree with the CPU's"
    return None


def _small_fit(device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """The losses and final logits of a stack of two. It draws nothing in training, as devices draw differently."""
    trials = np.random.default_rng(0).standard_normal((8, 6, 128), np.float32)
    labels = np.arange(8) % 2
    trials[labels == 1, 0] *= 3
    settings = PadaSettings(sepm=False, perturbation="scale")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        networks = [Pada(InputShape(6, 128, 2), settings) for _ in range(2)]
    materials = [Material(network, trials, labels, 0, [len(labels)], augmented=False) for network in networks]
    histories = train_networks(materials, Recipe(5, len(labels), 3e-3), device, lambda share: None)
    logits = [network_logits(network, torch.from_numpy(trials)).numpy() for network in networks]
    return np.array([history.losses for history in histories]), np.stack(logits)
