"""Papers written as export files of each format, for timing the readers."""

import csv
import gzip
import json
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import Any

import msgspec
import openpyxl
import pymarc

from schemas.paper import Paper

Papers = Iterable[Paper]
Writer = Callable[[Path, Papers], None]


def _create_text_writer(
    format_record: Callable[[Paper], str], start: str = "", end: str = "", separator: str = "\n"
) -> Writer:
    def write_papers(path: Path, papers: Papers) -> None:
        with gzip.open(path, "wt", 1) if path.suffix == ".gz" else path.open("w", encoding="utf-8") as file:
            file.write(start)
            file.writelines(
                (separator if index else "") + format_record(paper) for index, paper in enumerate(papers)
            )
            file.write(end + "\n")

    return write_papers


def _format_each(template: str, values: list[str]) -> str:
    return "".join(template.format(escape(value)) for value in values)


def _format_native(paper: Paper) -> str:
    return msgspec.json.encode(paper).decode()


def _format_openalex(paper: Paper) -> str:
    index: dict[str, list[int]] = {}
    for position, word in enumerate(paper.abstract.split()):
        index.setdefault(word, []).append(position)
    return json.dumps(
        {
            "id": f"https://openalex.org/W{paper.id}",
            "display_name": paper.title,
            "abstract_inverted_index": index,
            "authorships": [{"author": {"display_name": name}} for name in paper.authors],
            "publication_date": paper.published,
            "cited_by_count": 3,
        }
    )


def _format_crossref(paper: Paper) -> str:
    return json.dumps(
        {
            "DOI": paper.doi,
            "title": [paper.title],
            "abstract": f"<jats:p>{escape(paper.abstract)}</jats:p>",
            "author": [
                dict(zip(("given", "family"), name.split(" ", 1), strict=False)) for name in paper.authors
            ],
            "issued": {"date-parts": [[2020, 5, 17]]},
            "container-title": [paper.venue],
            "is-referenced-by-count": 3,
        }
    )


def _format_bibtex(paper: Paper) -> str:
    fields = {"title": paper.title, "author": " and ".join(paper.authors), "abstract": paper.abstract}
    fields |= {"journal": paper.venue, "year": paper.published[:4], "doi": paper.doi}
    strip_braces = str.maketrans("", "", "{}\\")
    lines = [f"  {name} = {{{value.translate(strip_braces)}}},\n" for name, value in fields.items()]
    return f"@article{{key{paper.id},\n{''.join(lines)}}}"


def _format_ris(paper: Paper) -> str:
    authors = "".join(f"AU  - {name}\n" for name in paper.authors)
    return (
        f"TY  - JOUR\nTI  - {paper.title}\n{authors}"
        f"AB  - {paper.abstract}\nPY  - 2020\nDO  - {paper.doi}\nER  - \n"
    )


def _format_web_of_science(paper: Paper) -> str:
    authors = "\n   ".join(paper.authors)
    return (
        f"PT J\nAF {authors}\nTI {paper.title}\nSO {paper.venue}\n"
        f"AB {paper.abstract}\nPY 2020\nUT WOS:{paper.id}\nER\n"
    )


def _format_medline(paper: Paper) -> str:
    authors = "".join(f"FAU - {name}\n" for name in paper.authors)
    return f"PMID- {paper.id}\nDP  - 2020 May 17\nTI  - {paper.title}\nAB  - {paper.abstract}\n{authors}"


def _format_atom(paper: Paper) -> str:
    return (
        f"<entry><id>urn:x:{paper.id}</id><title>{escape(paper.title)}</title><summary>{escape(paper.abstract)}</summary>"
        f"<published>{paper.published}T00:00:00Z</published>"
        f"{_format_each('<author><name>{}</name></author>', paper.authors)}</entry>"
    )


def _format_oai(paper: Paper) -> str:
    return (
        f"<record><header><identifier>oai:x:{paper.id}</identifier><datestamp>2020-05-17</datestamp></header>"
        f"<metadata><dc xmlns='http://purl.org/dc/elements/1.1/'><title>{escape(paper.title)}</title>"
        f"{_format_each('<creator>{}</creator>', paper.authors)}"
        f"<description>{escape(paper.abstract)}</description>"
        f"<date>{paper.published}</date><identifier>{paper.doi}</identifier></dc></metadata></record>"
    )


def _format_pubmed(paper: Paper) -> str:
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{paper.id}</PMID><Article>"
        f"<ArticleTitle>{escape(paper.title)}</ArticleTitle>"
        f"<Abstract><AbstractText>{escape(paper.abstract)}</AbstractText></Abstract>"
        f"<AuthorList>{_format_each('<Author><LastName>{}</LastName></Author>', paper.authors)}</AuthorList>"
        "</Article></MedlineCitation></PubmedArticle>"
    )


