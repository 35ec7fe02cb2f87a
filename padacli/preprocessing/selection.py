"""Which of a recording's channels are loaded, and for what."""

from dataclasses import dataclass

import numpy as np

from padacli.errors import PadaError, listing
from padacli.settings.preprocess import EYE_CHANNELS, PreprocessSettings
from padacli.signals.channels import channel_key, channel_roles, standard_name
from padacli.signals.positions import distances_to
from padacli.signals.recording import Recording

AVERAGE = "average"

_NEAR_EYES = ("Fp1", "Fp2", "AF7", "AF8", "F7", "F8")


@dataclass(frozen=True)
class Selection:
    scalp: list[str]
    eye: list[str]
    reference: list[str]
    left_out: dict[str, str]  # name → reason
    rows: dict[str, int]  # each loaded channel's place in the recording


def uses_average_reference(settings: PreprocessSettings) -> bool:
    return [name.lower() for name in settings.reference] == [AVERAGE]


def select_channels(label: str, recording: Recording, settings: PreprocessSettings, bad: tuple[str, ...]) -> Selection:
    names = [standard_name(name) for name in recording.names]
    roles = dict(zip(names, channel_roles(recording.names, recording.types), strict=True))
    by_key = {channel_key(name): name for name in names}

    def find(setting: str, wanted: tuple[str, ...]) -> list[str]:
        if absent := [name for name in wanted if channel_key(name) not in by_key]:
            raise PadaError(f"{label}: {setting} names {listing(absent)}, but it has {listing(names, most=20)}")
        return list(dict.fromkeys(by_key[channel_key(name)] for name in wanted))

    roles |= dict.fromkeys(find("eye_channels", settings.eye_channels), "eye")
    if [name.lower() for name in settings.channels] != [EYE_CHANNELS]:
        wanted = find("channels", settings.channels) or [name for name in roles if roles[name] == "scalp"]
    elif not (wanted := [name for name in roles if roles[name] == "eye" or name in _NEAR_EYES]):
        raise PadaError(f"{label} has no eye channel, and none of {listing(_NEAR_EYES)}")
    if triggers := [name for name in wanted if roles[name] == "trigger"]:
        raise PadaError(
            f"{label}: {listing(triggers)} holds triggers, which would give the labels away; remove it from channels"
        )
    marked = dict.fromkeys(map(standard_name, recording.bad_channels), "marked bad in the file")
    marked |= dict.fromkeys(find("bad_channels", bad), "marked bad in the study file")
    scalp = [name for name in wanted if name not in marked]
    if settings.central_channels:
        distances = distances_to(("C3", "C4"), scalp) + 1e-3 * distances_to(("Cz",), scalp)
        if np.isfinite(distances).sum() < settings.central_channels:
            raise PadaError(f"{label}: central_channels needs {settings.central_channels} channels with 10-20 names")
        scalp = [scalp[index] for index in np.sort(np.argsort(distances, kind="stable")[: settings.central_channels])]
    eye = [name for name in roles if roles[name] == "eye" and name not in marked and name not in scalp]
    reference = [] if uses_average_reference(settings) else find("reference", settings.reference)
    if not scalp:
        raise PadaError(f"{label}: no scalp channel among {listing(names)}; name them with --set channels=...")
    loaded = list(dict.fromkeys(scalp + eye + reference))
    if repeated := [name for name in loaded if names.count(name) > 1]:
        raise PadaError(f"{label}: two channels stand for {listing(repeated)}; rename one")
    reasons = {
        "scalp": "not in the channel list",
        "eye": "eye channel",
        "trigger": "trigger",
        "other": "not scalp",
    }
    left_out = {name: marked.get(name) or reasons[roles[name]] for name in roles if name not in scalp}
    return Selection(scalp, eye, reference, left_out, {name: names.index(name) for name in loaded})
