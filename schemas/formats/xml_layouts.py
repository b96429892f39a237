"""The fields of each XML format's records, as tables of XPaths (see `PathTable` for the syntax)."""

from collections.abc import Callable
from typing import Any

from schemas.errors import InvalidPaperError
from schemas.formats.marcxml import parse_marcxml_record
from schemas.formats.xml_paths import Fields, PathTable, get_local_name, get_text, join_children
from schemas.normalisation import ids
from schemas.normalisation.names import parse_arxiv_names, parse_medline_names

RecordReader = Callable[[Any], Fields | None]
"""Returns the fields of a record element, or None if it is not a paper, such as a DBLP home page."""


def _format_organisation(element: Any) -> str:
    """Braces prevent `reorder_name` from reordering a name that contains a comma."""
    return f"{{{name}}}" if (name := get_text(element)) else ""


def _format_jats_author(contrib: Any) -> str:
    for element in contrib.iter("{*}name", "{*}string-name", "{*}collab"):
        if get_local_name(element) == "collab":  # its children list the members
            return f"{{{name}}}" if (name := (element.text or "").strip() or get_text(element)) else ""
        return join_children(["given-names", "surname", "suffix"], element) or get_text(element)
    return ""


def _format_mods_name(name: Any) -> str:
    parts: dict[str | None, list[str]] = {}
    for part in name.iterchildren("{*}namePart"):
        parts.setdefault(part.get("type"), []).append(get_text(part))
    if name.get("type") in ("corporate", "conference"):
        return f"{{{'. '.join(parts[None])}}}" if None in parts else ""
    typed_name = " ".join([*parts.get("given", ()), *parts.get("family", ())])
    return typed_name or ", ".join(parts.get(None, ())) or name.findtext("{*}displayForm", "").strip()


def _format_mods_title(title_info: Any) -> str:
    non_sort = title_info.findtext("{*}nonSort", "").strip()
    title = (
        f"{non_sort}{'' if non_sort.endswith(("'", '’', '-')) else ' '}{join_children(['title'], title_info)}"
    )
    title = ": ".join(filter(None, [title.strip(" :"), join_children(["subTitle"], title_info)]))
    part = ", ".join(filter(None, [join_children([name], title_info) for name in ("partNumber", "partName")]))
    return f"{title.rstrip('.')}. {part}" if title and part else title or part


def _format_datacite_creator(creator: Any) -> str:
    name = creator.find("{*}creatorName")
    if name is not None and name.get("nameType") == "Organizational":
        return _format_organisation(name)
    if creator.findtext("{*}givenName") and creator.findtext("{*}familyName"):
        return join_children(["givenName", "familyName"], creator)
    return join_children(["creatorName", "familyName"] if name is None else ["creatorName"], creator)


def _format_crossref_contributor(contributor: Any) -> str:
    return join_children(["given_name", "surname", "suffix"], contributor) or _format_organisation(
        contributor
    )


def _format_pubmed_author(author: Any) -> str:
    name = join_children(
        ["ForeName" if author.findtext("ForeName") else "Initials", "LastName", "Suffix"], author
    )
    return name or "".join(map(_format_organisation, author.iterchildren("CollectiveName")))


def _format_tei_person(person: Any) -> str:
    return join_children(["forename", "nameLink", "surname", "genName"], person) or get_text(person)


def _format_tei_date(date: Any) -> str:
    return date.get("when") or get_text(date)


def _join_text_nodes(element: Any) -> str:
    """Separate the text on either side of a child element such as <br/>."""
    return " ".join(" ".join(element.itertext()).split()) if len(element) else get_text(element)


