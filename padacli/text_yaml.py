"""YAML as users type it."""

from itertools import count
from typing import Any

import yaml

from padacli.errors import PadaError, UsageError

_MOST_NODES = 100_000  # aliases can make a small file stand for a huge one


def parse_yaml(source: str | bytes, where: str) -> Any:
    """Scalars stay text for pydantic to type: YAML's own rules would read subject 010 as 8 and 'no' as false."""
    visited = count()

    def build(node: yaml.Node) -> Any:
        if next(visited) > _MOST_NODES:
            raise PadaError(f"{where}: expands to more than {_MOST_NODES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return [build(item) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value if getattr(node, "style", None) else text_or_none(node.value)
        mapping = {}
        for key, value in node.value:
            if not isinstance(key.value, str) or key.value in mapping:
                raise UsageError(f"{where}, line {key.start_mark.line + 1}: a key must be a name, and appear once")
            mapping[key.value] = build(value)
        return mapping

    try:
        root = yaml.compose(source, Loader=yaml.BaseLoader)
        return None if root is None else build(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(
            f"{where}{line}: not valid YAML ({error.problem}); "
            "indent with spaces, and quote values that start with { or *"
        ) from None
    except yaml.YAMLError:
        raise UsageError(f"{where}: not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise UsageError(f"{where}: nested too deeply") from None


def text_or_none(text: str) -> str | None:
    """None for text that YAML would read as null."""
    return None if text.strip().lower() in ("", "~", "null") else text
