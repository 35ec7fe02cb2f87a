"""Text with a row per sample and a column per channel, as most low-cost devices and home-made scripts save it."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from padacli.errors import PadaError, listing
from padacli.recordings.arrays import from_array
from padacli.recordings.reader import Reader, first_bytes
from padacli.recordings.readers.text.clock import Clock, read_clock
from padacli.recordings.readers.text.columns import Role, channel_name, clock_unit, role_of
from padacli.recordings.readers.text.cues import add_cues, choose_cue_columns
from padacli.recordings.readers.text.devices import describe
from padacli.recordings.readers.text.head import read_head
from padacli.recordings.readers.text.rows import as_numbers
from padacli.recordings.readers.text.table import Table, read_table
from padacli.recordings.unstated import FASTEST, Questions, apparent_kind, ask_about_columns, numbered, settle_rate
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

_SLOWEST = 30.0  # Hz; rows further apart are not raw EEG, or their clock does not count seconds
_FEWEST_ROWS = 100  # of a table with electrodes for titles; a shorter one is a table of results
_FEWEST_UNTITLED_ROWS = 400
_LONGEST_FILLED_IN = 0.1  # seconds of samples that a device made up; a longer run is a bad span
_NOT_EEG = {"onset", "duration", "latency", "rt", "subject", "path", "predicted", "x", "z"}  # logs, results, motion


def _read(path: Path, settings: ReadingSettings) -> Recording:
    head = read_head(path)
    table = read_table(head, settings)
    if any(table.titles):
        questions = Questions(path, f"the columns {listing((title or '?' for title in table.titles), 30)}")
    else:
        questions = Questions(path, f"{len(table.titles)} columns without titles, which begin {listing(head.rows[0])}")
    names, types, signals = _channels(table, settings, questions)
    if signals.shape[1] < len(signals):
        raise PadaError(f"{path}: has more columns than rows; save it with a row per sample and a column per channel")
    clock = _clock(table)
    sfreq = _rate(table, clock, settings, questions)
    cue_columns = choose_cue_columns(table, settings, questions)
    questions.insist()

    recording = from_array(signals, names, sfreq)
    recording.types = types
    if table.program:
        recording.notes.append(f"read as a text file of {table.program}")
    restarts = [sample for sample in table.rows.restarts if 0 < sample < recording.n_samples]
    recording.breaks = restarts
    if clock:
        fitted = clock.fitted(sfreq)
        start = fitted.segments[0].first_time
        recording.breaks = fitted.breaks
        recording.sample_at = lambda seconds: fitted.samples_at(np.array([start + seconds]))[0]
        restarts = [sample for sample in fitted.breaks if clock.stamps[sample] < clock.stamps[sample - 1]]
    table = replace(table, restarts=restarts)
    recording.bad_spans = _filled_in(table, sfreq)
    for column in cue_columns:
        add_cues(recording, table, column, clock, settings)
    return recording


def _channels(table: Table, settings: ReadingSettings, questions: Questions) -> tuple[list[str], list[str], np.ndarray]:
    """Names, MNE's types and signals (channels, samples). A column of an unknown title must behave as a signal."""
    columns = table.having(Role.SITE, Role.NUMBERED, Role.SENSOR, Role.UNKNOWN)
    untitled = [column for column in columns if not table.titles[column]]
    ask_about_columns([table.values(column) for column in untitled], questions)
    titles = dict(enumerate(table.titles)) | dict(zip(untitled, numbered(len(untitled)), strict=True))
    columns = [column for column in columns if table.head.holds_numbers(column)]
    signals = np.empty((len(columns), len(table.values(columns[0]))), np.float32)
    types = []
    for row, column in enumerate(columns):
        values = as_numbers(table.values(column), table.head.decimal)
        signals[row] = values
        is_doubted = table.roles[column] is Role.UNKNOWN and titles[column] not in settings.channel_names
        types.append("misc" if is_doubted and apparent_kind(values) else "eeg")
    return [channel_name(titles[column]) for column in columns], types, signals


