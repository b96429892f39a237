"""XML in no known format: finding its record elements, and converting them to dicts."""

import re
from collections.abc import Callable, Mapping, Set
from itertools import pairwise
from typing import Any

from schemas.errors import InvalidFileError
from schemas.formats.xml_paths import get_local_name, get_text
from schemas.limits import MAX_DEPTH, create_depth_error
from schemas.normalisation.plan import fold_field_name

FRONT_MATTER_NAMES = ("channel", "head", "header", "image", "info", "meta", "metadata", "textinput")
"""Elements that describe the file or feed. They may have a title, but are not records."""

_TEXT_NAMES = ("title", "abstract", "summary", "description")
# These patterns match folded element names.
_TITLE_NAME = re.compile(
    r"(?:article|paper|document|item|main|primary|dc)?(?:title|titel|titre|titulo)(?:text)?"
)
_ABSTRACT_NAME = re.compile(r"abstract(?:text|note)?|summary|description")
_AUTHOR_NAME = re.compile(r"(?:author|creator)(?:s|list|group|name)?")
_FIELD_WRAPPER_NAME = re.compile(r"(?:title|description|abstract)(?:s|info|group|stmt|list|set|wrap)")
_VENUE_NAME = re.compile(r"journal|periodical|source|series|host|conference|proceedings|venue|publisher")
_DOCUMENT_PART_NAME = re.compile(r"sec|sect\d|(?:sub)?section|div\d?|fig|figure|table|appendix")
_REFERENCE_NAME = re.compile(
    r"ref|(?:reference|citation)s?|(?:ref|reference|citation)list|listbibl|bibliography|chapter"
)


def get_child_names(element: Any) -> list[str]:
    """Return the names of the attributes and children of `element`."""
    return [*element.attrib, *map(get_local_name, element.iterchildren("{*}*"))]


def has_abstract(element: Any) -> bool:
    return "abstract" in map(fold_field_name, get_child_names(element))


def create_record_test(field_sources: Mapping[str, list[str]]) -> Callable[[Any], bool]:
    """Return a test for elements with a title or abstract child, or with the child that `--field` names."""
    paths = [*field_sources.get("title", ()), *field_sources.get("abstract", ())]
    text_names = {fold_field_name(name.split(".")[0]) for name in paths or _TEXT_NAMES}
    return lambda element: not text_names.isdisjoint(map(fold_field_name, get_child_names(element)))


def select_outermost(candidates: list[Any]) -> list[Any]:
    """Return the candidates that are not inside another, since a paper's references have titles too.

    A candidate that contains all the others and has no abstract is a feed or collection, and is skipped.
    """
    all_candidates = set(candidates)
    candidates = [
        element
        for element in candidates
        if not (element.getparent() in all_candidates and _is_venue_of_parent(element))
    ]
    for start in range(len(candidates)):
        remaining = candidates[start:]
        candidate_set = set(remaining)
        outermost = [element for element in remaining if candidate_set.isdisjoint(element.iterancestors())]
        if len(outermost) > 1 or len(remaining) == 1 or has_abstract(outermost[0]):
            return [e for e in outermost if get_local_name(e).lower() not in FRONT_MATTER_NAMES] or outermost
    return []


def check_record_boundaries(root: Any, records: list[Any]) -> None:
    """Raise `InvalidFileError` unless it is evident that each of `records` is one whole paper."""
    problem = (
        _find_boundary_problem(root, records) if records else "no element has a <title> or <abstract> child"
    )
    if problem:
        raise InvalidFileError(
            f"this is XML in an unknown format, <{get_local_name(root)}>, and its records are not evident: "
            f"{problem}. Name the elements by their path from the record, as in {_suggest_options(root)}"
        )


