"""Compiling `lexicon.toml` into the default sentiment model."""

import tomllib
from itertools import product
from pathlib import Path

import numpy as np

from classifier.array_types import freeze_array
from classifier.jit import jit
from classifier.sentiment.lexicon import CONTRAST, NEGATOR, NEUTRAL, PREFIX, REMEDY, WISH
from classifier.sentiment.model import SentimentModel
from classifier.text.hash_table import make_table
from classifier.text.hashing import extend_hash
from classifier.text.tokens import Tokens, tokenise_fields

LEXICON_PATH = Path(__file__).with_name("lexicon.toml")

_KIND_BY_LIST = {
    "criticism": -2,
    "reservation": -1,
    "approval": 1,
    "praise": 2,
    "neutral": NEUTRAL,
    "negators": NEGATOR,
    "remedies": REMEDY,
    "wishes": WISH,
    "turns": CONTRAST,
}


def build_lexicon_model() -> SentimentModel:
    """Return a model that predicts the polarity that the lexicon decides, and otherwise neutral."""
    lists = tomllib.loads(LEXICON_PATH.read_text(encoding="utf-8"))
    kind_by_phrase: dict[str, int] = {}
    for is_inflected in (True, False):  # a literal entry overrides a generated inflection
        for name, kind in _KIND_BY_LIST.items():
            for entry in lists[name].split(","):
                if ("+" in entry) == is_inflected:
                    kind_by_phrase |= dict.fromkeys(
                        map(" ".join, product(*map(_inflect_word, entry.split()))), kind
                    )
    tokens = tokenise_fields(list(kind_by_phrase))
    hashes, phrase_ends = _hash_prefixes(tokens).tolist(), tokens.field_offsets[1:]
    kind_by_hash = dict.fromkeys(hashes, PREFIX)
    kind_by_hash |= {
        hashes[end - 1]: kind for end, kind in zip(phrase_ends, kind_by_phrase.values(), strict=True)
    }
    return SentimentModel(
        table=make_table(np.array(list(kind_by_hash), np.uint64)),
        kinds=freeze_array(np.array(list(kind_by_hash.values())), np.int8),
        weights=np.array([[2, 0, 0], [0, 0, 2], [0, 0, 0], [0, 0, 0]], np.float32),
        bias=np.array([0, 1, 0], np.float32),
    )


def _inflect_word(word: str) -> list[str]:
    """Expand a word that ends in + to its regular inflections. Invalid ones never match."""
    if not word.endswith("+"):
        return [word]
    word = word[:-1]
    stems = (word.removesuffix("e"), word + word[-1])
    verb_forms = [stem + suffix for stem in stems for suffix in ("ed", "ing")]
    return [word, f"{word}ly", *verb_forms, *([f"{word[:-1]}ied"] if word.endswith("y") else [])]


@jit
def _hash_prefixes(tokens: Tokens) -> np.ndarray:
    """Return, for each token, the phrase hash of its field up to and including it."""
    hashes, offsets = np.empty(len(tokens.stems), np.uint64), tokens.field_offsets
    for field in range(len(offsets) - 1):
        phrase_hash = np.uint64(0)
        for i in range(offsets[field], offsets[field + 1]):
            hashes[i] = phrase_hash = extend_hash(phrase_hash, tokens.stems[i])
    return hashes
