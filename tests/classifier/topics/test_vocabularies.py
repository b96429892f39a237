"""Reading and writing vocabulary files."""

import gzip
import zipfile
from pathlib import Path

import pyoxigraph
import pytest

from classifier.topics.training.concepts import Concept
from classifier.topics.training.vocabularies import read_vocabulary
from schemas.errors import PaperwireError

SAMPLES = Path(__file__).with_name("vocabularies")
SKOS = """
@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix dct: <http://purl.org/dc/terms/> .
:scheme a s:ConceptScheme ; s:prefLabel "The scheme"@en .
:star a s:Concept ; s:prefLabel "Stars"@en-GB, "Sterne"@de ; s:altLabel "Suns"@en ;
    s:narrower :dwarf ; s:broader :dwarf .
:dwarf a s:Concept ; s:prefLabel "White dwarfs" .
:old a s:Concept ; s:prefLabel "Degenerate dwarfs"@en ; owl:deprecated true ; dct:isReplacedBy :dwarf .
:older a s:Concept ; s:prefLabel "Dense stars"@en ; owl:deprecated true ; dct:isReplacedBy :old .
:gone a s:Concept ; s:prefLabel "Aether"@en ; owl:deprecated true .
:planet a s:Concept ; s:prefLabel "Mercury"@en .
:metal a s:Concept ; s:prefLabel "Mercury"@en .
:dark_matter a s:Concept .
"""
TOPIC, SCHEMA = "https://cso.kmi.open.ac.uk/topics/", "http://cso.kmi.open.ac.uk/schema/cso#"
CSO_TRIPLES = [
    (f"<{TOPIC}machine_learning>", f"<{SCHEMA}superTopicOf>", f"<{TOPIC}svm>"),
    (f"<{TOPIC}svm>", f"<{SCHEMA}relatedEquivalent>", f"<{TOPIC}support_vector_machines>"),
    (f"<{TOPIC}svm>", f"<{SCHEMA}preferentialEquivalent>", f"<{TOPIC}support_vector_machines>"),
    (f"<{TOPIC}machine_learning>", "<http://www.w3.org/2002/07/owl#sameAs>", "<http://example.org/ml>"),
    (f"<{TOPIC}machine_learning>", "<http://www.w3.org/2000/01/rdf-schema#label>", '"machine learning"@en'),
]
CSO_CONCEPTS = [
    Concept("machine learning", TOPIC + "machine_learning"),
    Concept(
        "support vector machines",
        TOPIC + "support_vector_machines",
        synonyms=["svm"],
        parents=[TOPIC + "machine_learning"],
    ),
]


