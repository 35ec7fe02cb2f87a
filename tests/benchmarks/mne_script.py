"""The peer for `pada preprocess`: the same work on PhysioNet's files as a plain MNE script.

python -m tests.benchmarks.mne_script RAW OUT_FOLDER
"""

import sys
from pathlib import Path

import mne
import numpy as np

mne.set_log_level("error")
BUTTERWORTH = {"method": "iir", "iir_params": {"order": 5, "ftype": "butter", "output": "sos"}}


def cut(raw):
    events, codes = mne.events_from_annotations(raw, {"T1": 1, "T2": 2})
    return mne.Epochs(raw, events, codes, 0, 4 - 1 / 250, baseline=None, preload=True)


def preprocess(paths, out):
    raws = [mne.io.read_raw_edf(path, preload=True) for path in paths]
    for raw in raws:
        mne.datasets.eegbci.standardize(raw)
    raw = mne.concatenate_raws(raws).filter(0.5, 45, **BUTTERWORTH).resample(250)
    epochs, high_passed = cut(raw), cut(raw.copy().filter(1, None, **BUTTERWORTH))
    labels, rng = epochs.events[:, 2], np.random.default_rng(0)
    test = np.concatenate([rng.permutation(np.flatnonzero(labels == k))[: (labels == k).sum() // 2] for k in (1, 2)])
    train = np.setdiff1d(np.arange(len(labels)), test)
    ica = mne.preprocessing.ICA(random_state=0).fit(high_passed[train])
    ica.exclude = ica.find_bads_eog(high_passed[train], ch_name=["Fp1", "Fp2"])[0]
    trials = ica.apply(epochs).get_data()
    trials = (trials - trials[train].mean((0, 2), keepdims=True)) / trials[train].std((0, 2), keepdims=True)
    np.savez(out, X=trials.astype(np.float32), y=labels, train=train, test=test)


if __name__ == "__main__":
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        for task, runs in (("hands", (4, 8, 12)), ("feet", (6, 10, 14))):
            if found := [path for run in runs for path in folder.glob(f"*R{run:02}.edf")]:
                preprocess(found, Path(sys.argv[2], f"{folder.name}-{task}.npz"))
