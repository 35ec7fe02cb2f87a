"""From a study's settings to its datasets and runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from padacli.errors import UsageError, unknown
from padacli.evaluation.noise import noise_calls
from padacli.models.registry import find_model, find_recipe
from padacli.settings import Settings
from padacli.settings.resolving import Layer, merge
from padacli.training.pretrained import Pretrained


@dataclass(frozen=True)
class PlannedRun:
    name: str
    dataset: str
    settings: Settings


def plan_study(files: Sequence[Layer], typed: Sequence[Layer]) -> list[PlannedRun]:
    """A model's own settings outrank the files', typed ones outrank those, and a variant's outrank all."""
    base = merge([*files, *typed])
    study = base.study
    models = study.models
    if "models" not in study.model_fields_set and (base.train.base or "model" in base.train.model_fields_set):
        models = {(Pretrained(base.train.base).settings(base) if base.train.base else base).train.model: {}}
    models = {name.lower(): changes for name, changes in models.items()}
    varied = [name.lower() for name in study.vary] or list(models)[:1]
    for name in set(varied) - set(models):
        raise UsageError(f"study.vary: {unknown('model', name, models)}")
    for name in study.variants:
        if not re.fullmatch(r"\w[\w+.-]*", name):
            raise UsageError(f"study.variants: '{name}' names a folder, so use letters, digits and - _ + . only")

    datasets, planned = {base.preprocess.model_dump_json(): "data.h5"}, []
    for variant, model in [("", model) for model in models] + [
        (name, model) for name in study.variants for model in varied
    ]:
        prefer = (model, "train", "preprocess")
        own = Layer(f"study.models.{model}: ", list(models[model].items()), prefer)
        changes = Layer(f"study.variants.{variant}: ", list(study.variants.get(variant, {}).items()), prefer)
        settings = merge([*files, own, *typed, Layer("", [("train.model", model)]), changes])
        find_recipe(settings.train)
        noise_calls(settings.noise)
        dataset = datasets.setdefault(
            settings.preprocess.model_dump_json(),
            f"data-{variant or model}{f'-{model}' if variant and models[model] else ''}.h5",
        )
        planned.append(PlannedRun(f"{model}-{variant}" if variant else settings.train.run_name, dataset, settings))
    for name in dict.fromkeys(each.settings.train.model for each in planned):
        find_model(name).check_installed()  # now, not hours into the study
    return planned
