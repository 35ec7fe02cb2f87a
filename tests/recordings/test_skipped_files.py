from pathlib import Path

import pytest

from tests.helpers import write_npz


def touch(*names):
    for name in names:
        Path("raw", name).parent.mkdir(parents=True, exist_ok=True)
        Path("raw", name).write_bytes(b"\0\1")


@pytest.mark.parametrize(
    ("read", "unread", "said"),
    [
        ("S1/a.npz", "S2/a.ov", ["S2", "openvibe-convert"]),
        ("S1.npz", "S2.xyz", ["S2.xyz"]),
        ("anna/a.npz", "ben/a.xyz", ["ben"]),
        ("anna.npz", "ben.mff/info.xml", ["ben.mff", "EGI"]),
        ("S1/run1.npz", "S1/run2.ov", ["not read", "run2.ov"]),
    ],
)
def test_what_cannot_be_read_is_named(pada, read, unread, said):
    write_npz(f"raw/{read}")
    touch(unread)
    warned = pada("inspect", "raw").err
    assert all(words in warned for words in said)


def test_notes_and_converted_originals_are_not(pada):
    write_npz("raw/sub-01/a.npz")
    touch("sub-01/a.ov", "sub-01/notes.docx", "S1_consent.pdf", "README.md", "scores.xlsx", "figures/a.png")
    assert pada("inspect", "raw").err == ""


def test_a_folder_without_recordings_says_what_it_holds(pada):
    touch("notes.docx", "S1/a.ov")
    message = pada("preprocess", "raw", "out.h5", status=1).err
    assert "notes.docx" in message
    assert "openvibe-convert" in message
