"""Which of a recording's trigger channels and marker streams hold its markers."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import combinations, pairwise

import numpy as np

from padacli.errors import PadaError, listing
from padacli.recordings.markers import describe_counts, marker_key
from padacli.recordings.triggers import trigger_markers
from padacli.settings.reading import ReadingSettings
from padacli.signals.channels import channel_key, channel_roles
from padacli.signals.recording import Marker, Recording

Channels = dict[str, list[Marker]]  # by the name of the trigger channel or marker stream

_BLOCK = 2**18  # samples read at once
_SAME_MOMENT = 0.03  # seconds between two copies of one marker


def mark_chosen_channels(recording: Recording, settings: ReadingSettings) -> None:
    """A channel that is named as holding markers is a trigger channel, whatever its name, and never a feature."""
    chosen = {channel_key(name) for name in settings.marker_channel}
    for index, name in enumerate(recording.names):
        if channel_key(name) in chosen:
            recording.types[index] = "stim"


def take_marker_channels(label: object, recording: Recording, settings: ReadingSettings) -> None:
    """Add the markers of the recording's trigger channels and marker streams to its annotations."""
    chosen = [channel_key(name) for name in settings.marker_channel]
    if chosen == ["none"]:
        return
    channels = _decoded_triggers(recording, chosen, settings.trigger_mask) | recording.marker_streams
    if chosen:
        channels = {name: markers for name, markers in channels.items() if channel_key(name) in chosen}
        absent = [name for name in settings.marker_channel if channel_key(name) not in map(channel_key, channels)]
        if absent:
            everything = listing([*recording.marker_streams, *reversed(recording.names)], most=20)
            raise PadaError(f"{label}: marker_channel names {listing(absent)}, but it has {everything}")
    tolerance = max(1, round(_SAME_MOMENT * recording.sfreq))
    channels = {name: markers for name, markers in channels.items() if markers}
    if not chosen:
        channels = _without_redundant(channels, tolerance)
    if _share_a_code(channels, tolerance):
        if not chosen and not recording.markers:
            raise _ambiguous(label, channels)
        channels = {name: [Marker(at, f"{name} {code}") for at, code in own] for name, own in channels.items()}
    for markers in channels.values():
        recording.markers += _without_copies(markers, recording.markers, tolerance)


def _decoded_triggers(recording: Recording, chosen: list[str], mask: int | None) -> Channels:
    channels = {}
    for index, role in enumerate(channel_roles(recording.names, recording.types)):
        name = recording.names[index]
        if role == "trigger" and (not chosen or channel_key(name) in chosen) and recording.n_samples:
            starts = range(0, recording.n_samples, _BLOCK)
            blocks = [recording.read([index], at, min(at + _BLOCK, recording.n_samples))[0] for at in starts]
            channels[name] = trigger_markers(np.concatenate(blocks), recording.sfreq, mask)
    return channels


def _without_redundant(channels: Channels, tolerance: int) -> Channels:
    """Some amplifiers give a marker's serial number, its type or each of its bits a channel beside its value's."""
    kept = dict(channels)
    for name in sorted(channels, key=lambda name: "value" in name.lower()):
        markers = channels[name]
        is_constant = len({marker.name for marker in markers}) == 1
        if is_constant or _counts_up(markers):
            others = [own for other, own in kept.items() if other != name]
            if any(_all_coincide(markers, own, tolerance) for own in others):
                del kept[name]
    return kept


def _counts_up(markers: list[Marker]) -> bool:
    try:
        return all(float(first.name) < float(second.name) for first, second in pairwise(markers))
    except ValueError:
        return False


def _all_coincide(markers: list[Marker], others: list[Marker], tolerance: int) -> bool:
    samples = sorted(marker.sample for marker in others)
    return all(_is_near(marker.sample, samples, tolerance) for marker in markers)


def _is_near(sample: int, samples: list[int], tolerance: int) -> bool:
    index = bisect_left(samples, sample - tolerance)
    return index < len(samples) and samples[index] <= sample + tolerance


def _without_copies(markers: list[Marker], known: list[Marker], tolerance: int) -> list[Marker]:
    samples = defaultdict(list)
    for sample, name in sorted(known):
        samples[marker_key(name)].append(sample)
    return [marker for marker in markers if not _is_near(marker.sample, samples[marker_key(marker.name)], tolerance)]


def _share_a_code(channels: Channels, tolerance: int) -> bool:
    """Whether a code means one thing in one channel and another in the next. Copies of one marker do not."""
    for first, second in combinations(channels.values(), 2):
        shared = {marker_key(marker.name) for marker in first} & {marker_key(marker.name) for marker in second}
        unmatched = _without_copies(first, second, tolerance), _without_copies(second, first, tolerance)
        if all(any(marker_key(marker.name) in shared for marker in own) for own in unmatched):
            return True
    return False


def _ambiguous(label: object, channels: Channels) -> PadaError:
    described = []
    for name, markers in channels.items():
        counts = Counter(marker.name for marker in markers)
        described.append(f"{name} ({describe_counts(counts, most=4)})")
    first, second, *_ = channels
    return PadaError(
        f"{label}: the same codes stand in several marker channels: {listing(described, most=6)}\n"
        f"Choose with --set 'marker_channel={first}'; naming several, as in 'marker_channel={first},{second}', "
        "puts each one's name before its codes."
    )
