"""What all outputs share: they appear whole, and say what made them."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from padacli import __version__
from padacli.errors import PadaError

FORMAT_VERSION = 2

_PACKAGES = ("numpy", "scipy", "mne", "python-picard", "torch", "numba", "pyriemann", "scikit-learn")


@contextmanager
def appearing_whole(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yields a temporary name, beside `path` or in `scratch`, which becomes `path` only if the block succeeds."""
    temporary = (scratch or path.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        temporary.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def unwritable(path: Path, error: OSError) -> PadaError:
    """The error for an output that the system refuses."""
    return PadaError(f"{path}: cannot be written: {os.strerror(error.errno) if error.errno else error}")


def write_text(path: Path, text: str) -> None:
    """As UTF-8, whole or not at all."""
    with appearing_whole(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def fingerprint(*values: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def file_state(path: Path) -> list[int] | None:
    """Size and time of change, or None if there is no such file. While they stand, it need not be hashed again."""
    if not path.is_file():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def stamp(kind: str) -> dict[str, Any]:
    """What every output says of its format and of the packages that made it."""
    return {"format": f"pada-{kind}", "format_version": FORMAT_VERSION, "versions": _versions()}


def check_stamp(path: Path, found: Mapping[str, Any], kind: str) -> None:
    """Refuse a file of another kind, or of a later format."""
    if found.get("format") != f"pada-{kind}":
        raise PadaError(f"{path}: not a pada {kind}")
    if found["format_version"] > FORMAT_VERSION:
        raise PadaError(
            f"{path}: has format version {found['format_version']}, past this pada's {FORMAT_VERSION}; upgrade pada"
        )


@cache
def _versions() -> dict[str, str]:
    return {"padacli": __version__} | {name: metadata.version(name) for name in _PACKAGES}
