"""How a model is named: by a word, or as FILE.py:NAME. Once that file is remembered, @DIGEST follows."""

import re
from pathlib import Path
from typing import NamedTuple

from padacli.errors import UsageError
from padacli.settings.named_code import remember

_LOCAL = re.compile(r"(.+\.py):(\w+)(?:@(\w+))?", re.IGNORECASE)


class LocalName(NamedTuple):
    file: str
    name: str
    digest: str  # empty as the user types it

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"


def local_name(model: object) -> LocalName | None:
    """The parts of FILE.py:NAME; None for any other model."""
    found = _LOCAL.fullmatch(model.strip()) if isinstance(model, str) else None
    return LocalName(*found.groups("")) if found else None


def normal_name(model: str) -> str:
    """Letter case matters only in a file's name and in Python's."""
    return model.strip() if local_name(model) else model.strip().lower()


def label(model: str) -> str:
    """What tables and folders call the model."""
    local = local_name(model)
    return local.name.lower() if local else model


def accept_name(model: str) -> str:
    """For a name that comes from the user, never from a run: its file may be executed from now on."""
    local = local_name(model)
    if local is None and model.strip().lower().endswith(".py"):
        raise UsageError(f"say which model of {model} is meant, as in {model}:Net")
    if local is None or local.digest:
        return normal_name(model)
    path = Path(local.file).expanduser()
    return f"{path.name}:{local.name}@{remember(path)}"