def _find_boundary_problem(root: Any, records: list[Any]) -> str | None:
    record_set = set(records)
    containers = {ancestor for record in records for ancestor in record.iterancestors()}
    is_in_document = any(_find_child(container, _TITLE_NAME) is not None for container in containers)
    for record in records:
        name = _fold_name(record)
        if _FIELD_WRAPPER_NAME.fullmatch(name):
            return f"<{get_local_name(record)}> holds only one field of a record"
        if _is_venue_of_parent(record):
            return f"<{get_local_name(record)}> may be a paper's venue rather than a paper"
        is_cited = any(_REFERENCE_NAME.fullmatch(_fold_name(e)) for e in (record, *record.iterancestors()))
        if _DOCUMENT_PART_NAME.fullmatch(name) or (is_cited and is_in_document):
            return f"<{get_local_name(record)}> may be a section or reference rather than a paper"
        has_title = any(_TITLE_NAME.fullmatch(fold_field_name(name)) for name in get_child_names(record))
        if not has_title and (title := _find_descendant(record, _TITLE_NAME)) is not None:
            return f"the title of <{get_local_name(record)}> is inside <{get_local_name(title.getparent())}>"

    # A field outside every record shows that the records are only parts of larger ones.
    for container in sorted(containers, key=lambda element: element.sourceline or 0):
        is_list = sum(child in record_set or child in containers for child in container) > 1
        for child in container.iterchildren("{*}*"):
            if child in record_set or child in containers or is_list or _fold_name(container) == "channel":
                continue
            for pattern in (_ABSTRACT_NAME, _AUTHOR_NAME):
                field = _find_descendant(child, pattern)
                if field is not None and _fold_name(child) not in FRONT_MATTER_NAMES:
                    return f"<{get_local_name(field)}> is outside <{get_local_name(records[0])}>"
    titled = {record for record in records if _find_descendant(record, _TITLE_NAME) is not None}
    untitled_names = set(map(get_local_name, record_set - titled)) - set(map(get_local_name, titled))
    if titled and untitled_names and not any(has_abstract(record) for record in titled):
        return f"titles and abstracts are in separate elements, such as <{min(untitled_names)}>"
    return None


def _suggest_options(root: Any) -> str:
    """Return `--field` options for the first title, abstract and author, from their common ancestor."""
    matches = {
        field: element
        for field, pattern in (
            ("title", _TITLE_NAME),
            ("abstract", _ABSTRACT_NAME),
            ("authors", _AUTHOR_NAME),
        )
        if (element := _find_descendant(root, pattern)) is not None and element is not root
    }
    if "title" not in matches:
        leaf_names = dict.fromkeys(
            get_local_name(element) for element in root.iter("{*}*") if not len(element)
        )
        return (
            f"--field title=NAME --field abstract=NAME (the elements are {', '.join(list(leaf_names)[:12])})"
        )
    paths = {field: [*reversed(list(element.iterancestors())), element] for field, element in matches.items()}
    depth = sum(len(set(level)) == 1 for level in zip(*(path[:-1] for path in paths.values()), strict=False))
    return " ".join(
        f"--field {field}={'.'.join(map(get_local_name, path[depth:]))}" for field, path in paths.items()
    )


def _is_venue_of_parent(element: Any) -> bool:
    """Whether `element` is, for example, the only <journal> among other fields, rather than a list item."""
    if not _VENUE_NAME.fullmatch(_fold_name(element)) or (parent := element.getparent()) is None:
        return False
    return len(parent) > 1 and len(parent.findall(element.tag)) == 1 and not has_abstract(element)


def _fold_name(element: Any) -> str:
    return fold_field_name(get_local_name(element))


def _find_child(element: Any, pattern: re.Pattern[str]) -> Any:
    return next(
        (child for child in element.iterchildren("{*}*") if pattern.fullmatch(_fold_name(child))), None
    )


def _find_descendant(element: Any, pattern: re.Pattern[str]) -> Any:
    """Return the first element, `element` included, whose folded name matches `pattern`, or None."""
    return next((node for node in element.iter("{*}*") if pattern.fullmatch(_fold_name(node))), None)


def get_path_steps(field_sources: Mapping[str, list[str]]) -> set[tuple[str, str]]:
    """Return the lower-case (parent, child) pairs in the paths of `--field`."""
    return {
        step
        for paths in field_sources.values()
        for path in paths
        for step in pairwise(path.lower().split("."))
    }


def convert_element(path_steps: Set[tuple[str, str]], element: Any, depth: int = 0) -> Any:
    """Convert an element to JSON-like data, with lower-case names. Repeated children become a list.

    A wrapper such as <authors> becomes the list of its children, unless `path_steps` steps through it.
    """
    if depth > MAX_DEPTH:
        raise create_depth_error()
    if depth and (not len(element) or (element.text or "").strip() or (element[0].tail or "").strip()):
        return get_text(element)
    children: dict[str, list[Any]] = {
        name.rpartition("}")[2].lower(): [value] for name, value in element.items()
    }
    for child in element.iterchildren("{*}*"):
        children.setdefault(get_local_name(child).lower(), []).append(
            convert_element(path_steps, child, depth + 1)
        )
    if depth and len(children) == 1:
        name = get_local_name(element).lower()
        if (len(element) > 1 or name.endswith("s")) and (name, *children) not in path_steps:
            return children.popitem()[1]
    return {name: values[0] if len(values) == 1 else values for name, values in children.items()}
