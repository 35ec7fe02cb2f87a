"""What `pada explain` found, for one run and task."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from padacli.errors import counted
from padacli.evaluation.importance import KINDS
from padacli.report.canvas import TWO_COLUMNS, Drawn, chance_line, colour_bar, finish, panels
from padacli.report.head_maps import can_map, draw_heads
from padacli.report.metric import METRICS, margin, mean_and_sd
from padacli.report.plain_tables import Cell, PaperTable
from padacli.report.results import current_rows
from padacli.report.score_figures import dots_caption, plot_dots
from padacli.report.section import Section
from padacli.storage import tables
from padacli.storage.freshness import Audit

Drops = dict[str, dict[str, dict[str, float]]]  # kind → name → subject → points of balanced accuracy

_METRIC = METRICS["balanced_accuracy"]
_LABEL = "Fall in balanced accuracy (points)"
_COLOURS = "YlOrRd"  # darker is more, in grey too
_MOST_ROWS = 12  # channels, where they cannot be mapped
_MOST_DOTS = 24  # subjects; the spread of more would hide the means
_MOST_LABELS = 48  # along an axis
_LEAST_LIMIT = 5.0  # points at the end of a colour scale, so that noise does not look like a finding


def importance_section(audit: Audit, name: str, task: str) -> Section | None:
    """None unless the run has been explained since it was trained."""
    drops: Drops = {kind: defaultdict(dict) for kind in KINDS}
    for row in current_rows(audit, tables.IMPORTANCE, tables.IMPORTANCE_COLUMNS, task):
        drops[row["kind"]][row["name"]][row["subject"]] = 100 * row["drop"]
    course: dict[float, dict[str, float]] = defaultdict(dict)
    for row in current_rows(audit, tables.TIME_COURSE, tables.TIME_COURSE_COLUMNS, task):
        course[row["time"]][row["subject"]] = 100 * row["balanced_accuracy"]
    if not (course and drops["channel"]):
        return None
    course = dict(sorted(course.items()))
    chance = 100 / max(len(record.classes) for record in audit.current if record.task == task)
    subjects = list(dict.fromkeys(subject for own in drops["band"].values() for subject in own))
    exhibits = [_cohort_figure(drops, len(subjects)), _course_figure(course, chance)]
    details: list[Drawn | PaperTable] = [_table(drops)]
    if len(subjects) > 1:
        details = [*_subject_maps(drops, subjects), _subject_figure(drops, subjects), *details]
    title = f"What carries the accuracy of {name}"
    return Section("explain", title, _findings(drops, course, chance, name), exhibits=exhibits, details=details)


def _means(drops: dict[str, dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean(list(own.values()))) for name, own in drops.items()}


def _findings(drops: Drops, course: dict[float, dict[str, float]], chance: float, name: str) -> list[str]:
    tops = []
    for kind in KINDS:
        means = _means(drops[kind])
        top = max(means, key=means.__getitem__)
        tops.append(f"{kind} {top} ({means[top]:z.1f})")
    whole = np.array(list(course[max(course)].values()))
    doubt = ["The score is not clearly above chance, so these falls may be noise."]
    return [
        f"{name} scores {whole.mean():.1f} % balanced accuracy over {counted(len(whole), 'subject')}, where chance is "
        f"{chance:.0f} %. The largest falls, in points, come from exchanging {', '.join(tops[:-1])} and {tops[-1]}.",
        *(doubt if whole.mean() - margin(whole) <= chance else []),
    ]


def _table(drops: Drops) -> PaperTable:
    rows = []
    values = []
    for kind, parts in drops.items():
        means = _means(parts)
        for name in sorted(parts, key=lambda name: -means[name]) if kind == "channel" else parts:
            fractions = [drop / 100 for drop in parts[name].values()]
            mean, sd = mean_and_sd(fractions)
            values.append({"kind": kind, "name": name, "n": len(fractions), "mean": mean, "sd": sd})
            cell = Cell(_METRIC.show_spread(fractions), means[name] == max(means.values()))
            rows.append((kind, name, len(fractions), cell))
    caption = (
        "The fall in balanced accuracy, in points, when that part of each test trial comes from another trial. "
        "The mean over n subjects and, of several, the SD; the largest of each kind is in bold."
    )
    return PaperTable("importance", "Importance", caption, ("Kind", "Part", "n", "Fall"), rows, values, name_columns=2)


def _cohort_figure(drops: Drops, n_subjects: int) -> Drawn:
    means = _means(drops["channel"])
    is_mapped = can_map(means)
    figure, (channels, bands, times) = panels(3, 3, 2.3, width_ratios=(1.5 if is_mapped else 1, 1, 1))
    shown = {bands: drops["band"], times: drops["time"]}
    channels.set_title("Channels")
    if is_mapped:
        image = draw_heads(channels, {"": means}, 1, cmap=_COLOURS, vmin=0, vmax=max(_LEAST_LIMIT, *means.values()))
        colour_bar(figure, image, channels, "Fall (points)", shrink=0.75)
    else:
        strongest = sorted(means, key=lambda name: -means[name])[:_MOST_ROWS]
        shown[channels] = {name: own for name, own in drops["channel"].items() if name in strongest}
        channels.set_title("Channels" if len(means) <= _MOST_ROWS else f"Top {_MOST_ROWS} of {len(means)} channels")
    for axes, parts in shown.items():
        if axes is not bands:
            axes.sharex(bands)
        plot_dots(axes, {name: np.array(list(own.values())) for name, own in parts.items()}, n_subjects > _MOST_DOTS)
        axes.axvline(0, color="#555555", lw=0.6, zorder=0)
        axes.set_xlabel("Fall (points)")
    bands.set_title("Bands")
    times.set_title("Time from the cue")
    shown_as = dots_caption(n_subjects) if n_subjects <= _MOST_DOTS else "Means over subjects, with 95 % intervals."
    caption = (
        "The fall in balanced accuracy when a channel, band or time window of each test trial comes from another "
        "trial. Of a channel only what the others do not predict is exchanged, so on a dense cap each counts for "
        f"little. {shown_as}"
    )
    return finish(figure, "importance", "Channels, bands and moments", caption)


def _course_figure(course: dict[float, dict[str, float]], chance: float) -> Drawn:
    figure, (axes,) = panels(1, 2, 2.2)
    scores = [np.array(list(own.values())) for own in course.values()]
    means = np.array([each.mean() for each in scores])
    margins = np.array([margin(each) for each in scores])
    axes.fill_between(list(course), means - margins, (means + margins).clip(max=100), color="#6aaed6", alpha=0.4, lw=0)
    axes.plot(list(course), means, "o-", color="black")
    chance_line(axes, chance)
    axes.set(xlabel="Time from the cue (s)", ylabel=_METRIC.label)
    caption = (
        "The same decoder, given each test trial only up to that time, mirrored to fill its window. "
        f"{'Mean over subjects with its 95 % interval. ' if margins.any() else ''}The dotted line is chance."
    )
    return finish(figure, "time-course", "Accuracy over time", caption)


def _subject_maps(drops: Drops, subjects: list[str]) -> Iterator[Drawn]:
    heads = {}
    for subject in subjects:
        head = {name: own[subject] for name, own in drops["channel"].items() if subject in own}
        if can_map(head):
            heads[subject] = head
    if len(heads) < 2:
        return
    columns = 6 if len(heads) <= 24 else 10 if len(heads) <= 100 else 14
    rows = math.ceil(len(heads) / columns)
    figure = Figure((TWO_COLUMNS, 0.2 + rows * 6.5 / columns), layout="constrained")
    axes = figure.subplots()
    limit = _limit([value for head in heads.values() for value in head.values()])
    image = draw_heads(axes, heads, min(columns, len(heads)), cmap=_COLOURS, vmin=0, vmax=limit)
    colour_bar(figure, image, axes, "Fall (points)", shrink=min(0.9, 2 / figure.get_figheight()), fraction=0.03)
    caption = "The fall in balanced accuracy for each channel. With few test trials, one subject's map is noisy."
    yield finish(figure, "subject-maps", "Channels of each subject", caption)


def _subject_figure(drops: Drops, subjects: list[str]) -> Drawn:
    widths = [min(len(parts), _MOST_LABELS) + 1 for parts in drops.values()]
    figure, grid = panels(3, 3, 1.0 + 0.11 * min(len(subjects), _MOST_LABELS), sharey=True, width_ratios=widths)
    limit = _limit([value for parts in drops.values() for own in parts.values() for value in own.values()])
    for axes, (kind, parts) in zip(grid, drops.items(), strict=True):
        values = [[own.get(subject, np.nan) for own in parts.values()] for subject in subjects]
        image = axes.imshow(values, cmap=_COLOURS, vmin=0, vmax=limit, aspect="auto", interpolation="none")
        axes.set_xticks(*_some_labels(list(parts)), rotation=90, size=6)
        axes.set_title(kind.title())
    grid[0].set_yticks(*_some_labels(subjects), size=6)
    colour_bar(figure, image, grid, "Fall (points)", shrink=min(1, 2 / figure.get_figheight()))
    caption = f"{_LABEL}, a row per subject. The run's importance.csv has the values."
    return finish(figure, "subjects", "Channels, bands and moments of each subject", caption)


def _some_labels(names: list[str]) -> tuple[range, list[str]]:
    step = math.ceil(len(names) / _MOST_LABELS)
    return range(0, len(names), step), names[::step]


def _limit(values: list[float]) -> float:
    return max(_LEAST_LIMIT, float(np.quantile(values, 0.995)))
