"""An experiment that sets each decoder's size and speed beside its score."""

import math
from dataclasses import replace

from matplotlib.ticker import NullFormatter

from padacli.report.canvas import Drawn, finish, panels
from padacli.report.experiment import Comparison, Experiment
from padacli.report.plain_tables import Cell, PaperTable, number
from padacli.report.results import current_rows
from padacli.report.score_figures import dots_caption, plot_scores
from padacli.report.score_tables import score_cell, score_values, spread_caption
from padacli.report.section import Section
from padacli.storage import tables

# Column of cost.csv → its heading, the divisor and the format.
_COLUMNS = {
    "parameters": ("Parameters", 1, ",.0f"),
    "macs": ("MMACs", 1e6, ".2f"),
    "seconds": ("Latency (ms)", 1e-3, ".2f"),
    "predicting_bytes": ("MiB", 2**20, ".1f"),
    "training_bytes": ("Train MiB", 2**20, ".1f"),
}


def cost_section(experiment: Experiment, comparison: Comparison) -> Section | None:
    """None if no run's cost has been measured."""
    costs = {}
    for each in comparison.runs:
        for row in current_rows(each.audit, tables.COST, tables.COST_COLUMNS, comparison.task):
            costs[each.name] = {name: row[name] for name in _COLUMNS}
    if not costs:
        return None
    comparison = replace(comparison, runs=[each for each in comparison.runs if each.name in costs])
    fastest = min(costs, key=lambda name: costs[name]["seconds"])
    own = costs[comparison.reference]
    finding = (
        f"{comparison.reference} has {own['parameters']:,} parameters and takes {1000 * own['seconds']:.2f} ms a trial"
    )
    if fastest != comparison.reference:
        finding += f"; the fastest, {fastest}, takes {1000 * costs[fastest]['seconds']:.2f} ms"
    exhibits = (_figure(comparison, costs), _table(comparison, costs))
    return Section(experiment.name, experiment.title, [finding + "."], exhibits=exhibits)


def _table(comparison: Comparison, costs: dict[str, tables.Row]) -> PaperTable:
    rows = []
    for name, own in costs.items():
        cells = [replace(score_cell(comparison, name), marks="")]
        for column, (_, divisor, form) in _COLUMNS.items():
            known = [other[column] for other in costs.values() if not math.isnan(other[column])]
            cells.append(Cell(number(own[column] / divisor, form), len(known) > 1 and own[column] == min(known)))
        rows.append((name, *cells))
    caption = (
        f"{spread_caption(comparison)} Costs are for one trial of the study's size on this machine's CPU. "
        "MMACs are millions of multiply-accumulates in convolutions and matrix products, and are not counted "
        "for classical decoders. MiB is the peak memory in predicting, and in training on 32 trials."
    )
    header = ("Run", comparison.metric.label, *(heading for heading, _, _ in _COLUMNS.values()))
    values = [score_values(comparison, name) | own for name, own in costs.items()]
    for row in values:
        del row["p_holm"]
    return PaperTable("cost", "Cost", caption, header, rows, values)


def _figure(comparison: Comparison, costs: dict[str, tables.Row]) -> Drawn:
    figure, (scores, *grid) = panels(3, 3, 0.7 + max(0.5, 0.24 * len(costs)), sharey=True)
    plot_scores(scores, comparison)
    for axes, column in zip(grid, ("parameters", "seconds"), strict=True):
        heading, divisor, _ = _COLUMNS[column]
        values = [max(own[column] / divisor, 1e-3) for own in costs.values()]
        axes.plot(values, range(len(costs)), "s", color="black")
        axes.set(xscale="log", xlabel=heading, xlim=(min(values) / 4, max(values) * 4))
        axes.xaxis.set_major_formatter("{x:,.12g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(axis="y", lw=0.3)
        axes.tick_params(axis="y", length=0)
    return finish(
        figure, "cost", "Score, size and latency", f"{dots_caption(comparison.n_subjects)} Latency is for one trial."
    )
