"""The table of `predict --step` and `live --out`, written a row at a time."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from padacli.live.stream_decoder import Decision
from padacli.storage.files import appearing_whole
from padacli.storage.tables import guarded, write_note


class RowWriter:
    def __init__(self, file: TextIO, classes: Sequence[str]) -> None:
        self.count = 0
        self._classes = list(classes)
        self._writer = csv.writer(file, lineterminator="\n")
        self._writer.writerow(["recording", "time", "predicted", *(f"p_{name}" for name in classes)])

    def write(self, recording: str, decision: Decision, classes: Sequence[str]) -> None:
        """`classes` are those of the decision's probabilities; the table's other columns stay empty."""
        own = dict(zip(classes, decision.probabilities.tolist(), strict=True))
        cells = [recording, decision.time, decision.predicted, *map(own.get, self._classes)]
        self._writer.writerow(map(guarded, cells))
        self.count += 1


@contextmanager
def writing_rows(path: Path, classes: Sequence[str], about: Mapping[str, Any]) -> Iterator[RowWriter]:
    """The table and its note appear when the block ends without an error. Its rows take no memory."""
    with appearing_whole(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        yield RowWriter(file, classes)
    write_note(path, about)
