"""Every model by name, with all that it declares about itself. A model's own module is imported when it is built."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar, cast

from padacli.errors import PadaError, UsageError, first_line, listing, unknown
from padacli.models.keywords import find_keyword, typed_keyword
from padacli.models.library import import_braindecode, library_network
from padacli.models.library_names import electrodes, library_names, library_options
from padacli.models.network import Estimator, InputShape
from padacli.models.plugins import entry_points, source_fingerprint
from padacli.models.recipes import PRETRAINING, Handling, Recipe
from padacli.settings import SECTIONS, Settings
from padacli.settings.fields import Place
from padacli.settings.model_names import LocalName, local_name
from padacli.settings.models import ModelSection, Options
from padacli.settings.train import TrainSettings

if TYPE_CHECKING:
    from torch import nn

Defaults = TypeVar("Defaults", Recipe, Handling)


@dataclass(frozen=True)
class Model:
    build: Callable[[InputShape, Settings], nn.Module | Estimator]
    recipe: Recipe | None = None  # for a network
    section: str | None = None  # of the settings that `build` reads
    stackable: bool = False  # `build` gives a Stackable
    check_installed: Callable[[], object] = lambda: None
    handling: Handling = field(default_factory=Handling)
    pretraining: Mapping[str, Any] = field(default_factory=dict)  # over the changes that every model gets
    ignores: tuple[str, ...] = ()  # the settings of its section that it does not read
    # What `build` reads from `settings.options`, with the defaults; or a function that finds them.
    options: Mapping[str, Any] | Callable[[], Mapping[str, Any]] = field(default_factory=dict)

    def option_defaults(self) -> Mapping[str, Any]:
        """By name."""
        return self.options() if callable(self.options) else self.options


def _builder(module: str, name: str, section: str | None = None) -> Callable[[InputShape, Settings], Any]:
    """Builds that class from the shape and, if one is named, a section of the settings."""

    def build(shape: InputShape, settings: Settings) -> Any:
        kind = getattr(import_module(f"padacli.models.{module}"), name)
        return kind(shape, getattr(settings, section)) if section else kind(shape)

    return build


def _classical(name: str) -> Model:
    return Model(_builder("classical", name))


def _library(name: str, recipe: Recipe, **options: Any) -> Model:
    def build(shape: InputShape, settings: Settings) -> nn.Module:
        return library_network(name, shape, **options | given_options(settings))

    return Model(build, recipe, check_installed=import_braindecode, options=lambda: library_options(name) | options)


def _of_paradigm(section: str, name: str, *ignores: str) -> Model:
    """An estimator in the module that is named as its section of the settings."""
    return Model(_builder(section, name, section), section=section, pretraining={"mirror": "never"}, ignores=ignores)


_CONVOLUTIONAL = Recipe(300, 32, 2e-3, weight_decay=0.01, anneal=True, recombine=8)
_GENTLE = replace(_CONVOLUTIONAL, learning_rate=1e-3)
_USERS = Recipe(100, 32, 1e-3, weight_decay=0.01, anneal=True)

MODELS = {
    "pada": Model(
        _builder("pada", "Pada", "pada"),
        Recipe(500, 256, 6e-4, weight_decay=0.05, label_smoothing=0.1, anneal=True, restart_period=30),
        section="pada",
        stackable=True,
    ),
    "pada-plus": Model(
        _builder("pada_plus", "PadaPlus", "pada_plus"),
        Recipe(30, 32, 1e-3, weight_decay=0.05, label_smoothing=0.1, anneal=True, recombine=4, training_noise=0.5),
        section="pada_plus",
        handling=Handling(decimate=True, whiten=True, mirror="few"),
        pretraining={"training_noise": 0.25},
    ),
    "matt": Model(
        _builder("matt", "Matt", "matt"),
        Recipe(350, 128, 5e-4, validation_share=1 / 8),
        section="matt",
        stackable=True,
    ),
    "secnet": Model(_builder("secnet", "SecNet"), Recipe(250, 16, 1e-3)),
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
    "tcnet-fusion": Model(_builder("eegnet_variants", "TcnetFusion"), _CONVOLUTIONAL),
    "mbeegse": Model(_builder("eegnet_variants", "Mbeegse"), _CONVOLUTIONAL),
    "csp": _classical("CommonSpatialPatterns"),
    "fbcsp": _classical("FilterBankPatterns"),
    "mdm": _classical("MinimumDistance"),
    "ts-lr": _classical("TangentRegression"),
    "ts-lda": _classical("TangentDiscriminant"),
    "acm": _classical("AugmentedCovariance"),
    "waveform": _classical("Waveform"),
    "cca": _of_paradigm("ssvep", "CanonicalCorrelation", "sub_bands"),
    "fbcca": _of_paradigm("ssvep", "FilterBankCorrelation"),
    "trca": _of_paradigm("ssvep", "TaskRelatedComponents", "harmonics"),
    "xdawn": _of_paradigm("xdawn", "XdawnCovariances"),
}


def model_names() -> list[str]:
    """Ours, then the plug-ins'."""
    return list(dict.fromkeys([*MODELS, *entry_points()]))


