"""How each format is read."""

import io
import re
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import mne

from padacli import limits
from padacli.errors import PadaError, first_line
from padacli.recordings import competition
from padacli.recordings.cut_trials import read_npz
from padacli.recordings.edf import open_edf, open_gdf
from padacli.recordings.file_sets import (
    COMPANIONS,
    files_of,
    inherited_events,
    is_in_bids_tree,
    is_neuroscan,
    missing_parts,
    suffix_of,
    with_lower_case_suffixes,
)
from padacli.recordings.from_mne import from_epochs, from_raw
from padacli.recordings.neuroscan import read_neuroscan
from padacli.recordings.side_events import find_events_file, take_events_file
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Recording

_OPTIONAL_READERS = ("antio", "pyxdf", "pymatreader")


def read_recording(path: Path, settings: PreprocessSettings) -> Recording:
    if not path.is_file():
        raise PadaError(f"{path}: this file is missing; copy the recording with all its files")
    for file in files_of(path):
        limits.check_limit(file, file.stat().st_size, limits.FILE_BYTES, "bytes")
    with reading(path):
        readable, links = with_lower_case_suffixes(path)
        recording = _read(readable, settings)
        if links:
            weakref.finalize(recording, links.cleanup)  # the samples are read later
    limits.check_limit(path, len(recording.names), limits.CHANNELS, "channels")
    limits.check_limit(path, len(recording.names) * recording.n_samples, limits.VALUES, "values")
    return recording


@contextmanager
def reading(label: object) -> Iterator[None]:
    """Silence the readers, and turn whatever a damaged file makes them raise into one line."""
    try:
        with warnings.catch_warnings(action="ignore"), mne.use_log_level("error"), redirect_stdout(io.StringIO()):
            yield
    except (PadaError, MemoryError):
        raise
    except Exception as error:
        for module in _OPTIONAL_READERS:
            if isinstance(error, ImportError | RuntimeError) and module in str(error):
                raise PadaError(f"{label}: reading it needs {module}; run: pip install {module}") from None
        if isinstance(error, FileNotFoundError):
            raise PadaError(
                f"{label}: a file that belongs to it is missing: {error.filename or first_line(error)}"
            ) from None
        raise PadaError(f"{label}: cannot be read: {first_line(error)}") from error


def _read(path: Path, settings: PreprocessSettings) -> Recording:
    suffix = suffix_of(path)
    mask = 0xFFFF if suffix == ".bdf" else -1  # BioSemi keeps the amplifier's state in the top bits
    first_sample = 0
    if suffix == ".npz":
        return read_npz(path)
    if suffix == ".xdf":
        from padacli.recordings.xdf import read_xdf

        recording = read_xdf(path)
    elif is_neuroscan(path):
        recording = read_neuroscan(path, int(settings.cnt_bits) if settings.cnt_bits else None)
    elif isinstance(opened := _open(path, suffix), mne.io.BaseRaw):
        recording, first_sample = from_raw(opened, trigger_mask=mask), opened.first_samp
    else:
        return from_epochs(opened)
    if is_in_bids_tree(path):
        _describe_from_bids(recording, path)
    if events_file := find_events_file(path):  # someone wrote it to correct or supply the file's own
        take_events_file(events_file, recording, first_sample)
    if suffix == ".gdf":
        competition.name_channels(recording)
        competition.attach_labels(recording, path)
    return recording


def _open(path: Path, suffix: str) -> Any:
    """Each format's own reader: `mne.io.read_raw` guesses by suffix and hides the cause of a failure."""
    match suffix:
        case ".edf" | ".bdf":
            return open_edf(path)
        case ".gdf":
            return open_gdf(path)
        case ".vhdr":
            if missing := missing_parts(path):  # MNE would carry on without the markers
                raise FileNotFoundError(missing[0])
            return mne.io.read_raw_brainvision(path)
        case ".cdt" | ".dat":
            return mne.io.read_raw_curry(path)
        case ".cnt":
            return mne.io.read_raw_ant(path)
        case ".fif":
            is_cut = re.search(r"[-_]epo\.fif", path.name, re.I)
            return mne.read_epochs(path) if is_cut else mne.io.read_raw_fif(path)
        case ".set":
            try:
                return mne.io.read_raw_eeglab(path)
            except TypeError as error:
                if "read_epochs_eeglab" not in str(error):
                    raise
                return mne.read_epochs_eeglab(path)
    raise PadaError(f"{path}: not a known kind of recording; these are {', '.join(COMPANIONS)}")


def _describe_from_bids(recording: Recording, path: Path) -> None:
    """Only the sidecars come from mne-bids, which drops a file's own bad spans and renames events file by file."""
    import mne_bids

    raw = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path.absolute(), check=False))
    types = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    recording.types = [types.get(name, own) for name, own in zip(recording.names, recording.types, strict=True)]
    recording.bad_channels = list(raw.info["bads"])
    if inherited_events(path) and not find_events_file(path):
        inherited = from_raw(raw, use_triggers=False)
        recording.markers = inherited.markers or recording.markers
        recording.bad_spans += inherited.bad_spans
