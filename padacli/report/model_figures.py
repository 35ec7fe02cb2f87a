"""Figures that look inside one run's models and trials. Each shows one task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.patches import Circle
from mne.time_frequency import tfr_array_morlet
from scipy.signal import savgol_filter
from sklearn.manifold import TSNE

from padacli.errors import counted
from padacli.evaluation import introspection
from padacli.evaluation.trained import TrainedModel
from padacli.report.canvas import Drawn, colour, finish, legend, panels
from padacli.report.results import Results
from padacli.report.scalp_map import scalp_field
from padacli.signals.positions import distances_to
from padacli.storage.run import ModelRecord

_MOST_SUBJECTS = 24  # for averages; spread evenly over the range of accuracies
_MOST_TRIALS = 400  # per subject


@dataclass(frozen=True)
class _Seen:
    """What the figures need of one subject; the trials themselves are not kept."""

    record: ModelRecord
    accuracy: float
    labels: np.ndarray
    right: np.ndarray
    features: np.ndarray
    attention: np.ndarray | None
    patterns: np.ndarray | None
    channels: list[str]
    site: str
    at_site: np.ndarray  # (trials, samples)


def model_figures(results: Results, task: str) -> Iterator[Drawn]:
    models, accuracies = list(results.first_models(task).values()), results.accuracies(task)
    places = np.unique(np.linspace(0, len(models) - 1, _MOST_SUBJECTS).round().astype(int))[::-1]
    seen = [_look(TrainedModel(results.run, models[place]), accuracies[models[place].subject]) for place in places]
    among = counted(len(seen), "subject") + (
        f" of {len(models)}, spread over the range of accuracies" if len(seen) < len(models) else ""
    )
    yield from _embeddings([seen[index] for index in sorted({0, len(seen) // 2, len(seen) - 1})], results.name)
    yield from _time_frequency(
        [each for each in seen if each.at_site.shape[1] == seen[0].at_site.shape[1]], results.name, among
    )
    yield from _patterns(seen[0], results.name)
    yield from _attention(seen, results.name, among)


def _look(model: TrainedModel, accuracy: float) -> _Seen:
    train, test = model.trials()
    test = test.select(slice(_MOST_TRIALS))
    decoder = model.from_dataset
    site = int(distances_to(("Cz",), test.channels).argmin())
    return _Seen(
        model.record,
        accuracy,
        test.y,
        decoder.probabilities(test).argmax(1) == test.y,
        introspection.features(decoder, test),
        introspection.attention(decoder, test),
        introspection.spatial_patterns(decoder, train.select(slice(_MOST_TRIALS))),
        model.record.input_channels,
        test.channels[site],
        test.X[:, site].astype(float),
    )


def _embeddings(shown: Sequence[_Seen], name: str) -> Iterator[Drawn]:
    if not (shown := [each for each in shown if len(each.labels) >= 4 and np.ptp(each.features, axis=0).any()]):
        return
    figure, grid = panels(len(shown), 3, 2.9)
    handles = {}
    for axes, each in zip(grid, shown, strict=True):
        perplexity, start = min(30, (len(each.labels) - 1) / 3), "pca" if each.features.shape[1] > 1 else "random"
        points = TSNE(perplexity=perplexity, init=start, max_iter=500, random_state=0).fit_transform(each.features)
        for label, title in enumerate(each.record.classes):
            (handles[title],) = axes.plot(*points[each.labels == label].T, "o", ms=4, mew=0, color=colour(label))
        axes.set(title=f"{each.record.subject}: {100 * each.accuracy:.0f} %", xticks=[], yticks=[])
    legend(figure, list(handles.values()), list(handles))
    caption = (
        "t-SNE of the features that reach the classifier, "
        "in the test trials of the best, a middling and the worst subject."
    )
    yield finish(figure, "features", f"Features of {name}", caption)


def _time_frequency(seen: Sequence[_Seen], name: str, among: str) -> Iterator[Drawn]:
    record = seen[0].record
    (low, high), seconds = record.settings["preprocess"]["band"], record.n_samples / record.sfreq
    frequencies = np.arange(max(np.ceil(low), np.ceil(3.5 / seconds), 2), np.floor(high) + 1)
    if len(frequencies) < 2:
        return
    times = record.window[0] + np.arange(record.n_samples) / record.sfreq
    cycles, stride = np.minimum(np.maximum(frequencies / 2, 2), 0.6 * seconds * frequencies), max(1, len(times) // 120)
    before_cue = times[::stride] < 0
    baseline = before_cue if record.window[0] <= -0.25 else np.ones_like(before_cue)
    powers, margin = [], len(times) // stride * stride
    for each in seen:
        mirrored = np.pad(each.at_site, ((0, 0), (margin, margin)), "symmetric")  # or power would sag at both ends
        power = tfr_array_morlet(
            mirrored[:, None], record.sfreq, frequencies, cycles, decim=stride, output="power", verbose="error"
        )[:, 0, :, margin // stride :][..., : len(before_cue)]
        powers.append(power / (power[..., baseline].mean((0, 2))[:, None] + 1e-30))
    power, waves, right = (
        np.concatenate(powers),
        np.concatenate([s.at_site for s in seen]),
        np.concatenate([s.right for s in seen]),
    )
    groups = {title: mask for title, mask in (("right", right), ("wrong", ~right)) if mask.any()}
    maps = [10 * np.log10(power[mask].mean(0) + 1e-30) for mask in groups.values()]

    figure, grid = panels(2 * len(groups), len(groups), 2.0, sharex=True, sharey="row", height_ratios=(2, 1))
    limit, extent = np.quantile(np.abs(maps), 0.98), (times[0], times[-1], frequencies[0] - 0.5, frequencies[-1] + 0.5)
    for above, below, decibels, (title, mask) in zip(grid, grid[len(groups) :], maps, groups.items(), strict=False):
        image = above.imshow(
            decibels, cmap="RdBu_r", vmin=-limit, vmax=limit, origin="lower", aspect="auto", extent=extent
        )
        above.set_title(f"classified {title}: {mask.sum()} trials")
        below.plot(
            times, savgol_filter(waves[mask].mean(0), max(3, round(0.06 * record.sfreq) | 1), 2), color="black", lw=1
        )
        below.set_xlabel("seconds from the cue")
    grid[0].set_ylabel("Hz")
    grid[len(groups)].set_ylabel("ERP, z units")
    figure.colorbar(image, ax=grid[: len(groups)], label="dB", pad=0.01)
    against = "before the cue" if baseline is before_cue else "over the whole trial"
    caption = (
        f"Morlet power against each subject's mean {against}, and the smoothed mean wave, "
        f"in the test trials of {among}."
    )
    site = ", ".join(dict.fromkeys(each.site for each in seen))
    yield finish(figure, "ersp", f"ERSP and ERP at {site}, where {name} was right and wrong", caption)


def _patterns(best: _Seen, name: str) -> Iterator[Drawn]:
    if best.patterns is None:
        return
    figure, grid = panels(min(6, len(best.patterns)), 6, 1.8)
    for rank, (axes, pattern) in enumerate(zip(grid, best.patterns, strict=False), 1):
        axes.set_title(f"filter {rank}")
        if (field := scalp_field(tuple(best.channels), pattern)) is None:  # too few known places for a map
            axes.bar(range(len(pattern)), pattern / pattern[np.abs(pattern).argmax()], color=colour(0))
            axes.set_xticks(*((range(len(pattern)), best.channels) if len(pattern) <= 8 else ([],)), rotation=90)
            continue
        head = axes.add_patch(Circle((0, 0), 1, fill=False))
        axes.imshow(
            field, cmap="RdBu_r", vmin=-1, vmax=1, extent=(-1, 1, -1, 1), interpolation="bilinear"
        ).set_clip_path(head)
        axes.plot([-0.12, 0, 0.12], [1, 1.13, 1], color="black", lw=1)
        axes.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.17), frame_on=False, xticks=[], yticks=[])
    caption = (
        f"Covariance of each channel with the spatial filters that weigh most, "
        f"for the best subject, {best.record.subject}. The sign is arbitrary."
    )
    yield finish(figure, "patterns", f"Scalp patterns of {name}", caption)


def _attention(seen: Sequence[_Seen], name: str, among: str) -> Iterator[Drawn]:
    if not (means := [each.attention.mean(0) for each in seen if each.attention is not None]):
        return
    weights, (figure, (axes,)) = np.mean(means, 0), panels(1, 3, 3.0)
    axes.imshow(weights, cmap="Blues", vmin=0, vmax=2 * np.abs(weights).max(), interpolation="none")
    for (row, column), weight in np.ndenumerate(weights):
        axes.text(column, row, f"{weight:.3f}", ha="center", va="center", size=8 if len(weights) < 7 else 6)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(range(len(weights)), range(1, len(weights) + 1))
    axes.set(xlabel="window attended to", ylabel="output window")
    caption = f"Mean weights in the test trials of {among}."
    if seen[0].record.model in ("pada", "matt"):
        caption += " The score lies between 0 and 1, which keeps them near uniform."
    yield finish(figure, "attention", f"Attention of {name} over windows", caption)
