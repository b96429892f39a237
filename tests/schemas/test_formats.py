"""The fields read from each format. All sample texts are model-written."""

import bz2
import gzip
import json
import lzma
import os
import re
from compression import zstd

import pymarc
import pytest

from schemas.formats import Inputs, read_papers, read_records
from schemas.paper import Paper, Rejected, Withdrawal

TITLE, ABSTRACT, JOURNAL = "Naïve Bayes for spam filtering", "We filter e-mail.", "Journal of Mail"
JOERG, ZOE, DOI, DAY = "Jörg Müller", "Zoë Peña", "10.5555/mail.1", "2021-03-24"

# The number of papers, and the fields of the first.
SAMPLES = {
    "atom.xml": (
        2,
        {"id": "2103.00001", "abstract": ABSTRACT, "authors": [JOERG], "published": DAY, "doi": DOI},
    ),
    "dblp.xml": (2, {"id": "dblp:journals/mail/M21", "authors": [JOERG], "venue": JOURNAL, "doi": DOI}),
    "export.ris": (
        2,
        {
            "id": DOI,
            "authors": [JOERG, ZOE],
            "keywords": ["spam", "machine learning"],
            "citations": 12,
            "published": DAY,
            "venue": JOURNAL,
            "abstract": ABSTRACT,
        },
    ),
    "library.bib": (
        2,
        {
            "id": "10.5555/mail_1",
            "title": r"Na{\"\i}ve {B}ayes for spam filtering",
            "authors": [JOERG, "Zoë de la Peña", "Barnes and Noble"],
            "venue": JOURNAL,
            "published": "2021-03",
            "citations": 12,
            "keywords": ["spam", "machine learning"],
        },
    ),
    "marc.xml": (
        2,
        {
            "id": "(XX-1)17",
            "ddc": ["006.31"],
            "authors": [JOERG],
            "published": "2021",
            "abstract": ABSTRACT,
            "subjects": ["Machine learning"],
            "keywords": ["spam"],
        },
    ),
    "note.md": (
        1,
        {
            "abstract": "We filter e-mail, as others do.\n\nIt works.",
            "authors": [JOERG, ZOE],
            "keywords": ["spam"],
            "published": DAY,
        },
    ),
    "note.txt": (1, {"extra": {"local_id": "note.txt"}}),
    "oai.xml": (
        2,
        {"id": "2103.00001", "subjects": ["cs.LG", "cs.CR"], "authors": [JOERG], "published": DAY},
    ),
    "openalex.json": (
        2,
        {
            "abstract": "We filter e-mail with a filter",
            "citations": 12,
            "venue": JOURNAL,
            "keywords": ["spam"],
            "subjects": ["Spam Detection"],
            "authors": [JOERG],
        },
    ),
    "own.jsonl": (2, {"id": "a1", "citations": 1234, "extra": {"shelf": "A"}}),
    "page.html": (1, {"abstract": f"{ABSTRACT}\n\nIt works.", "authors": [JOERG]}),
    "pubmed.nbib": (2, {"id": "pmid:101", "doi": DOI, "subjects": ["Electronic Mail"], "published": DAY}),
    "pubmed.xml": (
        2,
        {"id": "pmid:101", "abstract": f"{ABSTRACT}\n\nIt works.", "published": DAY, "doi": DOI},
    ),
    "table.csv": (
        3,
        {
            "id": DOI,
            "authors": [JOERG, ZOE],
            "citations": 1234,
            "venue": JOURNAL,
            "extra": {"shelf": "A", "local_id": "1"},
        },
    ),
    "wos.txt": (
        2,
        {
            "id": "WOS:000000000000001",
            "authors": [JOERG, ZOE],
            "published": DAY,
            "citations": 12,
            "keywords": ["spam", "machine learning"],
        },
    ),
}

CSL = {
    "id": "m21",
    "type": "article-journal",
    "title": TITLE,
    "container-title": JOURNAL,
    "author": [{"given": "Jörg", "family": "Müller"}],
    "issued": {"date-parts": [["2021", 3, 24]]},
}
CROSSREF = CSL | {"title": [TITLE], "DOI": DOI, "is-referenced-by-count": 12}
SCHOLAR = {
    "paperId": "ab12",
    "title": TITLE,
    "abstract": None,
    "authors": [{"name": JOERG}],
    "year": 2021,
    "externalIds": {"DOI": DOI},
    "citationCount": 12,
}
KAGGLE = {
    "id": "0704.0001",
    "submitter": "J",
    "title": TITLE,
    "authors": 'J. M\\"uller',
    "categories": "cs.LG cs.CR",
    "authors_parsed": [["Müller", "Jörg", ""]],
    "versions": [{"created": "Wed, 24 Mar 2021 19:18:42 GMT"}],
}
DC = "xmlns:dc='http://purl.org/dc/elements/1.1/'"
MARC = f"<record><datafield tag='245'><subfield code='a'>{TITLE}</subfield></datafield></record>"

