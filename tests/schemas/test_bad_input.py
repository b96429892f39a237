"""Invalid records and files, and the size limits."""

import gzip
import json

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from schemas.codec import ENCODERS
from schemas.errors import InvalidPaperError, PaperwireError
from schemas.formats import read_papers
from schemas.limits import MAX_BYTES, MAX_DEPTH, MAX_ID_LENGTH
from schemas.normalisation.normaliser import to_paper
from schemas.normalisation.options import ReadOptions
from schemas.normalisation.record_decoder import RecordDecoder
from schemas.paper import Paper

DECODER = RecordDecoder(ReadOptions())
VALID = b'{"title": "Routing"}'
encode_msgpack = msgspec.msgpack.encode


def encode_with_extra(value):
    return b'{"title": "Routing", "x": %s}' % value


INVALID_JSON = {
    "truncated": (b'{"title": "Rou', "undecodable"),
    "a number": (b"7", "wrong_type"),
    "a title that is a number": (b'{"title": 7}', "wrong_type"),
    "keywords in an object": (b'{"title": "A", "keywords": {"a": 1}}', "wrong_type"),
    "blank text": (b'{"title": " ", "keywords": [" "]}', "no_text"),
    "not UTF-8": (b'{"title": "caf\xe9"}', "invalid_text"),
    "a lone surrogate": (b'{"title": "a\\ud800"}', "invalid_text"),
    "a lone surrogate in a name": (b'{"title": "a", "\\udc00": 1}', "invalid_text"),
    "nested past the limit": (encode_with_extra(b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1)), "too_deep"),
    "nested past the stack": (encode_with_extra(b"[" * 100_000 + b"]" * 100_000), "too_deep"),
    "a long number": (encode_with_extra(b"9" * 30), "unencodable"),
    "infinity": (encode_with_extra(b"1e999"), "unencodable"),
    "too large": (encode_with_extra(b'"%s"' % (b"x" * MAX_BYTES)), "too_large"),
    "a long id": (b'{"title": "A", "id": "%s"}' % (b"x" * (MAX_ID_LENGTH + 1)), "too_large"),
    "an inverted index that expands": (
        json.dumps({"id": "W", "abstract_inverted_index": {"x" * 10**5: list(range(10**5))}}).encode(),
        "too_large",
    ),
}
INVALID_BINARY = {
    "binary data": (encode_msgpack({"title": "A", "x": b"\0"}), "unencodable"),
    "an extension": (encode_msgpack({"title": "A", "x": msgspec.msgpack.Ext(5, b"")}), "unencodable"),
    "truncated MessagePack": (encode_msgpack({"title": "Routing"})[:-2], "undecodable"),
    "Avro": (b"\0\0\0\0\x07abc", "undecodable"),
    "empty": (b"", "undecodable"),
}


@pytest.mark.parametrize("case", INVALID_JSON | INVALID_BINARY)
def test_invalid_value_raises_with_its_reason(case):
    value, reason = (INVALID_JSON | INVALID_BINARY)[case]
    with pytest.raises(InvalidPaperError) as error:
        DECODER.normalise_record(None, value)
    assert error.value.reason == reason
    assert error.value.detail.encode()


@pytest.mark.parametrize("case", INVALID_JSON)
def test_invalid_line_does_not_affect_other_lines(read, case):
    value, reason = INVALID_JSON[case]
    before, rejected, after = read("a.jsonl", b"\n".join([VALID, b"", value, VALID]))
    assert (rejected.reason, rejected.place[-15:]) == (reason, "a.jsonl, line 3")
    assert before.title == after.title == "Routing"


def test_records_at_the_limits_are_accepted():
    assert DECODER.normalise_record(None, encode_with_extra(b"[" * MAX_DEPTH + b"]" * MAX_DEPTH)).extra
    assert DECODER.normalise_record(None, encode_with_extra(b'"%s"' % (b"x" * (MAX_BYTES - 100)))).extra


