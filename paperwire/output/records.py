"""Classification of a chunk of BibTeX, RIS or MARC into the same records with subjects added."""

import re
from collections.abc import Iterator

from paperwire.output.chunks import ChunkResult, ClassifyConfig, load_pipeline
from paperwire.output.columns import get_display_name, merge_topics
from paperwire.output.filters import EventFilter
from schemas.errors import InvalidPaperError
from schemas.event import Event
from schemas.formats.chunks import ChunkReader
from schemas.formats.rewriting import SegmentChunk, load_record_writer
from schemas.formats.segments import Subject
from schemas.paper import Paper, Rejected, Withdrawal

_CSO_URI_PREFIX = "https://cso.kmi.open.ac.uk/"
_DEWEY_SECTION = re.compile("[0-9]{3}")
# These would end a line or a MARC field, or are not allowed in XML.
_SEPARATOR_CHARACTERS = re.compile("[\\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")


class RecordClassifier:
    """Adds subjects to the records of a chunk. With a filter, records that do not match are left out."""

    def __init__(self, config: ClassifyConfig) -> None:
        self._pipeline = load_pipeline(config)
        self._reader = ChunkReader(config.read)
        self._filter = EventFilter(config.filters, lambda: self._pipeline.vocabulary)
        self._writer = load_record_writer(config.output_format)
        self._subject_source = config.subject_source

    def classify(self, chunk: SegmentChunk) -> ChunkResult:
        records = chunk.read_records(self._reader)
        papers = [record for record in records if type(record) is Paper]
        events = iter(self._pipeline.build_events(papers))
        contents, rejected = [], []
        matched_count = changed_count = 0
        for segment, record in zip(chunk.segments, records, strict=True):
            content = segment.content
            if type(record) is Rejected:
                rejected.append(record)
            if type(record) is Paper and self._filter([event := next(events)]):
                matched_count += 1
                try:
                    subjects = list(iter_subjects(event, self._subject_source))
                    content = self._writer.add_subjects(segment, subjects, chunk.encoding)
                except InvalidPaperError as error:
                    rejected.append(chunk.create_rejection(segment, error))
                changed_count += content != segment.content
            elif record is not None and self._filter.is_active:
                continue
            contents.append(content)
        return ChunkResult(
            encoded=chunk.encode_contents(contents),
            paper_count=len(papers),
            matched_count=matched_count,
            changed_count=changed_count,
            withdrawal_count=sum(type(record) is Withdrawal for record in records),
            rejected=rejected,
        )


def iter_subjects(event: Event, subject_source: str = "local") -> Iterator[Subject]:
    """Yield the event's topics and emerging topics by score, its categories, and its Dewey section."""
    versions = {model.kind: _to_single_line(model.version) for model in event.models}
    for topic in merge_topics(event):
        uri = _to_single_line(topic.uri or "")
        yield Subject(
            name=_to_single_line(get_display_name(topic)),
            label=topic.label,
            identifier=uri,
            scheme="cso" if uri.startswith(_CSO_URI_PREFIX) else subject_source,
            score=topic.score,
            model_version=versions.get("topics", ""),
        )
    for category in event.categories or ():
        yield Subject(
            kind="category",
            name=_to_single_line(
                category.id if category.label == category.id else f"{category.label} ({category.id})"
            ),
            label=category.id,
            identifier=_to_single_line(category.id),
            scheme="local",
            score=category.score,
            model_version=versions.get("categories", ""),
        )
    if event.dewey and _DEWEY_SECTION.fullmatch(section := event.dewey.class_ or ""):
        scores = {candidate.notation: candidate.score for candidate in event.dewey.candidates}
        if section in scores:
            yield Subject(
                kind="dewey",
                name=section,
                identifier=section,
                score=scores[section],
                model_version=versions.get("dewey", ""),
            )


def _to_single_line(text: str) -> str:
    return text if text.isprintable() and "  " not in text else _SEPARATOR_CHARACTERS.sub(" ", text).strip()