_ARXIV = PathTable(
    {
        "id": "id",
        "title": "title",
        "abstract": "abstract",
        "*authors": "authors/author > forenames keyname suffix",
        "author_line": "authors[not(*)]",
        "published": "version[@version='v1']/date || created || version/date",
        "venue": "journal-ref",
        "doi": "doi",
        "categories": "categories",
        "comments": "comments",
    }
)
_ATOM = PathTable(
    {
        "id": "id",
        "title": "title",
        "abstract": "summary || content",
        "*authors": "author/name",
        "published": "published || updated",
        "venue": "arxiv:journal_ref",
        "doi": "arxiv:doi",
        "url": "link[not(@rel) or @rel='alternate']/@href",
        "*subjects": "category/@term",
        "comments": "arxiv:comment",
    }
)
_PUBMED_CITATION = PathTable(
    {
        "catalogue_id": "PMID",
        "title": "Article/ArticleTitle[not(starts-with(., '[Not Available'))] || Article/VernacularTitle"
        " || Article/ArticleTitle",
        "*abstract": "Article/Abstract/AbstractText"
        " || OtherAbstract[not(@Language) or @Language='eng'][1]/AbstractText"
        " || OtherAbstract[1]/AbstractText",
        "*keywords": "KeywordList/Keyword",
        "*authors": ("Article/AuthorList/Author[not(@ValidYN='N')]", _format_pubmed_author),
        "published": "Article/Journal/JournalIssue/PubDate > Year Month Day MedlineDate",
        "venue": "Article/Journal/Title",
        "language": "Article/Language",
        "doi": "Article/ELocationID[@EIdType='doi'][not(@ValidYN='N')]"
        " || ../PubmedData/ArticleIdList/ArticleId[@IdType='doi']",
        "*subjects": "MeshHeadingList/MeshHeading/DescriptorName",
    }
)
_PUBMED_BOOK = PathTable(
    {
        "catalogue_id": "PMID",
        "title": "ArticleTitle || VernacularTitle || Book/BookTitle",
        "*abstract": "Abstract/AbstractText",
        "*keywords": "KeywordList/Keyword",
        "*authors": (
            "AuthorList[not(@Type='editors')]/Author || Book/AuthorList[not(@Type='editors')]/Author",
            _format_pubmed_author,
        ),
        "published": "ContributionDate > Year Month Day || Book/PubDate > Year Month Day MedlineDate",
        "venue": "Book/BookTitle",
        "language": "Language",
        "doi": "(. | ../PubmedBookData)/ArticleIdList/ArticleId[@IdType='doi']",
    }
)
_EUROPE_PMC = PathTable(
    {
        "pmid": "pmid",
        "source_id": "id",
        "title": "title",
        "abstract": "abstractText",
        "*keywords": "keywordList/keyword",
        "*authors": "authorList/author > firstName lastName collectiveName",
        "author_line": "authorString",
        "published": "firstPublicationDate || pubYear",
        "venue": "journalTitle || journalInfo/journal/title",
        "language": "language",
        "doi": "doi",
        "citations": "citedByCount",
        "*subjects": "meshHeadingList/meshHeading/descriptorName",
    }
)
_DBLP = PathTable(
    {
        "catalogue_id": "@key",
        "title": "title",
        "*authors": "author",
        "published": ". > year month",
        "venue": "journal | booktitle | school",
        "doi": "ee[contains(., 'doi.org/')]",
        "url": "ee",
        "volume": "volume",
        "pages": "pages",
    }
)
# Abstracts that accompany the main one, by their `abstract-type`.
_JATS_MAIN_ABSTRACT = (
    "front/article-meta/abstract[not(@abstract-type) or not(contains('graphical teaser toc precis "
    "author-highlights key-points editor-summary editors-summary executive-summary web-summary short video "
    "plain-language-summary lay-summary summary', @abstract-type))][1]"
)
_JATS = PathTable(
    {
        "title": "front/article-meta/title-group/article-title",
        "subtitle": "front/article-meta/title-group/subtitle",
        "*abstract": "front/article-meta/abstract[not(@abstract-type)][1]//p[not(ancestor::p)]"
        f" || {_JATS_MAIN_ABSTRACT}//p[not(ancestor::p)] || {_JATS_MAIN_ABSTRACT}"
        " || front/article-meta/abstract[.//p][1]//p[not(ancestor::p)]",
        "*keywords": "front/article-meta/kwd-group//kwd",
        "*authors": (
            "front/article-meta/contrib-group/contrib[contains(@contrib-type, 'uthor') or (not(@contrib-type)"
            " and (not(../@content-type) or contains(../@content-type, 'uthor')))]",
            _format_jats_author,
        ),
        "published": "front/article-meta/pub-date[not(@pub-type='pmc-release')] > year month day string-date"
        " || front/article-meta/pub-date/@iso-8601-date",
        "venue": "front/journal-meta//journal-title",
        "doi": "front/article-meta/article-id[@pub-id-type='doi']",
        "*subjects": "front/article-meta/article-categories//subject",
    }
)
_ENDNOTE = PathTable(
    {
        "local_id": "rec-number",
        "title": "titles/title",
        "abstract": "abstract",
        "*keywords": "keywords/keyword",
        "*authors": "contributors/authors/author",
        "published": "dates/year || dates/pub-dates/date",
        "venue": "titles/secondary-title || periodical/full-title",
        "language": "language",
        "doi": "electronic-resource-num",
        "url": "urls/related-urls/url || urls/web-urls/url",
        "type": "ref-type/@name",
        "volume": "volume",
        "pages": "pages",
    }
)
_MODS = PathTable(
    {
        "local_id": "recordInfo/recordIdentifier || identifier[@type='citekey'] || @ID",
        "title": ("titleInfo[@usage='primary'] || titleInfo[not(@type)] || titleInfo", _format_mods_title),
        "*abstract": "abstract[not(@type='content advice' or @type='review')]",
        "*keywords": "subject[not(@authority)]/topic",
        "*authors": (
            "name[not(role/roleTerm) or role/roleTerm[contains('|aut|cre|author|creator|dis|dissertant|',"
            " concat('|', translate(normalize-space(), 'ACD.', 'acd'), '|'))]]",
            _format_mods_name,
        ),
        "published": "originInfo/dateIssued[@keyDate='yes'] || originInfo/dateIssued || part/date"
        " || relatedItem[@type='host']/originInfo/dateIssued || relatedItem[@type='host']/part/date"
        " || originInfo/copyrightDate || originInfo/dateCreated",
        "venue": ("relatedItem[@type='host']/titleInfo[not(@type)]", _format_mods_title),
        "language": "language/languageTerm[@type='code'] || language/languageTerm",
        "doi": "identifier[@type='doi' or @type='DOI'][not(@invalid)]",
        "url": "location/url || identifier[@type='uri']",
        "*ddc": "classification[@authority='ddc']",
        "*subjects": "subject[@authority]/topic",
        "type": "genre",
        "volume": "(. | relatedItem)/part/detail[@type='volume']/number",
        "pages": "(. | relatedItem)/part/extent/start",
    }
)
_DATACITE_DDC = (
    "starts-with(translate(@subjectScheme, 'DCEWY', 'dcewy'), 'ddc') or contains(@subjectScheme, 'ewey')"
)
_DATACITE = PathTable(
    {
        "doi": "../identifier[not(@identifierType) or @identifierType='DOI']",
        "catalogue_id": "../identifier",
        "title": "title[not(@titleType)] || title",
        "subtitle": "title[@titleType='Subtitle']",
        "*abstract": (
            "../descriptions/description[@descriptionType='Abstract']"
            " || ../descriptions/description[not(@descriptionType) or @descriptionType='Other']"
            " || ../dc:description",
            _join_text_nodes,
        ),
        "*keywords": "../subjects/subject[not(@subjectScheme)]",
        "*authors": ("../creators/creator", _format_datacite_creator),
        "published": "../dates/date[@dateType='Issued'] || ../publicationYear",
        "venue": "../relatedItems/relatedItem[@relationType='IsPublishedIn']/titles/title",
        "language": "../language || ../dc:language",
        "*ddc": f"../subjects/subject[{_DATACITE_DDC}]/@classificationCode"
        f" || ../subjects/subject[{_DATACITE_DDC}]",
        "*subjects": f"../subjects/subject[@subjectScheme][not({_DATACITE_DDC})]",
        "publisher": "../publisher",
    }
)
_TEI_SOURCE = "fileDesc/sourceDesc/biblStruct"
_TEI = PathTable(
    {
        "title": "fileDesc/titleStmt/title[@type='main'] || fileDesc/titleStmt/title[not(@type='sub')]"
        f" || {_TEI_SOURCE}/analytic/title",
        "subtitle": "fileDesc/titleStmt/title[@type='sub']",
        "*abstract": "profileDesc/abstract[1]//p || profileDesc/abstract[1]"
        " || ../text/front//div[@type='abstract']//p",
        "*keywords": "profileDesc/textClass/keywords//term || profileDesc/textClass/keywords//item",
        "keyword_line": "profileDesc/textClass/keywords[not(*)]",
        "*authors": (
            f"{_TEI_SOURCE}/analytic/author/persName || fileDesc/titleStmt/author/persName"
            " || fileDesc/titleStmt/author",
            _format_tei_person,
        ),
        "published": (
            f"{_TEI_SOURCE}/monogr/imprint/date || fileDesc/publicationStmt/date",
            _format_tei_date,
        ),
        "venue": f"{_TEI_SOURCE}[analytic]/monogr/title",
        "language": "profileDesc/langUsage/language/@ident || @xml:lang || ../text/@xml:lang",
        "doi": f"({_TEI_SOURCE} | {_TEI_SOURCE}/analytic | fileDesc/publicationStmt)"
        "/idno[@type='DOI' or @type='doi']",
        "arxiv_id": f"{_TEI_SOURCE}/idno[@type='arXiv']",
    }
)
_CROSSREF = PathTable(
    {
        "title": "titles/title || proceedings_title",
        "subtitle": "titles/subtitle",
        "*abstract": "*[local-name()='abstract'][1]//*[local-name()='p']",
        "*authors": (
            "(contributors/* | person_name)[not(@contributor_role) or @contributor_role='author']",
            _format_crossref_contributor,
        ),
        "published": "(publication_date | posted_date | approval_date) > year month day"
        " || ../*/publication_date > year month day",
        "venue": "../journal_metadata/full_title || ../proceedings_metadata/proceedings_title"
        " || self::content_item/../*[contains(local-name(), '_metadata')]/titles/title",
        "language": "@language",
        "doi": "doi_data/doi",
        "url": "doi_data/resource",
    }
)
# The elements that describe a Crossref work, most specific first.
_CROSSREF_WORKS = (
    "journal_article", "conference_paper", "content_item", "posted_content", "dissertation", "dataset",
    "peer_review", "book_metadata", "book_series_metadata", "book_set_metadata", "report-paper_metadata",
    "report-paper_series_metadata", "standard_metadata", "proceedings_metadata",
)  # fmt: skip
DBLP_RECORD_NAMES = (
    "article", "inproceedings", "proceedings", "book", "incollection", "phdthesis", "mastersthesis", "www",
    "data",
)  # fmt: skip