# A file's name and content, the number of papers, and the fields of the first.
DIALECTS = [
    ("csl.json", json.dumps([CSL]), 1, {"authors": [JOERG], "published": DAY, "venue": JOURNAL}),
    ("work.json", json.dumps({"message-type": "work", "message": CROSSREF}), 1, {"id": DOI, "citations": 12}),
    (
        "works.json",
        json.dumps({"message-type": "work-list", "message": {"items": [CROSSREF] * 2}}),
        2,
        {"id": DOI},
    ),
    (
        "search.json",
        json.dumps({"total": 1, "data": [SCHOLAR]}),
        1,
        {"id": "s2:ab12", "doi": DOI, "citations": 12},
    ),
    ("citing.json", json.dumps({"data": [{"citingPaper": SCHOLAR}]}), 1, {"id": "s2:ab12"}),
    ("pages.jsonl", f"{json.dumps({'data': [SCHOLAR] * 2})}\n" * 2, 4, {"published": "2021"}),
    (
        "snapshot.json",
        f"{json.dumps(KAGGLE)}\n" * 2,
        2,
        {"id": "0704.0001", "authors": [JOERG], "published": DAY},
    ),
    (
        "cso.json",
        json.dumps({"p1": {"title": TITLE, "keywords": "spam, mail"}, "p2": {"abstract": ABSTRACT}}),
        2,
        {"id": "p1", "keywords": ["spam", "mail"]},
    ),
    (
        "hits.json",
        json.dumps({"hits": {"hits": [{"_id": "x", "_source": {"title": TITLE}}]}}),
        1,
        {"id": "x"},
    ),
    (
        "pmc.json",
        json.dumps({"resultList": {"result": [{"id": "7", "title": TITLE, "abstractText": ABSTRACT}]}}),
        1,
        {"abstract": ABSTRACT},
    ),
    (
        "scopus.csv",
        f'Authors,Author full names,Title,Year,Cited by,Abstract,Index Keywords,EID\n"Müller J.",'
        f'"Müller, Jörg (5719)",{TITLE},2021,12,[No abstract available],spam; mail,2-s2.0-85\n',
        1,
        {
            "id": "2-s2.0-85",
            "authors": [JOERG],
            "abstract": "",
            "keywords": ["spam", "mail"],
            "citations": 12,
        },
    ),
    (
        "ieee.csv",
        '"Document Title",Authors,"Abstract","IEEE Terms"\n'
        f'"{TITLE}","J. Müller; Z. Peña","A "naive" way",a;b\n',
        1,
        {"abstract": 'A "naive" way', "authors": ["J. Müller", "Z. Peña"], "keywords": ["a", "b"]},
    ),
    (
        "zotero.csv",
        "Key,Item Type,Author,Title,Abstract Note,Manual Tags\n"
        f'K7,book,"Müller, Jörg",{TITLE},{ABSTRACT},spam\n',
        1,
        {"abstract": ABSTRACT, "keywords": ["spam"], "extra": {"item_type": "book", "local_id": "K7"}},
    ),
    (
        "dspace.csv",
        "id,dc.title[en],dc.title[de],dc.contributor.author,dc.subject.ddc,dc.identifier.uri\n"
        f'3,,{TITLE},"Müller, Jörg||Peña, Zoë",004||510,http://hdl.handle.net/1/2\n',
        1,
        {"id": "http://hdl.handle.net/1/2", "authors": [JOERG, ZOE], "ddc": ["004", "510"]},
    ),
    (
        "openalex.csv",
        f"id,display_name,authorships.author.display_name\nhttps://openalex.org/W1,{TITLE},{JOERG}|{ZOE}\n",
        1,
        {"id": "https://openalex.org/W1", "authors": [JOERG, ZOE]},
    ),
    (
        "wos.csv",
        f"Article Title,Publication Date,Publication Year\n{TITLE},MAR 24,2021\n",
        1,
        {"published": DAY},
    ),
    (
        "savedrecs.txt",
        f'PT\tAU\tTI\tAB\tPY\tUT\nJ\tMuller, J\t{TITLE}\t"Spam" is bad\t2021\tWOS:0000001\t\n',
        1,
        {"id": "WOS:0000001", "abstract": '"Spam" is bad'},
    ),
    (
        "wos.bib",
        f"@article{{ WOS:0000001,\nTitle = {{{{{TITLE}}}}},\nKeywords-Plus = {{{{SPAM; MAIL}}}},\n"
        "Times-Cited = {{12}},\nUnique-ID = {{ISI:0000001}},\n}",
        1,
        {"id": "WOS:0000001", "keywords": ["SPAM", "MAIL"], "citations": 12},
    ),
    (
        "scopus.bib",
        f"Scopus\nEXPORT DATE: 1 May 2024\n\n@ARTICLE{{van Dam2021,\n\ttitle = {{{TITLE}}},\n"
        'abstract = {Where x = {a set of thirty characters, or more}, we say "so".}\n}\n'
        "@Comment{jabref-meta: x;}",
        1,
        {"abstract": 'Where x = {a set of thirty characters, or more}, we say "so".'},
    ),
    (
        "endnote.txt",
        f"%0 Journal Article\n%T {TITLE}\n%A Müller, Jörg\n%D 2021\n%K spam\nmail\n%X {ABSTRACT}\n\n"
        "%0 Book\n%T Routing\n",
        2,
        {"authors": [JOERG], "keywords": ["spam", "mail"], "abstract": ABSTRACT},
    ),
    (
        "endnote.xml",
        "<xml><records><record><rec-number>4</rec-number>"
        f"<titles><title><style>{TITLE}</style></title>"
        "</titles></record></records></xml>",
        1,
        {"extra": {"local_id": "4"}},
    ),
    (
        "dc.xml",
        f"<list {DC}><article><dc:title>{TITLE}</dc:title><dc:subject>ddc:004</dc:subject></article>"
        "<book><dc:title>Routing</dc:title></book></list>",
        2,
        {"ddc": ["004"]},
    ),
    (
        "dublin_core.xml",
        f"<dublin_core><dcvalue element='title' qualifier='none'>{TITLE}</dcvalue>"
        f"<dcvalue element='description' qualifier='abstract'>{ABSTRACT}</dcvalue></dublin_core>",
        1,
        {"abstract": ABSTRACT},
    ),
    (
        "sru.xml",
        f"<z:reply xmlns:z='urn:z'><z:records><z:record><z:recordData>{MARC}</z:recordData></z:record>"
        "</z:records></z:reply>",
        1,
        {},
    ),
    (
        "person.xml",
        f"<dblpperson><r><article key='a/1'><title>{TITLE}</title></article></r>"
        "<r><inproceedings key='a/2'><title>Routing</title></inproceedings></r></dblpperson>",
        2,
        {"id": "dblp:a/1"},
    ),
    (
        "feed.rss",
        "<rss><channel><title>News</title><image><title>Logo</title></image>"
        f"<item><title>{TITLE}</title><description>{ABSTRACT}</description></item></channel></rss>",
        1,
        {"abstract": ABSTRACT},
    ),
    (
        "jats.xml",
        f"<article><front><article-meta><title-group><article-title>{TITLE}</article-title></title-group>"
        f"<abstract><p>{ABSTRACT}</p></abstract></article-meta></front></article>",
        1,
        {"abstract": ABSTRACT},
    ),
    (
        "house.xml",
        f"<papers><paper><title>{TITLE}</title><abstract>{ABSTRACT}</abstract>"
        "<journal><title>Mail</title></journal></paper></papers>",
        1,
        {"abstract": ABSTRACT},
    ),
]


