"""Text recordings as each program saves them. Signals are (channels, samples) in µV; cues are (seconds, code)."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

UNIX = 1_700_000_000.0


def marker_column(length, sfreq, cues, rest="0", seconds=0.0):
    column = [rest] * length
    for onset, code in cues:
        start = round(onset * sfreq)
        width = max(1, round(seconds * sfreq))
        column[start : start + width] = [code] * width
    return column[:length]


def in_bursts(length, sfreq, burst=30):
    """Seconds, stamped as each burst arrives over Bluetooth."""
    ticks = np.arange(length)
    delays = np.random.default_rng(0).uniform(0, 0.03, length // burst + 1)
    return (ticks // burst + 1) * burst / sfreq + delays[ticks // burst] + ticks % burst * 2e-5


def write_columns(path, columns, above="", separator=",", titled=True):
    """`columns` is a list of (title, values); a lone value fills its column."""
    length = max(len(values) for _, values in columns if not isinstance(values, str | int))
    cells = [[str(values)] * length if isinstance(values, str | int) else _texts(values) for _, values in columns]
    lines = [separator.join(title for title, _ in columns)] * titled + [*map(separator.join, zip(*cells, strict=True))]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(above + "\n".join(lines) + "\n", encoding="utf-8")


def _texts(values):
    values = np.asarray(values)
    return [f"{value:.5f}" for value in values.tolist()] if values.dtype.kind == "f" else values.astype(str).tolist()


def _dates(seconds):
    start = datetime(2024, 3, 1, 23, 59, 50)
    return [(start + timedelta(seconds=at)).isoformat(" ", "milliseconds") for at in seconds.tolist()]


def plain(path, signals, names, sfreq, cues):
    length = signals.shape[1]
    columns = [("time", np.arange(length) / sfreq), *zip(names, signals, strict=True)]
    write_columns(path, [*columns, ("marker", marker_column(length, sfreq, cues))])


def label_per_row(path, signals, names, sfreq, cues):
    labels = marker_column(signals.shape[1], sfreq, cues, rest="rest", seconds=1)
    write_columns(path, [*zip(names, signals, strict=True), ("Label", labels)], f"# Sampling rate: {sfreq} Hz\n", "\t")


def muse_lsl(path, signals, names, sfreq, cues):
    length = signals.shape[1]
    columns = [("timestamps", (UNIX + np.arange(length) / sfreq / 1.0001).round(3)), *zip(names, signals, strict=True)]
    markers = marker_column(length, sfreq, cues)
    write_columns(path, [*columns, ("Right AUX", signals[0][::-1]), ("Marker0", markers)])


def mind_monitor(path, signals, names, sfreq, cues):
    dates = _dates(in_bursts(signals.shape[1], sfreq, 12))
    columns = [("TimeStamp", dates), *((f"Alpha_{name}", row**2) for name, row in zip(names, signals, strict=True))]
    columns += [(f"RAW_{name}", row + 800) for name, row in zip(names, signals, strict=True)]
    write_columns(path, [*columns, ("Gyro_X", signals[0]), ("HeadBandOn", 1), ("Battery", 80)])
    lines = Path(path).read_text().splitlines()
    lines[0] += ",Elements"
    for onset, text in reversed([(0, "/muse/event/connected Muse-1"), *cues]):
        sample = round(onset * sfreq)
        lines.insert(sample + 1, dates[sample] + "," * lines[0].count(",") + text)
    Path(path).write_text("\n".join(lines))


def openbci_5(path, signals, names, sfreq, cues):
    length = signals.shape[1]
    times = in_bursts(length, sfreq)
    columns = [("Sample Index", np.arange(length) % 256 * 1.0)]
    columns += [(f"EXG Channel {index}", row) for index, row in enumerate(signals)]
    columns += [("Accel Channel 0", signals[0] / 100), ("Other", 192), ("Other", 0), ("Analog Channel 0", 0)]
    columns += [("Timestamp", UNIX + times), ("Marker Channel", np.array(marker_column(length, sfreq, cues), float))]
    above = f"%OpenBCI Raw EXG Data\n%Number of channels = {len(signals)}\n%Sample Rate = {sfreq} Hz\n%Board = Cyton\n"
    write_columns(path, [*columns, ("Timestamp (Formatted)", _dates(times))], above, ", ")


def openbci_4(path, signals, names, sfreq, cues):
    """Its markers are in the first of the other inputs."""
    length = signals.shape[1]
    times = in_bursts(length, sfreq)
    columns = [np.arange(length) % 256, *signals, marker_column(length, sfreq, cues), 0, 0]
    columns += [[date[11:] for date in _dates(times)], (1000 * (UNIX + times)).astype(int)]
    above = f"%OpenBCI Raw EEG Data\n%Number of channels = {len(signals)}\n%Sample Rate = {sfreq}.0 Hz\n"
    above += "%Other Columns = EEG data in microvolts followed by Accel Data (in G) interleaved with Aux Data\n"
    write_columns(path, [("", column) for column in columns], above, ", ", titled=False)


def brainflow(path, signals, names, sfreq, cues):
    """A Cyton, which has 8 channels."""
    length = signals.shape[1]
    columns = [np.arange(length) % 256 * 1.0, *signals, *signals[:3] / 100, *[0] * 10]
    columns += [UNIX + in_bursts(length, sfreq), np.array(marker_column(length, sfreq, cues), float)]
    write_columns(path, [("", column) for column in columns], separator="\t", titled=False)


def unicorn(path, signals, names, sfreq, cues):
    length = signals.shape[1]
    columns = [(f"EEG {index}", row) for index, row in enumerate(signals, 1)]
    columns += [(f"{sensor} {axis}", signals[0] / 9) for sensor in ("Accelerometer", "Gyroscope") for axis in "XYZ"]
    columns += [("Battery Level", 93), ("Counter", 7 + np.arange(length)), ("Validation Indicator", 1)]
    write_columns(path, [*columns, ("Trigger", marker_column(length, sfreq, cues, seconds=0.02))])


def emotiv(path, signals, names, sfreq, cues):
    length = signals.shape[1]
    columns = [("Timestamp", UNIX + np.arange(length) / sfreq), ("EEG.Counter", np.arange(length) % sfreq)]
    columns += [
        ("EEG.Interpolated", 0),
        *((f"EEG.{name}", row + 4200) for name, row in zip(names, signals, strict=True)),
    ]
    numbers = [(onset, str(index)) for index, (onset, _) in enumerate(cues, 1)]
    columns += [("EEG.RawCq", 500), ("EEG.Battery", 4), ("MarkerIndex", marker_column(length, sfreq, numbers, ""))]
    columns += [("MarkerType", marker_column(length, sfreq, [(onset, "1") for onset, _ in cues], ""))]
    columns += [("MarkerValueInt", marker_column(length, sfreq, cues, "")), ("EEG.MarkerHardware", 0)]
    columns += [(f"CQ.{name}", 4) for name in names]
    above = f"title:a, start timestamp:{UNIX}, headset type:EPOCX, sampling rate:eeg_{sfreq};mot_32, samples:{length}\n"
    write_columns(path, columns, above)


def emotiv_testbench(path, signals, names, sfreq, cues):
    length = signals.shape[1]
    columns = [np.arange(length) % 129, 0, *signals + 4200, 500, 1650, marker_column(length, sfreq, cues), 0]
    above = f"title:a, recorded:01.03.24 12.00.00, sampling:{sfreq}, subject:b, "
    above += (
        f"labels:COUNTER INTERPOLATED {' '.join(names)} RAW_CQ GYROX MARKER SYNC , chan:{len(columns)}, units:emotiv\n"
    )
    write_columns(path, [("", column) for column in columns], above, ", ", titled=False)


def openvibe(path, signals, names, sfreq, cues):
    """Each event is written a few rows late, together with another."""
    ticks = np.arange(signals.shape[1])
    columns = [(f"Time:{sfreq}Hz", ticks / sfreq), ("Epoch", ticks // 32), *zip(names, signals, strict=True)]
    for title, text in (("Id", "{code}:33282"), ("Date", "{at:.10f}:{at:.10f}"), ("Duration", "0:0")):
        late = [(onset + 0.02, text.format(code=code, at=onset)) for onset, code in cues]
        columns.append((f"Event {title}", marker_column(len(ticks), sfreq, late, "")))
    write_columns(path, columns)


# Each with whether it names its channels.
PROGRAMS = {
    plain: True,
    label_per_row: True,
    muse_lsl: True,
    mind_monitor: True,
    openbci_5: False,
    openbci_4: False,
    brainflow: False,
    unicorn: False,
    emotiv: True,
    emotiv_testbench: True,
    openvibe: True,
}
