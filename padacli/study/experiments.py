"""Which models and variants each of a study's experiments compares."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from padacli.errors import UsageError, unknown
from padacli.settings import Settings
from padacli.settings.model_names import label, normal_name
from padacli.settings.study import ExperimentSettings

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Arm:
    """One of the things that an experiment compares."""

    model: str
    variant: str = ""  # follows the model's name in its run's
    changes: dict[str, dict[str, Any]] = field(default_factory=dict)  # by where the study gives them; later outrank


Experiments = dict[str, tuple[ExperimentSettings, list[Arm]]]


def list_experiments(common: Settings, models: Collection[str]) -> Experiments:
    """Those that the study names or, without any, a comparison of all its runs, clean and in noise."""
    study = common.study
    varied = _varied(common, models)
    plain = {model: Arm(model) for model in models}
    variants = _variants(study.variants, varied, "study", Arm(""))
    if not study.experiments:
        arms = [*plain.values(), *variants]
        return {"comparison": (ExperimentSettings(), arms), "noise": (ExperimentSettings(measure="noise"), arms)}

    experiments: Experiments = {}
    for name, settings in study.experiments.items():
        origin = f"study.experiments.{name}"
        _check_name(name, "study.experiments")
        own = _by_label(settings.models, models) or (varied if settings.variants else list(models))
        if common.insists_on(("study", "models")):
            own = [model for model in own if model in models]
        if not own:
            logger.warning(f"experiment {name} is left out: --models names none of its models")
            continue
        base = Arm("", name, {f"{origin}.settings": settings.settings}) if settings.settings else Arm("")
        arms = [Arm(model, base.variant, base.changes) for model in own]
        experiments[name] = (settings, arms + _variants(settings.variants, own, origin, base))
    if variants:
        if "variants" in experiments:
            raise UsageError("study.variants make an experiment named 'variants'; give yours another name")
        experiments["variants"] = (ExperimentSettings(), [*(plain[model] for model in varied), *variants])
    if not experiments:
        raise UsageError("--models names no model of any experiment; leave it out, or name one of theirs")
    return experiments


def _variants(variants: dict[str, dict[str, Any]], models: Sequence[str], origin: str, base: Arm) -> list[Arm]:
    arms = []
    for name, changes in variants.items():
        _check_name(name, f"{origin}.variants")
        variant = f"{base.variant}-{name}" if base.variant else name
        arms += [Arm(model, variant, base.changes | {f"{origin}.variants.{name}": changes}) for model in models]
    return arms


def _varied(common: Settings, models: Collection[str]) -> list[str]:
    varied = _by_label(common.study.vary, models)
    absent = [name for name in varied if name not in models]
    if absent and (common.insists_on(("study", "vary")) or not common.insists_on(("study", "models"))):
        raise UsageError(f"study.vary: {unknown('model', absent[0], models)}")
    return [name for name in varied if name in models] or list(models)[:1]


def _by_label(names: Sequence[str], models: Collection[str]) -> list[str]:
    """A model from a file may be named by its label alone."""
    labelled = {label(model): model for model in models}
    return list(dict.fromkeys(labelled.get(name, name) for name in map(normal_name, names)))


def _check_name(name: str, origin: str) -> None:
    if not re.fullmatch(r"\w[\w+.-]*", name):
        raise UsageError(f"{origin}: '{name}' names a folder, so use letters, digits and - _ + . only")
