"""From markers to tasks and classes."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from padacli.errors import PadaError, UsageError, listing
from padacli.names import natural_key
from padacli.recordings import physionet
from padacli.recordings.competition import CUES, UNKNOWN_CUE
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Classes, Origin, Recording

Tasks = dict[str, Classes]

_LIMB = "(hands?|fists?|foot|feet|arms?|legs?)"
_MOVEMENT = re.compile(rf"((mi|imagery|imagine|cue) ?)?((left|right|both)( ?{_LIMB})?|{_LIMB}|tongue)")


def marker_key(name: str) -> str:
    """One spelling for markers that are the same to a user: 'Stimulus/S  1', 'S1', '01' and '1.0' give '1'.

    Commas, plus and equals signs count as spaces, so that any marker can be typed in --events.
    """
    key = re.sub(r"^(stimulus|comment|response|event)/", "", name.strip().casefold())
    key = re.sub(r"[\s_,+=]+", " ", key).strip()
    number = re.fullmatch(r"(?:s ?)?0*([0-9]+)(?:\.0+)?", key)
    return number[1] if number else key


def count_markers(recording: Recording) -> Counter[str]:
    """By name. A marker that stands both in the annotations and in a trigger channel counts once."""
    distinct = {(marker.sample, marker_key(marker.name)): marker.name for marker in reversed(recording.markers)}
    return Counter(distinct.values())


def labels_by_marker(classes: Classes) -> dict[str, int]:
    labels: dict[str, int] = {}
    for label, markers in enumerate(classes.values()):
        for marker in markers:
            if labels.setdefault(marker_key(marker), label) != label:
                raise UsageError(f"events: marker '{marker}' is given to two classes")
    return labels


@dataclass(frozen=True)
class Labelling:
    """Which tasks a recording feeds, and with which classes."""

    settings: PreprocessSettings
    recognised: Mapping[str | None, Classes]  # by the task that the paths name, if any

    def tasks(self, origin: Origin, stated: Classes | None) -> Tasks:
        """Recordings whose paths name different tasks never share one, even with the same markers."""
        if named := self.settings.tasks:
            if origin.task in named:
                return {origin.task: named[origin.task]}
            return {f"{origin.task}-{name}" if origin.task else name: classes for name, classes in named.items()}
        classes = self.settings.events or stated or self.recognised.get(origin.task)
        return {origin.task or ("-".join(classes) if len(classes) <= 4 else "all-classes"): classes} if classes else {}


def stated_classes(origin: Origin, recording: Recording) -> Classes | None:
    if origin.task in physionet.TASKS and any(marker.name in ("T1", "T2") for marker in recording.markers):
        return physionet.TASKS[origin.task]
    return recording.classes


def recognise_classes(counts: Counter[str], already_cut: bool) -> Classes | None:
    """The classes, where the markers leave no doubt about them."""
    names = _one_name_per_key(counts)
    if UNKNOWN_CUE in names or sum(code in names for code in CUES.values()) >= 2:
        return {name: (code,) for name, code in CUES.items() if code in names} or None
    chosen = [name for key, name in names.items() if already_cut or _MOVEMENT.fullmatch(key)]
    # MNE joins tags, and all the events within one of EEGLAB's trials, with slashes.
    tags = [set(name.split("/")) for name in chosen]
    if len(chosen) < 2 or any(first < second for second in tags if len(second) > 1 for first in tags):
        return None
    short: Classes = {name.rpartition("/")[2]: (name,) for name in chosen}
    return short if len(short) == len(chosen) else {name: (name,) for name in chosen}


def ambiguous_markers(where: str, counts: Counter[str]) -> PadaError:
    if not counts:
        return PadaError(f"{where}: no markers in the annotations, a trigger channel or an events file")
    line = _suggest_events(counts)
    way_out = (
        f"Name them, with left and right where those apply, as in: {line}"
        if line
        else "Decoding needs markers for at least two classes."
    )
    return PadaError(f"{where}: cannot tell which markers are the classes: {describe_counts(counts)}\n{way_out}")


def describe_counts(counts: Mapping[str, int], most: int = 20) -> str:
    commonest = [name for name, _ in Counter(counts).most_common()]
    ordered = sorted(commonest[:most], key=natural_key) + commonest[most:]
    return listing((f"{name} ×{counts[name]}" for name in ordered), most)


def _suggest_events(counts: Counter[str]) -> str | None:
    """A guess at --events: the largest group of markers that are about equally common."""
    totals: Counter[str] = Counter()
    for name, count in counts.items():
        totals[marker_key(name)] += count
    commonest = [key for key, _ in totals.most_common(50) if key]
    repeated = [key for key in commonest if totals[key] > max(totals.values()) / 20]
    groups = [[key for key in repeated if 0.7 * totals[top] <= totals[key] <= totals[top]] for top in repeated]
    group = max(groups, key=len, default=[])
    keys = sorted(group if len(group) >= 2 else commonest[:2], key=natural_key)
    if len(keys) < 2:
        return None
    names = _one_name_per_key(counts)
    return events_option({f"class{index}": (names[key],) for index, key in enumerate(keys, 1)})


def events_option(classes: Classes) -> str:
    """The classes as they would be typed in a shell."""

    def typed(marker: str) -> str:
        return marker if marker.isidentifier() else marker_key(marker).replace(" ", "_")

    entries = (f"{name}={'+'.join(map(typed, markers))}" for name, markers in classes.items())
    return "--events " + shlex.quote(",".join(entries))


def _one_name_per_key(names: Iterable[str]) -> dict[str, str]:
    return {marker_key(name): name for name in sorted(names, key=lambda name: natural_key(marker_key(name)))}
