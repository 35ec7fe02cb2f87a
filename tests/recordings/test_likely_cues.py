import numpy as np
import pytest

from padacli.recordings.likely_cues import likely_cues
from padacli.signals.recording import Marker, Recording
from tests.helpers import fold, simulated_edf


def recording_of(trials, seconds=8.0):
    """Each trial is a list of (seconds into it, marker)."""
    jitter = np.random.default_rng(0).uniform(0, seconds / 10, len(trials))
    markers = [Marker(0, "99")]
    for number, trial in enumerate(trials):
        markers += [Marker(round(100 * (5 + number * seconds + jitter[number] + at)), name) for at, name in trial]
    return Recording(["C3"], ["eeg"], 100, 10**6, markers, None)


def shuffled(*counts, seed=0):
    return np.random.default_rng(seed).permutation([name for name, count in counts for _ in range(count)]).tolist()


def test_cues_are_told_from_the_other_steps_of_a_trial():
    cues = shuffled(("11", 20), ("12", 20))
    answers = shuffled(("201", 24), ("202", 16), seed=1)
    trials = [[(0, "1"), (1, "2"), (2, a), (3, "3"), (6, b), (7, "4")] for a, b in zip(cues, answers, strict=True)]
    assert likely_cues([recording_of(trials)]) == ["11", "12"]


@pytest.mark.parametrize(
    "cues",
    [
        shuffled(("1", 160), ("2", 30)),
        shuffled(("1", 8), ("2", 8), ("3", 8), ("4", 8)),
        ["1", "2"] * 10,
        ["1"] * 8 + list("324232434") * 3,
        ["1"] * 10 + ["2"] * 10,
    ],
    ids=["oddball", "four classes", "in turns", "no repeats", "in blocks"],
)
def test_cues_in_any_order(cues):
    assert likely_cues([recording_of([[(0, "5"), (2, cue)] for cue in cues])]) == sorted(set(cues))


def test_openvibes_names_are_classes_and_stand_for_their_codes(pada):
    simulated_edf("raw/S1.edf", rename={"left_hand": "OVTK_GDF_Left", "right_hand": "OVTK_GDF_Right"})
    assert "--events left_hand=OVTK_GDF_Left,right_hand=OVTK_GDF_Right" in pada("inspect", "raw").out
    pada("preprocess", "raw", "named.h5", "--no-ica")
    pada("preprocess", "raw", "coded.h5", "--no-ica", "--events", "left_hand=769,right_hand=770")
    assert fold("named.h5").classes == ["left_hand", "right_hand"]
    np.testing.assert_array_equal(fold("named.h5").labels, fold("coded.h5").labels)
