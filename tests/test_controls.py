import shutil
from pathlib import Path

import numpy as np
import pytest

from padacli.recordings.simulate import simulate_run, write_edf
from tests.helpers import NAMES, rows, write_npz

QUICK = ("--models", "ts-lr", "--controls", "--set", "levels=0", "--set", "sfreq=100", "--set", "ica=false")


def verdicts(out="out"):
    return {row["control"]: row["verdict"] for row in rows(f"{out}/runs/ts-lr/controls.csv")}


def confounded(channel, start, stop, wave, names=NAMES):
    """Left-hand trials get `wave` on the channel, between those seconds from the cue."""
    for subject in (1, 2):
        made = simulate_run(subject, 40)
        signals, times = made.brain.copy(), np.arange(made.brain.shape[1]) / made.sfreq
        for onset in (onset for onset, name in made.cues if name == "left_hand"):
            inside = (times >= onset + start) & (times < onset + stop)
            signals[NAMES.index(channel), inside] += wave(times[inside])
        write_edf(Path(f"raw/S{subject}.edf"), signals, names, made.sfreq, made.cues)


def test_a_cohort_with_only_a_sensorimotor_rhythm_passes(pada, cohort):
    shown = pada("run", "demo", cohort, "out", *QUICK).out
    assert verdicts() == {"shuffled-labels": "passed", "eyes": "passed", "before-cue": "passed"}
    assert float(rows("out/runs/ts-lr/controls.csv")[0]["study_score"]) > 0.8
    assert shown.count("passed") == 3 and "eyes: passed" in Path("out/report.html").read_text("utf-8")
    assert "report.html: up to date" in pada("run", "demo", cohort, "out", *QUICK).out


def test_glances_are_flagged_unless_the_band_leaves_them_out(pada):
    confounded("F7", 0.5, 1.5, lambda times: 40)
    pada("run", "demo", "raw", "out", *QUICK, "--set", "band=0.5,35")
    assert verdicts()["eyes"] == "flagged" and verdicts()["shuffled-labels"] == "passed"
    assert "Do not report it as motor imagery" in Path("out/report.html").read_text("utf-8")
    pada("run", "demo", "raw", "out", *QUICK, "--set", "band=8,30")
    assert verdicts()["eyes"] == "filtered out"


def test_glances_in_a_bipolar_eye_channel_are_flagged_in_a_cohort(pada):
    confounded("Oz", 0.5, 1.5, lambda times: 40, [*NAMES[:-1], "HEOG"])
    pada("run", "demo", "raw", "out", *QUICK, "--set", "protocol=cohort")
    assert rows("out/runs/ts-lr-cohort/controls.csv")[1]["verdict"] == "flagged"


def test_a_class_that_shows_before_the_cue_is_flagged(pada):
    confounded("Oz", -1.5, -0.5, lambda times: 30 * np.sin(2 * np.pi * 20 * times))
    pada("run", "demo", "raw", "out", *QUICK)
    assert verdicts() == {"shuffled-labels": "passed", "eyes": "passed", "before-cue": "flagged"}


def test_a_chain_that_leaks_is_flagged(pada, cohort, monkeypatch):
    from padacli.storage.dataset import Dataset

    monkeypatch.setattr(Dataset, "trials", lambda self, key, side, read=Dataset.trials: read(self, key, "train"))
    pada("run", "demo", cohort, "out", *QUICK, "--jobs", "1")
    assert verdicts()["shuffled-labels"] == "flagged"


def test_a_control_that_the_data_cannot_give_says_why(pada):
    write_npz("raw/S1.npz", 40, ch_names=["C3", "Cz", "C4"])
    Path("study.yaml").write_text("controls: true")
    shown = pada("run", "study.yaml", "raw", "out", "--models", "ts-lr").out
    assert verdicts() == {"shuffled-labels": "passed", "eyes": "not run", "before-cue": "not run"}
    assert "has no eye channel" in shown


@pytest.mark.parametrize(("band", "verdict"), [("0.5,35", "flagged"), ("8,30", "filtered out")])
@pytest.mark.slow
def test_physionet(pada, real, band, verdict):
    for subject in sorted(path for path in (real / "physionet16").iterdir() if path.is_dir())[:16]:
        shutil.copytree(subject, Path("raw", subject.name), copy_function=lambda old, new: Path(new).symlink_to(old))
    Path("study.yaml").write_text(f"band: {band}")
    pada("run", "study.yaml", "raw", "out", *QUICK)
    assert verdicts()["eyes"] == verdict
