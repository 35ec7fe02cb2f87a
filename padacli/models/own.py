"""A model from what FILE.py:NAME holds: a torch module class, a scikit-learn estimator, or a function for either."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from padacli.errors import PadaError, UsageError, first_line, unknown, users_line
from padacli.models.keywords import REQUIRED, keyword_defaults, sizes_for
from padacli.models.network import Estimator, InputShape
from padacli.settings import Settings, named_code
from padacli.settings.model_names import LocalName

_USUAL_SHAPE = InputShape(22, 1000, 2)  # on which a function shows what kind of model it makes


class Adapted(NamedTuple):
    build: Callable[[InputShape, Settings], nn.Module | Estimator]
    options: Mapping[str, Any]  # its own settings, with their defaults
    is_network: bool


def load_named(local: LocalName) -> Any:
    """What the file calls by that name."""
    if not named_code.is_remembered(local.file, local.digest):
        raise UsageError(
            f"the model is {local}, code that you have not named on this machine, so it is not executed.\n"
            f"If you trust it, name the copy in the run once: pada models --model RUN/code/{local}"
        )
    module = named_code.execute(local.file, local.digest)
    if not hasattr(module, local.name):
        public = [name for name, value in vars(module).items() if not name.startswith("_") and not _is_module(value)]
        raise UsageError(f"{local.file}: {unknown('name', local.name, public)}")
    return getattr(module, local.name)


def adapt(local: LocalName, found: Any) -> Adapted:
    """`found` is anything but a `Model`."""
    if isinstance(found, nn.Module):
        raise UsageError(f"{local} is a network that is already built; name its class, or a function that returns it")
    if _is_scikit(found):
        return _adapt_scikit(local, found)
    if not callable(found):
        raise UsageError(f"{local} is a {type(found).__name__}, not a torch module class, an estimator or a Model")
    options = keyword_defaults(found)
    if isinstance(found, type) and issubclass(found, Estimator):
        options.pop(next(iter(options)))  # the shape
        return Adapted(lambda shape, settings: found(shape, **_arguments(local, settings)), options, False)

    def build(shape: InputShape, settings: Settings) -> nn.Module | Estimator:
        made = found(**sizes_for(found, shape), **_arguments(local, settings))
        return checked_network(str(local), made, shape) if is_network else _scikit(local, made, shape)

    is_network = _makes_network(local, found, options)
    return Adapted(build, options, is_network)


def checked_network(name: str, network: nn.Module, shape: InputShape) -> nn.Module:
    """The network, once it has mapped two trials to logits. That also gives any lazy layers their sizes."""
    sizes = (2, shape.n_channels, shape.n_samples)
    try:
        with torch.no_grad():
            logits = network.eval()(torch.randn(sizes))
    except Exception as error:
        cause = f"{name} does not take (trials, channels, samples) = {sizes}: {first_line(error)}"
        raise PadaError(users_line(error) or cause) from error
    if not isinstance(logits, Tensor) or logits.shape != (2, shape.n_classes):
        given = tuple(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        raise PadaError(f"{name} must give logits (trials, classes) = (2, {shape.n_classes}) for {sizes}, not {given}")
    if not any(weight.requires_grad for weight in network.parameters()):
        raise PadaError(f"{name} has no weights to train")
    return network.train()


def _adapt_scikit(local: LocalName, estimator: Any) -> Adapted:
    from sklearn.base import clone  # slow to import

    def build(shape: InputShape, settings: Settings) -> Estimator:
        return _scikit(local, clone(estimator).set_params(**_arguments(local, settings)), shape)

    parameters = estimator.get_params()
    plain = {name: value for name, value in parameters.items() if not _is_scikit(value) and not _holds_steps(value)}
    return Adapted(build, plain, False)


def _arguments(local: LocalName, settings: Settings) -> dict[str, Any]:
    arguments = dict(settings.options.model_extra or {})
    for name, value in arguments.items():
        if value is REQUIRED:
            raise UsageError(
                f"{local} needs '{name}'; add --set {name}=..., or call it n_chans, n_outputs, n_times or sfreq"
            )
    return arguments


def _scikit(local: LocalName, estimator: Any, shape: InputShape) -> Estimator:
    from padacli.models.scikit import ScikitEstimator

    return ScikitEstimator(shape, estimator, str(local))


def _makes_network(local: LocalName, function: Callable[..., Any], options: Mapping[str, Any]) -> bool:
    if isinstance(function, type) and (issubclass(function, nn.Module) or hasattr(function, "get_params")):
        return issubclass(function, nn.Module)
    required = [name for name, default in options.items() if default is REQUIRED]
    if required:
        raise UsageError(
            f"{local}: give '{required[0]}' a default; pada supplies n_chans, n_outputs, n_times and sfreq"
        )
    with torch.random.fork_rng(devices=[]):
        made = function(**sizes_for(function, _USUAL_SHAPE))
    if not (isinstance(made, nn.Module) or _is_scikit(made)):
        raise UsageError(f"{local} makes a {type(made).__name__}, not a torch module or a scikit-learn estimator")
    return isinstance(made, nn.Module)


def _is_scikit(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def _holds_steps(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(_is_scikit(item) or _holds_steps(item) for item in value)


def _is_module(value: Any) -> bool:
    return isinstance(value, type(torch))
