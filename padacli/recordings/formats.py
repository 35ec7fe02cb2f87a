"""Which files are recordings, which files belong to them, and how each is read."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import mne

from padacli import limits
from padacli.config import PreprocessSettings
from padacli.errors import PadaError, first_line
from padacli.recordings import competition
from padacli.recordings.cut_trials import read_npz
from padacli.recordings.edf import check_edf, open_edf
from padacli.recordings.from_mne import from_epochs, from_raw
from padacli.recordings.neuroscan import read_neuroscan
from padacli.recordings.recording import Recording
from padacli.recordings.side_events import find_events_file, read_events_file

# The file that stands for a recording → what replaces its suffix in the names of the others.
COMPANIONS = {
    ".edf": (),
    ".bdf": (),
    ".gdf": (),
    ".cnt": (".evt",),
    ".cdt": (".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
    ".dat": (".dap", ".rs3", ".cef", ".ceo"),
    ".vhdr": (".vmrk", ".eeg", ".dat"),
    ".set": (".fdt",),
    ".fif": (),
    ".xdf": (),
    ".npz": (),
}
# A companion that is found alone shows that its recording's main file is missing.
_MAIN_FILE = {".vmrk": ".vhdr", ".fdt": ".set", ".dap": ".dat", ".rs3": ".dat", ".dpa": "", ".dpo": ""}
_OTHER_FIF = re.compile(
    r"([-_](eve|ave|cov|ica|proj|trans|fwd|inv|src|bem|annot)|(raw|eeg|epo)-\d+)\.fif(\.gz)?$", re.I
)
_OPTIONAL_READERS = ("antio", "pyxdf", "pymatreader")


def suffix_of(path: Path) -> str:
    return ".fif" if path.name.lower().endswith(".fif.gz") else path.suffix.lower()


def recordings_among(files: list[Path]) -> list[Path]:
    """The main file of each recording among one folder's files, even where that file is missing."""
    present = {file.name.lower(): file for file in files}
    found = {}
    for file in files:
        suffix = suffix_of(file)
        if suffix in _MAIN_FILE:
            main = file.with_suffix(_MAIN_FILE[suffix])
            found[main.name.lower()] = present.get(main.name.lower(), main)
        elif suffix in COMPANIONS and suffix != ".dat" and not _OTHER_FIF.search(file.name):
            found[file.name.lower()] = file  # .dat is too common a suffix to count without Curry's header
    return [path for path in found.values() if suffix_of(path) in COMPANIONS]


def files_of(path: Path) -> list[Path]:
    """Every file whose content reaches the recording."""
    suffix = suffix_of(path)
    others: list[Path | None] = [path.with_suffix(ending) for ending in COMPANIONS.get(suffix, ())]
    others += [find_events_file(path), path.with_name(path.stem.removesuffix("_eeg") + "_channels.tsv")]
    if suffix == ".gdf":
        others.append(competition.label_file(path))
    if suffix == ".vhdr":
        others += _named_by_header(path)
    return [file for file in dict.fromkeys((path, *others)) if file and file.is_file()]


def read_recording(path: Path, settings: PreprocessSettings) -> Recording:
    if not path.is_file():
        raise PadaError(f"{path}: this file is missing; copy the recording with all its files")
    for file in files_of(path):
        limits.check_limit(file, file.stat().st_size, limits.FILE_BYTES, "bytes")
    with reading(path):
        recording = _read(path, settings)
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
    if _is_in_bids_tree(path):
        raw = _open_bids(path)
        return from_raw(raw, use_triggers=find_events_file(path) is None, trigger_mask=mask)
    first_sample = 0
    if suffix == ".npz":
        return read_npz(path)
    if suffix == ".xdf":
        from padacli.recordings.xdf import read_xdf

        recording = read_xdf(path)
    elif suffix == ".cnt" and not _is_ant(path):
        recording = read_neuroscan(path, int(settings.cnt_bits) if settings.cnt_bits else None)
    elif isinstance(opened := _open(path, suffix), mne.io.BaseRaw):
        recording, first_sample = from_raw(opened, trigger_mask=mask), opened.first_samp
    else:
        return from_epochs(opened)
    if events_file := find_events_file(path):  # someone wrote it to correct or supply the file's own
        recording.markers = read_events_file(events_file, recording.sfreq, first_sample)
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
            return mne.io.read_raw_gdf(path)
        case ".vhdr":
            for named in _named_by_header(path):  # MNE would carry on without the markers
                if not (named.exists() or path.with_suffix(named.suffix).exists()):
                    raise FileNotFoundError(named.name)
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


def _named_by_header(path: Path) -> list[Path]:
    with path.open("rb") as file:
        names = re.findall(rb"(?m)^(?:Data|Marker)File=([^\0\r\n]{1,255})", file.read(2**16))
    return [path.parent / os.fsdecode(name.strip()) for name in names]


def _is_ant(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"RIFF", b"RF64")


def _is_in_bids_tree(path: Path) -> bool:
    named = path.name.startswith("sub-") and path.stem.endswith("_eeg") and path.parent.name == "eeg"
    roots = path.absolute().parents[2:4]
    readable = path.suffix in (".edf", ".bdf", ".vhdr", ".set")
    return named and readable and any((root / "dataset_description.json").is_file() for root in roots)


def _open_bids(path: Path) -> Any:
    import mne_bids

    if path.suffix in (".edf", ".bdf"):
        check_edf(path)
    return mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path.absolute(), check=False))