def find_model(name: str) -> Model:
    """The entry of that name; a plug-in, the user's file or braindecode is loaded."""
    if name in MODELS:
        return MODELS[name]
    local = local_name(name)
    if local:
        return _own(local)
    point = entry_points().get(name)
    if point is None:
        return _from_braindecode(name)
    try:
        model = point.load()
    except Exception as error:
        raise PadaError(f"the plug-in {point.value} does not load: {first_line(error)}") from error
    if not isinstance(model, Model):
        raise PadaError(f"the plug-in {point.value} must be a {__name__}.Model")
    return model


def model_code(name: str) -> str:
    """A fingerprint of a plug-in's source; empty for our own models, whose stored weights every version keeps valid."""
    if name in MODELS or name not in entry_points():  # a FILE.py:NAME has the digest of its code in its name
        return ""
    homes = [getattr(find_model(name).build, "__module__", ""), entry_points()[name].module]
    return source_fingerprint(sys.modules[home] for home in homes if home in sys.modules)


def build_model(shape: InputShape, settings: Settings) -> nn.Module | Estimator:
    """The chosen model, untrained."""
    entry = find_model(settings.train.model)
    if not callable(entry.options):
        settings = settings.model_copy(update={"options": Options(**{**entry.options, **given_options(settings)})})
    recipe = find_recipe(settings.train)
    if recipe and recipe.piece:
        from padacli.models.pieces import InPieces

        return InPieces(lambda piece: cast("nn.Module", entry.build(piece, settings)), shape, recipe.piece)
    model = entry.build(shape, settings)
    if isinstance(model, Estimator):
        model.balanced = find_handling(settings.train).class_weights
    return model


def given_options(settings: Settings) -> dict[str, Any]:
    """The keyword arguments that the user has set and the chosen model takes, typed."""
    entry = find_model(settings.train.model)
    given = settings.options.model_dump()
    defaults = entry.option_defaults() if given or not callable(entry.options) else {}
    options = {}
    for key, value in given.items():
        name = find_keyword(key, defaults)
        if name:
            options[name] = typed_keyword(name, value, defaults[name])
        elif local_name(settings.train.model):
            raise UsageError(unknown_option(key, settings))
    return dict(sorted(options.items()))


def find_recipe(settings: TrainSettings) -> Recipe | None:
    """The model's recipe with the user's changes; None for a model without epochs."""
    recipe = find_model(settings.model).recipe
    if recipe is None:
        return None
    recipe = _changed(recipe, settings)
    if recipe.patience and not recipe.validation_share:
        raise UsageError("patience needs validation trials; add --set validation_share=0.2")
    return recipe


def find_handling(settings: TrainSettings) -> Handling:
    """The model's handling with the user's changes."""
    return _changed(find_model(settings.model).handling, settings)


