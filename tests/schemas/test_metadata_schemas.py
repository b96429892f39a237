"""Fields and variants defined by XML and JSON metadata schemas. All texts are model-written."""

import json

import pytest

TITLE, ABSTRACT, JOURNAL, DOI = (
    "The graph: a survey",
    "We survey graphs.",
    "Journal of Mail",
    "10.5555/mail.1",
)
AUTHORS = ["Ada Ames", "Bo Berg"]
COMMON = {"title": TITLE, "abstract": ABSTRACT, "authors": AUTHORS, "published": "2021-03-14", "doi": DOI}

MODS = f"""<mods xmlns="http://www.loc.gov/mods/v3">
<titleInfo type="translated"><title>Der Graph</title></titleInfo>
<titleInfo><nonSort>The </nonSort><title>graph</title><subTitle>a survey</subTitle></titleInfo>
<name type="personal"><namePart>Ames, Ada</namePart><namePart type="date">1970-</namePart>
 <role><roleTerm type="code">aut</roleTerm></role></name>
<name><namePart type="family">Berg</namePart><namePart type="given">Bo</namePart></name>
<name><namePart>Roe, Rae</namePart><role><roleTerm type="text">editor</roleTerm></role></name>
<abstract>{ABSTRACT}</abstract><identifier type="doi">{DOI}</identifier>
<subject><topic>graphs</topic></subject><subject authority="lcsh"><topic>Graph theory</topic></subject>
<classification authority="ddc">511.5</classification>
<relatedItem type="host"><titleInfo><title>{JOURNAL}</title></titleInfo>
 <identifier type="doi">10.5555/mail</identifier><part><date>2021-03-14</date></part></relatedItem></mods>"""

DATACITE_XML = f"""<resource xmlns="http://datacite.org/schema/kernel-4">
<identifier identifierType="DOI">{DOI}</identifier>
<creators><creator><creatorName>Ames, Ada</creatorName></creator>
 <creator><creatorName>Berg, B.</creatorName><givenName>Bo</givenName><familyName>Berg</familyName></creator>
</creators>
<titles><title titleType="TranslatedTitle">Der Graph</title><title>The graph</title>
 <title titleType="Subtitle">a survey</title></titles>
<publicationYear>2021</publicationYear>
<dates><date dateType="Updated">2023</date><date dateType="Issued">2021-03-14</date></dates>
<subjects><subject>graphs</subject><subject subjectScheme="LCSH">Graph theory</subject>
 <subject subjectScheme="DDC" classificationCode="511.5">Graphs</subject></subjects>
<descriptions><description descriptionType="Methods">By hand.</description>
 <description descriptionType="Abstract">We survey<br/>graphs.</description></descriptions>
<relatedItems><relatedItem relationType="IsPublishedIn">
 <titles><title>{JOURNAL}</title></titles></relatedItem>
</relatedItems></resource>"""

DATACITE_JSON = {
    "doi": DOI,
    "creators": [{"name": "Ames, Ada"}, {"name": "Berg, B.", "givenName": "Bo", "familyName": "Berg"}],
    "titles": [
        {"title": "Der Graph", "titleType": "TranslatedTitle"},
        {"title": "The graph", "titleType": None},
        {"title": "a survey", "titleType": "Subtitle"},
    ],
    "publicationYear": 2021,
    "dates": [{"date": "2023", "dateType": "Updated"}, {"date": "2021-03-14", "dateType": "Issued"}],
    "subjects": [
        {"subject": "graphs"},
        {"subject": "Graph theory", "subjectScheme": "LCSH"},
        {"subject": "511.5 Graphs", "subjectScheme": "dewey"},
    ],
    "descriptions": [
        {"description": "By hand.", "descriptionType": "Methods"},
        {"description": ABSTRACT, "descriptionType": "Abstract"},
    ],
    "container": {"title": JOURNAL},
}
INDEXED = COMMON | {"venue": JOURNAL, "keywords": ["graphs"], "subjects": ["Graph theory"], "ddc": ["511.5"]}

TEI = f"""<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader xml:lang="en"><fileDesc>
<titleStmt><title level="a" type="main">{TITLE}</title></titleStmt>
<sourceDesc><biblStruct><analytic>
 <author><persName><forename type="first">Ada</forename><surname>Ames</surname></persName>
  <email>a@b.c</email></author>
 <author><persName><forename type="first">Bo</forename><surname>Berg</surname></persName></author>
 <author><affiliation><orgName>Acme</orgName></affiliation></author></analytic>
 <monogr><title level="j">{JOURNAL}</title>
 <imprint><date type="published" when="2021-03-14"/></imprint></monogr>
 <idno type="MD5">0</idno><idno type="DOI">{DOI}</idno></biblStruct></sourceDesc></fileDesc>
<profileDesc><textClass><keywords><term>graphs</term></keywords></textClass>
<abstract><div><p>{ABSTRACT}</p></div></abstract></profileDesc></teiHeader></TEI>"""

