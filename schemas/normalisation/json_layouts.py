"""Field layouts of JSON records."""

import re
from functools import partial
from typing import Any

from schemas.errors import InvalidPaperError
from schemas.limits import MAX_BYTES, create_size_error
from schemas.normalisation.ids import parse_doi
from schemas.normalisation.layout import Layout, create_prefixer, list_sources, to_arxiv_id, to_global_id
from schemas.normalisation.names import parse_medline_names, parse_names, reorder_name, to_authors
from schemas.normalisation.values import to_items, to_label, to_line, to_paragraphs

_SCHEMA_ORG_WORK_TYPE = re.compile(
    r"(?:Article|Book|Chapter|Thesis|Report|CreativeWork|Dataset|Manuscript|Poster|Posting|Review|Document"
    r"|SoftwareSourceCode|SoftwareApplication|LearningResource|Publication|Preprint)$"
)


def is_schema_org_work(record: dict[str, Any]) -> bool:
    """Whether a JSON-LD node is a creative work, rather than a person, periodical, web site and so on."""
    node_types = _to_list(record.get("@type", record.get("type", "CreativeWork")))
    return any(_SCHEMA_ORG_WORK_TYPE.search(str(node_type)) for node_type in node_types)


def _require_schema_org_work(record: dict[str, Any]) -> None:
    if not is_schema_org_work(record):
        node_type = record.get("@type", record.get("type"))
        raise InvalidPaperError(
            "wrong_type", f"the JSON-LD node has @type {node_type!a:.60}, not a creative work"
        )


def _to_list(value: Any) -> list[Any]:
    return value if type(value) is list else [] if value is None else [value]


def _select_values(value_key: str, type_key: str, types: tuple[str | None, ...], entries: Any) -> list[Any]:
    """Return `entry[value_key]` for the entries of the first of `types` that occurs under `type_key`."""
    for entry_type in types:
        values = [
            entry[value_key]
            for entry in _to_list(entries)
            if (entry.get(type_key) or None) == entry_type and entry.get(value_key)
        ]
        if values:
            return values
    return []


def _decode_inverted_index(index: Any) -> str:
    """Rebuild an abstract from OpenAlex's mapping of each word to its positions."""
    if type(index) is not dict:
        raise TypeError("an object of words and positions")
    word_by_position = {position: word for word, positions in index.items() for position in positions}
    if sum(map(len, word_by_position.values())) > MAX_BYTES:  # one long word can have a million positions
        raise create_size_error()
    return " ".join([word_by_position[position] for position in sorted(word_by_position)])


def _get_openalex_authors(authorships: Any) -> list[Any]:
    return [
        (authorship.get("author") or {}).get("display_name") or authorship.get("raw_author_name")
        for authorship in authorships
    ]


def _format_kaggle_names(names: Any) -> list[str]:
    """Each name is a list: family name, given names, suffix, then affiliations."""
    return [" ".join(filter(None, [*name[1:2], *name[:1], *name[2:3]])) for name in names]


def _format_creators(creators: Any) -> list[str]:
    """Format creators of DataCite, Zenodo or schema.org. An organisation's name is not reordered."""
    names = []
    for creator in _to_list(creators):
        if type(creator) is not dict:
            names += parse_names(creator)
        elif creator.get("givenName") and creator.get("familyName"):
            names += to_authors([creator])
        elif name := to_label(creator.get("name") or creator.get("familyName")):
            creator_type = str(creator.get("nameType") or creator.get("@type") or creator.get("type"))
            names.append(name if "organi" in creator_type.lower() else reorder_name(name))
    return names


def _format_europe_pmc_authors(authors: Any) -> list[str]:
    names = []
    for author in authors:
        if author.get("firstName") and author.get("lastName"):
            names += to_authors([author])
        else:
            names += parse_medline_names([author.get("fullName") or author.get("collectiveName")])
    return names


