"""From one recording to filtered trials. Nothing here is fitted to the data."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from padacli import limits
from padacli.errors import PadaError
from padacli.preprocessing.filtering import design_filter, rate_ratio, resample, zero_phase
from padacli.preprocessing.stretches import find_stretches
from padacli.recordings.markers import Tasks, labels_by_marker, marker_key
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Origin, Recording

_USUAL_SECONDS = 4.0
_ICA_BAND = (1.0, 40.0)
_ICA_RATE = 80.0  # Hz, at least; ICA ignores order in time, so aliasing does it no harm
_FILTERED_AT_ONCE = 2**21  # values; the filter makes several float64 copies


@dataclass
class Trial:
    origin: Origin
    recording: int  # its place among the subject's recordings
    id: str
    label: int
    cue: int  # sample of the recording
    dropped: str | None = None  # the reason
    span: tuple[int, int] = (0, 0)  # samples of the recording that the trial covers
    channels: Sequence[str] = ()  # the rows of the arrays below
    data: np.ndarray = field(default_factory=lambda: np.empty(0))  # (channels, samples), filtered and resampled
    for_ica: np.ndarray = field(default_factory=lambda: np.empty(0))  # the same from 1 Hz up, thinned
    raw_spectrum: np.ndarray = field(default_factory=lambda: np.empty(0))


def run_prefix(origin: Origin, seen: Counter[tuple[str, str]]) -> str:
    """The start of a recording's trial ids. `seen` counts the subject's recordings, to tell apart two of one run."""
    run = f"ses-{origin.session}/run-{origin.run}"
    seen[origin.task or "", run] += 1
    count = seen[origin.task or "", run]
    return run if count == 1 else f"{run}.{count}"


def find_trials(
    origin: Origin, index: int, prefix: str, recording: Recording, tasks: Tasks, drop_marked: Sequence[str]
) -> dict[str, list[Trial]]:
    """A trial per cue, by task. Ids count the cues before any is dropped, so they are stable."""
    markers = sorted({(marker.sample, marker_key(marker.name)) for marker in recording.markers})
    found = {}
    for task, classes in tasks.items():
        labels = labels_by_marker(classes)
        at: dict[int, set[int]] = defaultdict(set)
        for sample, key in markers:
            if key in labels:
                at[sample].add(labels[key])
        limits.check_limit(origin.label, len(at), limits.TRIALS, "trials")
        found[task] = [
            Trial(
                origin,
                index,
                f"{prefix}/{n}",
                min(each),
                cue,
                "cues of two classes at once" if len(each) > 1 else None,
            )
            for n, (cue, each) in enumerate(at.items(), 1)
        ]
    cues = sorted({trial.cue for trials in found.values() for trial in trials})
    disqualifying = set(map(marker_key, drop_marked))
    marked = {
        cues[n]: key for sample, key in markers if key in disqualifying and (n := bisect_left(cues, sample)) < len(cues)
    }
    for trial in (trial for trials in found.values() for trial in trials if trial.cue in marked):
        trial.dropped = f"marked {marked[trial.cue]}"
    return found


def trial_window(origin: Origin, recording: Recording, settings: PreprocessSettings) -> tuple[float, float]:
    usual = (0.0, min(_USUAL_SECONDS, recording.task_seconds or _USUAL_SECONDS))
    span, window = recording.trial_span, settings.window or recording.trial_span or usual
    slack = 0.5 / recording.sfreq
    if span and (window[0] < span[0] - slack or window[1] > span[1] + slack):
        raise PadaError(
            f"{origin.label}: its trials are already cut to {span[0]:g},{span[1]:g} s; choose a --window inside that"
        )
    if window_length(window, settings.sfreq) < 8:
        raise PadaError(
            f"{origin.label}: a window of {window[0]:g},{window[1]:g} s has under 8 samples; it is in seconds"
        )
    return window


def window_length(window: tuple[float, float], sfreq: float) -> int:
    """Half-open: 0,4 s at 250 Hz is 1,000 samples."""
    return round((window[1] - window[0]) * sfreq)


def fill_trials(
    trials: list[Trial],
    recording: Recording,
    channels: Sequence[str],
    signals: np.ndarray,
    window: tuple[float, float],
    settings: PreprocessSettings,
) -> None:
    """Give each trial its samples from `signals` (channels, samples), or the reason why it has none."""
    native, length = recording.sfreq, window_length(window, settings.sfreq)
    if settings.band[1] >= native / 2:
        raise PadaError(f"{trials[0].origin.label}: recorded at {native:g} Hz, so --band must end below {native / 2:g}")
    ratio = rate_ratio(settings.sfreq, native)
    stretches = find_stretches(signals, recording.breaks, native)
    placed: dict[tuple[int, int], list[tuple[Trial, int]]] = defaultdict(list)
    for trial in trials:
        trial.channels = channels
        trial.span = (trial.cue + round(window[0] * native), trial.cue + round(window[1] * native))
        trial.dropped = trial.dropped or _why_unusable(trial.span, recording, stretches)
        if not trial.dropped:
            start, stop = stretch = _stretch_at(trial.span[0], stretches)
            onset = int((trial.cue - start) * ratio + Fraction(window[0] * settings.sfreq) + Fraction(1, 2))
            # Rounding can put a trial that just fits one sample outside its stretch.
            room = -(-(stop - start) * ratio.numerator // ratio.denominator) - length
            if room < 0:
                trial.dropped = "shorter than the window"
            else:
                placed[stretch].append((trial, min(max(onset, 0), room)))
    for (start, stop), members in placed.items():
        _cut_stretch(signals[:, start:stop], start, members, native, length, settings)


def spectrum(trial: np.ndarray, sfreq: float) -> np.ndarray:
    """Power density at 0, 1, 2, ... Hz, from the first second of (channels, samples); the median channel."""
    second = trial[:, : round(sfreq)]
    window = np.hanning(second.shape[1] + 2)[1:-1]
    tapered = (second - second.mean(1, keepdims=True)) * window
    return np.median(np.abs(np.fft.rfft(tapered, round(sfreq))) ** 2, axis=0) * 2 / (sfreq * window @ window)


def _stretch_at(sample: int, stretches: list[tuple[int, int]]) -> tuple[int, int]:
    index = bisect_right(stretches, sample, key=lambda stretch: stretch[0])
    return stretches[index - 1] if index else (0, 0)


def _why_unusable(span: tuple[int, int], recording: Recording, stretches: list[tuple[int, int]]) -> str | None:
    if span[0] < 0:
        return "starts before the recording"
    if span[1] > recording.n_samples:
        return "ends after the recording"
    if span[1] > _stretch_at(span[0], stretches)[1]:
        return "has a gap or missing values"
    if any(start < span[1] and span[0] < stop for start, stop in recording.bad_spans):
        return "annotated as bad"
    return None


def _cut_stretch(
    signals: np.ndarray,
    start: int,
    members: list[tuple[Trial, int]],
    native: float,
    length: int,
    settings: PreprocessSettings,
) -> None:
    stride = max(1, int(native / _ICA_RATE))
    spans = [slice(trial.span[0] - start, trial.span[1] - start) for trial, _ in members]
    data = np.empty((len(members), len(signals), length), np.float32)
    thinned = len(range(spans[0].start, spans[0].stop, stride)) if settings.ica else 0
    for_ica = np.empty((len(members), len(signals), thinned), np.float32)
    step = max(1, _FILTERED_AT_ONCE // signals.shape[1])
    for rows in (slice(first, first + step) for first in range(0, len(signals), step)):
        block = signals[rows].astype(np.float64)
        if settings.band[0]:
            block -= block[:, :1].copy()  # the filter ignores an offset, and a flat channel stays exactly flat
        filtered = zero_phase(design_filter(settings.band, settings.notch, native), block)
        filtered = resample(filtered, rate_ratio(settings.sfreq, native))
        data[:, rows] = [filtered[:, onset : onset + length] for _, onset in members]
        if settings.ica:
            band = (_ICA_BAND[0], min(_ICA_BAND[1], 0.45 * native))
            broad = zero_phase(design_filter(band, settings.notch, native), block)
            for_ica[:, rows] = [broad[:, span][:, ::stride] for span in spans]
    for index, (trial, _) in enumerate(members):
        trial.data, trial.for_ica, trial.raw_spectrum = (
            data[index],
            for_ica[index],
            spectrum(signals[:, spans[index]], native),
        )
