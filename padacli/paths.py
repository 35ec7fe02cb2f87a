"""Naming one file from the place of another."""

import os
from pathlib import Path


def relative_path(path: Path, start: Path = Path()) -> Path:
    """`path` as seen from the folder `start`; its full path if it lies on another Windows drive."""
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:
        return path.absolute()
