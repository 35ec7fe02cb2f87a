"""NumPy's .npz: named arrays in one file."""

import math
import zipfile
from pathlib import Path

import numpy as np

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings.reader import Reader
from padacli.recordings.variables import Variables, from_variables
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_NEEDED = ("x", "y", "sfreq", "ch_names", "tmin")


def _read(path: Path, settings: ReadingSettings) -> Recording:
    """X (trials, channels, samples), y, sfreq, ch_names and tmin need no settings."""
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        headers = {name.removesuffix(".npy"): _header(archive, name) for name in members}
    unpacked = sum(math.prod(shape) * dtype.itemsize for shape, dtype in headers.values())
    limits.check_limit(path, unpacked, limits.FILE_BYTES, "bytes unpacked")
    pickled = [name for name, (_, dtype) in headers.items() if dtype.hasobject]
    usual = next((name for name in headers if name.lower() == "x"), None)
    if pickled and (usual is None or any(name.lower() in _NEEDED for name in pickled)):
        raise PadaError(f"{path}: holds pickled objects, which are never loaded; save text as dtype=str")
    with np.load(path) as arrays:
        variables = Variables(path, {name: arrays[name] for name in headers if name not in pickled}, first_index=0)
    return from_variables(variables, settings, usual)


def _header(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], np.dtype]:
    """An array's shape and type, which are what NumPy allocates by."""
    with archive.open(name) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(file)
    return shape, dtype


READER = Reader("NumPy archive", (".npz",), _read)
