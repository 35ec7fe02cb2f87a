import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

from padacli.recordings.simulate import simulate_run, write_edf
from padacli.settings import SECTIONS, Settings
from padacli.settings.resolving import resolve_settings, shipped_pipelines
from tests.helpers import NAMES, fold, layout, rows, simulated_edf, write_npz


def resolved(text, *assignments, **flags):
    Path("study.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return resolve_settings(["study.yaml"], assignments, "preprocess", flags)


def test_a_whole_study(pada):
    for seed, (subject, day) in enumerate([("007", 1), ("007", 2), ("010", 1), ("010", 2), ("pilot", 1), ("007", 9)]):
        made = simulate_run(seed, 16)
        cues = [(at, str(1 + (name == "right_hand") + 2 * (n >= 8))) for n, (at, name) in enumerate(made.cues)]
        write_edf(Path(f"raw/d{day}/mi-{subject}.edf"), made.brain + made.blinks, NAMES, 160, cues)
    Path("raw/pada.yaml").write_text(
        """
preprocess:
  pattern: "d{session}/mi-{subject}.edf"
  exclude: [pilot, d9/*]
  tasks:
    hands: {left: 1, right: 2}
    feet: {left: 3, right: 4}
  channels: [c4, C3, Cz, FP1, Fp2, T3]
  split: session
  band: 8,30
  overrides:
    010:
      bad_channels: T7
      ica_remove: {hands: [1, 3]}
"""
    )
    pada("preprocess", "raw", "out.h5", "--band", "4,38")
    assert layout("out.h5") == {"007": ["feet", "hands"], "010": ["feet", "hands"]}
    plain, changed = fold("out.h5", "007", "hands"), fold("out.h5", "010", "hands")
    assert plain.channels == ["C4", "C3", "Cz", "Fp1", "Fp2", "T7"] and changed.channels == plain.channels[:-1]
    assert changed.ica_removed == [1, 3] and np.linalg.matrix_rank(changed.cleaning, 1e-6) == 3
    assert len(plain.train.y) == len(plain.test.y) == 8 and plain.test.ids[0] == "ses-2/run-1/1"
    with h5py.File("out.h5") as file:
        assert json.loads(file.attrs["settings"])["band"] == [4, 38]


def test_the_template_has_every_setting_and_means_the_defaults(pada):
    template = pada("template").out
    assert all(f"# {name}:" in template for section in SECTIONS.values() for name in section.model_fields)
    assert resolved(template) == resolved(re.sub(r"(?m)^  # ", "  ", template)) == Settings()


@pytest.mark.parametrize("name", shipped_pipelines())
def test_each_shipped_pipeline_runs(pada, name):
    for session in (1, 2, 4, 5):
        simulated_edf(f"raw/S1_ses-{session}.edf", session, 6)
    assert resolved(pada("template", name).out) == resolve_settings([name], (), "train") != Settings()
    pada("preprocess", "raw", "out.h5", "--pipeline", name, "--events", "13Hz=left_hand,17Hz=right_hand")
    pada("train", "out.h5", "--pipeline", name, "--epochs", "1")
    pada("predict", "runs", "raw/S1_ses-5.edf", "--subject", "S1")
    assert len(rows("predictions.csv")) == 6


def test_flags_outrank_set_which_outranks_the_file():
    study = "sfreq: 100\npreprocess.seed: 1\nfolds: 3\ntest_sessions: [2]"
    found = resolved(study, "sfreq=200", "seed=2", sfreq="300", split="kfold").preprocess
    assert (found.sfreq, found.seed, found.folds, found.split_kind) == (300, 2, 3, "kfold")


CLEAN = "preprocess:\n  band: [8, 30]\n  train_trials: 12\n  ica: false\n  exclude: ['007', 'no']\n"


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        "---\n# My study\n" + CLEAN + "train:\n",
        "Band: 8,30\nTrain-Trials: 012\nICA: No\nexclude: [007, no]",
    ],
)
def test_study_files_as_people_type_them(text):
    assert resolved(text) == resolved(CLEAN) and resolved(CLEAN).preprocess.exclude == ("007", "no")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("preprocess:\n  refrence: average", "did you mean 'reference'"),
        ("preproces:\n  band: [8, 30]", "did you mean 'preprocess'"),
        ("overrides: {S1: {bad_chanels: [Cz]}}", "did you mean 'bad_channels'"),
        ("overrides: {S9: {bad_channels: [Cz]}}", "no subject S9"),
        ("exclude: [S9]", "matches no subject"),
        ("seed: 1", "write preprocess.seed, noise.seed"),
        ("band: [8, 30]\nband: [1, 40]", "line 2"),
        ("band: [8, 30]\npreprocess:\n  band: [1, 40]", "set twice"),
        ("preprocess:\n\tband: [8, 30]", "indent with spaces"),
        ("band: 0,5,45", "two numbers"),
        ("pattern: {subject}/*.npz", "quote values"),
        ("pattern: '{subjet}/*.npz'", "did you mean 'subject'"),
        ("just a title", "key: value"),
    ],
)
def test_mistakes_in_a_study_file_are_named(pada, text, cause):
    write_npz("raw/S1.npz")
    Path("raw/pada.yaml").write_text(text)
    assert cause in pada("preprocess", "raw", "out.h5", status=2).err


MANIFEST = "path,subject,session\nx/a.npz,007,1\nx/b.npz,007,2\nc.npz,7b,1\n"


@pytest.fixture
def listed(pada):
    for seed, path in enumerate(("x/a", "x/b", "c", "unlisted")):
        write_npz(f"raw/{path}.npz", seed=seed)
    Path("raw/pada.yaml").write_text("manifest: who.csv")

    def inspect(content, status=0):
        Path("raw/who.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        called = pada("inspect", "raw", "--json", status=status)
        return (
            called.err
            if status
            else [(each["path"], each["subject"], each["session"]) for each in json.loads(called.out)]
        )

    return inspect


@pytest.mark.parametrize(
    "content",
    [
        MANIFEST,
        "\ufeff" + MANIFEST.replace(",", ";").replace("\n", "\r\n"),
        MANIFEST.replace(",", "\t"),
        "sep=;\nOur study, spring;;\n;;\n" + MANIFEST.replace(",", ";") + ";;\n\n",
        MANIFEST.replace("path,subject,session", " Path , SUBJECT,Session ").replace("\n", ",,\n\n"),
        MANIFEST.replace("x/", "x\\").replace(",1\n", ",1.0\n").replace(",2\n", ',"02"\n'),
    ],
)
def test_manifests_as_spreadsheets_save_them(listed, content):
    assert listed(content) == [("raw/x/a.npz", "007", "1"), ("raw/x/b.npz", "007", "2"), ("raw/c.npz", "7b", "1")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MANIFEST.replace("subject", "who"), "no header row with path and subject"),
        (MANIFEST.replace("session", "sesion"), "did you mean 'session'"),
        (MANIFEST.replace("7b", ""), "line 4"),
        (MANIFEST.replace(",2\n", ",\n"), "line 3"),
        (MANIFEST.replace("b.npz", "a.npz"), "listed twice"),
        (MANIFEST.replace("c.npz", "d.npz"), "d.npz: this file is missing"),
        (MANIFEST.replace("7b", "7,b"), "4 cells under 3 columns"),
        (MANIFEST.replace("7b", "7"), "'007' and '7'"),
        (MANIFEST.replace("7b", "é").encode("cp1252"), "UTF-8"),
    ],
)
def test_mistakes_in_a_manifest_are_named(listed, content, cause):
    assert cause in listed(content, status=1)