def _select_datacite_subjects(scheme_kind: str, subjects: Any) -> list[Any] | None:
    """Return the subjects of one kind: `ddc`, `controlled` (any other scheme) or `free` (no scheme)."""
    selected = []
    for subject in subjects:
        scheme = subject.get("subjectScheme") or ""
        kind = "ddc" if re.match(r"(?i)ddc|dewey", scheme) else "controlled" if scheme else "free"
        if kind == scheme_kind:
            selected.append((kind == "ddc" and subject.get("classificationCode")) or subject.get("subject"))
    return selected or None


def _find_doi(identifiers: Any) -> str | None:
    """Find a DOI among schema.org identifiers, each a text, URL or `PropertyValue`."""
    texts = [
        item.get("value", item.get("@id")) if type(item) is dict else item for item in _to_list(identifiers)
    ]
    return next(filter(None, (parse_doi(text) for text in texts if type(text) is str)), None)


def _get_container_name(container: Any) -> str:
    """Follow `isPartOf` from an issue or volume up to the periodical, and return the outermost name."""
    names: list[str] = []
    while type(container := next(iter(_to_list(container)), None)) is dict and len(names) < 8:
        names.append(to_label(container.get("name")))
        container = container.get("isPartOf")
    return next(filter(None, reversed(names)), "")


def _get_subject_uri(subject: Any) -> str:
    return to_label(subject.get("uri", subject) if type(subject) is dict else subject)


def _unwrap_event(event: Any) -> Any:
    paper = event.get("paper", {})
    return paper | {"id": event.get("id")} if type(paper) is dict else paper


# paperwire's own layout. An alternative name is used only if the record lacks the field's own name.
NATIVE = Layout(
    {
        "id": ("id",),
        "title": ("title",),
        "abstract": list_sources("abstract abstract_text summary text description"),
        "keywords": list_sources("keywords keyword author_keywords"),
        "authors": list_sources("authors author author_string"),
        "published": list_sources("published publication_date date year publication_year pub_year issued"),
        "venue": list_sources("venue journal booktitle conference"),
        "citations": list_sources("citations citation_count cited_by_count"),
    }
    | {
        name: (name,)
        for name in ("language", "doi", "url", "counted_on", "ddc", "subjects", "field", "extra")
    },
    signatures=("title", "abstract", "text"),
)

# Crossref's records are a dialect of CSL-JSON.
CSL = Layout(
    {
        "local_id": list_sources("citation_key id"),
        "title": (("title", to_line),),
        "subtitle": ("subtitle",),
        "abstract": (("abstract", to_paragraphs),),
        "keywords": list_sources("keyword keywords"),
        "authors": ("author",),
        "published": list_sources("issued published published_print published_online posted"),
        "venue": (("container_title", to_line), "event_title", "event"),
        "language": ("language",),
        "doi": ("doi",),
        "url": ("url",),
        "citations": ("is_referenced_by_count",),
        "counted_on": ("indexed",),
        "subjects": list_sources("subject categories"),
    },
    signatures=(
        "container-title",
        "isreferencedbycount",
        "citation-key",
        "published-print",
        "published-online",
        "issued type",
        "DOI type author",
        "URL type author",
        "DOI title -id -authors -Title -TITLE",
    ),
    dropped="reference relation link license assertion content_domain created deposited funder",
)

OPENALEX = Layout(
    {
        "id": ("id",),
        "title": list_sources("title display_name", to_line),
        "abstract": ("abstract", ("abstract_inverted_index", _decode_inverted_index)),
        "keywords": ("keywords",),
        "authors": (("authorships", _get_openalex_authors),),
        "published": list_sources("publication_date publication_year"),
        "venue": list_sources(
            "primary_location.source.display_name primary_location.raw_source_name host_venue"
        ),
        "language": ("language",),
        "doi": ("doi",),
        "url": ("primary_location.landing_page_url",),
        "citations": ("cited_by_count",),
        "counted_on": ("updated_date",),
        "subjects": list_sources("topics concepts"),
        "field": ("primary_topic.subfield.display_name",),
    },
    signatures=(
        "abstractinvertedindex",
        "authorships",
        "primarylocation",
        "primary_topic -abstract -authors",
        "displayname id -abstract",
    ),
    dropped="display_name authorships primary_location primary_topic locations best_oa_location concepts "
    "mesh referenced_works related_works counts_by_year",
)

