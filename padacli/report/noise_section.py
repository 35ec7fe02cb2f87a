"""An experiment that compares scores under noise."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from padacli.report.canvas import Drawn, chance_line, finish, label_outer, legend, panels
from padacli.report.experiment import Comparison, Experiment
from padacli.report.findings import in_words, significance
from padacli.report.metric import MARKS_EXPLAINED
from padacli.report.plain_tables import Cell, PaperTable
from padacli.report.score_figures import curve_caption, plot_curve
from padacli.report.score_tables import score_cell, score_values, spread_caption
from padacli.report.section import Section

Curves = dict[str, dict[float, Comparison]]  # kind → level → the runs that were tested there

_MOST_IN_SMALL_PANEL = 7  # runs
_FEWEST_FOR_VIOLIN = 12  # subjects


def noise_section(experiment: Experiment, clean: Comparison) -> Section | None:
    """None if no run has been tested under noise."""
    curves: Curves = defaultdict(dict)
    conditions = dict.fromkeys(condition for each in clean.runs for condition in each.noise if condition[1])
    for kind, level in sorted(conditions, key=lambda condition: condition[1]):
        runs = [each for each in clean.runs if each.scores(clean.task, (kind, level))]
        if runs:
            curves[kind][level] = Comparison(runs, clean.task, clean.metric, (kind, level))
    if not curves:
        return None
    for kind, levels in curves.items():
        runs = [each for each in clean.runs if any(each.name in at.scores for at in levels.values())]
        curves[kind] = {0.0: Comparison(runs, clean.task, clean.metric)} | levels
    harshest = min(curves, key=lambda kind: max(_strongest(curves[kind]).means.values()))
    findings = _findings(harshest, curves)
    return Section(
        experiment.name,
        experiment.title,
        findings,
        exhibits=[_curves_figure(curves, clean), _table(curves, clean)],
        details=[_spread_figure(harshest, curves[harshest])] if clean.is_cohort else [],
        brief=" ".join(findings),
    )


def _strongest(levels: dict[float, Comparison]) -> Comparison:
    return levels[max(levels)]


def _findings(kind: str, curves: Curves) -> list[str]:
    noisy = _strongest(curves[kind])
    metric = noisy.metric
    best = noisy.best[0]
    change = noisy.means[best] - curves[kind][0].means[best]
    which = f", the most harmful of {len(curves)} kinds" if len(curves) > 1 else ""
    verb = "scored highest, with" if len(noisy.runs) > 1 else "scored"
    sentence = (
        f"Under {kind} noise at level {max(curves[kind]):g}{which}, {in_words(noisy.best)} {verb} "
        f"{metric.show_spread(noisy.scores[best].values())}{metric.unit}. For {best} that is "
        f"{metric.show(abs(change))}{metric.difference_unit} {'above' if change > 0 else 'below'} its clean score."
    )
    return [sentence, *filter(None, [significance(noisy)])]


def _table(curves: Curves, clean: Comparison) -> PaperTable:
    levels = sorted({level for own in curves.values() for level in own})
    rows = []
    values = []
    for kind, own in curves.items():
        for name in own[0].scores:
            cells: dict[float, Cell] = {}
            for level, comparison in own.items():
                if name not in comparison.scores:
                    continue
                cell = score_cell(comparison, name)
                row = {"kind": kind, "level": level} | score_values(comparison, name)
                is_tested = level == max(own) and comparison.reference == clean.reference
                cells[level] = cell if is_tested else Cell(cell.text, cell.is_best)
                values.append(row if is_tested else row | {"p_holm": None})
            rows.append((kind, name, *(cells.get(level, "-") for level in levels)))
    caption = f"{clean.metric.label} at each level of noise. {spread_caption(clean)}"
    if len(clean.runs) > 1 and clean.is_cohort:
        caption += (
            f" The strongest level is tested against {clean.reference}: {MARKS_EXPLAINED} "
            "(Wilcoxon signed-rank test, Holm's correction within each kind of noise)."
        )
    header = ("Noise", "Run", *(f"{level:g}" for level in levels))
    return PaperTable("scores", "Scores under noise", caption, header, rows, values, name_columns=2)


def _curves_figure(curves: Curves, clean: Comparison) -> Drawn:
    metric = clean.metric
    if len(clean.runs) > _MOST_IN_SMALL_PANEL:
        figure, grid = panels(len(curves), 3, 3.0 if len(curves) <= 3 else 2.1, wide=True, sharey=True)
    else:
        figure, grid = panels(len(curves), 2 if len(curves) < 3 else 4, 2.3 if len(curves) < 3 else 1.9, sharey=True)
    handles = {}
    for axes, (kind, levels) in zip(grid, curves.items(), strict=True):
        for index, name in enumerate(clean.scores):
            if name in levels[0].scores:
                handles[name] = plot_curve(axes, _curve(levels, name), index, len(clean.runs))
        chance_line(axes, metric.scale * clean.chance)
        axes.set_title(kind)
    label_outer(grid, "Level of noise", metric.label)
    legend(figure, handles)
    return finish(figure, "curves", "Scores under noise", curve_caption(len(clean.runs), clean.is_cohort))


def _spread_figure(kind: str, levels: dict[float, Comparison]) -> Drawn:
    clean = levels[0]
    figure, grid = panels(len(clean.runs), 4, 1.7, sharey=True)
    for axes, name in zip(grid, clean.scores, strict=True):
        curve = _curve(levels, name)
        for place, values in enumerate(curve.values()):
            _violin(axes, place, values)
        chance_line(axes, clean.metric.scale * clean.chance)
        axes.set_xticks(range(len(curve)), [f"{level:g}" for level in curve])
        axes.set(title=name, xlim=(-0.6, len(curve) - 0.4))
    label_outer(grid, "Level of noise", clean.metric.label)
    caption = "The subjects' scores, with their mean as a bar. The dotted line is chance."
    return finish(figure, "violins", f"Spread over subjects in {kind} noise", caption)


def _curve(levels: dict[float, Comparison], name: str) -> dict[float, list[float]]:
    curve = {}
    for level, comparison in levels.items():
        if name in comparison.scores:
            curve[level] = [comparison.metric.scale * score for score in comparison.scores[name].values()]
    return curve


def _violin(axes: Any, place: int, values: Sequence[float]) -> None:
    if len(values) >= _FEWEST_FOR_VIOLIN and np.ptp(values) > 1e-9:
        violin = axes.violinplot(values, [place], widths=0.8, showextrema=False)
        violin["bodies"][0].set(facecolor="#6aaed6", alpha=0.6)
    else:
        offsets = np.linspace(-0.2, 0.2, len(values) + 2)[1:-1]
        axes.plot(place + offsets, values, "o", ms=2.5, mew=0, color="#6aaed6")
    axes.plot(place, np.mean(values), "_", ms=10, mew=1.4, color="black")
