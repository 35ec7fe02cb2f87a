"""Telling a table's averages and standard deviations from its subjects and models.

The values decide, since a summary may be named in any language and a subject's initials may be SD. Names only settle
what values cannot: a subject may tie with the maximum, and a paper's average may cover subjects that are not listed.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal
from itertools import permutations
from typing import Any

import numpy as np

Line = dict[Hashable, Decimal]  # the numbers in one row or column, by where they stand in it

_STATISTICS: dict[str, Callable[[list[float]], Any]] = {
    "mean": np.mean,
    "SD": lambda values: np.std(values, ddof=1),
    "population SD": np.std,
    "standard error": lambda values: np.std(values, ddof=1) / len(values) ** 0.5,
    "variance": lambda values: np.var(values, ddof=1),
    "sum": np.sum,
    "median": np.median,
    "maximum": np.max,
    "minimum": np.min,
    "count": len,
}
_AVERAGE = re.compile(r"(?<![a-z])(mean|average|avg|median|overall|total)(?![a-z])", re.I)
_SPREAD = re.compile(r"(?<![a-z])(s\.?d|st\.?d\w*|se|sem|dev\w*|var|variance|ci|err|error)(?![a-z])|±|\+/-", re.I)
_EXTREME = re.compile(r"(?<![a-z])(max|min|best|worst)", re.I)
_MOST_NAMES = 40  # rows unlike the others that are examined, at either end
_MOST_MODELS = 12  # among which differences are looked for


def summary_rows(rows: dict[str, Line]) -> dict[str, str]:
    """Which subjects (or folds), in the table's order, are summaries of the others, each with what it is."""
    shapes = Counter(_shape(name) for name in rows)
    numbered = {name for name in rows if "#" in _shape(name) and shapes[_shape(name)] > 1}
    stands_out = 2 * len(numbered) >= len(rows) or len(numbered) >= 5
    unlike = [name for name in rows if name not in numbered]
    found = {name: "average" for name in unlike if _AVERAGE.search(name)}
    suspects = {*unlike[:_MOST_NAMES], *unlike[-_MOST_NAMES:]} - set(found)
    # A summary stands below or above the rows that it sums up, be they all rows or a group's.
    for order in (list(rows), list(reversed(rows))):
        everyone: list[Line] = []
        group: list[Line] = []
        for name in order:
            if name in suspects and name not in found:
                what = _as_summary(name, rows[name], everyone, stands_out)
                what = what or _as_summary(name, rows[name], group, stands_out)
                if what:
                    found[name] = what
            if name in found:
                group = []
            else:
                everyone.append(rows[name])
                group.append(rows[name])
    return {name: found[name] for name in rows if name in found}


def summary_columns(columns: dict[str, Line], may_be_small: bool) -> dict[str, str]:
    """Which models are summaries, each with what it is. Scores such as kappa `may_be_small` without being spreads."""
    found = {name: "average" for name in columns if _AVERAGE.fullmatch(name.strip(" ."))}
    for name in reversed(columns):
        if name not in found and _is_spread(name, columns, may_be_small):
            found[name] = "spread"
    for name in list(reversed(columns))[:_MOST_NAMES]:
        if name in found:
            continue
        earlier = list(columns)[: list(columns).index(name)]
        others = [columns[other] for other in earlier if other not in found]
        if columns[name] in others:  # two models may score alike
            continue
        what = _as_summary(name, columns[name], others, stands_out=False)
        if what or _is_difference(columns[name], others[:_MOST_MODELS]):
            found[name] = what or "difference"
    return {name: found[name] for name in columns if name in found}


def _shape(name: str) -> str:
    return re.sub(r"[0-9]+", "#", name.casefold())


def _as_summary(name: str, line: Line, others: list[Line], stands_out: bool) -> str | None:
    """The statistic of `others` that `line` holds throughout, if a subject would hardly do so by chance."""
    places = list(_comparable(line, others))
    if not places:
        return None
    is_hinted = stands_out or not name or _SPREAD.search(name) or _EXTREME.search(name)
    for what, statistic in _STATISTICS.items():
        if all(abs(statistic(values) - value) <= rounding for value, values, rounding in places):
            chance = np.prod([_chance(value, values, rounding) for value, values, rounding in places])
            if is_hinted or (chance < 0.01 and what not in ("median", "maximum", "minimum")):
                return what
    is_small = all(value < min(values) and value < 3 * np.std(values, ddof=1) for value, values, _ in places)
    return "spread" if is_small and _SPREAD.search(name) and _far_below(places) else None


def _far_below(places: list[tuple[float, list[float], float]]) -> bool:
    return all(value < np.median(values) / 2 for value, values, _ in places)


def _comparable(line: Line, others: list[Line]) -> Iterator[tuple[float, list[float], float]]:
    """Each value with the others' in the same place, and how far rounding can have moved it.

    Places where a score is missing are left out, since the summary may still include it.
    """
    beside = {place: [other[place] for other in others if place in other] for place in line}
    complete = max([2, *map(len, beside.values())])
    for place, values in beside.items():
        if len(values) == complete:
            rounding = _half_unit([line[place]]) + min(_half_unit(values), _half_unit([line[place]]))
            yield float(line[place]), [float(each) for each in values], rounding


def _half_unit(values: list[Decimal]) -> float:
    """Of the last digit written. Floats written in full may come from single precision."""
    exponent = min(int(value.as_tuple().exponent) for value in values)
    return max(0.5001 * 10.0 ** min(exponent, 0), 1e-6 * float(max(map(abs, values))))


def _chance(value: float, values: list[float], rounding: float) -> float:
    """Roughly, that a subject's score falls this near to a given one."""
    if value in values:  # scores out of few trials repeat
        return 0.5
    if value < min(values) / 2:
        return 0.001
    return min(1.0, 2 * rounding / max(np.ptp(values), 1e-12))


def _is_spread(name: str, columns: dict[str, Line], may_be_small: bool) -> bool:
    """An SD over folds cannot be recomputed, but it is far below the scores that it stands beside."""
    names = list(columns)
    index = names.index(name)
    first_word = _first_word(name)
    namesakes = [other for other in names[:index] if first_word and _first_word(other) == first_word]
    is_named = bool(_SPREAD.search(name))
    if not index or not (is_named or (namesakes and not may_be_small)):
        return False
    own = [float(value) for value in columns[name].values()]
    scores = [float(value) for value in columns[(namesakes or [names[index - 1]])[0]].values()]
    if not own or not scores or min(own) < 0:
        return False
    if is_named:
        return bool(np.median(own) < np.median(scores) / 2)
    return bool(np.median(own) < np.median(scores) / 5 and max(own) < min(scores) / 2)


def _first_word(name: str) -> str:
    return re.split(r"[\s_(.]", name.casefold())[0]


def _is_difference(line: Line, others: list[Line]) -> bool:
    if len(line) < 3:
        return False
    rounding = 3 * _half_unit(list(line.values()))
    if float(max(line.values()) - min(line.values())) < 10 * rounding:  # too coarse to tell
        return False
    for first, second in permutations(others, 2):
        if all(at in first and at in second and abs(first[at] - second[at] - line[at]) <= rounding for at in line):
            return True
    return False
