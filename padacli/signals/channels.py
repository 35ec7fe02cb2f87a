"""Channel names and roles, whatever the amplifier called them."""

import re
from collections.abc import Sequence
from typing import Literal

Role = Literal["scalp", "eye", "trigger", "other"]

_ROWS = "Fp AFp AF AFF F FFC FFT FC FT FCC FTT C T CCP TTP CP TP CPP TPP P PPO PO POO O OI I N"
_ROW_SPELLING = {row.upper(): row for row in _ROWS.split()}
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}

_EYE = re.compile(r"EOG|^[VH]EO|^(LOC|ROC|[LSI]O[12])$", re.I)
_TRIGGER = re.compile(r"^(TRIG|TRG|STATUS|STIM|STI(\b|\d)|MARKER|MRK|EVENT)", re.I)
_OTHER = re.compile(
    r"E[CKM]G|^(M|CB|A)[12]$|(^|[^A-Z])EAR($|[^A-Z])|MASTOID|^(REF|GND|CMS|DRL|NOSE|NAS|CHIN|HR|LM|RM)$"
    r"|^(EXG|AUX|BIP|MISC|ACC|GYR|GSR|EDA|RESP|TEMP|PULSE|PLET|PPG|SPO2|ERG|PHOT|AUDIO|DC\d|DIGITAL|COUNTER"
    r"|BATTERY|VALIDATION|TIME|SAMPLE|PACKET|LABEL|CLASS|TARGET|CUE)",
    re.I,
)


def standard_name(name: str) -> str:
    """'Fc5.' → 'FC5', 'EEG FP1-REF' → 'Fp1', 'T3' → 'T7'. Names outside the 10-05 system stay."""
    name = name.strip()
    bare = re.sub(r"^EEG[\s:_-]*|[-_ ](REF|LE|AVG?|CAR|A[12]|M[12])$", "", name.rstrip(". ").upper())
    bare = _OLD_NAMES.get(bare, bare)
    parts = re.fullmatch(r"([A-Z]+?)(Z|[0-9]+H?)", bare)
    if parts and parts[1] in _ROW_SPELLING:
        return _ROW_SPELLING[parts[1]] + parts[2].lower()
    return bare if re.fullmatch(r"(M|CB|A)[12]", bare) else name


def channel_key(name: str) -> str:
    return standard_name(name).casefold()


def channel_roles(names: Sequence[str], types: Sequence[str]) -> list[Role]:
    """Names outrank the file's own types, which are often 'eeg' for everything. Unknown names count as scalp."""
    names = [standard_name(name) for name in names]
    lettered = {"A1", "A2"} if "A3" in names else set()  # BioSemi numbers its cap A1, A2, A3, ...

    def role(name: str, kind: str) -> Role:
        if kind == "stim" or _TRIGGER.search(name):
            return "trigger"
        if kind == "eog" or _EYE.search(name):
            return "eye"
        return "scalp" if kind == "eeg" and (name in lettered or not _OTHER.search(name)) else "other"

    return [role(name, kind) for name, kind in zip(names, types, strict=True)]
