"""Figures that look inside one run's models and trials, on one task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import savgol_filter
from sklearn.manifold import TSNE

from padacli.errors import counted
from padacli.evaluation import introspection
from padacli.evaluation.trained import TrainedModel
from padacli.report.canvas import (
    TWO_COLUMNS,
    Drawn,
    colour_bar,
    finish,
    label_outer,
    legend,
    line_style,
    panels,
    signed_map,
)
from padacli.report.head_maps import can_map, draw_heads
from padacli.report.results import Results
from padacli.signals.positions import distances_to
from padacli.signals.time_frequency import FREQUENCIES, STEP_SECONDS, mean_of_known, short_time_power
from padacli.steps.input_filter import InputFilter
from padacli.storage.run import ModelRecord

_MOST_SUBJECTS = 24  # for averages; spread evenly over the range of scores
_MOST_TRIALS = 400  # per subject
_MOST_FILTERS = 6
_MOST_CLASSES = 4
_MOST_LABELS = 16  # channels along an axis
_FEWEST_TRIALS = 5  # correct ones, and wrong ones, of a class


@dataclass(frozen=True)
class _Seen:
    """What the figures need of one subject; the trials themselves are not kept."""

    record: ModelRecord
    labels: np.ndarray
    is_correct: np.ndarray
    features: np.ndarray
    attention: np.ndarray | None
    patterns: np.ndarray | None
    pattern_channels: list[str]  # of a model for any cap, the subject's electrodes rather than its sites
    site: str
    at_site: np.ndarray  # (trials, samples)


def model_figures(results: Results, task: str) -> Iterator[Drawn]:
    """Features, ERSP and ERP of correct and wrong trials and, where the model has them, patterns and attention."""
    records = results.first_models(task)
    ranks = np.unique(np.linspace(0, len(records) - 1, _MOST_SUBJECTS).round().astype(int))
    seen = [_look(TrainedModel(results.run, records[rank])) for rank in ranks[::-1]]
    among = counted(len(seen), "subject")
    if len(seen) < len(records):
        among += f" of {len(records)}, spread over the range of scores"
    yield from _embeddings([seen[index] for index in sorted({0, len(seen) // 2, len(seen) - 1})], results.name)
    yield from _correct_and_wrong([each for each in seen if _are_alike(each, seen[0])], results.name, among)
    yield from _patterns(seen[0], results.name)
    yield from _attention(seen, results.name, among)


def _look(model: TrainedModel) -> _Seen:
    train, test = model.trials()
    test = test.select(slice(_MOST_TRIALS))
    decoder = model.from_dataset
    site = int(distances_to(("Cz",), test.channels).argmin())
    return _Seen(
        model.record,
        test.y,
        decoder.probabilities(test).argmax(1) == test.y,
        introspection.features(decoder, test),
        introspection.attention(decoder, test),
        introspection.spatial_patterns(decoder, train.select(slice(_MOST_TRIALS))),
        decoder.before(InputFilter).transform(train.select(slice(1))).channels,
        test.channels[site],
        test.X[:, site].astype(float),
    )


def _are_alike(first: _Seen, second: _Seen) -> bool:
    same_classes = list(first.record.classes) == list(second.record.classes)
    return same_classes and first.at_site.shape[1] == second.at_site.shape[1]


def _embeddings(candidates: Sequence[_Seen], name: str) -> Iterator[Drawn]:
    shown = [each for each in candidates if len(each.labels) >= 4 and np.ptp(each.features, axis=0).any()]
    if not shown:
        return
    figure, grid = panels(len(shown), 3, 2.1)
    handles = {}
    for axes, each in zip(grid, shown, strict=True):
        perplexity = min(30, (len(each.labels) - 1) / 3)
        start = "pca" if each.features.shape[1] > 1 else "random"
        points = TSNE(perplexity=perplexity, init=start, max_iter=500, random_state=0).fit_transform(each.features)
        for label, title in enumerate(each.record.classes):
            style = line_style(label + 1) | {"linestyle": "", "mfc": "none" if label % 2 else None, "mew": 0.7}
            (handles[title],) = axes.plot(*points[each.labels == label].T, **style)
        axes.set(title=f"{each.record.subject}: {100 * each.is_correct.mean():.0f} % correct", xticks=[], yticks=[])
    label_outer(grid, "t-SNE 1", "t-SNE 2")
    legend(figure, handles)
    whose = " of the best, a middling and the worst subject" if len(shown) == 3 else ""
    caption = f"t-SNE of the features that reach the classifier, in the test trials{whose}."
    yield finish(figure, "features", f"Features of {name}", caption)


def _correct_and_wrong(seen: Sequence[_Seen], name: str, among: str) -> Iterator[Drawn]:
    """The difference between the two needs no baseline, which trials that start at the cue lack."""
    record = seen[0].record
    times = record.window[0] + np.arange(record.n_samples) / record.sfreq
    centres = np.arange(0, record.n_samples, max(1, round(STEP_SECONDS * record.sfreq)))
    powers = [short_time_power(each.at_site, record.sfreq, centres) for each in seen]
    power = np.concatenate([each - mean_of_known(each, 0) for each in powers])  # or subjects would be compared
    low, high = record.settings["preprocess"]["band"]
    passed = (low <= FREQUENCIES) & (high >= FREQUENCIES)
    whole = np.isfinite(power).any((0, 1))
    labels = np.concatenate([each.labels for each in seen])
    is_correct = np.concatenate([each.is_correct for each in seen])
    groups = {}
    for label, title in enumerate(list(record.classes)[:_MOST_CLASSES]):
        masks = {"correct": (labels == label) & is_correct, "wrong": (labels == label) & ~is_correct}
        if min(mask.sum() for mask in masks.values()) >= _FEWEST_TRIALS:
            groups[title] = masks
    if not groups or passed.sum() < 2 or whole.sum() < 2:
        return

    power = power[:, passed][..., whole]
    maps = [mean_of_known(power[own["correct"]], 0) - mean_of_known(power[own["wrong"]], 0) for own in groups.values()]
    limit = max(0.5, np.nanquantile(np.abs(maps), 0.995))
    waves = np.concatenate([each.at_site for each in seen])
    figure, grid = panels(2 * len(groups), len(groups), 1.4, sharex=True, sharey="row", height_ratios=(3, 2))
    handles = {}
    for index, (title, masks) in enumerate(groups.items()):
        filled = signed_map(grid[index], times[centres][whole], FREQUENCIES[passed], maps[index], limit)
        grid[index].set_title(f"{title}: {masks['correct'].sum()} correct, {masks['wrong'].sum()} wrong")
        for style, (outcome, mask) in enumerate(masks.items()):
            wave = savgol_filter(waves[mask].mean(0), max(3, round(0.06 * record.sfreq) | 1), 2)
            line = line_style(2 * style) | {"marker": "", "linestyle": ("-", "--")[style], "lw": 0.7}
            (handles[outcome],) = grid[len(groups) + index].plot(times, wave, **line)
    label_outer(grid, "Time from the cue (s)", "ERP (z)")
    grid[0].set_ylabel("Frequency (Hz)")
    colour_bar(figure, filled, grid[: len(groups)], "Correct − wrong (dB)")
    legend(figure, handles)
    caption = (
        "Power in correctly minus wrongly classified test trials, from windows that lie wholly inside the trial, with "
        f"dashes around the falls; below, the smoothed mean wave of each. From {among}."
    )
    sites = ", ".join(dict.fromkeys(each.site for each in seen))
    yield finish(figure, "ersp", f"ERSP and ERP at {sites}, where {name} was correct and wrong", caption)


def _patterns(best: _Seen, name: str) -> Iterator[Drawn]:
    if best.patterns is None:
        return
    channels = best.pattern_channels
    heads = {}
    for rank, pattern in enumerate(best.patterns[:_MOST_FILTERS], 1):
        heads[f"Filter {rank}"] = dict(zip(channels, pattern / pattern[np.abs(pattern).argmax()], strict=True))
    if can_map(heads["Filter 1"]):
        figure = Figure((TWO_COLUMNS, 1.35), layout="constrained")
        axes = figure.subplots()
        image = draw_heads(axes, heads, len(heads), signed=True, cmap="RdBu_r", vmin=-1, vmax=1)
        colour_bar(figure, image, axes, "Pattern (a.u.)", shrink=0.8, fraction=0.03)
    else:
        figure, grid = panels(len(heads), 3, 1.5, sharex=True, sharey=True)
        step = -(-len(channels) // _MOST_LABELS)
        for axes, (title, head) in zip(grid, heads.items(), strict=True):
            axes.bar(range(len(channels)), list(head.values()), color="#0072b2")
            axes.set_xticks(range(0, len(channels), step), channels[::step], rotation=90, size=6)
            axes.set_title(title)
        label_outer(grid, "", "Pattern (a.u.)")
    caption = (
        "Covariance of each channel with the spatial filters that weigh most, "
        f"for the best subject, {best.record.subject}. Each is scaled to 1 at its peak; the sign is arbitrary."
    )
    yield finish(figure, "patterns", f"Scalp patterns of {name}", caption)


def _attention(seen: Sequence[_Seen], name: str, among: str) -> Iterator[Drawn]:
    means = [each.attention.mean(0) for each in seen if each.attention is not None]
    if not means or len({each.shape for each in means}) > 1:
        return
    weights = np.mean(means, 0)
    figure, (axes,) = panels(1, 2, 2.6)
    image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=2 * np.abs(weights).max(), interpolation="none")
    if len(weights) <= 8:
        for (row, column), weight in np.ndenumerate(weights):
            axes.text(column, row, f"{weight:.2f}", ha="center", va="center", size=6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(range(len(weights)), range(1, len(weights) + 1))
    axes.set(xlabel="Window attended to", ylabel="Output window")
    colour_bar(figure, image, axes, "Weight")
    caption = f"Mean weights in the test trials of {among}."
    if np.ptp(weights) < 0.1 * np.abs(weights).mean():
        caption += " They are near uniform."
    yield finish(figure, "attention", f"Attention of {name} over windows", caption)
