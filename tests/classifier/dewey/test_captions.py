import pytest

from classifier.dewey.captions import read_captions
from classifier.pipeline import Pipeline
from schemas.errors import PaperwireError
from tests.classifier.dewey.records import generate_records
from tests.classifier.linear.cli import run_command, write_records

# Model-written, and not the published captions.
CAPTIONS = {"005": "Programs, data", "51": "Sums and shapes", "638": "Keeping of bees; Silkworms"}
CLEAN = 'notation,caption\n005,"Programs, data"\n51,Sums and shapes\n638,Keeping of bees; Silkworms\n'


@pytest.fixture
def captions(tmp_path):
    (tmp_path / "captions.csv").write_text(CLEAN)
    return tmp_path / "captions.csv"


def predict_classes(*papers, **options):
    return [event.to_dict()["dewey"] for event in Pipeline(**options).enrich(papers)]


def test_captions_are_shown_only_when_supplied(dewey_model, captions):
    papers = {"title": "firewall cipher"}, {"title": "theorem proof"}
    section, division = predict_classes(*papers, model=[dewey_model], captions=captions)
    assert section["caption"] == section["candidates"][0]["caption"] == "Programs, data"
    assert division["caption"] == "Sums and shapes"
    assert "caption" not in division["candidates"][0]
    assert "caption" not in str(predict_classes(*papers, model=[dewey_model]))


def test_a_caption_proposes_a_section_that_had_no_records(dewey_model, captions):
    titles = ("Bee keeping today", "The silkworm", "Keeping time")
    papers = [{"title": title} for title in titles]
    both, other_name, half = predict_classes(*papers, model=[dewey_model], captions=captions)
    assert both["candidates"][0]["notation"] == other_name["candidates"][0]["notation"] == "638"
    assert both["class"] is None
    assert "638" not in str(half)


def test_captions_can_be_stored_in_a_trained_model(tmp_path, captions):
    records = write_records(tmp_path / "in.jsonl", generate_records(200))
    run_command("train", "dewey", records, "-o", tmp_path / "model", "--captions", captions)
    [dewey] = predict_classes({"title": "firewall cipher"}, model=[tmp_path / "model"])
    assert dewey["candidates"][0]["caption"] == "Programs, data"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.partition("\n")[2],
        'Ours\n\nCaption;DDC\nPrograms, data;005\n;\nSums and shapes;51\n"Keeping of bees; Silkworms";638\n',
        "005\tPrograms, data\r\n005.8\tLocks\r\n51\tSums and shapes\r\n638\tKeeping of bees; Silkworms\r\n",
    ],
)
def test_table_layouts_give_the_same_captions(captions, text):
    captions.write_text(text)
    assert read_captions(captions) == CAPTIONS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("notation,caption\n", "holds no captions"),
        ("005 Programs, data\n51 Sums\n", "Give it two columns"),
        ("5,Programs\n510,Sums\n", "leading zeros"),
        ("005,Programs\nfive,Sums\n", "row 2: 'five' is not a Dewey number"),
        ("005,Programs\n005,Sums\n", "already has another caption"),
    ],
)
def test_ambiguous_tables_are_rejected(captions, text, message):
    captions.write_text(text)
    with pytest.raises(PaperwireError, match=message):
        read_captions(captions)
