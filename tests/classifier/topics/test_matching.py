"""The syntactic module against the brute-force rule that its indexes implement."""

from functools import cache

from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Indel

from classifier.text.tokens import STOP_WORDS, tokenise
from classifier.topics.fuzzy_matches import MAX_WINDOW_WORDS
from classifier.topics.matcher import Matcher
from classifier.topics.names import MIN_SIMILARITY
from schemas.paper import Paper


@cache
def get_exhaustive_matcher(pipeline):
    return Matcher(pipeline.bundles["topics"], is_exhaustive=True)


def find_hits(pipeline, tokens):
    hits = get_exhaustive_matcher(pipeline).match(tokens)[0].hits
    return hits[hits["name"] >= 0]


def match_names(pipeline, text):
    """Return the names that match the whole of `text`."""
    tokens, names = tokenise([Paper(title=text)]), pipeline.bundles["topics"].strings["names"]
    hits = find_hits(pipeline, tokens)
    return {names[name] for name in hits["name"][hits["end"] - hits["first"] == len(tokens.hashes)]}


def test_every_label_matches_its_own_concept(pipeline):
    labels = pipeline.vocabulary.labels[: pipeline.vocabulary.size]
    texts = [label if " " in label else label.upper() for label in labels]
    tokens = tokenise([Paper(title=text) for text in texts])
    hits = find_hits(pipeline, tokens)
    concepts = pipeline.topics.matcher.names.name_concepts[hits["name"]]
    pairs = set(zip(tokens.get_paper_indices(hits["first"]), concepts, strict=True))
    unmatched = [label for row, label in enumerate(labels) if (row, row) not in pairs]
    assert [label for label in unmatched if len(label) > 1] == []


def test_a_misspelling_matches_every_name_that_brute_force_finds(pipeline):
    bundle = pipeline.bundles["topics"]
    pairs = zip(bundle.strings["names"], bundle.array("name_flags").tolist(), strict=True)
    names = [name for name, flags in pairs if not flags]
    short_names = [name for name in names if name.count(" ") < MAX_WINDOW_WORDS and len(name) > 6]
    # Punctuation is part of a name, so "keys for locks" does not match "keys (for locks)".
    punctuated = {name for name in names if name not in match_names(pipeline, name)}
    assert len(punctuated) < len(names) / 20

    edit_lists = st.lists(st.tuples(st.integers(5, 40), st.sampled_from(["", "e", "z", "t"])), max_size=3)

    @given(st.sampled_from(short_names), edit_lists)
    def check_matches(text, edits):
        for position, letter in edits:
            position = 5 + position % max(1, len(text) - 5)
            text = text[:position] + letter + text[position + (not letter) :]
        words = text.split()
        text = " ".join(words)
        similar = {name for name in names if Indel.normalized_similarity(text, name) >= MIN_SIMILARITY}
        matched = match_names(pipeline, text)
        if text in names:
            assert text in matched | punctuated
        elif {words[0], words[-1]}.isdisjoint(STOP_WORDS):
            assert {name for name in similar if name.split()[0][:4] == words[0][:4]} <= matched | punctuated
        assert all(Indel.normalized_similarity(text, name) >= 0.8 for name in matched)

    check_matches()
