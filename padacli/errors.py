"""Errors meant for the user. Each message names the input, the cause and the way out."""

import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

NAMED_CODE = "pada-named-code"  # the folder from which the user's own models are executed


class PadaError(Exception):
    """The data or the files do not allow the work."""

    exit_status = 1


class UsageError(PadaError):
    """The call itself is wrong."""

    exit_status = 2


@contextmanager
def concerning(label: object) -> Iterator[None]:
    """Start the message of any error within with `label`, for code that does not know what it is working on."""
    try:
        yield
    except PadaError as error:
        if str(error).startswith(str(label)):
            raise
        raise type(error)(f"{label}: {error}") from None


def unknown(kind: str, given: str, allowed: Iterable[str]) -> str:
    """A message for a name that does not exist, with the nearest one that does."""
    spellings = {name.lower(): name for name in allowed}
    given = given[:80]
    nearest = get_close_matches(given.lower(), spellings, n=1)
    if nearest:
        return f"unknown {kind} {given!r}; did you mean '{spellings[nearest[0]]}'?"
    return f"unknown {kind} {given!r}; choose from {listing(spellings.values(), most=30)}"


def listing(names: Iterable[object], most: int = 12) -> str:
    """The first `most` names, and how many more there are."""
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def first_line(error: BaseException) -> str:
    """What an exception from a library has to say, fit for one line."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def users_line(error: BaseException) -> str:
    """The error with the last line of the user's own model that it passed through; empty if there is none."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if NAMED_CODE in frame.filename]
    if not frames:
        return ""
    file = "/".join(Path(frames[-1].filename.rpartition(NAMED_CODE)[2]).parts[2:])
    return f"{file}, line {frames[-1].lineno}: {type(error).__name__}: {first_line(error)}\n    {frames[-1].line}"


def describe(error: Exception) -> str:
    """Any exception as the user should see it. With PADA_DEBUG set, an unforeseen one is raised instead."""
    if isinstance(error, PadaError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory; lower --jobs, or preprocess fewer channels or a lower --sfreq"
    if users_line(error) and not os.environ.get("PADA_DEBUG"):
        return users_line(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if os.environ.get("PADA_DEBUG"):
        raise error
    return f"unexpected {type(error).__name__}: {first_line(error)} (set PADA_DEBUG=1 for the traceback)"


def counted(count: int, noun: str) -> str:
    """'1 trial', '2 trials'."""
    return f"{count} {noun}{'s' * (count != 1)}"
