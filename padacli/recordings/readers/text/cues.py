"""The markers of a table: from a column of markers, of labels, or of a trigger line."""

import numpy as np

from padacli.errors import PadaError, listing
from padacli.recordings.blocks import Block, find_blocks, label_text, mark_blocks, without_rest
from padacli.recordings.readers.text.clock import Clock
from padacli.recordings.readers.text.columns import Role
from padacli.recordings.readers.text.rows import as_numbers
from padacli.recordings.readers.text.table import Table
from padacli.recordings.side_events import find_events_file
from padacli.recordings.triggers import trigger_markers
from padacli.recordings.unstated import Questions, apparent_kind
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Marker, Recording


def choose_cue_columns(table: Table, settings: ReadingSettings, questions: Questions) -> list[int]:
    """Those that the settings name, or the only one in use. Several could give each trial twice."""
    if settings.class_from or find_events_file(questions.path):
        return []
    if [name.lower() for name in settings.marker_channel] == ["none"]:
        return []
    if settings.marker_channel:
        chosen = [table.column(name) for name in settings.marker_channel]
        if None in chosen:
            raise PadaError(
                f"{questions.path}: marker_channel names {listing(settings.marker_channel)}, "
                f"but it holds {questions.holds}"
            )
        return [column for column in chosen if column is not None]
    in_use = [column for column in table.having(Role.MARKER, Role.TRIGGER, Role.LABEL) if _is_used(table, column)]
    if len(in_use) == 1:
        return in_use
    unknown = [column for column in table.having(Role.UNKNOWN) if table.titles[column]]
    likely = in_use or [column for column in unknown if apparent_kind(table.values(column)) == "marker"]
    if likely:
        titles = listing(table.titles[column] for column in likely)
        questions.ask(f"which holds the cues ({titles}, or none)", marker_channel=table.titles[likely[0]])
    return []


def add_cues(recording: Recording, table: Table, column: int, clock: Clock | None, settings: ReadingSettings) -> None:
    """Give the recording the markers of one column."""
    values = table.values(column)
    role = table.roles[column]
    dates = table.column("Event Date")
    if role is Role.TRIGGER and table.head.holds_numbers(column) and not settings.trial_every:
        levels = as_numbers(values, table.head.decimal)
        recording.markers += trigger_markers(levels, recording.sfreq, settings.trigger_mask)
    elif dates is not None and clock and table.program == "OpenViBE" and column == table.column("Event Id"):
        _add_dated_events(recording, values, table.values(dates), clock)
    else:
        blocks = find_blocks(values, _boundaries(recording, table) if role is not Role.MARKER else None)
        if role in (Role.MARKER, Role.TRIGGER):
            blocks = without_rest(blocks)
        if clock and _are_cut_trials(blocks, recording, clock):
            _mark_cut_trials(recording, blocks, clock)
        else:
            mark_blocks(recording, _name_ends(blocks, table), settings.trial_every)
    for aside in table.rows.asides:
        if aside.column == column and label_text(aside.text) not in ("", "0"):
            recording.annotate(aside.sample, 0, label_text(aside.text))


def _is_used(table: Table, column: int) -> bool:
    if any(aside.column == column for aside in table.rows.asides):
        return True
    values = table.values(column)
    if values.dtype.kind in "fiu" and np.mean(np.abs(np.diff(values)) > 0) > 0.5:  # a signal, such as a target's place
        return False
    blocks = find_blocks(values)
    return bool(blocks if table.roles[column] is Role.LABEL else without_rest(blocks))


def _boundaries(recording: Recording, table: Table) -> np.ndarray:
    """Where a trial ends though its label may not. Lost samples within a trial do not end it."""
    numbers = table.having(Role.TRIAL)
    if numbers:
        return np.array([block.start for block in find_blocks(table.values(numbers[0]))], int)
    return np.array(table.restarts, int)


def _are_cut_trials(blocks: list[Block], recording: Recording, clock: Clock) -> bool:
    """Each has one label, and its time starts again from the same moment."""
    starts = [block.start for block in blocks]
    if len(starts) < 2 or starts != [0, *recording.breaks]:
        return False
    return bool(np.ptp(clock.stamps[starts]) < clock.interval / 2)


def _mark_cut_trials(recording: Recording, blocks: list[Block], clock: Clock) -> None:
    first = round(clock.stamps[0] / clock.interval)
    length = min(block.stop - block.start for block in blocks)
    if not -length < first <= length:  # a time of day, not one from the cue
        first = 0
    recording.markers += [Marker(block.start - first, block.label) for block in blocks]
    recording.trial_span = (first / recording.sfreq, (first + length) / recording.sfreq)


def _add_dated_events(recording: Recording, codes: np.ndarray, dates: np.ndarray, clock: Clock) -> None:
    """OpenViBE joins a row's events with colons, and dates each: it may belong to another row."""
    for block in find_blocks(dates):
        for code, date in zip(label_text(codes[block.start]).split(":"), block.label.split(":"), strict=True):
            late = (float(date.replace(",", ".")) - clock.stamps[block.start]) * recording.sfreq
            recording.annotate(block.start + round(late), 0, label_text(code))


def _name_ends(blocks: list[Block], table: Table) -> list[Block]:
    """Emotiv's negative marker index ends an interval, which must not pass for a second cue."""
    column = table.column("MarkerIndex")
    if column is None:
        return blocks
    indices = as_numbers(table.values(column), table.head.decimal)
    return [block._replace(label=f"end of {block.label}") if indices[block.start] < 0 else block for block in blocks]
