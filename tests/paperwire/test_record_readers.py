"""The readers of BibTeX, MARC, Parquet and the tagged formats."""

import codecs
import gzip
from datetime import date
from pathlib import Path

import pandas as pd
import pymarc
import pytest

from schemas.formats import read_records
from schemas.paper import Paper, Rejected, Withdrawal

SAMPLES = Path(__file__).parents[1] / "schemas" / "cases"
TITLE = "Graph neural networks for intrusion detection"
OTHER_TITLE = "Query optimisation in column stores"
ABSTRACT = "We detect attacks in network flows with a graph model."


@pytest.fixture
def read_content(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_records(tmp_path / name))

    return read


def list_titles(records):
    return [record.title if isinstance(record, Paper) else record.reason for record in records]


@pytest.mark.parametrize(
    "name", ["cnki-custom.txt", "ovid-after-er.ris", "ovid-tagged.txt", "refworks.txt", "ris-ty-late.ris"]
)
def test_tagged_export_gives_its_records(name):
    records = list(read_records(SAMPLES / name))
    assert list_titles(records) == [TITLE, OTHER_TITLE]
    assert records[0].published.startswith("2021")
    assert records[0].authors in (["Ada Ames"], ["张甲", "李乙"])


@pytest.mark.parametrize(
    "name", [path.name for path in sorted(SAMPLES.iterdir()) if path.suffix in (".txt", ".bib", ".ris")]
)
@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").rstrip().encode(),
        lambda text: text.encode("utf-16"),
    ],
    ids=["windows", "classic_mac", "utf16"],
)
def test_line_endings_and_encoding_do_not_change_the_papers(name, encode, read_content):
    assert read_content(name, encode((SAMPLES / name).read_text())) == list(read_records(SAMPLES / name))


@pytest.mark.parametrize(
    "gap", ["\n\n", "\n2.\n", "\n\nLink to the Ovid Full Text or citation: https://example.org\n"]
)
def test_ris_tag_after_er_belongs_to_no_record(gap, read_content):
    record = f"TY  - JOUR\nTI  - {TITLE}\nER  -\nDO  - 10.5555/stray{gap}"
    assert [paper.doi for paper in read_content("in.ris", record * 2)] == ["", ""]


def test_double_spaced_ris_keeps_tags_before_ty(read_content):
    record = f"AU  - Ames, Ada\n\nTY  - JOUR\n\nTI  - {TITLE}\n\nER  -\n\n"
    assert [paper.authors for paper in read_content("in.ris", record * 2)] == [["Ada Ames"]] * 2


def test_refworks_abstract_line_that_resembles_a_tag_is_kept(read_content):
    (paper,) = read_content(
        "in.txt", f"RT Journal Article\nT1 {TITLE}\nAB We show that\nAI helps.\nYR 2021\nFD Mar 4\n"
    )
    assert (paper.abstract, paper.published) == ("We show that AI helps.", "2021-03-04")


def test_ovid_labelled_export_skips_its_search_history(read_content):
    record = (
        "<{}>\nAccession Number\n  9000\nTitle\n  Graph neural networks\n  for intrusion detection\n"
        f"Author\n  Ames, Ada; Cole, Cy\nAbstract\n  {ABSTRACT}\nYear of Publication\n  2021\n"
        "Link to the Ovid Full Text or citation:\nhttps://example.org/r/1\n\n"
    )
    papers = read_content(
        "in.txt", "Search Strategy\n1  graphs.mp. (2)\n\n" + record.format(1) + record.format(2)
    )
    assert list_titles(papers) == [TITLE, TITLE]
    assert (papers[0].authors, papers[0].abstract, papers[0].published) == (
        ["Ada Ames", "Cy Cole"],
        ABSTRACT,
        "2021",
    )


