"""A table with each column's title and role settled."""

from dataclasses import dataclass, field

import numpy as np

from padacli.errors import PadaError, listing
from padacli.recordings.readers.text.columns import Role, role_of
from padacli.recordings.readers.text.devices import describe
from padacli.recordings.readers.text.head import Head
from padacli.recordings.readers.text.rows import Rows, read_rows
from padacli.recordings.unstated import given_names, numbered
from padacli.settings.reading import ReadingSettings

_READ_WITH_MARKERS = ("event date", "markerindex")


@dataclass(frozen=True)
class Table:
    """Columns are known by their place in the file, from 0."""

    head: Head
    titles: list[str]
    roles: list[Role]
    rows: Rows
    sfreq: float | None  # as stated above the columns
    program: str | None  # that wrote it, if its layout is known
    restarts: list[int] = field(default_factory=list)  # samples at which the clock goes back

    def having(self, *roles: Role) -> list[int]:
        """The columns with one of these roles."""
        return [column for column, role in enumerate(self.roles) if role in roles]

    def column(self, title: str) -> int | None:
        """By title, in any letter case."""
        return next((column for column, each in enumerate(self.titles) if each.casefold() == title.casefold()), None)

    def values(self, column: int) -> np.ndarray:
        """One per sample."""
        return self.rows.columns[column]


def read_table(head: Head, settings: ReadingSettings) -> Table:
    """Load the columns that are of use."""
    layout = describe(head)
    titles = _named(head, layout.titles, settings)
    roles = [role_of(title) for title in titles]
    if any(titles):
        for column, title in enumerate(titles):
            is_spare = not title and not head.titles[column] and (any(head.titles) or layout.program)
            if is_spare:  # pandas' index, or what a separator at the end of each line leaves
                roles[column] = Role.IGNORED
    cues = [name.casefold() for name in settings.marker_channel]
    for column, title in enumerate(titles):
        if title.casefold() in cues and roles[column] not in (Role.MARKER, Role.TRIGGER):
            roles[column] = Role.LABEL
    signals = [column for column, role in enumerate(roles) if role in (Role.SITE, Role.NUMBERED)]
    if not signals:
        unknown = [column for column, role in enumerate(roles) if role is Role.UNKNOWN]
        signals = [column for column in unknown if head.holds_numbers(column) and head.numbers(column)]
    if not signals:
        raise PadaError(f"{head.path}: has no column of raw EEG among {listing(titles, 20)}")
    others = [
        column
        for column, role in enumerate(roles)
        if column not in signals and (role is not Role.IGNORED or titles[column].casefold() in _READ_WITH_MARKERS)
    ]
    return Table(head, titles, roles, read_rows(head, signals, others), layout.sfreq, layout.program)


def _named(head: Head, titles: list[str], settings: ReadingSettings) -> list[str]:
    """channel_names gives a name to each channel that has only a number, or to every column."""
    roles = [role_of(title) for title in titles]
    if Role.SITE in roles and Role.NUMBERED not in roles:
        return titles
    if len(settings.channel_names) == len(titles):
        return list(settings.channel_names)
    unnamed = [column for column, role in enumerate(roles) if role is Role.NUMBERED]
    if not unnamed:  # beside electrodes these are spare inputs, but here they are all there is
        unnamed = [column for column, title in enumerate(titles) if title.lower().startswith("exg")]
    names = numbered(len(unnamed)) if any("exg" in titles[column].lower() for column in unnamed) else []
    if not unnamed:
        unnamed = [column for column, role in enumerate(roles) if role is Role.UNKNOWN]
        unnamed = [column for column in unnamed if head.titles[column] or not any(head.titles)]
    names = given_names(head.path, len(unnamed), settings) or names
    renamed = dict(zip(unnamed, names, strict=False))
    return [renamed.get(column, title) for column, title in enumerate(titles)]
