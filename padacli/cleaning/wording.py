"""What was found in trials, in words."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from padacli.errors import counted, listing
from padacli.signals.trials import HOPELESS, MAINS, REJECTED, RESCALED, Faults

_WHAT = {
    "dead": "with dead or missing channels filled",
    "noisy": "with noisy channels filled",
    "pop": "with pops filled",
    "bridged": "with bridged channels filled",
    MAINS: "with mains removed",
    RESCALED: "rescaled from another unit",
    REJECTED: "above reject",
    HOPELESS: "beyond repair",
}


def fault_cell(faults: Faults) -> str:
    """Of one trial, for a table: 'noisy Cz; bridged C3 C4; hopeless'."""
    return "; ".join(" ".join([fault, *names]) for fault, names in faults.items())


def fault_lines(trials: Iterable[Faults], noun: str = "trial") -> list[str]:
    """A line per kind of fault, with what it struck most: '12 trials with pops filled: Cz (11), C3 (1)'."""
    counts: Counter[str] = Counter()
    struck: dict[str, Counter[str]] = defaultdict(Counter)
    for faults in trials:
        counts.update(faults.keys())
        for fault, names in faults.items():
            struck[fault].update(names)
    lines = []
    for fault in filter(counts.get, _WHAT):
        where = listing((f"{name} ({count})" for name, count in struck[fault].most_common()), most=4)
        lines.append(f"{counted(counts[fault], noun)} {_WHAT[fault]}" + (f": {where}" if where else ""))
    return lines