def test_key_is_the_id_of_a_paper_without_one():
    assert DECODER.normalise_record(b"k", VALID).id == "k"


@pytest.mark.parametrize(("id_from", "expected"), [("key", "k"), ("paper", "p")])
def test_id_from_resolves_a_mismatch(id_from, expected):
    decoder = RecordDecoder(ReadOptions(), id_from)
    assert decoder.normalise_record(b"k", b'{"id": "p", "title": "Routing"}').id == expected


@pytest.mark.parametrize(("key", "message"), [(b"k", "--id-from"), (b"\xff", "not UTF-8")])
def test_mismatched_or_binary_key_is_rejected(key, message):
    with pytest.raises(InvalidPaperError, match=message):
        DECODER.normalise_record(key, b'{"id": "p", "title": "Routing"}')


def test_tombstone_without_a_key_is_rejected():
    with pytest.raises(InvalidPaperError, match="no key"):
        DECODER.get_withdrawn_id(None)


NAMES = st.sampled_from([
    *Paper.__struct_fields__, "author", "issued", "type", "DOI", "date-parts", "paperId", "authorships",
    "name", "abstract_inverted_index", "authors_parsed", "message", "message-type", "schema", "topics",
    "paper", "TI", "PT",
])  # fmt: skip
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=300, suppress_health_check=[HealthCheck.too_slow])
@given(st.dictionaries(NAMES, VALUES, max_size=6))
def test_any_record_is_rejected_or_round_trips_in_both_encodings(record):
    try:
        paper = DECODER.normalise_record(None, json.dumps({"title": "Routing"} | record).encode())
    except InvalidPaperError:
        return
    assert msgspec.json.decode(ENCODERS["json"](paper), type=Paper) == paper
    assert msgspec.msgpack.decode(ENCODERS["msgpack"](paper), type=Paper) == paper


def test_dataframe_with_missing_and_numpy_values():
    frame = pd.DataFrame({
        "id": [7, None], "title": ["Routing", np.nan], "abstract": [pd.NA, "Nodes sleep."],
        "keywords": [np.array(["a", "b"]), np.nan], "published": pd.to_datetime(["2021-03-24", None]),
        "rank": [np.float32(0.5), np.nan],
    })  # fmt: skip
    first, second = map(to_paper, frame.to_dict("records"))
    assert first == Paper("7", "Routing", keywords=["a", "b"], published="2021-03-24", extra={"rank": 0.5})
    assert second == Paper(second.id, abstract="Nodes sleep.")
    assert to_paper({"id": np.int64(7), "title": np.str_("Routing")}) == Paper("7", "Routing")


@pytest.mark.parametrize(
    ("record", "reason"), [({"title": "a\ud800"}, "invalid_text"), ({"title": "x" * MAX_BYTES}, "too_large")]
)
def test_limits_apply_to_python_callers(record, reason):
    with pytest.raises(InvalidPaperError) as error:
        to_paper(record)
    assert error.value.reason == reason


ENTRY = "<entry><id>urn:%d</id><title>%s</title></entry>\n"


@pytest.mark.parametrize(
    ("name", "text", "location"),
    [
        ("a.bib", "@book{a, title={One}}\n@book{b, title={Two}\n@book{c, title={Three}}\n", "line 2"),
        (
            "a.bib",
            "@book{a, title={One}}\n@book{b, title={Two} year={2020}}\n@book{c, title={Three}}",
            "line 2",
        ),
        (
            "a.ris",
            "TY  - JOUR\nTI  - One\nER  -\nTY  - JOUR\nER  -\nTY  - JOUR\nTI  - Three\nER  -\n",
            "line 4",
        ),
        (
            "a.xml",
            f"<feed>\n{ENTRY % (1, 'One')}{ENTRY % (2, 'a < b')}{ENTRY % (3, 'Three')}</feed>",
            "line 3",
        ),
        ("a.json", '[{"title": "One"}, {"title": 2}, {"title": "Three"}]', "record 2"),
    ],
)
def test_invalid_record_is_located_and_other_records_are_read(read, name, text, location):
    one, rejected, three = read(name, text)
    assert (one.title, three.title) == ("One", "Three")
    assert rejected.place.endswith(f"{name}, {location}")


