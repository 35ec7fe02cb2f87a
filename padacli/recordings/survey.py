"""What the headers and events of a cohort say, without reading its samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import median_low

from padacli.errors import listing
from padacli.jobs.batch import Batch, Failure
from padacli.recordings import physionet
from padacli.recordings.cohort import Cohort
from padacli.recordings.markers import (
    Labelling,
    ambiguous_markers,
    count_markers,
    marker_key,
    recognise_classes,
    stated_classes,
)
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.channels import standard_name
from padacli.signals.recording import Classes, Origin, Source


@dataclass(frozen=True)
class Header:
    origin: Origin
    error: str | None = None
    channels: list[str] = field(default_factory=list)
    sfreq: float = 0.0
    n_samples: int = 0
    markers: Counter[str] = field(default_factory=Counter)
    already_cut: bool = False
    classes: Classes | None = None


def survey(cohort: Cohort, settings: PreprocessSettings, batch: Batch) -> list[Header]:
    sources = [source for each in cohort.values() for source in each]
    headers = []
    for source, result in batch.map(
        partial(read_headers, settings), sources, "read headers", lambda each: each.origin.label
    ):
        headers += [Header(source.origin, result.message)] if isinstance(result, Failure) else result
    return headers


def read_headers(settings: PreprocessSettings, source: Source) -> list[Header]:
    return [
        Header(
            origin,
            None,
            [standard_name(name) for name in recording.names],
            recording.sfreq,
            recording.n_samples,
            count_markers(recording),
            recording.trial_span is not None,
            stated_classes(origin, recording),
        )
        for origin, recording in source.open(settings)
    ]


def recognise_labelling(raw: str, headers: Iterable[Header], settings: PreprocessSettings) -> Labelling:
    """Classes from the markers of the whole cohort, so that a subject who lacks one is noticed."""
    readable = [header for header in headers if not header.error]
    recognised, doubtful = {}, Counter[str]()
    for task, group in _by_task(header for header in readable if not header.classes).items():
        counts = _total_markers(group)
        if classes := recognise_classes(counts, all(header.already_cut for header in group)):
            recognised[task] = classes
        elif task != physionet.BASELINE:
            doubtful += counts
    named = settings.events or settings.tasks
    if readable and not (named or recognised or any(header.classes for header in readable)):
        raise ambiguous_markers(raw, doubtful)
    return Labelling(settings, recognised)


def _total_markers(headers: Iterable[Header]) -> Counter[str]:
    total: Counter[str] = Counter()
    for header in headers:
        total.update(header.markers)
    return total


def differences(headers: Sequence[Header]) -> dict[Origin, list[str]]:
    """How each recording departs from most others in rate, channels and, among its like, event counts."""
    readable = [header for header in headers if not header.error]
    found: dict[Origin, list[str]] = defaultdict(list)
    if not readable:
        return found
    rate, sharing_rate = Counter(header.sfreq for header in readable).most_common(1)[0]
    channels, sharing_channels = Counter(frozenset(header.channels) for header in readable).most_common(1)[0]
    for header in readable:
        if header.sfreq != rate and 2 * sharing_rate >= len(readable):
            found[header.origin].append(f"{header.sfreq:g} Hz, not {rate:g}")
        for word, names in (
            ("lacks", channels - set(header.channels)),
            ("adds", set(header.channels) - channels),
        ):
            if names and 2 * sharing_channels >= len(readable):
                found[header.origin].append(f"{word} {listing(sorted(names), most=4)}")
    for group in _peers(readable):
        counts = [Counter(marker_key(name) for name in header.markers.elements()) for header in group]
        common = Counter(key for each in counts for key in each)
        usual = {key: median_low(each[key] for each in counts) for key, _ in sorted(common.most_common(50))}
        for header, own in zip(group, counts, strict=True):
            # Random cue orders move a count by one or two.
            odd = [key for key, count in usual.items() if count and abs(own[key] - count) > max(2, count / 5)]
            if odd:
                found[header.origin].append(listing((f"{key} ×{own[key]}, not {usual[key]}" for key in odd), most=3))
    return found


def _peers(headers: Sequence[Header]) -> Iterable[list[Header]]:
    """Days and runs may differ by design, so where three subjects have the same one, it is compared with theirs."""
    places = Counter((each.origin.task, each.origin.session, each.origin.run) for each in headers)
    groups = defaultdict(list)
    for each in headers:
        place = (each.origin.task, each.origin.session, each.origin.run)
        groups[place if places[place] >= 3 else place[:1]].append(each)
    return groups.values()


def _by_task(headers: Iterable[Header]) -> dict[str | None, list[Header]]:
    groups = defaultdict(list)
    for header in headers:
        groups[header.origin.task].append(header)
    return groups
