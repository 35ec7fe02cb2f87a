"""Resolving settings: defaults, then a pipeline or study file, then `--set`, then flags."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from padacli import limits
from padacli.config import SECTIONS, Settings, SubjectOverrides, TrainSettings
from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.text_tables import column_key

# A setting typed on the command line sets aside those of the study file that it contradicts.
_DISPLACES = {
    "events": ("tasks",),
    "tasks": ("events",),
    "pattern": ("manifest",),
    "manifest": ("pattern",),
    "split": ("test_sessions", "test_runs"),
    "test_sessions": ("split", "test_runs"),
    "test_runs": ("split", "test_sessions"),
}
_MOST_NODES = 100_000  # aliases can make a small file stand for a huge one


def shipped_pipelines() -> dict[str, Path]:
    package = Path(__file__).parent
    folder = package / "pipelines"  # in a wheel; a checkout has it beside the package
    return {
        path.stem: path for path in sorted((folder if folder.is_dir() else package.parent / "pipelines").glob("*.yaml"))
    }


def resolve_settings(
    pipeline: str | Path | None,
    assignments: Sequence[str],
    section: str,
    flags: Mapping[str, Any] | None = None,
) -> Settings:
    """`section` is the command's own: it holds the `flags` (None where not given), and has first claim on bare keys."""
    values: dict[str, dict[str, Any]] = {name: {} for name in SECTIONS}
    origins: dict[tuple[str, str], str] = {}
    if pipeline is not None:
        path = find_pipeline(pipeline)
        for key, value in _entries(path):
            owner, name = place = _locate(key, f"{path}: ", ())
            if place in origins:
                raise UsageError(f"{path}: '{key}' is set twice; keep one")
            origins[place] = f"{path}: "
            values[owner][name] = path.parent / value if name == "manifest" and isinstance(value, str) else value

    typed = [(f"{section}.{name}", value) for name, value in (flags or {}).items() if value is not None]
    for key, value in [*map(_split_assignment, assignments), *typed]:
        model = (flags or {}).get("model") or values["train"].get("model") or TrainSettings().model
        owner, name = place = _locate(key, "", (section, str(model).lower()))
        origins[place] = ""
        values[owner][name] = value
        for displaced in _DISPLACES.get(name, ()):
            if origins.get((owner, displaced)):
                values[owner][displaced] = None
    try:
        given = {
            owner: {name: value for name, value in own.items() if value is not None} for owner, own in values.items()
        }
        return Settings.model_validate(given)
    except ValidationError as error:
        raise UsageError(_explain(error, origins)) from None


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
    owners = [each for each in prefer if each in owners][:1] or owners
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
