"""Writing records back with subjects. Other libraries and programs read the results."""

import io
import json
import re
import shutil
import subprocess

import bibtexparser
import pymarc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paperwire.output.records import iter_subjects
from schemas.errors import InvalidPaperError, PaperwireError
from schemas.event import Category, Dewey, DeweyCandidate, Emerging, Event, Model, Topic
from schemas.formats import read_records
from schemas.formats.rewriting import SegmentedInput, load_record_writer
from schemas.formats.segments import Subject
from schemas.normalisation.options import ReadOptions

CSO_URI = "https://cso.kmi.open.ac.uk/topics/gpus"
MARKUP_NAME = 'R&D <b>, 100% "naïve" {x; $\\_#}} @y{z, 中'


def create_event(*names, dewey_class="006"):
    return Event(
        1,
        "a",
        models=(Model("topics", "t1"), Model("dewey", "d1")),
        topics=[
            Topic(label="gpus", name="GPU", uri=CSO_URI, score=0.5, via=()),
            *(
                Topic(label=name, name=name, uri=f"urn:x:{index}", score=0.4, via=())
                for index, name in enumerate(names)
            ),
        ],
        emerging=[Emerging(label="rag", name="RAG", uri="urn:paperwire:topic:rag", score=0.9, near=())],
        categories=[
            Category("cs.DC", "Distributed, Parallel, and Cluster Computing", "Computer Science", 0.8)
        ],
        dewey=Dewey(dewey_class, [DeweyCandidate("006", 0.7)]),
    )


SUBJECTS = list(iter_subjects(create_event()))
TOPICS = [Subject(name="RAG"), Subject(name="GPU", label="gpus")]


@pytest.fixture(scope="module")
def input_path(tmp_path_factory):
    return tmp_path_factory.mktemp("records") / "input"


@pytest.fixture(scope="module")
def add_subjects(input_path):
    """A function that returns the bytes of a file with the same subjects added to each of its records."""

    def write_back(content, format_name, subjects, **options):
        input_path.write_bytes(content.encode() if isinstance(content, str) else content)
        writer, output = load_record_writer(format_name), b""
        for chunk in SegmentedInput(input_path, ReadOptions(**options), format_name).iter_segment_chunks():
            contents = [
                writer.add_subjects(segment, subjects, chunk.encoding)
                if isinstance(segment.record, dict)
                else segment.content
                for segment in chunk.segments
            ]
            output += chunk.encode_contents(contents)
        return output

    return write_back


def create_marc_record(*fields, title="Rendering"):
    record = pymarc.Record(leader="00000nam a2200000 i 4500", force_utf8=True)
    record.add_field(pymarc.Field("001", data="1"))
    for tag, *subfields in sorted([("245", ("a", title)), *fields]):
        record.add_field(
            pymarc.Field(tag, pymarc.Indicators("0", "0"), [pymarc.Subfield(*pair) for pair in subfields])
        )
    return record


def encode_marc(record, format_name):
    return record.as_marc() if format_name == "marc" else pymarc.record_to_xml(record, namespace=True)


def decode_marc(content, format_name):
    return (
        pymarc.Record(content) if format_name == "marc" else pymarc.parse_xml_to_array(io.BytesIO(content))[0]
    )


def run_program(*command, stdin):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("keywords = {art}", "keywords = {art, RAG, GPU}"),
        ('KEYWORDS = "art; craft;"', 'KEYWORDS = "art; craft; RAG; GPU;"'),
        ("keywords = {}", "keywords = {RAG, GPU}"),
        ("keywords = shared", "keywords = shared # {, RAG, GPU}"),
        ("year = 2020", "year = 2020,\n  keywords = {RAG, GPU}"),
    ],
)
def test_bibtex_keywords_are_extended_in_their_own_style(field, expected, add_subjects):
    template = (
        '% Notes\n@string{shared = "art"}\n@Book{a,\n  title = {Rendering},\n  FIELD,\n} trailing text\n'
    )
    output = add_subjects(template.replace("FIELD", field), "bibtex", TOPICS)
    assert output.decode() == template.replace("FIELD", f"{expected},\n  paperwire_keywords = {{RAG, GPU}}")


@pytest.mark.parametrize(
    ("format_name", "content"),
    [
        ("bibtex", "@book{a, title={Rendering}, keywords={GPUs, {R}ag}}"),
        ("bibtex", "@book{a, title={Rendering}, keywords={RAG}, paperwire_keywords={RAG, GPU}}"),
        ("ris", "TY  - BOOK\nTI  - Rendering\nKW  - gpu; rag\nER  - \n"),
        ("ris", "TY  - BOOK\nTI  - Rendering\nN1  - Keywords added by paperwire: RAG; GPU\nER  - \n"),
    ],
)
def test_keyword_that_a_person_added_or_removed_is_not_added(format_name, content, add_subjects):
    assert add_subjects(content, format_name, TOPICS).decode() == content


