"""Channel names and roles, whatever the amplifier called them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

Role = Literal["scalp", "eye", "trigger", "other"]

_ROWS = "Fp AFp AF AFF F FFC FFT FC FT FCC FTT C T CCP TTP CP TP CPP TPP P PPO PO POO O OI I N NFp"
_ROW_SPELLING = {row.upper(): row for row in _ROWS.split()}
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_LETTERED = " (BioSemi)"

_EYE = re.compile(r"EOG|^[VH]EO|^(LOC|ROC|[LSI]O[12])$", re.I)
_TRIGGER = re.compile(r"^(TRIG|TRG|STATUS|STIM|STI(\b|\d)|MARKER|MRK|EVENT)", re.I)
_OTHER = re.compile(
    r"E[CKM]G|^(M|CB|A)[12]$|(^|[^A-Z])EAR($|[^A-Z])|MASTOID|^(REF|GND|CMS|DRL|NOSE|NAS|CHIN|HR|LM|RM)$"
    r"|^(EXG|AUX|BIP|MISC|ACC|GYR|GSR|EDA|RESP|TEMP|PULSE|PLET|PPG|SPO2|ERG|PHOT|AUDIO|DC\d|DIGITAL|COUNTER"
    r"|BATTERY|VALIDATION|TIME|SAMPLE|PACKET|LABEL|CLASS|TARGET|CUE|[CE]Q[_.])",
    re.I,
)
_NUMBERED_EEG = re.compile(r"EEG[\s:._#-]*[0-9]*(-[0-9]+|-REF)?", re.I)
_NUMBERED = re.compile(r"([A-Z]{0,2}|CHAN(NEL)?|ELEC(TRODE)?)[\s._#-]*[0-9]+[A-Z]{0,2}", re.I)


class Site(NamedTuple):
    """A place in the 10-05 system. FCC3h is row 'FCC', number 3 and half."""

    row: str
    number: int  # odd on the left, even on the right, 0 on the midline
    half: bool = False

    @property
    def name(self) -> str:
        """As the standard spells it."""
        return f"{self.row}{self.number or 'z'}{'h' if self.half else ''}"


@lru_cache(maxsize=4096)
def parse_site(name: str) -> Site | None:
    """The 10-05 site that a channel's name stands for, in any spelling: 'Fc5.', 'EEG FP1-REF', 'T3'."""
    bare = _bare(name)
    parts = re.fullmatch(r"([A-Z]+?)(?:Z|([1-9]|1[0-2])(H?))", _OLD_NAMES.get(bare, bare))
    if not parts or parts[1] not in _ROW_SPELLING:
        return None
    return Site(_ROW_SPELLING[parts[1]], int(parts[2] or 0), bool(parts[3]))


def mirrored(name: str) -> str | None:
    """The same site on the other hemisphere: C4 for C3, and Cz for Cz. None outside the 10-05 system."""
    site = parse_site(name)
    if site is None:
        return None
    if site.number == 0:
        return site.name
    step = 1 if site.number % 2 else -1
    return site._replace(number=site.number + step).name


@lru_cache(maxsize=4096)
def standard_name(name: str) -> str:
    """'Fc5.' → 'FC5', 'EEG FP1-REF' → 'Fp1', 'T3' → 'T7'. Names outside the 10-05 system stay."""
    site = parse_site(name)
    if site:
        return site.name
    bare = _bare(name)
    return bare if re.fullmatch(r"(M|CB|A)[12]", bare) else name.strip()


def channel_key(name: str) -> str:
    """What a name that the user types is matched by."""
    return standard_name(name.removesuffix(_LETTERED)).casefold()


def mark_lettered_cap(names: Sequence[str]) -> list[str]:
    """BioSemi's large caps are labelled A1 ... D32. Their C3 is not the 10-20 site, and becomes 'C3 (BioSemi)'."""
    lettered = [name for name in names if re.fullmatch(r"[A-H][0-9]{1,2}", _bare(name))]
    sites = {name for name in lettered if parse_site(name)}
    has_bank_c = any(re.fullmatch(r"C(1[3-9]|[23][0-9])", _bare(name)) for name in lettered)
    if not has_bank_c:
        return list(names)
    return [_bare(name) + _LETTERED if name in sites else name for name in names]


def channel_roles(names: Sequence[str], types: Sequence[str]) -> list[Role]:
    """Names outrank the file's own types, which are often 'eeg' for everything.

    A channel with an unknown name is scalp unless the others show how this cap's electrodes are named: a button or a
    force sensor among them would give the labels away.
    """
    names = [standard_name(name) for name in names]
    counts_from_a1 = "A3" in names  # then A1 and A2 are not the ears
    roles = [_role(name, kind, counts_from_a1) for name, kind in zip(names, types, strict=True)]
    electrodes = _electrodes([name for name, role in zip(names, roles, strict=True) if role == "scalp"])
    for index, name in enumerate(names):
        if roles[index] == "scalp" and name not in electrodes:
            roles[index] = "other"
    return roles


@lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    """In capitals, without a leading type, a trailing reference or padding."""
    return re.sub(r"^EEG[\s:._-]*|[-_ ](REF|LE|AVG?|CAR|A[12]|M[12])$", "", name.strip().rstrip(". ").upper())


@lru_cache(maxsize=4096)
def _role(name: str, kind: str, counts_from_a1: bool) -> Role:
    if kind == "stim" or _TRIGGER.search(name):
        return "trigger"
    if kind == "eog" or _EYE.search(name):
        return "eye"
    if kind != "eeg":
        return "other"
    if counts_from_a1 and name in ("A1", "A2"):
        return "scalp"
    return "other" if _OTHER.search(name) else "scalp"


def _electrodes(names: list[str]) -> set[str]:
    """Those that are named as the cap's electrodes are; all, if there is no telling."""
    at_sites = {name for name in names if _is_at_site(name)}
    called_eeg = {name for name in names if _NUMBERED_EEG.fullmatch(name) or name.endswith(_LETTERED)}
    numbered = {name for name in names if _NUMBERED.fullmatch(_bare(name))} - at_sites - called_eeg
    electrodes = at_sites | called_eeg
    if len(numbered) > len(electrodes):  # E1 ... E128 with Cz is a cap; X1 and X2 among 10-20 names are spare inputs
        electrodes |= numbered
    if not at_sites and 2 * len(electrodes) < len(names):
        return set(names)
    return electrodes


@lru_cache(maxsize=4096)
def _is_at_site(name: str) -> bool:
    """Also beside a site (C3', C3a), against another (Fp1-F7), or with a remark (C3 [uV])."""
    bare = _bare(name)
    first_word = re.split(r"[^A-Z0-9]", bare)[0]
    return bool(parse_site(first_word) or parse_site(first_word.rstrip("AP")))
