"""Networks from braindecode, which is imported only when one is asked for."""

import warnings
from typing import TYPE_CHECKING, Any

from padacli.errors import PadaError, first_line
from padacli.models.network import InputShape
from padacli.signals.bands import filter_bank

if TYPE_CHECKING:
    from torch import nn


def import_braindecode() -> Any:
    """The module `braindecode.models`, or an error that says how to install it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            from braindecode import models
    except (ImportError, OSError) as error:  # torchaudio raises OSError beside a torch that it was not built for
        raise PadaError(
            f"this model comes from braindecode, which does not load ({first_line(error)}).\n"
            "Run: pip install braindecode (beside a CPU-only torch, first take torchaudio from the same index as torch)"
        ) from None
    warnings.filterwarnings("ignore", "Using padding='same' with even kernel")  # a remark on speed, to its authors
    return models


def library_network(name: str, shape: InputShape, **options: Any) -> "nn.Module":
    """braindecode's network of this class name, built for `shape` with these keyword arguments."""
    build = getattr(import_braindecode(), name)
    if name == "FBCNet":
        options["n_bands"] = filter_bank(shape.band)
    sizes = {"n_chans": shape.n_channels, "n_times": shape.n_samples, "n_outputs": shape.n_classes}
    try:
        with warnings.catch_warnings(action="ignore"):  # they announce shrinking their kernels for short trials
            network = build(**sizes, sfreq=shape.sfreq, **options)
    except (ValueError, RuntimeError, ZeroDivisionError, AssertionError, TypeError) as error:
        raise PadaError(
            f"{name} does not take trials of {shape.n_channels} channels and {shape.n_samples} samples "
            f"({first_line(error)}); try a longer --window, or --set its arguments"
        ) from None
    _speed_up(name, network)
    return network


def _speed_up(name: str, network: Any) -> None:
    """EEGTCNet has the same layers, but an activation between its two filters, which keeps them in order."""
    from padacli.models.first_stage import mix_first

    if name == "EEGNet":
        mix_first(network.conv_temporal, network.bnorm_temporal, network.conv_spatial, time_axis=3)
    elif name == "ATCNet":
        mix_first(network.conv_block.conv1, network.conv_block.bn1, network.conv_block.conv2, time_axis=2)
