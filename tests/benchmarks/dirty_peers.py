"""The repair beside pyprep and autoreject, on the same dirty recordings and before the same decoder.

    pip install pyprep autoreject
    python -m tests.benchmarks.dirty_peers WORK

Each subject's last run is the test run, and a fifth of its channels are spoilt in each of four ways.
The decoder is pada-plus, trained without any repair. Only the cleaning is timed, with its fitting.
"""

import os
import sys
import time
import warnings
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import mne
import numpy as np
from autoreject import AutoReject
from pyprep import NoisyChannels

import padacli
from padacli.recordings.from_mne import from_raw
from padacli.report.plain_tables import Table
from padacli.signals.channels import standard_name
from padacli.signals.positions import known_positions
from padacli.signals.trials import concatenate
from padacli.steps.epoching import Epoching
from padacli.steps.mains import Mains
from padacli.steps.repair import Repair
from tests.benchmarks.accuracy import pada
from tests.benchmarks.dirty import CAPS, WITHOUT, trained
from tests.helpers import REAL_DATA

MOST_SUBJECTS = 6
FAULTS = ("dead", "noisy", "pops", "bridged")
CLEANERS = ("none", "pada", "pyprep", "autoreject")


def read(path):
    raw = mne.io.read_raw(path, preload=True)
    return raw.rename_channels(standard_name).set_montage("standard_1005")


def spoilt(raw, fault, rng):
    X = raw.get_data()
    struck = rng.permutation(len(X))[: round(len(X) / 5)]
    if fault == "dead":
        X[struck] = 0
    if fault == "noisy":
        X[struck] += 10 * X[struck].std(1, keepdims=True) * rng.standard_normal(X[struck].shape)
    if fault == "pops":
        for row in struck:
            since = np.mod(raw.times + rng.uniform(0, 7), 7)  # one every 7 s
            X[row] += 200 * X[row].std() * np.exp(-since / 0.2)
    if fault == "bridged":
        places = known_positions(raw.ch_names)[1]
        group = np.argsort(np.linalg.norm(places - places[struck[0]], axis=1))[: len(struck)]
        X[group] = X[group].mean(0)
    return mne.io.RawArray(X, raw.info).set_annotations(raw.annotations)


def with_pyprep(raw):
    finder = NoisyChannels(raw, random_state=0)
    with suppress(OSError):  # too few good channels for RANSAC, which runs last
        finder.find_all_bads(ransac=True)
    cleaned = raw.copy()
    cleaned.info["bads"] = finder.get_bads()
    return cleaned.interpolate_bads()


def as_epochs(trials):
    info = mne.create_info(trials.channels, trials.sfreq, "eeg").set_montage("standard_1005")
    return mne.EpochsArray(trials.X.astype(float), info)


def with_autoreject(fitted, trials):
    """A trial that it would drop is scored as it is."""
    cleaned, log = fitted.transform(as_epochs(trials), return_log=True)
    X = trials.X.copy()
    X[~log.bad_epochs] = cleaned.get_data()
    return trials.with_samples(X)


def measure(model, paths, seed, accuracies, seconds):
    @contextmanager
    def timed(name):
        start = time.process_time()
        yield
        seconds[name] += time.process_time() - start

    epoching = model.decoder.step(Epoching)
    *earlier, last = map(read, paths)
    train = concatenate([epoching.transform(from_raw(raw)) for raw in earlier])
    with timed("pada fit"):
        repair = Repair().fit(Mains().transform(train))
    with timed("autoreject fit"):
        # Told to interpolate enough channels, which it could not learn from clean trials, and to keep the trials.
        rejecting = AutoReject([4], [1.0], random_state=0, verbose=False).fit(as_epochs(train))
    for fault in FAULTS:
        raw = spoilt(last, fault, np.random.default_rng([seed, FAULTS.index(fault)]))
        cleaned = {"none": epoching.transform(from_raw(raw))}
        with timed("pada"):
            cleaned["pada"] = repair.transform(Mains().transform(cleaned["none"]))
        with timed("pyprep"):
            interpolated = with_pyprep(raw)
        cleaned["pyprep"] = epoching.transform(from_raw(interpolated))
        with timed("autoreject"):
            cleaned["autoreject"] = with_autoreject(rejecting, cleaned["none"])
        for name, trials in cleaned.items():
            predicted = model.decoder.after(Epoching).probabilities(trials).argmax(1)
            accuracies[name, fault].append(np.mean(predicted == trials.y))


def main():
    table = []
    for name, options in CAPS.items():
        folders = sorted(path for path in (REAL_DATA / name).iterdir() if path.is_dir())[:MOST_SUBJECTS]
        data = f"{name}-peers"
        if not Path(f"{data}.h5").exists():
            chosen = ("--split", "run", "--no-ica", "--subjects", ",".join(folder.name for folder in folders))
            pada("preprocess", REAL_DATA / name, f"{data}.h5", *options.split(), *WITHOUT.split(), *chosen)
        run = padacli.load_run(trained(data, "pada-plus"))
        accuracies, seconds = defaultdict(list), defaultdict(float)
        for seed, folder in enumerate(folders):
            measure(run.model(folder.name), sorted(folder.glob("*.edf")), seed, accuracies, seconds)
        for cleaner in CLEANERS:
            means = [100 * np.mean(accuracies[cleaner, fault]) for fault in FAULTS]
            taken = (seconds[f"{cleaner} fit"] + seconds[cleaner] / len(FAULTS)) / len(folders)
            table.append((name, cleaner, *(f"{mean:.1f}" for mean in (*means, np.mean(means))), f"{taken:.3f}"))
    print(Table(("data", "cleaning", *FAULTS, "mean", "s per subject"), table).markdown())


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    os.chdir(sys.argv[1])
    mne.set_log_level("error")
    warnings.simplefilter("ignore")
    main()
