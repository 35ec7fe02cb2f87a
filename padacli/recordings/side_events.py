"""Events kept in a file beside the recording."""

import re
from pathlib import Path

import mne

from padacli.errors import PadaError
from padacli.recordings.recording import Marker
from padacli.text_tables import read_table

_ENDINGS = ("-eve.fif", "_eve.fif", "_events.tsv", "-events.tsv")
_UPPER_CASE_ENDINGS = tuple(ending[:-4] + ending[-4:].upper() for ending in _ENDINGS)
_NAME_COLUMNS = ("trial_type", "value")


def find_events_file(path: Path) -> Path | None:
    stem = path.name.removesuffix(".gz").rpartition(".")[0]
    stems = dict.fromkeys([stem, re.sub(r"[-_](raw|eeg)$", "", stem, flags=re.I)])
    candidates = [path.with_name(stem + ending) for stem in stems for ending in (*_ENDINGS, *_UPPER_CASE_ENDINGS)]
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def read_events_file(path: Path, sfreq: float, first_sample: int) -> list[Marker]:
    if path.suffix == ".fif":  # counts from the start of acquisition, not of the file
        return [Marker(int(sample) - first_sample, str(code)) for sample, _, code in mne.read_events(path)]
    markers = []
    expected = "onset, and trial_type or value"
    for row in read_table(path, lambda keys: "onset" in keys and bool(set(keys) & set(_NAME_COLUMNS)), expected):
        names = [name for key in _NAME_COLUMNS if (name := row.cells.get(key, "")).lower() not in ("", "n/a")]
        if names and row.cells["onset"].lower() != "n/a":
            if abs(onset := row.number("onset")) > 1e7:
                raise PadaError(f"{row.where}: onset must be seconds from the start of the recording, not {onset:g}")
            markers.append(Marker(round(onset * sfreq), names[0]))
    return markers
