"""What the headers and events of a cohort say, without reading its samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import median_low

import numpy as np

from padacli.errors import listing
from padacli.jobs.batch import Batch, Failure
from padacli.recordings.cohort import Cohort
from padacli.recordings.likely_cues import ambiguous_markers
from padacli.recordings.markers import Labelling, count_markers, marker_key, recognise_classes, stated_classes
from padacli.recordings.public_sets import has_no_trials
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.channels import standard_name
from padacli.signals.recording import Classes, Origin, Recording, Source


@dataclass(frozen=True)
class Header:
    """A recording without its samples, small enough to pass between processes."""

    origin: Origin
    recording: Recording

    @property
    def channels(self) -> list[str]:
        """By their standard names."""
        return [standard_name(name) for name in self.recording.names]

    @cached_property
    def markers(self) -> Counter[str]:
        """How often each occurs."""
        return count_markers(self.recording)

    @property
    def classes(self) -> Classes | None:
        """Where the format or a public set states them."""
        return stated_classes(self.origin, self.recording)


@dataclass(frozen=True)
class Unreadable:
    """A recording that could not be opened."""

    origin: Origin
    error: str


def survey(cohort: Cohort, settings: PreprocessSettings, batch: Batch) -> list[Header | Unreadable]:
    """Every recording of the cohort, in its order."""
    sources = [source for each in cohort.values() for source in each]
    results = batch.map(partial(read_headers, settings), sources, "read headers", lambda each: each.origin.label)
    found: list[Header | Unreadable] = []
    for source, result in results:
        if isinstance(result, Failure):
            found.append(Unreadable(source.origin, result.message))
        else:
            found += result
    return found


def read_headers(settings: PreprocessSettings, source: Source) -> list[Header]:
    """One for a file; one per run for a subject of a public set."""
    opened = source.open(settings)
    return [Header(origin, replace(recording, read=_no_samples, sample_at=None)) for origin, recording in opened]


def _no_samples(channels: Sequence[int], start: int, stop: int) -> np.ndarray:
    raise TypeError("a header holds no samples")


def recognise_labelling(raw: str, headers: Sequence[Header], settings: PreprocessSettings) -> Labelling:
    """Classes from the markers of the whole cohort, so that a subject who lacks one is noticed."""
    by_task = defaultdict(list)
    for header in headers:
        if not header.classes:
            by_task[header.origin.task].append(header)
    recognised = {}
    doubtful = []
    for task, group in by_task.items():
        counts: Counter[str] = Counter()
        for header in group:
            counts.update(header.markers)
        already_cut = all(header.recording.trial_span is not None for header in group)
        classes = recognise_classes(counts, already_cut)
        if classes:
            recognised[task] = classes
        elif not has_no_trials(task):
            doubtful += [header.recording for header in group]
    named = settings.events or settings.tasks
    stated = any(header.classes for header in headers)
    if headers and not (named or recognised or stated):
        raise ambiguous_markers(raw, doubtful, has_window=bool(settings.window))
    return Labelling(settings, recognised)


def differences(headers: Sequence[Header]) -> dict[Origin, list[str]]:
    """How each recording departs from most others in rate, channels and, among its like, event counts."""
    found: dict[Origin, list[str]] = defaultdict(list)
    if not headers:
        return found
    rate, sharing_rate = Counter(header.recording.sfreq for header in headers).most_common(1)[0]
    channels, sharing_channels = Counter(frozenset(header.channels) for header in headers).most_common(1)[0]
    for header in headers:
        remarks = found[header.origin]
        if header.recording.sfreq != rate and 2 * sharing_rate >= len(headers):
            remarks.append(f"{header.recording.sfreq:g} Hz, not {rate:g}")
        own = set(header.channels)
        for word, names in (("lacks", channels - own), ("adds", own - channels)):
            if names and 2 * sharing_channels >= len(headers):
                remarks.append(f"{word} {listing(sorted(names), most=4)}")
    for group in _peers(headers):
        for header, remark in zip(group, _unusual_counts(group), strict=True):
            if remark:
                found[header.origin].append(remark)
    return found


def _unusual_counts(group: list[Header]) -> list[str]:
    spelling = {marker_key(name): name for header in group for name in header.markers}
    counts = [Counter(map(marker_key, header.markers.elements())) for header in group]
    common = Counter(key for each in counts for key in each)
    usual = {key: median_low(each[key] for each in counts) for key, _ in sorted(common.most_common(50))}
    remarks = []
    for own in counts:
        # Random cue orders move a count by one or two.
        odd = [key for key, count in usual.items() if count and abs(own[key] - count) > max(2, count / 5)]
        remarks.append(listing((f"{spelling[key]} ×{own[key]}, not {usual[key]}" for key in odd), most=3))
    return remarks


def _peers(headers: Sequence[Header]) -> Iterable[list[Header]]:
    """Days and runs may differ by design, so where three subjects have the same one, it is compared with theirs."""
    slots = [(header.origin.task, header.origin.session, header.origin.run) for header in headers]
    sharing = Counter(slots)
    groups = defaultdict(list)
    for header, slot in zip(headers, slots, strict=True):
        groups[slot if sharing[slot] >= 3 else slot[:1]].append(header)
    return groups.values()