def _read_arxiv(element: Any) -> Fields:
    fields = _ARXIV.extract_fields(element)
    if "author_line" in fields:
        fields["authors"] = parse_arxiv_names(fields.pop("author_line"))
    fields["subjects"] = fields.pop("categories", "").split()
    arxiv_id = ids.parse_arxiv_id(fields.get("id", ""))
    fields["id"] = arxiv_id or fields.get("id")
    # arXiv's server puts the latest version's date in <created>. The first version is no later than the id.
    if arxiv_id and get_local_name(element) == "arXiv":
        first_month = ids.get_arxiv_month(arxiv_id)
        if fields.get("published", "")[:7] > first_month:
            fields["published"] = first_month
    return fields | ({"url": f"https://arxiv.org/abs/{fields['id']}"} if fields["id"] else {})


def _read_atom(element: Any) -> Fields:
    fields = _ATOM.extract_fields(element)
    entry_id = fields.get("id", "")
    if "arxiv.org/api/errors" in entry_id:
        raise InvalidPaperError("undecodable", f"this is an error from arXiv's API: {fields.get('abstract')}")
    if ":" in entry_id:
        return fields | {"id": ids.parse_arxiv_id(entry_id) or entry_id}
    return fields | {"id": "", "local_id": entry_id}


def _read_pubmed(element: Any) -> Fields:
    citation = next(element.iter("{*}MedlineCitation", "{*}BookDocument"), element)
    table = _PUBMED_BOOK if get_local_name(citation) == "BookDocument" else _PUBMED_CITATION
    fields = table.extract_fields(citation)
    return fields | ({"catalogue_id": f"pmid:{fields['catalogue_id']}"} if "catalogue_id" in fields else {})


