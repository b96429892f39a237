"""Choosing the vocabulary and the languages of a training run."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from classifier.bundles.bundle import Bundle, BundleError, DataSource
from classifier.bundles.write import describe_source_file
from classifier.text.languages import parse_languages
from classifier.topics.training.concepts import Concept, load_concepts
from classifier.topics.training.corpus import Corpus
from classifier.topics.training.languages import detect_corpus_languages, detect_label_language
from classifier.topics.training.learning import MIN_INDEXED_PAPERS
from classifier.topics.training.subjects import SubjectResolver, derive_concepts
from classifier.topics.training.vocabularies import read_vocabulary
from classifier.topics.vocabulary import Vocabulary
from schemas.errors import OptionError

_SHIPPED_MODEL = "topics"
_MIN_SHIPPED_COVERAGE = 0.9


class VocabularyChoice(NamedTuple):
    concepts: list[Concept]
    name: str
    """The name in the bundle's version."""
    sources: list[DataSource]
    language: str
    accepted_languages: list[str]
    notices: list[str]


class VocabularySource:
    """The values of `--vocabulary` and `--language`. They are validated before the corpus is read."""

    def __init__(self, path: Path | None, language: str) -> None:
        codes = parse_languages(language)
        if language and (len(codes) != 1 or not min(codes).isascii()):
            raise OptionError(f"--language {language!r} is not a language code, such as en, de or sv.")
        self._path, self._language = path, min(codes, default="")
        self._bundle: Bundle | None = None
        self._concepts: list[Concept] = []
        if path and path.is_file():
            self._concepts = read_vocabulary(path, self._language or "en")
        elif path and (path.is_dir() or str(path) == _SHIPPED_MODEL):
            self._bundle = Bundle(str(path))
            if self._bundle.manifest.kind != "topics":
                raise BundleError(
                    f"--vocabulary {path} is a {self._bundle.manifest.kind} model, not a topics model."
                )
        elif path:
            raise OptionError(f"--vocabulary {path}: there is no such file or directory.")

    def choose_vocabulary(self, corpus: Corpus) -> VocabularyChoice:
        """Without `--language`, use the corpus's main language, or without a corpus that of the labels."""
        corpus_languages, notices = detect_corpus_languages(corpus), []
        language, bundle = self._language or next(iter(corpus_languages), ""), self._bundle
        if self._path and not bundle:
            is_reread = language not in ("", "en", self._language)
            concepts = read_vocabulary(self._path, language) if is_reread else self._concepts
            name, sources = self._path.name.partition(".")[0], [describe_source_file(self._path)]
            if implied := [concept.label for concept in concepts if concept.is_implied]:
                notices.append(
                    f"Added the parents that have no row in {self._path}; check their spelling "
                    f"({len(implied):,} in all): {', '.join(map(repr, implied[:10]))}"
                )
        elif not bundle and (concepts := _derive_from_subjects(corpus)):
            name, sources = "subjects", []
            notices.append(
                f"The vocabulary is the corpus's {len(concepts):,} subjects. "
                "For the shipped vocabulary instead, add --vocabulary topics."
            )
        else:
            bundle = bundle or Bundle(_SHIPPED_MODEL)
            concepts, sources = load_concepts(bundle), bundle.manifest.sources[:1]
            name = bundle.manifest.version.partition("+")[0]

        label_language = self._language or detect_label_language(concepts)
        if not self._language and language in ("", "en"):
            language = label_language
        if language != "en" and not self._language:
            notices.append(f"Matching names in the language {language!r}. To change that, set --language.")
        return VocabularyChoice(
            concepts, name, sources, language, [label_language, *corpus_languages], notices
        )


def _derive_from_subjects(corpus: Corpus) -> list[Concept]:
    """Return the subjects of `corpus`, unless they are too few or the shipped vocabulary has nearly all."""
    subject_counts, indexed_count = Counter[str](), 0
    for paper in corpus:
        subject_counts.update(paper.subjects)
        indexed_count += bool(paper.subjects)
    if indexed_count < MIN_INDEXED_PAPERS:
        return []
    resolver = SubjectResolver(Vocabulary(Bundle(_SHIPPED_MODEL)))
    covered_count = sum(count for term, count in subject_counts.items() if resolver.resolve(term))
    return (
        derive_concepts(subject_counts)
        if covered_count < _MIN_SHIPPED_COVERAGE * subject_counts.total()
        else []
    )
