"""Bringing several subjects' trials onto one set of channels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from padacli.errors import PadaError, listing
from padacli.models.decoder import Arrays
from padacli.storage.dataset import Dataset, FoldKey, FoldSummary, Trials

Folds = Mapping[FoldKey, Dataset]

_MOST_ABSENT = 0.25  # of the subjects for a channel, and of the channels for a subject


@dataclass(frozen=True)
class Pool:
    members: list[FoldSummary]
    channels: list[str]
    scaling: Arrays  # one mean and deviation for all; empty where each subject keeps their own z-score
    trials: np.ndarray
    labels: np.ndarray
    sizes: list[int]


def member_trials(dataset: Dataset, key: FoldKey, with_test: bool) -> list[Trials]:
    """`with_test` is only for a subject whom the model will never be scored on."""
    return [dataset.trials(key, side) for side in dataset.sides(key) if side == "train" or with_test]


def load_pool(folds: Folds, with_test: bool, one_scale: bool) -> Pool:
    members = [dataset.summary(key) for key, dataset in folds.items()]
    first = members[0]
    for each in members:
        if list(each.task.classes) != list(first.task.classes) or each.n_samples != first.n_samples:
            raise PadaError(
                f"{each.key.subject} and {first.key.subject} differ in classes or trial length; "
                "preprocess with --events and --window"
            )
    channels = _usual_channels(members)
    scaling = _pooled_scaling(members, channels) if one_scale else {}
    sizes = [each.n_train + with_test * each.n_test for each in members]
    trials, labels = np.empty((sum(sizes), len(channels), first.n_samples), np.float32), []
    for each, end, size in zip(members, np.cumsum(sizes), sizes, strict=True):
        parts, own = member_trials(folds[each.key], each.key, with_test), adapter(each, channels, scaling)
        trials[end - size : end] = adapt(np.concatenate([part.X for part in parts]), own)
        labels += [part.y for part in parts]
    return Pool(members, channels, scaling, trials, np.concatenate(labels), sizes)


def adapter(fold: FoldSummary, channels: Sequence[str], scaling: Arrays) -> Arrays:
    """From a subject's stored trials to a pooled model's input; empty where they are the same."""
    if not scaling and fold.channels == list(channels):
        return {}
    matrix, offset = _choice(fold, channels), np.zeros(len(channels))
    if scaling:
        offset = (matrix @ fold.fitted["mean"] - scaling["mean"]) / scaling["std"]
        matrix = matrix * fold.fitted["std"] / scaling["std"][:, None]
    return {"matrix": matrix.astype(np.float32), "offset": offset.astype(np.float32)}


def adapt(trials: np.ndarray, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    return arrays["matrix"] @ trials + arrays["offset"][:, None] if arrays else trials


def _usual_channels(members: Sequence[FoldSummary]) -> list[str]:
    """Over a large cohort nearly every channel is bad in somebody, so a few absences must not remove it."""
    counts = Counter(name for each in members for name in each.channels)
    channels = [name for name in counts if counts[name] >= (1 - _MOST_ABSENT) * len(members)]
    if any(counts[name] < len(members) for name in channels):
        from padacli.signals.positions import positions  # MNE is slow to import

        channels = [name for name in channels if counts[name] == len(members) or name in positions()]
    if not channels:
        raise PadaError("the subjects have no channel name in common")
    return channels


def _choice(fold: FoldSummary, channels: Sequence[str]) -> np.ndarray:
    """(wanted, own): picks channels by name, and interpolates the few that the subject lacks."""
    matrix = np.array([[float(own == name) for own in fold.channels] for name in channels])
    if absent := [name for name in channels if name not in fold.channels]:
        from padacli.signals.positions import interpolation, known_positions

        (known, sources), targets = known_positions(fold.channels), known_positions(absent)[1]
        if len(absent) > _MOST_ABSENT * len(channels) or len(targets) < len(absent) or len(known) < 3:
            raise PadaError(
                f"{fold.key.subject} lacks {listing(absent)}, too much to interpolate; "
                "pretrain on the channels that they share (preprocess --set channels=...)"
            )
        matrix[np.ix_([channels.index(name) for name in absent], known)] = interpolation(sources, targets)
    return matrix


def _pooled_scaling(members: Sequence[FoldSummary], channels: Sequence[str]) -> Arrays:
    means, stds = (np.array([_choice(m, channels) @ m.fitted[name] for m in members]) for name in ("mean", "std"))
    counts = [each.n_train for each in members]
    mean = np.average(means, 0, counts)
    return {"mean": mean, "std": np.sqrt(np.average(stds**2 + (means - mean) ** 2, 0, counts))}