def _clock(table: Table) -> Clock | None:
    """The first clock that works, numbers before text; or else a counter that does not wrap round."""
    columns = sorted(table.having(Role.CLOCK), key=lambda column: not table.head.holds_numbers(column))
    for column in columns:
        clock = read_clock(table.values(column), clock_unit(table.titles[column]), table.head.decimal)
        if clock:
            return clock
    for column in table.having(Role.COUNTER):
        clock = read_clock(table.values(column), None, table.head.decimal)
        if clock and clock.interval >= 1 and (np.diff(clock.stamps) >= 0).all():
            return clock
    return None


def _rate(table: Table, clock: Clock | None, settings: ReadingSettings, questions: Questions) -> float:
    """As the file states it, as its clock shows it, or as set. A clock that contradicts them is an error."""
    stated = table.sfreq
    for column in table.having(Role.RATE):
        stated = stated or next(iter(table.head.numbers(column)), None)
    if clock is None or clock.rate > FASTEST or (clock.unit is None and clock.rate < _SLOWEST):
        return settle_rate(stated, settings, questions)
    if clock.rate < _SLOWEST:
        raise PadaError(
            f"{questions.path}: its rows are {1 / clock.rate:.2g} s apart, too far for raw EEG; record every sample "
            "(in Mind Monitor, set the recording interval to Constant)"
        )
    given = settings.recorded_sfreq
    if stated and clock.agrees_with(stated):
        return settle_rate(stated, settings, questions)
    if given and (stated or clock.agrees_with(given)):
        return given
    if given:
        raise PadaError(
            f"{questions.path}: its time stamps show {clock.nominal_rate:g} Hz, but recorded_sfreq is {given:g}; "
            "remove that setting, or the column of time stamps"
        )
    if stated:
        questions.ask(
            f"whether its rate is the {stated:g} Hz that it states or the {clock.nominal_rate:g} Hz of its time stamps",
            recorded_sfreq=f"{clock.nominal_rate:g}",
        )
    elif clock.error > 0.01:
        questions.ask(f"its sampling rate (about {clock.rate:.0f} Hz by its time stamps)", recorded_sfreq="HZ")
    return clock.nominal_rate


def _filled_in(table: Table, sfreq: float) -> list[tuple[int, int]]:
    """Where the device says that it made the samples up."""
    spans = []
    for column in table.having(Role.VALID, Role.INTERPOLATED):
        flags = as_numbers(table.values(column), table.head.decimal)
        made_up = flags == 0 if table.roles[column] is Role.VALID else flags > 0
        edges = np.flatnonzero(np.diff(made_up, prepend=False, append=False)).reshape(-1, 2)
        spans += [(int(start), int(stop)) for start, stop in edges if stop - start >= _LONGEST_FILLED_IN * sfreq]
    return spans


def _verdict(path: Path) -> bool | None:
    """Whether a table is a recording; None where it is only a long table of numbers."""
    try:
        head = read_head(path)
    except (PadaError, csv.Error):
        # One that is saved wrongly must still be reported. Its titles give it away, even in UTF-16.
        start = first_bytes(path, 2048).replace(b"\0", b"").decode(errors="replace")
        sites = {word for word in re.split(r"[\s,;\"]+", start) if role_of(word) is Role.SITE}
        return len(sites) >= 2 and sum(map(str.isdigit, start)) > len(start) / 3 and path.stat().st_size > 20_000
    layout = describe(head)
    roles = [role_of(title) for title in layout.titles]
    eeg = [column for column, role in enumerate(roles) if role in (Role.SITE, Role.NUMBERED)]
    eeg = eeg or [column for column, title in enumerate(layout.titles) if title.lower().startswith("exg")]
    if any(map(head.numbers, eeg)):
        return bool(layout.program) or len(head.rows) >= _FEWEST_ROWS
    if len(head.rows) < _FEWEST_UNTITLED_ROWS and path.stat().st_size < 2**19:
        return False
    if _NOT_EEG & {title.lower() for title in layout.titles}:
        return False
    unknown = [np.array(head.numbers(column)) for column, role in enumerate(roles) if role is Role.UNKNOWN]
    signals = [values for values in unknown if len(set(values)) > 1 and not apparent_kind(values)]
    return None if len(signals) >= max(2, len(unknown) / 3) else False


READER = Reader(
    "text",
    (".csv", ".tsv", ".txt"),
    _read,
    recognises=lambda path: _verdict(path) is not False,
    doubtful=lambda path: _verdict(path) is None,
    finds_markers=True,
)
