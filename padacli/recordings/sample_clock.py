"""When each sample was taken, from time stamps that jitter, arrive in bursts, skip lost samples or step back.

A stamp's delay is its time less what the sample's number and the rate predict. Jitter and late bursts move the delay
for a moment; lost samples and a reset of the clock move it for good.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

_DROPOUT = 0.2  # seconds of lost samples from which the signal is broken
_WINDOW = 10.0  # seconds over which the delay is judged
_RATE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Segment:
    """Samples from `start` to `stop` with none lost. Times are in seconds."""

    start: int
    stop: int
    first_time: float
    period: float


@dataclass(frozen=True)
class SampleClock:
    """The rate in Hz, and the line through each segment's stamps."""

    sfreq: float
    segments: list[Segment]
    breaks: list[int]  # samples that do not continue from the one before

    def times(self) -> np.ndarray:
        """Of every sample, in seconds."""
        lines = [each.first_time + each.period * np.arange(each.stop - each.start) for each in self.segments]
        return np.concatenate(lines)

    def samples_at(self, times: np.ndarray) -> list[int | None]:
        """The sample at each time, counted on beyond either end. None in a dropout, or if the time came twice."""
        first_times = np.array([each.first_time for each in self.segments])
        periods = np.array([each.period for each in self.segments])
        starts = np.array([each.start for each in self.segments])
        lengths = np.array([each.stop - each.start for each in self.segments])
        # A reset that the markers share tells on which side of it each one lies.
        resets = np.cumsum(np.diff(first_times + periods * lengths, prepend=-np.inf) - periods * lengths < -_DROPOUT)
        own_resets = np.cumsum(np.diff(times, prepend=-np.inf) < -_DROPOUT)
        samples: list[int | None] = []
        for time, own_reset in zip(times, own_resets, strict=True):
            offsets = np.rint((time - first_times) / periods).clip(-1e12, 1e12).astype(int)
            outside = np.maximum(-offsets, offsets - lengths + 1).clip(0)
            inside = np.flatnonzero(outside == 0)
            if len(set(resets[inside])) > 1:
                inside = inside[resets[inside] == own_reset] if own_resets[-1] == resets[-1] else inside[:0]
                samples.append(int(starts[inside[0]] + offsets[inside[0]]) if len(inside) else None)
                continue
            nearest = int(outside.argmin())
            sample = int(starts[nearest] + offsets[nearest])
            border = starts[nearest] + (lengths[nearest] if offsets[nearest] > 0 else 0)
            is_in_dropout = outside[nearest] > 1 and border in self.breaks
            samples.append(None if is_in_dropout else sample)
        return samples


def fit_clock(stamps: np.ndarray, stated_rate: float) -> SampleClock:
    """`stamps` are in seconds, one per sample. The stated rate, 0 if unknown, stands unless they contradict it."""
    in_bursts = _come_in_bursts(stamps)
    samples = np.arange(len(stamps))
    if in_bursts:  # stamped on arrival, so only the last of each burst is nearly on time
        steps = np.diff(stamps, append=np.inf)
        samples = np.flatnonzero(np.abs(steps) > 0.5 * np.ptp(stamps) / len(stamps))
    times = stamps[samples]
    sfreq, period = _rate(samples, times, stated_rate)
    delays = times - samples * period
    window = max(2, round(len(samples) * _WINDOW * sfreq / len(stamps)))  # in stamps that are used
    steps_at = _lasting_steps(times, delays, window, period, 0.02 if in_bursts else 0.1)
    segments = []
    for first, last in pairwise([0, *sorted(steps_at), len(samples)]):
        start = int(samples[first - 1]) + 1 if first else 0
        stop = int(samples[last - 1]) + 1
        delay, drift = _line(samples[first:last] - start, delays[first:last], window, 0.1 if in_bursts else 0.5)
        segments.append(Segment(start, stop, start * period + delay, period + drift))
    breaks = [int(samples[index - 1]) + 1 for index, size in sorted(steps_at.items()) if abs(size) >= _DROPOUT]
    return SampleClock(sfreq, segments, breaks)


