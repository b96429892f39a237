"""Extracting fields from an XML element through a table of XPaths."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from lxml import etree

Fields = dict[str, Any]
NodeReader = Callable[[Any], str]

_PREFIXES = {"arxiv": "http://arxiv.org/schemas/atom", "dc": "http://purl.org/dc/elements/1.1/"}
# Group 1 matches an element name without a prefix; the other alternatives skip what must not be prefixed.
_XPATH_TOKEN = re.compile(r"'[^']*'|@[\w:-]+| (?:and|or) |[\w-]+(?:\(|::|:[\w-]+)|([A-Za-z][\w-]*)")


class PathTable:
    """Maps field names to XPath expressions.

    - An element name without a prefix is in the namespace of the record, if it has one.
    - `first || second` tries `second` only if `first` gives no text.
    - `path > a b` joins the text of the children `a` and `b` of each match, in that order.
    - `(path, function)` converts each match with `function`.
    - A field name that starts with `*` collects every match. Any other takes the first that has text.
    """

    def __init__(self, paths: Mapping[str, str | tuple[str, NodeReader]]) -> None:
        self._paths = paths
        self._compile = lru_cache(16)(self._compile_paths)

    def extract_fields(self, element: Any) -> Fields:
        fields: Fields = {}
        for name, is_repeated, find_nodes, read_node in self._compile(get_namespace(element)):
            if name not in fields and (nodes := find_nodes(element)):
                texts = filter(None, map(read_node, nodes))
                if value := list(texts) if is_repeated else next(texts, ""):
                    fields[name] = value
        return fields

    def _compile_paths(self, namespace: str) -> list[tuple[str, bool, Any, NodeReader]]:
        steps = []
        for name, source in self._paths.items():
            alternatives, read_node = (source, get_text) if isinstance(source, str) else source
            for alternative in alternatives.split(" || "):
                path, _, child_names = alternative.partition(" > ")
                if namespace:
                    path = _XPATH_TOKEN.sub(lambda token: f"x:{token[0]}" if token[1] else token[0], path)
                prefixes = _PREFIXES | {"x": namespace or "unused"}
                xpath = etree.XPath(path, namespaces=prefixes, regexp=False, smart_strings=False)
                read = partial(join_children, child_names.split()) if child_names else read_node
                steps.append((name.lstrip("*"), name.startswith("*"), xpath, read))
        return steps


def get_local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2]


def get_namespace(element: Any) -> str:
    return element.tag.rpartition("}")[0][1:]


def get_text(node: Any) -> str:
    """Return the stripped text of an element and its descendants, or the value of an attribute."""
    if type(node) is str:
        return node.strip()
    return ("".join(node.itertext()) if len(node) else node.text or "").strip()


def join_children(names: list[str], element: Any) -> str:
    """Join the text of the children that have these local names, in the order of `names`."""
    texts: dict[str, str] = {}
    for child in element:
        if (name := get_local_name(child)) in names and (text := get_text(child)):
            texts[name] = f"{texts[name]} {text}" if name in texts else text
    return " ".join([texts[name] for name in names if name in texts])
