"""What carries a decoder's accuracy: how far it falls once part of each test trial is taken from another trial.

A part from another trial keeps the decoder among signals that it knows. A part set to zero would not.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import fft

from padacli.decoder import Decoder
from padacli.evaluation.metrics import score
from padacli.evaluation.trained import Tested, TrainedModel, over_models
from padacli.jobs.batch import Batch
from padacli.sampling import derive_seed
from padacli.signals.trials import Band, Trials
from padacli.steps.alignment import mean_covariance
from padacli.storage import tables
from padacli.storage.run import Run

KINDS = ("channel", "band", "time")

_BAND_EDGES = (4, 8, 13, 20, 30, 45, 70)  # Hz
_NARROWEST_BAND = 2.0  # Hz
_TIME_STEPS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0)  # seconds
_MOST_WINDOWS = 10
_FADE = 0.1  # of a time window
_RIDGE = 0.05  # of the mean variance; an average reference or ICA makes a channel a sum of the others
_EXCHANGES = 40  # of trials per part and model, at least; few trials are exchanged several times


class Part(NamedTuple):
    """A channel, a band or a time window."""

    kind: str
    name: str
    exchanged: Callable[[np.ndarray], np.ndarray]  # from each trial's donor, to the trials with that part replaced


@dataclass(frozen=True)
class Explained:
    """One model's rows of importance.csv and time_course.csv."""

    importance: list[tables.Row]
    time_course: list[tables.Row]


def explain_run(run: Run, batch: Batch, repeats: int | None = None) -> Tested[Explained]:
    """Writes importance.csv and time_course.csv in the run, as means over each subject's folds and seeds."""
    tested = over_models(run, partial(_explain, repeats), f"explain {run.folder}", batch)
    if tested.results:
        note = tested.note | {"repeats": repeats}
        course = _means([row for each in tested.results for row in each.time_course], tables.TIME_COURSE_COLUMNS)
        drops = _means([row for each in tested.results for row in each.importance], tables.IMPORTANCE_COLUMNS)
        tables.write_table(run.folder / tables.TIME_COURSE, tables.TIME_COURSE_COLUMNS, course, note)
        tables.write_table(run.folder / tables.IMPORTANCE, tables.IMPORTANCE_COLUMNS, drops, note)
    return tested


def importance(
    decoder: Decoder, train: Trials, test: Trials, repeats: int, rng: np.random.Generator
) -> dict[tuple[str, str], float]:
    """(kind, name) → the fall in balanced accuracy on the test trials. Every part meets the same donors."""
    intact = _balanced_accuracy(decoder, test, test.X)
    donors = [_donors(len(test), rng) for _ in range(repeats)]
    drops = {}
    for part in (*_channels(train, test), *_bands(test), *_time_windows(test)):
        remaining = [_balanced_accuracy(decoder, test, part.exchanged(each)) for each in donors]
        drops[part.kind, part.name] = intact - fmean(remaining)
    return drops


def time_course(decoder: Decoder, test: Trials) -> dict[float, float]:
    """Seconds from the cue → balanced accuracy on the trials up to then, mirrored to fill the decoder's window."""
    course = {}
    length = test.X.shape[-1]
    for end in _time_edges(test)[1:]:
        known = min(length, max(1, round((end - test.tmin) * test.sfreq)))
        filled = np.pad(test.X[..., :known], ((0, 0), (0, 0), (0, length - known)), "symmetric")
        course[end] = _balanced_accuracy(decoder, test, filled)
    return course


def _explain(repeats: int | None, model: TrainedModel, train: Trials, test: Trials) -> Explained:
    rng = np.random.default_rng(derive_seed("importance", *model.record.fold_key, model.record.seed))
    drops = importance(model.from_dataset, train, test, repeats or math.ceil(_EXCHANGES / len(test)), rng)
    course = time_course(model.from_dataset, test)
    return Explained(
        [model.columns | {"kind": kind, "name": name, "drop": drop} for (kind, name), drop in drops.items()],
        [model.columns | {"time": time, "balanced_accuracy": value} for time, value in course.items()],
    )


