"""Keyword arguments as settings: those of a user's own model, or of one of braindecode's networks."""

import ast
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from padacli.errors import UsageError
from padacli.models.network import InputShape
from padacli.text_tables import column_key

REQUIRED = inspect.Parameter.empty  # in place of a default

_SIZES = ("n_chans", "n_outputs", "n_times", "sfreq")
_WORDS = {"true": True, "false": False, "none": None}


def keyword_defaults(function: Callable[..., Any]) -> dict[str, Any]:
    """The arguments that can be given by name, apart from the input's sizes."""
    return {name: default for name, default in _parameters(function).items() if name not in _SIZES}


def sizes_for(function: Callable[..., Any], shape: InputShape) -> dict[str, Any]:
    """Whichever of the input's sizes the function names, in braindecode's words."""
    sizes = zip(_SIZES, (shape.n_channels, shape.n_classes, shape.n_samples, shape.sfreq), strict=True)
    return {name: size for name, size in sizes if name in _parameters(function)}


def find_keyword(key: str, defaults: Mapping[str, Any]) -> str | None:
    """The argument that the user means: in any letter case, and without a pipeline's step if only one has it."""
    if key in defaults:
        return key
    matches = [name for name in defaults if column_key(name) == column_key(key)]
    matches = matches or [name for name in defaults if column_key(name.rpartition("__")[2]) == column_key(key)]
    if len(matches) > 1:
        raise UsageError(f"'{key}' could be {' or '.join(matches)}; write it in full")
    return matches[0] if matches else None


def typed_keyword(name: str, given: Any, default: Any) -> Any:
    """The value that the text stands for, as JSON can hold it."""
    value = _literal(given)
    if isinstance(default, bool) and isinstance(value, str):
        value = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
        if not isinstance(value, bool):
            raise UsageError(f"{name} is true or false (got {given!r})")
    if isinstance(default, int | float) and isinstance(value, str) and "__" not in name:
        raise UsageError(f"{name} is a number (got {given!r})")
    if isinstance(default, tuple | list) and not isinstance(value, list | None):
        return [value]
    return float(value) if isinstance(default, float) and type(value) is int else value


def _parameters(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {
        each.name: each.default for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }


def _literal(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [_literal(item) for item in given]
    if isinstance(given, dict):
        return {key: _literal(item) for key, item in given.items()}
    if not isinstance(given, str):
        return given
    if given.strip().lower() in _WORDS:
        return _WORDS[given.strip().lower()]
    try:
        value = ast.literal_eval(given.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return given
    if isinstance(value, tuple | list):
        return _literal(value)
    return value if isinstance(value, int | float | str) else given
