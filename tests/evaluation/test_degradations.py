import numpy as np
import pytest
from scipy import signal

from padacli.errors import PadaError
from padacli.evaluation.channel_faults import CHANNEL_FAULTS
from padacli.evaluation.degradations import KINDS, Scene
from padacli.signals.positions import STEP, known_positions
from padacli.signals.trials import Trials
from tests.helpers import NAMES, rows

ZEROS = np.zeros((60, 16, 1000), np.float32)


def degraded(kind, level, trials=ZEROS, channels=NAMES, std=None):
    scene = Scene(trials, channels, np.ones(len(channels)) if std is None else std, 250, lambda: (8, 30), 60)
    return KINDS[kind](scene, np.random.default_rng(0))(level)


def power(noise, low, high):
    hz, density = signal.periodogram(noise, 250)
    return density[..., (hz >= low) & (hz < high)].sum() / density.sum()


@pytest.mark.parametrize("kind", KINDS)
def test_level_zero_changes_nothing(kind):
    trials = np.random.default_rng(1).standard_normal((3, 16, 100), np.float32)
    np.testing.assert_allclose(degraded(kind, 0, trials), trials, atol=1e-5)
    assert degraded(kind, 0.5, trials).dtype == np.float32


@pytest.mark.parametrize(
    ("kind", "band", "share"),
    [("white", (0, 25), 0.2), ("in-band", (7, 31), 1), ("mains", (59, 61), 1), ("pink", (10, 20), 0.102)],
)
def test_a_level_is_the_deviation_of_added_noise(kind, band, share):
    noise = degraded(kind, 0.3)
    assert noise.std() == pytest.approx(0.3, rel=0.01) and power(noise, *band) == pytest.approx(share, abs=0.01)


def test_blinks_are_frontal_and_muscle_is_temporal_fast_and_brief():
    peaks = dict(zip(NAMES, degraded("blink", 0.5).max(2).mean(0), strict=True))
    assert peaks["Fp1"] == pytest.approx(5) and peaks["Fp1"] > peaks["Fz"] > peaks["Cz"] > peaks["Oz"]
    muscle = degraded("muscle", 0.5)
    sizes = dict(zip(NAMES, muscle.std((0, 2)), strict=True))
    assert sizes["T7"] == pytest.approx(0.5, rel=0.03) and sizes["T7"] > sizes["C3"] > sizes["Cz"]
    assert power(muscle, 18, 126) > 0.98 and (muscle != 0).mean() == pytest.approx(0.25, abs=0.01)
    with pytest.raises(PadaError, match="10-20 names"):
        degraded("blink", 1, channels=[f"E{n}" for n in range(16)])


@pytest.mark.parametrize(("kind", "count"), [("channel-loss", 3), ("bad-channel", 3), ("pops", 3), ("bridge", 4)])
def test_faults_strike_a_nested_share_of_the_channels(kind, count):
    X = np.random.default_rng(0).standard_normal((2, 16, 200), np.float32)
    struck = CHANNEL_FAULTS[kind](Trials(X, NAMES, 100.0, (1.0, 40.0)), np.random.default_rng(1))
    fewer, more = ((struck(level) != X).any((0, 2)) for level in (0.2, 0.5))
    assert fewer.sum() == count and more.sum() == 8 and (more >= fewer).all()


def test_a_shifted_cap_samples_the_field_a_step_away():
    offsets, std = known_positions(NAMES)[1], np.linspace(1, 3, 16)
    fields = (offsets / std[:, None]).astype(np.float32)[None]  # two "samples": the x and the y of each electrode
    moved = (degraded("channel-shift", 0.5, fields, std=std)[0] * std[:, None] - offsets)[NAMES.index("Cz")]
    assert np.linalg.norm(moved) == pytest.approx(0.5 * STEP, rel=0.1)


def test_kinds_accumulate(pada, dataset):
    pada("train", dataset, "--model", "ts-lr")
    for kind in ("white,pink", ",".join([*KINDS, "channel-loss"])):
        pada("noise-test", "--kind", kind, "--repeats", "2")
    pada("noise-test", "--kind", "white", "--repeats", "2", "--levels", "0.5,1")
    assert len(rows("runs/ts-lr/noise.csv")) == 3 * 2 * (8 * 3 + 1)
    assert "did you mean 'blink'" in pada("noise-test", "--kind", "blinks", status=2).err
