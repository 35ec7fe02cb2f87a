"""Resolving settings: defaults, then study files and pipelines, then `--set`, then flags."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from padacli import limits
from padacli.errors import UsageError, listing, unknown
from padacli.settings import SECTIONS, Settings
from padacli.settings.models import FrontEndSizes
from padacli.settings.preprocess import SubjectOverrides
from padacli.text_tables import column_key
from padacli.text_yaml import parse_yaml, text_or_none

# A setting sets aside those of an earlier layer that it contradicts.
_DISPLACES = {
    "events": ("tasks",),
    "tasks": ("events",),
    "pattern": ("manifest",),
    "manifest": ("pattern",),
    "split": ("test_sessions", "test_runs"),
    "test_sessions": ("split", "test_runs"),
    "test_runs": ("split", "test_sessions"),
}


def shipped_pipelines() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    folder = package / "pipelines"  # in a wheel; a checkout has it beside the package
    return {
        path.stem: path for path in sorted((folder if folder.is_dir() else package.parent / "pipelines").glob("*.yaml"))
    }


@dataclass(frozen=True)
class Layer:
    """Settings from one place. A later layer outranks an earlier one."""

    origin: str  # starts its error messages
    entries: Sequence[tuple[str, Any]]
    prefer: tuple[str, ...] = ()  # sections with first claim on a key that several have


def file_layer(pipeline: str | Path) -> Layer:
    path = find_pipeline(pipeline)
    return Layer(f"{path}: ", [(key, _anchored(key, value, path.parent)) for key, value in _entries(path)])


def _anchored(key: str, value: Any, folder: Path) -> Any:
    """Paths in a study file count from it, in a model's or a variant's own settings too."""
    name = column_key(key).rpartition(".")[2]
    if name in ("models", "variants") and isinstance(value, dict):
        return {
            run: {k: _anchored(k, v, folder) for k, v in own.items()} if isinstance(own, dict) else own
            for run, own in value.items()
        }
    return folder / value if name in ("manifest", "base") and isinstance(value, str) else value


def typed_layers(assignments: Sequence[str], flags: Mapping[str, Any], prefer: tuple[str, ...]) -> list[Layer]:
    """`flags` are None where they were not given."""
    entries = [*map(_split_assignment, assignments), *(pair for pair in flags.items() if pair[1] is not None)]
    return [Layer("", [entry], prefer) for entry in entries]


def resolve_settings(
    files: Sequence[str | Path], assignments: Sequence[str], section: str, flags: Mapping[str, Any] | None = None
) -> Settings:
    """For a command whose own settings are those of `section`."""
    layers = [file_layer(each) for each in files]
    model = (flags or {}).get("model") or merge(layers).train.model if section == "train" else ""
    prefer = (section, model)
    _check_used([key for key, _ in map(_split_assignment, assignments)], section, model)
    return merge([*layers, *typed_layers(assignments, flags or {}, prefer)])


def resolve_values(values: Mapping[str, Any], section: str, model: str) -> Settings:
    """The same for settings given in Python."""
    _check_used(list(values), section, model)
    return merge([Layer("", list(values.items()), (section, model))])


def _check_used(keys: Sequence[str], section: str, model: str) -> None:
    for key in keys:
        owner, _ = _locate(key, "", (section, model))
        if owner != section and not (section == "train" and issubclass(SECTIONS[owner], FrontEndSizes)):
            raise UsageError(f"--set {key} is a {owner} setting, which this command does not use")


def merge(layers: Sequence[Layer]) -> Settings:
    values: dict[str, dict[str, Any]] = {name: {} for name in SECTIONS}
    sources: dict[tuple[str, str], Layer] = {}
    for layer in layers:
        for key, value in layer.entries:
            section, name = place = _locate(key, layer.origin, layer.prefer)
            if sources.get(place) is layer:
                raise UsageError(f"{layer.origin}'{key}' is set twice; keep one")
            sources[place], values[section][name] = layer, value
            for displaced in _DISPLACES.get(name, ()) if value is not None else ():
                if sources.get((section, displaced), layer).origin != layer.origin:
                    values[section][displaced] = None
    given = {section: {name: each for name, each in own.items() if each is not None} for section, own in values.items()}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise UsageError(_explain(error, {place: layer.origin for place, layer in sources.items()})) from None


def _split_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise UsageError(f"--set takes key=value, not '{assignment}'")
    is_yaml = text.startswith(("[", "{")) and not key.endswith("pattern")
    return key, parse_yaml(text, f"--set {key}") if is_yaml else text_or_none(text)


def find_pipeline(pipeline: str | Path) -> Path:
    if Path(pipeline).is_file():
        return Path(pipeline)
    shipped = shipped_pipelines()
    if str(pipeline).lower() not in shipped:
        raise UsageError(f"no file '{pipeline}', and {unknown('pipeline', str(pipeline), shipped)}")
    return shipped[str(pipeline).lower()]


def _locate(key: str, origin: str, prefer: Sequence[str]) -> tuple[str, str]:
    section, _, name = column_key(key).rpartition(".")
    if section and section not in SECTIONS:
        raise UsageError(origin + unknown("section", section, SECTIONS))
    candidates = [section] if section else list(SECTIONS)
    owners = [each for each in candidates if name in SECTIONS[each].model_fields]
    if not owners:
        allowed = [field for each in candidates for field in SECTIONS[each].model_fields]
        raise UsageError(origin + unknown("setting", name, allowed if section else [*SECTIONS, *allowed]))
    owners = [each for each in map(column_key, prefer) if each in owners][:1] or owners
    if len(owners) > 1:
        raise UsageError(f"{origin}'{name}' is in several sections; write {listing(f'{o}.{name}' for o in owners)}")
    return owners[0], name


def _entries(path: Path) -> Iterator[tuple[str, Any]]:
    limits.check_limit(path, path.stat().st_size, limits.STUDY_FILE_BYTES, "bytes")
    document = parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(document, dict):
        raise UsageError(f"{path}: expected lines of 'key: value'; `pada template` prints an example")
    for key, value in document.items():
        if column_key(key) not in SECTIONS:
            yield key, value
        elif isinstance(value, dict):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        elif value is not None:
            raise UsageError(f"{path}: '{key}' is a section; put indented 'key: value' lines under it")


def _explain(error: ValidationError, origins: Mapping[tuple[str, str], str]) -> str:
    first = error.errors()[0]
    place = [str(part) for part in first["loc"] if isinstance(part, str) and "[" not in part]
    origin = origins.get((place[0], place[1]), "") if len(place) > 1 else ""
    if first["type"] == "extra_forbidden":
        return f"{origin}{'.'.join(place[:-1])}: {unknown('setting', place[-1], SubjectOverrides.model_fields)}"
    cause = "needs two numbers, as in 8,30" if first["type"] in ("missing", "too_long") else first["msg"]
    cause = cause.removeprefix("Value error, ")
    given = f" (got {first['input']!r:.60})" if len(place) > 1 else ""
    return f"{origin}{'.'.join(place)}: {cause[0].lower()}{cause[1:]}{given}"
