"""Accuracy on real recordings with dirt added, through the installed command.

    python -m tests.benchmarks.dirty WORK days [MODEL,...]
    python -m tests.benchmarks.dirty WORK caps
    python -m tests.benchmarks.dirty WORK edges

Prints the tables of docs/dirty-eeg.md. Finished work in WORK is kept, so it resumes.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import mne
import numpy as np

import padacli
from padacli.report.plain_tables import Table
from padacli.signals.filtering import design_filter, zero_phase
from tests.benchmarks.accuracy import pada
from tests.helpers import REAL_DATA, fold, rows

WITHOUT = "--set repair=false --set remove_mains=false --set extrapolate=false"
CLEANING = {"with": "", "without": WITHOUT}
DAYS = "--band 6,29 --test-sessions 4,5 --no-ica"  # three channels get none anyway
MODELS = {"pada": "--epochs 40", "pada-plus": "", "eegnet": "--epochs 40 --set decimate=true", "ts-lr": ""}
CAPS = {
    "openbci": "--band 8,30 --window 0.5,4 --events right=OVTK_GDF_Right,rest=OVTK_GDF_Tongue",
    "physionet16": "--band 8,30 --window 0.5,4",
}
KINDS = ("channel-loss", "bad-channel", "pops", "bridge")
C3, CZ, C4 = range(3)
RATE = 250


def noise(row, size):
    def add(X, rng):
        X[:, row] += size * X[:, row].std() * rng.standard_normal(X[:, row].shape)

    return add


def constant(row, value):
    def add(X, _):
        X[:, row] = value

    return add


def bridge(first, second, share):
    def add(X, rng):
        joined = share * X[:, first] + (1 - share) * X[:, second]
        X[:, [first, second]] = joined[:, None] + 0.1 * rng.standard_normal(X[:, :2].shape)  # the amplifiers' own

    return add


def hum(hz, size):
    def add(X, rng):
        phases = 2 * np.pi * hz * np.arange(X.shape[-1]) / RATE + rng.uniform(0, 2 * np.pi, (len(X), 1, 1))
        X += size * X.std() * np.sqrt(2) * rng.uniform(0.5, 1.5, (3, 1)) * np.sin(phases)

    return add


def pops(count, microvolts):
    def add(X, rng):
        for trial in rng.choice(len(X), count, replace=False):
            start = rng.integers(X.shape[-1])
            X[trial, rng.integers(3), start:] += microvolts * np.exp(-np.arange(X.shape[-1] - start) / (0.2 * RATE))

    return add


def unit(factor):
    def add(X, _):
        X *= factor

    return add


# Name → the days that it strikes, and what it does to their trials in µV.
DIRT = {
    "Cz with noise of 20 SD": ((4, 5), noise(CZ, 20)),
    "Cz with noise of 5 SD": ((4, 5), noise(CZ, 5)),
    "Cz with noise of 200 SD": ((4, 5), noise(CZ, 200)),
    "Cz dead": ((4, 5), constant(CZ, 0)),
    "C4 with noise of 10 SD": ((4, 5), noise(C4, 10)),
    "C3 on the rail": ((4, 5), constant(C3, 187_500)),
    "C3 and Cz bridged": ((4, 5), bridge(C3, CZ, 0.5)),
    "C4 and Cz bridged, 7 to 3": ((4, 5), bridge(C4, CZ, 0.7)),
    "50 Hz of 20 SD": ((4, 5), hum(50, 20)),
    "59.9 Hz of 300 SD": ((4, 5), hum(59.9, 300)),
    "a pop of 1 mV in half the trials": ((4, 5), pops(60, 1000)),
    "days 2 and 4 in V": ((2, 4), unit(1e-6)),
    "days 4 and 5 in mV": ((4, 5), unit(1e-3)),
    "one pop of 20 mV on every day": ((1, 2, 3, 4, 5), pops(1, 20_000)),
}
ALSO_WITHOUT = (
    "Cz with noise of 20 SD",
    "C3 and Cz bridged",
    "C4 and Cz bridged, 7 to 3",
)


def write_dirty(folder, days, add):
    shutil.rmtree(folder, ignore_errors=True)
    for seed, path in enumerate(sorted((REAL_DATA / "bci2b").rglob("*.npz"))):
        arrays = dict(np.load(path))
        arrays["X"] = arrays["X"].astype(np.float32)  # stored in half precision, which the dirt would overflow
        if int(path.stem[-1]) in days:
            add(arrays["X"], np.random.default_rng(seed))
        target = Path(folder, path.parent.name, path.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        np.savez(target, **arrays)


def trained(data, model):
    run = Path(f"{data}-{model}")
    if not (run / "scores.csv").exists():
        pada("train", f"{data}.h5", "--model", model, "--out", run, "--overwrite", *MODELS[model].split())
        pada("evaluate", run)
    return run


def mean_accuracy(table):
    return 100 * np.mean([float(row["accuracy"]) for row in table])


def on_dirty_days(cleaning, name, models):
    """Accuracy per model. Where the training trials come out as the clean ones do, the clean models serve."""
    days, add = DIRT[name]
    data = f"{cleaning}-dirt"
    write_dirty("dirty", days, add)
    pada("preprocess", "dirty", f"{data}.h5", "--overwrite", *DAYS.split(), *CLEANING[cleaning].split())
    clean = padacli.open_dataset(f"{cleaning}.h5")
    dirty = padacli.open_dataset(f"{data}.h5")
    folds = {key.subject: dirty.fold(key.subject) for key in clean.keys}
    is_same = all(
        fold.train.ids == clean.fold(subject).train.ids
        and np.allclose(fold.train.X, clean.fold(subject).train.X, atol=1e-3)
        for subject, fold in folds.items()
    )
    accuracies = {}
    for model in models:
        if not is_same:
            shutil.rmtree(f"{data}-{model}", ignore_errors=True)
        run = padacli.load_run(trained(cleaning if is_same else data, model))
        right = [
            run.model(subject).from_dataset.probabilities(fold.test).argmax(1) == fold.test.y
            for subject, fold in folds.items()
        ]
        accuracies[model] = 100 * np.mean([each.mean() for each in right])
    return accuracies


def days(models=None):
    """Each cell is the points lost with the cleaning and, in brackets, without it."""
    models = models.split(",") if models else list(MODELS)
    memory = Path("days.json")
    known = json.loads(memory.read_text()) if memory.exists() else {}
    clean = {}
    for cleaning, options in CLEANING.items():
        if not Path(f"{cleaning}.h5").exists():
            pada("preprocess", REAL_DATA / "bci2b", f"{cleaning}.h5", *DAYS.split(), *options.split())
        clean[cleaning] = {model: mean_accuracy(rows(trained(cleaning, model) / "scores.csv")) for model in models}
    table = [("none: accuracy in %", *(f"{clean['with'][each]:.1f} ({clean['without'][each]:.1f})" for each in models))]
    for name in DIRT:
        lost = {}
        for cleaning in CLEANING:
            own = known.setdefault(f"{cleaning}: {name}", {})
            pending = [model for model in models if model not in own]
            if pending and (cleaning == "with" or name in ALSO_WITHOUT):
                own |= on_dirty_days(cleaning, name, pending)
                memory.write_text(json.dumps(known))
            lost[cleaning] = {model: f"{clean[cleaning][model] - own[model]:.1f}" for model in own if model in models}
        brackets = {model: f" ({value})" for model, value in lost["without"].items()}
        table.append((name, *(lost["with"][model] + brackets.get(model, "") for model in models)))
        print(*table[-1], file=sys.stderr)
    print(Table(("dirt", *models), table).markdown())


def caps():
    """pada-plus with a fifth of the channels struck."""
    table = []
    for name, options in CAPS.items():
        for cleaning in CLEANING:
            data = f"{name}-{cleaning}"
            if not Path(f"{data}.h5").exists():
                pada("preprocess", REAL_DATA / name, f"{data}.h5", *options.split(), *CLEANING[cleaning].split())
            run = trained(data, "pada-plus")
            if not (run / "noise.csv").exists():
                pada("noise-test", run, "--kind", ",".join(KINDS), "--levels", "0.2")
            clean = mean_accuracy(rows(run / "scores.csv"))
            noisy = rows(run / "noise.csv")
            lost = [clean - mean_accuracy(row for row in noisy if row["kind"] == kind) for kind in KINDS]
            table.append((name, cleaning, *(f"{value:.1f}" for value in (clean, *lost))))
    print(Table(("data", "cleaning", "clean %", *KINDS), table).markdown())


def edges():
    """The RMS error in % of trials that were filtered after cutting, against those filtered before."""
    table = []
    for name in ("physionet64", "openbci"):
        raw = mne.io.read_raw(min((REAL_DATA / name).rglob("*.edf")), verbose="error")
        signals, rate = raw.get_data(), round(raw.info["sfreq"])
        starts = rate * np.arange(10, 110, 5)
        trials = np.array([signals[:, start : start + 4 * rate] for start in starts])
        np.savez("cut.npz", X=trials, y=np.arange(len(starts)) % 2, sfreq=rate)
        whole = zero_phase(design_filter((0.5, 45.0), (), rate), signals)
        expected = np.array([whole[:, start : start + 4 * rate] for start in starts])
        errors = []
        for choice in ("true", "false"):
            options = (
                f"--overwrite --no-ica --sfreq {rate} {WITHOUT.replace('extrapolate=false', f'extrapolate={choice}')}"
            )
            pada("preprocess", "cut.npz", "cut.h5", *options.split())
            errors.append(f"{100 * (fold('cut.h5').signals - expected).std() / expected.std():.0f}")
        table.append((name, *errors))
    print(Table(("data", "extrapolated", "not"), table).markdown())


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    os.chdir(sys.argv[1])
    {"days": days, "caps": caps, "edges": edges}[sys.argv[2]](*sys.argv[3:])
