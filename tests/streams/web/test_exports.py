"""CSV exports, Atom feeds and links."""

import csv
import io
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.index.responses import PaperSummary, TopicReference
from streams.web.exports import CSV_HEADER, encode_atom_feed, encode_csv_papers, get_paper_links

ATOM = {"": "http://www.w3.org/2005/Atom"}


def create_paper(text):
    return PaperSummary(text, 0, text, [text], 1, text, [TopicReference(text, text, text)], text, text)


@pytest.mark.parametrize(
    ("paper_id", "doi", "url", "expected"),
    [
        ("2401.01234", "", "", ["https://arxiv.org/abs/2401.01234"]),
        ("p", "", "http://arxiv.org/pdf/2401.01234v2", ["https://arxiv.org/abs/2401.01234"]),
        (
            "cs/0101001",
            "10.1/a#<b>",
            "",
            ["https://arxiv.org/abs/cs/0101001", "https://doi.org/10.1/a%23%3Cb%3E"],
        ),
        ("p", "10.1/a", "https://doi.org/10.1/a", ["https://doi.org/10.1/a"]),
        ("https://example.org/1", "", "", ["https://example.org/1"]),
        ("p", "", "javascript:alert(1)//https://example.org", []),
        ("p", "", "data:text/html,x", []),
    ],
)
def test_links(paper_id, doi, url, expected):
    assert [link.url for link in get_paper_links(paper_id, doi, url)] == expected


@settings(derandomize=True, max_examples=100)
@given(st.text() | st.sampled_from(["<b>&amp;</b>]]>", "javascript:alert(1)", "\x00\x0b\uffff"]))
def test_atom_feed_is_well_formed_and_has_only_safe_links(text):
    feed = ElementTree.fromstring(encode_atom_feed(text, {"topic": text}, [create_paper(text)]))
    [entry] = feed.findall("entry", ATOM)
    assert len(entry.find("title", ATOM)) == 0
    assert all(
        link.get("href").startswith(("https://", "../#/paper?")) for link in entry.findall("link", ATOM)
    )


def test_markup_in_an_atom_title_stays_text():
    feed = ElementTree.fromstring(encode_atom_feed("t", {}, [create_paper("<b>&amp;</b>")]))
    assert feed.findtext("entry/title", namespaces=ATOM) == "<b>&amp;</b>"


def test_formula_in_a_csv_cell_stays_text():
    content = CSV_HEADER + encode_csv_papers([create_paper('=SUM(1,"2")')])
    [row] = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert row["title"] == '\'=SUM(1,"2")'
    assert not any(cell.startswith("=") for cell in row.values())
