"""Every decoder by name, with its training recipe."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from padacli.config import Settings, TrainSettings
from padacli.errors import UsageError, unknown
from padacli.models.matt import Matt
from padacli.models.network import Estimator, InputShape, Network
from padacli.models.pada import Pada


@dataclass(frozen=True)
class Recipe:
    """See the fields of the same names in `TrainSettings`."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    restart_period: int = 0
    validation_share: float = 0.0
    patience: int = 0


@dataclass(frozen=True)
class Model:
    build: Callable[[InputShape, Settings], Network | Estimator]
    recipe: Recipe | None = None  # for a Network
    section: str | None = None  # of the settings that `build` reads


def _tangent_space(shape: InputShape, _: Settings) -> Estimator:
    from padacli.models.tangent_space import TangentSpaceRegression  # pyRiemann is slow to import

    return TangentSpaceRegression(shape)


MODELS = {
    "pada": Model(
        lambda shape, settings: Pada(shape, settings.pada),
        Recipe(500, 32, 6e-4, weight_decay=0.05, label_smoothing=0.1, restart_period=30),
        section="pada",
    ),
    "matt": Model(
        lambda shape, settings: Matt(shape, settings.matt),
        Recipe(350, 128, 5e-4, validation_share=1 / 8),
        section="matt",
    ),
    "ts-lr": Model(_tangent_space),
}


def find_model(name: str) -> Model:
    if name not in MODELS:
        raise UsageError(unknown("model", name, MODELS))
    return MODELS[name]


def find_recipe(settings: TrainSettings) -> Recipe | None:
    """The model's recipe with the user's changes; None for a decoder without epochs."""
    recipe = find_model(settings.model).recipe
    if recipe is None:
        return None
    recipe = replace(recipe, **settings.model_dump(include=set(asdict(recipe)), exclude_none=True))
    if recipe.patience and not recipe.validation_share:
        raise UsageError("patience needs validation trials; add --set validation_share=0.2")
    return recipe


def effective_settings(settings: Settings) -> dict[str, Any]:
    """Every setting, apart from the seed, that shapes a fit of the chosen model, and no other."""
    recipe, section = find_recipe(settings.train), find_model(settings.train.model).section
    train = settings.train.model_dump(include={"model", "input_filter"}) | (asdict(recipe) if recipe else {})
    return {"train": train} | settings.model_dump(mode="json", include={section} if section else set())
