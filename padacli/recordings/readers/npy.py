"""NumPy's .npy: one array of signals, with its labels in a file beside it."""

import re
from pathlib import Path

import numpy as np

from padacli.errors import PadaError
from padacli.recordings.reader import Reader
from padacli.recordings.variables import Variables, could_be_signals, from_variables
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_SIGNAL_WORD = re.compile(r"(?<![a-z])(x|data|eeg|signals?|epochs|trials)(?![a-z])", re.I)
_LABEL_WORDS = ("y", "labels", "label", "events", "markers")


def _read(path: Path, settings: ReadingSettings) -> Recording:
    arrays = {"X": _mapped(path)}
    for word, file in _label_files(path).items():
        arrays[word] = _mapped(file)
    return from_variables(Variables(path, arrays, first_index=0), settings)


def _mapped(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        raise PadaError(f"{path}: holds pickled objects, which are never loaded; save text as dtype=str") from None


def _label_files(path: Path) -> dict[str, Path]:
    """y.npy for X.npy, S1_labels.npy for S1.npy or S1_data.npy, y_train.npy for X_train.npy, and their like."""
    present = {file.name.lower(): file for file in path.parent.iterdir() if file != path}
    found = {}
    for word in _LABEL_WORDS:
        for stem in (_SIGNAL_WORD.sub(word, path.stem), f"{path.stem}_{word}", f"{path.stem}-{word}"):
            name = f"{stem}.npy".lower()
            if name in present:
                found[word] = present[name]
    return found


def _holds_signals(path: Path) -> bool:
    if set(re.split("[^a-z]", path.stem.lower())) & set(_LABEL_WORDS):
        return False
    try:
        return could_be_signals(_mapped(path).shape)
    except Exception:  # damaged or pickled: reading it will say so
        return True


READER = Reader(
    "NumPy array",
    (".npy",),
    _read,
    recognises=_holds_signals,
    doubtful=lambda path: True,
    companions=lambda path: list(_label_files(path).values()),
)