SEMANTIC_SCHOLAR = Layout(
    {
        "catalogue_id": (("paper_id", create_prefixer("s2:")), ("corpus_id", create_prefixer("CorpusId:"))),
        "title": (("title", to_line),),
        "abstract": ("abstract",),
        "authors": ("authors",),
        "published": list_sources("publication_date year"),
        "venue": list_sources("venue publication_venue.name journal.name"),
        "doi": list_sources("external_ids.DOI doi"),
        "url": ("url",),
        "citations": ("citation_count",),
        "subjects": list_sources("fields_of_study s2_fields_of_study.*.category"),
    },
    signatures=("paperId -id", "corpusid -id"),
    dropped="citations references embedding open_access_pdf citation_styles s2_fields_of_study",
)

ARXIV_SNAPSHOT = Layout(
    {
        "id": (("id", to_arxiv_id), "id"),
        "title": (("title", to_line),),
        "abstract": (("abstract", to_paragraphs),),
        "authors": (("authors_parsed", _format_kaggle_names), "authors"),
        "published": list_sources("versions.0.created update_date"),
        "venue": (("journal_ref", to_line),),
        "doi": ("doi",),
        "subjects": (("categories", lambda codes: to_label(codes).split()),),
    },
    signatures=("authorsparsed", "submitter versions"),
    dropped="authors versions",
)

DATACITE = Layout(
    {
        "catalogue_id": list_sources("doi id", to_global_id),
        "title": (
            ("titles", lambda titles: to_line(_select_values("title", "titleType", (None,), titles))),
            ("titles.*.title", to_line),
        ),
        "subtitle": (("titles", partial(_select_values, "title", "titleType", ("Subtitle",))),),
        "abstract": (
            (
                "descriptions",
                lambda entries: to_paragraphs(
                    _select_values("description", "descriptionType", ("Abstract", None, "Other"), entries)
                ),
            ),
        ),
        "keywords": (("subjects", partial(_select_datacite_subjects, "free")),),
        "authors": (("creators", _format_creators),),
        "published": (
            ("dates", lambda dates: to_label(_select_values("date", "dateType", ("Issued",), dates))),
            "publication_year",
        ),
        "venue": ("container.title",),
        "language": ("language",),
        "doi": list_sources("doi id"),
        "url": ("url",),
        "citations": ("citation_count",),
        "ddc": (("subjects", partial(_select_datacite_subjects, "ddc")),),
        "subjects": (("subjects", partial(_select_datacite_subjects, "controlled")),),
    },
    signatures=("titles creators -title", "titles descriptions -title", "titles publicationYear -title"),
    dropped="xml related_identifiers related_items views_over_time downloads_over_time citations_over_time",
)

SCHEMA_ORG = Layout(
    {
        # Any other URL in `@id` may identify only a node within one page.
        "id": (("@id", _find_doi),),
        "title": list_sources("headline name", to_line),
        "abstract": list_sources(
            "abstract description article_body", lambda text: to_paragraphs(_to_list(text))
        ),
        "keywords": ("keywords",),
        "authors": list_sources("author creator", _format_creators),
        "published": list_sources("date_published date_created copyright_year"),
        "venue": (("is_part_of", _get_container_name),),
        "language": ("in_language",),
        "doi": list_sources("@id identifier same_as url", _find_doi),
        "url": ("url",),
        "subjects": (("about", _to_list),),
    },
    signatures=(
        "@type name -title",
        "@type headline -title",
        "@context name -title",
        "@context headline -title",
    ),
    dropped="@context citation",
    validate=_require_schema_org_work,
)

