"""The kinds of value that settings take."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def split_commas(value: Any) -> Any:
    """'a, b' or a lone value as a list."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if value is None:
        return []
    return value if isinstance(value, list | tuple | dict) else [value]


def rising(pair: tuple[float, float]) -> tuple[float, float]:
    """The pair, provided that it rises."""
    if pair[0] >= pair[1]:
        raise ValueError("the first number must be below the second")
    return pair


def distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Without repeats, in the same order."""
    return tuple(dict.fromkeys(values))


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
Commas = BeforeValidator(split_commas)
Place = tuple[str, str]  # of a setting: section and name
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Names = Annotated[tuple[str, ...], Commas]
Changes = Annotated[dict[str, Any], BeforeValidator(lambda changes: changes or {})]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        defer_build=True,  # `pada --help` reads the descriptions and validates nothing
    )

    def unused(self) -> dict[str, str]:
        """The settings that the others leave without effect, each with the reason."""
        return {}


def setting(default: Any, help: str) -> Any:
    """A field with its default and its one line of help."""
    return Field(default=default, description=help)
