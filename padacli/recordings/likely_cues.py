"""A guess at which markers are the cues, for the user to confirm.

Cues are alternatives: each trial has one of them, so they lie a whole trial apart. Any other marker of a trial, such
as a fixation cross or a key press, lies at most half a trial from the nearest cue.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from padacli.errors import PadaError
from padacli.names import natural_key
from padacli.recordings.gdf_codes import PROTOCOL
from padacli.recordings.markers import (
    count_markers,
    describe_counts,
    events_option,
    labels_by_marker,
    marker_key,
    one_name_per_key,
)
from padacli.signals.recording import Classes, Recording

_PROTOCOL_WORDS = re.compile(r"start|begin|\bend|stop|cross|\bfix|beep|feedback|\bresp|\brt\b|pause|break")
_EVOKED_SECONDS = 0.8
_MOST_MARKERS = 50
_MOST_RECORDINGS = 8

Onsets = dict[str, np.ndarray]  # marker key → seconds


class AmbiguousMarkersError(PadaError):
    """The markers do not show the classes."""

    guess: Classes | None = None


def ambiguous_markers(where: str, recordings: Sequence[Recording], has_window: bool) -> AmbiguousMarkersError:
    """The error, with the options to start from."""
    counts: Counter[str] = Counter()
    for recording in recordings:
        counts += count_markers(recording)
    if not counts:
        return AmbiguousMarkersError(
            f"{where}: no markers in the annotations, a trigger channel or an events file\n"
            "If each recording is of one class, add --set class_from=file (or folder), "
            "and --set trial_every=4 to make a trial of every 4 s."
        )
    names = one_name_per_key(counts)
    guess: Classes = {f"class{number}": (names[key],) for number, key in enumerate(likely_cues(recordings), 1)}
    way_out = "Decoding needs markers for at least two classes."
    if guess:
        way_out = f"Name them, with left and right where those apply, as in: {events_option(guess)}"
        window = None if has_window else shorter_window(recordings, guess)
        way_out += f" --window 0,{window:g}" if window else ""
    error = AmbiguousMarkersError(
        f"{where}: cannot tell which markers are the classes: {describe_counts(counts)}\n{way_out}"
    )
    error.guess = guess or None
    return error


def shorter_window(recordings: Sequence[Recording], classes: Classes) -> float | None:
    """Seconds that suit a trial, where the cues follow each other well within the usual window."""
    continuous = [each for each in recordings if each.trial_span is None and each.task_seconds is None]
    gaps = _gaps(list(labels_by_marker(classes)), [_onsets(each) for each in continuous[:_MOST_RECORDINGS]])
    if not gaps or np.median(gaps) > 3.9:
        return None
    # At such a pace the cues are stimuli, and their evoked responses overlap however short the window.
    if np.median(gaps) < 1.5:
        return _EVOKED_SECONDS
    return max(1.0, np.floor(2 * np.quantile(gaps, 0.05) + 0.05) / 2)


def likely_cues(recordings: Sequence[Recording]) -> list[str]:
    """The keys of two or more markers, or of none."""
    totals = Counter(marker_key(marker.name) for recording in recordings for marker in set(recording.markers))
    totals.pop("", None)
    if len(totals) < 2:
        return []
    commonest = [key for key, _ in totals.most_common(_MOST_MARKERS)]
    candidates = [key for key in commonest if key not in PROTOCOL.values() and not _PROTOCOL_WORDS.search(key)]
    if len(candidates) < 2:
        candidates = commonest
    repeated = [key for key in candidates if totals[key] > totals[candidates[0]] / 20]
    onsets = [_onsets(recording) for recording in recordings[:_MOST_RECORDINGS]]
    equally_common = _equally_common(repeated, totals)
    groups = _alternatives(repeated, onsets) + [group for group in equally_common if _is_evenly_spaced(group, onsets)]
    groups = groups or equally_common or [candidates[:2]]
    groups = [_without_rare(group, totals) for group in groups]

    def merit(group: list[str]) -> tuple[int, float, float]:
        """Cues are more evenly spread than responses are, and come before them."""
        sizes = [totals[key] for key in group]
        first = min((onsets[0][key][0] for key in group if key in onsets[0]), default=np.inf)
        return len(group), round(min(sizes) / max(sizes), 1), -first

    return sorted(max(groups, key=merit), key=natural_key)


def _onsets(recording: Recording) -> Onsets:
    samples = defaultdict(list)
    for sample, name in recording.markers:
        samples[marker_key(name)].append(sample)
    return {key: np.unique(each) / recording.sfreq for key, each in samples.items()}


def _gaps(keys: Sequence[str], onsets: list[Onsets]) -> list[float]:
    gaps = []
    for each in onsets:
        times = np.concatenate([each.get(key, np.empty(0)) for key in keys])
        gaps += np.diff(np.sort(times)).tolist()
    return gaps


def _is_evenly_spaced(keys: list[str], onsets: list[Onsets]) -> bool:
    gaps = _gaps(keys, onsets)
    return bool(gaps and np.quantile(gaps, 0.05) > 0.8 * np.mean(gaps))


def _alternatives(keys: list[str], onsets: list[Onsets]) -> list[list[str]]:
    """Groups of two or more markers that never share a trial."""

    @cache
    def shortest_gap(*together: str) -> float:
        """Between these markers, in seconds, but for a few strays."""
        gaps = _gaps(together, onsets)
        return float(np.quantile(gaps, 0.05)) if gaps else np.inf

    def are_alternatives(first: str, second: str) -> bool:
        trial = min(shortest_gap(first), shortest_gap(second))
        return shortest_gap(*sorted([first, second])) > 0.6 * trial

    groups = []
    for seed in keys:
        group = [seed]
        for key in keys:
            if key != seed and all(are_alternatives(key, member) for member in group):
                group.append(key)
        if len(group) > 1:
            groups.append(group)
    return groups


def _equally_common(keys: list[str], totals: Counter[str]) -> list[list[str]]:
    """For classes that never come twice in a row, so that none of them shows how long a trial is."""
    groups = [[key for key in keys if 0.7 * totals[top] <= totals[key] <= totals[top]] for top in keys]
    return [group for group in groups if len(group) > 1]


def _without_rare(group: list[str], totals: Counter[str]) -> list[str]:
    """The start of a block lies between trials too. An oddball's targets are rare, but they leave one other class."""
    top = max(totals[key] for key in group)
    usual = [key for key in group if totals[key] > top / 4]
    if len(usual) > 1:
        return usual
    return sorted(group, key=lambda key: -totals[key])[:2]
