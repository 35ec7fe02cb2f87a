"""Every decoder by name, with its training recipe."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module, metadata
from typing import Any, TypeVar

from torch import nn

from padacli.errors import PadaError, UsageError, first_line, unknown
from padacli.models.library import import_braindecode, library_network
from padacli.models.matt import Matt
from padacli.models.network import Estimator, InputShape
from padacli.models.pada import Pada
from padacli.models.pada_plus import PadaPlus
from padacli.models.secnet import SecNet
from padacli.settings import Settings
from padacli.settings.train import TrainSettings

ENTRY_POINTS = "padacli.models"


@dataclass(frozen=True)
class Recipe:
    """See the fields of the same names in `TrainSettings`."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    anneal: bool = False
    restart_period: int = 0
    recombine: int = 0
    validation_share: float = 0.0
    patience: int = 0
    training_noise: float = 0.0


@dataclass(frozen=True)
class Handling:
    """What is done around a model of any kind. See the fields of the same names in `TrainSettings`."""

    input_filter: bool = True
    decimate: bool = False
    whiten: bool = False
    mirror: str = "never"
    calibration: float = 1.5


Defaults = TypeVar("Defaults", Recipe, Handling)

# Every model's changes to its recipe and handling under the pooled and cohort protocols.
_PRETRAINING = {"whiten": True, "mirror": "always", "epochs": 20, "batch_size": 64, "anneal": True, "restart_period": 0}
_PRETRAINING |= {"recombine": 4, "training_noise": 0.5, "validation_share": 0.0}


@dataclass(frozen=True)
class Model:
    build: Callable[[InputShape, Settings], nn.Module | Estimator]
    recipe: Recipe | None = None  # for a network
    section: str | None = None  # of the settings that `build` reads
    stackable: bool = False  # `build` gives a Stackable
    check_installed: Callable[[], object] = lambda: None
    handling: Handling = Handling()
    pretraining: Mapping[str, Any] = field(default_factory=dict)  # over the changes that every model gets


def _classical(name: str) -> Model:
    # pyRiemann and scikit-learn are slow to import.
    return Model(lambda shape, _: getattr(import_module("padacli.models.classical"), name)(shape))


def _library(name: str, recipe: Recipe, **options: Any) -> Model:
    return Model(lambda shape, _: library_network(name, shape, **options), recipe, check_installed=import_braindecode)


_CONVOLUTIONAL = Recipe(300, 32, 2e-3, weight_decay=0.01, anneal=True, recombine=8)
_GENTLE = replace(_CONVOLUTIONAL, learning_rate=1e-3)

MODELS = {
    "pada": Model(
        lambda shape, settings: Pada(shape, settings.pada),
        Recipe(500, 256, 6e-4, weight_decay=0.05, label_smoothing=0.1, anneal=True, restart_period=30),
        section="pada",
        stackable=True,
    ),
    "pada-plus": Model(
        lambda shape, settings: PadaPlus(shape, settings.pada_plus, settings.train.pretrains),
        Recipe(30, 32, 1e-3, weight_decay=0.05, label_smoothing=0.1, anneal=True, recombine=4, training_noise=0.5),
        section="pada_plus",
        handling=Handling(decimate=True, whiten=True, mirror="few"),
        pretraining={"training_noise": 0.25},
    ),
    "matt": Model(
        lambda shape, settings: Matt(shape, settings.matt),
        Recipe(350, 128, 5e-4, validation_share=1 / 8),
        section="matt",
        stackable=True,
    ),
    "secnet": Model(lambda shape, _: SecNet(shape), Recipe(250, 16, 1e-3)),
    "eegnet": replace(
        _library("EEGNet", _CONVOLUTIONAL, batch_norm_momentum=0.1),
        pretraining={"epochs": 40, "decimate": True, "calibration": 0.1},
    ),
    "shallow": _library("ShallowFBCSPNet", _GENTLE),
    "deep": _library("Deep4Net", _GENTLE),
    "tcnet": _library("EEGTCNet", _CONVOLUTIONAL, drop_prob=0.3),
    "atcnet": _library("ATCNet", _CONVOLUTIONAL),
    "conformer": _library("EEGConformer", replace(_GENTLE, learning_rate=4e-4)),
    "sccnet": _library("SCCNet", _GENTLE),
    "fbcnet": _library("FBCNet", _GENTLE),
    "tcformer": _library("TCFormer", _GENTLE),
    "csp": _classical("CommonSpatialPatterns"),
    "fbcsp": _classical("FilterBankPatterns"),
    "mdm": _classical("MinimumDistance"),
    "ts-lr": _classical("TangentRegression"),
    "ts-lda": _classical("TangentDiscriminant"),
    "acm": _classical("AugmentedCovariance"),
    "waveform": _classical("Waveform"),
}


def model_names() -> list[str]:
    return list(dict.fromkeys([*MODELS, *_plugins()]))


def find_model(name: str) -> Model:
    if name in MODELS:
        return MODELS[name]
    if name not in (plugins := _plugins()):
        raise UsageError(unknown("model", name, model_names()))
    try:
        model = plugins[name].load()
    except Exception as error:
        raise PadaError(f"the plug-in {plugins[name].value} does not load: {first_line(error)}") from error
    if not isinstance(model, Model):
        raise PadaError(f"the plug-in {plugins[name].value} must be a {__name__}.Model")
    return model


def find_recipe(settings: TrainSettings) -> Recipe | None:
    """The model's recipe with the user's changes; None for a decoder without epochs."""
    recipe = find_model(settings.model).recipe
    if recipe is None:
        return None
    recipe = _changed(recipe, settings)
    if recipe.patience and not recipe.validation_share:
        raise UsageError("patience needs validation trials; add --set validation_share=0.2")
    return recipe


def find_handling(settings: TrainSettings) -> Handling:
    return _changed(find_model(settings.model).handling, settings)


def _changed(defaults: Defaults, settings: TrainSettings) -> Defaults:
    changes = {**_PRETRAINING, **find_model(settings.model).pretraining} if settings.pretrains else {}
    changes |= settings.model_dump(exclude_none=True)
    return replace(defaults, **{name: changes[name] for name in asdict(defaults) if name in changes})


def effective_settings(settings: Settings) -> dict[str, Any]:
    """Every setting, apart from the seed, that shapes a fit of the chosen model, and no other."""
    recipe, section = find_recipe(settings.train), find_model(settings.train.model).section
    chosen = {"model", "protocol", "groups"} if settings.train.protocol == "cohort" else {"model", "protocol"}
    train = settings.train.model_dump(include=chosen) | asdict(find_handling(settings.train))
    train |= asdict(recipe) if recipe else {}
    if settings.train.protocol != "cohort" and not settings.train.base:
        del train["calibration"]
    return {"train": train} | settings.model_dump(mode="json", include={section} if section else set())


def _plugins() -> dict[str, metadata.EntryPoint]:
    return {point.name.lower(): point for point in metadata.entry_points(group=ENTRY_POINTS)}
