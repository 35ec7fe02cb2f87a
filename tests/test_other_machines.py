"""A read-only install, and Windows' ways, each imitated here."""

import errno
import io
import ntpath
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import typer.core
from numba.core import caching

from padacli import cli, paths
from padacli.geometry import compiling
from tests.helpers import NAMES, rows, simulated_edf, write_fif


def refusing(code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    return refuse


def double(values):
    for index in range(len(values)):
        values[index] *= 2


@pytest.mark.parametrize(
    ("owner", "method", "code"),
    [(caching._CacheLocator, "ensure_cache_path", errno.EROFS), (caching.IndexDataCacheFile, "save", errno.ENOSPC)],
)
def test_a_kernel_runs_once_without_a_cache(monkeypatch, owner, method, code):
    warned = []
    monkeypatch.setattr(compiling, "_warn_once", lambda: warned.append(True))
    monkeypatch.setattr(owner, method, refusing(code))
    values = np.ones(2)
    compiling.kernel(double)(values)
    assert values.tolist() == [2, 2] and warned


def test_a_run_and_its_dataset_on_different_drives(pada, dataset, monkeypatch):
    def on_drive(path):
        path = Path(path).absolute()
        return ("D:" if path.is_relative_to(dataset.parent) else "C:") + str(path)

    def relpath(path, start):
        return ntpath.relpath(on_drive(path), on_drive(start)).replace("\\", "/")

    monkeypatch.setattr(paths, "os", SimpleNamespace(path=SimpleNamespace(relpath=relpath)))
    pada("train", dataset, "--model", "mdm", "--subjects", "1")
    Path("runs").rename("moved")
    pada("evaluate", "moved/mdm")
    assert rows("moved/mdm/scores.csv")[0]["subject"] == "sub-01"


def test_a_dataset_whose_path_is_not_ascii(pada, dataset, monkeypatch):
    class WindowsFile(h5py.File):
        def __init__(self, name, *arguments, driver=None, **options):
            if driver == "stdio" and not str(name).isascii():
                raise FileNotFoundError(name)
            super().__init__(name, *arguments, driver=driver, **options)

    shutil.copy(dataset, "脑电.h5")
    with h5py.File("脑电.h5"):  # as a user's notebook may hold it
        monkeypatch.setattr(h5py, "File", WindowsFile)
        pada("train", "脑电.h5", "--model", "mdm", "--subjects", "1")
        pada("evaluate")


def run_main(monkeypatch, *arguments):
    """What the process writes to a stdout that Windows has redirected."""
    output = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output, "cp1252", write_through=True))
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    monkeypatch.setattr(sys, "argv", ["pada", *arguments])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    return output.getvalue()


@pytest.mark.parametrize("shell", ["cmd", "powershell"])
def test_a_redirected_template_is_read_back(pada, cohort, monkeypatch, shell):
    written = run_main(monkeypatch, "template")
    assert "β₀".encode() in written
    Path("study.yaml").write_bytes(written if shell == "cmd" else written.decode("cp437").encode("utf-16"))
    pada("preprocess", cohort, "out.h5", "--pipeline", "study.yaml", "--subjects", "1", "--no-ica")


def test_wildcards_that_the_shell_leaves(pada, cohort, monkeypatch):
    for subject in "12":
        pada("preprocess", cohort, f"data-{subject}.h5", "--subjects", subject, "--no-ica")
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert b"Trained 2 mdm models" in run_main(monkeypatch, "train", "data-*.h5", "--model", "mdm")


def test_upper_case_suffixes_without_the_right_to_link(pada, monkeypatch):
    made = simulated_edf("unused.edf", n_trials=12)
    write_fif("raw/S1_raw.fif", made.brain, NAMES, made.sfreq, made.cues)
    Path("raw/S1_raw.fif").rename("raw/S1_raw.FIF")
    tried = []
    monkeypatch.setattr(Path, "symlink_to", lambda *_: tried.append(True) or refusing(errno.EPERM)())
    pada("preprocess", "raw", "out.h5", "--no-ica")
    assert tried


_ENDLESS_WORKERS = """
import os, pathlib, time
from padacli.jobs.batch import Batch

def work(name):
    pathlib.Path(name).touch()
    time.sleep(60)

batch = Batch()
batch.jobs = 2
list(batch.map(work, ["a", "b"], "", str, slow=True))
"""


def test_workers_end_with_a_killed_command():
    process = subprocess.Popen([sys.executable, "-c", _ENDLESS_WORKERS], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while not (Path("a").exists() and Path("b").exists()):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    process.kill()
    process.communicate(timeout=30)  # the pipes stay open for as long as a worker lives
