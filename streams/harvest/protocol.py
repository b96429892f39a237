"""Parsing OAI-PMH 2.0 responses."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from lxml import etree

# Repositories often pass on control characters from PDFs. A single one makes the whole page invalid XML.
_INVALID_XML_CHARACTERS = re.compile(
    rb"[\x01-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);|&#x0*(?i:[0-8bcef]|1[\da-f]);"
)
_VERB_ELEMENTS = ("{*}ListRecords", "{*}GetRecord", "{*}Identify", "{*}ListMetadataFormats")


class InvalidResponseError(Exception):
    """A response body is empty, truncated or not OAI-PMH."""


class OaiResponse(NamedTuple):
    date: datetime
    """The `responseDate`, by the repository's clock."""
    errors: dict[str, str]
    """The message of each error code."""
    records: list[etree._Element]
    token: str
    """The `resumptionToken`. It is empty on the last page."""
    token_expiry: datetime | None
    root: etree._Element

    def find_texts(self, element_name: str) -> list[str]:
        return [(element.text or "").strip() for element in self.root.iterfind(f".//{{*}}{element_name}")]


def parse_response(body: bytes) -> OaiResponse:
    if not body.strip():
        raise InvalidResponseError("the response is empty")
    try:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
        root = etree.fromstring(_INVALID_XML_CHARACTERS.sub(b" ", body).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InvalidResponseError(f"the response is not well-formed XML ({error.msg})") from None
    if (root_name := etree.QName(root).localname) != "OAI-PMH":
        raise InvalidResponseError(f"the root element is <{root_name}>, not <OAI-PMH>")
    if (date := _parse_datetime(root.findtext("{*}responseDate"))) is None:
        raise InvalidResponseError("the response has no valid responseDate")
    errors = {
        error.get("code", "error"): " ".join((error.text or "").split())
        for error in root.iterfind("{*}error")
    }
    if not errors and not list(root.iterchildren(*_VERB_ELEMENTS)):
        raise InvalidResponseError("the response contains neither a result nor an error")
    records = root.findall("{*}ListRecords/{*}record") + root.findall("{*}GetRecord/{*}record")
    token_element = root.find("{*}ListRecords/{*}resumptionToken")
    if token_element is None:
        return OaiResponse(date, errors, records, "", None, root)
    token_expiry = _parse_datetime(token_element.get("expirationDate"))
    return OaiResponse(date, errors, records, (token_element.text or "").strip(), token_expiry, root)


def get_header_field(record: etree._Element, field_name: str) -> str:
    return (record.findtext(f"{{*}}header/{{*}}{field_name}") or "").strip()


def _parse_datetime(text: str | None) -> datetime | None:
    try:
        value = datetime.fromisoformat((text or "").strip())
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        return None
