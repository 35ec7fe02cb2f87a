"""Ordering and matching the names of subjects, sessions and runs."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from padacli.errors import UsageError, listing


def natural_key(name: str) -> tuple[list[tuple[int, str]], str]:
    """Sorts 2 before 10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    numbers_by_size = [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]
    return numbers_by_size, name


def matching(typed: str, names: Iterable[str]) -> list[str]:
    """The names that a user means: the same in any letter case or, failing that, '7' for 'sub-007'."""
    names = list(dict.fromkeys(names))
    same = [name for name in names if name.casefold() == typed.casefold()]
    if same:
        return same
    digits = re.fullmatch(r"(?:sub-|ses-|run-)?0*([0-9]+)", typed.casefold())
    return [name for name in names if digits and re.fullmatch(rf"\D*0*{digits[1]}\D*", name)]


def select_subjects(names: Iterable[str], wanted: Sequence[str], shard: tuple[int, int] = (1, 1)) -> list[str]:
    """`wanted` (all, if empty) in natural order, then every n-th of them for shard (i, n)."""
    names = sorted(set(names), key=natural_key)
    absent = [typed for typed in wanted if not matching(typed, names)]
    if absent:
        raise UsageError(f"no subject {listing(absent)}; there are {listing(names)}")
    chosen = {name for typed in wanted for name in matching(typed, names)} or set(names)
    return [name for name in names if name in chosen][shard[0] - 1 :: shard[1]]


class Spellings:
    """Gives each name the spelling that it first came in, whatever its letter case or Unicode form."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        return self._first.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
