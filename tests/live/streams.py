"""Streams on this machine alone, and the tables that they give."""

import subprocess
import sys
import time

import numpy as np

from padacli.live.lsl import library, open_outlet
from tests.helpers import rows

LOOPBACK = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = pada-{session}
[log]
level = -3
"""


def table(path):
    """(rows, 1 + classes): the time and the probabilities."""
    return np.array(
        [[float(cell) for name, cell in row.items() if name.startswith(("time", "p_"))] for row in rows(path)]
    )


def as_table(decisions):
    return np.array([[each.time, *each.probabilities] for each in decisions])


class Amplifier:
    """An outlet that sends what a test tells it to, stamped as if each sample had just been taken."""

    def __init__(self, name, sfreq, labels):
        self.lsl = library()
        self.sfreq = sfreq
        if isinstance(labels, int):
            self.outlet = self.lsl.StreamOutlet(self.lsl.StreamInfo(name, "EEG", labels, sfreq, "float32", ""))
        else:
            self.outlet = open_outlet(name, "EEG", sfreq, labels)

    def wait(self):
        assert self.outlet.wait_for_consumers(120)
        time.sleep(0.2)
        self.origin = self.lsl.local_clock()

    def send(self, signal, start, stop):
        """These seconds of (channels, samples), at once."""
        numbers = np.arange(round(start * self.sfreq), round(stop * self.sfreq))
        self.outlet.push_chunk(signal[:, numbers].T, self.origin + numbers / self.sfreq)


def listen(name, seconds=120):
    """An open inlet of the stream of that name."""
    (info,) = library().resolve_streams(seconds, name=name)
    inlet = library().StreamInlet(info)
    inlet.open_stream(seconds)
    return inlet


def start(*arguments, **options):
    """The command in a process of its own."""
    return subprocess.Popen([sys.executable, "-m", "padacli", *map(str, arguments)], text=True, **options)
