"""Events kept in a file beside the recording."""

import re
from pathlib import Path

import mne

from padacli.errors import PadaError
from padacli.signals.recording import Marker, Recording
from padacli.text_tables import read_table

_ENDINGS = ("-eve.fif", "_eve.fif", "_events.tsv", "-events.tsv")
_UPPER_CASE_ENDINGS = tuple(ending[:-4] + ending[-4:].upper() for ending in _ENDINGS)
_NAME_COLUMNS = ("trial_type", "value")


def find_events_file(path: Path) -> Path | None:
    stem = path.name.removesuffix(".gz").rpartition(".")[0]
    stems = dict.fromkeys([stem, re.sub(r"[-_](raw|eeg)$", "", stem, flags=re.I)])
    candidates = [path.with_name(stem + ending) for stem in stems for ending in (*_ENDINGS, *_UPPER_CASE_ENDINGS)]
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def take_events_file(path: Path, recording: Recording) -> None:
    """Its markers replace the recording's own; its breaks and bad spans are added."""
    if path.suffix == ".fif":  # counts from the start of acquisition, not of the file
        events = mne.read_events(path)
        recording.markers = [Marker(int(at) - recording.first_sample, str(code)) for at, _, code in events]
        return
    recording.markers = []
    expected = "onset, and trial_type or value"
    for row in read_table(path, lambda keys: "onset" in keys and bool(set(keys) & set(_NAME_COLUMNS)), expected):
        names = [name for key in _NAME_COLUMNS if _is_given(name := row.cells.get(key, ""))]
        if names and row.cells["onset"].lower() != "n/a":
            if abs(onset := row.number("onset")) > 1e7:
                raise PadaError(f"{row.where}: onset must be seconds from the start of the recording, not {onset:g}")
            seconds = min(row.number("duration"), 1e7) if _is_given(row.cells.get("duration", "")) else 0
            recording.annotate(round(onset * recording.sfreq), seconds, names[0])


def _is_given(cell: str) -> bool:
    return cell.lower() not in ("", "n/a", "nan")
