import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifier.authors.names import MAX_KEY_BYTES, get_name_key, hash_name_keys


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "Jürgen Müller",
            "Jurgen Muller",
            "MÜLLER, JÜRGEN",
            r"J\"{u}rgen M{\"u}ller",
            "J&uuml;rgen M&#252;ller",
        ],
        ["Łukasz Bjørnstad", "Bjornstad, Lukasz"],
        ["Xiao-Ming Li", "Xiaoming Li", "Xiao–Ming  Li", "Li, Xiao Ming"],
        ["J. A. Smith", "Smith, J.A.", "Smith, JA", "Smith J.A.", "Smith J. A."],
        ["Ada King Jr.", "Ada King, Jr.", "King, Jr., Ada", "King, Ada, Jr"],
        ["Ada van der Berg", "van der Berg, Ada, 1938-", "Berg, Ada van der, 1901-1980."],
        ["Wei Wang 0001", "Wang, Wei 0001", "Wang 0001, Wei"],
        ["Ольга Петрова", "ПЕТРОВА, Ольга"],
    ],
)
def test_spellings_of_one_name(spellings):
    assert len({get_name_key(spelling) for spelling in spellings}) == 1


def test_different_authors_have_different_hashes():
    names = [
        "Wei Wang",
        "Wei Wang 0001",
        "Wei Wang 0002",
        "W. Wang",
        "Wang Wei",
        "王伟",
        "王薇",
        "Wei Wang Jr.",
    ]
    assert len(set(hash_name_keys(map(get_name_key, names)).tolist())) == len(names)


_WORD = st.text("abcdeéñøšßABÉ", min_size=1, max_size=12)


@given(_WORD, _WORD)
def test_order_case_and_composition_do_not_matter(given_name, family):
    key = get_name_key(f"{given_name} {family}")
    assert key == get_name_key(f"{family.upper()}, {given_name}")
    assert key == get_name_key(unicodedata.normalize("NFD", f"{given_name} {family}"))


@given(st.lists(st.text() | st.text(",.\n\\{ 0a-")))
def test_any_names_give_one_hash_each(names):
    keys = list(map(get_name_key, names))
    assert all(len(key) <= MAX_KEY_BYTES for key in keys)
    assert len(hash_name_keys(keys)) == len(names)
