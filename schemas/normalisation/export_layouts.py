"""Field layouts of tables, tagged text and BibTeX."""

import re

from schemas.normalisation.layout import (
    Layout,
    create_prefixer,
    list_sources,
    to_abstract,
    to_arxiv_id,
    to_global_id,
    to_scopus_id,
    to_web_of_science_id,
)
from schemas.normalisation.names import parse_concatenated_names, parse_medline_names, parse_names
from schemas.normalisation.values import to_headings, to_items, to_label, to_line


def _parse_name_lines(lines: str) -> list[str]:
    return parse_names(lines.splitlines())


def _split_keyword_lines(lines: str) -> list[str]:
    return to_items(lines.replace("\n", ";"))


def _get_first_word(text: str) -> str:
    return text.split()[0]


def _parse_mesh_headings(lines: str) -> list[str]:
    """Drop each heading's qualifiers and major-topic asterisk: `*Neoplasms/therapy` gives `Neoplasms`."""
    return [heading.split("/")[0].lstrip("*") for heading in to_headings(lines.replace("\n", ";"))]


def _parse_ovid_names(lines: str) -> list[str]:
    """Ovid writes one name per line or, in tables and some databases, several separated by semicolons."""
    return parse_names(to_headings(lines.replace("\n", ";")))


def _extract_ovid_journal(source: str) -> str:
    """Return the journal in a citation such as `Journal of Examples. 4(2), 2021, 1-9.`"""
    return re.split(r"\. (?=[\d(]|Vol|Conference|$)", to_line(source), maxsplit=1)[0].rstrip(".")


def _filter_doi(value: str) -> str | None:
    """Accept a general-purpose field only if it starts with a DOI, unlike a URL that contains one."""
    return value if re.match(r"(?i)(?:doi:? ?|https?://(?:dx\.)?doi\.org/)?10\.\d", value) else None


_ID_COLUMNS = "id paper_id record_id document_id article_id identifier"
# Spreadsheets, and the tables of Scopus, IEEE Xplore, Zotero, Web of Science, PubMed, Embase and DSpace.
TABLE = Layout(
    {
        "id": list_sources(_ID_COLUMNS, to_global_id),
        "catalogue_id": (
            *list_sources("arxiv_id arxiv", to_arxiv_id),
            ("eid", to_scopus_id),
            ("ut_unique_wos_id", to_web_of_science_id),
            *list_sources("dc_identifier_uri handle", to_global_id),
            ("pmid", create_prefixer("pmid:")),
        ),
        "local_id": list_sources(f"{_ID_COLUMNS} key citation_key bibtex_key no nr row"),
        "title": list_sources(
            "title document_title article_title paper_title item_title dc_title dcterms_title primary_title "
            "display_name titles titel titre titulo titolo",
            to_line,
        ),
        "subtitle": list_sources("subtitle untertitel"),
        "abstract": list_sources(
            "abstract abstract_note abstract_text paper_abstract dc_description_abstract dcterms_abstract "
            "abstracts summary zusammenfassung resumen resumo resume description dc_description text "
            "full_text content body",
            to_abstract,
        ),
        "keywords": list_sources(
            "keywords keyword author_keywords index_keywords indexed_keywords index_terms keywords_plus "
            "ieee_terms inspec_controlled_terms inspec_non_controlled_terms manual_tags automatic_tags tags "
            "emtree_medical_index_terms_major_focus emtree_medical_index_terms "
            "dc_subject dc_subject_other dc_subject_keyword schlagworter stichworter mots_cles palabras_clave"
        ),
        "authors": list_sources(
            "author_full_names authors author author_names dc_contributor_author dc_creator creator creators "
            "authorships_author_display_name autor autoren auteur auteurs autores",
            parse_names,
        ),
        "published": list_sources(
            "published date_published dc_date_issued date publication_date date_of_publication pub_date "
            "dc_date datum publication_year year pub_year jahr annee ano"
        ),
        "venue": list_sources(
            "venue source_title publication_title journal journal_title journal_name journal_book booktitle "
            "conference conference_name dc_relation_ispartof dc_source "
            "primary_location_source_display_name"
        ),
        "language": list_sources(
            "language language_of_original_document article_language dc_language_iso dc_language lang sprache"
        ),
        "doi": list_sources("doi dc_identifier_doi item_doi doi_link"),
        "url": list_sources("url link dc_identifier_uri pdf_link"),
        "citations": list_sources(
            "citations cited_by citation_count article_citation_count times_cited times_cited_wos_core "
            "cited_by_count citing_works_count cites"
        ),
        "counted_on": ("counted_on",),
        "ddc": list_sources("ddc dewey dewey_number dewey_decimal dc_subject_ddc"),
        "subjects": (
            ("subject_uris", lambda uris: [uri.strip("<>") for uri in to_label(uris).split()]),  # Annif's CSV
            *list_sources("subjects subject dc_subject_lcsh dc_subject_mesh mesh_terms wos_categories"),
        ),
        "field": ("field",),
    },
    dropped="references cited_references file_attachments dc_description_provenance",
)

SPRINGER_TABLE = Layout(
    {**TABLE.fields, "authors": (("authors", parse_concatenated_names),)},
    signatures=("itemtitle itemdoi", "itemtitle contenttype"),
)

WEB_OF_SCIENCE = Layout(
    {
        "catalogue_id": (("ut", to_web_of_science_id),),
        "title": (("ti", to_line),),
        "abstract": ("ab",),
        "keywords": list_sources("de id", lambda value: to_headings(to_line(value))),
        "authors": list_sources("af au ca", lambda value: parse_names(to_headings(value))),
        "published": list_sources("date py ea"),
        "venue": list_sources("so ct", to_line),
        "language": ("la",),
        "doi": ("di",),
        "citations": list_sources("tc z9"),
        "subjects": list_sources("wc sc", to_line),
    },
    signatures=("ti ut", "ti pt -ty -yr", "ti au so -ty -yr"),
    dropped="cr em au",
)

