"""Figures drawn from the tables of several runs. Each shows one task."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from padacli.report.canvas import Drawn, colour, finish, legend, line_style, panels
from padacli.report.results import Results
from padacli.storage.run import read_history


def score_figures(runs: Sequence[Results], task: str) -> Iterator[Drawn]:
    """The first run is the reference."""
    yield from _differences(runs, task)
    yield from _learning_curve(runs, task)
    yield from _noise(runs, task)
    yield _confusions(runs, task)
    yield from _training_curves(runs, task)


def _differences(runs: Sequence[Results], task: str) -> Iterator[Drawn]:
    base = runs[0].accuracies(task)
    gaps = {
        each.name: [100 * (base[s] - score) for s, score in each.accuracies(task).items() if s in base]
        for each in runs[1:]
    }
    if not (gaps := {name: values for name, values in gaps.items() if values}):
        return
    figure, (axes,) = panels(1, 1, 0.9 + 0.45 * len(gaps))
    for row, values in enumerate(gaps.values()):
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
        axes.plot(values, row + jitter, "o", ms=5 if len(values) < 40 else 3, mew=0, alpha=0.55, color=colour(row + 1))
        axes.plot(np.mean(values), row, "|", ms=20, mew=2.5, color="black")
    axes.axvline(0, color="grey", lw=0.8)
    axes.set_yticks(range(len(gaps)), list(gaps))
    axes.set(ylim=(len(gaps) - 0.5, -0.5), xlabel=f"accuracy of {runs[0].name} minus that of the model, in points")
    yield finish(figure, "differences", "Paired differences", "A dot per subject; the bar is the mean.")


def _learning_curve(runs: Sequence[Results], task: str) -> Iterator[Drawn]:
    """Runs that differ in nothing but the number of training trials make a line."""
    lines: dict[str, dict[int, Results]] = defaultdict(dict)
    for each in runs:
        settings = each.records[task][0].settings
        if count := settings["preprocess"]["train_trials"]:
            lines[repr(settings | {"preprocess": settings["preprocess"] | {"train_trials": None}})][count] = each
    if not (curves := [dict(sorted(line.items())) for line in lines.values() if len(line) > 1]):
        return
    figure, (axes,) = panels(1, 2, 3)
    handles = [
        _mean_with_error(axes, {count: each.accuracies(task) for count, each in curve.items()}, index)
        for index, curve in enumerate(curves)
    ]
    axes.set(
        xlabel="training trials", ylabel="accuracy %", xticks=sorted({count for curve in curves for count in curve})
    )
    legend(figure, handles, [next(iter(curve.values())).records[task][0].model for curve in curves])
    yield finish(figure, "learning-curve", "Learning curve", "Mean over subjects, with its standard error.")


def _noise(runs: Sequence[Results], task: str) -> Iterator[Drawn]:
    curves: dict[str, dict[int, dict[float, dict[str, float]]]] = defaultdict(dict)
    for index, each in enumerate(runs):
        for (kind, level), tasks in sorted(each.noise.items()):
            if task in tasks:
                curves[kind].setdefault(index, {0.0: each.accuracies(task)})[level] = tasks[task]
    if not curves:
        return
    figure, grid = panels(len(curves), 2 if len(curves) < 3 else 4, 2.8, sharey=True)
    handles: dict[str, Any] = {}
    for axes, (kind, by_run) in zip(grid, curves.items(), strict=True):
        handles |= {runs[index].name: _mean_with_error(axes, curve, index) for index, curve in by_run.items()}
        axes.set(title=kind, xlabel="level", ylabel="accuracy %" if axes.get_subplotspec().is_first_col() else "")
    legend(figure, list(handles.values()), list(handles))
    yield finish(figure, "noise-curves", "Accuracy under noise", "Mean over subjects, with its standard error.")

    kind = "white" if "white" in curves else next(iter(curves))
    figure, grid = panels(len(curves[kind]), 4, 2.3, sharey=True)
    for axes, (index, curve) in zip(grid, curves[kind].items(), strict=True):
        for place, scores in enumerate(curve.values()):
            _violin(axes, place, 100 * np.array(list(scores.values())), colour(index))
        axes.set_xticks(range(len(curve)), [f"{level:g}" for level in curve])
        axes.set(title=runs[index].name, xlabel="level", xlim=(-0.6, len(curve) - 0.4))
        axes.set_ylabel("accuracy %" if axes.get_subplotspec().is_first_col() else "")
    yield finish(figure, "noise-violins", f"Spread over subjects in {kind} noise", "The bar is the mean.")


def _violin(axes: Any, place: int, values: np.ndarray, shade: str) -> None:
    if np.ptp(values) > 1e-9:
        axes.violinplot(values, [place], widths=0.8, showextrema=False)["bodies"][0].set(facecolor=shade, alpha=0.35)
    if len(values) <= 20:
        axes.plot(np.full(len(values), place), values, "o", ms=3, mew=0, color=shade)
    axes.plot(place, values.mean(), "_", ms=16, mew=2, color="black")


def _mean_with_error(axes: Any, curve: dict[Any, dict[str, float]], index: int) -> Any:
    scores = [100 * np.array(list(each.values())) for each in curve.values()]
    errors = [each.std(ddof=1) / len(each) ** 0.5 if len(each) > 1 else 0 for each in scores]
    return axes.errorbar(
        list(curve), [each.mean() for each in scores], errors, marker="o", ms=4, elinewidth=0.7, **line_style(index)
    )[0]


def _confusions(runs: Sequence[Results], task: str) -> Drawn:
    figure, grid = panels(len(runs), 4, 2.3)
    for axes, each in zip(grid, runs, strict=True):
        classes, counts = each.classes(task), each.confusion(task)
        shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        for (row, column), share in np.ndenumerate(shares) if len(classes) <= 8 else ():
            axes.text(
                column, row, f"{100 * share:.0f}", ha="center", va="center", color="white" if share > 0.55 else "black"
            )
        axes.set_xticks(range(len(classes)), classes, rotation=25, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(classes)), classes)
        axes.set_title(each.name)
    caption = "Rows are true classes and columns predicted ones, in % of each row, over all subjects."
    return finish(figure, "confusion", "Confusion matrices", caption)


def _training_curves(runs: Sequence[Results], task: str) -> Iterator[Drawn]:
    histories = {
        index: [read_history(each.run.path_of(record)) for record in each.records[task]]
        for index, each in enumerate(runs)
        if "epochs" in each.records[task][0].settings["train"]
    }
    if not histories:
        return
    figure, grid = panels(len(histories), 4, 2.1)
    for axes, (index, own) in zip(grid, histories.items(), strict=True):
        for name, shade in (("loss", colour(index)), ("validation_loss", "grey")):
            if longest := max(len(history[name]) for history in own):
                curves = [
                    np.pad(history[name], (0, longest - len(history[name])), constant_values=np.nan) for history in own
                ]
                low, middle, high = np.nanquantile(curves, (0.25, 0.5, 0.75), axis=0)
                axes.plot(range(1, longest + 1), middle, color=shade, lw=1.2, marker="o" if longest == 1 else "")
                axes.fill_between(range(1, longest + 1), low, high, color=shade, alpha=0.25, lw=0)
        axes.set(title=runs[index].name, xlabel="epoch", ylabel="loss" if axes.get_subplotspec().is_first_col() else "")
    caption = (
        "Median and quartiles over models. Grey is the loss on validation trials, where a recipe keeps some aside."
    )
    yield finish(figure, "training", "Training curves", caption)
