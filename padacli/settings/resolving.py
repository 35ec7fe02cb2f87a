"""Resolving settings: defaults, then study files and pipelines, then `--set`, then flags."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from padacli import limits
from padacli.errors import UsageError, listing, unknown
from padacli.settings import SECTIONS, Settings
from padacli.settings.fields import Place, split_commas
from padacli.settings.model_names import accept_name, local_name
from padacli.settings.models import ModelSection
from padacli.settings.preprocess import PreprocessSettings, SubjectOverrides
from padacli.settings.reading import ReadingSettings
from padacli.settings.study import ExperimentSettings
from padacli.text_tables import column_key
from padacli.text_yaml import parse_yaml, text_or_none

_OWN = "own"  # among the preferred sections: the model is the user's, so its keys come before other sections'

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
# With these, a later layer may leave a study file's preprocessing settings unused.
_SWITCHES = ("split", "test_sessions", "test_runs", "train_trials", "ica")


@dataclass(frozen=True)
class Layer:
    """Settings from one place. A later layer outranks an earlier one."""

    origin: str  # starts its error messages
    entries: Sequence[tuple[str, Any]]
    prefer: tuple[str, ...] = ()  # sections with first claim on a key that several have
    insists: bool = False  # its settings are for this very call; a study file may also hold some for others


def shipped_pipelines() -> dict[str, Path]:
    """By name."""
    package = Path(__file__).parents[1]
    folder = package / "pipelines"  # in a wheel
    if not folder.is_dir():
        folder = package.parent / "pipelines"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_pipeline(pipeline: str | Path) -> Path:
    """The file of that name, or else the shipped pipeline."""
    if Path(pipeline).is_file():
        return Path(pipeline)
    shipped = shipped_pipelines()
    if str(pipeline).lower() not in shipped:
        raise UsageError(f"no file '{pipeline}', and {unknown('pipeline', str(pipeline), shipped)}")
    return shipped[str(pipeline).lower()]


def file_layer(pipeline: str | Path) -> Layer:
    """The settings of a study file or a shipped pipeline."""
    path = find_pipeline(pipeline)
    return Layer(f"{path}: ", [(key, _anchored(key, value, path.parent)) for key, value in _entries(path)])


def typed_layers(assignments: Sequence[str], flags: Mapping[str, Any], prefer: tuple[str, ...]) -> list[Layer]:
    """A layer per `--set` and flag. `flags` are None where they were not given."""
    entries = [_split_assignment(assignment) for assignment in assignments]
    entries += [(key, value) for key, value in flags.items() if value is not None]
    return [Layer("", [entry], prefer, insists=True) for entry in entries]


def resolve_settings(
    files: Sequence[str | Path], assignments: Sequence[str], section: str, flags: Mapping[str, Any] | None = None
) -> Settings:
    """For a command whose own settings are those of `section`."""
    flags = flags or {}
    layers = [file_layer(each) for each in files]
    typed = [value for key, value in map(_split_assignment, assignments) if column_key(key) in ("model", "train.model")]
    model = flags.get("model") or (typed[-1] if typed else merge(layers).train.model) if section == "train" else ""
    _check_sections([key for key, _ in map(_split_assignment, assignments)], section, model)
    settings = merge([*layers, *typed_layers(assignments, flags, (section, *model_sections(model)))])
    settings.refuse_unused(settings.unused_in(section))
    return with_accepted_model(settings) if section == "train" else settings


def resolve_layout(files: Sequence[str | Path], assignments: Sequence[str]) -> PreprocessSettings:
    """For a command that reads recordings for a trained decoder, which brings its own preprocessing."""
    keys = [key for key, _ in map(_split_assignment, assignments)]
    _check_sections(keys, "preprocess", "")
    for key in keys:
        _, name = locate(key, "", ("preprocess",))
        if name not in ReadingSettings.model_fields.keys() - {"tasks", "drop_marked"} | {"overrides"}:
            raise UsageError(f"--set {key} has no effect, as the model keeps its own preprocessing; leave it unset")
    return merge([*map(file_layer, files), *typed_layers(assignments, {}, ("preprocess",))]).preprocess


def resolve_values(values: Mapping[str, Any], section: str, model: str) -> Settings:
    """The same for settings given in Python."""
    _check_sections(list(values), section, model)
    if any(column_key(key).rpartition(".")[2].startswith("search") for key in values):
        raise UsageError("search is for `pada train`; in Python, use scikit-learn's GridSearchCV")
    return merge([Layer("", list(values.items()), (section, model), insists=True)])


def model_sections(model: str) -> tuple[str, ...]:
    """What a `Layer` prefers for this model. One without a section takes unknown keys as keyword arguments."""
    if local_name(model):
        return (_OWN, "options")
    return (model,) if not model or column_key(model) in SECTIONS else ("options",)


def with_accepted_model(settings: Settings) -> Settings:
    """For settings that the user gave: a FILE.py:NAME among them may be executed from now on."""
    model = accept_name(settings.train.model)
    return settings if model == settings.train.model else settings.changed("train", model=model)


def with_values(settings: Settings, values: Mapping[Place, Any]) -> Settings:
    """A copy with these values, validated."""
    given = {section: getattr(settings, section).model_dump(exclude_unset=True) for section, _ in values}
    for (section, name), value in values.items():
        given[section][name] = value
    try:
        validated = Settings.model_validate(given)
    except ValidationError as error:
        raise UsageError(_explain(error, {})) from None
    return settings.model_copy(update={section: getattr(validated, section) for section in given})


def search_flags(texts: Sequence[str] | None) -> dict[str, Any] | None:
    """The setting `search`, from each --search KEY=A,B,C."""
    search = {}
    for text in texts or ():
        key, _, values = text.partition("=")
        if not key.strip() or not values.strip():
            raise UsageError(f"--search takes KEY=A,B,C, not '{text}'")
        if key in search:
            raise UsageError(f"--search {key} is given twice; list all its values at once")
        search[key] = parse_yaml(f"[{values}]", f"--search {key}")
    return search or None


def refuse_code(layer: Layer) -> None:
    """For a study file that came with the recordings: the user has not named it, so it must not name code."""
    for key, value in layer.entries:
        names = split_commas(value) if column_key(key).rpartition(".")[2] in ("model", "models") else ()
        if isinstance(value, dict):
            refuse_code(Layer(layer.origin, [(str(name), inner) for name, inner in value.items()]))
        for local in filter(None, map(local_name, names)):
            raise UsageError(f"{layer.origin}names the code {local}; to execute it, give this file as the PIPELINE")


def merge(layers: Sequence[Layer]) -> Settings:
    """The validated settings that these layers give."""
    values: dict[Place, Any] = {}
    sources: dict[Place, Layer] = {}
    for layer in layers:
        for key, value in layer.entries:
            place = locate(key, layer.origin, layer.prefer)
            if sources.get(place) is layer:
                raise UsageError(f"{layer.origin}'{key}' is set twice; keep one")
            sources[place] = layer
            values[place] = value
            section, name = place
            for displaced in _DISPLACES.get(name, ()) if value is not None else ():
                if sources.get((section, displaced), layer).origin != layer.origin:
                    values[section, displaced] = None
    given: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
    for (section, name), value in values.items():
        if value is not None:
            given[section][name] = value
    try:
        settings = Settings.model_validate(given)
    except ValidationError as error:
        raise UsageError(_explain(error, sources)) from None
    settings._insisted = {
        place for place in sources if values[place] is not None and _is_insisted(place, sources, settings)
    }
    return settings


def locate(key: str, origin: str, prefer: Sequence[str]) -> Place:
    """The section and name of a key, which needs its section only where several have that name."""
    section, _, name = column_key(key).rpartition(".")
    if section and section not in SECTIONS:
        raise UsageError(origin + unknown("section", section, SECTIONS))
    candidates = [section] if section else list(SECTIONS)
    owners = [each for each in candidates if name in SECTIONS[each].model_fields]
    is_free = not set(owners) & set(prefer) if _OWN in prefer else not owners
    if section == "options" or (not section and "options" in prefer and is_free):
        return "options", key.strip().rpartition(".")[2]
    if not owners:
        allowed = [field for each in candidates for field in SECTIONS[each].model_fields]
        raise UsageError(origin + unknown("setting", name, allowed if section else [*SECTIONS, *allowed]))
    owners = [each for each in map(column_key, prefer) if each in owners][:1] or owners
    if len(owners) > 1:
        raise UsageError(f"{origin}'{name}' is in several sections; write {listing(f'{o}.{name}' for o in owners)}")
    return owners[0], name


def _is_insisted(place: Place, sources: Mapping[Place, Layer], settings: Settings) -> bool:
    """Preprocessing is the same for every model, so there a study file's changes are meant to have an effect too."""
    layer = sources[place]
    section, name = place
    if layer.insists or section != "preprocess":
        return layer.insists
    is_default = getattr(settings.preprocess, name) == SECTIONS[section].model_fields[name].default
    return not is_default and all(sources.get((section, switch), layer) is layer for switch in _SWITCHES)


