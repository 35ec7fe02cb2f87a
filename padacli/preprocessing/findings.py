"""What the cleaning found in a fold, recording by recording, in training and test trials alike."""

from collections import Counter, defaultdict
from typing import NamedTuple

from padacli.errors import listing
from padacli.signals.trials import CHANNEL_FAULTS, HOPELESS, RESCALED, Faults
from padacli.storage.dataset import FoldSummary

_OFTEN = 0.25  # of a recording's trials
_MANY_HOPELESS = 0.1
_FEWEST_TRIALS = 3  # one or two are no pattern


class RecordingFindings(NamedTuple):
    name: str  # the start of its trials' ids
    n_train: int
    n_test: int
    faults: list[Faults]  # per trial, those left out of training included


def by_recording(fold: FoldSummary) -> list[RecordingFindings]:
    """In the order of the training trials, then the test trials."""
    ids = defaultdict(list)
    for trial in dict.fromkeys([*fold.trial_ids, *fold.quality.faults]):
        ids[trial.rpartition("/")[0]].append(trial)
    train = set(fold.trial_ids[: fold.n_train])
    test = set(fold.trial_ids[fold.n_train :])
    return [
        RecordingFindings(
            name,
            len(train.intersection(own)),
            len(test.intersection(own)),
            [fold.quality.faults.get(trial, {}) for trial in own],
        )
        for name, own in ids.items()
    ]


def lasting_faults(fold: FoldSummary) -> list[str]:
    """Those that are more than a passing artefact, such as 'Cz noisy in ses-4/run-1, ses-5/run-1'."""
    places = defaultdict(list)
    for recording in by_recording(fold):
        for fault in _lasting(recording.faults):
            places[fault].append(recording.name)
    return [f"{fault} in {listing(names, most=3)}" for fault, names in places.items()]


def _lasting(trials: list[Faults]) -> list[str]:
    found = []
    for fault in CHANNEL_FAULTS:
        counts = Counter(name for faults in trials for name in faults.get(fault, ()))
        often = [name for name, count in counts.items() if count >= max(_FEWEST_TRIALS, _OFTEN * len(trials))]
        if often:
            found.append(f"{listing(often, most=4)} {'popping' if fault == 'pop' else fault}")
    if sum(HOPELESS in faults for faults in trials) >= max(_FEWEST_TRIALS, _MANY_HOPELESS * len(trials)):
        found.append("many trials beyond repair")
    if any(RESCALED in faults for faults in trials):
        found.append("another unit")
    return found
