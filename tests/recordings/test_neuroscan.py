from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padacli.errors import PadaError
from padacli.recordings.readers.neuroscan import read_neuroscan
from padacli.recordings.simulate import simulate_run, write_edf
from tests.helpers import as_raw, files_in, fold
from tests.writers import write_cnt

SCALP = (
    "FP1 FPZ FP2 AF3 AF4 F7 F5 F3 F1 FZ F2 F4 F6 F8 FT7 FC5 FC3 FC1 FC2 FC4 FC6 FT8 T7 C5 C3 C1 CZ C2 C4 C6 T8 "
    "TP7 CP5 CP3 CP1 CPZ CP2 CP4 CP6 TP8 P7 P5 P3 P1 PZ P2 P4 P6 P8 PO7 PO5 PO3 POZ PO4 PO6 PO8 O1 OZ O2 IZ"
).split()
ELECTRODES = [*SCALP, "FCZ", "M1", "M2", "CB1", "CB2", "VEO", "HEO", "EKG", "EMG"]
NAME = "张伟"


def neuroscan_subject(seed=0, n_trials=12, sfreq=1000):
    made, rng = simulate_run(seed, n_trials, sfreq), np.random.default_rng(seed)
    signals = rng.normal(0, 0.4, (69, 16)) @ made.brain + rng.normal(0, 2, (69, made.brain.shape[1]))
    signals[:60] += np.outer(np.exp(-np.arange(60) / 8), made.blinks[0])
    signals[ELECTRODES.index("VEO")] += 2 * made.blinks[0]
    signals[ELECTRODES.index("FCZ")] = 0
    # Each cue lies halfway between two output samples, where rounding twice would show.
    return signals, [(onset + 0.0021, "12"[name == "right_hand"]) for onset, name in made.cues]


@pytest.mark.filterwarnings("ignore")
def test_one_subject_in_five_formats_gives_the_same_trials_and_no_name(pada):
    signals, cues = neuroscan_subject()
    for bits, counted in ((16, 0), (32, signals.shape[1] // 2)):
        write_cnt(
            f"cnt{bits}/S1.cnt",
            signals,
            ELECTRODES,
            1000,
            cues,
            bits,
            NAME.encode("gbk"),
            counted,
            0.05 if bits == 16 else 0.001,
        )
    write_edf(Path("edf/S1.edf"), signals, ELECTRODES, 1000, cues)
    content = Path("edf/S1.edf").read_bytes()
    Path("edf/S1.edf").write_bytes(content[:8] + f"X M 14-MAR-2001 {NAME}".encode().ljust(80) + content[88:])
    raw = as_raw(signals, ELECTRODES, 1000, cues)
    raw.info["subject_info"] = {"last_name": "Zhang", "first_name": "Wei"}
    for folder in ("vhdr", "fif"):
        Path(folder).mkdir()
    raw.export("vhdr/S1.vhdr", verbose="error")
    raw.save("fif/S1_raw.fif", verbose="error")
    originals = {path: Path(path).read_bytes() for path in files_in()}

    shown = ""
    for route in ("fif", "cnt16", "cnt32", "edf", "vhdr"):
        shown += (
            pada("inspect", route).out + pada("preprocess", route, f"out/{route}.h5", "--events", "left=1,right=2").out
        )
        found, expected = fold(f"out/{route}.h5"), fold("out/fif.h5")
        assert [name.upper() for name in found.channels] == SCALP and found.left_out["FCz"] == "flat"
        assert found.ica_note == "ICA against VEO, HEO" and found.ica_removed
        assert found.ids == expected.ids and len(found.ids) == 12
        np.testing.assert_allclose(found.signals * 1e6, expected.signals * 1e6, atol=0.1)
        pada("train", f"out/{route}.h5", "--epochs", "1", "--out", f"out/runs/{route}")
        pada("quality", f"out/{route}.h5", "--out", f"out/{route}.html")
    assert "32-bit" in fold("out/cnt32.h5").notes[0] and "16-bit" in fold("out/cnt16.h5").notes[0]
    pada("evaluate", "out/runs")
    everything = shown.encode() + b"".join(Path(path).read_bytes() for path in files_in("out"))
    for private in (NAME.encode(), b"\0" + NAME.encode("gbk"), b"Zhang", b"MAR-2001", b"03/14/21"):
        assert private not in everything
    assert originals == {path: Path(path).read_bytes() for path in originals}


@pytest.fixture(scope="module")
def cnt(tmp_path_factory):
    return tmp_path_factory.mktemp("cnt") / "a.cnt"


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from([(16, 0.05), (16, 1), (32, 1), (32, 0.03), (32, 1e-3), (32, 2e-6)]),
    st.integers(2, 70),
    st.sampled_from([0, 0.9, 0.999]),
    st.sampled_from([0, 500]),
    st.booleans(),
)
def test_sample_width_is_settled_or_refused_but_never_wrong(cnt, width, n_channels, smoothness, offset, even):
    from scipy.signal import lfilter

    (bits, step), rng = width, np.random.default_rng(n_channels)
    signals = lfilter([1], [1, -smoothness], rng.standard_normal((n_channels, 2000)))
    signals = 30 * signals / signals.std() + rng.uniform(-offset, offset, (n_channels, 1))
    cue = 1.001 if even else 1.0  # on a frame of either width, or of 16-bit samples only
    write_cnt(cnt, signals, [f"E{n}" for n in range(n_channels)], 1000, [(cue, 7)], bits, step=step)
    try:
        recording = read_neuroscan(cnt, None)
    except PadaError as error:
        assert "cnt_bits" in str(error) and smoothness == 0, "only white noise, which EEG is not, may leave it unsure"
        recording = read_neuroscan(cnt, bits)
    assert recording.markers == [(round(cue * 1000), "7")]
    np.testing.assert_allclose(recording.read(range(n_channels), 0, 2000) * 1e6, signals, atol=step, rtol=1e-6)
