"""The rows of a table, as arrays."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from padacli import limits
from padacli.errors import PadaError
from padacli.recordings.blocks import label_text
from padacli.recordings.readers.text.columns import Role, role_of
from padacli.recordings.readers.text.head import Head

if TYPE_CHECKING:
    import pandas as pd

_CELLS_AT_ONCE = 2**21
_FOOT_ROWS = 10
_MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "?")


class Aside(NamedTuple):
    """A cell in a row that holds no sample, as Mind Monitor writes its events."""

    sample: int  # the next one
    column: int
    text: str


@dataclass(frozen=True)
class Rows:
    """The columns that were asked for, each with a value per sample."""

    columns: dict[int, np.ndarray]
    asides: list[Aside]
    restarts: list[int]  # samples that follow the titles once more, as where two files were joined


def read_rows(head: Head, signals: list[int], others: list[int]) -> Rows:
    """The columns in `signals` must hold numbers, and come as floats. The `others` come as numbers or text."""
    import pandas as pd

    parts: dict[int, list[np.ndarray]] = {column: [] for column in signals + others}
    asides: list[Aside] = []
    restarts: list[int] = []
    count = 0
    width = len(head.titles)
    with head.path.open("rb") as file:
        file.seek(head.offset)
        try:
            chunks = pd.read_csv(
                file,
                sep=head.delimiter,
                decimal=head.decimal,
                names=range(width + 1),  # one to spare, for a separator at the end of each line
                index_col=False,
                skipinitialspace=head.delimiter != "\t",
                skip_blank_lines=False,  # so that rows count lines
                keep_default_na=False,
                na_values=[""],
                encoding_errors="replace",
                low_memory=False,
                chunksize=_CELLS_AT_ONCE // width,
            )
            for chunk in chunks:
                numbers, is_sample = _samples(head, chunk, signals, others)
                before = count + np.cumsum(is_sample)
                for row in np.flatnonzero(~is_sample):
                    cells = chunk.iloc[row]
                    if str(cells[signals[0]]).strip() == head.titles[signals[0]]:
                        restarts.append(int(before[row]))
                    elif cells[signals].isna().all():
                        filled = cells[others].dropna()
                        asides += [Aside(int(before[row]), column, str(text)) for column, text in filled.items()]
                for column in signals:
                    parts[column].append(numbers[column][is_sample])
                for column in others:
                    parts[column].append(chunk[column].to_numpy()[is_sample])
                count = int(before[-1])
                limits.check_limit(head.path, count * len(signals), limits.VALUES, "values")
        except pd.errors.ParserError as error:
            overlong = re.search(r"fields in line ([0-9]+)", str(error))
            if not overlong:
                raise
            line = head.first_line + int(overlong[1]) - 1
            raise PadaError(f"{head.path}, line {line}: more cells than the {width} columns") from None
    return Rows({column: np.concatenate(parts.pop(column)) for column in list(parts)}, asides, restarts)


def as_numbers(values: np.ndarray, decimal: str) -> np.ndarray:
    """Floats, with NaN for each cell that is no number."""
    import pandas as pd

    if values.dtype.kind in "fiu":
        return values.astype(float, copy=False)
    texts = pd.Series(values, dtype=object).astype(str).str.strip().str.replace("−", "-")
    if decimal == ",":
        texts = texts.str.replace(",", ".")
    return pd.to_numeric(texts, errors="coerce").to_numpy(float)


def _samples(
    head: Head, chunk: "pd.DataFrame", signals: list[int], others: list[int]
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """The signals as floats, and which rows are samples. A sample may be missing; a remark or blank row is none."""
    numbers = {column: as_numbers(chunk[column].to_numpy(), head.decimal) for column in signals}
    has_number = np.zeros(len(chunk), bool)
    for values in numbers.values():
        has_number |= ~np.isnan(values)
    is_sample = has_number.copy()
    if not has_number.all():
        is_sample[~has_number] = _are_missing_samples(head, chunk, has_number, signals, others)
    for column in others:
        if role_of(head.titles[column]) is Role.CLOCK:  # a spreadsheet's Total or Mean at the foot
            foot = chunk[column].iloc[-_FOOT_ROWS:]
            is_sample[-_FOOT_ROWS:] &= ~_are_words(foot.to_numpy(object))
    surplus = np.flatnonzero(chunk[len(head.titles)].notna().to_numpy() & is_sample)
    if len(surplus):
        raise PadaError(f"{_where(head, chunk, surplus[0])}: more cells than the {len(head.titles)} columns")
    for column, values in numbers.items():
        if chunk[column].dtype.kind in "fiu":
            continue
        cells = chunk[column][np.isnan(values) & is_sample].dropna().astype(str)
        wrong = cells[~cells.str.strip().str.lower().isin(_MISSING)]
        if len(wrong):
            where = _where(head, chunk, wrong.index[0] - chunk.index[0])
            title = head.titles[column] or f"column {column + 1}"
            raise PadaError(f"{where}: {title} must be a number, not {wrong.iloc[0][:40]!r}")
    return numbers, is_sample


def _are_missing_samples(
    head: Head, chunk: "pd.DataFrame", has_number: np.ndarray, signals: list[int], others: list[int]
) -> np.ndarray:
    """For each row without EEG: whether it says NaN, or keeps a sample's place by its time, count or label."""
    rows = np.flatnonzero(~has_number)
    sample_before = np.maximum.accumulate(np.where(has_number, np.arange(len(chunk)), -1))[rows]
    cells = chunk.iloc[rows].to_numpy(object)
    previous = np.where(sample_before[:, None] < 0, "", chunk.iloc[sample_before].to_numpy(object))
    texts = np.char.strip(np.where(chunk.iloc[rows].isna(), "", cells).astype(str))
    keeps_place = (texts[:, signals] != "").any(axis=1)
    is_event = np.zeros(len(rows), bool)
    for column in others:
        is_new = (cells[:, column] != previous[:, column]) & (texts[:, column] != "")
        if role_of(head.titles[column]) is Role.MARKER:
            is_event |= is_new & np.array([label_text(text) not in ("", "0") for text in texts[:, column]])
        keeps_place |= (texts[:, column] != "") & ~(is_new & _are_words(texts[:, column]))
    is_remark = np.any([_are_words(texts[:, column]) for column in signals], axis=0)
    is_remark |= np.char.startswith(texts[:, 0], "#") | np.char.startswith(texts[:, 0], "%")
    return keeps_place & ~is_event & ~is_remark


def _are_words(cells: np.ndarray) -> np.ndarray:
    """Neither a number, nor a time, nor a word for a missing value."""
    texts = [str(cell).strip().lower() for cell in cells]
    return np.array([text not in _MISSING and not text.lstrip("+-−.")[:1].isdigit() for text in texts], bool)


def _where(head: Head, chunk: "pd.DataFrame", row: int) -> str:
    return f"{head.path}, line {head.first_line + chunk.index[row]}"
