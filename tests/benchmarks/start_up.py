"""Whole processes on one subject of physionet16, against another version, in turns and on one thread.

python -m tests.benchmarks.start_up OTHER_PADA_COMMAND
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from padacli.report.plain_tables import Table
from tests.helpers import COMMAND, REAL_DATA

ONE_THREAD = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
RAW = REAL_DATA / "physionet16"
CALLS = {
    "train --model ts-lr": ["train", "data.h5", "--model", "ts-lr", "--overwrite"],
    "evaluate": ["evaluate"],
    "predict": ["predict", "runs/ts-lr", RAW / "S001/S001R04.edf", "--out", "predicted.csv", "--overwrite"],
}


def measure(command, arguments, folder):
    """CPU seconds and peak MiB."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([command, *arguments], cwd=folder, env=ONE_THREAD, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, (command, arguments)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(other, work):
    sides = {COMMAND: Path(work, "ours"), other: Path(work, "other")}
    for command, folder in sides.items():
        folder.mkdir()
        measure(command, ["preprocess", RAW, "data.h5", "--subjects", "1"], folder)
    rows = []
    for name, arguments in CALLS.items():
        rounds = [[measure(command, arguments, folder) for command, folder in sides.items()] for _ in range(3)]
        ours, theirs = ([median(values) for values in zip(*side, strict=True)] for side in zip(*rounds, strict=True))
        cells = [f"{seconds:.2f} s, {peak:.0f} MiB" for seconds, peak in (ours, theirs)]
        rows.append((name, *cells, f"{theirs[0] / ours[0]:.1f}×"))
    print(Table(("command", "pada", "the other", "faster by"), rows).markdown())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
