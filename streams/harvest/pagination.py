"""Requesting the pages of a ListRecords sequence, and single records."""

import logging
from collections.abc import Iterator

from streams.harvest.checkpoint import Checkpoint
from streams.harvest.endpoint import Endpoint, PermanentHttpError, RetriesExhaustedError
from streams.harvest.options import HarvestError
from streams.harvest.protocol import OaiResponse, get_header_field

log = logging.getLogger(__name__)

MAX_RESTARTS = 3
_NOT_FOUND_STATUSES = (400, 404, 410, 422)


def fetch_pages(endpoint: Endpoint, checkpoint: Checkpoint) -> Iterator[OaiResponse]:
    """Yield each page from `checkpoint.token` on. The caller updates `checkpoint` between pages."""
    restart_count = 0
    page_hashes: set[int] = set()
    while True:
        page = (
            _fetch_next_page(endpoint, checkpoint)
            if checkpoint.token
            else _fetch_first_page(endpoint, checkpoint)
        )
        if page is None:
            if (restart_count := restart_count + 1) > MAX_RESTARTS:
                raise RetriesExhaustedError(
                    f"{endpoint.url} rejected its own resumption tokens {restart_count} times."
                )
            # The protocol does not order records by date, so no later `from` argument is safe.
            log.warning("The resumption token has expired, so the list is fetched from its start.")
            checkpoint.token = ""
            page_hashes.clear()
            continue
        page_hash = hash((page.token, *(get_header_field(record, "identifier") for record in page.records)))
        if page_hash in page_hashes:
            raise HarvestError(
                f"Pagination loop at {endpoint.url}: ListRecords returned the same page twice "
                f"(resumptionToken={page.token!r})."
            )
        page_hashes.add(page_hash)
        yield page
        if not page.token:
            return


def fetch_record(endpoint: Endpoint, identifier: str, metadata_format: str) -> OaiResponse | None:
    """Return the GetRecord response, or None if the repository no longer has the record."""
    try:
        response = endpoint.send_request(
            {"verb": "GetRecord", "identifier": identifier, "metadataPrefix": metadata_format}
        )
    except PermanentHttpError as error:
        if error.status in _NOT_FOUND_STATUSES:
            return None
        raise
    return response if response.records else None


def _fetch_first_page(endpoint: Endpoint, checkpoint: Checkpoint) -> OaiResponse:
    query, since = checkpoint.query, checkpoint.since
    arguments = {"verb": "ListRecords", "metadataPrefix": query.metadata_format}
    arguments |= {"set": query.set} if query.set else {}
    page = endpoint.send_request(arguments | ({"from": since} if since else {}))
    if since and "badArgument" in page.errors:  # arXiv rejects a date before its earliest record
        earliest_dates = endpoint.send_request({"verb": "Identify"}).find_texts("earliestDatestamp")
        if earliest_dates and since < earliest_dates[0][:10]:
            page = endpoint.send_request(arguments)
    _raise_for_errors(endpoint, page)
    return page


def _fetch_next_page(endpoint: Endpoint, checkpoint: Checkpoint) -> OaiResponse | None:
    """Return None if the token is no longer valid, which repositories report in several ways."""
    try:
        page = endpoint.send_request({"verb": "ListRecords", "resumptionToken": checkpoint.token})
    except PermanentHttpError as error:
        if error.status in _NOT_FOUND_STATUSES:
            return None
        raise
    is_expired = checkpoint.token_expiry is not None and page.date >= checkpoint.token_expiry
    if page.errors.keys() & {"badResumptionToken", "badArgument"} or (is_expired and not page.records):
        return None
    _raise_for_errors(endpoint, page)
    return page


def _raise_for_errors(endpoint: Endpoint, page: OaiResponse) -> None:
    errors = {code: message for code, message in page.errors.items() if code != "noRecordsMatch"}
    if not errors:
        return
    description = "; ".join(f"{code} ({message})" if message else code for code, message in errors.items())
    remedy = "Check --set, --metadata-format and --since."
    if "cannotDisseminateFormat" in errors:
        formats = endpoint.send_request({"verb": "ListMetadataFormats"}).find_texts("metadataPrefix")
        remedy = f"For --metadata-format it offers {', '.join(formats) or 'oai_dc'}."
    raise HarvestError(f"{endpoint.url} returned {description}. {remedy}")
