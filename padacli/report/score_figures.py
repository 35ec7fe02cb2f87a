"""The figures of an experiment that compares clean scores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy.stats import gaussian_kde

from padacli.report.canvas import Drawn, are_long, chance_line, finish, label_outer, legend, line_style, panels
from padacli.report.experiment import Comparison
from padacli.report.metric import margin, mean_and_sd
from padacli.report.results import Results
from padacli.report.score_tables import marks_caption
from padacli.storage.run import read_history

_MOST_DOTS = 60  # subjects; more get a violin
_MOST_ERROR_BARS = 4  # lines in one panel
_MOST_NUMBERED_CLASSES = 8


def scores_figure(comparison: Comparison) -> Drawn:
    """A row per run."""
    names = list(comparison.scores)
    figure, (axes,) = panels(1, 2, 0.65 + max(0.5, 0.26 * len(names)), wide=are_long(names))
    plot_scores(axes, comparison)
    means = [f"{comparison.metric.show(comparison.means[name])}{comparison.marks(name)}" for name in names]
    _label_right(axes, means, [name in comparison.best for name in names])
    caption = f"{dots_caption(comparison.n_subjects)}{marks_caption(comparison)}"
    return finish(figure, "scores", "Scores", caption)


def plot_scores(axes: Any, comparison: Comparison) -> None:
    """Each run's subjects and mean, with the chance level."""
    metric = comparison.metric
    plot_dots(axes, {name: metric.scale * np.array(list(own.values())) for name, own in comparison.scores.items()})
    chance = metric.scale * comparison.chance
    chance_line(axes, chance, vertical=True)
    axes.annotate("chance", (chance, 1), xycoords=axes.get_xaxis_transform(), ha="center", va="bottom", color="#555555")
    axes.set(xlabel=metric.label, xlim=(None, min(axes.get_xlim()[1], 1.015 * metric.scale)))


def plot_dots(axes: Any, groups: Mapping[str, np.ndarray], means_only: bool = False) -> None:
    """A row per group, as `dots_caption` says."""
    for row, values in enumerate(groups.values()):
        if len(values) > _MOST_DOTS and np.ptp(values) > 1e-9 and not means_only:
            _violin(axes, row, values)
        elif len(values) > 1 and not means_only:
            # Equal scores are common, so each subject keeps a height of their own.
            heights = row + np.random.default_rng(0).permutation(np.linspace(-0.3, 0.3, len(values)))
            size = np.interp(len(values), (10, _MOST_DOTS), (3.0, 2.2))
            axes.plot(values, heights, "o", ms=size, mew=0, color="#6aaed6", alpha=0.8)
        axes.errorbar(values.mean(), row, xerr=margin(values), fmt="D", ms=3.5, color="black", elinewidth=1, zorder=3)
    axes.set_yticks(range(len(groups)), list(groups))
    axes.tick_params(axis="y", length=0)
    axes.hlines(np.arange(1, len(groups)) - 0.5, 0, 1, "#dddddd", lw=0.4, transform=axes.get_yaxis_transform())
    axes.set_ylim(len(groups) - 0.5, -0.5)


def dots_caption(n_subjects: int) -> str:
    """For `plot_dots`."""
    if n_subjects == 1:
        return "One subject."
    spread = "A dot per subject" if n_subjects <= _MOST_DOTS else f"The shape is the spread of {n_subjects} subjects"
    return f"{spread}; the diamond and the bar are the mean and its 95 % interval."


def plot_curve(axes: Any, curve: Mapping[Any, Sequence[float]], index: int, n_lines: int) -> Any:
    """The mean at each x and, among few lines, its standard error."""
    means = []
    errors = []
    for values in curve.values():
        mean, sd = mean_and_sd(values)
        means.append(mean)
        errors.append(sd / len(values) ** 0.5)
    style = line_style(index)
    if n_lines <= _MOST_ERROR_BARS:
        axes.errorbar(list(curve), means, errors, fmt="none", elinewidth=0.6, ecolor=style["color"])
    if index == 0:
        return axes.plot(list(curve), means, lw=1.4, zorder=3, **style)[0]
    return axes.plot(list(curve), means, lw=0.8, mfc="white" if index % 2 else None, mew=0.7, **style)[0]


def curve_caption(n_lines: int, is_cohort: bool) -> str:
    """For `plot_curve`."""
    if not is_cohort:
        return "One subject. The dotted line is chance."
    errors = " with its standard error" if n_lines <= _MOST_ERROR_BARS else ""
    return f"Mean over subjects{errors}. The dotted line is chance."


def differences_figure(comparison: Comparison) -> Iterator[Drawn]:
    """Of the reference from each other run, per subject."""
    metric = comparison.metric
    reference, *others = comparison.scores.items()
    differences = {}
    for name, scores in others:
        paired = [reference[1][subject] - score for subject, score in scores.items() if subject in reference[1]]
        if len(paired) > 1:
            differences[name] = metric.scale * np.array(paired)
    if not differences:
        return
    figure, (axes,) = panels(1, 2, 0.6 + max(0.5, 0.26 * len(differences)), wide=are_long(list(comparison.scores)))
    plot_dots(axes, differences)
    axes.axvline(0, color="#555555", lw=0.6, zorder=0)
    axes.set_xlabel(f"Difference in {metric.words}{' (points)' if metric.in_percent else ''}")
    caption = f"{reference[0]} minus each run, so right of zero {reference[0]} is better. "
    caption += dots_caption(comparison.n_subjects)
    yield finish(figure, "differences", "Paired differences", caption)


