"""Extracting records from a JSON value: a list, an API response, or cso-classifier's object of papers."""

from typing import Any

from schemas.normalisation.json_layouts import is_schema_org_work
from schemas.normalisation.normaliser import Normaliser

LIST_KEYS = {
    "@graph", "articles", "data", "docs", "entries", "hits", "items", "papers", "publications", "records",
    "results", "works",
}  # fmt: skip
"""Lower-case keys under which APIs list their records."""
_WRAPPER_KEYS = ("message", "response", "result", "resultList")
_MAX_DEPTH = 3


def extract_records(value: Any, normaliser: Normaliser, depth: int = 0) -> list[Any] | None:
    """Return the records in `value`, or None if it is not an envelope."""
    if type(value) is list:
        return list(map(_unwrap_search_hit, value)) if any(type(item) is dict for item in value) else None
    if type(value) is not dict or depth > _MAX_DEPTH:
        return None
    if (works := _extract_json_ld_works(value)) is not None:
        return works
    is_paper = normaliser.has_text(value)
    if is_paper and ("abstract" in value or "id" in value or value.keys().isdisjoint(LIST_KEYS)):
        return None
    lists = {key: items for key, items in value.items() if type(items) is list}
    named_lists = [items for key, items in lists.items() if key.lower() in LIST_KEYS]
    for items in named_lists if is_paper or "id" in value else [*named_lists, *lists.values()]:
        if any(normaliser.has_text(_unwrap_search_hit(item)) for item in items[:100]):
            return extract_records(items, normaliser)
    if is_paper:
        return None
    wrapped = [item for key, item in value.items() if key.lower() in LIST_KEYS or key in _WRAPPER_KEYS]
    for item in wrapped:
        if type(item) is dict and (records := extract_records(item, normaliser, depth + 1)) is not None:
            return records
    paper_count = sum(map(normaliser.has_text, value.values()))
    if paper_count and "id" not in value and "message-type" not in value:
        if paper_count == 1 and (single := list(filter(normaliser.has_text, wrapped))):
            return single
        if 2 * paper_count >= len(value):
            return [assign_key(key, item) for key, item in value.items()]
    return next((items for items in named_lists if not items or type(items[0]) is dict), None)


def assign_key(key: str, record: Any) -> Any:
    """Make the key of a record its id, unless it has one. A row number, as pandas writes, is a local id."""
    if type(record) is not dict or record.get("id") is not None:
        return record
    return record | {"local_id" if key.isdecimal() and len(key) < 7 else "id": key}


def _unwrap_search_hit(item: Any) -> Any:
    """Elasticsearch and OpenSearch put the document under `_source`."""
    if type(item) is dict and "_source" in item:
        return assign_key(str(item.get("_id")), item["_source"])
    return item


def _extract_json_ld_works(document: dict[str, Any]) -> list[Any] | None:
    """Return the creative works in a `@graph`, `ItemList` or web page, with node references resolved."""
    key = next((key for key in ("@graph", "itemListElement", "mainEntity") if key in document), None)
    if not key or ("@type" in document and is_schema_org_work(document)):
        return None
    items = document[key] if type(document[key]) is list else [document[key]]
    nodes = [item.get("item", item) for item in items if type(item) is dict]
    nodes = [node for node in nodes if type(node) is dict]
    node_by_id = {node["@id"]: node for node in nodes if type(node.get("@id")) is str}

    def resolve_references(value: Any) -> Any:
        items = value if type(value) is list else [value]
        return [node_by_id.get(str(item.get("@id")), item) if type(item) is dict else item for item in items]

    works = [
        node
        | {name: resolve_references(node[name]) for name in ("author", "creator", "isPartOf") if name in node}
        for node in nodes
        if is_schema_org_work(node)
    ]
    return works or nodes  # without any work, each node is rejected with its type
