"""Recognising formats that have no reader, so that they are refused by name rather than misread."""

import re
from collections import Counter
from collections.abc import Set
from typing import Any

from schemas.errors import InvalidFileError
from schemas.normalisation.layouts import has_signature

_EXPORT_ADVICE = "Export the records as RIS, BibTeX or CSV"

# Signatures of object keys, in the syntax of `Layout.signatures`.
_JSON_FORMATS = {
    "MARC-in-JSON": ("leader fields",),
    "a Jupyter notebook": ("cells nbformat",),
    "a response of the Scopus or ScienceDirect API": (
        "search-results",
        "abstracts-retrieval-response",
        "full-text-retrieval-response",
    ),
    "a response of the Web of Science API": ("QueryResult Data", "UID static_data", "uid sourceTypes names"),
    "a PubMed ESearch result, which lists only ids": ("esearchresult",),
    "a PubMed ESummary result": ("sortpubdate articleids", "uids -title"),
    "a response of the DBLP search API": ("@score info",),
    "DOAJ's BibJSON": ("bibjson",),
    "an OpenReview note": ("forum content -title",),
    "a response of the HAL API": ("docid label_s", "title_s", "halId_s"),
    "an ORCID record": ("orcid-identifier", "work-summary", "put-code"),
    "BioC JSON": ("infons documents", "infons passages"),
    "a CORD-19 or S2ORC full-text parse": ("paper_id metadata body_text",),
    "an INSPIRE record": ("control_number $schema",),
    "a ClinicalTrials.gov study": ("protocolSection",),
    "a Google Books volume": ("volumeInfo",),
    "a Wikidata entity": ("claims labels",),
    "GeoJSON": ("type geometry properties",),
    "a JSON Schema": ("$schema properties",),
    "an npm package manifest": ("name version dependencies", "name version devDependencies"),
}

# Keys are root element names or namespace URI prefixes.
_XML_FORMATS = {
    "ONIXMessage": "ONIX",
    "ONIXmessage": "ONIX",
    "mets": "METS without MODS or Dublin Core",
    "ead": "EAD",
    "doi_batch": "a Crossref deposit",
    "eSearchResult": "a PubMed ESearch result, which lists only ids",
    "eSummaryResult": "a PubMed ESummary result",
    "book-part-wrapper": "BITS",
    "clinical_study": "a ClinicalTrials.gov study",
    "us-patent-grant": "a USPTO patent",
    "us-patent-application": "a USPTO patent",
    "codeBook": "DDI",
    "eml": "EML",
    "MD_Metadata": "ISO 19139",
    "opml": "OPML",
    "svg": "an SVG image",
    "urlset": "a sitemap",
    "FictionBook": "FictionBook",
    "http://docbook.org/ns/docbook": "DocBook",
    "http://www.lido-schema.org": "LIDO",
    "http://id.loc.gov/ontologies/bibframe/": "BIBFRAME",
    "http://www.zotero.org/namespaces/export": "Zotero RDF",
    "http://www.orcid.org/ns/": "an ORCID record",
    "http://namespace.openaire.eu/oaf": "OpenAIRE's OAF",
    "https://www.openaire.eu/cerif-profile/": "CERIF",
    "http://www.elsevier.com/xml/": "Elsevier's XML",
    "http://clarivate.com/schema/": "Web of Science XML",
    "http://scientific.thomsonreuters.com/schema/": "Web of Science XML",
    "http://schemas.openxmlformats.org/officeDocument/2006/bibliography": "a Word bibliography",
    "http://schemas.openxmlformats.org/wordprocessingml/": "a Word document",
    "urn:schemas-microsoft-com:office:spreadsheet": "an Excel 2003 XML spreadsheet",
    "urn:oasis:names:tc:opendocument:": "flat OpenDocument XML",
    "http://purl.org/net/xbiblio/csl": "a CSL citation style",
    "info:srw/schema/5/picaXML": "PICA XML",
    "http://www.ddb.de/professionell/mabxml/": "MAB XML",
}
# Keys are `parent/child` element names.
_XML_FORMATS_BY_STRUCTURE = {
    "passage/infon": "BioC",
    "book/book-meta": "BITS",
    "REC/static_data": "Web of Science XML",
}

