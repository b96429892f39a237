"""Looking up an author's forecast, history and nearest neighbours by vector."""

import msgspec
import numpy as np
from rapidfuzz import fuzz, process

from classifier.authors.author_store import AuthorRecord, read_authors
from classifier.authors.enricher import decode_forecasts
from classifier.authors.names import get_name_key
from classifier.bundles.bundle import Bundle
from schemas.errors import PaperwireError
from schemas.event import ResearchField

_BLOCK_SIZE = 1 << 14  # vectors converted to float32 at a time


class UnknownAuthorError(PaperwireError):
    """The model has no author of the requested name."""


class PastField(msgspec.Struct):
    label: str
    papers: int


class SimilarAuthor(msgspec.Struct):
    author: str
    similarity: float
    papers: int
    fields: list[ResearchField]


class AuthorProfile(msgspec.Struct):
    """The JSON that `paperwire authors` prints."""

    author: str
    papers: int
    fields: list[ResearchField]
    history: list[PastField]
    nearest: list[SimilarAuthor]


class ProfileIndex:
    def __init__(self, bundle: Bundle) -> None:
        self._fields, self._forecasts = bundle.strings["fields"], bundle.array("forecasts")
        self._record_by_key = read_authors(bundle.path)
        self._records = list(self._record_by_key.values())
        vectors = np.frombuffer(b"".join([record.vector for record in self._records]), np.int8)
        self._vectors = vectors.reshape(len(self._records), -1)

    def find_profiles(self, name: str, neighbour_count: int = 10) -> list[AuthorProfile]:
        """Return the author called `name`, followed by any numbered namesakes."""
        query, records = get_name_key(name), self._record_by_key
        keys = [
            key for key in records if key.startswith(query) and (key == query or key[len(query) :].isdigit())
        ]
        if not query or not keys:
            matches = process.extract(query, list(records), scorer=fuzz.ratio, score_cutoff=75, limit=3)
            similar_names = "; ".join(records[key].name for key, _, _ in matches)
            suggestion = f" Similar names: {similar_names}." if similar_names else ""
            raise UnknownAuthorError(f"The model has no author {name!r}.{suggestion}")
        return [self._build_profile(records[key], neighbour_count) for key in keys]

    def _build_profile(self, record: AuthorRecord, neighbour_count: int) -> AuthorProfile:
        history = [PastField(self._fields[field], paper_count) for field, paper_count in record.history]
        neighbours = [
            SimilarAuthor(other.name, round(cosine, 3), other.paper_count, self._get_forecast(other))
            for other, cosine in self._find_neighbours(record, neighbour_count)
        ]
        return AuthorProfile(record.name, record.paper_count, self._get_forecast(record), history, neighbours)

    def _get_forecast(self, record: AuthorRecord) -> list[ResearchField]:
        return decode_forecasts(self._forecasts[record.row][None], self._fields)[0]

    def _find_neighbours(self, record: AuthorRecord, count: int) -> list[tuple[AuthorRecord, float]]:
        """Return up to `count` other authors with a positive cosine to `record`, highest first."""
        query = np.frombuffer(record.vector, np.int8).astype(np.float32)
        cosines = np.empty(len(self._vectors))
        for start in range(0, len(cosines), _BLOCK_SIZE):
            block = self._vectors[start : start + _BLOCK_SIZE].astype(np.float32)
            norms = np.sqrt(np.einsum("ij,ij->i", block, block)) * np.linalg.norm(query)
            cosines[start : start + _BLOCK_SIZE] = block @ query / np.maximum(norms, 1)
        top_rows = np.argsort(-cosines, kind="stable")[: count + 1]
        neighbours = [(self._records[row], float(cosines[row])) for row in top_rows if cosines[row] > 0]
        return [pair for pair in neighbours if pair[0] is not record][:count]
