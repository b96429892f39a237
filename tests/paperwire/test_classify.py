"""`paperwire classify`, through real files and pipes."""

import bz2
import csv
import gzip
import json
import lzma
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import sys
from compression import zstd
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pymarc
import pytest

import paperwire
from paperwire.output.writer import open_event_writer
from tests.support.kafka import wait_until

COMMAND = [sys.executable, "-m", "paperwire", "classify"]
SAMPLES = Path(__file__).parents[1] / "schemas" / "samples"
PAPERS = [
    {"id": "a", "title": "Convolutional neural networks for image classification"},
    {"id": "b", "title": "Routing protocols for wireless sensor networks"},
]


def classify(*arguments, stdin=b"", expected_status=0):
    process = subprocess.run([*COMMAND, *arguments], input=stdin, capture_output=True)
    assert process.returncode == expected_status, process.stderr.decode()
    return process


def encode_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def decode_events(output):
    return list(map(json.loads, output.splitlines()))


@pytest.fixture(scope="module")
def pipeline():
    return paperwire.Pipeline()


def test_compressed_stdin_gives_the_pipelines_events(pipeline):
    process = classify(stdin=gzip.compress(encode_lines(PAPERS)))
    assert decode_events(process.stdout) == [event.to_dict() for event in pipeline.enrich(PAPERS)]
    assert process.stderr == b""


def test_enrich_accepts_the_records_of_a_data_frame(pipeline):
    frame = pd.DataFrame({"id": [1, 2], "title": [PAPERS[0]["title"], None], "abstract": [float("nan")] * 2})
    event, rejected = pipeline.enrich(frame.to_dict("records"))
    assert (event.id, rejected.reason) == ("1", "no_text")
    assert event.topics == pipeline.enrich(PAPERS)[0].topics


def test_latex_jats_and_plain_text_get_the_same_topics(pipeline, tmp_path):
    (tmp_path / "a.bib").write_text(r"""@article{a, title = {Na{\"\i}ve {B}ayes \& $k$-means clustering},
        abstract = {We compare \emph{support vector} machines with {N}eural net-
        works for text classification. \copyright{} 2020 Association for Computing Machinery.}}""")
    crossref = {
        "DOI": "10.5555/a",
        "title": ["Na&iuml;ve Bayes &amp; <i>k</i>-means clustering"],
        "abstract": "<jats:title>Abstract</jats:title><jats:p>We compare <jats:italic>support vector"
        "</jats:italic> machines with Neural networks for text classiﬁcation.</jats:p>",
    }
    plain = {
        "title": "Naïve Bayes & k-means clustering",
        "abstract": "We compare support vector machines with Neural networks for text classification.",
    }
    (tmp_path / "b.jsonl").write_bytes(encode_lines([crossref, plain]))
    first, second, third = pipeline.enrich(paperwire.read(tmp_path))
    assert first.topics == second.topics == third.topics != []


