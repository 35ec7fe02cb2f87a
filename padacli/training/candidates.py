"""The candidates of a search: which settings vary, and the combinations of their values that are tried."""

import math
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from padacli.errors import UsageError, counted
from padacli.models.keywords import find_keyword
from padacli.models.recipes import Handling, Recipe
from padacli.models.registry import find_model, model_settings, unknown_option, unused_by_model
from padacli.settings import SECTIONS, Settings
from padacli.settings.fields import Place
from padacli.settings.model_names import local_name
from padacli.settings.models import ModelSection
from padacli.settings.resolving import locate, model_sections, with_values
from padacli.text_tables import column_key

Space = dict[str, list[Any]]  # "section.name" → its values, as JSON holds them
Candidate = dict[str, Any]  # "section.name" → one of them

_MOST_CANDIDATES = 1000
_OF_A_SEARCH = ("search_budget", "search_folds", "search_keep")
_OF_THE_INPUT = {"band": "input_band", "window": "input_window"}
_SEARCHABLE = {each.name for each in (*fields(Recipe), *fields(Handling))} - {"calibration"}
_RANGE = re.compile(r"(-?[\d.]+)\s*(?:-|:|\.\.)\s*(-?[\d.]+)")


def search_space(settings: Settings) -> tuple[Space, dict[str, str]]:
    """The searched settings that shape the chosen model, and the others as typed, each with why it does not."""
    places = {key: _place(key, settings) for key in settings.train.search}
    if len(set(places.values())) < len(places):
        raise UsageError("search: a setting is named twice; list all its values at once")
    given = {places[key]: [_pair(places[key], each) for each in own] for key, own in settings.train.search.items()}
    space = {}
    idle = {}
    for key, place in places.items():
        section, name = place
        if section == "options" and not find_keyword(name, find_model(settings.train.model).option_defaults()):
            idle[key] = unknown_option(name, settings)
            continue
        variants = [with_values(settings, {place: value}) for value in given[place]]
        # One setting may be what gives another its effect, as `anneal` does for `restart_period`.
        contexts = [{other: value} for other in given.keys() - {place} for value in given[other]]
        contexts = [each for each in contexts if next(iter(each))[0] == "train"]
        reasons = [
            _why_idle(with_values(settings, context | {place: value}), place)
            for context in [{}, *contexts]
            for value in given[place]
        ]
        if all(reasons):
            idle[key] = reasons[0]
            continue
        values = [_stored_value(each, place) for each in variants]
        space[f"{section}.{name}"] = [value for index, value in enumerate(values) if value not in values[:index]]
    count = min(math.prod(map(len, space.values())), settings.train.search_budget or math.inf)
    if count > _MOST_CANDIDATES:
        raise UsageError(f"search: {count:,} candidates are over {_MOST_CANDIDATES:,}; add --set search_budget=20")
    return dict(sorted(space.items())), idle


def candidates(space: Mapping[str, Sequence[Any]], budget: int | None) -> list[Candidate]:
    """Every combination or, if those are more than the budget, always the same random draw of them."""
    count = math.prod(map(len, space.values()))
    numbers = range(count) if not budget or count <= budget else sorted(random.Random(0).sample(range(count), budget))
    found = []
    for number in numbers:
        candidate = {}
        for key in reversed(list(space)):
            number, index = divmod(number, len(space[key]))
            candidate[key] = space[key][index]
        found.append({key: candidate[key] for key in space})
    return found


def planned_candidates(settings: Settings) -> list[Candidate]:
    """Those that the chosen model tries; none if no searched setting shapes it."""
    space = search_space(settings)[0]
    return candidates(space, settings.train.search_budget) if space else []


def stored_candidates(train: Mapping[str, Any]) -> list[Candidate]:
    """The same, from the `train` settings that a run stores."""
    return candidates(train["search"], train["search_budget"]) if train.get("search") else []


def stored_search(settings: Settings) -> dict[str, Any]:
    """The `train` settings that a run keeps of its search; none if there is no search."""
    space = search_space(settings)[0]
    return settings.train.model_dump(include=set(_OF_A_SEARCH)) | {"search": space} if space else {}


def unused_by_search(settings: Settings) -> dict[Place, str]:
    """As `unused_by_model`. A study's search may also hold settings for other models; they are passed over."""
    space, idle = search_space(settings)
    unused = {(key.partition(".")[0], key.partition(".")[2]): "while it is searched" for key in space}
    unused |= {place: f"{place[1]} is both set and searched" for place in unused if place[0] == "options"}
    if not space:
        unused |= {("train", name): f"on {settings.train.label}, which searches nothing" for name in _OF_A_SEARCH}
    for key, why in idle.items():
        unused["search", key] = why
    return unused


def describe_search(train: Mapping[str, Any]) -> str:
    """For a methods text, from the stored `train` settings; empty without a search."""
    count = len(stored_candidates(train))
    if not count:
        return ""
    varied = "; ".join(f"{key.partition('.')[2]} in {values}" for key, values in train["search"].items())
    where = (
        "within each subject's training trials" if train["protocol"] == "subject" else "across the training subjects"
    )
    budget = f", under a budget of {train['search_budget']}" if train["search_budget"] else ""
    halving = (
        f", the best {100 * train['search_keep']:g} % going on after each fold" if train["search_keep"] < 1 else ""
    )
    return (
        f"In place of any value above, its settings were chosen among {counted(count, 'candidate')} ({varied})"
        f"{budget}, by balanced accuracy in "
        f"cross-validation {where} (up to {train['search_folds']} folds{halving}). No test trial took part."
    )


def with_candidate(settings: Settings, candidate: Candidate) -> Settings:
    """The settings to fit the candidate with."""
    return with_values(settings, {(key.partition(".")[0], key.partition(".")[2]): candidate[key] for key in candidate})


def _place(key: str, settings: Settings) -> Place:
    key = key.strip()
    model = settings.train.model
    own = find_model(model).option_defaults() if local_name(model) else {}
    if column_key(key) in _OF_THE_INPUT and key not in own:
        return "train", _OF_THE_INPUT[column_key(key)]
    section, name = locate(key, "search: ", ("train", "options", *model_sections(model)))
    if section == "options":
        return section, find_keyword(name, find_model(settings.train.model).option_defaults()) or name
    if not (issubclass(SECTIONS[section], ModelSection) or (section == "train" and name in _SEARCHABLE)):
        raise UsageError(
            f"search: {section}.{name} is no setting of a model or its recipe; a study's variants can vary it"
        )
    return section, name


def _pair(place: Place, value: Any) -> Any:
    """A band or a window may be written 8-13, since commas divide the candidates."""
    if not (isinstance(value, str) and place[1] in _OF_THE_INPUT.values()) or "," in value:
        return value
    found = _RANGE.fullmatch(value.strip())
    if not found:
        raise UsageError(f"search: write each {place[1]} as a range, as in 8-13,13-30 (got '{value}')")
    return list(found.groups())


def _why_idle(settings: Settings, place: Place) -> str:
    why = unused_by_model(settings).get(place, "")
    is_stored = place[1] in model_settings(settings).get(place[0], {})
    return why or ("" if is_stored else f"on {settings.train.label}")


def _stored_value(settings: Settings, place: Place) -> Any:
    return model_settings(settings)[place[0]][place[1]]
