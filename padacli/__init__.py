"""From raw motor-imagery EEG to publishable results."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0.dev0"

# Imported on first use, so that `pada --help` loads neither torch nor h5py.
_HOMES = {
    **dict.fromkeys(("open_dataset", "load_run"), "python.files"),
    **dict.fromkeys(("PadaClassifier", "PadaPlusClassifier", "MattClassifier"), "python.classifiers"),
    "stream_decoder": "python.streams",
    "PadaError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'padacli' has no attribute {name!r}")
    return getattr(import_module(f"padacli.{_HOMES[name]}"), name)