def _format_dblp(paper: Paper) -> str:
    return (
        f"<article key='journals/x/{paper.id}'>{_format_each('<author>{}</author>', paper.authors)}"
        f"<title>{escape(paper.title)}</title><year>2020</year><ee>https://doi.org/{paper.doi}</ee></article>"
    )


def _build_marc_record(paper: Paper) -> pymarc.Record:
    record = pymarc.Record(force_utf8=True)
    record.add_field(pymarc.Field("001", data=paper.id), pymarc.Field("003", data="XX"))
    for tag, text in [
        ("082", "004"),
        ("245", paper.title),
        ("520", paper.abstract),
        *(("700", name) for name in paper.authors),
    ]:
        record.add_field(pymarc.Field(tag, subfields=[pymarc.Subfield("a", text)]))
    return record


def _format_marcxml(paper: Paper) -> str:
    field = "<datafield tag='%s' ind1=' ' ind2=' '><subfield code='a'>{}</subfield></datafield>"
    values = {"082": ["004"], "245": [paper.title], "520": [paper.abstract], "700": paper.authors}
    return f"<record>{''.join(_format_each(field % tag, texts) for tag, texts in values.items())}</record>"


def _write_marc(path: Path, papers: Papers) -> None:
    with path.open("wb") as file:
        file.writelines(_build_marc_record(paper).as_marc() for paper in papers)


def _iter_rows(papers: Papers) -> Iterable[list[Any]]:
    yield ["Title", "Abstract", "Authors", "Date", "Source title", "DOI"]
    yield from (
        [paper.title, paper.abstract, "; ".join(paper.authors), paper.published, paper.venue, paper.doi]
        for paper in papers
    )


def _write_csv(path: Path, papers: Papers) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(_iter_rows(papers))


def _write_xlsx(path: Path, papers: Papers) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in _iter_rows(papers):
        sheet.append(row)
    book.save(path)


def _format_refworks(paper: Paper) -> str:
    authors = "".join(f"A1 {name}\n" for name in paper.authors)
    return f"RT Journal Article\n{authors}T1 {paper.title}\nAB {paper.abstract}\nDO {paper.doi}\n"


def _format_ovid(paper: Paper) -> str:
    authors = "".join(f"AU  - {name}\n" for name in paper.authors)
    return f"<{paper.id}. >\n{authors}TI  - {paper.title}\nAB  - {paper.abstract}\nDO  - {paper.doi}\n"


def _format_cnki(paper: Paper) -> str:
    return (
        f"Title-题名: {paper.title}\nAuthor-作者: {';'.join(paper.authors)}\nSummary-摘要: {paper.abstract}\n"
    )


def _format_mods(paper: Paper) -> str:
    return (
        f"<mods><titleInfo><title>{escape(paper.title)}</title></titleInfo>"
        f"{_format_each('<name><namePart>{}</namePart></name>', paper.authors)}"
        f"<originInfo><dateIssued>{paper.published}</dateIssued></originInfo>"
        f"<abstract>{escape(paper.abstract)}</abstract><identifier type='doi'>{paper.doi}</identifier></mods>"
    )


def _format_datacite_xml(paper: Paper) -> str:
    creators = _format_each("<creator><creatorName>{}</creatorName></creator>", paper.authors)
    return (
        "<resource xmlns='http://datacite.org/schema/kernel-4'>"
        f"<identifier identifierType='DOI'>{paper.doi}</identifier><creators>{creators}</creators>"
        f"<titles><title>{escape(paper.title)}</title></titles><publicationYear>2020</publicationYear>"
        f"<descriptions><description descriptionType='Abstract'>{escape(paper.abstract)}</description>"
        "</descriptions></resource>"
    )


def _format_tei(paper: Paper) -> str:
    authors = _format_each("<author><persName><surname>{}</surname></persName></author>", paper.authors)
    return (
        f"<TEI><teiHeader><fileDesc><titleStmt><title>{escape(paper.title)}</title></titleStmt>"
        f"<sourceDesc><biblStruct><analytic>{authors}</analytic></biblStruct></sourceDesc></fileDesc>"
        f"<profileDesc><abstract><p>{escape(paper.abstract)}</p></abstract></profileDesc></teiHeader></TEI>"
    )


def _format_crossref_xml(paper: Paper) -> str:
    authors = _format_each("<person_name><surname>{}</surname></person_name>", paper.authors)
    return (
        "<doi_record><crossref><journal><journal_article>"
        f"<titles><title>{escape(paper.title)}</title></titles><contributors>{authors}</contributors>"
        f"<abstract><p>{escape(paper.abstract)}</p></abstract><doi_data><doi>{paper.doi}</doi></doi_data>"
        "</journal_article></journal></crossref></doi_record>"
    )


