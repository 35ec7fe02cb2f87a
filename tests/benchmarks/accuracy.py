"""Accuracy on real recordings, clean and under noise, through the installed command.

    python -m tests.benchmarks.accuracy WORK [TABLE[:RUN,...] ...]

Prints the tables of docs/results.md. Finished runs in WORK are kept, so it resumes.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np

from padacli.report.plain_tables import Table
from tests.helpers import COMMAND, REAL_DATA, rows

DATA = {
    "physionet-12": ("physionet16", "--train-trials 12 --band 8,30 --window 0.5,4"),
    "physionet-23": ("physionet16", "--band 8,30 --window 0.5,4"),
    "bci2b": ("bci2b", "--band 6,29 --test-sessions 4,5"),
}
SEEDS = "--seeds 0,1,2"
COHORT = "--protocol cohort"
PLUS_COHORT = f"--model pada-plus {COHORT} --set attention=true"
PLUS = "--model pada-plus --set attention=true --set envelopes=true"
HELP = "--set whiten=true --set training_noise=0.5"
OWN_RECIPES = {name: f"--model {name}" for name in ("pada", "matt", "eegnet", "acm", "fbcsp", "ts-lr")}
OWN_RECIPES["shallow"] = "--model shallow --epochs 100"
WITHOUT = {
    "covariances": "--set covariances=false",
    "band-power": "--set bands=0",
    "attention": "--set attention=false",
    "whitening": "--set whiten=false",
    "recombination": "--set recombine=0",
    "training-noise": "--set training_noise=0",
    "decimation": "--set decimate=false",
}


def changed(options, change):
    """The command refuses a setting that is given twice, or has no effect."""
    if "covariances" in change:
        options = options.replace("--set attention=true", "")
    return f"{options.replace(change.replace('false', 'true'), '')} {change}"


# Table → its data, and each run's options for `pada train`.
TABLES = {
    "calibration": (
        "physionet-12",
        {
            "pada-plus-cohort": f"{PLUS_COHORT} {SEEDS}",
            "eegnet-cohort": f"--model eegnet {COHORT} {SEEDS}",
            "ts-lr-cohort": f"--model ts-lr {COHORT}",
            "pada-plus": f"{PLUS} {SEEDS}",
            "pada": f"--model pada {SEEDS}",
            "ts-lr": "--model ts-lr",
        },
    ),
    "days": (
        "bci2b",
        {
            "pada-plus": f"{PLUS} {SEEDS}",
            "eegnet-helped": f"--model eegnet {SEEDS} {HELP} --set decimate=true",
            "atcnet-helped": f"--model atcnet --epochs 100 {HELP}",
            "tcformer-helped": f"--model tcformer --epochs 100 {HELP} --set decimate=true",
            "atcnet": "--model atcnet --epochs 100",
            **OWN_RECIPES,
        },
    ),
    "half-split": ("physionet-23", {"pada-plus": PLUS, "atcnet": "--model atcnet --epochs 60", **OWN_RECIPES}),
    "calibration-ablation": (
        "physionet-12",
        {"whole": PLUS_COHORT}
        | {
            f"no-{name}": changed(PLUS_COHORT, options)
            for name, options in (WITHOUT | {"mirroring": "--set mirror=never", "refit": "--set calibration=0"}).items()
        },
    ),
    "days-ablation": (
        "bci2b",
        {"whole": PLUS}
        | {
            f"no-{name}": changed(PLUS, options)
            for name, options in (WITHOUT | {"envelopes": "--set envelopes=false"}).items()
        },
    ),
}
CONDITIONS = [("white", 0.5), ("in-band", 0.5), ("channel-loss", 0.2)]


def pada(*arguments):
    """Returns the processor seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([COMMAND, *map(str, arguments), "--jobs", "1"], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(table, name):
    (data, runs), run, timing = TABLES[table], Path(table, name), Path(table, f"{name}.seconds")
    if not timing.exists():
        pada("preprocess", REAL_DATA / DATA[data][0], f"{data}.h5", *DATA[data][1].split())
        seconds = pada("train", f"{data}.h5", "--out", run, "--overwrite", *runs[name].split())
        pada("evaluate", run)
        pada("noise-test", run, "--kind", "white,in-band", "--levels", "0.5")
        if data == "physionet-12":
            pada("noise-test", run, "--kind", "channel-loss", "--levels", "0.2")
        timing.write_text(str(seconds))
    scores, noise = rows(run / "scores.csv"), rows(run / "noise.csv")
    developed_on = list(dict.fromkeys(row["subject"] for row in scores))[::2]
    groups = [
        [row for row in scores if row["subject"] in developed_on],
        [row for row in scores if row["subject"] not in developed_on],
        scores,
        *([row for row in noise if (row["kind"], float(row["level"])) == each] for each in CONDITIONS),
    ]
    means = (f"{100 * np.mean([float(row['accuracy']) for row in group]):.1f}" if group else "-" for group in groups)
    return name, len({row["seed"] for row in scores}), *means, f"{float(timing.read_text()) / len(scores):.1f}"


def main(work, *wanted):
    Path(work).mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    header = ("run", "seeds", "first half", "second half", "all", "white", "in-band", "channels lost", "training s")
    for table, _, names in (each.partition(":") for each in wanted or TABLES):
        results = [measure(table, name) for name in (names.split(",") if names else TABLES[table][1])]
        print(f"{table}\n\n{Table(header, results).markdown()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
