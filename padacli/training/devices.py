"""Where to train, and how many models to train there at once."""

import torch

from padacli.errors import UsageError

_CPU_TRIALS_PER_STEP = 128  # enough to spread Python's overhead; more only outgrows the cache
_CPU_BYTES = 2**30
_COPIES_IN_A_STEP = 8  # of a batch, each at least as wide as the front end's maps


def find_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise UsageError(f"--device takes auto, cpu or cuda, not '{name}'")
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("--device cuda: torch finds no usable GPU; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def stack_size(device: torch.device, n_trials: int, n_channels: int, n_samples: int, batch_size: int) -> int:
    batch = min(batch_size, n_trials)
    bytes_each = 4 * n_samples * (3 * n_trials * n_channels + _COPIES_IN_A_STEP * batch * max(n_channels, 32))
    if device.type == "cuda":
        return max(1, torch.cuda.mem_get_info(device)[0] // 2 // bytes_each)
    return max(1, min(_CPU_TRIALS_PER_STEP // batch, _CPU_BYTES // bytes_each))
