"""--search against scikit-learn's GridSearchCV, and on shuffled labels.

    python -m tests.benchmarks.search WORK [cost | honesty]

Both sides of `cost` run in this process, on the same folds, after one fit has warmed it.
"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV

import padacli
from padacli.storage.dataset import Dataset
from padacli.training.inner_folds import folds_within_subject
from tests.benchmarks.paradigms import pada
from tests.helpers import REAL_DATA, rows

IMAGERY = ("--band", "8,30", "--window", "0.5,4", "--no-ica")
RATES = (3e-4, 1e-3, 3e-3)
DECAYS = (0.0, 0.05, 0.5)


def cost(work):
    pada("preprocess", REAL_DATA / "physionet16", work / "one.h5", "--subjects", "1", *IMAGERY)
    dataset = Dataset(work / "one.h5")
    train = dataset.trials(dataset.fold_keys()[0], "train")
    folds = [tuple(map(np.flatnonzero, fold)) for fold in folds_within_subject(train, "random", 5)]
    grid = {"settings": [{"learning_rate": rate, "weight_decay": decay} for rate in RATES for decay in DECAYS]}
    flags = [f"--search=learning_rate={str(RATES)[1:-1]}", f"--search=weight_decay={str(DECAYS)[1:-1]}"]
    labels = np.array(train.classes)[train.y]
    for model, kind in (("pada", padacli.PadaClassifier), ("pada-plus", padacli.PadaPlusClassifier)):
        classifier = kind(sfreq=train.sfreq, ch_names=train.channels, band=train.band, epochs=30).fit(train.X, labels)
        started = time.process_time()
        GridSearchCV(classifier, grid, cv=folds, scoring="balanced_accuracy").fit(train.X, labels)
        theirs = time.process_time() - started
        started = time.process_time()
        pada("train", work / "one.h5", "--model", model, "--epochs", "30", "--out", work / model, "--overwrite", *flags)
        ours = time.process_time() - started
        print(f"{model}: GridSearchCV {theirs:.1f} s, --search {ours:.1f} s, ratio {ours / theirs:.2f}", flush=True)


def honesty(work):
    for seed in (0, 1):
        on_shuffled_labels(work / f"seed-{seed}", seed)


def on_shuffled_labels(work, seed):
    flags = ("--model", "ts-lr", "--search", "band=8-13,13-30,8-30", "--search", "window=0.5-2,2-4,0.5-4")
    data = work / "shuffled.h5"
    run = work / "shuffled"
    pada(
        "preprocess", REAL_DATA / "physionet16", data, *IMAGERY, "--set", "shuffle_labels=true", "--set", f"seed={seed}"
    )
    pada("train", data, "--out", run, *flags)
    pada("evaluate", run)
    best = [float(row["balanced_accuracy"]) for row in rows(run / "search.csv") if row["chosen"] == "1"]
    test = [float(row["balanced_accuracy"]) for row in rows(run / "scores.csv")]
    error = 100 * np.std(test, ddof=1) / len(test) ** 0.5
    print(f"winners' validation {100 * np.mean(best):.1f} %, test {100 * np.mean(test):.1f} ± {error:.1f} %")


if __name__ == "__main__":
    for name in sys.argv[2:] or ("cost", "honesty"):
        {"cost": cost, "honesty": honesty}[name](Path(sys.argv[1]))
