"""From markers to tasks and classes."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import lru_cache

from padacli.errors import UsageError, listing
from padacli.names import natural_key
from padacli.recordings.gdf_codes import CUES, OPENVIBE, UNKNOWN_CUE
from padacli.recordings.public_sets import classes_of_task
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Classes, Marker, Origin, Recording

Tasks = dict[str, Classes]

_LIMB = "(hands?|fists?|foot|feet|arms?|legs?)"
_MOVEMENT = re.compile(rf"((mi|imagery|imagine|cue) ?)?((left|right|both)( ?{_LIMB})?|{_LIMB}|tongue)")
_OPENVIBE_CODES = {name.casefold().replace("_", " "): code for name, code in OPENVIBE.items()}


@lru_cache(maxsize=4096)
def marker_key(name: str) -> str:
    """One spelling for markers that are the same to a user: 'Stimulus/S  1', 'S1', '01' and '1.0' give '1'.

    Commas, plus and equals signs count as spaces, so that any marker can be typed in --events. Quotes around a
    marker and a stop after it are slips of the hand. OpenViBE's names stand for their codes.
    """
    key = unicodedata.normalize("NFKC", name).strip().casefold()
    key = re.sub(r"^(stimulus|comment|response|event)/", "", key)
    key = re.sub(r"[\s_,+=]+", " ", key).strip()
    key = re.sub(r"""^(["'])(.+)\1$""", r"\2", key)
    key = key.rstrip(".;: ") or key
    number = re.fullmatch(r"(?:s ?)?0*([0-9]+)(?:\.0+)?", key)
    if number:
        return number[1]
    return _OPENVIBE_CODES.get(key, key)


def names_a_movement(name: str) -> bool:
    """Whether a marker is a word such as 'left', 'right_hand' or 'feet'."""
    return bool(_MOVEMENT.fullmatch(marker_key(name)))


def count_markers(recording: Recording) -> Counter[str]:
    """By name. A marker that stands both in the annotations and in a trigger channel counts once."""
    return Counter(marker.name for marker in keyed_markers(recording))


def keyed_markers(recording: Recording, wanted: Container[str] = ()) -> dict[Marker, str]:
    """Each distinct marker with its key: that of its name or, if only one of its aliases is `wanted`, of that."""
    distinct: dict[tuple[int, str], Marker] = {}
    for marker in recording.markers:
        distinct.setdefault((marker.sample, marker_key(marker.name)), marker)
    keyed = {}
    for (_, own), marker in distinct.items():
        keys = [own, *map(marker_key, recording.aliases.get(marker, ()))]
        keyed[marker] = next((key for key in keys if key in wanted), own)
    return keyed


def labels_by_marker(classes: Classes) -> dict[str, int]:
    """Each cue's key, with the index of its class."""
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
        named = self.settings.tasks
        if named and origin.task in named:
            return {origin.task: named[origin.task]}
        if named:
            prefix = f"{origin.task}-" if origin.task else ""
            return {prefix + name: classes for name, classes in named.items()}
        classes = self.settings.events or stated or self.recognised.get(origin.task)
        if not classes:
            return {}
        after_classes = "-".join(classes) if len(classes) <= 4 else "all-classes"
        return {origin.task or after_classes: classes}


def stated_classes(origin: Origin, recording: Recording) -> Classes | None:
    """The classes that the format or a public set gives this recording."""
    declared = classes_of_task(origin.task) or {}
    cues = {marker for markers in declared.values() for marker in markers}
    if any(marker.name in cues for marker in recording.markers):  # or another study has named a task alike
        return declared
    return recording.classes


def recognise_classes(counts: Counter[str], already_cut: bool) -> Classes | None:
    """The classes, where the markers leave no doubt about them."""
    names = one_name_per_key(counts)
    coded: Classes = {name: (names[code],) for name, code in CUES.items() if code in names}
    if UNKNOWN_CUE in names or len(coded) >= 2:
        return coded or None
    chosen = [name for name in names.values() if already_cut or names_a_movement(name)]
    if len(chosen) < 2 or _are_nested(chosen):
        return None
    short: Classes = {name.rpartition("/")[2]: (name,) for name in chosen}
    if len(short) == len(chosen):
        return short
    return {name: (name,) for name in chosen}


def _are_nested(names: list[str]) -> bool:
    """MNE joins tags with slashes. 'left' and 'left/response' may be one class or two."""
    tags = [set(name.split("/")) for name in names]
    joined = [each for each in tags if len(each) > 1]
    return any(first < second for second in joined for first in tags)


def describe_counts(counts: Mapping[str, int], most: int = 20) -> str:
    """'left ×10, right ×10': the `most` commonest, in natural order."""
    commonest = [name for name, _ in Counter(counts).most_common()]
    ordered = sorted(commonest[:most], key=natural_key) + commonest[most:]
    return listing((f"{name} ×{counts[name]}" for name in ordered), most)


def events_option(classes: Classes) -> str:
    """The classes as they would be typed in a shell."""
    entries = []
    for name, markers in classes.items():
        typed = [marker if marker.isidentifier() else marker_key(marker).replace(" ", "_") for marker in markers]
        entries.append(f"{name}={'+'.join(typed)}")
    return "--events " + shlex.quote(",".join(entries))


def one_name_per_key(counts: Counter[str]) -> dict[str, str]:
    """Each marker's key with its commonest spelling, in the natural order of the keys."""
    names: dict[str, str] = {}
    for name, _ in counts.most_common():
        names.setdefault(marker_key(name), name)
    return {key: names[key] for key in sorted(names, key=natural_key)}
