"""Reading a stream in a thread of its own, which finds it again whenever it has gone away."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from padacli.errors import PadaError, first_line
from padacli.live.lsl import Header, library, read_header, visible_streams

_PULL_SECONDS = 0.1
_OPEN_SECONDS = 5.0
_SILENCE_SECONDS = 5.0  # after which a successor is looked for: a pulled cable closes no connection
_MOST_PULLED = 1024


class Chunk(NamedTuple):
    values: Any  # (samples, channels): an array, or lists of strings
    stamps: np.ndarray  # on this machine's LSL clock, as is `arrival`
    arrival: float


class Lost(NamedTuple):
    name: str


Event = Header | Chunk | Lost | Exception  # the last ends the thread


class Receiver(threading.Thread):
    """Gives `deliver` a Header for each connection, then its Chunks, and Lost when it ends.

    wake_at: how many samples of this connection the reader is waiting for. Until then they gather within liblsl.
    """

    def __init__(self, name: str, deliver: Callable[[Event], None], found: Any = None) -> None:
        super().__init__(daemon=True)
        self.stream_name = name
        self.wake_at = 0
        self.has_connected = threading.Event()
        self._deliver = deliver
        self._found = found
        self._is_closing = False

    def close(self) -> None:
        """Make it end soon. It must be joined, as liblsl cannot be unloaded under a thread."""
        self._is_closing = True

    def run(self) -> None:
        """Connect and read until closed."""
        try:
            while not self._is_closing:
                info = self._found or self._find()
                self._found = None
                if info is not None:
                    with suppress(RuntimeError, TimeoutError):  # mne-lsl's errors for a stream that is gone
                        self._connect(info)
        except Exception as error:
            self._deliver(PadaError(f"stream {self.stream_name} cannot be read: {first_line(error)}"))

    def _find(self, other_than: str | None = None) -> Any:
        named = [info for info in visible_streams() if info.name == self.stream_name]
        if other_than in [info.uid for info in named]:
            return None
        return named[0] if named else None

    def _connect(self, info: Any) -> None:
        flags = None if info.hostname == socket.gethostname() else ["clocksync"]
        # liblsl's own recovery would hide that samples were lost, and that the channels may have changed.
        inlet = library().StreamInlet(info, recover=False, processing_flags=flags)
        inlet.open_stream(_OPEN_SECONDS)
        self.wake_at = 0
        self._deliver(read_header(inlet.get_sinfo(_OPEN_SECONDS)))
        self.has_connected.set()
        try:
            self._read(inlet, info.uid)
        finally:
            if not self._is_closing:
                self._deliver(Lost(self.stream_name))

    def _read(self, inlet: Any, uid: str) -> None:
        clock = library().local_clock
        heard = clock()
        count = 0
        while not (self._is_closing or self._found):
            wanted = min(max(self.wake_at - count, inlet.samples_available, 1), _MOST_PULLED)
            try:
                # A power of two, as mne-lsl keeps a buffer for every size that it is asked for.
                values, stamps = inlet.pull_chunk(_PULL_SECONDS, 1 << (wanted.bit_length() - 1))
            except UnicodeDecodeError:
                continue
            if len(stamps):
                heard = clock()
                count += len(stamps)
                self._deliver(Chunk(values.copy(), stamps.copy(), heard))
            elif clock() - heard > _SILENCE_SECONDS:
                self._found = self._find(other_than=uid)
                heard = clock()
