import contextlib
import io
import socket
from dataclasses import dataclass

import pytest
from hypothesis import settings

from padacli import cli
from padacli.jobs.batch import limited_threads
from padacli.recordings.simulate import write_cohort
from tests.helpers import REAL_DATA

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@dataclass
class Called:
    status: int
    out: str
    err: str


def call(*arguments, status=0):
    """The command, in this process. An expected failure must be brief and foreseen."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        called = Called(cli.call([str(each) for each in arguments]), out.getvalue(), err.getvalue())
    assert called.status == status, called.err
    assert "PADA_DEBUG" not in called.err
    if status:
        assert 1 <= len([line for line in called.err.splitlines() if not line.startswith("warning:")]) <= 2
    return called


@pytest.fixture(scope="session")
def pada():
    return call


@pytest.fixture(autouse=True)
def one_thread():
    """As the commands run; threads that wait for each other crawl on a busy machine."""
    with limited_threads(1):
        yield


@pytest.fixture(autouse=True)
def empty_folder_and_no_network(tmp_path, monkeypatch):
    def only_loopback(host, *arguments, look_up=socket.getaddrinfo, **options):
        assert host == "127.0.0.1", "a test tried to use the network"
        return look_up(host, *arguments, **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PADA_DEBUG", raising=False)
    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture(scope="session")
def real():
    if not REAL_DATA.is_dir():
        pytest.skip("no real recordings; set PADA_TEST_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Three simulated subjects with two runs of 20 trials."""
    folder = tmp_path_factory.mktemp("cohort") / "raw"
    write_cohort(folder, n_subjects=3)
    return folder


@pytest.fixture(scope="session")
def dataset(cohort):
    """Shared: copy it before changing it."""
    path = cohort.parent / "data.h5"
    call("preprocess", cohort, path, "--band", "4,38", "--sfreq", "125")
    return path


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """The code that tests name must not be remembered in the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PADA_STATE", str(tmp_path_factory.mktemp("state")))
        yield
