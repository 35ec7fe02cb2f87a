"""Models from other packages, and telling when their code has changed."""

import ast
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType

ENTRY_POINTS = "padacli.models"


def entry_points() -> dict[str, metadata.EntryPoint]:
    """Those that declare models, by name. None is loaded."""
    return {point.name.lower(): point for point in metadata.entry_points(group=ENTRY_POINTS)}


def source_fingerprint(modules: Iterable[ModuleType]) -> str:
    """Of these modules, and all that they use from their own packages or from outside the installed libraries.

    Comments and layout do not count.
    """
    waiting = list(modules)
    packages = {_package(module) for module in waiting}
    sources: dict[str, str] = {}
    while waiting:
        module = waiting.pop()
        path = getattr(module, "__file__", None) or ""
        if module.__name__ in sources or not path.endswith(".py") or _package(module) == "padacli":
            continue
        if _package(module) in packages or not _is_installed(Path(path)):
            sources[module.__name__] = _plain_source(module, path)
            waiting += filter(None, map(_home, list(vars(module).values())))
    return hashlib.sha256("\n".join(sorted(sources.values())).encode()).hexdigest()[:32]


def _package(module: ModuleType) -> str:
    return module.__name__.partition(".")[0]


def _home(value: object) -> ModuleType | None:
    return value if inspect.ismodule(value) else sys.modules.get(getattr(value, "__module__", None) or "")


def _is_installed(path: Path) -> bool:
    return path.is_relative_to(sysconfig.get_path("stdlib")) or bool({"site-packages", "dist-packages"} & {*path.parts})


@cache  # by module: an edit to the file after the import is not the code that runs
def _plain_source(module: ModuleType, path: str) -> str:
    return ast.unparse(ast.parse(Path(path).read_bytes()))
