"""MATLAB's .mat, versions 5 to 7.3: a known layout, or any variables."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from padacli import limits
from padacli.recordings.reader import Reader
from padacli.recordings.readers.matlab.damage import check_structure
from padacli.recordings.readers.matlab.layouts import LAYOUTS
from padacli.recordings.variables import RATE, Variables, bare_name, could_be_signals, from_variables
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_SMALLEST = 20_000  # bytes of a file with a recording inside a structure
_DEEPEST = 4  # structures within structures; FieldTrip keeps its whole history below that


def _read(path: Path, settings: ReadingSettings) -> Recording:
    import pymatreader

    check_structure(path)
    unpacked = sum(math.prod(shape) for _, shape, _ in pymatreader.whosmat(path))
    limits.check_limit(path, unpacked, limits.VALUES, "values")
    content = pymatreader.read_mat(path, ignore_fields=["previous"])
    content = {name: value for name, value in content.items() if not name.startswith(("__", "#"))}
    if settings.data_variable in content and isinstance(content[settings.data_variable], dict | list):
        chosen = {settings.data_variable: content[settings.data_variable]}
    else:
        chosen = {} if settings.data_variable else content
    for layout in LAYOUTS:
        recording = layout(path, chosen, settings)
        if recording is not None:
            return recording
    return from_variables(Variables(path, _flattened(content), first_index=1), settings)


def _flattened(structure: dict[str, Any], prefix: str = "") -> dict[str, np.ndarray]:
    """Every array in a structure, under the name that MATLAB would give it."""
    arrays: dict[str, np.ndarray] = {}
    for key in sorted(structure):
        name = prefix + key
        value = structure[key]
        if isinstance(value, dict):
            if name.count(".") < _DEEPEST:
                arrays |= _flattened(value, f"{name}.")
        elif isinstance(value, list) and not _is_even(value):
            arrays |= _flattened({f"{name}{{{index}}}": cell for index, cell in enumerate(value, 1)})
        else:
            array = np.asarray(value)
            if array.size and array.dtype.kind in "fiubU":
                arrays[name] = array
    return arrays


def _is_even(cells: list[Any]) -> bool:
    """Whether the cells stack into one array, as trials of one length or names do."""
    if any(isinstance(cell, dict | list) for cell in cells):
        return False
    return len({np.shape(cell) for cell in cells}) <= 1


def _contents(path: Path) -> list[tuple[str, tuple[int, ...], str]] | None:
    """Each variable's name, shape and class, without loading it. None if the file is damaged."""
    import pymatreader

    try:
        return pymatreader.whosmat(path)
    except Exception:
        return None


def _holds_signals(path: Path) -> bool:
    contents = _contents(path)
    is_large = path.stat().st_size >= _SMALLEST
    if contents is None:
        return is_large  # reading it will say what is wrong
    return any(is_large if kind in ("struct", "cell") else could_be_signals(shape) for _, shape, kind in contents)


def _states_no_rate(path: Path) -> bool:
    names = [bare_name(name) for name, _, _ in _contents(path) or ()]
    return not any(RATE.fullmatch(name) or name in ("nfo", "hdr") for name in names)


READER = Reader("MATLAB", (".mat",), _read, recognises=_holds_signals, doubtful=_states_no_rate)
