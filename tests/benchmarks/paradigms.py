"""SSVEP, the P300, and EEGNet's two variants on real recordings, through the command.

    python -m tests.benchmarks.paradigms WORK [TABLE[:RUN,...] ...]

Prints rows of docs/results.md. Finished runs in WORK are kept, so it resumes.
"""

import contextlib
import io
import sys
from pathlib import Path

import numpy as np

from padacli import cli
from tests.helpers import REAL_DATA, rows

FLICKERS = "--pipeline ssvep --window 2,4 --split run --events 13Hz=2,21Hz=3,17Hz=4"
UNTRAINED = {f"{name}-untrained": f"--model {name} --set offsets=false" for name in ("fbcca", "cca")}
SSVEP = {name: f"--model {name}" for name in ("fbcca", "cca", "trca")} | UNTRAINED
SSVEP |= {
    "matt": "--pipeline matt-ssvep",
    "pada-plus": "--model pada-plus",
    "eegnet": "--model eegnet --set piece=1 --set recombine=0",
}
P300 = {
    "xdawn": "--model xdawn",
    "xdawn-unweighted": "--model xdawn --set class_weights=false",
    "waveform": "--model waveform",
    "matt": "--pipeline matt-error-potential",
    "pada-plus": "--model pada-plus",
    "eegnet": "--model eegnet --epochs 60",
}
VARIANTS = {name: f"--model {name} --epochs 40 --set decimate=true" for name in ("tcnet-fusion", "mbeegse")}
# Table → its recordings, their options for `preprocess`, and each run's for `train`.
TABLES = {
    "ssvep": ("ssvep", FLICKERS, SSVEP),
    "ssvep-rest": ("ssvep", f"{FLICKERS},rest=1", {name: SSVEP[name] for name in ("fbcca", "cca", "trca")}),
    "p300": ("p300_muse", "--pipeline p300 --events non-target=1,target=2 --set test_runs=5,6", P300),
    "variants": ("bci2b", "--band 6,29 --test-sessions 4,5", VARIANTS),
}


def pada(*arguments):
    with contextlib.redirect_stdout(io.StringIO()):
        status = cli.call([*map(str, arguments), "--jobs", "1"])
    if status:
        sys.exit(status)


if __name__ == "__main__":
    for asked in sys.argv[2:] or TABLES:
        table, _, names = asked.partition(":")
        recordings, options, runs = TABLES[table]
        folder = Path(sys.argv[1], table)
        pada("preprocess", REAL_DATA / recordings, folder / "data.h5", *options.split())
        for name in names.split(",") if names else runs:
            pada("train", folder / "data.h5", "--out", folder / name, *runs[name].split())
            pada("evaluate", folder / name)
            scores = rows(folder / name / "scores.csv")
            balanced = np.array([100 * float(row["balanced_accuracy"]) for row in scores])
            auc = np.mean([float(row["auc"] or "nan") for row in scores])
            print(f"{table:11}{name:17}{balanced.mean():.1f} %  AUC {auc:.3f}  {balanced.round(1)}", flush=True)
