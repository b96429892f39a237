"""Paper ids that are stable between runs and distinct between papers."""

import hashlib
import re
from typing import Any
from urllib.parse import unquote

from schemas.normalisation.values import normalise_unicode
from schemas.paper import Paper

LOCAL_ID = "local_id"
"""The key in `Paper.extra` of an id that is unique only within its file, such as a citation key."""

_DOI = re.compile(r"(?<![\w.])10\.\d[\d.]{0,20}/\S+")
_PLACEHOLDER_DOI = re.compile(r"/(?:[nx.]{5,}|1122445\.1122456)$")  # from ACM's LaTeX templates
_ARXIV_ID = re.compile(
    r"(?:oai:arxiv\.org:|arxiv:\s?|https?://(?:\w+\.)?arxiv\.org/(?:abs|pdf)/)?"
    r"(?:((?:0[7-9]|1[0-4])(?:0[1-9]|1[0-2])\.\d{4}|(?:1[5-9]|[2-9]\d)(?:0[1-9]|1[0-2])\.\d{5})"
    r"|([a-z-]{2,8})(?:\.[a-z]{2})?(/\d{7}))(?:v\d+)?(?:\.pdf)?",
    re.IGNORECASE,
)
_URI_OR_UUID = re.compile(
    r"(?:https?|urn|oai|hdl|ark|info):\S+|[0-9a-f]{8}(?:-?[0-9a-f]{4}){6,}", re.IGNORECASE
)
_SCOPUS_ID = re.compile(r"2-s2\.0-([^&\s]+)|scopus\.com/pages/publications/(\d+)", re.IGNORECASE)

# Keys of `extra` that distinguish the editorials of one journal and year, or the volumes of one book.
_LOCATOR_KEYS = (
    "volume", "issue", "number", "pages", "page", "start_page", "page_start", "edition", "isbn",
    "vl", "is", "sp", "bp", "et",
)  # fmt: skip
_PAGE_KEYS = ("pages", "page", "start_page", "page_start", "sp", "bp", "p")
_TYPE_KEYS = (
    "type",
    "ty",
    "entry_type",
    "item_type",
    "itemType",
    "document_type",
    "content_type",
    "rt",
    "0",
    "@type",
)
# Crossref's `book-chapter` is deliberately not matched: there, the DOI always identifies the record itself.
_CHAPTER_TYPE = re.compile(
    r"e?chap|(?:book,? ?)?(?:chapter|section|part)|in(?:book|collection|reference)|suppbook", re.IGNORECASE
)
_BOOK_TYPE = re.compile(r"book|monograph|proceedings|report|thesis|^[BS]$", re.IGNORECASE)
_ISBN = r"97[89](?:-?\d){10}"
_BOOK_DOI = re.compile(rf"{_ISBN}(?:\.001\.0001)?$")
# Publishers form a chapter's DOI by appending a number to the book's: …_12, ….ch3, …-005, ….00012-3.
_CHAPTER_DOI = re.compile(rf"(?:{_ISBN}[-./_]\w[-.\w]*|_\d+|[-._/]ch(?:ap(?:ter)?)?[-._]?\d+)$")


def parse_doi(value: Any) -> str | None:
    """Return the first DOI in a text or URL, in lower case and without a prefix."""
    if type(value) is not str:
        raise TypeError("text")
    match = _DOI.search(unquote(value) if "://" in value else value)
    if not match:
        return None
    doi = match[0].lower().replace("\\_", "_").replace("{_}", "_").rstrip(".,;}")
    return None if _PLACEHOLDER_DOI.search(doi) else doi


def parse_arxiv_id(text: str) -> str | None:
    """Return the arXiv id in `text` without prefix, subject class or version."""
    match = _ARXIV_ID.fullmatch(text.strip())
    return (match[1] or match[2].lower() + match[3]) if match else None


def get_arxiv_month(arxiv_id: str) -> str:
    """Return the month, as YYYY-MM, in which a parsed arXiv id was assigned."""
    digits = arxiv_id.rpartition("/")[2]
    century = "19" if "/" in arxiv_id and digits[0] == "9" else "20"
    return f"{century}{digits[:2]}-{digits[2:4]}"


def parse_scopus_id(text: str) -> str | None:
    """Return Scopus's EID, given either the EID or the URL of its record."""
    match = _SCOPUS_ID.search(text)
    return f"2-s2.0-{match[1] or match[2]}" if match else None


def parse_global_id(text: str) -> str | None:
    """Return the id in `text` if its syntax makes it globally unique: a URI, UUID, arXiv id or DOI."""
    text = text.strip()
    if _URI_OR_UUID.fullmatch(text) and "doi.org/" not in text:
        return parse_arxiv_id(text) or text
    return parse_arxiv_id(text) or parse_doi(text)


def derive_id(paper: Paper) -> str:
    """Return the id of a paper whose record has none: its DOI, or else a hash of its content.

    If the DOI may be that of the containing book, a hash of the title and first page is appended after `#`.
    """
    if not paper.doi:
        return _hash_content(paper)
    if not _can_share_doi(paper):
        return paper.doi
    pages = next((str(paper.extra[key]) for key in _PAGE_KEYS if key in paper.extra), "")
    first_page = match[0] if (match := re.search(r"\d+", pages)) else ""
    letters = re.sub(r"[\W_]+", "", normalise_unicode("NFKD", paper.title or paper.abstract).lower())
    return f"{paper.doi}#{_hash_text(f'{letters}/{first_page}')[:12]}"


def _can_share_doi(paper: Paper) -> bool:
    record_types = [str(paper.extra[key]).strip() for key in _TYPE_KEYS if key in paper.extra]
    is_book_doi = "97" in paper.doi and _BOOK_DOI.search(paper.doi) is not None
    if any(map(_CHAPTER_TYPE.fullmatch, record_types)):
        return is_book_doi or not _CHAPTER_DOI.search(paper.doi[-200:])
    is_book = any(_BOOK_TYPE.search(name) and name.lower() != "inproceedings" for name in record_types)
    return is_book_doi and bool(paper.venue) and not is_book


def _hash_content(paper: Paper) -> str:
    parts = [paper.title, paper.abstract, ";".join(paper.keywords), ";".join(paper.authors)]
    parts += paper.venue, paper.published, "" if paper.abstract else paper.url
    parts += [f"{key}={paper.extra[key]}" for key in _LOCATOR_KEYS if key in paper.extra]
    return _hash_text("\0".join(parts))


def _hash_text(text: str) -> str:
    """Hash `text`, ignoring whitespace and Unicode composition (macOS saves decomposed accents)."""
    if not text.isascii():
        text = normalise_unicode("NFKD", text)
    return hashlib.sha256(text.encode(errors="surrogatepass").translate(None, b" \t\r\n")).hexdigest()[:32]