def _read_europe_pmc(element: Any) -> Fields:
    fields = _EUROPE_PMC.extract_fields(element)
    fields.setdefault("authors", parse_medline_names(fields.pop("author_line", "")))
    pmid, source_id = fields.pop("pmid", ""), fields.pop("source_id", "")
    if pmid or (source_id and "doi" not in fields):
        fields["catalogue_id"] = f"pmid:{pmid}" if pmid else f"europepmc:{source_id}"
    return fields


def _read_dblp(element: Any) -> Fields | None:
    fields = _DBLP.extract_fields(element)
    key = fields.pop("catalogue_id", "")
    return None if key.startswith("homepages/") else fields | {"catalogue_id": key and f"dblp:{key}"}


def _read_article(element: Any) -> Fields | None:
    return _read_dblp(element) if element.get("key") else _JATS.extract_fields(element)


def _read_datacite(element: Any) -> Fields:
    """Paths start at <titles>, which is in DataCite's namespace even where the record is OpenAIRE's."""
    titles = element.find("{*}titles")
    fields = {} if titles is None else _DATACITE.extract_fields(titles)
    return fields | {"catalogue_id": ids.parse_global_id(fields.get("catalogue_id", ""))}


def _read_tei(element: Any) -> Fields:
    header = element.find("{*}teiHeader")
    fields = {} if header is None else _TEI.extract_fields(header)
    fields.setdefault("keywords", fields.pop("keyword_line", ""))
    return fields | {"catalogue_id": ids.parse_arxiv_id(fields.pop("arxiv_id", "").partition("[")[0])}


