"""The Python files that the user has named as a model. No other code of theirs is ever executed.

Naming a file copies it, with the modules beside it that it imports, into the user's own state folder under a
digest of their text. A run records only that digest, and only such a copy is executed. So a run from
elsewhere cannot bring code along, and an edit cannot change what an earlier run computes.
"""

import ast
import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from importlib import invalidate_caches, util
from pathlib import Path
from types import ModuleType

from platformdirs import user_state_path

from padacli.errors import NAMED_CODE, PadaError, UsageError

_ORIGIN = "origin.txt"  # where the file was last named


def remember(path: Path) -> str:
    """Keep a copy of the file and of its neighbours that it imports. Returns their digest; executes nothing."""
    if not path.is_file():
        raise UsageError(f"{path}: no such file; a model of your own is given as FILE.py:NAME")
    sources = _sources(path)
    digest = _digest(sources)
    folder = _store() / digest
    try:
        for name, text in (sources | {_ORIGIN: os.fsencode(path.absolute())}).items():
            _write(folder / name, text)
    except OSError as error:
        raise PadaError(
            f"{path}: cannot keep a copy in {_store()} ({error.strerror}); set PADA_STATE to a writable folder"
        ) from None
    return digest


def is_remembered(file_name: str, digest: str) -> bool:
    """Whether this user has named exactly this code."""
    if not digest.isalnum():
        return False
    path = _store() / digest / Path(file_name).name
    return path.is_file() and _digest(_sources(path)) == digest


def remembered_sources(file_name: str, digest: str) -> dict[str, bytes]:
    """The text of each file, by its path from the named file's folder."""
    return _sources(_store() / digest / Path(file_name).name)


def execute(file_name: str, digest: str) -> ModuleType:
    """The remembered file as a module, executed once per process."""
    name = f"pada_code_{digest}"
    if name in sys.modules:
        return sys.modules[name]
    if not is_remembered(file_name, digest):
        raise UsageError(f"{file_name}: you have not named this version of the file")
    folder = _store() / digest
    _import_neighbours_from(folder)
    spec = util.spec_from_file_location(name, folder / Path(file_name).name)
    assert spec and spec.loader
    module = util.module_from_spec(spec)
    module.__file__ = os.fsdecode((folder / _ORIGIN).read_bytes())  # so that it finds the data files beside it
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException as error:
        del sys.modules[name]
        if isinstance(error, SystemExit):
            raise PadaError(
                f"{file_name} exits when imported; put its script under if __name__ == '__main__'"
            ) from None
        raise
    return module


def is_named(module: ModuleType | None) -> bool:
    """Whether the module came from a remembered copy."""
    spec = getattr(module, "__spec__", None)
    places = [getattr(spec, "origin", None), *(getattr(spec, "submodule_search_locations", None) or ())]
    return any(NAMED_CODE in str(place) for place in places)


def _store() -> Path:
    return Path(os.environ.get("PADA_STATE") or user_state_path("pada", appauthor=False)).absolute() / NAMED_CODE


def _import_neighbours_from(folder: Path) -> None:
    """Two versions of a model may each have a `layers.py` of their own."""
    for name in [name for name, module in list(sys.modules.items()) if is_named(module)]:
        if not name.startswith("pada_code_"):
            del sys.modules[name]
    sys.path[:] = [str(folder), *(entry for entry in sys.path if NAMED_CODE not in str(entry))]
    invalidate_caches()


def _sources(path: Path) -> dict[str, bytes]:
    sources: dict[str, bytes] = {}
    waiting = [Path(path.name)]
    while waiting:
        relative = waiting.pop()
        if relative.as_posix() in sources or not (path.parent / relative).is_file():
            continue
        text = (path.parent / relative).read_bytes().replace(b"\r\n", b"\n")
        sources[relative.as_posix()] = text
        for module in _imports(text, relative, path.parent):
            for package in [module, *module.parents][:-1]:
                waiting += [package.with_suffix(".py"), package / "__init__.py"]
    return sources


def _imports(text: bytes, relative: Path, folder: Path) -> Iterator[Path]:
    """Every module that the text may import, as a path without a suffix from the named file's folder."""
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise PadaError(
            f"{folder / relative}, line {error.lineno or 1}: SyntaxError: {error.msg}\n    {(error.text or '').strip()}"
        ) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (Path(*alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = relative.parts[: -node.level] if node.level else ()
            module = Path(*start, *(node.module or "").split("."))
            yield from (module if alias.name == "*" else module / alias.name for alias in node.names)


def _digest(sources: dict[str, bytes]) -> str:
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:32]


def _write(path: Path, text: bytes) -> None:
    """Whole or not at all, since the tasks of a job array all name the file at once."""
    if path.is_file() and path.read_bytes() == text:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(text)
    Path(file.name).replace(path)
