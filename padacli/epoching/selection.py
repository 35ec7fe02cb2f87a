"""Which of a recording's channels are loaded, and for what."""

from dataclasses import dataclass

import numpy as np

from padacli.errors import PadaError, listing
from padacli.settings.preprocess import EYE_CHANNELS, PreprocessSettings
from padacli.signals.channels import Role, channel_key, channel_roles, standard_name
from padacli.signals.positions import distances_to
from padacli.signals.recording import Recording

AVERAGE = "average"

NEAR_EYES = ("Fp1", "Fp2", "AF7", "AF8", "F7", "F8")
_WHY_LEFT_OUT = {"scalp": "not in the channel list", "eye": "eye channel", "trigger": "trigger", "other": "not scalp"}


@dataclass(frozen=True)
class Selection:
    scalp: list[str]
    eye: list[str]
    reference: list[str]
    left_out: dict[str, str]  # name → reason
    rows: dict[str, int]  # each loaded channel's place in the recording


def uses_average_reference(settings: PreprocessSettings) -> bool:
    """Whether the reference is the mean of the channels that are kept."""
    return [name.lower() for name in settings.reference] == [AVERAGE]


def select_channels(recording: Recording, settings: PreprocessSettings, bad: tuple[str, ...]) -> Selection:
    """By their standard names. `bad` are those that the study file marks."""
    names = [standard_name(name) for name in recording.names]
    roles = dict(zip(names, channel_roles(recording.names, recording.types), strict=True))
    roles |= dict.fromkeys(_find("eye_channels", settings.eye_channels, names), "eye")
    marked = dict.fromkeys(map(standard_name, recording.bad_channels), "marked bad in the file")
    marked |= dict.fromkeys(_find("bad_channels", bad, names), "marked bad in the study file")

    scalp = [name for name in _wanted(roles, settings) if name not in marked]
    if settings.central_channels:
        scalp = _central(scalp, settings.central_channels)
    if not scalp:
        raise PadaError(f"no scalp channel among {listing(names)}; name them with --set channels=...")
    eye = [name for name in roles if roles[name] == "eye" and name not in marked and name not in scalp]
    reference = [] if uses_average_reference(settings) else _find("reference", settings.reference, names)
    for name in reference:
        if name in marked:
            raise PadaError(f"the reference {name} is {marked[name]}; choose another reference")

    loaded = list(dict.fromkeys(scalp + eye + reference))
    repeated = [name for name in loaded if names.count(name) > 1]
    if repeated:
        raise PadaError(f"two channels stand for {listing(repeated)}; rename one")
    left_out = {name: marked.get(name) or _WHY_LEFT_OUT[roles[name]] for name in roles if name not in scalp}
    return Selection(scalp, eye, reference, left_out, {name: names.index(name) for name in loaded})


def _find(setting: str, wanted: tuple[str, ...], names: list[str]) -> list[str]:
    by_key = {channel_key(name): name for name in names}
    absent = [name for name in wanted if channel_key(name) not in by_key]
    if absent:
        raise PadaError(f"{setting} names {listing(absent)}, but it has {listing(names, most=20)}")
    return list(dict.fromkeys(by_key[channel_key(name)] for name in wanted))


def _wanted(roles: dict[str, Role], settings: PreprocessSettings) -> list[str]:
    if [name.lower() for name in settings.channels] == [EYE_CHANNELS]:
        wanted = [name for name in roles if roles[name] == "eye" or name in NEAR_EYES]
        if not wanted:
            raise PadaError(f"has no eye channel, and none of {listing(NEAR_EYES)}")
    else:
        wanted = _find("channels", settings.channels, list(roles))
        wanted = wanted or [name for name in roles if roles[name] == "scalp"]
    triggers = [name for name in wanted if roles[name] == "trigger"]
    if triggers:
        raise PadaError(
            f"{listing(triggers)} holds triggers, which would give the labels away; remove it from channels"
        )
    return wanted


def _central(scalp: list[str], count: int) -> list[str]:
    distances = distances_to(("C3", "C4"), scalp) + 1e-3 * distances_to(("Cz",), scalp)
    if np.isfinite(distances).sum() < count:
        raise PadaError(f"central_channels needs {count} channels with 10-20 names")
    nearest = np.argsort(distances, kind="stable")[:count]
    return [scalp[index] for index in np.sort(nearest)]