def test_bare_ampersands_and_html_entities_in_xml(read):
    entries = ENTRY % (1, "R&D") + ENTRY % (2, "<![CDATA[Q&A]]>") + ENTRY % (3, "Caf&eacute; &amp; bar")
    assert [paper.title for paper in read("a.xml", f"<feed>{entries}</feed>")] == ["R&D", "Q&A", "Café & bar"]


@pytest.mark.timeout(60)  # hours, in quadratic time
@pytest.mark.parametrize("field", ["keywords", "authors"])
@pytest.mark.parametrize("unit", ["\\'", "(", "(a", "[", "((a)", "A. ", "a A", "{"])
def test_pathological_list_is_split_in_linear_time(field, unit):
    assert to_paper({"title": "Routing", field: f"['{unit * 100_000}]"}).title
    assert to_paper({"title": "Routing", field: f"x{unit * 100_000}"}).title


def test_json_document_larger_than_the_record_limit(read):
    papers = {f"p{number}": {"title": "Routing", "abstract": "é" * 5000} for number in range(2000)}
    for value in (papers, {"meta": {}, "results": list(papers.values())}):
        records = read("a.json", json.dumps(value))
        assert [record.abstract for record in records] == ["é" * 5000] * 2000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF-1.7", "a PDF"),
        ("a.avro", b"Obj\x01\x04", "Avro"),
        ("a.docx", b"PK\x03\x04", "Word"),
        ("a.xlsx", b"PK\x03\x04", "not a readable workbook"),
        ("a.csv", b"", "empty"),
        ("a.xml", b"<shop><item/></shop>", "<shop>"),
        ("a.yaml", b"a: 1\n", "paperwire reads JSON"),
        ("a.json", b'[{"title": "Rou', "truncated"),
        ("a.json", b'{\n"title": "Routing",\n}', "trailing comma"),
        ("a.json", b'```json\n{\n"title": "Routing"\n}\n```', "at '```json'"),
        ("a.json", b'{"message-type": "work", "Message": {}}', "not null"),
        ("a.json", b'{"a":' * 1_000_000, "deep"),
        ("a.jsonl.gz", gzip.compress(VALID)[:-12], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_is_rejected_with_the_cause(read, name, content, message):
    (rejected,) = read(name, content)
    assert message in rejected.detail


def test_message_that_quotes_an_undecodable_byte_is_valid_unicode(read):
    (rejected,) = read("a.csv", b"\xffwhen,who\n1,2\n", input_encoding="utf-8")
    assert "holds: ?when" in rejected.detail


def test_xml_loads_no_external_entity_and_limits_expansion(read, tmp_path):
    (tmp_path / "outside.txt").write_text("leaked")
    (tmp_path / "outside.dtd").write_text('<!ENTITY out "leaked">')
    nested_entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for doctype in (
        f'[<!ENTITY out SYSTEM "{(tmp_path / "outside.txt").as_uri()}">]',
        f'SYSTEM "{(tmp_path / "outside.dtd").as_uri()}"',
        f'[<!ENTITY e0 "leaked">{nested_entities}<!ENTITY out "&e9;">]',
    ):
        records = read("a.xml", f"<!DOCTYPE feed {doctype}><feed>{ENTRY % (1, 'A &out;')}</feed>")
        assert records
        assert "leaked" not in repr(records)


def test_read_papers_raises_after_the_last_valid_paper(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([VALID, b"{}", VALID]))
    papers = []
    with pytest.raises(PaperwireError, match="line 2"):
        papers.extend(read_papers(tmp_path / "a.jsonl"))
    assert len(papers) == 2
