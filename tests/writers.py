"""Writers for formats that no library writes, from their published layouts. Signals are in microvolts."""

import struct
from pathlib import Path

import numpy as np
from scipy.io import savemat


def write_cnt(path, signals, names, sfreq, cues, bits, patient=b"", counted=None, step=0.05, **oddities):
    """Neuroscan. `counted` is the sample count that the header claims; `step` is microvolts per unit.

    `filler` is bytes before the event table, `block` the samples of a channel that lie together, and `flags` further
    events as (seconds, byte).
    """
    filler = oddities.get("filler", b"")
    block = oddities.get("block", 1)
    n_channels, n_samples = signals.shape
    start, frame = 900 + 75 * n_channels, n_channels * bits // 8
    header = bytearray(start)
    header[:11] = b"Version 3.0"
    header[121 : 121 + len(patient)] = patient
    header[225:243] = b"03/14/21\0\00012:30:00"
    struct.pack_into("<H", header, 370, n_channels)
    struct.pack_into("<H", header, 376, sfreq)
    struct.pack_into("<i", header, 864, n_samples if counted is None else counted)
    struct.pack_into("<I", header, 886, start + frame * n_samples + len(filler))
    struct.pack_into("<i", header, 894, 1 if block == 1 else block * bits // 8)
    for index, name in enumerate(names):
        at = 900 + 75 * index
        header[at : at + len(name)] = name.encode()
        struct.pack_into("<f", header, at + 59, 204.8)
        struct.pack_into("<f", header, at + 71, step)
    # An event's offset points just past the frame of its sample.
    entries = [(onset, int(code), 0) for onset, code in cues] + [
        (at, 0, flag) for at, flag in oddities.get("flags", [])
    ]
    events = b"".join(
        struct.pack("<HBBI11x", code, 0, flag, start + frame * (round(onset * sfreq) + 1))
        for onset, code, flag in sorted(entries)
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("wb") as file:
        file.write(header)
        for first in range(0, n_samples, 50_000):
            blocks = signals[:, first : first + 50_000].reshape(n_channels, -1, block).transpose(1, 0, 2)
            file.write(np.rint(blocks / step).astype(f"<i{bits // 8}").tobytes())
        file.write(filler + struct.pack("<BII", 2, len(events), 0) + events)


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


def write_plain_edf(path, names, digits, sfreq, bits, physical=None):
    """EDF or BDF without annotations. A step of `digits` is a microvolt, unless `physical` gives the range."""
    count = len(names)
    digital = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    fields = [(80, ["X", "X"]), (8, ["01.01.20", "00.00.00", 256 * (count + 1)]), (44, [""])]
    fields += [(8, [digits.shape[1] // sfreq, 1]), (4, [count]), (16, names), (80, [""] * count)]
    fields += [(8, [value] * count) for value in ("uV", *(physical or digital), *digital)]
    fields += [(80, [""] * count), (8, [sfreq] * count), (32, [""] * count)]
    header = "".join(str(value).ljust(width) for width, values in fields for value in values).encode()
    records = np.rint(digits).astype("<i4").reshape(count, -1, sfreq).transpose(1, 0, 2).copy()
    body = records.view("u1").reshape(-1, 4)[:, : bits // 8].tobytes()
    Path(path).write_bytes((b"\xffBIOSEMI" if bits == 24 else b"0       ") + header + body)


def write_streams(path, *streams):
    """XDF. Each stream is (name, type, stated rate, channel names, time stamps, rows of numbers or of strings)."""

    def chunk(tag, body):
        return struct.pack("<BIH", 4, len(body) + 2, tag) + body

    content = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    for number, (name, kind, rate, names, stamps, rows) in enumerate(streams, 1):
        if isinstance(rows, list):
            form = "string"
            values = [b"".join(bytes([1, len(text)]) + text.encode() for text in row) for row in rows]
        else:
            form = rows.dtype.name
            values = [row.tobytes() for row in rows]
        labels = "".join(f"<channel><label>{label}</label></channel>" for label in names)
        about = (
            f"<info><name>{name}</name><type>{kind}</type><channel_count>{len(names)}</channel_count>"
            f"<nominal_srate>{rate}</nominal_srate><channel_format>{form}</channel_format>"
            f"<desc><channels>{labels}</channels></desc></info>"
        )
        samples = [struct.pack("<Bd", 8, 1000 + stamp) + row for stamp, row in zip(stamps, values, strict=True)]
        identity = struct.pack("<I", number)
        content += chunk(2, identity + about.encode())
        content += chunk(3, identity + struct.pack("<BI", 4, len(samples)) + b"".join(samples))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


def write_xdf(path, signals, names, sfreq, cues, drift=1.0002, lost=()):
    kept = np.delete(np.arange(signals.shape[1]), list(lost))
    eeg = ("EEG", "EEG", sfreq, names, kept / sfreq * drift, signals.T[kept].astype("<f4"))
    markers = ("Markers", "Markers", 0, ["marker"], [at * drift for at, _ in cues], [[name] for _, name in cues])
    write_streams(path, eeg, markers)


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