RIS = Layout(
    {
        "catalogue_id": (("ur", to_scopus_id),),
        "local_id": ("id",),
        "title": list_sources("ti t1 ct bt", to_line),
        "abstract": list_sources("ab n2", to_abstract),
        "keywords": (("kw", _split_keyword_lines),),
        "authors": list_sources("au a1", _parse_name_lines),
        "published": list_sources("date py y1 da"),
        "venue": list_sources("t2 jf jo ja j2 bt", to_line),
        "language": ("la",),
        # EBSCO writes the DOI in L3, and older exports of Wiley and ScienceDirect in M3.
        "doi": ("do", "di", *list_sources("l3 m3", _filter_doi)),
        "url": (("ur", _get_first_word),),
        "citations": ("cited_by",),
    },
    dropped="n1 l1 l2 l4",
    retained="l3 m3",
)

# R packages for systematic reviews write RIS tags as column names, mixed with ordinary ones.
RIS_TABLE = Layout(
    {field: (*RIS.fields.get(field, ()), *sources) for field, sources in TABLE.fields.items()}
    | {"authors": (*list_sources("au a1", parse_names), *TABLE.fields["authors"])},
    signatures=("ty ti", "ty t1", "t1 a1", "t1 n2", "ti do -yr", "ti kw -yr", "ti jo", "ti t2", "ti year"),
    dropped=RIS.dropped,
)

REFWORKS = Layout(
    {
        "local_id": ("id",),
        "title": (("t1", to_line),),
        "abstract": (("ab", to_abstract),),
        "keywords": (("k1", _split_keyword_lines),),
        "authors": (("a1", _parse_ovid_names),),
        "published": list_sources("date yr fd"),
        "venue": list_sources("jf t2 jo", to_line),
        "language": ("la",),
        "doi": ("do",),
        "url": list_sources("ul lk", _get_first_word),
    },
    dropped="no ad",
)

# Ovid exports either two-letter tags or full labels.
OVID = Layout(
    {
        "catalogue_id": list_sources("pm pmid", lambda value: create_prefixer("pmid:")(value.split()[0])),
        "local_id": list_sources("ui an unique_identifier accession_number"),
        "title": list_sources("ti title", to_line),
        "abstract": list_sources("ab abstract", to_abstract),
        "keywords": list_sources(
            "kw kf id keyword keywords keyword_heading key_concepts", _split_keyword_lines
        ),
        "authors": list_sources("fa authors_full_name au author authors", _parse_ovid_names),
        "published": list_sources("dp date_of_publication publication_date yr year_of_publication year"),
        "venue": (
            *list_sources("jn journal_name", to_line),
            *list_sources("so source", _extract_ovid_journal),
        ),
        "language": list_sources("lg language"),
        "doi": list_sources("do doi digital_object_identifier"),
        "subjects": list_sources("mh sh mesh_subject_headings subject_headings", _parse_mesh_headings),
    },
    signatures=("ti yr", "ti ui"),
    dropped="in institution cr cited_references",
)

CNKI = Layout(
    {
        "title": (("title", to_line),),
        "abstract": (("summary", to_abstract),),
        "keywords": (("keyword", lambda text: text.replace("；", ";")),),
        "authors": (("author", lambda text: parse_names(re.split("[;；,，]", text))),),
        "published": list_sources("pubtime year"),
        "venue": (("source", to_line),),
        "doi": ("doi",),
        "url": ("url",),
    }
)

MEDLINE = Layout(
    {
        "catalogue_id": (("pmid", create_prefixer("pmid:")),),
        "title": list_sources("ti bti tt", to_line),
        "abstract": list_sources("ab oab"),
        "keywords": (("ot", str.splitlines),),
        "authors": (("fau", _parse_name_lines), ("au", parse_medline_names)),
        "published": list_sources("ctdt dp"),
        "venue": list_sources("jt ta", to_line),
        "language": ("la",),
        "doi": list_sources("aid lid"),
        "subjects": (("mh", _parse_mesh_headings),),
    },
    dropped="au ad phst",
)

ENDNOTE = Layout(
    {
        "local_id": ("f",),
        "title": (("t", to_line),),
        "abstract": ("x",),
        "keywords": ("k",),
        "authors": (("a", _parse_name_lines),),
        "published": ("d",),
        "venue": list_sources("j b", to_line),
        "language": ("g",),
        "doi": ("r",),
        "url": (("u", _get_first_word),),
    }
)

BIBTEX = Layout(
    {
        "catalogue_id": (("eprint", to_arxiv_id), ("url", to_scopus_id), ("unique_id", to_web_of_science_id)),
        "local_id": ("citation_key",),
        "title": (("title", to_line),),
        "subtitle": ("subtitle",),
        "abstract": list_sources("abstract abstract_note", to_abstract),
        "keywords": list_sources("author_keywords keywords keyword keywords_plus", to_line),
        "authors": ("author",),
        "published": list_sources("date year"),
        "venue": list_sources("journal journaltitle booktitle school institution", to_line),
        "language": list_sources("language langid"),
        "doi": ("doi",),
        "url": ("url",),
        "citations": list_sources("times_cited citations cited_by"),
        "ddc": ("ddc",),
        "subjects": list_sources("subjects web_of_science_categories", to_line),
    },
    dropped="references cited_references file",
)
