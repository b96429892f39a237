"""Dates, names, keywords and ids."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.normalisation.dates import parse_date
from schemas.normalisation.names import (
    parse_arxiv_names,
    parse_concatenated_names,
    parse_latex_names,
    parse_names,
    reorder_name,
)
from schemas.normalisation.normaliser import to_paper
from schemas.normalisation.values import to_items

DATE_FORMATS = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%y",
    "%Y-%m-%dT10:00:00Z", "%a, %d %b %Y 19:18:42 GMT", "%Y %b %d",
]  # fmt: skip


@given(st.dates(datetime.date(1960, 1, 1), datetime.date(2040, 1, 1)), st.sampled_from(DATE_FORMATS))
def test_date_formats(day, date_format):
    assert parse_date(day.strftime(date_format), "dmy") == day.isoformat()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Okafor, Ada and King, Jr., Tom", ["Ada Okafor", "Tom King Jr."]),
        ("Ada Okafor, Tom King and Li Wei", ["Ada Okafor", "Tom King", "Li Wei"]),
        ("Okafor, A., King, T.J.", ["A. Okafor", "T.J. King"]),
        ("Okafor A.; King T. et al.", ["A. Okafor", "T. King"]),
        ("Okafor A.B., King T.-J.", ["A.B. Okafor", "T.-J. King"]),
        ("Okafor A, King T.", ["A Okafor", "T King"]),
        ("Okafor, Ada, 1970-; [Anonymous]", ["Ada Okafor"]),
        ("van der Waals, Jan Diderik", ["Jan Diderik van der Waals"]),
        ("De Souza, Ana Maria and Van Dyke, John Paul", ["Ana Maria De Souza", "John Paul Van Dyke"]),
        ("Van Jacobson, Sally Floyd", ["Van Jacobson", "Sally Floyd"]),
        ("van der Waals JD, Roe RE Jr, Li B.", ["JD van der Waals", "RE Roe Jr", "B Li"]),
        ("Griffin DK, Roe RE; Mail Study Group.", ["DK Griffin", "RE Roe", "Mail Study Group"]),
        ("Griffin DK.", ["DK Griffin"]),
        ("Bo LI", ["Bo LI"]),
        ("Tom King II, Ada Okafor III", ["Tom King II", "Ada Okafor III"]),
    ],
)
def test_author_lists(text, expected):
    assert parse_names(text) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Okafor, Ada, b. 1970", "Ada Okafor"),
        ("king, tom, jr.", "tom king jr."),
        ("Wang 0001, Wei", "Wei Wang 0001"),
        ("Zhang H. J.", "H. J. Zhang"),
        ("{Acme, Inc.}", "Acme, Inc."),
    ],
)
def test_reorder_name(name, expected):
    assert reorder_name(name) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("De Souza, Jr., Ana Maria AND others", ["Ana Maria De Souza Jr."]),
        ("{Barnes and Noble, Inc.} and {De Souza}, Ana", ["Barnes and Noble, Inc.", "Ana De Souza"]),
        (r"{\"O}zt{\"u}rk, {\c{S}}ule and {Van Dyke}, {John Paul}", ["Şule Öztürk", "John Paul Van Dyke"]),
        ("given=Jane, family={De Doe}, useprefix=true and Li, Bo", ["Jane De Doe", "Bo Li"]),
        ("Ada Okafor, Tom King, Li Wei", ["Ada Okafor", "Tom King", "Li Wei"]),
        ("Okafor, Ada; King, Tom", ["Ada Okafor", "Tom King"]),
    ],
)
def test_bibtex_name_lists(text, expected):
    assert parse_latex_names(text) == expected


NAME_PARTS = st.lists(st.from_regex(r"[A-Z][a-z]{3,6}", fullmatch=True), min_size=1, max_size=3).map(" ".join)


@given(
    st.lists(
        st.tuples(NAME_PARTS, st.sampled_from(["", "van der ", "de "]), NAME_PARTS), min_size=1, max_size=4
    )
)
def test_any_bibtex_list_gives_one_name_per_person(people):
    text = " and ".join(f"{particle}{family}, {given_name}" for given_name, particle, family in people)
    assert parse_latex_names(text) == [
        f"{given_name} {particle}{family}" for given_name, particle, family in people
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A. Ames (1 and 2), B. Berg (1)\n ((1) Acme, Oslo, (2) Mail (UK))", ["A. Ames", "B. Berg"]),
        (r"Tom King, Jr., Mausam, and \'Edgar Rold\'an", ["Tom King Jr.", "Mausam", "Édgar Roldán"]),
        ("Mail Collaboration: A. Ames, B. Berg, et al", ["Mail Collaboration", "A. Ames", "B. Berg"]),
        ("Mausam, Bo Berg", ["Mausam", "Bo Berg"]),
    ],
)
def test_arxiv_author_lines(text, expected):
    assert parse_arxiv_names(text) == expected


@pytest.mark.parametrize(
    "names",
    [
        ["Ada R. Ames", "Bo Berg", "Élise Noël"],
        ["John McCarthy", "Yann LeCun", "XiaoMing Li", "J. van der Waals"],
        ["Tom King Jr.", "Bo Xu", "Ada Ames"],
        ["Danny DeVito"],
    ],
)
def test_concatenated_names(names):
    assert parse_concatenated_names("".join(names)) == names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a, b (c, d (e, f)), g [h, i]", ["a", "b (c, d (e, f))", "g [h, i]"]),
        ("a (b; c), d", ["a (b; c)", "d"]),
        ("a (b; c); d, e", ["a (b; c)", "d, e"]),
        ("a (b, c", ["a (b", "c"]),
        ("R&amp;D; e", ["R&amp;D", "e"]),
        ("[a, b]", ["a", "b"]),
    ],
)
def test_keywords_are_split_outside_brackets(text, expected):
    assert to_items(text) == expected


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.ris", "TY  - CHAP\nTI  - %s\nDO  - 10.5555/book\nER  - \n"),
        ("a.bib", "@incollection{a, title={%s}, doi={10.5555/book}}"),
        ("a.json", '[{"type": "chapter", "title": "%s", "DOI": "10.5555/book"}]'),
        ("a.csv", "Item Type,Title,DOI\nbookSection,%s,10.5555/book\n"),
        ("a.enw", "%%0 Book Section\n%%T %s\n%%R 10.5555/book\n"),
    ],
)
def test_chapter_with_its_books_doi_has_its_own_id_in_every_format(read, name, template):
    routing, caching = (read(name, template % title)[0] for title in ("Routing", "Caching"))
    assert routing.id != caching.id
    assert routing.id == to_paper({"type": "chapter", "title": "ROUTING.", "doi": "10.5555/book"}).id
    assert routing.doi == "10.5555/book"


@pytest.mark.parametrize(
    ("record_type", "doi", "is_doi_the_id"),
    [
        ("chapter", "10.5555/978-3-030-12345-6_12", True),
        ("chapter", "10.5555/9781119000000.ch3", True),
        ("chapter", "10.5555/b978-0-12-812345-6.00012-3", True),
        ("book-chapter", "10.5555/open.1234", True),
        ("book", "10.5555/978-3-030-12345-6", True),
        ("article", "10.5555/mail.1", True),
        ("chapter", "10.5555/978-3-030-12345-6", False),
        ("chapter", "10.5555/oso/9780190000000.001.0001", False),
        ("inproceedings", "10.5555/978-3-030-12345-6", False),
    ],
)
def test_doi_is_the_id_unless_it_may_be_the_containers(record_type, doi, is_doi_the_id):
    paper = to_paper({"type": record_type, "title": "Routing", "venue": "Networks", "doi": doi})
    assert (paper.id == doi) is is_doi_the_id
