"""MATLAB, NumPy and BCI2000 files. Signals are (channels, samples) in µV; cues are (seconds, code '1' or '2')."""

from pathlib import Path

import h5py
import numpy as np
from scipy.io import savemat


def cells(values):
    array = np.empty(len(values), object)
    for index, value in enumerate(values):
        array[index] = value
    return array


def save_mat(path, content, version="5"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if version == "5":
        savemat(path, content, do_compression=False)
        return
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in content.items():
            _store(file, name, value)
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def _store(group, name, value):
    """As MATLAB does in version 7.3: axes reversed, text as UTF-16, and cells as references."""
    if isinstance(value, dict):
        item = group.create_group(name)
        kind = "struct"
        for key, field in value.items():
            _store(item, key, field)
    elif isinstance(value, str):
        item = group.create_dataset(name, data=np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None])
        kind = "char"
    elif np.asarray(value).dtype == object:
        pool = group.file.require_group("#refs#")
        references = [[_store(pool, str(len(pool)), cell).ref] for cell in value]
        item = group.create_dataset(name, data=references, dtype=h5py.ref_dtype)
        kind = "cell"
    else:
        item = group.create_dataset(name, data=np.atleast_2d(value).astype(float).T)
        kind = "double"
    item.attrs["MATLAB_class"] = np.bytes_(kind)
    return item


def samples_and_codes(sfreq, cues):
    return np.array([round(onset * sfreq) for onset, _ in cues]), np.array([int(code) for _, code in cues])


def per_sample(length, sfreq, cues, seconds=1):
    line = np.zeros(length, int)
    for sample, code in zip(*samples_and_codes(sfreq, cues), strict=True):
        line[sample : sample + round(seconds * sfreq)] = code
    return line


def matlab_layouts(signals, names, sfreq, cues, window=(-1, 4.5)):
    """The variables of each layout that needs no settings."""
    samples, codes = samples_and_codes(sfreq, cues)
    ticks = np.arange(round(window[0] * sfreq), round(window[1] * sfreq))
    trials = np.stack([signals[:, sample + ticks] for sample in samples])
    times = np.arange(signals.shape[1]) / sfreq
    names = cells(names)
    classes = cells(["1", "2"])
    middle = samples[len(samples) // 2] - sfreq // 2
    runs = [
        {"X": signals[:, start:stop].T, "trial": samples[within] - start + 1, "y": codes[within]}
        for start, stop, within in ((0, middle, samples < middle), (middle, None, samples >= middle))
    ]
    events = [{"type": "trigger", "sample": at + 501, "value": code} for at, code in zip(samples, codes, strict=True)]
    trip = {"label": names, "fsample": sfreq}
    return {
        "continuous": {"eeg": signals, "Fs": sfreq, "chnames": names, "marker": per_sample(len(times), sfreq, cues)},
        "cut": {"o": {"data": trials.T, "labels": codes, "srate": sfreq, "channels": names, "tmin": window[0]}},
        "bnci": {"data": cells([run | {"fs": sfreq, "classes": classes, "channels": names} for run in runs])},
        "berlin": {
            "cnt": np.rint(10 * signals.T).astype("i2"),
            "mrk": {"pos": samples + 1, "y": 2 * codes - 3},
            "nfo": {"fs": sfreq, "clab": names, "classes": classes},
        },
        "biosig": {
            "s": signals.T,
            "HDR": {"SampleRate": sfreq, "Label": names, "EVENT": {"POS": samples + 1, "TYP": codes}},
        },
        "openvibe": {
            "samples": signals.T,
            "sampleTime": times,
            "samplingFreq": sfreq,
            "channelNames": names,
            "stims": np.c_[samples / sfreq, codes, 0 * codes],
        },
        "fieldtrip-cut": {
            "data": trip | {"trial": cells(trials), "time": cells([ticks / sfreq] * len(trials)), "trialinfo": codes}
        },
        "fieldtrip-timelock": {"erp": {"label": names, "trial": trials, "time": ticks / sfreq, "trialinfo": codes}},
        "fieldtrip-continuous": {
            "data": trip | {"trial": cells([signals]), "time": cells([times]), "sampleinfo": [501, 500 + len(times)]},
            "event": cells(events),
        },
    }


def write_bci2000(path, signals, names, sfreq, states, sample_type="int16"):
    """Version 1.1. `states` maps a name to its bits and its values; they are packed from bit 3 on."""
    vector = np.zeros(signals.shape[1], np.uint64)
    lines = ["[ State Vector Definition ] "]
    bit = 3
    for name, (bits, values) in states.items():
        lines.append(f"{name} {bits} 0 {bit // 8} {bit % 8}")
        vector |= np.asarray(values, np.uint64) << np.uint64(bit)
        bit += bits
    count = len(signals)
    lines += [
        "[ Parameter Definition ] ",
        f"Source:Signal%20Properties float SamplingRate= {sfreq}Hz 256Hz 1 % // rate",
        f"Source:Signal%20Properties floatlist SourceChOffset= {count} {'7 ' * count}0 % % // offsets",
        f"Source:Signal%20Properties floatlist SourceChGain= {count} {'0.05muV ' * count}1 % % // gains",
        f"Source:Signal%20Properties list ChannelNames= {len(names)} {' '.join(names)} % % % // names",
    ]
    rest = "\r\n".join(lines) + "\r\n\r\n"
    first = f"BCI2000V= 1.1 HeaderLen= LENGTH SourceCh= {count} StatevectorLen= 8 DataFormat= {sample_type}\r\n"
    frames = np.empty(len(vector), [("samples", np.dtype(sample_type), (count,)), ("states", "<u8")])
    frames["samples"] = np.rint(signals.T / 0.05 + 7)
    frames["states"] = vector
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes((first.replace("LENGTH", f"{len(first + rest):6}") + rest).encode() + frames.tobytes())
