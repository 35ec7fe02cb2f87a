import ast
from pathlib import Path

import padacli

# Data flows down this list, and imports point only up it.
LAYERS = [
    *("errors", "limits", "names", "sampling", "text_tables", "text_yaml", "config", "pipeline", "progress", "batch"),
    *(
        "storage",
        "recordings",
        "preprocessing",
        "geometry",
        "models",
        "training",
        "evaluation",
        "report",
        "study",
        "python",
        "cli",
    ),
]


def test_imports_run_one_way():
    package = Path(padacli.__file__).parent
    for path in package.rglob("*.py"):
        layer = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("padacli.") and layer != "__main__":
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(layer), f"{path} imports {node.module}"
