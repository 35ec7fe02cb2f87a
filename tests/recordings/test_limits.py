"""Input past a limit is refused before it is loaded: each call here runs under a memory cap."""

import io
import os
import resource
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import COMMAND, simulated_edf, write_npz
from tests.writers import write_cnt, write_gdf


def huge_file():
    with Path("raw/a.edf").open("wb") as file:
        file.truncate(9 * 2**30)


def many_channels():
    write_cnt("raw/a.cnt", np.zeros((1100, 4)), [str(n) for n in range(1100)], 100, [], 16)


def many_trials():
    write_npz("raw/a.npz", 50_001, (1, 2))


def long_trials():
    simulated_edf("raw/a.edf")
    Path("raw/pada.yaml").write_text("sfreq: 20000\nwindow: 0,1000")


def inflating_npz():
    write_npz("raw/a.npz")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (5000, 500, 5000)})
    with zipfile.ZipFile("raw/a.npz", "w") as archive:
        for name in ("X", "y", "sfreq"):
            archive.writestr(f"{name}.npy", header.getvalue())


def long_recording():
    simulated_edf("raw/a.edf")
    content = bytearray(Path("raw/a.edf").read_bytes())
    start, records = int(content[184:192]), int(content[236:244])
    struct.pack_into("8s", content, 236, b"1000000 ")
    with Path("raw/a.edf").open("wb") as file:
        file.write(content)
        file.truncate(start + (len(content) - start) // records * 1_000_000)


def gdf_claiming_many_channels(at=255):
    write_gdf("raw/a.gdf", np.zeros((3, 100)), ["C3", "Cz", "C4"], 100, [])
    content = bytearray(Path("raw/a.gdf").read_bytes())
    content[at] = 0x7F
    Path("raw/a.gdf").write_bytes(content)


def gdf_claiming_many_events():
    gdf_claiming_many_channels(at=-1)


def large_study_file():
    Path("raw/pada.yaml").write_text("# padding\n" * 30_000)


def expanding_study_file():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    Path("raw/pada.yaml").write_text("\n".join(["k0: &k0 [a, b]", *levels]))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (huge_file, "bytes is past the limit"),
        (many_channels, "channels is past the limit"),
        (gdf_claiming_many_channels, "channels is past the limit"),
        (gdf_claiming_many_events, "damaged"),
        (many_trials, "trials is past the limit"),
        (long_trials, "trials is past the limit"),
        (inflating_npz, "is past the limit"),
        (long_recording, "values is past the limit"),
        (large_study_file, "bytes is past the limit"),
        (expanding_study_file, "expands to more than"),
    ],
)
def test_refused_under_a_memory_cap(make, cause):
    Path("raw").mkdir()
    make()
    done = subprocess.run(
        [COMMAND, "preprocess", "raw", "out.h5"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and cause in done.stderr and len(done.stderr.splitlines()) == 1, done.stderr