# The REST API's `lite` and `core` result types.
EUROPE_PMC = Layout(
    {
        "catalogue_id": (
            ("pmid", create_prefixer("pmid:")),
            ("doi", parse_doi),
            ("id", create_prefixer("europepmc:")),
        ),
        "title": (("title", to_line),),
        "abstract": ("abstract_text",),
        "keywords": ("keyword_list.keyword",),
        "authors": (
            ("author_list.author", _format_europe_pmc_authors),
            ("author_string", parse_medline_names),
        ),
        "published": list_sources("first_publication_date pub_year"),
        "venue": list_sources(
            "journal_title journal_info.journal.title book_or_report_details.comprisingTitle"
        ),
        "language": ("language",),
        "doi": ("doi",),
        "citations": ("cited_by_count",),
        "subjects": ("mesh_heading_list.meshHeading.*.descriptorName",),
    },
    signatures=("source authorString", "source pubYear", "source abstractText", "source citedByCount"),
    dropped="keyword_list author_list author_id_list investigator_list journal_info mesh_heading_list "
    "chemical_list grants_list full_text_url_list comment_correction_list",
)

# Zenodo's own format, and that of other InvenioRDM repositories.
ZENODO = Layout(
    {
        "local_id": ("id",),
        "title": (("metadata.title", to_line),),
        "abstract": ("metadata.description",),
        "keywords": list_sources("metadata.keywords metadata.subjects.*.subject"),
        "authors": list_sources("metadata.creators metadata.creators.*.person_or_org", _format_creators),
        "published": ("metadata.publication_date",),
        "venue": ("metadata.journal.title",),
        "language": ("metadata.language",),
        "doi": list_sources("doi pids.doi.identifier"),
    },
    signatures=("metadata conceptrecid", "metadata pids"),
    dropped="metadata title files links stats owners",
)

ZOTERO = Layout(
    {
        "local_id": list_sources("citation_key key"),
        "title": (("title", to_line),),
        "abstract": list_sources("abstract_note abstract"),
        "keywords": ("tags",),
        "authors": (
            (
                "creators",
                lambda people: [
                    person for person in people if person.get("creatorType", "author") == "author"
                ],
            ),
        ),
        "published": ("date",),
        "venue": list_sources("publication_title proceedings_title book_title conference_name"),
        "language": ("language",),
        "doi": ("doi",),
        "url": ("url",),
    },
    signatures=("itemType creators -id",),
    dropped="attachments notes relations collections",
)

ANNIF = Layout(
    {
        "id": (("document_id", to_global_id),),
        "local_id": ("document_id",),
        "title": ("metadata.title",),
        "abstract": list_sources("text metadata.abstract metadata.description"),
        "keywords": ("metadata.keywords",),
        "language": ("metadata.language",),
        "subjects": (
            ("subjects", lambda subjects: to_items(subjects, _get_subject_uri, split_commas=False)),
        ),
    },
    signatures=("documentid text subjects -id -title -abstract", "metadata subjects -id -title -abstract"),
)

EVENT = Layout({}, signatures=("schema id topics",), unwrap=_unwrap_event)
CROSSREF_RESPONSE = Layout(
    {}, signatures=("message-type message",), unwrap=lambda response: response.get("message")
)
JSON_API_RESOURCE = Layout(  # DataCite's REST API
    {}, signatures=("type attributes -title -abstract",), unwrap=lambda resource: resource.get("attributes")
)
ZOTERO_API_ITEM = Layout({}, signatures=("key library data -title",), unwrap=lambda item: item.get("data"))
SEMANTIC_SCHOLAR_CITATION = Layout(
    {},
    signatures=("citingPaper", "citedPaper"),
    unwrap=lambda citation: citation.get("citingPaper", citation.get("citedPaper")),
)
