import os

import pytest

from tests.conftest import call
from tests.live.streams import LOOPBACK


@pytest.fixture(scope="session", autouse=True)
def loopback_only(tmp_path_factory):
    """liblsl reads this once, at its first use, so it stays set. Without it LSL broadcasts to the whole network."""
    path = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    path.write_text(LOOPBACK.format(session=os.getpid()))
    os.environ["LSLAPICFG"] = str(path)


@pytest.fixture(scope="session")
def run(dataset, tmp_path_factory):
    """A quick model of the first simulated subject."""
    folder = tmp_path_factory.mktemp("live") / "run"
    call("train", dataset, "--model", "ts-lr", "--subjects", "1", "--out", folder, "--jobs", "1")
    return folder