def learning_curve_figure(comparison: Comparison) -> Iterator[Drawn]:
    """Runs that differ in nothing but the number of training trials make a line."""
    metric = comparison.metric
    lines: dict[str, dict[int, Results]] = defaultdict(dict)
    for each in comparison.runs:
        settings = each.records[comparison.task][0].settings
        count = settings["preprocess"]["train_trials"]
        if count:
            lines[repr(settings | {"preprocess": settings["preprocess"] | {"train_trials": None}})][count] = each
    curves = [line for line in lines.values() if len(line) > 1]
    if not curves:
        return
    figure, (axes,) = panels(1, 2, 2.3)
    handles = {}
    for index, line in enumerate(curves):
        curve = {}
        for count in sorted(line):
            curve[count] = [metric.scale * score for score in comparison.scores[line[count].name].values()]
        handles[next(iter(line.values())).name] = plot_curve(axes, curve, index, len(curves))
    chance_line(axes, metric.scale * comparison.chance)
    axes.set(xlabel="Training trials", ylabel=metric.label, xticks=sorted({count for line in curves for count in line}))
    legend(figure, handles)
    yield finish(figure, "learning-curve", "Learning curve", curve_caption(len(curves), comparison.is_cohort))


def confusion_figure(runs: Sequence[Results], task: str) -> Drawn:
    """A matrix per run."""
    n_classes = max(len(each.classes(task)) for each in runs)
    figure, grid = panels(len(runs), 5 if n_classes <= 4 else 3, 1.5 if n_classes <= 4 else 2.4)
    columns = grid[0].get_gridspec().ncols
    for index, (axes, each) in enumerate(zip(grid, runs, strict=True)):
        classes = each.classes(task)
        counts = each.confusion(task)
        shares = 100 * counts / counts.sum(1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
        if len(classes) <= _MOST_NUMBERED_CLASSES:
            for (row, column), share in np.ndenumerate(shares):
                axes.text(column, row, f"{share:.0f}", ha="center", va="center", color="w" if share > 55 else "k")
        slanted = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if len("".join(classes)) > 10 else {}
        axes.set_xticks(range(len(classes)), classes, **slanted)
        axes.set_yticks(range(len(classes)), classes)
        axes.tick_params(length=0, labelleft=index % columns == 0, labelbottom=False)
        axes.set(title=each.name, frame_on=False)
    label_outer(grid, "Predicted", "True")
    return finish(figure, "confusion", "Confusion matrices", "In % of each true class, over all subjects.")


def training_figure(runs: Sequence[Results], task: str) -> Iterator[Drawn]:
    """The losses of each run that has epochs."""
    networks = [each for each in runs if "epochs" in each.records[task][0].settings["train"]]
    if not networks:
        return
    figure, grid = panels(len(networks), 4, 1.6)
    handles = {}
    for axes, each in zip(grid, networks, strict=True):
        histories = [read_history(each.run.path_of(record)) for record in each.records[task]]
        for index, (key, name) in enumerate({"loss": "training", "validation_loss": "validation"}.items()):
            losses = np.full((len(histories), max(len(history[key]) for history in histories)), np.nan)
            if not losses.size:
                continue
            for row, history in zip(losses, histories, strict=True):
                row[: len(history[key])] = history[key]
            epochs = np.arange(losses.shape[1]) + 1
            low, middle, high = np.nanquantile(losses, (0.25, 0.5, 0.75), axis=0)
            style = line_style(index) | {"marker": "o" if len(epochs) == 1 else ""}
            (handles[name],) = axes.plot(epochs, middle, **style)
            axes.fill_between(epochs, low, high, color=style["color"], alpha=0.2, lw=0)
        axes.set_title(each.name)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    label_outer(grid, "Epoch", "Loss")
    if len(handles) > 1:
        legend(figure, handles)
    yield finish(figure, "training", "Training curves", "Median and, of several, quartiles over a run's models.")


def _violin(axes: Any, row: int, values: np.ndarray) -> None:
    grid = np.linspace(values.min(), values.max(), 60)
    density = gaussian_kde(values)(grid)
    half = 0.4 * density / density.max()
    axes.fill_between(grid, row - half, row + half, color="#6aaed6", alpha=0.6, lw=0)


def _label_right(axes: Any, texts: Sequence[str], bold: Sequence[bool]) -> None:
    for row, (text, is_bold) in enumerate(zip(texts, bold, strict=True)):
        weight = "bold" if is_bold and len(texts) > 1 else "normal"
        axes.text(1.02, row, text, transform=axes.get_yaxis_transform(), va="center", weight=weight)
