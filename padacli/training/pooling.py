"""Bringing several subjects' trials onto one set of channels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from padacli.decoder import Decoder
from padacli.errors import PadaError, concerning
from padacli.signals.movements import movement
from padacli.signals.signatures import signatures
from padacli.signals.trials import Trials, concatenate
from padacli.steps.alignment import EuclideanAlignment
from padacli.steps.channel_map import MOST_ABSENT, ChannelMap, channel_weights
from padacli.steps.motor_cap import MotorCap
from padacli.steps.step import fit_steps
from padacli.storage.dataset import FoldSummary
from padacli.training.any_cap import narrowing_steps, site_map
from padacli.training.datasets import Folds


@dataclass(frozen=True)
class Pool:
    members: list[FoldSummary]
    channel_map: ChannelMap | None  # not fitted: each subject gets their own; None on sites
    trials: Trials  # one subject's after the other's
    sizes: list[int]
    window: tuple[float, float]
    signatures: np.ndarray  # of each trial


def load_pool(folds: Folds, with_test: bool, one_scale: bool) -> Pool:
    """`with_test` is only for subjects whom the model will never be scored on; `one_scale` z-scores all together."""
    members = [dataset.summary(key) for key, dataset in folds.items()]
    first = members[0]
    for each in members:
        if list(each.task.classes) != list(first.task.classes) or each.n_samples != first.n_samples:
            raise PadaError(
                f"{each.key.subject} and {first.key.subject} differ in classes or trial length; "
                "preprocess with --events and --window"
            )
    channels = _usual_channels(members)
    channel_map = ChannelMap(channels, *_pooled_z_score(members, channels)) if one_scale else ChannelMap(channels)
    sizes = [each.n_train + with_test * each.n_test for each in members]
    X = np.empty((sum(sizes), len(channels), first.n_samples), np.float32)
    labels = []
    known = []
    for each, rows in zip(members, np.split(X, np.cumsum(sizes[:-1], dtype=int)), strict=True):
        own = _member_trials(folds, each, with_test)
        known.append(signatures(own, first.task.window))
        with concerning(each.key.subject):
            rows[:] = replace(channel_map).fit(own).transform(own).X
        labels.append(own.y)
    task = first.task
    trials = Trials(X, channels, task.sfreq, task.band, task.window[0], np.concatenate(labels), list(task.classes))
    return Pool(members, channel_map, trials, sizes, task.window, np.concatenate(known))


def load_pool_on_sites(folds: Folds, with_test: bool, sites: list[str]) -> Pool:
    """Subjects of any cap and task, each aligned on their own electrodes, in the band and window that all share."""
    members = [dataset.summary(key) for key, dataset in folds.items()]
    band = _shared_span([each.task.band for each in members], "--band")
    window = _shared_span([each.task.window for each in members], "--window")
    classes = sorted({movement(name) for each in members for name in each.task.classes})
    parts = []
    known = []
    for each in members:
        own = _member_trials(folds, each, with_test)
        known.append(signatures(own, window))
        with concerning(each.key.subject):
            cap = MotorCap(sites).fit(own)
            narrowed = Decoder(narrowing_steps(own, cap, window, band)).transform(own)
        aligned = fit_steps([EuclideanAlignment(), site_map(cap)], narrowed)
        labels = np.array([classes.index(movement(name)) for name in own.classes])[own.y]
        parts.append(Trials(aligned.X, sites, aligned.sfreq, band, window[0], labels, classes))
    return Pool(members, None, concatenate(parts), [len(part) for part in parts], window, np.concatenate(known))


def _member_trials(folds: Folds, member: FoldSummary, with_test: bool) -> Trials:
    dataset = folds[member.key]
    return concatenate([dataset.trials(member.key, side) for side in dataset.sides(member.key)[: 1 + with_test]])


def _shared_span(spans: Sequence[tuple[float, float]], option: str) -> tuple[float, float]:
    start = max(span[0] for span in spans)
    stop = min(span[1] for span in spans)
    if start >= stop:
        raise PadaError(f"the datasets have no part of their {option} in common; preprocess them with the same")
    return start, stop


def _usual_channels(members: Sequence[FoldSummary]) -> list[str]:
    """Over a large cohort nearly every channel is bad in somebody, so a few absences must not remove it."""
    counts = Counter(name for each in members for name in each.channels)
    channels = [name for name in counts if counts[name] >= (1 - MOST_ABSENT) * len(members)]
    if any(counts[name] < len(members) for name in channels):
        from padacli.signals.positions import positions  # MNE is slow to import

        channels = [name for name in channels if counts[name] == len(members) or name in positions()]
    if not channels:
        raise PadaError("the subjects have no channel name in common")
    return channels


def _pooled_z_score(members: Sequence[FoldSummary], channels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Mean and SD per channel over all members' training trials, in the recorded unit."""
    means = []
    stds = []
    for each in members:
        with concerning(each.key.subject):
            weights = channel_weights(each.channels, channels)
        means.append(weights @ each.fitted["mean"])
        stds.append(weights @ each.fitted["std"])
    counts = [each.n_train for each in members]
    mean = np.average(means, 0, counts)
    return mean, np.sqrt(np.average(np.square(stds) + np.square(means - mean), 0, counts))
