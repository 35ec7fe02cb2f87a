"""Which trials a model is trained on. Under no protocol is any subject's test group read."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from padacli.errors import PadaError, listing
from padacli.storage.dataset import Dataset, FoldKey, FoldSummary, Trials
from padacli.storage.files import fingerprint

Folds = Mapping[FoldKey, Dataset]


@dataclass(frozen=True)
class Material:
    trials: np.ndarray
    labels: np.ndarray
    digest: str
    saw: str  # of the tested subject
    adapter: dict[str, np.ndarray]  # from the tested subject's stored trials to the model's input, where they differ


def gather(protocol: str, folds: Folds, tested: FoldSummary, own: Trials) -> Material:
    if protocol == "subject":
        return Material(own.X, own.y, own.digest(), "their labelled training trials", {})
    return _leave_one_subject_out(folds, tested)


def _leave_one_subject_out(folds: Folds, tested: FoldSummary) -> Material:
    """The others' training trials, with their own z-scores undone and one pooled z-score in their place."""
    key = tested.key
    others = [data.summary(each) for each, data in folds.items() if each[1:] == key[1:] and each.subject != key.subject]
    if not others:
        raise PadaError("no other subject has this task, so there is nothing to train on under --protocol loso")
    if twins := [each.key.subject for each in others if set(each.input_hashes) & set(tested.input_hashes)]:
        raise PadaError(f"shares a recording with {listing(twins)}, which would leak it into training; exclude one")
    for each in others:
        if list(each.task.classes) != list(tested.task.classes) or each.n_samples != tested.n_samples:
            raise PadaError(f"its classes or trial length differ from {each.key.subject}'s; give --events and --window")
    channels = [name for name in tested.channels if all(name in each.channels for each in others)]
    if not channels:
        raise PadaError("the subjects have no channel name in common")

    def scaling(fold: FoldSummary) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = np.array([fold.channels.index(name) for name in channels])
        return rows, fold.fitted["mean"][rows], fold.fitted["std"][rows]

    _, means, stds = map(np.array, zip(*map(scaling, others), strict=True))
    counts = [each.n_train for each in others]
    mean = np.average(means, 0, counts)
    std = np.sqrt(np.average(stds**2 + (means - mean) ** 2, 0, counts))

    def adapter(fold: FoldSummary) -> dict[str, np.ndarray]:
        rows, own_mean, own_std = scaling(fold)
        gain, offset = np.array([own_std / std, (own_mean - mean) / std], np.float32)
        return {"rows": rows, "gain": gain, "offset": offset}

    trials, labels, digests = np.empty((sum(counts), len(channels), tested.n_samples), np.float32), [], []
    for each, end in zip(others, np.cumsum(counts), strict=True):
        theirs = folds[each.key].trials(each.key, "train")
        trials[end - each.n_train : end] = adapt(theirs.X, adapter(each))
        labels.append(theirs.y)
        digests.append(theirs.digest())
    saw = (
        "nothing, though ICA was fitted on their unlabelled training trials"
        if tested.quality.ica_removed
        else "nothing"
    )
    return Material(trials, np.concatenate(labels), fingerprint(digests, channels, std.tolist()), saw, adapter(tested))


def adapt(trials: np.ndarray, adapter: Mapping[str, np.ndarray]) -> np.ndarray:
    return trials[:, adapter["rows"]] * adapter["gain"][:, None] + adapter["offset"][:, None] if adapter else trials