def assert_papers(records, count, fields):
    assert not [record for record in records if isinstance(record, Rejected)]
    papers = [record for record in records if isinstance(record, Paper)]
    expected = {"title": TITLE} | fields
    assert {name: getattr(papers[0], name) for name in expected} == expected
    assert len(papers) == count


@pytest.mark.parametrize("name", SAMPLES)
def test_samples(samples, name):
    assert_papers(list(read_records(samples / name)), *SAMPLES[name])


@pytest.mark.parametrize(("name", "text", "count", "fields"), DIALECTS, ids=[case[0] for case in DIALECTS])
def test_dialects(read, name, text, count, fields):
    assert_papers(read(name, text), count, fields)


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.startswith("note")])
def test_format_is_detected_without_a_file_extension(samples, read, name):
    assert [r.id for r in read("export", (samples / name).read_bytes())] == [
        r.id for r in read_records(samples / name)
    ]


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n"), ("utf-8", "\r")]
)
def test_encodings_and_line_endings(samples, read, name, encoding, newline):
    text = (samples / name).read_text(encoding="utf-8").replace("\n", newline)
    options = {"input_encoding": encoding} if encoding == "cp1252" and ".json" in name else {}
    assert read(name, text.encode(encoding), **options) == list(read_records(samples / name))


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma), (".zst", zstd), ("", gzip)]
)
def test_compressed_files(samples, read, suffix, codec):
    compressed = codec.compress((samples / "table.csv").read_bytes())
    assert read("table.csv" + suffix, compressed) == list(read_records(samples / "table.csv"))


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_json_lines_file_is_read_in_large_batches(tmp_path, compress):
    lines = [json.dumps({"id": str(number), "abstract": "word " * 300}) + "\n" for number in range(1200)]
    (path := tmp_path / "a.jsonl").write_bytes(compress("".join(lines).encode()))
    batches = list(filter(None, Inputs(path).iter_batches()))
    assert min(map(len, batches[:-1])) >= 500
    assert [paper.id for batch in batches for paper in batch] == list(map(str, range(1200)))


