"""Settings of `pada run`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from padacli.settings.fields import Changes, Names, Section, setting, split_commas


def _without_changes(value: Any) -> Any:
    return value if isinstance(value, dict) else {str(name): {} for name in split_commas(value)}


class StudySettings(Section):
    models: Annotated[dict[str, Changes], BeforeValidator(_without_changes), Field(min_length=1)] = setting(
        {"pada": {}, "ts-lr": {}},
        "Decoders that `pada run` compares with the first; each may bring settings, as {atcnet: {epochs: 60}}.",
    )
    variants: dict[str, Changes] = setting({}, "Further runs by name, as {alpha: {band: [8, 13]}}.")
    vary: Names = setting((), "The models that get the variants. Unset: the first.")
    controls: bool = setting(False, "Repeat the first model with shuffled labels, the eyes alone, and before the cue.")
