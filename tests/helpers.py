"""Reading outputs with plain h5py and csv, as a user's script would, and writing simple inputs."""

import csv
import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import h5py
import mne
import numpy as np

from padacli.recordings.simulate import POSITIONS, simulate_run, write_edf
from padacli.signals.trials import Trials, numbered_channels

COMMAND = shutil.which("pada", path=str(Path(sys.executable).parent))
REAL_DATA = Path(os.environ.get("PADA_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()
NAMES = list(POSITIONS)
AS_RECORDED = ("--no-ica", "--split", "chronological")


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def layout(path):
    with h5py.File(path) as file:
        return {subject: list(file[subject]) for subject in file}


def fold(path, subject=None, task=None, index=0):
    """One fold, by default the first. `signals` and `labels` hold both sides in time order, z-score undone."""
    with h5py.File(path) as file:
        parent = file[subject or next(iter(file))]
        parent = parent[task or next(iter(parent))]
        group = parent[str(index)]
        found = SimpleNamespace(
            classes=list(parent.attrs["classes"]),
            channels=list(group.attrs["channels"]),
            notes=json.loads(parent.attrs["notes"]),
            **{name: group[name][()] for name in ("mean", "std", "cleaning")},
            **json.loads(group["quality"].attrs["record"]),
        )
        for side in ("train", "test"):
            arrays = group[side]
            setattr(found, side, SimpleNamespace(X=arrays["X"][()], y=arrays["y"][()], ids=list(arrays["ids"].asstr())))
    ids = found.train.ids + found.test.ids
    order = sorted(range(len(ids)), key=lambda at: (ids[at].rpartition("/")[0], int(ids[at].rpartition("/")[2])))
    found.ids = [ids[at] for at in order]
    found.signals = np.concatenate([found.train.X, found.test.X])[order] * found.std[:, None] + found.mean[:, None]
    found.labels = np.concatenate([found.train.y, found.test.y])[order]
    return found


def as_trials(X, y=(), sfreq=100, band=(1, 45), channels=None, classes=None):
    classes = classes or [str(label) for label in sorted(set(y))]
    return Trials(X, channels or numbered_channels(X.shape[1]), sfreq, band, y=np.asarray(y, int), classes=classes)


def simulated_edf(path, seed=0, n_trials=8, rename=None, **options):
    made = simulate_run(seed, n_trials, **options)
    cues = [(onset, (rename or {}).get(name, name)) for onset, name in made.cues]
    write_edf(Path(path), made.brain + made.blinks, NAMES, made.sfreq, cues)
    return made


def as_raw(microvolts, names, sfreq, cues, first_samp=0):
    raw = mne.io.RawArray(microvolts * 1e-6, mne.create_info(names, sfreq, "eeg"), first_samp, verbose="error")
    return raw.set_annotations(mne.Annotations([at for at, _ in cues], 0, [name for _, name in cues]), verbose="error")


def write_fif(path, microvolts, names, sfreq, cues, first_samp=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    as_raw(microvolts, names, sfreq, cues, first_samp).save(path, fmt="double", overwrite=True, verbose="error")


def write_npz(path, n_trials=12, shape=(3, 200), seed=0, **changes):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    arrays = {
        "X": np.random.default_rng(seed).standard_normal((n_trials, *shape)),
        "y": np.arange(n_trials) % 2,
        "sfreq": 100.0,
    }
    np.savez(path, **{name: value for name, value in (arrays | changes).items() if value is not None})


def files_in(folder="."):
    return sorted(path.as_posix() for path in Path(folder).rglob("*") if path.is_file())
