"""NumPy's .npz."""

import math
import zipfile
from pathlib import Path

import numpy as np

from padacli import limits
from padacli.errors import PadaError, listing
from padacli.recordings.cut_trials import UNLABELLED, from_trials
from padacli.recordings.reader import Reader
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


def _read(path: Path, settings: ReadingSettings) -> Recording:
    """Arrays X (trials, channels, samples), sfreq, y unless unlabelled, and optionally ch_names and tmin."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(_array_bytes(archive, name) for name in archive.namelist() if name.endswith(".npy"))
    limits.check_limit(path, unpacked, limits.FILE_BYTES, "bytes unpacked")
    with np.load(path) as archive:
        keys = {key.lower(): key for key in archive}
        if absent := [key for key in ("X", "sfreq") if key.lower() not in keys]:
            raise PadaError(f"{path}: no array {listing(absent)}; it has {listing(archive) or 'none'}")
        try:
            arrays = {key: archive[keys[key]] for key in ("x", "y", "sfreq", "ch_names", "tmin") if key in keys}
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise PadaError(f"{path}: holds pickled objects, which are never loaded; save text as dtype=str") from None
    trials, labels = arrays["x"], arrays.get("y", np.full(arrays["x"].shape[:1], UNLABELLED)).ravel()
    if trials.ndim != 3 or trials.dtype.kind not in "fiu" or len(trials) != len(labels) or not trials.size:
        raise PadaError(
            f"{path}: X must be numbers shaped (trials, channels, samples) with one y per trial, "
            f"not {trials.shape} with {len(labels)} labels"
        )
    limits.check_limit(path, len(trials), limits.TRIALS, "trials")
    names = [f"EEG {index + 1:03}" for index in range(trials.shape[1])]
    if "ch_names" in arrays:
        names = arrays["ch_names"].ravel().astype(str).tolist()
    if len(names) != trials.shape[1]:
        raise PadaError(
            f"{path}: {len(names)} ch_names for {trials.shape[1]} channels; X is (trials, channels, samples)"
        )
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise PadaError(f"{path}: y has missing values; remove the unlabelled trials")
    texts = [f"{label:g}" for label in labels] if labels.dtype.kind == "f" else labels.astype(str).tolist()
    sfreq, tmin = float(arrays["sfreq"].item()), float(arrays["tmin"].item()) if "tmin" in arrays else 0.0
    if not 0 < sfreq < np.inf:
        raise PadaError(f"{path}: sfreq must be a rate in Hz, not {sfreq:g}")
    return from_trials(trials, texts, sfreq, names, tmin)


def _array_bytes(archive: zipfile.ZipFile, name: str) -> int:
    """From the array's header, which is what NumPy allocates by."""
    with archive.open(name) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(file)
    return math.prod(shape) * dtype.itemsize


READER = Reader("NumPy", (".npz",), _read)
