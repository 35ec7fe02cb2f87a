"""Seeded damage to every kind of input that pada parses itself. Only success or a clear error may come of it."""

import contextlib
import io
import os
import random
from pathlib import Path

import numpy as np
import pytest

from padacli.cli import call
from padacli.recordings.simulate import write_edf
from tests.helpers import write_npz
from tests.statistics.test_outside_tables import TABLES
from tests.writers import write_cnt, write_gdf, write_xdf

ROUNDS = int(os.environ.get("PADA_FUZZ_ROUNDS", 30))
STUDY = """preprocess:
  pattern: "{subject}_day{session}.*"
  tasks: {hands: {left: 1, right: [2, 3]}}
  band: [8, 30]
  window: 0,1
  notch: 50
  channels: [C3, Cz]
  overrides: {S1: {bad_channels: [C4], ica_remove: [0]}}
train: {epochs: 3}
"""
PIECES = [*b"{}[]:,;*&!|>%@`'\"#=+-\\/.\t\r\n 09e\0\xff"]
WORDS = [b"nan", b"1e999", b"-1", b"1e-9", b"null", b"9" * 30, b"{run}", b"*a", b"&a ", b"../", "²٣".encode()]


def mutated(content, rng, within=None):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(within or len(content), len(content)) or 1) * rng.choice([1, 1, -1])
        match rng.randrange(3 if within else 6):
            case 0 | 1:
                content[at : at + 1 or None] = [rng.choice(PIECES) if rng.random() < 0.5 else rng.randrange(256)]
            case 2 if rng.random() < 0.2:
                del content[at:]
            case 3:
                del content[at : at + rng.randint(1, 8)]
            case 4 | 5:
                content[at:at] = rng.choice(WORDS)
    return bytes(content)


def outcome(*options, command=("preprocess", "raw", "out.h5", "--overwrite", "--jobs", "1")):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as err:
        status = call([*command, *options])
    errors = [line for line in err.getvalue().splitlines() if not line.startswith("warning:")]
    assert "PADA_DEBUG" not in err.getvalue() and bool(errors) == bool(status) and len(errors) <= 3, err.getvalue()
    return status


def sample(kind):
    """Writes a small valid study; returns the file to damage, and how far from its ends it has structure."""
    signals, names = np.random.default_rng(0).standard_normal((3, 2000)).cumsum(1), ["C3", "Cz", "C4"]
    cues = [(1.0 + 2 * n, str(1 + n % 2)) for n in range(8)]
    Path("raw").mkdir()
    Path("raw/pada.yaml").write_text(STUDY if kind == "yaml" else "events: a=1,b=2\nwindow: 0,1")
    path = Path(f"raw/S1_day1.{kind if kind in ('cnt', 'npz', 'xdf', 'gdf') else 'edf'}")
    match kind:
        case "cnt":
            write_cnt(path, signals, names, 100, cues, 32)
        case "npz":
            write_npz(path, y=1 + np.arange(12) % 2)
        case "xdf" | "gdf":
            (write_xdf if kind == "xdf" else write_gdf)(path, signals, names, 100, cues)
        case _:
            write_edf(path, signals, names, 100, cues)
    if kind == "manifest":
        Path("raw/pada.yaml").write_text("events: a=1,b=2\nwindow: 0,1\nmanifest: who.csv")
        (path := Path("raw/who.csv")).write_text("path,subject,session,run,task\nS1_day1.edf,007,1,2,hands\n")
    if kind == "events":
        (path := Path("raw/S1_day1_events.tsv")).write_text(
            "onset\tvalue\n" + "".join(f"{at}\t{code}\n" for at, code in cues)
        )
    return (Path("raw/pada.yaml") if kind == "yaml" else path), None if kind in ("yaml", "manifest", "events") else 1200


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["yaml", "manifest", "events", "edf", "cnt", "npz", "xdf", "gdf"])
def test_damaged_files(kind):
    path, within = sample(kind)
    original, rng = path.read_bytes(), random.Random(0)
    statuses = {outcome()}
    assert statuses == {0}
    for _ in range(ROUNDS):
        path.write_bytes(mutated(original, rng, within))
        statuses.add(outcome())
    assert statuses > {0}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "option",
    [
        "--events a=1,b=2+3",
        "--band 8,30",
        "--window 0,1",
        "--sfreq 100",
        "--shard 1/1",
        "--subjects S1",
        "--set pattern={subject}_*",
    ],
)
def test_mistyped_options(option):
    sample("edf")
    (name, value), rng = option.split(), random.Random(0)
    typed = [mutated(value.encode(), rng).decode(errors="ignore").replace("\0", "") for _ in range(ROUNDS // 2)]
    assert outcome(name, value) == 0 and {outcome(name, each) for each in typed} - {0}


@pytest.mark.parametrize("layout", ["german", "long", "moabb", "as in a paper"])
def test_damaged_score_tables(layout):
    statuses, rng = set(), random.Random(0)
    for _ in range(ROUNDS):
        Path("in.csv").write_bytes(mutated(TABLES[layout].encode(), rng))
        statuses.add(outcome(command=("stats", "in.csv")))
    assert statuses > {0}
