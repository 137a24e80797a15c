"""Loads a repository's YAML files, within limits."""

import re
from typing import Any

import yaml

from ..base.errors import AchError
from ..content.text import decoded

MAX_BYTES = 256 * 1024
MAX_NODES, MAX_DEPTH = 20_000, 30
CHARACTERS_PER_NODE = 32


class _Loader(yaml.SafeLoader):
    """Loads scalars as text, as Compose does: YAML 1.1 takes 010 for 8, and 22:22 for 1342."""

    _depth = _nodes = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Stop early at too many nodes: PyYAML takes seconds over what MAX_BYTES can hold."""
        self._depth, self._nodes = self._depth + 1, self._nodes + 1
        if self._depth > MAX_DEPTH:
            raise AchError(f"It is nested too deeply: over {MAX_DEPTH} levels. Flatten it.")
        if self._nodes > MAX_NODES:
            raise AchError(f"It has over {MAX_NODES:,} values. Shorten it.")
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


class _StrictLoader(_Loader):
    """Takes `No` for text too, and refuses a key that would silently replace an earlier one."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                line = key.start_mark.line + 1
                raise AchError(f"It has `{key.value[:60]}` again at line {line}. Keep one.")
            seen.add(key.value)
        return node


_as_text = _Loader.yaml_constructors["tag:yaml.org,2002:str"]
for _kind in ("int", "float", "timestamp", "binary", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _as_text)
_StrictLoader.add_constructor("tag:yaml.org,2002:bool", _as_text)


def load_yaml(data: bytes, strict: bool = False) -> Any:
    try:
        loader = (_StrictLoader if strict else _Loader)(decoded(data))
        node = loader.get_single_node()
        if _expanded_size(node, {}) > MAX_NODES:
            raise AchError(f"Its aliases expand to over {MAX_NODES:,} values. Use fewer.")
        return node and loader.construct_document(node)
    except RecursionError:
        raise AchError("Its aliases are nested too deeply, or one contains itself.") from None
    except yaml.reader.ReaderError as error:
        raise AchError(f"It is not readable text ({error.reason}). Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise AchError(f"It is not valid YAML{where}: {error.problem}.{_hint(data)}") from None
    except (yaml.YAMLError, ValueError, KeyError, OverflowError) as error:
        raise AchError(f"It is not valid YAML: {error}.") from None


def _hint(data: bytes) -> str:
    """PyYAML's words don't help with characters that can't be seen."""
    for number, line in enumerate(decoded(data).split("\n"), 1):
        if re.search(r"^[ -]*[\t\xa0]|:[\t\xa0]", line):
            return f" Line {number} has a tab or a no-break space. Type plain spaces."
    return ""


def _expanded_size(node: yaml.Node | None, seen: dict[int, int]) -> int:
    if not isinstance(node, yaml.CollectionNode):
        return 1 + len(node.value) // CHARACTERS_PER_NODE if node else 0
    if id(node) not in seen:
        children = node.value
        if isinstance(node, yaml.MappingNode):
            children = [child for pair in children for child in pair]
        seen[id(node)] = 1 + sum(_expanded_size(child, seen) for child in children)
    return seen[id(node)]