def _check_sections(keys: Sequence[str], section: str, model: str) -> None:
    for key in keys:
        owner, _ = locate(key, "", (section, *model_sections(model)))
        if owner != section and not (section == "train" and issubclass(SECTIONS[owner], ModelSection)):
            raise UsageError(f"--set {key} is a {owner} setting, which this command does not use")


def _anchored(key: str, value: Any, folder: Path) -> Any:
    """Paths in a study file count from it, in a model's or a variant's own settings too."""
    name = column_key(key).rpartition(".")[2]
    if name == "settings":
        return _all_anchored(value, folder)
    if name in ("models", "variants", "experiments") and isinstance(value, dict):
        return {_anchored_model(run, folder): _all_anchored(own, folder) for run, own in value.items()}
    if name in ("models", "vary") and value:
        return [_anchored_model(each, folder) for each in split_commas(value)]
    if name == "model":
        return _anchored_model(value, folder)
    return folder / value if name in ("manifest", "base") and isinstance(value, str) else value


def _anchored_model(model: Any, folder: Path) -> Any:
    return str(folder / Path(model).expanduser()) if local_name(model) else model


def _all_anchored(changes: Any, folder: Path) -> Any:
    if not isinstance(changes, dict):
        return changes
    return {key: _anchored(key, value, folder) for key, value in changes.items()}


def _split_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise UsageError(f"--set takes key=value, not '{assignment}'")
    is_yaml = text.startswith(("[", "{")) and not key.endswith("pattern")
    return key, parse_yaml(text, f"--set {key}") if is_yaml else text_or_none(text)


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


def _explain(error: ValidationError, sources: Mapping[Place, Layer]) -> str:
    first = error.errors()[0]
    place = [str(part) for part in first["loc"] if isinstance(part, str) and "[" not in part]
    source = sources.get((place[0], place[1])) if len(place) > 1 else None
    origin = source.origin if source else ""
    if first["type"] == "extra_forbidden":
        known = ExperimentSettings.model_fields if place[0] == "study" else SubjectOverrides.model_fields
        return f"{origin}{'.'.join(place[:-1])}: {unknown('setting', place[-1], known)}"
    cause = "needs two numbers, as in 8,30" if first["type"] in ("missing", "too_long") else first["msg"]
    cause = cause.removeprefix("Value error, ")
    given = f" (got {first['input']!r:.60})" if len(place) > 1 else ""
    return f"{origin}{'.'.join(place)}: {cause[0].lower()}{cause[1:]}{given}"