def test_json_lines_from_a_pipe_are_not_held_back():
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb"), os.fdopen(write_descriptor, "wb", buffering=0) as pipe:
        batches = Inputs(f"/dev/fd/{read_descriptor}").iter_batches()
        for title in ("Routing", "Caching", "Parsing"):
            pipe.write(json.dumps({"title": title}).encode() + b"\n")
            assert [paper.title for paper in next(batches)] == [title]


def test_truncated_json_lines_keep_the_records_before_the_damage(read):
    lines = [json.dumps({"title": f"{number} " * 300}) + "\n" for number in range(1400)]
    *papers, failure = read("a.jsonl.gz", gzip.compress("".join(lines).encode())[:-8])
    assert len(papers) >= 1200  # the decompressor discards its last buffer
    assert failure.reason == "damaged_file"


def test_uncompressed_file_with_a_gz_extension(read):
    assert read("table.csv.gz", "title\nRouting\n")[0].title == "Routing"


@pytest.mark.parametrize(
    ("encoding", "title", "author"),
    [
        ("cp1252", "Réseaux de neurones pour la détection d'intrusions à grande échelle", "François Lefèvre"),
        ("cp1252", "Routing in sensor networks", "Tomáš Peña"),
        ("cp1252", "Routing in sensor networks", "Miloš Sørensen"),
        ("cp1251", "Нейронные сети для обнаружения вторжений", "Иван Петров"),
        ("gbk", "基于图神经网络的入侵检测方法研究", "张甲"),
    ],
)
def test_legacy_encoding_is_detected(read, encoding, title, author):
    (paper,) = read("a.csv", f"Title,Authors,Year\n{title},{author},2021\n".encode(encoding))
    assert (paper.title, paper.authors) == (title, [author])


def test_guessed_encoding_gives_a_warning(read, caplog):
    read("a.csv", "title\nSieci neuronowe w wykrywaniu włamań\n".encode("cp1250"))
    assert "is read as cp1252. If letters look wrong, set --input-encoding" in caplog.text


def test_xml_is_read_in_its_declared_encoding(read, caplog):
    text = '<?xml version="1.0" encoding="ISO-8859-2"?><article><front><article-meta><title-group>'
    text += "<article-title>Řeč</article-title></title-group></article-meta></front></article>"
    assert read("a.xml", text.encode("iso8859-2"))[0].title == "Řeč"
    assert not caplog.text


@pytest.mark.parametrize("invalid_bytes", [b"\xe9", b"\x81", b"\xe2\x80"])
@pytest.mark.parametrize("invalid_index", [0, 1])
@pytest.mark.parametrize(
    ("name", "header", "template"),
    [
        ("a.csv", b"title\n", b"%b\n"),
        ("a.csv", b"\xef\xbb\xbftitle\n", b"%b\n"),
        ("a.ris", b"", b"TY  - JOUR\nTI  - %b\nER  - \n"),
        ("a.bib", b"", b"@article{key, title = {%b}}\n"),
    ],
)
def test_invalid_byte_in_utf8_rejects_only_its_record(
    read, name, header, template, invalid_index, invalid_bytes
):
    titles = ["Réseaux".encode()]
    titles.insert(invalid_index, b"Caf" + invalid_bytes + b" routing")
    records = read(name, header + b"".join(template % title for title in titles))
    assert records.pop(invalid_index).reason == "invalid_text"
    assert [record.title for record in records] == ["Réseaux"]


