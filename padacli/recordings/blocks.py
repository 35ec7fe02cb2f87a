"""Labels that last: one on each sample, or one for a whole file."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from padacli import limits
from padacli.recordings.markers import marker_key
from padacli.signals.recording import Recording

_NO_LABEL = ("", "nan", "n/a", "#n/a")


class Block(NamedTuple):
    """The samples from `start` up to `stop`, which share a label."""

    start: int
    stop: int
    label: str


def label_text(value: object) -> str:
    """One spelling of a label, whether it was stored as a number or as text. Empty where there is none."""
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split())
    if re.fullmatch(r"[-+]?[0-9]+([.,][0-9]*)?([eE][-+]?[0-9]+)?", text):
        return f"{float(text.replace(',', '.')) + 0.0:.15g}"  # adding 0 turns -0 into 0
    return "" if text.lower() in _NO_LABEL else text


def find_blocks(labels: np.ndarray, boundaries: np.ndarray | None = None) -> list[Block]:
    """The runs of one label in `labels` (samples,). A new one also starts at each sample in `boundaries`."""
    import pandas as pd

    codes, values = pd.factorize(labels, use_na_sentinel=False)
    limits.check_limit("a column of labels", len(values), limits.TRIALS, "different values")
    texts = np.array([label_text(value) for value in values])
    # One row that is spelled otherwise must not split a trial in two.
    keys = [marker_key(text).rstrip(".") for text in texts.tolist()]
    _, commonest, merged = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.bincount(codes)
    for index in range(len(texts)):
        if counts[index] > counts[commonest[merged[index]]]:
            commonest[merged[index]] = index
    texts = texts[commonest]
    codes = merged[codes]
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    if boundaries is not None:
        starts = np.union1d(starts, boundaries).astype(int)
    stops = np.append(starts[1:], len(codes))
    blocks = [Block(int(start), int(stop), str(texts[codes[start]])) for start, stop in zip(starts, stops, strict=True)]
    return [block for block in blocks if block.label]


def without_rest(blocks: list[Block]) -> list[Block]:
    """In a column of markers, 0 is the absence of one. Among labels it may be a class."""
    return [block for block in blocks if block.label != "0"]


def mark_blocks(recording: Recording, blocks: list[Block], trial_every: float | None) -> None:
    """Put a marker at each block's start, and again every `trial_every` seconds while that much of it is left."""
    for block in blocks:
        seconds = (block.stop - block.start) / recording.sfreq
        step = trial_every or seconds
        count = max(1, int(seconds / step + 1e-9))
        for index in range(count):
            recording.annotate(block.start + round(index * step * recording.sfreq), seconds / count, block.label)
    if trial_every:
        recording.task_seconds = trial_every