@pytest.mark.parametrize("ending", ["ER  - \r\n", "\r\nTY  - BOOK\r\n"])
def test_ris_keywords_follow_the_last_field(ending, add_subjects):
    start = "TY  - BOOK\r\nTI  - Rendering\r\nZZ  - unknown \r\n"
    added = "KW  - RAG\r\nKW  - GPU\r\nN1  - Keywords added by paperwire: RAG; GPU\r\n"
    assert add_subjects(start + ending, "ris", TOPICS).decode() == start + added + ending


def test_pandoc_reads_the_keywords(add_subjects):
    output = add_subjects("@book{a, title={Rendering}}", "bibtex", [*TOPICS, Subject(name="R&D 100% C#")])
    (item,) = json.loads(run_program("pandoc", "-f", "bibtex", "-t", "csljson", stdin=output))
    assert item["title"] == "Rendering"
    assert sorted(item["keyword"].split(", ")) == ["GPU", "R&D 100% C#", "RAG"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encoding_of_the_file_is_kept(encoding, add_subjects):
    text = "@book{a, title={Café}, keywords={art}}"
    output = add_subjects(text.encode(encoding), "bibtex", [Subject(name="Erdős")], input_encoding=encoding)
    name = r"Erd{\H{o}}s" if encoding == "cp1252" else "Erdős"
    assert output == text.replace("art}", f"art, {name}}}, paperwire_keywords = {{{name}}}").encode(encoding)


@pytest.mark.parametrize("format_name", ["marc", "xml"])
def test_marc_gets_linked_subject_and_provenance_fields(format_name, add_subjects):
    record = create_marc_record(
        ("650", ("8", "2\\u"), ("a", "Art.")), ("700", ("a", "Ames")), ("999", ("a", "x"))
    )
    output = add_subjects(encode_marc(record, format_name), format_name, SUBJECTS)
    lines = [re.sub(r"\$d20\d{6}$", "$dDATE", str(field)) for field in decode_marc(output, format_name)]
    assert lines == [
        "=001  1",
        r"=072  \7$85\p$acs.DC$2local",
        r"=082  04$86\p$a006$223",
        "=245  00$aRendering",
        r"=650  00$82\u$aArt.",
        r"=650  \7$83\p$aRAG$2local$0urn:paperwire:topic:rag",
        rf"=650  \7$84\p$aGPU$2cso$0{CSO_URI}",
        "=700  00$aAmes",
        r"=883  0\$83\p$apaperwire t1$c0.9$dDATE",
        r"=883  0\$84\p$apaperwire t1$c0.5$dDATE",
        r"=883  0\$85\p$apaperwire$c0.8$dDATE",
        r"=883  0\$86\p$apaperwire d1$c0.7$dDATE",
        "=999  00$ax",
    ]


@pytest.mark.parametrize(("format_name", "yaz_format"), [("marc", "marc"), ("xml", "marcxml")])
def test_yaz_reads_the_subjects(format_name, yaz_format, add_subjects):
    output = add_subjects(
        encode_marc(create_marc_record(), format_name), format_name, [Subject(name=MARKUP_NAME)]
    )
    dump = run_program("yaz-marcdump", "-i", yaz_format, "/dev/stdin", stdin=output)
    assert f"650  7 $8 1\\p $a {MARKUP_NAME} $2 local\n" in dump


def test_marc8_record_stays_marc8(add_subjects):
    content = create_marc_record(title="Caf??").as_marc().replace(b"??", b"\xe2e").replace(b"nam a", b"nam  ")
    subjects = [Subject(name="naïve Bayes"), Subject(name="λ-calculus")]
    output = add_subjects(content, "marc", subjects)
    record = pymarc.Record(output)
    assert record["245"]["a"] == "Café"
    assert [field["a"] for field in record.get_fields("650")] == ["naïve Bayes", "&#x03BB;-calculus"]
    assert add_subjects(output, "marc", subjects) == output


def test_marc_subjects_from_people_are_not_duplicated(add_subjects):
    fields = [("072", ("a", "cs.DC")), ("082", ("a", "776")), ("650", ("a", "Rag.")), ("650", ("0", CSO_URI))]
    content = create_marc_record(*fields).as_marc()
    assert add_subjects(content, "marc", SUBJECTS) == content


@pytest.mark.parametrize("dewey_class", [None, "0", "00"])
def test_only_a_three_digit_dewey_class_is_a_subject(dewey_class):
    assert "dewey" not in [subject.kind for subject in iter_subjects(create_event(dewey_class=dewey_class))]


def test_marc_record_cannot_grow_past_its_length_limit(add_subjects):
    content = create_marc_record(*[("500", ("a", "x" * 9970))] * 10).as_marc()
    with pytest.raises(InvalidPaperError, match="99,999 bytes"):
        add_subjects(content, "marc", SUBJECTS)


def test_marcxml_keeps_its_envelope_prefix_and_indentation(add_subjects):
    record = """<record><header/><metadata><m:record>
      <m:datafield ind1="0" ind2="0" tag='245'>
        <m:subfield code="a"><![CDATA[</m:record>]]></m:subfield>
      </m:datafield>ADDED
      <!-- </m:datafield></m:record> -->
    </m:record></metadata></record>"""
    document = f'<OAI-PMH xmlns:m="http://www.loc.gov/MARC21/slim">{record * 600}</OAI-PMH>'
    output = add_subjects(document.replace("ADDED", ""), "xml", [Subject(name="GPU")]).decode()
    field = r'\n      <m:datafield tag="(650|883)"[^>]*>(\n        <m:subfield.*)+\n      </m:datafield>'
    assert re.sub(f"({field}){{2}}", "ADDED", output) == document


@pytest.mark.parametrize(
    ("content", "format_name", "message"),
    [
        ("TY  - BOOK\nTI  - Rendering\nER  - \n", "bibtex", "its format is RIS, not BibTeX"),
        ("<feed><entry><title>Rendering</title></entry></feed>", "xml", "no MARC record"),
    ],
)
def test_input_in_another_format_is_refused(content, format_name, message, add_subjects):
    with pytest.raises(PaperwireError, match=message):
        add_subjects(content, format_name, TOPICS)


names = st.lists(st.text(max_size=12) | st.sampled_from([MARKUP_NAME, "a\x1e\x1d\nER  - "]), max_size=3)
values = st.text("ab é,;@=#%()\n", max_size=20)
newlines = st.sampled_from(["\n", "\r\n"])


@pytest.fixture(scope="module")
def check_round_trip(add_subjects, input_path):
    """A function that adds subjects, checks what holds for every format, and returns the output."""

    def check(content, format_name, subject_names):
        subjects = list(iter_subjects(create_event(*subject_names)))
        output = add_subjects(content, format_name, subjects, input_encoding="utf-8")
        papers = list(read_records(input_path, ReadOptions(input_encoding="utf-8")))
        assert add_subjects(output, format_name, subjects, input_encoding="utf-8") == output
        assert list(read_records(input_path, ReadOptions(input_encoding="utf-8"))) == papers
        return output

    return check


@settings(max_examples=60)
@given(
    fields=st.dictionaries(st.sampled_from(["abstract", "keywords", "x-note"]), values),
    subject_names=names,
    newline=newlines,
    ending=st.sampled_from(["}", ",\n}"]),
)
def test_removing_added_subjects_restores_bibtex(fields, subject_names, newline, ending, check_round_trip):
    body = "".join(f",\n\t{name} = {{{value}}}" for name, value in fields.items())
    text = f"% header\n@book{{a,\n\ttitle = {{Rendering}}{body}{ending}\n@comment{{end}}".replace(
        "\n", newline
    )
    output = check_round_trip(text, "bibtex", subject_names).decode()

    (entry,) = bibtexparser.parse_string(output).entries
    added = entry["paperwire_keywords"]
    assert added.startswith("RAG, GPU")
    restored = output.replace(f",{newline}\tpaperwire_keywords = {{{added}}}", "")
    if "keywords" not in fields:
        restored = restored.replace(f",{newline}\tkeywords = {{{added}}}", "")
    else:
        own_keywords = fields["keywords"].replace("\n", newline)
        assert entry["keywords"].startswith(own_keywords.rstrip())
        restored = restored.replace(entry["keywords"], own_keywords)
    assert restored == text


@settings(max_examples=60)
@given(
    fields=st.dictionaries(st.sampled_from(["AB", "KW", "N1", "ZZ"]), values),
    subject_names=names,
    newline=newlines,
)
def test_removing_added_subjects_restores_ris(fields, subject_names, newline, check_round_trip):
    body = "".join(f"{tag}  - {value}\n" for tag, value in fields.items())
    text = f"Provider: x\nTY  - BOOK\nTI  - Rendering\n{body}ER  - \n\n".replace("\n", newline)
    output = check_round_trip(text, "ris", subject_names).decode()
    restored = re.sub("KW  - RAG\r?\n(KW  - .*\n)+N1  - Keywords added by paperwire: .*\n", "", output)
    assert (restored, output.count("ER  - " + newline + newline)) == (text, 1)
    assert restored != output


@settings(max_examples=60)
@given(
    fields=st.lists(
        st.tuples(
            st.sampled_from(["020", "082", "520", "650", "880", "CAT"]), st.tuples(st.just("a"), values)
        ),
        max_size=5,
    ),
    subject_names=names,
    format_name=st.sampled_from(["marc", "xml"]),
)
def test_removing_added_subjects_restores_marc(fields, subject_names, format_name, check_round_trip):
    content = encode_marc(create_marc_record(*fields), format_name)
    record = decode_marc(check_round_trip(content, format_name, subject_names), format_name)
    headings = [field["a"] for field in record.get_fields("650") if field.get("8")]
    assert headings[:2] == ["RAG", "GPU"]
    record.fields = [field for field in record.fields if field.control_field or not field.get("8")]
    assert encode_marc(record, format_name) == content
