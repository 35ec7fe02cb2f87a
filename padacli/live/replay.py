"""A recording played as an amplifier and a stimulus program would send it."""

import time
from collections import deque
from typing import Any

import numpy as np

from padacli.live.lsl import library, open_outlet
from padacli.live.playback import blocks_of
from padacli.recordings.markers import marker_key
from padacli.signals.recording import Marker, Recording

_CHUNK_SECONDS = 0.02  # on the wall clock
_PAUSE_SECONDS = 1.0  # of the recording's time, at each of its breaks
_MARKER_READER_SECONDS = 1.0
_LINGER_SECONDS = 1.0  # liblsl drops what a reader has not yet pulled once the outlet is gone


class Replay:
    """The streams NAME and NAME-markers. Time stamps say when each sample is due, on LSL's clock."""

    def __init__(self, recording: Recording, name: str, speed: float) -> None:
        self.recording = recording
        self.speed = speed
        types = [kind.upper() for kind in recording.types]
        self._signal = open_outlet(name, "EEG", recording.sfreq, recording.names, types, speed=speed)
        self._markers = open_outlet(f"{name}-markers", "Markers", 0, ["marker"], dtype="string")

    def wait_for_reader(self) -> None:
        """Until the signal has one, and a moment more for the markers'."""
        while not self._signal.wait_for_consumers(0.2):  # briefly, or Ctrl-C would not be seen
            pass
        self._markers.wait_for_consumers(_MARKER_READER_SECONDS)
        time.sleep(0.1)  # liblsl counts a reader just before it starts to serve it

    def play(self) -> None:
        """To the end of the recording."""
        clock = library().local_clock
        rate = self.recording.sfreq * self.speed
        size = max(1, round(_CHUNK_SECONDS * rate))
        markers = _markers_in_order(self.recording)
        origin = clock()
        for block in blocks_of(self.recording):
            origin += block.follows_break * _PAUSE_SECONDS / self.speed
            for first in range(0, block.samples.shape[1], size):
                samples = block.samples[:, first : first + size].T
                numbers = block.start + first + np.arange(len(samples))
                stamps = origin + numbers / rate
                time.sleep(max(0.0, stamps[-1] - clock()))
                while markers and markers[0].sample <= numbers[-1]:
                    marker = markers.popleft()
                    self._markers.push_sample([marker.name], origin + marker.sample / rate)
                _push(self._signal, samples, stamps)
        time.sleep(_LINGER_SECONDS)


def _markers_in_order(recording: Recording) -> deque[Marker]:
    """One that stands both in the annotations and in a trigger channel is sent once."""
    distinct = {(marker.sample, marker_key(marker.name)): marker for marker in reversed(recording.markers)}
    return deque(sorted(marker for marker in distinct.values() if 0 <= marker.sample < recording.n_samples))


def _push(outlet: Any, samples: np.ndarray, stamps: np.ndarray) -> None:
    if len(samples) == 1:
        outlet.push_sample(samples[0], stamps[0])
    else:
        outlet.push_chunk(samples, stamps)