def test_cnki_export_without_its_first_field(read_content):
    record = f"Title-题名:  {TITLE}\nKeyword-关键词:  图;;网络\nDOI-DOI:  10.5555/a\n"
    papers = read_content("in.txt", (record * 2).encode())
    assert [(paper.keywords, paper.doi) for paper in papers] == [(["图", "网络"], "10.5555/a")] * 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@comment{\n@misc{b,title={Old}}\n@misc{c,title={Older}}\n}", []),
        ("@Comment{ @misc{b,title={Old}} }", []),
        ("@comment{jabref-meta: databaseType:bibtex;}", []),
        ("% @misc{b,\n%   title={Old}}", []),
        ("@comment{never closed\n@misc{b,title={Kept}}", ["Kept"]),
        ("@misc{b,title={Outer},note={Cite as\n@misc{c,title={Inner}}\n},\nyear=2020}", ["Outer"]),
        ("@misc(b,title={Round (brackets)},year=2020)", ["Round (brackets)"]),
        ('@string{a-b = "Graph "}\n@misc{b,title=A-B # "theory"}', ["Graph theory"]),
        ("@misc{b,file={C:\\papers\\},title={Backslash}}", ["Backslash"]),
        ("@misc{b,note={a \\{ b},title={Escaped brace}}", ["Escaped brace"]),
        ("@misc{b,\n% note={x},\ntitle={Commented field}, % why\n}", ["Commented field"]),
        ("@misc{title={No key}}", ["No key"]),
        ("@misc{b,title={Unclosed,\nyear=2020", ["undecodable"]),
        ("@misc{b,title={No comma} year=2020}", ["undecodable"]),
        ("@misc{b,title={Extra brace}},\nyear={2020}}", ["undecodable"]),
    ],
)
def test_bibtex_block_does_not_affect_its_neighbours(text, expected, read_content):
    records = read_content("in.bib", f"@misc{{a,title={{First}}}}\n{text}\n@misc{{z,title={{Last}}}}\n")
    assert list_titles(records) == ["First", *expected, "Last"]


def test_marc_fields_follow_their_indicators_and_subfields():
    paper, deleted = read_records(SAMPLES / "marc.xml")
    assert paper.title == "Data mining: a handbook. Volume 2, Clustering"
    assert (paper.ddc, paper.abstract, paper.authors) == (["006.312"], "", ["Jane Doe"])
    assert paper.language in ("en", "eng")
    assert deleted == Withdrawal("10.5555/m2")


def test_marc_with_stale_offsets_is_read_by_its_terminators():
    (paper,) = read_records(SAMPLES / "marc-offsets.mrc")
    assert (paper.title, paper.abstract, paper.authors) == (TITLE, ABSTRACT, ["Ada Amés"])


def test_deleted_marc_record_without_an_identifier_is_rejected(read_content):
    record = pymarc.Record(leader="00000dam a2200000 i 4500")
    record.add_field(pymarc.Field("245", pymarc.Indicators("0", "0"), [pymarc.Subfield("a", TITLE)]))
    (result,) = read_content("in.mrc", record.as_marc())
    assert isinstance(result, Rejected)
    assert "deleted" in result.detail


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_parquet_rows_are_papers(compress, read_content):
    columns = {
        "Title": [TITLE, None],
        "authors": [["Ada Ames", "Cy Cole"], []],
        "published": [date(2021, 3, 4), None],
        "pdf": [b"%PDF", None],
    }
    paper, rejected = read_content("in.parquet", compress(pd.DataFrame(columns, index=[7, 3]).to_parquet()))
    assert (paper.title, paper.authors, paper.published) == (TITLE, ["Ada Ames", "Cy Cole"], "2021-03-04")
    assert paper.extra == {}
    assert rejected.place.endswith("row 2")


def test_truncated_parquet_is_a_damaged_file(read_content):
    content = pd.DataFrame({"title": [TITLE]}).to_parquet()
    assert list_titles(read_content("in.parquet", content[:-20])) == ["damaged_file"]
