"""Self-contained HTML pages."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from padacli.errors import PadaError
from padacli.storage.files import stamp, write_text


def check_replaceable(path: Path, kind: str, overwrite: bool) -> None:
    """An earlier page of the same kind can be made again; anything else at `path` is the user's."""
    if path.exists() and not overwrite and not is_current(path, kind, ""):
        raise PadaError(f"{path} exists and is not a pada {kind} page; choose another --out or pass --overwrite")


def is_current(path: Path, kind: str, key: str) -> bool:
    """Whether `path` is a page of this kind whose key starts with `key`."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _signature(kind, key).encode() in file.read(1000)


def write_page(path: Path, kind: str, key: str = "", **values: Any) -> None:
    """Fill the template of this kind, escaping all values, and sign the page with `key`."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    values["versions"] = stamp("page")["versions"]
    write_text(path, environment.get_template(f"{kind}.html").render(signature=_signature(kind, key), **values))


def _signature(kind: str, key: str) -> str:
    return f"pada {kind} page {key}"
