"""Accuracy on real recordings, clean and under noise, through the installed command.

    python -m tests.benchmarks.accuracy WORK [SET[:MODEL,...] ...]

Prints the table of docs/results.md. Finished runs in WORK are kept, so it resumes.
"""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np

from padacli.report.plain_tables import Table
from tests.helpers import COMMAND, REAL_DATA, rows

SETS = {"bci2b": ["--pipeline", "bci-2b"], "physionet16": ["--pipeline", "physionet"]}
# None keeps the model's own number of epochs. The slow rivals get fewer.
EPOCHS = {"pada": None, "matt": None, "eegnet": None, "shallow": 100, "atcnet": 100}
EPOCHS |= dict.fromkeys(["ts-lr", "fbcsp", "acm"])
CONDITIONS = [("white", 0.2), ("white", 0.5), ("in-band", 0.2), ("in-band", 0.5)]


def pada(*arguments):
    """Returns the processor seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([COMMAND, *map(str, arguments), "--jobs", "1"], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(name, model):
    run, timing = Path(name, model), Path(name, f"{model}.seconds")
    if not timing.exists():
        pada("preprocess", REAL_DATA / name, f"{name}.h5", *SETS[name])
        count = 60 if (name, model) == ("physionet16", "atcnet") else EPOCHS.get(model)
        epochs = ["--epochs", count] if count else []
        seconds = pada("train", f"{name}.h5", "--model", model, "--out", run, "--overwrite", *epochs)
        pada("evaluate", run)
        pada("noise-test", run, "--kind", "white,in-band", "--levels", "0.2,0.5")
        timing.write_text(str(seconds))
    scores, noise = rows(run / "scores.csv"), rows(run / "noise.csv")
    groups = [scores, *([row for row in noise if (row["kind"], float(row["level"])) == each] for each in CONDITIONS)]
    epochs = json.loads((run / "scores.csv.json").read_text())["settings"]["train"].get("epochs", "-")
    means = (f"{100 * np.mean([float(row['accuracy']) for row in group]):.1f}" for group in groups)
    return name, model, epochs, *means, f"{float(timing.read_text()) / len(scores):.1f}"


def main(work, *wanted):
    Path(work).mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    chosen = [each.partition(":") for each in wanted or SETS]
    results = [
        measure(name, model) for name, _, models in chosen for model in (models.split(",") if models else EPOCHS)
    ]
    header = ("data", "model", "epochs", "clean", *(f"{kind} {level}" for kind, level in CONDITIONS), "training s")
    print(Table(header, results, (0, 1)).markdown())


if __name__ == "__main__":
    main(*sys.argv[1:])
