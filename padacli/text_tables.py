"""Reading tables as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from padacli import limits
from padacli.errors import PadaError

_ROWS_ABOVE_HEADER = 30


@dataclass(frozen=True)
class Row:
    where: str  # file and line, for messages
    cells: dict[str, str]  # by column key
    titles: dict[str, str]  # by column key, as typed

    def number(self, column: str) -> float:
        text = self.cells[column]
        if re.fullmatch(r"-?[1-9][0-9]{0,2},[0-9]{3}", text):
            raise PadaError(f"{self.where}: {column} '{text}' could be thousands or decimals; write it with a point")
        try:
            value = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise PadaError(f"{self.where}: {column} must be a number, not {text[:40]!r}")
        return value


def column_key(title: str) -> str:
    """One spelling for titles that are the same to a user."""
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())


def read_table(path: Path, is_header: Callable[[list[str]], bool], expected: str) -> list[Row]:
    """The rows under the first line whose column keys satisfy `is_header`, split at commas, semicolons or tabs."""
    limits.check_limit(path, path.stat().st_size, limits.TABLE_BYTES, "bytes")
    try:
        # A byte that is not UTF-8 stays visible, and keeps two names apart that differ only in it.
        text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
        if "\0" in text:
            raise PadaError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'")
        for delimiter in "\t;,":
            lines = _lines(text, delimiter)
            for _, titles in islice(lines, _ROWS_ABOVE_HEADER):
                if is_header([column_key(title) for title in titles]):
                    return _rows(path, titles, lines)
    except csv.Error as error:
        raise PadaError(f"{path}: not a readable table ({error})") from None
    raise PadaError(f"{path}: found no header row with {expected}, separated by commas, semicolons or tabs")


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    for cells in reader:
        cells = [cell.strip().replace("\n", " ") for cell in cells]
        if any(cells):
            yield reader.line_num, cells


def _rows(path: Path, titles: list[str], lines: Iterator[tuple[int, list[str]]]) -> list[Row]:
    keys = [column_key(title) for title in titles]
    typed = dict(zip(keys, titles, strict=True))
    repeated = {key for key in keys if key and keys.count(key) > 1}
    if repeated:
        raise PadaError(f"{path}: column '{min(repeated)}' appears twice; remove one")
    rows = []
    for line, cells in lines:
        where = f"{path}, line {line}"
        if any(cells[len(keys) :]):
            raise PadaError(f"{where}: {len(cells)} cells under {len(keys)} columns; quote cells that hold a separator")
        if [column_key(cell) for cell in cells] != keys:  # a header repeated by joining files
            rows.append(Row(where, dict(zip(keys, cells + [""] * len(keys), strict=False)), typed))
    return rows
