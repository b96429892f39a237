"""XML in no known format."""

import re

import pytest

from schemas.formats import xml_unknown_records


def format_records(kind, count, title="title"):
    record = f"<{kind}><{title}>{kind} %d</{title}><note>{'x' * 2000}</note></{kind}>\n"
    return "".join(record % number for number in range(count))


def list_titles(kind, count):
    return [f"{kind} {number}" for number in range(count)]


PREFIX, PREFIX_TITLES = format_records("paper", 70), list_titles("paper", 70)


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    "layout",
    [
        "<all>{0}{1}{2}{1}</all>",
        "<all><papers>{0}</papers><books>{1}{2}</books><more>{1}</more></all>",
        "<all><list title='Mine'>{0}{1}{2}{1}<image><title>Logo</title></image></list></all>",
    ],
)
def test_element_names_after_the_prefix_are_read_in_order(read, layout, count):
    papers = read("a.xml", layout.format(PREFIX, format_records("book", count), format_records("paper", 1)))
    books = list_titles("book", count)
    assert [paper.title for paper in papers] == [*PREFIX_TITLES, *books, "paper 0", *books]


def test_list_after_the_prefix_that_exceeds_the_record_limit(read, monkeypatch):
    monkeypatch.setattr(xml_unknown_records, "MAX_BYTES", 100_000)
    papers = read("a.xml", f"<all>{PREFIX}<books>{format_records('book', 200)}</books></all>")
    assert [paper.title for paper in papers] == PREFIX_TITLES + list_titles("book", 200)


def test_dublin_core_element_name_after_the_prefix(read):
    inner = format_records("paper", 70, "dc:title") + format_records("book", 1, "dc:title")
    papers = read("a.xml", f"<all xmlns:dc='http://purl.org/dc/elements/1.1/'>{inner}</all>")
    assert [paper.title for paper in papers] == [*PREFIX_TITLES, "book 0"]


def test_ambiguous_element_after_the_prefix_is_rejected(read):
    *_, rejected = read(
        "a.xml", f"<all>{PREFIX}<part><title>Books</title>{format_records('book', 2)}</part></all>"
    )
    assert rejected.place.endswith("line 71")
    assert "<part> may be a paper or a list" in rejected.detail


def test_invalid_record_reports_the_skipped_range(read):
    late = (
        format_records("book", 1)
        + "<book><title>a < b</title></book>"
        + format_records("paper", 1)
        + format_records("book", 1)
    )
    book, rejected, *after = read("a.xml", f"<all>{PREFIX}{late}</all>")[70:]
    assert [paper.title for paper in (book, *after)] == ["book 0", "paper 0", "book 0"]
    assert "up to the next <paper> is skipped" in rejected.detail


def test_front_matter_is_not_a_record(read):
    head = "<header><title>Mine</title><source><title>A library</title></source></header>"
    assert [paper.title for paper in read("a.xml", f"<all>{head}{PREFIX}{head}</all>")] == PREFIX_TITLES


SPLIT_RECORDS = [
    "<work><titles><title>%s</title></titles><descriptions><description>Text.</description></descriptions></work>",
    "<work><naming><title>%s</title></naming><abstract>Text.</abstract></work>",
    "<work><bib><title>%s</title></bib><content><abstract>Text.</abstract></content></work>",
    "<work><bib><title>%s</title></bib><abstractText>Text.</abstractText></work>",
]


@pytest.mark.parametrize("template", SPLIT_RECORDS)
@pytest.mark.parametrize("titles", [["Routing"], ["Routing", "Caching"]])
def test_unclear_records_are_refused_with_options_that_read_them(read, template, titles):
    content = f"<works>{''.join(template % title for title in titles)}</works>"
    (rejected,) = read("a.xml", content)
    assert rejected.reason == "unknown_format"
    papers = read("a.xml", content, field=tuple(re.findall(r"--field (\S+)", rejected.detail)))
    assert [(paper.title, paper.abstract) for paper in papers] == [(title, "Text.") for title in titles]


@pytest.mark.parametrize(
    "parts",
    [
        "<section><title>Introduction</title></section><section><title>Method</title></section>",
        "<references><item><title>One</title></item><item><title>Two</title></item></references>",
    ],
)
def test_sections_and_references_of_a_document_are_not_papers(read, parts):
    (rejected,) = read("a.xml", f"<document><title>Routing</title>{parts}</document>")
    assert "may be a section or reference" in rejected.detail


def test_journal_of_a_single_paper_is_not_a_record(read):
    author = "<author><first>Ada</first><last>Ames</last></author>"
    (paper,) = read(
        "a.xml", f"<paper><title>Routing</title>{author}<journal><title>J</title></journal></paper>"
    )
    assert (paper.title, paper.authors) == ("Routing", ["Ada Ames"])


def test_journal_of_an_untitled_record_is_not_a_paper(read):
    (rejected,) = read(
        "a.xml", "<all><work><name>Routing</name><journal><title>J</title></journal></work></all>"
    )
    assert "may be a paper's venue" in rejected.detail


def test_empty_rss_feed_has_no_papers(read):
    assert read("a.rss", "<rss><channel><title>News</title></channel></rss>") == []


def test_datestamp_element_does_not_imply_oai_pmh(read):
    (paper,) = read(
        "a.xml", "<eprints><eprint><datestamp>2020</datestamp><title>Routing</title></eprint></eprints>"
    )
    assert paper.title == "Routing"
