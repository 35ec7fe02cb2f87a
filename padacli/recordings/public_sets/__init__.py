"""A module per public data set that has quirks. Each holds a PUBLIC_SET, and is found here without being listed."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from padacli.recordings.public_set import PublicSet
from padacli.signals.recording import Classes, Origin, Recording

PREFIX = "moabb:"  # of a set's name, given in place of a folder


@cache
def all_sets() -> tuple[PublicSet, ...]:
    """In the order of the modules' names."""
    return tuple(import_module(f"{__name__}.{module.name}").PUBLIC_SET for module in iter_modules(__path__))


def parts_of_file(name: str) -> dict[str, str]:
    """The subject, session, run and task, if a public set names its files so."""
    return next(filter(None, (each.parts_of_file(name) for each in all_sets())), {})


def classes_of_task(task: str | None) -> Classes | None:
    """Empty for a public set's task that has no trials; None for a task that no set declares."""
    return next((each.tasks[task] for each in all_sets() if task and task in each.tasks), None)


def has_no_trials(task: str | None) -> bool:
    """Whether recordings of this task are expected to hold no cue."""
    return classes_of_task(task) == {}


def why_unlabelled(origin: Origin, recording: Recording) -> str | None:
    """Why a public set's recording has no cue of any class, and the way out."""
    return next(filter(None, (each.why_unlabelled(origin, recording) for each in all_sets())), None)
