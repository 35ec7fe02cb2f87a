"""Resolving settings: defaults, then study files and pipelines, then `--set`, then flags."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from padacli import limits
from padacli.config import SECTIONS, FrontEndSizes, Settings, SubjectOverrides
from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.text_tables import column_key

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
_PATHS = ("manifest", "base")  # in a study file, relative to it
_MOST_NODES = 100_000  # aliases can make a small file stand for a huge one


def shipped_pipelines() -> dict[str, Path]:
    package = Path(__file__).parent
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
    entries = [
        (key, path.parent / value if column_key(key).endswith(_PATHS) and isinstance(value, str) else value)
        for key, value in _entries(path)
    ]
    return Layer(f"{path}: ", entries)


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


def study_template() -> str:
    """Every setting at its default, commented out."""
    lines = [
        "# A pada study file. Save it as pada.yaml among the recordings, or pass it with --pipeline.",
        "# To change a setting, remove the # before it.",
        f"# `pada template NAME` prints a shipped pipeline: {', '.join(shipped_pipelines())}.",
    ]
    for section, defaults in Settings().model_dump(mode="json").items():
        lines += ["", f"{section}:"]
        for name, field in SECTIONS[section].model_fields.items():
            lines += [
                f"  ## {field.description}",
                f"  # {name}: {json.dumps(defaults[name])}".replace("null", "").rstrip(),
            ]
    return "\n".join(lines) + "\n"


def _split_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise UsageError(f"--set takes key=value, not '{assignment}'")
    is_yaml = text.startswith(("[", "{")) and not key.endswith("pattern")
    return key, _parse_yaml(text, f"--set {key}") if is_yaml else _scalar(text)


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
    document = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(document, dict):
        raise UsageError(f"{path}: expected lines of 'key: value'; `pada template` prints an example")
    for key, value in document.items():
        if column_key(key) not in SECTIONS:
            yield key, value
        elif isinstance(value, dict):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        elif value is not None:
            raise UsageError(f"{path}: '{key}' is a section; put indented 'key: value' lines under it")


def _parse_yaml(source: str | bytes, where: str) -> Any:
    """Scalars stay text for pydantic to type: YAML's own rules would read subject 010 as 8 and 'no' as false."""
    visited = count()

    def build(node: yaml.Node) -> Any:
        if next(visited) > _MOST_NODES:
            raise PadaError(f"{where}: expands to more than {_MOST_NODES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return [build(item) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value if getattr(node, "style", None) else _scalar(node.value)
        mapping = {}
        for key, value in node.value:
            if not isinstance(key.value, str) or key.value in mapping:
                raise UsageError(f"{where}, line {key.start_mark.line + 1}: a key must be a name, and appear once")
            mapping[key.value] = build(value)
        return mapping

    try:
        root = yaml.compose(source, Loader=yaml.BaseLoader)
        return None if root is None else build(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(
            f"{where}{line}: not valid YAML ({error.problem}); "
            "indent with spaces, and quote values that start with { or *"
        ) from None
    except yaml.YAMLError:
        raise UsageError(f"{where}: not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise UsageError(f"{where}: nested too deeply") from None


def _scalar(text: str) -> str | None:
    return None if text.strip().lower() in ("", "~", "null") else text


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