def read_text(tmp_path, name, text, encoding="utf-8", language="en"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_vocabulary(tmp_path / name, language)


def index_by_local_name(concepts):
    return {concept.uri.rpartition("/")[2]: concept for concept in concepts}


def get_parent_labels(concepts):
    labels = {concept.uri: concept.label for concept in concepts}
    return {concept.label: [labels[uri] for uri in concept.parents] for concept in concepts}


@pytest.mark.parametrize("name", ["v.ttl", "v.nt.gz", "V.RDF", "v.jsonld"])
def test_skos_is_read_in_each_syntax(tmp_path, name):
    rdf_format = pyoxigraph.RdfFormat.from_extension(name.lower().split(".")[1])
    content = pyoxigraph.serialize(pyoxigraph.parse(SKOS, pyoxigraph.RdfFormat.TURTLE), format=rdf_format)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    concepts = index_by_local_name(read_vocabulary(tmp_path / name))
    assert {name: concept.label for name, concept in concepts.items()} == {
        "star": "Stars",
        "dwarf": "White dwarfs",
        "planet": "Mercury",
        "metal": "Mercury",
        "dark_matter": "dark matter",
    }
    assert concepts["star"].synonyms == ["Suns"]
    assert concepts["dwarf"].synonyms == ["Degenerate dwarfs", "Dense stars"]
    assert concepts["dwarf"].parents == ["http://example.org/star"]
    assert index_by_local_name(read_vocabulary(tmp_path / name, "de"))["star"].label == "Sterne"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_turtle_with_a_byte_order_mark(tmp_path, encoding):
    assert read_text(tmp_path, "a.ttl", SKOS, encoding) == read_text(tmp_path, "b.ttl", SKOS)


def test_rdf_xml_with_a_declared_encoding_and_entities(tmp_path):
    text = """<?xml version="1.0" encoding="ISO-8859-1"?>
    <!DOCTYPE r:RDF [<!ENTITY v "http://example.org/">]>
    <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:s="http://www.w3.org/2004/02/skos/core#">
    <s:Concept r:about="&v;cafe"><s:prefLabel>Cafés</s:prefLabel></s:Concept></r:RDF>"""
    assert read_text(tmp_path, "v.rdf", text, "latin-1") == [Concept("Cafés", "http://example.org/cafe")]


def test_iso_broader_generic_points_at_the_parent():
    concepts = read_vocabulary(SAMPLES / "skos_broader_generic.ttl")
    assert get_parent_labels(concepts) == {"animals": [], "dogs": ["animals"]}


def test_owl_classes_are_concepts_if_there_is_no_skos(tmp_path):
    text = """@prefix r: <http://www.w3.org/2000/01/rdf-schema#> .
    @prefix o: <http://www.w3.org/2002/07/owl#> .
    <urn:a> a o:Class ; r:label "animals" .
    <urn:d> a o:Class ; r:label "dogs" ; r:subClassOf <urn:a>, [a o:Class] ."""
    assert get_parent_labels(read_text(tmp_path, "v.owl", text)) == {"animals": [], "dogs": ["animals"]}


@pytest.mark.parametrize("name", ["CSO.3.4.csv", "CSO.3.4.nt", "CSO.3.4.csv.zip"])
def test_cso_release(tmp_path, name):
    csv_rows = [",".join('"' + term.replace('"', '""') + '"' for term in triple) for triple in CSO_TRIPLES]
    text = "\n".join(csv_rows if ".csv" in name else [" ".join(triple) + " ." for triple in CSO_TRIPLES])
    if name.endswith(".zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(name.removesuffix(".zip"), text + "\n")
    else:
        (tmp_path / name).write_text(text + "\n")
    assert read_vocabulary(tmp_path / name) == CSO_CONCEPTS


def test_cso_release_of_2019(tmp_path):
    text = "machine learning;klink:broaderGeneric;svm\nsvm;klink:primaryLabel;support vector machines\n"
    assert read_text(tmp_path, "cso.csv", text) == CSO_CONCEPTS


def test_cso_3_5_has_all_its_concepts_and_links(data):
    concepts = read_vocabulary(data / "CSO.3.5.nt.zip")
    assert len(concepts) == 11_438
    assert sum(len(concept.parents) for concept in concepts) == 18_658


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("label,synonyms,parents\nCafés,Bistros|Diners,Shops\nShops,,\n", "utf-8"),
        (
            "Our terms\r\n\r\nTerm;Broader;Used for\r\nCafés;shops;Bistros | Diners\r\n;;\r\nShops;;\r\n",
            "cp1252",
        ),
        ("LABEL\tSYNONYMS\tPARENT\nCafés\tBistros; Diners\tShops\n", "utf-16"),
        ("label,synonyms,parents\nCafe\u0301s,Bistros,Shops\nCafés,Diners,\n", "utf-8"),
        ("```\nlabel,synonyms,parents\n---,---,---\nCafés,Bistros|Diners,Shops\nShops,,\n```\n", "utf-8"),
        ("label,synonyms,parents\nCafés,Bistros|Diners,Shops.\nShops,,\n", "utf-8"),
        ("label,synonyms,parents\nCafés,Bistros|Diners,Ｓｈｏｐｓ\nShops,,\n", "utf-8"),
        (
            "id,skos:prefLabel@en,altLabel@en,altLabel@fi,parent id\n1,Cafés,Bistros|Diners,x,2\n2,Shops\n",
            "utf-8",
        ),
        ("level 1,level 2,synonyms\nShops,Cafés,Bistros|Diners\n", "utf-8"),
    ],
)
def test_table_variants_give_the_same_concepts(tmp_path, text, encoding):
    cafes, shops = read_text(tmp_path, "terms.csv", text, encoding)
    assert (cafes.label, cafes.synonyms, cafes.parents) == ("Cafés", ["Bistros", "Diners"], [shops.uri])
    assert shops.label == "Shops"


@pytest.mark.parametrize(
    "language, expected",
    [("en", ["peat bog", "drainage"]), ("fi", ["suo", "ojitus"]), ("sv", ["peat bog", "drainage"])],
)
def test_annif_csv_has_a_label_column_for_each_language(language, expected):
    concepts = read_vocabulary(SAMPLES / "vocab-annif.csv", language)
    assert concepts == [Concept(label, f"http://example.org/v/{n}") for n, label in enumerate(expected, 1)]


def test_annif_tsv_has_no_header(tmp_path):
    text = "<urn:1>\tChild, Preschool\t1.1\n<urn:2>\tname\n<urn:3>\tAged, 80 and over\n"
    assert read_text(tmp_path, "subjects.tsv", text) == [
        Concept("Child, Preschool", "urn:1"),
        Concept("name", "urn:2"),
        Concept("Aged, 80 and over", "urn:3"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        (SAMPLES / "vocab-levels.csv").read_text(),
        "Level 1;Level 2;Level 3\nStars;;\n;Variable stars;\n;;Flare stars\n",
        "L1,L2,L3,id\nStars,Variable stars,Flare stars,3\nStars,,,1\nStars,Variable stars,,2\n",
    ],
)
def test_table_with_a_column_for_each_level(tmp_path, text):
    assert get_parent_labels(read_text(tmp_path, "levels.csv", text)) == {
        "Stars": [],
        "Variable stars": ["Stars"],
        "Flare stars": ["Variable stars"],
    }


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("v.ttl", "this is no turtle", "cannot be read as a vocabulary.*line 1"),
        ("v.rdf", "<a><b></a>", "cannot be read as a vocabulary"),
        ("v.zip", "not an archive", "cannot be read as a vocabulary"),
        ("v.nt", "", "contains no concepts"),
        ("v.csv", "colour,size\nred,1\n", "needs a column headed label"),
        ("v.csv", "label,emerging\nOrbit,perhaps\n", "row 2: emerging must be yes, no or empty"),
        ("v.csv", "label,uri,parents\nMercury,a,\nMercury,b,\nOrbit,c,Mercury\n", "could be a or b"),
    ],
)
def test_invalid_vocabulary_raises_an_error_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(PaperwireError, match=message):
        read_text(tmp_path, name, text)
