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
from typing import Any, Literal

from padacli import __version__
from padacli.errors import PadaError

FORMAT_VERSION = 1

_PACKAGES = ("numpy", "scipy", "mne", "python-picard", "torch", "numba", "pyriemann", "scikit-learn")

# What to do about earlier work that differs: stop, replace just that, or make everything again.
Existing = Literal["refuse", "refresh", "overwrite"]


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
        cause = os.strerror(error.errno) if error.errno else error
        raise PadaError(f"{path}: cannot be written: {cause}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(path: Path, text: str) -> None:
    with appearing_whole(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def fingerprint(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def work_key(*inputs_and_settings: Any) -> str:
    """Work is skipped only where this matches, so a new version of pada does it again."""
    return fingerprint(__version__, *inputs_and_settings)


def stamp(kind: str) -> dict[str, Any]:
    return {"format": f"pada-{kind}", "format_version": FORMAT_VERSION, "versions": _versions()}


def check_stamp(path: Path, found: Mapping[str, Any], kind: str) -> None:
    if found.get("format") != f"pada-{kind}":
        raise PadaError(f"{path}: not a pada {kind}")
    if found["format_version"] > FORMAT_VERSION:
        raise PadaError(
            f"{path}: has format version {found['format_version']}, past this pada's {FORMAT_VERSION}; upgrade pada"
        )


@cache
def _versions() -> dict[str, str]:
    return {"padacli": __version__} | {name: metadata.version(name) for name in _PACKAGES}
