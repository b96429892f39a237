"""Reading and tokenising labelled sentences."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from classifier.sentiment.model import LABELS
from classifier.text.tokens import FIELDS, Tokens, tokenise
from schemas.errors import PaperwireError
from schemas.paper import Paper

_BATCH_SIZE = 4096
_POLARITY_BY_SPELLING = {
    spelling: polarity
    for polarity, label in enumerate(LABELS, -1)
    for spelling in (label, label[:3], f"{polarity}", f"{polarity:+}", f"{polarity:.1f}")
}


class LabelledSentence(NamedTuple):
    paper: Paper
    polarity: int
    source: str
    document: str
    """The sentences of one document are held out together."""


def read_labelled_sentences(papers: Iterable[Paper], column: str) -> list[LabelledSentence]:
    """Return each record with the polarity that its field `column` names."""
    sentences, spellings = [], set()
    for paper in papers:
        extra = {name.strip().casefold(): value for name, value in paper.extra.items()}
        label = str(extra.get(column.casefold(), "")).strip().casefold()
        if label not in _POLARITY_BY_SPELLING:
            text = (paper.abstract or paper.title)[:60]
            problem = (
                f"has the {column} {label!r}" if label else f"has no {column!r} (--label names the field)"
            )
            raise PaperwireError(
                f"The text {text!r} {problem}. Use negative, neutral or positive, or -1, 0 or 1."
            )
        spellings.add(label.removesuffix(".0"))
        source, document = extra.get("source") or paper.venue, extra.get("document") or paper.id
        sentences.append(LabelledSentence(paper, _POLARITY_BY_SPELLING[label], str(source), str(document)))
    if not sentences:
        raise PaperwireError(f"There are no labelled sentences. Each record needs a text and a {column}.")
    if spellings == {"0", "1"}:
        raise PaperwireError(
            "The labels are only 0 and 1, so 0 could mean negative or neutral. Write the labels as words."
        )
    return sentences


def tokenise_sentences(sentences: Sequence[LabelledSentence]) -> Iterator[tuple[Tokens, np.ndarray]]:
    """Yield each batch's tokens and the token offsets of its sentences."""
    for start in range(0, len(sentences), _BATCH_SIZE):
        tokens = tokenise([sentence.paper for sentence in sentences[start : start + _BATCH_SIZE]])
        yield tokens, tokens.field_offsets[::FIELDS]
