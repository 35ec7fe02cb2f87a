"""What braindecode offers: its networks by name, and their settings."""

from typing import Any

from padacli.models.keywords import keyword_defaults
from padacli.models.library import import_braindecode

_SUPPLIED = ("chs_info", "input_window_seconds", "n_bands")  # by pada, or not at all


def library_names() -> dict[str, str]:
    """The class of each network, by its name in lower case."""
    return {name.lower(): name for name in import_braindecode().util.models_dict}


def library_options(name: str) -> dict[str, Any]:
    """The network's keyword arguments, with their defaults."""
    defaults = keyword_defaults(getattr(import_braindecode(), name))
    return {key: value for key, value in defaults.items() if key not in _SUPPLIED}