def with_pretraining_changes(settings: Settings) -> Settings:
    """Gives what the user left unset the values that the model takes when it learns from many subjects."""
    model = find_model(settings.train.model)
    changes = {**PRETRAINING, **model.pretraining}
    for section in filter(None, ("train", model.section)):
        given = getattr(settings, section).model_dump(exclude_unset=True, exclude_none=True)
        unset = SECTIONS[section].model_fields.keys() - given.keys()
        settings = settings.changed(section, **{name: changes[name] for name in unset & changes.keys()})
    return settings


def model_settings(settings: Settings) -> dict[str, Any]:
    """By section, every setting that shapes a fit of the chosen model to given trials, apart from the seed."""
    recipe = find_recipe(settings.train)
    train = {"model": settings.train.model} | asdict(find_handling(settings.train)) | (asdict(recipe) if recipe else {})
    del train["calibration"]  # the protocol's
    section = find_model(settings.train.model).section
    stored = {"train": train} | settings.model_dump(mode="json", include={section} if section else set())
    options = given_options(settings)
    return stored | ({"options": options} if options else {})


def restore_model_settings(stored: Mapping[str, Any]) -> Settings:
    """The inverse of `model_settings`. No setting of the model's is taken from today's defaults."""
    section = find_model(stored["train"]["model"]).section
    absent = [name for name in SECTIONS[section].model_fields if name not in stored[section]] if section else []
    if absent:
        raise PadaError(f"it lacks the setting {listing(absent)}; train it again")
    return Settings.model_validate(stored)


def unused_by_model(settings: Settings) -> dict[Place, str]:
    """The settings that the chosen model would ignore, each with the reason. `epochs` is never among them."""
    train = settings.train
    own = find_model(train.model).section
    recipe = find_recipe(train)
    idle = {}
    if recipe is None:
        idle = {each.name: f"on {train.label}, which has no epochs" for each in fields(Recipe) if each.name != "epochs"}
    elif not recipe.anneal:
        idle["restart_period"] = "without anneal"
    if not find_handling(train).input_filter:
        idle |= dict.fromkeys(["decimate", "input_band"], "without input_filter")
    unused = {("train", name): why for name, why in idle.items() if getattr(train, name)}  # to turn off is no mistake
    for section, kind in SECTIONS.items():
        if issubclass(kind, ModelSection):
            names = find_model(train.model).ignores if section == own else kind.model_fields
            unused |= {(section, name): f"on {train.label}" for name in names}
    for key in settings.options.model_dump():
        if not find_keyword(key, find_model(train.model).option_defaults()):
            unused["options", key] = unknown_option(key, settings)
    return unused | (settings.unused_in(own) if own else {})


@cache
def _own(local: LocalName) -> Model:
    from padacli.models.own import adapt, load_named

    found = load_named(local)
    if isinstance(found, Model):
        return found
    adapted = adapt(local, found)
    return Model(adapted.build, _USERS if adapted.is_network else None, options=adapted.options)


def _from_braindecode(name: str) -> Model:
    try:
        names = library_names()
    except PadaError:
        names = {}
    if name not in names:
        raise UsageError(unknown("model", name, [*model_names(), *names]))
    entry = _library(names[name], _GENTLE)

    def build(shape: InputShape, settings: Settings) -> nn.Module:
        from padacli.models.own import checked_network

        network = library_network(names[name], shape, **electrodes(shape.channels), **given_options(settings))
        return checked_network(names[name], network, shape)

    return replace(entry, build=build)


def unknown_option(key: str, settings: Settings) -> str:
    """A message for a key that the chosen model does not take."""
    own = find_model(settings.train.model).option_defaults()
    return f"{settings.train.label}: {unknown('setting', key, [*own, *TrainSettings.model_fields])}"


def _changed(defaults: Defaults, settings: TrainSettings) -> Defaults:
    changes = settings.model_dump(mode="json", include={each.name for each in fields(defaults)}, exclude_none=True)
    return replace(defaults, **changes)
