"""Reading a recording of any format, with the files beside it."""

import io
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import mne

from padacli import limits
from padacli.errors import PadaError, first_line
from padacli.recordings.bids import describe_channels, sidecar
from padacli.recordings.file_sets import files_of, with_lower_case_suffixes
from padacli.recordings.marker_channels import mark_chosen_channels, take_marker_channels
from padacli.recordings.public_sets import all_sets
from padacli.recordings.reader import Reader
from padacli.recordings.readers import all_readers, known_suffixes, reader_for, readers_by_suffix
from padacli.recordings.side_events import find_events_file, take_events_file
from padacli.recordings.unread import export_advice
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


def read_recording(path: Path, settings: ReadingSettings) -> Recording:
    """The header and markers of the recording that `path` stands for. Most formats leave the samples on disk."""
    if not path.is_file():
        raise PadaError(f"{path}: this file is missing; copy the recording with all its files")
    reader = reader_for(path)
    if reader is None:
        raise PadaError(f"{path}: {_what_it_is(path)}")
    for file in files_of(path):
        limits.check_limit(file, file.stat().st_size, limits.FILE_BYTES, "bytes")
    with reading(path):
        readable, links = with_lower_case_suffixes(path) if reader.needs_lower_case else (path, None)
        recording = _read(reader, readable, settings)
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
        for package in (reader.optional_package for reader in all_readers()):
            if package and isinstance(error, ImportError | RuntimeError) and package in str(error):
                raise PadaError(f"{label}: reading it needs {package}; run: pip install {package}") from None
        if isinstance(error, FileNotFoundError):
            missing = error.filename or first_line(error)
            raise PadaError(f"{label}: a file that belongs to it is missing: {missing}") from None
        raise PadaError(f"{label}: cannot be read: {first_line(error)}") from error


def _what_it_is(path: Path) -> str:
    others = [reader.name for reader in readers_by_suffix(path)]
    if others:
        return f"is neither {' nor '.join(others)}, or lacks its other files; if it is a table, name it .txt"
    return export_advice(path) or f"not a known kind of recording; these are {', '.join(known_suffixes())}"


def _read(reader: Reader, path: Path, settings: ReadingSettings) -> Recording:
    recording = reader.read(path, settings)
    mark_chosen_channels(recording, settings)
    if recording.trial_span is not None:  # onsets in an events file mean nothing to trials that are already cut
        return recording
    describe_channels(recording, path)
    events_file = find_events_file(path) or sidecar(path, "events")
    if events_file:  # someone wrote it to correct or supply the file's own
        take_events_file(events_file, recording)
    elif not reader.finds_markers:
        take_marker_channels(path, recording, settings)
    for public_set in all_sets():
        public_set.finish(recording, path)
    return recording
