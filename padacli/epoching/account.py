"""What became of every marker: those in the files = trials + drops by reason + non-cues."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from padacli.epoching.cues import BAD_SPAN, GAP, MARKED, OUTSIDE, TWO_CLASSES, Epoch
from padacli.errors import counted
from padacli.recordings.markers import count_markers, describe_counts, keyed_markers, labels_by_marker, marker_key
from padacli.signals.recording import Classes, Recording

_ASKED_FOR = (BAD_SPAN, "above reject")
_WAYS_OUT = {
    OUTSIDE: "check that markers and EEG share one clock and one start, and that the file is whole",
    GAP: "shorten --window, or exclude the recordings with dropouts",
    TWO_CLASSES: "give --events other markers, or choose their channel with --set marker_channel=NAME",
    "overlaps a training trial": "shorten --window, or use --split chronological or --split run",
    "beyond repair": "name the broken channels in bad_channels, or exclude the recordings concerned",
}
_USUAL_WAY_OUT = "shorten --window, or exclude the recordings concerned"


@dataclass
class Account:
    """Of one task, over any number of recordings."""

    markers: int = 0
    trials: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # by reason
    non_cues: Counter[str] = field(default_factory=Counter)  # by name

    def add(self, other: "Account") -> None:
        """Count another recording's or subject's markers too."""
        self.markers += other.markers
        self.trials += other.trials
        self.dropped += other.dropped
        self.non_cues += other.non_cues

    def __str__(self) -> str:
        dropped = f"{self.dropped.total()} dropped"
        if self.dropped:
            dropped += f" ({describe_counts(self.dropped)})"
        non_cues = counted(self.non_cues.total(), "non-cue")
        if self.non_cues:
            non_cues += f" ({describe_counts(self.non_cues)})"
        return f"{counted(self.markers, 'marker')} = {counted(self.trials, 'trial')} + {dropped} + {non_cues}"


def account_for(recording: Recording, classes: Classes, epochs: Sequence[Epoch]) -> Account:
    """`epochs` are those of these classes, with the reasons for any drops."""
    labels = labels_by_marker(classes)
    account = Account(count_markers(recording).total() + recording.non_cues.total(), non_cues=recording.non_cues.copy())
    account.trials = sum(not epoch.dropped for epoch in epochs)
    account.dropped.update(epoch.dropped for epoch in epochs if epoch.dropped)
    cued = set()
    for marker, key in keyed_markers(recording, labels).items():
        if key not in labels:
            account.non_cues[marker.name] += 1
        elif marker.sample in cued:
            account.non_cues[f"{marker.name} on another cue's sample"] += 1
        else:
            cued.add(marker.sample)
    return account


def account_of_fold(markers: int, n_non_cues: int, names: Counter[str] | None, reasons: Iterable[str]) -> Account:
    """From what a dataset stores. That lacks the `names` of the non-cues, which only the call that read them has."""
    dropped = Counter(reasons)
    non_cues = names or +Counter({"listed by `pada inspect`": n_non_cues})
    return Account(markers, markers - n_non_cues - dropped.total(), dropped, non_cues)


def too_many_lost(reasons: Iterable[str], n_cues: int, most_lost: float) -> str | None:
    """The cause and the way out, if more than this share of the cues is dropped without the user's asking."""
    lost = Counter(reason for reason in reasons if reason not in _ASKED_FOR and not reason.startswith(MARKED))
    if lost.total() <= most_lost * n_cues + 1e-9:
        return None
    reason, count = lost.most_common(1)[0]
    cause = describe_counts(lost)
    if list(lost) == [OUTSIDE] and count > 1:
        cause = f"{count} markers lie {OUTSIDE}"
    way_out = _WAYS_OUT.get(reason, _USUAL_WAY_OUT)
    if lost.total() < n_cues:
        way_out += "; --set most_lost=1 accepts the loss"
    return f"{lost.total()} of {n_cues} cues are lost ({cause}); {way_out}"


def likely_slips(non_cues: Counter[str], classes: Classes) -> list[str]:
    """A line for each non-cue that may be a cue: mistyped, or read while a button held a high bit."""
    cues = {marker_key(marker): marker for markers in classes.values() for marker in markers}
    words = [key for key in cues if len(key) > 3 and not key.isdigit()]
    others = set(map(marker_key, non_cues))
    lines = []
    for name, count in non_cues.most_common(200):
        key = marker_key(name)
        if key.isdigit() and int(key) >= 16:
            high = 1 << (int(key).bit_length() - 1)
            if str(high) in others and str(int(key) - high) in cues:
                way_out = f"if it is {int(key) - high} under a button's bit, pass --set trigger_mask={high - 1}"
                lines.append(f"marker {name} ×{count} is no cue; {way_out}")
        for near in get_close_matches(key, words, n=1, cutoff=0.75):
            # 'class3' beside 'class1' is a class that was left out, and 'left end' a step of the trial.
            if re.sub("[0-9]", "", key) != re.sub("[0-9]", "", near) and abs(len(key) - len(near)) <= 1 and count <= 3:
                lines.append(f"marker {name} ×{count} is no cue; if it stands for {cues[near]}, correct it")
    return lines
