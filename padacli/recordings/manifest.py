"""A table that says whose each recording is."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from padacli.errors import PadaError, unknown
from padacli.recordings.identity import FIELDS, Parts
from padacli.text_tables import read_table

_PATH_COLUMNS = ("path", "file", "filename", "file_name")
_UNDECODED = re.compile(r"\\x[89a-f][0-9a-f]")  # how a table shows a byte that is not UTF-8


def read_manifest(manifest: Path, root: Path) -> dict[Path, Parts]:
    """Paths in it count from `root`. Other columns, such as a lab's notes, are not read."""
    if not manifest.is_file():
        raise PadaError(f"{manifest}: no such manifest")
    rows = read_table(manifest, _is_header, "path and subject")
    if not rows:
        raise PadaError(f"{manifest}: has a header but lists no recording")
    for column in rows[0].cells:
        for field in FIELDS:
            if field not in rows[0].cells and _is_misspelling(column, field):
                raise PadaError(f"{manifest}: {unknown('column', column, [field])}")
    path_column = next(column for column in _PATH_COLUMNS if column in rows[0].cells)
    in_use = [field for field in FIELDS if any(row.cells.get(field) for row in rows)]
    listed: dict[Path, Parts] = {}
    for row in rows:
        empty = [column for column in (path_column, "subject", *in_use) if not row.cells[column]]
        if empty:
            raise PadaError(f"{row.where}: the {empty[0]} is empty; fill it in on every row")
        path = root / row.cells[path_column].replace("\\", "/").replace("\0", "")
        names = [row.cells[field] for field in in_use] + ([] if path.exists() else [row.cells[path_column]])
        if any(_UNDECODED.search(name) for name in names):
            raise PadaError(f"{row.where}: a path or name is not UTF-8 text; save the manifest as 'CSV UTF-8'")
        if path in listed:
            raise PadaError(f"{row.where}: {row.cells[path_column]} is listed twice; keep one row")
        listed[path] = {field: row.cells[field] for field in in_use}
    return listed


def _is_header(keys: list[str]) -> bool:
    return "subject" in keys and any(column in keys for column in _PATH_COLUMNS)


def _is_misspelling(column: str, field: str) -> bool:
    return SequenceMatcher(None, column, field).ratio() >= 0.8