_TEXT_FORMATS = {
    r"(?m)^=LDR  ": "MARC in MarcEdit's mnemonic form; compile it to binary MARC or MARCXML",
    r"(?m)^\d{9} (?:FMT|LDR|245\w?\w?) +L ": "MARC in Aleph sequential form; convert it to MARCXML",
    r"(?ms)\A\s*(?:LDR |LEADER |000 |\d{5}[a-z]{3}).*?^245 ": "MARC in line form; convert it to MARCXML",
    r"(?m)^\{Reference Type\}:": "a NoteExpress export",
    r"(?m)^#\*.*\n#@": "AMiner's citation format",
    r"\AScopus\nEXPORT DATE:": "Scopus's plain-text export",
    r"(?m)^_{20,}\n\n?(?:Report Information from ProQuest|Document \d+ of \d+)": "ProQuest's text export",
    r"(?ms)\A\s*1[.:] (?>.*?PMID: ?\d).*?^2[.:] ": "PubMed's abstract text; save it in PubMed format",
    r"(?m)^RECORD 1\n+TITLE\n": "Embase's plain-text export",
    r"(?m)^Record #1 of \d+\n": "the Cochrane Library's plain-text export",
    r"(?m)^@prefix \S*: <": "RDF in Turtle",
}
# A tag (`TI  - `, `TI `, `%T `), a label (`Title: `), or a label alone on its line.
_LINE_LABEL = re.compile(
    r"(?m)^[ \t-]{0,4}(?:([A-Z][A-Z0-9]{1,3})(?: {0,3}[-:]\s|[ \t])|(%\S) "
    r"|[\[{【]?([^\W\d][\w /-]{0,30}+)[\]}】]?(?:[:：\t=]|$))"
)
_TEXT_LABEL = re.compile(
    r"(?i)ti|t1|ab|%[tx]|(?:\w+ )?(?:title|titel|titre|t[ií]tulo)|abstract|题名|标题|摘要"
)
_METADATA_LABEL = re.compile(
    r"(?i)[a-z][a-z0-9]|%\S|.*(?:author|autor|auteur|year|date|doi|url|keyword|source|journal|作者).*"
)


def check_json_format(value: Any) -> None:
    """Raise `InvalidFileError` if `value` is an object of a known JSON format that is not supported."""
    if type(value) is not dict or ("abstract" in value and "title" in value):
        return
    for name, signatures in _JSON_FORMATS.items():
        if has_signature(signatures, value.keys()):
            raise InvalidFileError(
                f"this is {name}, which is not supported. {_EXPORT_ADVICE}, "
                "or name the fields with --field title=PATH --field abstract=PATH"
            )


def check_xml_format(root_name: str, markers: Set[str]) -> None:
    """Raise `InvalidFileError` for a known XML format that is not supported.

    `markers` holds the namespace URIs of the document's elements, and their `parent/child` names.
    """
    for key, name in (_XML_FORMATS | _XML_FORMATS_BY_STRUCTURE).items():
        if key == root_name or key in markers or (":" in key and any(m.startswith(key) for m in markers)):
            raise InvalidFileError(
                f"this is {name} (<{root_name}>), which is not supported. {_EXPORT_ADVICE}, "
                "or name the elements with --field title=PATH --field abstract=PATH"
            )


def check_text_format(text: str) -> None:
    """Raise `InvalidFileError` if `text` is a list of records, which must not be read as one paper."""
    for pattern, name in _TEXT_FORMATS.items():
        if re.search(pattern, text[:20_000]):
            raise InvalidFileError(f"this is {name}. That format is not supported. {_EXPORT_ADVICE}")
    counts = Counter(match[match.lastindex or 0].strip() for match in _LINE_LABEL.finditer(text))
    repeated = [label for label, count in counts.most_common(50) if count > 1]
    text_labels = list(filter(_TEXT_LABEL.fullmatch, repeated))
    field_labels = [label for label in repeated if label in text_labels or _METADATA_LABEL.fullmatch(label)]
    if text_labels and len(field_labels) > 1:
        raise InvalidFileError(
            f"this is a list of tagged records in an unsupported format (its lines start with "
            f"{', '.join(field_labels[:6])}). {_EXPORT_ADVICE}, or name it .md to read it as one paper"
        )
