"""What every step obeys, and how any step is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

import padacli.steps
from padacli.errors import PadaError
from padacli.signals.trials import Trials

Arrays = dict[str, np.ndarray]

PREPROCESSING = "preprocessing"  # the group of the steps whose output a dataset holds

_KINDS: dict[str, type["Step"]] = {}


class Scores(NamedTuple):
    """What travels after the classifier."""

    logits: np.ndarray  # (trials, classes)
    features: list[np.ndarray]  # blocks of (trials, values), if a later step needs them
    trials: Trials  # as the classifier received them


class StoredSteps(NamedTuple):
    """Steps as a file holds them."""

    settings: list[dict[str, Any]]  # for JSON; "step" names each one's module
    arrays: dict[str, Arrays]  # by group


@dataclass(eq=False)
class Step:
    """A dataclass whose fields are its settings and all that it has learnt. Those that `__init__` takes are stored.

    A step knows nothing of files, subjects or the command line, and `transform` treats each trial alone.
    """

    group: ClassVar[str] = PREPROCESSING  # where a model file keeps its arrays
    per_subject: ClassVar[bool] = False  # fitted anew to each subject that a shared model meets

    def __init_subclass__(cls) -> None:
        _KINDS[cls.kind()] = cls

    @classmethod
    def kind(cls) -> str:
        """The name that files know it by: its module's."""
        return cls.__module__.rpartition(".")[2]

    def fit(self, data: Any) -> Self:
        """Learn from training data, as the step before gives them."""
        return self

    def transform(self, data: Any) -> Any:
        """The input of the next step."""
        raise NotImplementedError

    def state(self) -> tuple[dict[str, Any], dict[str, Arrays]]:
        """Its settings, and its arrays by group."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.init}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        settings = {name: value for name, value in values.items() if name not in arrays}
        return settings, {self.group: arrays}

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Mapping[str, Arrays]) -> Self:
        """The inverse of `state`. Raises KeyError for a field that was not stored, as today's default may differ."""
        stored = {**arrays.get(cls.group, {}), **settings}
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.init})


def learnt() -> Any:
    """The field of an array that `fit` fills."""
    return field(default_factory=lambda: np.empty(0))


def fit_steps(steps: Sequence[Step], data: Any) -> Any:
    """Fit each step to the output of the one before, and return the last one's output."""
    for step in steps:
        data = step.fit(data).transform(data)
    return data


def store_steps(steps: Sequence[Step]) -> StoredSteps:
    """The steps' settings in order, and their arrays."""
    stored = StoredSteps([], {})
    for step in steps:
        settings, arrays = step.state()
        stored.settings.append({"step": step.kind(), **settings})
        for group, own in arrays.items():
            shared = stored.arrays.setdefault(group, {})
            assert not shared.keys() & own.keys(), f"two steps store the same array in {group}"
            shared.update(own)
    return stored


def restore_steps(stored: StoredSteps) -> list[Step]:
    """The inverse of `store_steps`. It runs no code from outside this package, apart from the model's own."""
    steps = []
    for settings in stored.settings:
        try:
            steps.append(_find_kind(settings["step"]).from_state(settings, stored.arrays))
        except KeyError as error:
            raise PadaError(f"its {settings.get('step')} step lacks {error}; make the file again") from None
    return steps


def _find_kind(name: str) -> type[Step]:
    if name not in _KINDS and name in [module.name for module in iter_modules(padacli.steps.__path__)]:
        import_module(f"padacli.steps.{name}")
    if name not in _KINDS:
        raise PadaError(f"it has a step '{name}' that this pada does not know; upgrade pada")
    return _KINDS[name]