def _means(rows: Sequence[tables.Row], columns: Sequence[str]) -> list[tables.Row]:
    """Of the last column, over the rows that agree in the others."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[tuple(row[name] for name in columns[:-1])].append(row[columns[-1]])
    return [dict(zip(columns, (*key, round(fmean(values), 9)), strict=True)) for key, values in grouped.items()]


def _balanced_accuracy(decoder: Decoder, test: Trials, X: np.ndarray) -> float:
    return score(test.y, decoder.probabilities(test.with_samples(X)))["balanced_accuracy"]


def _donors(count: int, rng: np.random.Generator) -> np.ndarray:
    """For each trial another one, whatever its class."""
    order = rng.permutation(count)
    donors = np.empty(count, int)
    donors[order] = np.roll(order, 1)
    return donors


def _channels(train: Trials, test: Trials) -> Iterator[Part]:
    """Only what the other channels do not predict of a channel is exchanged.

    Exchanging all of it would undo the cancelling of noise by spatial filters, and so blame its neighbours too.
    """
    covariance = mean_covariance(train.X)
    precision = np.linalg.inv(covariance + _RIDGE * covariance.diagonal().mean() * np.eye(len(covariance)))
    residuals = (precision / precision.diagonal()[:, None]).astype(np.float32) @ test.X

    def exchanged(row: int, donors: np.ndarray) -> np.ndarray:
        X = test.X.copy()
        X[:, row] += residuals[donors, row] - residuals[:, row]
        return X

    for row, name in enumerate(test.channels):
        yield Part("channel", name, partial(exchanged, row))


def _bands(test: Trials) -> Iterator[Part]:
    spectra = fft.dct(test.X)
    frequencies = np.arange(spectra.shape[-1]) * test.sfreq / 2 / spectra.shape[-1]

    def exchanged(inside: slice, donors: np.ndarray) -> np.ndarray:
        mixed = spectra.copy()
        mixed[..., inside] = spectra[donors, :, inside]
        return fft.idct(mixed, overwrite_x=True)

    edges = _band_edges(test.band)
    # The outer bands take the filter's flanks with them.
    bins = [0, *frequencies.searchsorted(edges[1:-1]), len(frequencies)]
    for (low, high), (first, last) in zip(pairwise(edges), pairwise(bins), strict=True):
        yield Part("band", f"{low:g}-{high:g} Hz", partial(exchanged, slice(first, last)))


def _band_edges(band: Band) -> list[float]:
    low, high = band
    return [low, *(edge for edge in _BAND_EDGES if low + _NARROWEST_BAND <= edge <= high - _NARROWEST_BAND), high]


def _time_windows(test: Trials) -> Iterator[Part]:
    def exchanged(start: float, stop: float, donors: np.ndarray) -> np.ndarray:
        # A cross-fade of constant power, as a jump would spread over all bands.
        depth = np.minimum(test.times - start, stop - test.times) / (_FADE * (stop - start))
        angle = (np.pi / 2 * (depth + 0.5).clip(0, 1)).astype(np.float32)
        first, last = np.flatnonzero(angle)[[0, -1]]
        own = slice(first, last + 1)
        X = test.X.copy()
        X[..., own] = np.cos(angle[own]) * X[..., own] + np.sin(angle[own]) * X[donors, :, own]
        return X

    for start, stop in pairwise(_time_edges(test)):
        yield Part("time", f"{start:g} to {stop:g} s", partial(exchanged, start, stop))


def _time_edges(trials: Trials) -> list[float]:
    """The trial's ends and round times between them, in seconds from the cue."""
    seconds = trials.X.shape[-1] / trials.sfreq
    start = round(trials.tmin, 2)
    stop = round(trials.tmin + seconds, 2)
    shortest = max(seconds / _MOST_WINDOWS, 4 / trials.sfreq)
    step = next((each for each in _TIME_STEPS if each >= 0.99 * shortest), math.ceil(shortest))
    inner = range(math.ceil(start / step + 0.49), math.floor(stop / step - 0.49) + 1)
    return [start, *(round(index * step, 2) for index in inner), stop]
