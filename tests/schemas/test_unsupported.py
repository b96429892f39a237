"""Formats without a reader are refused by name, and similar supported input is not."""

import json

import pytest

from schemas.paper import Paper

DOAJ_RESPONSE = json.dumps({"results": [{"id": "1", "bibjson": {"title": "Routing", "abstract": "Text."}}]})
UNSUPPORTED = [
    ("a.json", DOAJ_RESPONSE, "DOAJ"),
    ("a.json", json.dumps({"search-results": {"entry": [{"dc:title": "Routing"}]}}), "Scopus"),
    ("a.json", json.dumps({"result": {"hits": {"hit": [{"@score": "1", "info": {"title": "A"}}]}}}), "DBLP"),
    ("a.jsonl", '{"leader": "00000nam", "fields": []}\n' * 2, "MARC-in-JSON"),
    ("a.ipynb", json.dumps({"cells": [], "nbformat": 4}, indent=1), "Jupyter"),
    ("a.xml", "<ONIXMessage><Product><Title>Routing</Title></Product></ONIXMessage>", "ONIX"),
    ("a.xml", "<article xmlns='http://docbook.org/ns/docbook'><title>Routing</title></article>", "DocBook"),
    (
        "a.xml",
        "<doi_batch><journal_article><titles><title>A</title></titles></journal_article></doi_batch>",
        "Crossref",
    ),
    ("a.xml", "<collection><document><passage><infon/></passage></document></collection>", "BioC"),
    ("a.mrk", "=LDR  00000nam\n=245  00$aRouting\n", "MarcEdit"),
    ("a.txt", "{Reference Type}: Journal Article\n{Title}: Routing\n", "NoteExpress"),
    (
        "a.txt",
        "1. Mail. 2021;4:1.\n\nRouting.\n\nPMID: 1\n\n2. Mail. 2021;4:2.\n\nCaching.\n\nPMID: 2\n",
        "PubMed",
    ),
    ("a.txt", "Title: Routing\nAuthor: Ada Ames\n\nTitle: Caching\nAuthor: Bo Berg\n", "Title, Author"),
    ("a.txt", "TI: Routing\nAU: Ada Ames\n\nTI: Caching\nAU: Bo Berg\n", "TI, AU"),
    ("a.txt", "%T Routing\n%A Ada Ames\n\n%T Caching\n%A Bo Berg\n", "%T, %A"),
    (
        "a.txt",
        "TITLE\n  Routing\nABSTRACT\n  One.\n\nTITLE\n  Caching\nABSTRACT\n  Two.\n",
        "TITLE, ABSTRACT",
    ),
]


@pytest.mark.parametrize(("name", "content", "message"), UNSUPPORTED, ids=[case[2] for case in UNSUPPORTED])
def test_unsupported_format_is_refused_by_name(read, name, content, message):
    (rejected,) = read(name, content)
    assert rejected.reason == "unknown_format"
    assert message in rejected.detail


def test_field_option_reads_an_unsupported_format(read):
    (paper,) = read("a.json", DOAJ_RESPONSE, field=("title=bibjson.title", "abstract=bibjson.abstract"))
    assert (paper.title, paper.abstract) == ("Routing", "Text.")


@pytest.mark.parametrize(
    "text",
    [
        "Title: Routing\nAuthor: Ada Ames\nAbstract: Nodes sleep.\n",
        "An interview\n\nAda: Why?\nBo: Because.\nAda: How?\nBo: So.\n",
        "Routing\n\nAbstract\nAI is used.\nML helps.\nAI is fast.\nML is too.\nNote: one\nNote: two\n",
    ],
)
def test_prose_with_labels_is_one_paper(read, text):
    assert [type(record) for record in read("a.txt", text)] == [Paper]
