"""Finding records whose element names did not occur in the prefix that was used to detect the format."""

from collections.abc import Callable, Iterator
from typing import Any

from schemas.errors import InvalidPaperError
from schemas.formats.xml_generic import FRONT_MATTER_NAMES, has_abstract
from schemas.formats.xml_paths import get_local_name
from schemas.limits import MAX_BYTES, create_size_error

NumberedElements = Iterator[tuple[int, Any]]
"""Each record's line number, with its element or an `InvalidPaperError`."""


class UnknownRecordScanner:
    """Scans the elements between known records in one parser's tree, and removes those it has scanned."""

    def __init__(self, is_record: Callable[[Any], bool], first_line: int) -> None:
        self._is_record = is_record
        self._line_offset = first_line - 1
        self._previous_record: Any = None
        self._containers: list[Any] = []
        """The elements that are known to contain records, from the root down."""
        self._unscanned_size = 0

    def scan_before(self, record: Any) -> NumberedElements:
        """Yield the unknown records that precede the known `record`."""
        if self._previous_record is None or record.getprevious() is not self._previous_record:
            ancestors = list(record.iterancestors())[::-1]
            for node in (*ancestors, record)[1:]:
                yield from self._take_preceding(node)
            self._containers = ancestors
        self._previous_record, self._unscanned_size = record, 0

    def scan_completed(self, added_size: int) -> NumberedElements:
        """Yield the unknown records completed by `added_size` more characters outside any known record."""
        self._unscanned_size += added_size
        for depth, container in enumerate(self._containers, 1):
            last_child = container[-1]
            if last_child.getprevious() is not None:
                self._unscanned_size = added_size
            yield from self._take_preceding(last_child)
            if last_child not in self._containers:
                del self._containers[depth:]
                if self._unscanned_size > MAX_BYTES and len(last_child):  # too large to be a record itself
                    if self._is_record(last_child):
                        yield self._get_line(last_child), create_size_error()
                    self._containers.append(last_child)
                return

    def scan_remainder(self) -> NumberedElements:
        """Yield the remaining unknown records. Call it at the end of the file."""
        for root in self._containers[:1]:
            yield from self._scan_subtree(root)

    def _take_preceding(self, node: Any) -> NumberedElements:
        for sibling in list(node.itersiblings("{*}*", preceding=True))[::-1]:
            yield from self._scan_subtree(sibling)
            node.getparent().remove(sibling)

    def _scan_subtree(self, element: Any) -> NumberedElements:
        name, children = get_local_name(element), list(element.iterchildren("{*}*"))
        if element in self._containers or name == "channel" or not self._is_record(element):
            for child in children:
                yield from self._scan_subtree(child)
        elif name.lower() in FRONT_MATTER_NAMES:
            return
        elif has_abstract(element) or not any(map(self._is_record, children)):
            yield self._get_line(element), element
        else:
            detail = (
                f"this <{name}> may be a paper or a list of papers, and the start of the file has no such "
                "element. Move one paper of each kind to the start"
            )
            yield self._get_line(element), InvalidPaperError("undecodable", detail)

    def _get_line(self, element: Any) -> int:
        return self._line_offset + element.sourceline
