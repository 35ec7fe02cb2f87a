"""A GPU for a machine without one. It computes on the CPU, but keeps a real card's rules on where tensors lie."""

import weakref
from contextlib import contextmanager

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from padacli.training.devices import find_device

GPU = torch.device("cuda")
MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}
STORAGES = weakref.WeakSet()  # on the GPU; they outlast a test, as cached tensors do


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.on_gpu = torch.device(device).type == "cuda"


class SimulatedGpu(TorchFunctionMode):
    """`memory` is the largest tensor that it holds, in bytes. `tamper(name, result)` makes it a faulty card."""

    def __init__(self, memory=2**30, tamper=lambda name, result: result):
        super().__init__()
        self.memory = memory
        self.tamper = tamper
        self.calls = 0
        self.largest = 0

    def holds(self, tensor):
        return tensor.untyped_storage() in STORAGES

    def __torch_function__(self, function, types, arguments=(), options=None):
        name = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__
        given = tree_leaves((arguments, options))
        tensors = [each for each in given if isinstance(each, torch.Tensor)]
        devices = [each for each in given if isinstance(each, torch.device)]
        on_gpu = any(map(self.holds, tensors))
        if name == "_parse_to" or not (on_gpu or GPU in devices):
            if any(getattr(each, "on_gpu", False) for each in given):
                raise RuntimeError(f"{name}: a GPU's generator draws for the CPU")
            return function(*arguments, **options or {})
        self.calls += 1
        answers = {"device": GPU, "is_cpu": False, "is_cuda": True}
        if name in answers:
            return answers[name]
        self.check(name, arguments, given, tensors)
        arguments, options = tree_map(_on_cpu, (arguments, options))
        result = self.tamper(name, function(*arguments, **options or {}))
        goes_to_gpu = GPU in devices if devices else name != "cpu"
        if name in ("to", "cpu") and goes_to_gpu != on_gpu:
            result = result.clone()
        if goes_to_gpu and name not in MAY_MIX:
            self.keep([each for each in tree_leaves(result) if isinstance(each, torch.Tensor)])
        return result

    def check(self, name, arguments, given, tensors):
        if name in ("numpy", "__array__"):
            raise TypeError("a GPU's tensor is no array")
        if name == "linalg_eigh" and tensors[0].shape[:-2].numel() > 32_000:
            raise RuntimeError("CUSOLVER_STATUS_INVALID_VALUE")
        if any(isinstance(each, torch._C.Generator) and not getattr(each, "on_gpu", False) for each in given):
            raise RuntimeError(f"{name}: the CPU's generator draws for a GPU")
        indexed = name == "__getitem__" and self.holds(arguments[0])  # its indices may stay on the CPU
        if name not in MAY_MIX and not indexed and len({self.holds(each) for each in tensors if each.ndim}) > 1:
            raise RuntimeError(f"{name}: tensors on two devices")

    def keep(self, tensors):
        for tensor in tensors:
            self.largest = max(self.largest, tensor.untyped_storage().nbytes())
            if tensor.untyped_storage().nbytes() > self.memory:
                raise torch.OutOfMemoryError("CUDA out of memory")
            STORAGES.add(tensor.untyped_storage())


def _on_cpu(value):
    return torch.device("cpu") if isinstance(value, torch.device) else value


@contextmanager
def simulated_gpu(**properties):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "mem_get_info", lambda device: (2**30, 2**30))
        patch.setattr(torch.cuda, "get_rng_state", lambda device: None)
        patch.setattr(torch.cuda, "set_rng_state", lambda state, device: None)
        find_device.cache_clear()
        try:
            with SimulatedGpu(**properties) as gpu:
                yield gpu
        finally:
            find_device.cache_clear()