def _format_europe_pmc_xml(paper: Paper) -> str:
    return (
        f"<result><pmid>{paper.id}</pmid><title>{escape(paper.title)}</title>"
        f"<authorString>{escape(', '.join(paper.authors))}</authorString>"
        f"<abstractText>{escape(paper.abstract)}</abstractText></result>"
    )


def _format_datacite_json(paper: Paper) -> str:
    attributes = {
        "doi": paper.doi,
        "creators": [{"name": name} for name in paper.authors],
        "titles": [{"title": paper.title}],
        "descriptions": [{"description": paper.abstract, "descriptionType": "Abstract"}],
        "publicationYear": 2020,
    }
    return json.dumps({"id": paper.doi, "type": "dois", "attributes": attributes})


def _format_schema_org(paper: Paper) -> str:
    authors = [{"@type": "Person", "name": name} for name in paper.authors]
    node = {"@type": "ScholarlyArticle", "@id": f"https://doi.org/{paper.doi}", "name": paper.title}
    return json.dumps(
        node | {"abstract": paper.abstract, "author": authors, "datePublished": paper.published}
    )


def _format_europe_pmc_json(paper: Paper) -> str:
    result = {"id": paper.id, "source": "MED", "pmid": paper.id, "title": paper.title, "pubYear": "2020"}
    return json.dumps(result | {"authorString": ", ".join(paper.authors), "abstractText": paper.abstract})


def _write_embase(path: Path, papers: Papers) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for paper in papers:
            rows = [["TITLE", paper.title], ["AUTHOR NAMES", *paper.authors], ["ABSTRACT", paper.abstract]]
            csv.writer(file).writerows([*rows, ["DOI", paper.doi], []])


def _write_parquet(path: Path, papers: Papers) -> None:
    import pandas

    fields = ("id", "title", "abstract", "authors", "published", "doi")
    pandas.DataFrame([{name: getattr(paper, name) for name in fields} for paper in papers]).to_parquet(path)


WRITERS: dict[str, Writer] = {
    "own.jsonl": _create_text_writer(_format_native),
    "own.jsonl.gz": _create_text_writer(_format_native),
    "own.json": _create_text_writer(_format_native, "[\n", "\n]", ",\n"),
    "openalex.jsonl": _create_text_writer(_format_openalex),
    "crossref.json": _create_text_writer(_format_crossref, '{"message": {"items": [', "]}}", ","),
    "datacite.json": _create_text_writer(_format_datacite_json, '{"data": [', "]}", ","),
    "schema_org.jsonld": _create_text_writer(_format_schema_org, '{"@graph": [', "]}", ","),
    "europe_pmc.json": _create_text_writer(
        _format_europe_pmc_json, '{"resultList": {"result": [', "]}}", ","
    ),
    "embase.csv": _write_embase,
    "table.csv": _write_csv,
    "table.xlsx": _write_xlsx,
    "library.bib": _create_text_writer(_format_bibtex),
    "export.ris": _create_text_writer(_format_ris),
    "refworks.txt": _create_text_writer(_format_refworks),
    "ovid.txt": _create_text_writer(_format_ovid),
    "cnki.txt": _create_text_writer(_format_cnki),
    "table.parquet": _write_parquet,
    "wos.txt": _create_text_writer(_format_web_of_science, "FN Web of Science\nVR 1.0\n", "EF"),
    "medline.nbib": _create_text_writer(_format_medline),
    "atom.xml": _create_text_writer(_format_atom, "<feed xmlns='http://www.w3.org/2005/Atom'>", "</feed>"),
    "oai_dc.xml": _create_text_writer(_format_oai, "<OAI-PMH><ListRecords>", "</ListRecords></OAI-PMH>"),
    "pubmed.xml": _create_text_writer(_format_pubmed, "<PubmedArticleSet>", "</PubmedArticleSet>"),
    "dblp.xml": _create_text_writer(_format_dblp, "<dblp>", "</dblp>"),
    "mods.xml": _create_text_writer(_format_mods, "<modsCollection>", "</modsCollection>"),
    "datacite.xml": _create_text_writer(_format_datacite_xml, "<resources>", "</resources>"),
    "tei.xml": _create_text_writer(_format_tei, "<teiCorpus>", "</teiCorpus>"),
    "crossref.xml": _create_text_writer(_format_crossref_xml, "<doi_records>", "</doi_records>"),
    "europe_pmc.xml": _create_text_writer(
        _format_europe_pmc_xml, "<responseWrapper><resultList>", "</resultList></responseWrapper>"
    ),
    "marc.xml": _create_text_writer(
        _format_marcxml, "<collection xmlns='http://www.loc.gov/MARC21/slim'>", "</collection>"
    ),
    "marc.mrc": _write_marc,
}
