"""The tables of docs/results.md: pretrained decoders on other labs' recordings, fixed and adaptive.

    python -m tests.benchmarks.imagery WORK [PART[:MODEL] ...]

Finished runs in WORK are kept, so it resumes. Each cell is the choosing half / the reporting half / all subjects.
"""

import contextlib
import os
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from padacli import cli, load_run, open_dataset
from padacli.jobs.batch import limited_threads
from padacli.storage import shipped
from padacli.storage.run import Run
from padacli.training.any_cap import read_any_cap_model
from tests.helpers import REAL_DATA, rows

SEEDS = "--seeds 0,1,2"
FIRST_12 = "--split chronological --train-trials 12"
NARROW = "--band 8,30 --window 0.5,4"
DAY_4 = "--set exclude=*_ses-1.npz,*_ses-2.npz,*_ses-3.npz,*_ses-5.npz"
DATA = {
    "cohort": ("physionet16", "--pipeline imagery --events left=T1,right=T2,rest=T0"),
    "openbci": ("openbci", f"{FIRST_12} {NARROW} --events right=770,rest=772"),
    "openbci-defaults": ("openbci", f"{FIRST_12} --events right=770,rest=772"),
    "day-4-defaults": ("bci2b", f"{DAY_4} {FIRST_12}"),
    "day-4": ("bci2b", f"{DAY_4} {FIRST_12} {NARROW}"),
    "physionet": ("physionet16", f"{FIRST_12} {NARROW}"),
    "days": ("bci2b", "--band 6,29 --test-sessions 4,5"),
    "day-4-whole": ("bci2b", f"{DAY_4} --split none {NARROW}"),
}
RECIPES = {
    "pada-plus": SEEDS,
    "ts-lr": "--model ts-lr",
    "eegnet": f"--model eegnet --epochs 15 --set learning_rate=0.004 {SEEDS}",
}
# The subjects named are one of each group, which is enough to have all four groups' models made.
HELD_OUT = "--protocol cohort --set groups=4 --subjects S001,S002,S003,S004"


def pada(line):
    with contextlib.redirect_stdout(sys.stderr):
        assert cli.call([*line.split(), "--jobs", "1"]) == 0, line


def dataset(name):
    raw, options = DATA[name]
    if not Path(f"{name}.h5").exists():
        pada(f"preprocess {REAL_DATA / raw} {name}.h5 {options}")
    return f"{name}.h5"


def base(model, held_out=False):
    if model == "pada-plus" and not held_out:
        return shipped.FOLDER
    folder = Path(f"{'held-out' if held_out else 'base'}-{model}")
    if not Run(folder).has_models():
        pada(f"train {dataset('cohort')} --pipeline imagery {RECIPES[model]} {HELD_OUT * held_out} --out {folder}")
    return folder


def scored(data, name, options):
    run = Path("runs", data, name)
    if not (run / "scores.csv").exists():
        pada(f"train {dataset(data)} {options} --out {run} --overwrite")
        pada(f"evaluate {run}")
    return run


def show(title, scores):
    """scores: (subject, share right) for each seed."""
    by_subject = defaultdict(list)
    for subject, score in scores:
        by_subject[subject].append(100 * float(score))
    means = [np.mean(each) for each in by_subject.values()]
    print(f"{title:<48}{np.mean(means[::2]):.1f} / {np.mean(means[1::2]):.1f} / {np.mean(means):.1f}", flush=True)


def fixed_and_adaptive(data, name, options):
    for suffix, flag in (("", ""), ("-adaptive", "--adapt")):
        run = scored(data, name + suffix, f"{options} {flag}")
        show(f"{data} {run.name}", [(row["subject"], row["accuracy"]) for row in rows(run / "scores.csv")])


def without_labels(model, data):
    """As `pada predict imagery` does, for each seed of any model."""
    opened = open_dataset(dataset(data))
    models = [read_any_cap_model(path) for path in Run(base(model)).pretrained_records()]
    scores = []
    for key in opened.keys:
        trials = opened.fold(key.subject).train
        for each in models:
            predicted = each.uncalibrated(trials).probabilities(trials).argmax(1)
            scores.append((key.subject, np.mean(predicted == trials.y)))
    show(f"{data} {model} without labels", scores)


def orders(trials):
    """Name → arrangements of the test trials; where a class is singled out, each has its turn."""
    y = trials.y
    sessions = np.unique([name.split("/")[0] for name in trials.ids], return_inverse=True)[1]
    turn = np.array([np.sum(y[:index] == label) for index, label in enumerate(y)])
    return {
        "shuffled": [np.random.default_rng(0).permutation(len(y))],
        "a block per class and day": [np.lexsort((y == label, sessions)) for label in (0, 1)],
        "one class first": [np.argsort(y == label, kind="stable") for label in (0, 1)],
        "4 to 1": [np.flatnonzero((y == label) | (turn % 4 == 0)) for label in (0, 1)],
    }


def reordered(data, name, seeds):
    """The adaptive model's gain in balanced accuracy over the fixed one, on the same trials."""
    opened = open_dataset(dataset(data))
    fixed = load_run(Path("runs", data, name))
    adaptive = load_run(Path("runs", data, f"{name}-adaptive"))
    gains = defaultdict(list)
    for key in opened.keys:
        test = opened.fold(key.subject).test
        for seed in seeds:
            was_right = fixed.model(key.subject, seed=seed).probabilities(test.X).argmax(1) == test.y
            model = adaptive.model(key.subject, seed=seed)
            for title, arrangements in orders(test).items():
                order = arrangements[(seed + len(gains[title]) // len(seeds)) % len(arrangements)]
                y = test.y[order]
                gain = (model.probabilities(test.X[order]).argmax(1) == y).astype(int) - was_right[order]
                gains[title].append((key.subject, np.mean([gain[y == label].mean() for label in (0, 1)])))
    for title, scores in gains.items():
        show(f"{data} {name} gain, {title}", scores)


def other_labs(model):
    for data in ("openbci", "day-4"):
        fixed_and_adaptive(data, model, shipped_like(model))
    without_labels(model, "day-4-whole")


def held_out(model):
    fixed_and_adaptive("physionet", model, f"--from {base(model, held_out=True)} --set calibration=1.5")


def days(model):
    fixed_and_adaptive("days", "scratch", f"--model {model} {SEEDS}")
    reordered("days", "scratch", (0, 1, 2))


def many_trials(model):
    fixed_and_adaptive("days", model, shipped_like(model))


def defaults(model):
    for data in ("openbci-defaults", "day-4-defaults"):
        fixed_and_adaptive(data, model, shipped_like(model))


def weak_decoder(model):
    fixed_and_adaptive("openbci", model, shipped_like(model))
    reordered("openbci", model, (0,))


def shipped_like(model):
    return f"--from {base(model)} --set calibration=1.5 {SEEDS if SEEDS in RECIPES[model] else ''}"


def main(work, *wanted):
    Path(work).mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    parts = {each.__name__: each for each in (other_labs, held_out, days, many_trials, defaults, weak_decoder)}
    rivals = [f"{part}:{model}" for model in ("ts-lr", "eegnet") for part in ("other_labs", "held_out")]
    with limited_threads(1):
        for each in wanted or [*parts, *rivals]:
            part, _, model = each.partition(":")
            parts[part](model or "pada-plus")


if __name__ == "__main__":
    main(*sys.argv[1:])
