"""Lists of papers as CSV and as Atom feeds, and the links to a paper's public pages."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from urllib.parse import quote, urlencode
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from msgspec import Struct

from schemas.formats.spreadsheet import BOM, encode_csv_rows
from schemas.normalisation.ids import parse_arxiv_id
from streams.index.responses import PaperSummary

CSV_HEADER = BOM + encode_csv_rows(
    [("id", "title", "authors", "published", "link", "topics", "topic_uris", "categories", "classified")]
)

_HTTP_URL = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)
_INVALID_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class PaperLink(Struct):
    """A public page of a paper. `url` is always http or https."""

    label: str
    url: str


def get_paper_links(paper_id: str, doi: str, url: str) -> list[PaperLink]:
    """Return the arXiv page, the DOI and the paper's own URL, as far as it has them."""
    links = []
    if arxiv_id := parse_arxiv_id(paper_id) or parse_arxiv_id(url):
        links.append(PaperLink("arXiv", f"https://arxiv.org/abs/{arxiv_id}"))
    if doi:
        links.append(PaperLink("DOI", f"https://doi.org/{quote(doi, safe='/():')}"))
    own_url = url or paper_id
    if (
        _HTTP_URL.fullmatch(own_url)
        and not parse_arxiv_id(own_url)
        and own_url not in [link.url for link in links]
    ):
        links.append(PaperLink("Web page", own_url))
    return links


def encode_csv_papers(papers: Iterable[PaperSummary]) -> bytes:
    """Return the rows that follow `CSV_HEADER`."""
    return encode_csv_rows(
        (
            paper.id,
            paper.title,
            "; ".join(paper.authors + ["et al."] * bool(paper.more_authors)),
            paper.published,
            _get_first_url(paper),
            "; ".join(topic.name for topic in paper.topics),
            "; ".join(topic.uri for topic in paper.topics),
            "; ".join(paper.categories),
            _format_time(paper.time),
        )
        for paper in papers
    )


def encode_atom_feed(title: str, query: dict[str, str], papers: Sequence[PaperSummary]) -> bytes:
    """Return an Atom feed (RFC 4287) of the `papers` that the parameters in `query` selected.

    Links to the dashboard are relative to the feed's URL, so they also work behind a proxy.
    """
    feed, query_string = Element("feed", xmlns="http://www.w3.org/2005/Atom"), urlencode(query)
    _add_element(feed, "id", uuid5(NAMESPACE_URL, f"urn:paperwire:feed:{query_string}").urn)
    _add_element(feed, "title", title)
    _add_element(feed, "updated", _format_time(max((paper.time for paper in papers), default=0)))
    _add_element(SubElement(feed, "author"), "name", "paperwire")
    _add_element(feed, "link", rel="self", href=f"papers.atom?{query_string}")
    _add_element(feed, "link", href=f"../#/{'topic' if 'topic' in query else 'papers'}?{query_string}")
    for paper in papers:
        entry, dashboard_url = SubElement(feed, "entry"), f"../#/paper?{urlencode({'id': paper.id})}"
        _add_element(entry, "id", uuid5(NAMESPACE_URL, f"urn:paperwire:paper:{paper.id}").urn)
        _add_element(entry, "title", paper.title or paper.id)
        _add_element(entry, "updated", _format_time(paper.time))
        _add_element(entry, "link", href=_get_first_url(paper) or dashboard_url)
        _add_element(entry, "link", rel="related", href=dashboard_url)
        _add_element(entry, "summary", ", ".join(topic.name for topic in paper.topics))
        for author in paper.authors:
            _add_element(SubElement(entry, "author"), "name", author)
        for topic in paper.topics:
            _add_element(entry, "category", term=topic.uri, label=topic.name)
    return tostring(feed, encoding="utf-8", xml_declaration=True)


def _add_element(parent: Element, tag: str, text: str = "", **attributes: str) -> None:
    element = SubElement(
        parent, tag, {name: _INVALID_IN_XML.sub("\ufffd", value) for name, value in attributes.items()}
    )
    element.text = _INVALID_IN_XML.sub("\ufffd", text)


def _get_first_url(paper: PaperSummary) -> str:
    return next((link.url for link in get_paper_links(paper.id, paper.doi, paper.url)), "")


def _format_time(time_ms: int) -> str:
    return datetime.fromtimestamp(max(0, time_ms) // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
