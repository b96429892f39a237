from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifier.text import tokens as tk
from classifier.text.acronyms import NOT_ACRONYM, UNDEFINED, find_acronyms
from classifier.text.hash_table import find_rows, make_table
from schemas.paper import Paper


def get_words(tokens):
    return [tokens.text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]


def test_boundary_types():
    tokens = tk.tokenise_fields(["Real-time data, e.g. Ieee 802.11 frames. Next", "C++ and C#"])
    assert list(zip(get_words(tokens), tokens.boundary_types.tolist(), strict=True)) == [
        ("Real", tk.FIELD), ("time", tk.NO_SPACE), ("data", tk.SPACE), ("e", tk.PUNCTUATION),
        ("g", tk.NO_SPACE),
        ("Ieee", tk.PUNCTUATION), ("802", tk.SPACE), ("11", tk.NO_SPACE), ("frames", tk.SPACE),
        ("Next", tk.SENTENCE), ("C++", tk.FIELD), ("and", tk.SPACE), ("C#", tk.SPACE),
    ]  # fmt: skip


def test_case_and_accents_do_not_change_a_hash():
    assert len(set(tk.hash_words(["naive", "NAÏVE", "Naïve"]))) == 1
    assert len(set(tk.hash_words(["c", "c++", "c#"]))) == 3


@pytest.mark.parametrize(
    "singular, plural",
    [
        ("network", "networks"),
        ("query", "queries"),
        ("class", "classes"),
        ("cache", "caches"),
        ("GPU", "GPUs"),
    ],
)
def test_a_plural_has_its_singulars_stem(singular, plural):
    tokens = tk.tokenise_fields([singular, plural])
    assert tokens.stems[0] == tokens.stems[1]
    assert tokens.hashes[0] != tokens.hashes[1]


@given(st.lists(st.text(st.characters() | st.sampled_from("aeS .-+#\n"), max_size=40), max_size=5))
def test_any_text_gives_ordered_tokens_that_do_not_depend_on_their_neighbours(fields):
    batch = tk.tokenise_fields(fields)
    assert (batch.starts < batch.ends).all()
    assert (batch.ends[:-1] <= batch.starts[1:]).all()
    for field, first, end in zip(fields, batch.field_offsets, batch.field_offsets[1:], strict=False):
        single = tk.tokenise_fields([field])
        assert get_words(single) == get_words(batch)[first:end]
        for column in ("hashes", "stems", "shapes", "boundary_types"):
            assert getattr(single, column).tolist() == getattr(batch, column)[first:end].tolist()


@given(st.lists(st.text("abC", min_size=1, max_size=80), max_size=20))
def test_words_of_any_length_get_their_fnv_hashes(words):
    def compute_fnv(word):
        return reduce(lambda state, byte: (state ^ byte) * 0x100000001B3 % 2**64, word, 0xCBF29CE484222325)

    tokens = tk.tokenise_fields([" ".join(words)])
    assert tokens.hashes.tolist() == [compute_fnv(word.lower().encode()) for word in words]
    assert (tokens.shapes == tk.ACRONYM).tolist() == ["C" in word[1:] for word in words]


def test_an_acronym_definition_applies_only_to_its_paper():
    papers = [Paper(title="SVMs", abstract="A support vector machine (SVM)."), Paper(title="An SVM")]
    tokens = tk.tokenise(papers)
    spans = find_acronyms(tokens)
    assert get_words(tokens)[slice(*spans[0].tolist())] == ["support", "vector", "machine"]
    assert spans["first"][-2:].tolist() == [NOT_ACRONYM, UNDEFINED]


def test_a_title_in_upper_case_has_no_acronyms():
    assert (
        find_acronyms(tk.tokenise([Paper(title="HIS SON SAT AND SAW ANN")]))["first"] == NOT_ACRONYM
    ).all()


@given(st.lists(st.text("abc", min_size=1, max_size=5)), st.lists(st.text("abc", min_size=1, max_size=5)))
def test_hash_table_agrees_with_list_index(keys, queries):
    rows = find_rows(make_table(tk.hash_words(keys)), np.ascontiguousarray(tk.hash_words(queries)))
    assert rows.tolist() == [keys.index(word) if word in keys else -1 for word in queries]