def test_rejected_records_are_counted_and_the_others_written(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(encode_lines([PAPERS[0], {"id": "c"}, PAPERS[1]]))
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.7")
    report = classify(tmp_path, "-o", tmp_path / "out.json.gz", expected_status=1).stderr.decode()
    written = json.loads(gzip.decompress((tmp_path / "out.json.gz").read_bytes()))
    assert [event["id"] for event in written] == ["a", "b"]
    assert "in.jsonl, line 2 (c): the paper has no title" in report
    assert report.endswith("2 papers read; 1 record and 1 file could not be.\n")


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_output_is_compressed_as_its_name_says(tmp_path, suffix, codec):
    output_path = tmp_path / f"out.csv.{suffix}"
    with open_event_writer(output_path) as writer:
        writer.write([])
    assert codec.decompress(output_path.read_bytes()).decode("utf-8-sig").startswith("id,title,")


def test_existing_output_survives_a_truncated_input(tmp_path):
    input_path, output_path = tmp_path / "in.json", tmp_path / "out.jsonl"
    input_path.write_text(json.dumps(PAPERS)[:-9])
    output_path.write_text("earlier results")
    assert b"is left as it was" in classify(input_path, "-o", output_path, expected_status=1).stderr
    assert b"is an input" in classify(output_path, "-o", output_path, expected_status=1).stderr
    assert output_path.read_text() == "earlier results"
    assert sorted(tmp_path.iterdir()) == [input_path, output_path]


def test_csv_has_the_users_id_and_no_formula(tmp_path):
    source = f"id,title\n=1+1,{PAPERS[0]['title']}\n7,@zzz\n".encode()
    classify("-o", tmp_path / "out.csv", stdin=source)
    first, second = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (first["id"], second["id"], second["title"]) == ("'=1+1", "7", "'@zzz")
    long = list(csv.DictReader(classify("--long", stdin=source).stdout.decode("utf-8-sig").splitlines()))
    assert [row["uri"] for row in long] == [*first["all_topic_uris"].split("; "), ""]
    assert [row["name"] for row in long] == [*first["all_topics"].split("; "), ""]


def test_about_matches_descendants_of_a_topic():
    papers = [{"id": "a", "title": "Support vector machines"}, {"id": "b", "title": "Optical fibers"}]
    process = classify("--about", "machine learning", stdin=encode_lines(papers))
    assert [event["id"] for event in decode_events(process.stdout)] == ["a"]


def test_min_impact_loads_the_model_and_keeps_the_paper_with_more_impact():
    impacts = [event.impact for event in paperwire.Pipeline(model="impact").enrich(PAPERS)]
    max_probability = max(impact.probability for impact in impacts)
    events = decode_events(classify("--min-impact", str(max_probability), stdin=encode_lines(PAPERS)).stdout)
    assert [event["impact"]["probability"] for event in events] == [max_probability]


def test_worker_count_does_not_change_the_output(tmp_path):
    papers = [
        PAPERS[index % 2] | {"id": str(index), "abstract": "We sort graphs. " * 40} for index in range(3_000)
    ]
    papers[2_000] = {}
    (tmp_path / "in.jsonl").write_bytes(encode_lines(papers))
    serial, parallel = (
        classify(tmp_path / "in.jsonl", "--workers", count, expected_status=1) for count in "12"
    )
    assert (serial.stdout, serial.stderr) == (parallel.stdout, parallel.stderr)
    assert b"line 2001" in parallel.stderr


def test_closed_pipe_exits_without_an_error(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(encode_lines(PAPERS * 2000))
    command = [*COMMAND, tmp_path / "in.jsonl", "--workers", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def classify_in_terminal(*arguments):
    master, slave = pty.openpty()
    output = b""
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "140"}
    with subprocess.Popen([*COMMAND, *arguments], stdin=slave, stdout=slave, stderr=slave, env=environment):
        os.close(slave)
        with suppress(OSError):  # Linux raises EIO when the slave is closed
            while block := os.read(master, 4096):
                output += block
    os.close(master)
    return output.decode()


def test_terminal_table_does_not_interpret_markup_or_escape_sequences():
    output = classify_in_terminal("--text", "[red]Wireless sensor networks \x1b]0;title\x07")
    assert re.search(r"\[red\]Wireless sensor networks.*wireless sensor network", output, re.IGNORECASE)
    assert "\x1b]" not in output
    assert "\x07" not in output


def test_terminal_gets_progress_and_a_count(tmp_path):
    output = classify_in_terminal(SAMPLES / "table.csv", "-o", tmp_path / "out.jsonl")
    assert "━" in output
    assert "Classified 3 papers" in output


def test_library_is_updated_in_place_and_keeps_unreadable_entries(tmp_path):
    library = tmp_path / "library.bib"
    unreadable = "@misc{empty, year = 2020}\n@misc{unclosed, title = {Robots\n"
    library.write_text(
        unreadable + "".join(f"@misc{{{index}, title = {{{PAPERS[1]['title']}}}}}\n" for index in range(600))
    )
    report = classify(library, "-o", library, "--workers", "2", expected_status=1).stderr.decode()
    updated_text = library.read_text()
    assert "added subjects to 600 records" in report
    assert updated_text.startswith(unreadable)
    assert len(re.findall(r" keywords = {[^}]*wireless sensor network", updated_text, re.IGNORECASE)) == 600
    classify(library, "-o", library, expected_status=1)
    assert library.read_text() == updated_text
    assert list(tmp_path.iterdir()) == [library]


def test_filter_selects_marc_records(tmp_path):
    with (tmp_path / "in.mrc").open("wb") as file:
        for paper in PAPERS:
            field = pymarc.Field("245", pymarc.Indicators("0", "0"), [pymarc.Subfield("a", paper["title"])])
            file.write(pymarc.Record(fields=[field]).as_marc())
    topics = ["--about-all", "routing protocols", "--about-all", "sensor networks"]
    classify(tmp_path / "in.mrc", "-o", tmp_path / "out.mrc", *topics)
    (record,) = pymarc.MARCReader((tmp_path / "out.mrc").read_bytes())
    assert record.title == PAPERS[1]["title"]
    assert len(record.get_fields("650")) == len(record.get_fields("883")) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.bib b.bib -o out.bib", "one input file"),
        ("a.bib -o a.bib --about robots", "would delete records"),
        ("--text robots -o out.bib", "not .bib"),
    ],
)
def test_record_output_that_would_lose_records_is_refused(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.bib", "b.bib"):
        shutil.copy(SAMPLES / "library.bib", name)
    assert message in classify(*arguments.split(), expected_status=1).stderr.decode()
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("signal_number", "worker_count", "expected_status"),
    [(signal.SIGINT, "1", 130), (signal.SIGINT, "2", 130), (signal.SIGTERM, "2", -signal.SIGTERM)],
)
def test_signal_leaves_no_file_and_no_traceback(signal_number, worker_count, expected_status, tmp_path):
    command = [*COMMAND, "-o", tmp_path / "out.jsonl", "--workers", worker_count]
    with (
        subprocess.Popen(["yes", json.dumps(PAPERS[0])], stdout=subprocess.PIPE) as source,
        subprocess.Popen(command, stdin=source.stdout, stderr=subprocess.PIPE, process_group=0) as process,
    ):
        try:
            wait_until(
                lambda: any(path.stat().st_size for path in tmp_path.iterdir()), 200, "the first events"
            )
        finally:
            os.killpg(process.pid, signal_number)
        try:
            stderr = process.communicate(timeout=60)[1]
        finally:
            process.kill()  # its input is endless
        assert (stderr, process.returncode) == (b"", expected_status)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_write_failure_names_the_file_and_leaves_nothing(name, tmp_path):
    process = subprocess.run(
        [*COMMAND, SAMPLES / "table.csv", "-o", tmp_path / name],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert process.stderr == f"paperwire: Cannot write {tmp_path / name}: File too large.\n"
    assert list(tmp_path.iterdir()) == []
