"""Writers for formats that no library writes, from their published layouts. Signals are in microvolts."""

import struct
from pathlib import Path

import numpy as np
from scipy.io import savemat


def write_cnt(path, signals, names, sfreq, cues, bits, patient=b"", counted=None, step=0.05):
    """Neuroscan. `counted` is the sample count that the header claims; `step` is microvolts per unit."""
    n_channels, n_samples = signals.shape
    start, frame = 900 + 75 * n_channels, n_channels * bits // 8
    header = bytearray(start)
    header[:11] = b"Version 3.0"
    header[121 : 121 + len(patient)] = patient
    header[225:243] = b"03/14/21\0\00012:30:00"
    struct.pack_into("<H", header, 370, n_channels)
    struct.pack_into("<H", header, 376, sfreq)
    struct.pack_into("<i", header, 864, n_samples if counted is None else counted)
    struct.pack_into("<I", header, 886, start + frame * n_samples)
    struct.pack_into("<i", header, 894, 1)
    for index, name in enumerate(names):
        at = 900 + 75 * index
        header[at : at + len(name)] = name.encode()
        struct.pack_into("<f", header, at + 59, 204.8)
        struct.pack_into("<f", header, at + 71, step)
    # An event's offset points just past the frame of its sample.
    events = b"".join(
        struct.pack("<HBBI11x", int(code), 0, 0, start + frame * (round(onset * sfreq) + 1)) for onset, code in cues
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("wb") as file:
        file.write(header)
        for first in range(0, n_samples, 50_000):
            file.write(np.rint(signals[:, first : first + 50_000].T / step).astype(f"<i{bits // 8}").tobytes())
        file.write(struct.pack("<BII", 2, len(events), 0) + events)


def write_gdf(path, signals, names, sfreq, cues):
    """GDF 1.25, with records of one sample."""
    n, n_samples = signals.shape
    header = (
        b"GDF 1.25" + b" " * 160 + b"2005011712000000" + struct.pack("<q44xqIII", 256 * (n + 1), n_samples, 1, sfreq, n)
    )
    header += b"".join(name.encode().ljust(16) for name in names) + b" " * 80 * n + b"uV      " * n
    header += struct.pack(f"<{2 * n}d{2 * n}q", *[-1600] * n, *[1600] * n, *[-32000] * n, *[32000] * n)
    header += b" " * 80 * n + struct.pack(f"<{2 * n}i", *[1] * n, *[3] * n) + bytes(32 * n)
    positions, codes = [round(onset * sfreq) + 1 for onset, _ in cues], [int(code) for _, code in cues]
    events = (
        b"\x01"
        + sfreq.to_bytes(3, "little")
        + struct.pack(f"<I{len(cues)}I{len(cues)}H", len(cues), *positions, *codes)
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(header + np.rint(signals.T * 20).astype("<i2").tobytes() + events)


def write_xdf(path, signals, names, sfreq, cues, clock=1000.0, drift=1.0002, lost=()):
    def chunk(tag, body):
        return struct.pack("<BIH", 4, len(body) + 2, tag) + body

    def stream(number, kind, count, rate, form, description, samples):
        about = (
            f"<info><name>{kind}</name><type>{kind}</type><channel_count>{count}</channel_count>"
            f"<nominal_srate>{rate}</nominal_srate><channel_format>{form}</channel_format><desc>{description}</desc></info>"
        )
        body = b"".join(struct.pack("<Bd", 8, clock + time * drift) + values for time, values in samples)
        identity = struct.pack("<I", number)
        return chunk(2, identity + about.encode()) + chunk(3, identity + struct.pack("<BI", 4, len(samples)) + body)

    labels = "<channels>" + "".join(f"<channel><label>{name}</label></channel>" for name in names) + "</channels>"
    eeg = [(index / sfreq, frame.astype("<f4").tobytes()) for index, frame in enumerate(signals.T) if index not in lost]
    markers = [(onset, struct.pack("<BB", 1, len(name)) + name.encode()) for onset, name in cues]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(
        b"XDF:"
        + chunk(1, b"<info><version>1.0</version></info>")
        + stream(1, "EEG", len(names), sfreq, "float32", labels, eeg)
        + stream(2, "Markers", 1, 0, "string", "", markers)
    )


def write_bnci_mat(path, runs):
    """BCI IV 2a as MOABB downloads it. Each run is (signals, trial starts in samples, labels 1-4)."""
    classes = np.array(["left hand", "right hand", "feet", "tongue"], object)
    data = np.empty(len(runs), object)
    for index, (signals, starts, labels) in enumerate(runs):
        data[index] = {
            "X": signals.T,
            "trial": np.array(starts) + 1,
            "y": np.array(labels),
            "fs": 250,
            "classes": classes,
            "gender": "female",
            "age": 22,
            "artifacts": np.zeros(len(labels), int),
        }
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {"data": data})
