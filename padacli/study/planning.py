"""From a study's settings to its datasets, runs and experiments."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from padacli.errors import UsageError
from padacli.evaluation.noise import noise_calls
from padacli.models.registry import find_model, model_names
from padacli.settings import Settings
from padacli.settings.fields import Place
from padacli.settings.model_names import label, normal_name
from padacli.settings.resolving import Layer, locate, merge, model_sections, with_accepted_model
from padacli.settings.study import ExperimentSettings
from padacli.study.experiments import Arm, Experiments, list_experiments
from padacli.training.protocols import Protocol, find_protocol

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlannedRun:
    name: str  # of its folder
    dataset: str
    settings: Settings


@dataclass(frozen=True)
class PlannedExperiment:
    name: str
    settings: ExperimentSettings
    runs: list[str]  # the first is the reference


@dataclass(frozen=True)
class Plan:
    runs: list[PlannedRun]  # each once, however many experiments share it
    experiments: list[PlannedExperiment]
    metric: str


def plan_study(files: Sequence[Layer], typed: Sequence[Layer]) -> Plan:
    """A model's own settings outrank the files', typed ones outrank those, then an experiment's and a variant's."""
    common = merge([*files, *typed])
    models = _models(common)
    experiments = list_experiments(common, models)
    arms = [arm for _, own in experiments.values() for arm in own]
    asked = {arm: _settings_of(arm, models.get(arm.model, {}), files, typed) for arm in arms}
    sizes = {each.preprocess.train_trials for each in asked.values()}

    runs = _Runs(_on_common_test_set(common, sizes), models)
    names = {arm: runs.add(arm, _on_common_test_set(settings, sizes)) for arm, settings in asked.items()}
    runs.refuse_unused(common)
    for name in dict.fromkeys(each.settings.train.model for each in runs.planned.values()):
        find_model(name).check_installed()  # now, not hours into the study
    return Plan(list(runs.planned.values()), _without_repeats(experiments, names), common.study.metric)


class _Runs:
    """Gives runs and datasets their names, and the same name to those that would give the same results."""

    def __init__(self, common: Settings, models: dict[str, dict[str, Any]]) -> None:
        self.models = models
        self.planned: dict[str, PlannedRun] = {}  # by all that has an effect
        self.datasets = {_effective(common, common.unused_in("preprocess"), "preprocess"): "data.h5"}
        self.unused: dict[str, list[dict[Place, str]]] = defaultdict(list)  # by model, for each of its runs

    def add(self, arm: Arm, settings: Settings) -> str:
        protocol = find_protocol(settings)
        noise_calls(settings.noise)
        idle = protocol.unused() | settings.unused_in("preprocess", "noise")
        self.unused[arm.model].append(idle)
        effect = _effect(protocol, idle)
        if effect not in self.planned:
            name = _variant_name(label(arm.model), arm.variant) if arm.variant else protocol.run_name
            name = _free(name, [each.name for each in self.planned.values()])
            self.planned[effect] = PlannedRun(name, self._dataset(arm, settings, idle), settings)
        return self.planned[effect].name

    def refuse_unused(self, common: Settings) -> None:
        common.refuse_unused(_unused_by_all([idle for runs in self.unused.values() for idle in runs]))
        for model, runs in self.unused.items():
            for key in self.models.get(model, {}):
                why = _unused_by_all(runs).get(locate(key, "", _preferred(model)))
                if why:
                    raise UsageError(f"study.models.{model}: {key} has no effect {why}; leave it unset")

    def _dataset(self, arm: Arm, settings: Settings, idle: Collection[Place]) -> str:
        name = f"data-{arm.variant or label(arm.model)}"
        if arm.variant and self.models.get(arm.model):
            name += f"-{label(arm.model)}"
        name = _free(name, [taken.removesuffix(".h5") for taken in self.datasets.values()])
        return self.datasets.setdefault(_effective(settings, idle, "preprocess"), f"{name}.h5")


def _without_repeats(experiments: Experiments, names: dict[Arm, str]) -> list[PlannedExperiment]:
    """Leaves out the variants that change nothing, and an experiment that they leave with nothing to compare."""
    kept: list[PlannedExperiment] = []
    warned = set()
    for name, (settings, arms) in experiments.items():
        runs: list[str] = []
        for arm in arms:
            if names[arm] not in runs:
                runs.append(names[arm])
            elif arm not in warned:
                warned.add(arm)
                what = arm.variant or arm.model
                logger.warning(f"{what} is left out for {arm.model}: it is no different from {names[arm]}")
        if settings.variants and len(runs) == 1 and any(runs[0] in each.runs for each in kept):
            logger.warning(f"experiment {name} is left out: none of its variants changes anything")
        else:
            kept.append(PlannedExperiment(name, settings, runs))
    return kept


def _settings_of(arm: Arm, own: dict[str, Any], files: Sequence[Layer], typed: Sequence[Layer]) -> Settings:
    prefer = _preferred(arm.model)
    layers = [*files, Layer(f"study.models.{arm.model}: ", list(own.items()), prefer), *typed]
    layers.append(Layer("", [("train.model", arm.model)]))
    layers += [Layer(f"{origin}: ", list(changes.items()), prefer) for origin, changes in arm.changes.items()]
    return with_accepted_model(merge(layers))


def _on_common_test_set(settings: Settings, sizes: set[int | None]) -> Settings:
    """The points of a learning curve are all tested on what the largest of its training sets leaves."""
    counts = [size for size in sizes if size]
    if len(counts) < 2 or not settings.preprocess.train_trials or settings.preprocess.most_train_trials:
        return settings
    return settings.changed("preprocess", most_train_trials=max(counts))


def _models(common: Settings) -> dict[str, dict[str, Any]]:
    """Those that the study lists or, without a list, the one that its `train` section names."""
    if "models" not in common.study.model_fields_set and (
        common.train.base or "model" in common.train.model_fields_set
    ):
        return {find_protocol(with_accepted_model(common)).settings.train.model: {}}
    return {normal_name(name): changes for name, changes in common.study.models.items()}


def _preferred(model: str) -> tuple[str, ...]:
    return (*model_sections(model), "train", "preprocess")


def _effective(settings: Settings, unused: Collection[Place], section: str) -> str:
    return getattr(settings, section).model_dump_json(exclude={name for own, name in unused if own == section})


def _effect(protocol: Protocol, unused: Collection[Place]) -> str:
    """Equal for two runs that would give the same results."""
    stored = protocol.stored_settings()
    trained = {(section, name): value for section, own in stored.items() for name, value in own.items()}
    used = {place: value for place, value in trained.items() if place not in unused}
    around = [_effective(protocol.settings, unused, section) for section in ("preprocess", "noise")]
    return repr([used, protocol.settings.train.seeds, protocol.settings.train.base, *around])


def _unused_by_all(runs: Sequence[dict[Place, str]]) -> dict[Place, str]:
    return {place: why for place, why in runs[0].items() if all(place in each for each in runs)}


def _variant_name(model: str, variant: str) -> str:
    """`pada` with a variant `plus` must not land in the folder of `pada-plus`, in this study or a later one."""
    name = f"{model}-{variant}"
    longer = [other for other in model_names() if len(other) > len(model)]
    return f"{model}+{variant}" if any(f"{name.lower()}-".startswith(f"{other}-") for other in longer) else name


def _free(name: str, taken: Sequence[str]) -> str:
    """Also on a file system that ignores letter case."""
    while name.casefold() in map(str.casefold, taken):
        name += "+"
    return name
