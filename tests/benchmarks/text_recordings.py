"""A one-hour, 16-channel CSV against pandas.read_csv and the same recording as FIF.

    python -m tests.benchmarks.text_recordings

Prints the figures of docs/formats.md. Run it on an otherwise idle machine.
"""

import subprocess
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from tests.helpers import COMMAND, write_fif
from tests.text_writers import plain

NAMES = "Fp1 Fp2 F3 Fz F4 FC3 FC4 C3 Cz C4 CP3 CP4 P3 Pz P4 Oz".split()
REPEATS = 3


def preprocess(raw):
    # Without ICA, which would hide the reading.
    options = ["--events", "left=1,right=2", "--no-ica", "--jobs", "1"]
    subprocess.run([COMMAND, "preprocess", raw, f"{raw}.h5", *options], check=True, capture_output=True)
    Path(f"{raw}.h5").unlink()


def main():
    signals = 20 * np.random.default_rng(0).standard_normal((16, 3600 * 250))
    cues = [(4.0 + 8 * index, str(1 + index % 2)) for index in range(448)]
    plain("csv/S1.csv", signals, NAMES, 250, cues)
    write_fif("fif/S1_raw.fif", signals, NAMES, 250, cues)
    jobs = {
        "pandas.read_csv": lambda: pd.read_csv("csv/S1.csv"),
        "preprocess, FIF": lambda: preprocess("fif"),
        "preprocess, CSV": lambda: preprocess("csv"),
    }
    seconds = {name: [] for name in jobs}
    for _ in range(REPEATS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        print(f"{name}: {median(times):.2f} s ({min(times):.2f}-{max(times):.2f})")
    reading, fif, text = map(median, seconds.values())
    print(f"CSV / (read_csv + FIF): {text / (reading + fif):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
