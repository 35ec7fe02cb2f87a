import ast
from pathlib import Path

import pytest

import padacli

# Data flows down this list, and imports point only up it.
LAYERS = """
    __version__ errors limits names paths sampling text_tables text_yaml settings jobs signals cleaning geometry
    recordings epoching models steps decoder storage preprocessing training evaluation statistics
    live report study python cli __main__
""".split()


def imported_layers(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import hides its layer"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("padacli.")}


@pytest.mark.parametrize("line", ["from padacli import cli", "import padacli.cli.train", "from padacli.cli import app"])
def test_every_form_of_import_is_seen(line):
    assert imported_layers(f"def late():\n    {line}") == {"cli"}


def test_imports_run_one_way():
    package = Path(padacli.__file__).parent
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        layer = path.relative_to(package).parts[0].removesuffix(".py")
        below = set(LAYERS[LAYERS.index(layer) + 1 :])
        assert not imported_layers(path.read_text("utf-8")) & below, path
