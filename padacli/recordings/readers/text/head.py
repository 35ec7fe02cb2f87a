"""The first lines of a table: how it is separated, and where its titles and its numbers begin."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings.reader import first_bytes
from padacli.recordings.readers.text.columns import Role, role_of

WHITESPACE = r"\s+"

_HEAD_BYTES = 2**19
_HEAD_LINES = 600
_JUDGED_LINES = 40  # from the end of the head, where there are only samples
_NUMBER = re.compile(r"[-+−]?([0-9]+([.,][0-9]+|\.)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")
_STARTS_A_VALUE = re.compile(r"[-+−.]*[0-9]|nan$", re.I)
_TIME = re.compile(r"[0-9]:[0-9]{2}")


@dataclass(frozen=True)
class Head:
    """What the start of a table shows."""

    path: Path
    delimiter: str
    decimal: str
    preamble: str  # the text above the titles
    titles: list[str]  # one for each column; all empty if the file has none
    rows: list[list[str]]  # the first rows of numbers
    first_line: int  # the number of the first line of values
    offset: int  # the byte at which that line starts

    def holds_numbers(self, column: int) -> bool:
        """Whether most of the column's first cells are numbers, apart from empty ones."""
        cells = [row[column] for row in self.rows[-_JUDGED_LINES:] if column < len(row) and row[column]]
        return 2 * sum(map(is_number, cells)) >= len(cells)

    def numbers(self, column: int) -> list[float]:
        """The numbers among the column's first cells."""
        cells = [row[column] for row in self.rows if column < len(row)]
        return [float(cell.replace(",", ".").replace("−", "-")) for cell in cells if is_number(cell)]


def is_number(cell: str) -> bool:
    """With a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(cell))


def read_head(path: Path) -> Head:
    """Commas, semicolons, tabs, bars or spaces may separate the columns, and any text may stand above them."""
    content = first_bytes(path, _HEAD_BYTES)
    if b"\0" in content[:256]:
        raise PadaError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'")
    raw_lines = content.splitlines(keepends=True)
    if len(content) == _HEAD_BYTES:
        raw_lines.pop()  # cut short
    raw_lines = raw_lines[:_HEAD_LINES]
    lines = [line.decode("utf-8-sig", "replace").strip("\r\n") for line in raw_lines]
    judged = [line for line in lines if line.strip(" \t,;")][-_JUDGED_LINES:]
    delimiter = max(("\t", ";", ",", "|", WHITESPACE), key=lambda each: _share_of_numbers(judged, each))
    usual = Counter(_count_numbers(_split(line, delimiter)) for line in judged).most_common(1)
    if not usual or usual[0][0] == 0:
        raise PadaError(f"{path}: not a recording: it needs a row of numbers per sample and a column per channel")
    count = usual[0][0]
    if count > 2 * limits.CHANNELS:
        raise PadaError(f"{path}: has {count:,} columns; save it with a row per sample and a column per channel")
    cells = [_split(line, delimiter) for line in lines]
    filled = [index for index, row in enumerate(cells) if _count_numbers(row) >= 0.75 * count]
    first = filled[0]
    if _only_numbers_columns(cells[first]):
        header: int | None = first
    else:
        header = _header_line(cells[:first], count)
    start = first if header is None else header + 1
    while start < first and not any(map(_STARTS_A_VALUE.match, cells[start])):
        start += 1  # a line of units
    rows = [cells[index] for index in filled if index >= start]
    if not rows:
        raise PadaError(f"{path}: has titles but no samples")
    titles = _titles(path, None if header is None else cells[header], rows, delimiter)
    return Head(
        path,
        delimiter,
        _decimal_mark(path, rows),
        "\n".join(lines[: first if header is None else header]),
        titles,
        rows,
        first_line=start + 1,
        offset=sum(map(len, raw_lines[:start])),
    )


def _decimal_mark(path: Path, rows: list[list[str]]) -> str:
    numbers = [cell for row in rows[-_JUDGED_LINES:] for cell in row if is_number(cell)]
    with_comma = [cell for cell in numbers if "," in cell]
    if not with_comma or any("." in cell for cell in numbers):
        return "."
    if all(map(_THOUSANDS.fullmatch, with_comma)) and 2 * len(with_comma) < len(numbers):
        raise PadaError(f"{path}: '{with_comma[0]}' could be thousands or decimals; save it without separators")
    return ","


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == WHITESPACE:
        line = " ".join(line.split())
        delimiter = " "
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _count_numbers(cells: list[str]) -> int:
    return len(cells) - list(map(_NUMBER.fullmatch, cells)).count(None)


def _share_of_numbers(lines: list[str], delimiter: str) -> float:
    cells = [cell for line in lines for cell in _split(line, delimiter) if cell]
    return _count_numbers(cells) / max(len(cells), 1)


def _only_numbers_columns(cells: list[str]) -> bool:
    """0,1,2,... is what pandas writes for titles when it has none."""
    numbers = [cell for cell in cells if is_number(cell)]
    from_zero = [str(index) for index in range(len(numbers) + 1)]
    return len(numbers) >= 3 and numbers in (from_zero[:-1], from_zero[1:])


def _header_line(above: list[list[str]], count: int) -> int | None:
    """Among the lines above the numbers, the one with most known titles; a line of units may follow it."""
    scores = {}
    for index, cells in enumerate(above):
        words = [cell.lstrip("#% ") for cell in cells if cell and not is_number(cell) and not _TIME.search(cell)]
        known = sum(role_of(word) is not Role.UNKNOWN for word in words)
        is_remark = cells[0].startswith(("#", "%")) and not known
        if (len(words) >= 0.75 * count or known >= 2) and not is_remark:
            scores[index] = (known, len(set(words)), index)
    return max(scores, key=lambda index: scores[index], default=None)


def _titles(path: Path, header: list[str] | None, rows: list[list[str]], delimiter: str) -> list[str]:
    lengths = Counter(len("\n".join(row).rstrip("\n").split("\n")) for row in rows)  # without empty cells at the end
    if header is None:
        return [""] * max(lengths)
    usual = lengths.most_common(1)[0][0]
    titles = [header[0].lstrip("#% "), *header[1:]]
    if delimiter == WHITESPACE and not titles[0]:
        titles.pop(0)
    if usual > len(titles) or (delimiter == WHITESPACE and usual != len(titles)):
        raise PadaError(
            f"{path}: has {len(titles)} titles above rows of {usual} cells; give each column one title, "
            "and separate columns by something that is in no title or number"
        )
    return titles
