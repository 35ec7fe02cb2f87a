"""Events kept in a file beside the recording."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import mne

from padacli.errors import PadaError
from padacli.recordings.markers import marker_key, names_a_movement
from padacli.signals.recording import Marker, Recording, is_marker
from padacli.text_tables import Row, read_table

_ENDINGS = ("-eve.fif", "_eve.fif", "_events.tsv", "-events.tsv")
_UPPER_CASE_ENDINGS = tuple(ending[:-4] + ending[-4:].upper() for ending in _ENDINGS)
_NAME_COLUMNS = {"trial_type", "value"}
_UNNAMED = "(no name)"


class _Event(NamedTuple):
    onset: float | None  # seconds
    duration: float
    trial_type: str
    value: str


def find_events_file(path: Path) -> Path | None:
    """NAME-eve.fif or NAME_events.tsv, where the recording is NAME, NAME_raw or NAME_eeg."""
    stem = path.name.removesuffix(".gz").rpartition(".")[0]
    stems = dict.fromkeys([stem, re.sub(r"[-_](raw|eeg)$", "", stem, flags=re.I)])
    candidates = [path.with_name(stem + ending) for stem in stems for ending in (*_ENDINGS, *_UPPER_CASE_ENDINGS)]
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def take_events_file(path: Path, recording: Recording) -> None:
    """Its markers replace the recording's own; its breaks and bad spans are added."""
    recording.markers = []
    if path.suffix == ".fif":  # counts from the start of acquisition, not of the file
        for sample, _, code in mne.read_events(path):
            recording.markers.append(Marker(int(sample) - recording.first_sample, str(code)))
        return
    rows = read_table(path, _is_header, "onset, and trial_type or value")
    events = [_event(row) for row in rows]
    names = _names(events)
    for event in events:
        name, *aliases = names[event.trial_type, event.value]
        sample = _sample(recording, event.onset)
        recording.annotate(sample, event.duration, name)
        if aliases:
            recording.aliases[Marker(sample, name)] = tuple(aliases)


def _sample(recording: Recording, onset: float | None) -> int:
    if onset is None:
        return recording.nowhere()
    if recording.sample_at is None:
        return round(onset * recording.sfreq)
    sample = recording.sample_at(onset)
    return recording.nowhere() if sample is None else sample


def _is_header(keys: list[str]) -> bool:
    return "onset" in keys and bool(_NAME_COLUMNS & set(keys))


def _event(row: Row) -> _Event:
    def given(column: str) -> str:
        cell = row.cells.get(column, "")
        return "" if cell.lower() in ("n/a", "nan") else cell

    is_named = given("trial_type") or given("value")
    onset = row.number("onset") if is_named and row.cells["onset"].lower() != "n/a" else None
    if onset is not None and abs(onset) > 1e7:
        raise PadaError(f"{row.where}: onset must be seconds from the start of the recording, not {onset:g}")
    duration = min(row.number("duration"), 1e7) if is_named and given("duration") else 0
    return _Event(onset, duration, given("trial_type"), given("value"))


def _names(events: list[_Event]) -> dict[tuple[str, str], list[str]]:
    """For each trial_type and value, the marker's name and then its aliases. Either column may hold the class.

    A value that two types share, such as a stimulus 1 and a response 1, names neither of them by itself.
    """
    values: dict[str, Counter[str]] = defaultdict(Counter)  # by type; both by their keys
    sizes = Counter(marker_key(event.trial_type) for event in events)
    uses = Counter(marker_key(event.value) for event in events)
    for event in events:
        values[marker_key(event.trial_type)][marker_key(event.value)] += 1
    names = {}
    for trial_type, value in dict.fromkeys((event.trial_type, event.value) for event in events):
        if not (trial_type and value and is_marker(trial_type)):
            names[trial_type, value] = [trial_type or value or _UNNAMED]
            continue
        own = values[marker_key(trial_type)]
        here = own[marker_key(value)]
        elsewhere = uses[marker_key(value)] - here
        spellings = [f"{trial_type} {value}"]
        if not elsewhere or (elsewhere == 1 and here >= 4):  # one mistyped row does not take the value away
            spellings = [f"{trial_type.rstrip('.')}/{value}", value, *spellings]
        has_kinds = 1 < len(own) <= sizes[marker_key(trial_type)] / 2
        if has_kinds and not names_a_movement(trial_type):
            names[trial_type, value] = [*spellings, trial_type]
        else:
            names[trial_type, value] = [trial_type, *spellings]
    return names
