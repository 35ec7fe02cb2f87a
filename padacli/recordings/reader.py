"""What a format declares about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


@dataclass(frozen=True)
class Reader:
    """One format, whole. Each module of `readers/` holds one, named READER."""

    name: str
    suffixes: tuple[str, ...]  # of the file that stands for a recording, in lower case
    read: Callable[[Path, ReadingSettings], Recording]
    # Tells this format's recordings from other files with the same suffix.
    recognises: Callable[[Path], bool] = lambda path: True
    # Only for formats that hold anything, such as CSV: whether a recognised file might yet be something else.
    doubtful: Callable[[Path], bool] | None = None
    # The other files whose content reaches the recording. They need not exist.
    companions: Callable[[Path], list[Path]] = lambda path: []
    # A companion's suffix → the main file's. Found alone, such a companion shows that the main file is missing.
    main_suffix: Mapping[str, str] = field(default_factory=dict)
    finds_markers: bool = False  # it follows marker_channel itself, and leaves no trigger channel to decode
    needs_lower_case: bool = False  # the library that reads it knows lower-case suffixes only
    optional_package: str | None = None  # what to install, if pada does not bring it along


def suffix_of(path: Path) -> str:
    """In lower case, and .fif for .fif.gz."""
    if path.name.lower().endswith(".fif.gz"):
        return ".fif"
    return path.suffix.lower()


def first_bytes(path: Path, count: int) -> bytes:
    """The start of a file, by which its format is told."""
    with path.open("rb") as file:
        return file.read(count)
