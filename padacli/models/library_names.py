"""What braindecode offers: its networks by name, and their settings."""

from collections.abc import Sequence
from typing import Any

from padacli.models.keywords import keyword_defaults
from padacli.models.library import import_braindecode

_SUPPLIED = ("chs_info", "input_window_seconds", "n_bands")  # by pada


def library_names() -> dict[str, str]:
    """The class of each network, by its name in lower case."""
    return {name.lower(): name for name in import_braindecode().util.models_dict}


def electrodes(channels: Sequence[str]) -> dict[str, Any]:
    """The argument `chs_info`, with positions in metres, if every channel has a 10-05 name."""
    import mne  # slow to import

    montage = mne.channels.make_standard_montage("spherical_1005")
    if not channels or not set(channels) <= set(montage.ch_names):
        return {}
    return {"chs_info": mne.create_info(list(channels), 1.0, "eeg").set_montage(montage)["chs"]}


def library_options(name: str) -> dict[str, Any]:
    """The network's keyword arguments, with their defaults."""
    defaults = keyword_defaults(getattr(import_braindecode(), name))
    return {key: value for key, value in defaults.items() if key not in _SUPPLIED}
