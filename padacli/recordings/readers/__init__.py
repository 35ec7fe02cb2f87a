"""A module per format. Each holds a `Reader` named READER, and is found here without being listed."""

from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from padacli.recordings.reader import Reader, suffix_of


@cache
def all_readers() -> tuple[Reader, ...]:
    """Every format, in the order of the modules' names."""
    return tuple(import_module(f"{__name__}.{module.name}").READER for module in iter_modules(__path__))


def known_suffixes() -> list[str]:
    """The suffixes of the files that stand for recordings."""
    return sorted({suffix for reader in all_readers() for suffix in reader.suffixes})


def readers_by_suffix(path: Path) -> list[Reader]:
    """The formats that use this file's suffix."""
    suffix = suffix_of(path)
    return [reader for reader in all_readers() if suffix in reader.suffixes]


def is_recording(path: Path) -> bool:
    """Whether some format claims the file. One that cannot be opened counts, so that its failure is reported."""
    try:
        return any(reader.recognises(path) for reader in readers_by_suffix(path))
    except OSError:
        return True


def reader_for(path: Path) -> Reader | None:
    """The format of a file. Content decides between formats that share a suffix."""
    candidates = readers_by_suffix(path)
    if len(candidates) == 1:
        return candidates[0]
    return next((reader for reader in candidates if path.is_file() and reader.recognises(path)), None)
