"""Annif's corpus formats."""

import gzip
import json

import pytest

import paperwire

BOG, DRAINAGE = "http://example.org/v/1", "http://example.org/v/2"
EXPECTED = [('Drainage of a "peat" bog, revisited', [BOG, DRAINAGE]), ("Ditches", [DRAINAGE])]
SHORT_TEXTS = f'Drainage of a "peat" bog, revisited\t<{BOG}> <{DRAINAGE}>\r\nDitches\t<{DRAINAGE}>\r\n'


def read_texts_and_subjects(path):
    return [(paper.title or paper.abstract, paper.subjects) for paper in paperwire.read(path)]


def encode_json_lines(build_fields):
    return "".join(
        json.dumps({**build_fields(text), "subjects": [{"uri": uri} for uri in uris]}) + "\n"
        for text, uris in EXPECTED
    )


@pytest.mark.parametrize(
    "name, content",
    [
        ("corpus.tsv", SHORT_TEXTS),
        ("corpus.tsv.gz", SHORT_TEXTS),
        ("corpus.tsv", SHORT_TEXTS.replace("<", "").replace(">", "")),
        (
            "corpus.csv",
            "document_id,text,subject_uris\n"
            f'1,"Drainage of a ""peat"" bog, revisited",<{BOG}> {DRAINAGE}\n2,Ditches,{DRAINAGE}\n',
        ),
        ("corpus.jsonl", encode_json_lines(lambda text: {"text": text})),
        ("corpus.jsonl", encode_json_lines(lambda text: {"document_id": text[:2], "text": text})),
        ("corpus.jsonl", encode_json_lines(lambda text: {"metadata": {"title": text}})),
    ],
)
def test_short_text_corpus(tmp_path, name, content):
    (tmp_path / name).write_bytes(gzip.compress(content.encode()) if ".gz" in name else content.encode())
    assert read_texts_and_subjects(tmp_path / name) == EXPECTED


def test_table_whose_last_column_has_urls_is_not_an_annif_corpus(tmp_path):
    (tmp_path / "papers.tsv").write_text("title\turl\nDitches\thttps://example.org/1\n")
    assert read_texts_and_subjects(tmp_path / "papers.tsv") == [("Ditches", [])]


def test_directory_of_texts_with_subject_files(tmp_path):
    files = {
        "a.txt": "Drainage of a bog",
        "a.tsv": f"<{BOG}>\tpeat bog\n<{DRAINAGE}>\tdrainage\n",
        "b.txt": "Ditches",
        "b.key": "drainage\nChild, Preschool\n",
        "c.txt": "Not indexed",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert read_texts_and_subjects(tmp_path) == [
        ("Drainage of a bog", [BOG, DRAINAGE]),
        ("Ditches", ["drainage", "Child, Preschool"]),
        ("Not indexed", []),
    ]
