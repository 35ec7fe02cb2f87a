"""Settings of `pada run`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from padacli.settings.fields import AnyCase, Changes, Names, Section, setting, split_commas


def _without_changes(value: Any) -> Any:
    return value if isinstance(value, dict) else {str(name): {} for name in split_commas(value)}


def _by_name(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError("give each experiment a line 'name:' with its keys indented below, and no dashes")
    return {name: keys or {} for name, keys in value.items()}


def _metric_name(value: Any) -> Any:
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


class ExperimentSettings(Section):
    title: str = setting("", "Its heading in the report. Unset: its name.")
    models: Names = setting((), "Unset: all of the study's or, with variants, those that the study varies.")
    settings: Changes = setting({}, "Changes for all of its runs.")
    variants: dict[str, Changes] = setting({}, "Further runs of each model, by name.")
    measure: Annotated[Literal["score", "noise", "cost"], AnyCase] = setting("score", "What its runs are compared by.")


class StudySettings(Section):
    models: Annotated[dict[str, Changes], BeforeValidator(_without_changes), Field(min_length=1)] = setting(
        {"pada": {}, "ts-lr": {}},
        "Decoders that `pada run` compares with the first; each may bring settings, as {atcnet: {epochs: 60}}.",
    )
    variants: dict[str, Changes] = setting({}, "Further runs by name, as {alpha: {band: [8, 13]}}.")
    vary: Names = setting((), "The models that get the variants. Unset: the first.")
    experiments: Annotated[dict[str, ExperimentSettings], BeforeValidator(_by_name)] = setting(
        {},
        "By name, each with its own table, figure and correction, as {loso: {settings: {protocol: loso}}}. "
        "Unset: one of all runs, and one under noise.",
    )
    metric: Annotated[Literal["accuracy", "balanced_accuracy", "kappa", "auc"], BeforeValidator(_metric_name)] = (
        setting("accuracy", "The score that is shown and tested: accuracy, balanced_accuracy, kappa or auc.")
    )
    controls: bool = setting(False, "Repeat the first model with shuffled labels, the eyes alone, and before the cue.")