JATS = f"""<article xmlns="https://jats.nlm.nih.gov/publishing/1.1"><front><article-meta>
<article-id pub-id-type="doi">{DOI}</article-id>
<title-group><article-title>{TITLE}</article-title></title-group>
<contrib-group><contrib contrib-type="author"><string-name>Ada Ames</string-name></contrib>
 <contrib contrib-type="author"><name-alternatives>
 <name><surname>Berg</surname><given-names>Bo</given-names></name>
 <name xml:lang="ru"><surname>Берг</surname></name></name-alternatives></contrib></contrib-group>
<contrib-group content-type="editor"><contrib><name><surname>Roe</surname></name></contrib></contrib-group>
<pub-date><day>14</day><month>03</month><year>2021</year></pub-date>
<abstract abstract-type="teaser"><p>Read this.</p></abstract>
<abstract abstract-type="structured"><sec><title>Aim</title><p>{ABSTRACT}</p></sec></abstract>
</article-meta></front></article>"""

CROSSREF_XML = f"""<doi_records><doi_record><crossref xmlns="http://www.crossref.org/xschema/1.1"><book>
<book_metadata><titles><title>{JOURNAL}</title></titles><doi_data><doi>10.5555/mail</doi></doi_data></book_metadata>
<content_item><contributors>
 <person_name contributor_role="author"><given_name>Ada</given_name><surname>Ames</surname></person_name>
 <person_name contributor_role="author"><given_name>Bo</given_name><surname>Berg</surname></person_name>
 <person_name contributor_role="editor"><surname>Roe</surname></person_name></contributors>
<titles><title>The graph</title><subtitle>a survey</subtitle></titles>
<j:abstract xmlns:j="http://www.ncbi.nlm.nih.gov/JATS1"><j:title>Abstract</j:title><j:p>{ABSTRACT}</j:p></j:abstract>
<publication_date><month>03</month><day>14</day><year>2021</year></publication_date>
<doi_data><doi>{DOI}</doi></doi_data></content_item></book></crossref></doi_record></doi_records>"""

EUROPE_PMC_JSON = {
    "id": "7",
    "source": "MED",
    "pmid": "7",
    "doi": DOI,
    "title": TITLE,
    "authorString": "Ames A, Berg B.",
    "authorList": {
        "author": [{"firstName": "Ada", "lastName": "Ames"}, {"firstName": "Bo", "lastName": "Berg"}]
    },
    "journalInfo": {"journal": {"title": JOURNAL}},
    "pubYear": "2021",
    "firstPublicationDate": "2021-03-14",
    "abstractText": ABSTRACT,
    "meshHeadingList": {"meshHeading": [{"majorTopic_YN": "N", "descriptorName": "Graph theory"}]},
}
EUROPE_PMC_XML = f"""<responseWrapper><hitCount>1</hitCount><resultList><result><id>7</id><source>MED</source>
<pmid>7</pmid><doi>{DOI}</doi><title>{TITLE}</title><authorString>Ames A, Berg B.</authorString>
<journalInfo><journal><title>{JOURNAL}</title></journal></journalInfo><abstractText>{ABSTRACT}</abstractText>
<firstPublicationDate>2021-03-14</firstPublicationDate></result></resultList></responseWrapper>"""

SCHEMA_ORG_GRAPH = {
    "@context": "https://schema.org",
    "@graph": [
        {"@id": "#site", "@type": "WebSite", "name": "Mail"},
        {"@id": "#ada", "@type": "Person", "name": "Ames, Ada"},
        {"@id": "#journal", "@type": "Periodical", "name": JOURNAL},
        {
            "@id": "#article",
            "@type": ["ScholarlyArticle"],
            "headline": TITLE,
            "abstract": {"@value": ABSTRACT, "@language": "en"},
            "author": [{"@id": "#ada"}, {"@type": "Person", "givenName": "Bo", "familyName": "Berg"}],
            "datePublished": "2021-03-14",
            "identifier": {"@type": "PropertyValue", "propertyID": "DOI", "value": DOI},
            "isPartOf": {"@id": "#journal"},
            "keywords": "graphs, trees",
        },
    ],
}
ZENODO = {
    "id": 7,
    "conceptrecid": "6",
    "doi": DOI,
    "title": TITLE,
    "metadata": {
        "title": TITLE,
        "description": ABSTRACT,
        "creators": [{"name": "Ames, Ada"}, {"name": "Berg, Bo"}],
        "publication_date": "2021-03-14",
    },
}
ZOTERO = {
    "itemType": "journalArticle",
    "title": TITLE,
    "abstractNote": ABSTRACT,
    "creators": [
        {"creatorType": "author", "firstName": "Ada", "lastName": "Ames"},
        {"creatorType": "author", "name": "Bo Berg"},
        {"creatorType": "editor", "name": "Rae Roe"},
    ],
    "date": "March 14, 2021",
    "DOI": DOI,
    "tags": [{"tag": "graphs"}],
}
ARXIV_RAW = f"""<arXivRaw xmlns="http://arxiv.org/OAI/arXivRaw/"><id>2103.00001</id>
<version version="v2"><date>Wed, 02 Aug 2023 10:00:00 GMT</date></version>
<version version="v1"><date>Sun, 14 Mar 2021 10:00:00 GMT</date></version>
<title>{TITLE}</title><authors>Ada Ames (Acme, Oslo) and Bo Berg</authors><doi>{DOI}</doi>
<categories>cs.DM cs.DS</categories><abstract>  {ABSTRACT}
</abstract></arXivRaw>"""


