"""From a study's settings to its datasets and runs."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from padacli.errors import UsageError, unknown
from padacli.evaluation.noise import noise_calls
from padacli.models.registry import find_model, model_names
from padacli.settings import Settings
from padacli.settings.fields import Place
from padacli.settings.model_names import label, normal_name
from padacli.settings.resolving import Layer, locate, merge, model_sections, with_accepted_model
from padacli.training.protocols import Protocol, find_protocol

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlannedRun:
    name: str
    dataset: str
    settings: Settings


def plan_study(files: Sequence[Layer], typed: Sequence[Layer]) -> list[PlannedRun]:
    """A model's own settings outrank the files', typed ones outrank those, and a variant's outrank all."""
    common = merge([*files, *typed])
    models = _models(common)
    for name in common.study.variants:
        if not re.fullmatch(r"\w[\w+.-]*", name):
            raise UsageError(f"study.variants: '{name}' names a folder, so use letters, digits and - _ + . only")
    pairs = [("", model) for model in models]
    pairs += [(variant, model) for variant in common.study.variants for model in _varied(common, models)]

    asked = {pair: _settings_of(*pair, common, models, files, typed) for pair in pairs}
    sizes = {each.preprocess.train_trials for each in asked.values()}
    first = _on_common_test_set(common, sizes)
    datasets = {_effective(first, first.unused_in("preprocess"), "preprocess"): "data.h5"}
    planned: dict[str, PlannedRun] = {}  # by all that has an effect
    unused: dict[str, list[dict[Place, str]]] = {model: [] for model in models}  # per run
    for variant, model in pairs:
        settings = _on_common_test_set(asked[variant, model], sizes)
        protocol = find_protocol(settings)
        noise_calls(settings.noise)
        idle = protocol.unused() | settings.unused_in("preprocess", "noise")
        unused[model].append(idle)
        effect = _effect(protocol, idle)
        if effect in planned:
            logger.warning(
                f"{variant or model} is left out for {model}: it is no different from {planned[effect].name}"
            )
            continue
        dataset = f"data-{variant or label(model)}{f'-{label(model)}' if variant and models[model] else ''}"
        dataset = _free(dataset, [name.removesuffix(".h5") for name in datasets.values()]) + ".h5"
        dataset = datasets.setdefault(_effective(settings, idle, "preprocess"), dataset)
        name = _variant_name(label(model), variant) if variant else protocol.run_name
        planned[effect] = PlannedRun(_free(name, [each.name for each in planned.values()]), dataset, settings)

    common.refuse_unused(_unused_by_all([idle for runs in unused.values() for idle in runs]))
    for model, runs in unused.items():
        for key in models[model]:
            why = _unused_by_all(runs).get(locate(key, "", _preferred(model)))
            if why:
                raise UsageError(f"study.models.{model}: {key} has no effect {why}; leave it unset")
    for name in dict.fromkeys(each.settings.train.model for each in planned.values()):
        find_model(name).check_installed()  # now, not hours into the study
    return list(planned.values())


def _settings_of(
    variant: str,
    model: str,
    common: Settings,
    models: dict[str, dict[str, Any]],
    files: Sequence[Layer],
    typed: Sequence[Layer],
) -> Settings:
    prefer = _preferred(model)
    own = Layer(f"study.models.{model}: ", list(models[model].items()), prefer)
    changes = Layer(f"study.variants.{variant}: ", list(common.study.variants.get(variant, {}).items()), prefer)
    return with_accepted_model(merge([*files, own, *typed, Layer("", [("train.model", model)]), changes]))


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


def _varied(common: Settings, models: Collection[str]) -> list[str]:
    by_label = {label(model): model for model in models}
    varied = [by_label.get(name, name) for name in map(normal_name, common.study.vary)]
    absent = [name for name in varied if name not in models]
    if absent and (common.insists_on(("study", "vary")) or not common.insists_on(("study", "models"))):
        raise UsageError(f"study.vary: {unknown('model', absent[0], models)}")
    return [name for name in varied if name in models] or list(models)[:1]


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
