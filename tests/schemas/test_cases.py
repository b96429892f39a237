"""Model-written export files that reproduce quirks of real databases and reference managers."""

from pathlib import Path

import pytest

from schemas.formats import read_records
from schemas.paper import Paper, Withdrawal

CASES = Path(__file__).with_name("cases")
TITLE = "Graph neural networks for intrusion detection"
ABSTRACT = "We detect attacks in network flows with a graph model."

# Each file's number of records, and the expected fields of the first.
FIRST_PAPERS = {
    "endnote-no-recnumber.xml": (
        2,
        {
            "title": TITLE,
            "abstract": ABSTRACT,
            "authors": ["Ada Ames"],
            "published": "2021",
            "venue": "Journal of Examples",
        },
    ),
    "refworks.txt": (2, {"title": TITLE, "abstract": ABSTRACT, "published": "2021"}),
    "ovid-tagged.txt": (2, {"title": TITLE, "abstract": ABSTRACT}),
    "cnki-custom.txt": (2, {"title": TITLE, "abstract": ABSTRACT}),
    "grobid.tei.xml": (1, {"title": TITLE, "abstract": ABSTRACT}),
    "mods.xml": (2, {"title": TITLE, "abstract": ABSTRACT, "published": "2021"}),
    "datacite.xml": (1, {"title": TITLE, "abstract": ABSTRACT, "doi": "10.5555/dc.1", "published": "2021"}),
    "datacite.json": (1, {"title": TITLE, "abstract": ABSTRACT, "doi": "10.5555/dc.1"}),
    "jats-graphical-first.xml": (1, {"title": TITLE, "abstract": ABSTRACT}),
    "jats-ojs-authors.xml": (1, {"authors": ["Ada Ames"]}),
    "crossref-unixref.xml": (
        1,
        {"title": TITLE, "doi": "10.5555/ex.1", "authors": ["Ada Ames"], "published": "2021"},
    ),
    "embase-by-row.csv": (2, {"title": TITLE, "abstract": ABSTRACT, "doi": "10.5555/ex.1"}),
    "scopus-funding.csv": (2, {"id": "2-s2.0-85000000001", "title": TITLE, "abstract": ABSTRACT}),
    "ovid-after-er.ris": (2, {"title": TITLE, "abstract": ABSTRACT}),
    "ris-ty-late.ris": (2, {"title": TITLE, "authors": ["Ada Ames"], "published": "2021"}),
    "ebsco-doi.ris": (1, {"id": "10.5555/ex.1", "doi": "10.5555/ex.1"}),
    "ris-columns.csv": (
        1,
        {"title": TITLE, "authors": ["Ada Ames", "Bo Berg"], "published": "2021", "doi": "10.5555/ex.1"},
    ),
    "springer.csv": (1, {"authors": ["Ada R. Ames", "Bo Berg"]}),
    "keywords-brackets.csv": (1, {"keywords": ["article", "computer network (attack, defence)", "graph"]}),
    "sru-undeclared-prefix.xml": (1, {"title": TITLE}),
    "pubmed-books.xml": (2, {"id": "pmid:90000001", "title": TITLE, "abstract": ABSTRACT}),
    "schema-org.json": (1, {"title": TITLE, "abstract": ABSTRACT, "published": "2021-03-14"}),
    "shared-doi.ris": (2, {"title": TITLE}),
    "scopus-titles.csv": (1, {"title": TITLE, "abstract": ABSTRACT}),
    "marc-offsets.mrc": (1, {"title": TITLE, "abstract": ABSTRACT, "authors": ["Ada Amés"]}),
    "comment-block.bib": (1, {"title": TITLE}),
    "europepmc.json": (
        1,
        {"title": TITLE, "venue": "Journal of Examples", "keywords": ["graphs"], "citations": 3},
    ),
    "total-row.csv": (2, {"title": TITLE}),
    "arxiv_created_is_last_version.xml": (1, {"id": "1701.00001", "published": "2017-01"}),
    "arxiv_oai_dc_comments.xml": (
        1,
        {"abstract": "We give a new sorting algorithm.", "published": "2017-01-02"},
    ),
    "pubmed_authors.csv": (1, {"authors": ["DK Griffin", "DM Larkin", "RE Roe"]}),
    "datacite_kernel4.xml": (
        1,
        {
            "id": "10.5555/abc1",
            "title": "Intrusion detection with neural networks",
            "abstract": "We detect intrusions.",
        },
    ),
    "datacite_api.json": (
        1,
        {"id": "10.5555/abc1", "abstract": "We detect intrusions.", "authors": ["Jane Doe"]},
    ),
    "scopus_new_link.ris": (1, {"id": "2-s2.0-105000000001"}),
    "crossref_select.json": (1, {"title": "Intrusion detection", "authors": ["Jane Doe"]}),
}


def read_case(name):
    return list(read_records(CASES / name))


@pytest.mark.parametrize("name", FIRST_PAPERS)
def test_first_paper_and_record_count(name):
    record_count, expected = FIRST_PAPERS[name]
    papers = read_case(name)
    assert [type(paper) for paper in papers] == [Paper] * record_count
    assert {field: getattr(papers[0], field) for field in expected} == expected
    assert len({paper.id for paper in papers}) == record_count


def test_bibtex_name_forms():
    assert [paper.authors for paper in read_case("names.bib")] == [
        ["Jan Diderik van der Waals"],
        ["Ana Maria De Souza", "John Paul Van Dyke"],
        ["Jane van Doe"],
    ]


def test_marc_title_parts_dewey_content_advice_and_deletion():
    book, deleted = read_case("marc.xml")
    assert book.title == "Data mining: a handbook. Volume 2, Clustering"
    assert book.ddc == ["006.312"]
    assert book.abstract == ""
    assert not isinstance(deleted, Paper)


def test_pubmed_books_other_abstracts_and_vernacular_titles():
    book, chapter, translated, untitled, *deletions = read_case("pubmed_book.xml")
    assert book.authors == ["Jane Doe"]
    assert chapter.published == "2021-03-04"
    assert chapter.authors == ["Rae Roe"]
    assert translated.abstract == "Neural networks for diagnosis."
    assert untitled.title == "Data Mining in der Medizin"
    assert deletions == [Withdrawal("pmid:30000005")]


def test_openalex_response_with_selected_fields():
    first, second = read_case("openalex_select.json")
    assert first.citations == 7
    assert second.authors == ["Jane Doe", "Bo Li"]