def _read_crossref(element: Any) -> Fields:
    for name in _CROSSREF_WORKS:
        if (work := element.find(f".//{{*}}{name}")) is not None:
            fields = _CROSSREF.extract_fields(work)
            return fields | {"catalogue_id": ids.parse_doi(fields.get("doi", ""))}
    raise InvalidPaperError("no_text", f"the Crossref record describes no work: {get_text(element)[:100]!r}")


def _read_record(element: Any) -> Fields:
    """EndNote, MARCXML and SRU all name their records <record>."""
    if element.find("{*}titles") is not None:
        return _ENDNOTE.extract_fields(element)
    sru_payload = element.find("{*}recordData/{*}record")
    return parse_marcxml_record(element if sru_payload is None else sru_payload)


RECORD_READERS: dict[str, RecordReader] = dict.fromkeys(DBLP_RECORD_NAMES, _read_dblp) | {
    "arXiv": _read_arxiv,
    "arXivRaw": _read_arxiv,
    "article": _read_article,
    "BookDocument": _read_pubmed,
    "crossref": _read_crossref,
    "entry": _read_atom,
    "MedlineCitation": _read_pubmed,
    "mods": _MODS.extract_fields,
    "PubmedArticle": _read_pubmed,
    "PubmedBookArticle": _read_pubmed,
    "record": _read_record,
    "resource": _read_datacite,
    "result": _read_europe_pmc,
    "TEI": _read_tei,
    "TEI.2": _read_tei,
}
"""The reader for each local name of a record element."""