def wrap_in_oai(metadata):
    header = "<header><identifier>oai:x:1</identifier><datestamp>2023-01-01</datestamp></header>"
    record = f"<record>{header}<metadata>{metadata}</metadata></record>"
    return f"<OAI-PMH><ListRecords>{record}</ListRecords></OAI-PMH>"


def wrap_in_sru(record):
    return f"<z:reply xmlns:z='urn:z'><z:record><z:recordData>{record}</z:recordData></z:record></z:reply>"


DOCUMENTS = {
    "mods.xml": (MODS, INDEXED | {"id": DOI}),
    "mods_oai.xml": (wrap_in_oai(MODS), INDEXED | {"id": "oai:x:1"}),
    "mods_sru.xml": (wrap_in_sru(MODS), INDEXED),
    "mods_mets.xml": (
        wrap_in_oai(f"<mets><dmdSec><mdWrap><xmlData>{MODS}</xmlData></mdWrap></dmdSec></mets>"),
        INDEXED,
    ),
    "datacite.xml": (DATACITE_XML, INDEXED | {"id": DOI}),
    "datacite_oai.xml": (
        wrap_in_oai(f"<oai_datacite><payload>{DATACITE_XML}</payload></oai_datacite>"),
        INDEXED,
    ),
    "datacite.json": (DATACITE_JSON, INDEXED | {"id": DOI}),
    "datacite_api.json": (
        {"data": {"id": DOI, "type": "dois", "attributes": DATACITE_JSON}},
        INDEXED | {"id": DOI},
    ),
    "tei.xml": (TEI, COMMON | {"venue": JOURNAL, "keywords": ["graphs"], "language": "en"}),
    "jats.xml": (JATS, COMMON),
    "jats_oai.xml": (wrap_in_oai(JATS), COMMON),
    "crossref.xml": (CROSSREF_XML, COMMON | {"id": DOI, "venue": JOURNAL}),
    "europe_pmc.json": (
        {"hitCount": 1, "resultList": {"result": [EUROPE_PMC_JSON]}},
        COMMON | {"id": "pmid:7", "venue": JOURNAL, "subjects": ["Graph theory"]},
    ),
    "europe_pmc.xml": (
        EUROPE_PMC_XML,
        COMMON | {"id": "pmid:7", "venue": JOURNAL, "authors": ["A Ames", "B Berg"]},
    ),
    "graph.jsonld": (
        SCHEMA_ORG_GRAPH,
        COMMON | {"id": DOI, "venue": JOURNAL, "keywords": ["graphs", "trees"]},
    ),
    "zenodo.json": ({"hits": {"hits": [ZENODO]}}, COMMON | {"id": DOI}),
    "zotero.json": ([{"key": "K", "library": {}, "data": ZOTERO}], COMMON | {"keywords": ["graphs"]}),
    "arxiv_raw.xml": (wrap_in_oai(ARXIV_RAW), COMMON | {"subjects": ["cs.DM", "cs.DS"]}),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_fields(read, name):
    content, expected = DOCUMENTS[name]
    (paper,) = read(name, content if isinstance(content, str) else json.dumps(content))
    assert {field: getattr(paper, field) for field in expected} == expected


@pytest.mark.parametrize(
    ("arxiv_id", "created", "expected"),
    [
        ("1701.00001", "2023-08-02", "2017-01"),
        ("1701.00001", "2017-01-02", "2017-01-02"),
        ("1701.00001", "2016-12-30", "2016-12-30"),
        ("cs/9901001", "2004-05-06", "1999-01"),
        ("cs/0101001", "2004-05-06", "2001-01"),
    ],
)
def test_arxiv_created_date_after_the_ids_month_is_replaced(read, arxiv_id, created, expected):
    metadata = f"<arXiv><id>{arxiv_id}</id><created>{created}</created><title>Routing</title></arXiv>"
    assert read("a.xml", wrap_in_oai(metadata))[0].published == expected


def test_organisation_is_not_reordered(read):
    name = "<name type='corporate'><namePart>Acme, Inc.</namePart></name>"
    (paper,) = read("a.xml", f"<mods><titleInfo><title>Routing</title></titleInfo>{name}</mods>")
    assert paper.authors == ["Acme, Inc."]


def test_json_ld_node_that_is_not_a_work_is_rejected(read):
    (rejected,) = read(
        "a.json", json.dumps({"@context": "https://schema.org", "@type": "Person", "name": "Ada"})
    )
    assert "'Person'" in rejected.detail
