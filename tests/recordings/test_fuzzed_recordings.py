"""Seeded damage to text, MATLAB, NumPy and BCI2000 files. Only success or a clear error may come of it."""

import os
import random
from pathlib import Path

import numpy as np
import pytest

from tests import text_writers
from tests.array_writers import matlab_layouts, per_sample, save_mat, write_bci2000
from tests.recordings.test_text import NAMES
from tests.test_fuzzing import mutated, outcome

ROUNDS = int(os.environ.get("PADA_FUZZ_ROUNDS", 60))
SIGNALS = np.random.default_rng(0).standard_normal((8, 1500)).cumsum(1)
CUES = [(1.0 + 1.5 * index, str(1 + index % 2)) for index in range(9)]
LAYOUTS = matlab_layouts(SIGNALS, NAMES, 100, CUES, window=(0, 1))
PROGRAMS = {program.__name__: program for program in text_writers.PROGRAMS if program is not text_writers.unicorn}


def write(kind):
    """A small valid study. Returns the file to damage."""
    Path("raw").mkdir()
    settings = "events: a=1,b=2\nwindow: 0,1\nica: false\nsfreq: 100\n"
    labels = per_sample(1500, 100, CUES)
    if kind in PROGRAMS:
        PROGRAMS[kind]("raw/S1.csv", SIGNALS, NAMES, 100, CUES)
        settings += "marker_channel: Aux 1" * (kind == "openbci_4")
    elif kind == "bci2000":
        write_bci2000("raw/S1.dat", SIGNALS, NAMES, 100, {"StimulusCode": (8, labels)})
    elif kind == "npz":
        np.savez("raw/S1.npz", X=SIGNALS, y=labels, sfreq=100)
    elif kind == "npy":
        np.save("raw/S1.npy", SIGNALS)
        np.save("raw/S1_y.npy", labels)
        settings += "recorded_sfreq: 100"
    else:
        layout, _, version = kind.partition(" ")
        save_mat("raw/S1.mat", LAYOUTS[layout], version or "5")
    Path("raw/pada.yaml").write_text(settings)
    return next(Path("raw").glob("S1.*"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [*PROGRAMS, *LAYOUTS, "cut 7.3", "bnci 7.3", "bci2000", "npz", "npy"])
def test_damaged_recordings(kind):
    path = write(kind)
    original = path.read_bytes()
    rng = random.Random(0)
    assert outcome() == 0
    statuses = set()
    for index in range(ROUNDS):
        # Mostly near the ends, where the structure is; in text, also by inserting and deleting.
        if kind in PROGRAMS and index % 2:
            path.write_bytes(mutated(original[:400], rng) + original[400:])
        else:
            path.write_bytes(mutated(original, rng, within=None if kind in PROGRAMS else 1200))
        statuses.add(outcome())
    assert statuses == {0, 1}