def test_input_encoding_overrides_detection(read):
    assert read("a.csv", "title\nŐ\n".encode("cp852"), input_encoding="cp852")[0].title == "Ő"


def test_utf8_after_an_ascii_prefix(read):
    assert read("a.csv", f"title\n{f'{"x" * 2000}\n' * 600}{TITLE}\n")[-1].title == TITLE


@pytest.mark.parametrize(
    "front_matter",
    [
        'author: ["Lovelace, Ada", "Turing, Alan"]',
        "authors:\n  - Lovelace, Ada  # first\n  - 'Alan Turing'",
        "author:\n- name: Ada Lovelace\n  affiliation: London\n- name: {given: Alan, family: Turing}",
    ],
)
def test_front_matter_is_yaml(read, front_matter):
    (paper,) = read("a.md", f"---\ntitle: >\n  No\ntags: [on, 1.10]\n{front_matter}\n---\nText")
    assert paper.authors == ["Ada Lovelace", "Alan Turing"]
    assert (paper.title, paper.keywords) == ("No", ["on", "1.10"])


def test_invalid_front_matter_is_located(read):
    (rejected,) = read("a.md", "---\nauthor: Ada\ntitle: Routing: a survey\n---\nText")
    assert rejected.place.endswith("a.md, line 3")
    assert "not valid YAML" in rejected.detail


def test_binary_marc_equals_marcxml_and_survives_an_invalid_record(samples, read):
    first, second = (record.as_marc() for record in pymarc.parse_xml_to_array(str(samples / "marc.xml")))
    one, rejected, two = read("books.mrc", first + b"00026nam a22x\x1e\x1d" + second)
    assert [one, two] == list(read_records(samples / "marc.xml"))
    assert rejected.place.endswith("books.mrc, record 2")


def test_directory_is_read_in_order_without_hidden_files(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("b/two.txt", "a.md", ".hidden.txt"):
        (tmp_path / name).write_text(f"The text of {name}")
    assert [paper.extra["local_id"] for paper in read_papers(tmp_path)] == ["a.md", "two.txt"]


def test_atom_oai_pmh_and_a_deletion_give_the_same_id(samples):
    oai = list(read_records(samples / "oai.xml"))
    assert oai[2] == Withdrawal(oai[0].id)
    assert [paper.id for paper in read_papers(samples / "atom.xml")] == [oai[0].id, "cs/0101002"]


def test_local_keys_are_not_used_as_ids(read):
    papers = [
        read(name, text % title)[0]
        for title in ("Routing", "Caching")
        for name, text in [("a.bib", "@book{1, title={%s I}}"), ("a.csv", "id,title\n1,%s II\n")]
    ]
    assert len({paper.id for paper in papers}) == 4
    assert {paper.extra["local_id"] for paper in papers} == {"1"}
    assert papers[0].id == read("b.bib", "@book{other, title={Routing I}}")[0].id


def test_field_option_takes_columns_and_paths(read):
    record = {"meta": {"name": TITLE, "by": [{"who": JOERG}]}, "title": "Dr"}
    fields = ("title=meta.name", "authors=meta.by.who")
    assert_papers(read("a.json", json.dumps([record]), field=fields), 1, {"authors": [JOERG]})
    assert_papers(
        read("a.csv", f"Ref;Heading\n7;{TITLE}\n", field=("title=heading", "id=Ref")), 1, {"id": "7"}
    )
    assert_papers(read("a.xml", f"<all><one><name>{TITLE}</name></one></all>", field=("title=name",)), 1, {})


def test_real_exports(data):
    for name, expected in json.loads((data / "formats/expected.json").read_text(encoding="utf-8")).items():
        papers = list(read_papers(data / "formats" / name))
        home_pages = len(re.findall(rb'<www [^>]*key="homepages/', (data / "formats" / name).read_bytes()))
        assert len({paper.id for paper in papers}) == len(papers) == expected["records"] - home_pages, name
        assert " ".join(papers[0].title.split()) == expected["first_title"], name