def _come_in_bursts(stamps: np.ndarray) -> bool:
    """Whether most stamps follow each other far faster than the samples were taken."""
    lag = min(len(stamps) // 2, 1000)
    if lag < 2:
        return False
    period = np.median(stamps[lag:] - stamps[:-lag]) / lag
    return bool(np.mean(np.abs(np.diff(stamps)) < period / 4) > 0.45)


def _rate(samples: np.ndarray, times: np.ndarray, stated: float) -> tuple[float, float]:
    """The rate to read at, and the measured seconds per sample."""
    if len(times) < 4:
        return stated, 1 / stated
    # Stamps one stated period apart prove that rate, however many samples were lost between them.
    usual_step = np.median(np.diff(times) / np.diff(samples))
    if stated and np.mean(np.abs(np.diff(times) / np.diff(samples) * stated - 1) < 0.01) > 0.5:
        return stated, float(usual_step)
    lag = int(np.clip(3 * len(times) / max(np.ptp(times), 1e-9), 1, len(times) // 2))  # about three seconds
    period = float(np.median((times[lag:] - times[:-lag]) / (samples[lag:] - samples[:-lag])))
    if not period > 0:
        raise ValueError("its time stamps do not advance")
    is_brief = np.ptp(times) < _WINDOW
    if abs(stated * period - 1) < (0.25 if is_brief else _RATE_TOLERANCE):
        return stated, 1 / stated
    measured = 1 / period
    return (round(measured) if abs(round(measured) * period - 1) < 0.005 else measured), period


def _lasting_steps(times: np.ndarray, delays: np.ndarray, window: int, period: float, share: float) -> dict[int, float]:
    """The stamps at which the delay moves for good, with the seconds by which. Its floor is a low quantile."""
    # Several even in a brief recording, or the step that is sought would pass for jitter.
    blocks = np.array_split(delays, max(1, min(5, len(delays) // 10), len(delays) // window))
    jitter = np.median([np.subtract(*np.quantile(block, [0.75, 0.25])) for block in blocks])
    jumps = np.diff(delays, prepend=delays[0])
    if np.mean(np.abs(jumps) < period / 100) > 0.9 and np.mean(jumps < -period / 2) < 1e-3:
        jitter = 0  # the stamps are clean, so the delay's spread comes from losses alone
    least = max(0.75 * period, 2 * jitter)
    goes_back = np.diff(times, prepend=times[0]) < -least
    steps: dict[int, float] = {}

    def search(candidates: np.ndarray, sign: int, start: int, stop: int) -> None:
        for index in candidates[(start < candidates) & (candidates < stop)].tolist():
            before = np.quantile(delays[max(start, index - window) : index], share)
            after = np.quantile(delays[index : min(stop, index + window)], share)
            size = min(sign * jumps[index], sign * (after - before))
            is_near_an_end = min(index - start, stop - index) < window / 2  # so few stamps may all be late
            if size > max(least, 6 * jitter * is_near_an_end):
                steps[index] = sign * size
                start = index

    # Resets first: the floor ahead of any stamp shortly before one would seem to have dropped.
    search(_largest_nearby(-jumps * goes_back, least, window // 100), -1, 0, len(delays))
    forward = _largest_nearby(jumps, least, window // 100)
    for start, stop in pairwise([0, *sorted(steps), len(delays)]):
        search(forward, 1, start, stop)
    return steps


def _largest_nearby(jumps: np.ndarray, least: float, block: int) -> np.ndarray:
    """The index of the largest jump in each block, if above `least`. Stamps that all jitter are not all examined."""
    block = max(1, min(block, len(jumps)))
    padded = np.pad(jumps, (0, -len(jumps) % block)).reshape(-1, block)
    largest = padded.argmax(1) + block * np.arange(len(padded))
    return largest[padded.max(1) > least]


def _line(samples: np.ndarray, delays: np.ndarray, window: int, share: float) -> tuple[float, float]:
    """The delay at sample 0 and its drift per sample, through a quantile of each window's stamps."""
    count = len(samples) // window
    if count < 3:
        return float(np.quantile(delays, share)), 0.0
    centres = [block.mean() for block in np.array_split(samples, count)]
    levels = [np.quantile(block, share) for block in np.array_split(delays, count)]
    drift, delay = np.polyfit(centres, levels, 1)
    return float(delay), float(drift)
