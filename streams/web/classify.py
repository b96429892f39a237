"""Classifying papers over HTTP, without publishing them."""

import msgspec
from aiohttp import web

from classifier.pipeline import Pipeline
from schemas.codec import decode
from schemas.errors import InvalidPaperError
from schemas.event import Event
from schemas.normalisation.normaliser import Normaliser
from schemas.normalisation.options import ReadOptions
from schemas.paper import Paper, Rejected
from streams.web.explanation import Explanation, explain_event
from streams.web.job_process import JobProcess
from streams.web.routes import Route, read_body

MAX_PAPERS = 10_000
MAX_PAPER_BYTES = 256 * 1024  # for endpoints that take one paper
_MAX_INLINE_BYTES = 64 * 1024  # blocks the event loop for a few milliseconds


class ClassifyHandlers:
    def __init__(self, pipeline: Pipeline, read_options: ReadOptions, job_process: JobProcess) -> None:
        self._pipeline, self._read_options, self._job_process = pipeline, read_options, job_process
        self._normaliser = Normaliser(read_options)

    def get_routes(self) -> list[Route]:
        events, papers = (Event, [(Event, Rejected)]), (Paper, [Paper])
        return [
            Route("POST", "/api/classify", self.classify_papers, events, body=papers, errors=(422, 429)),
            Route("POST", "/api/explain", self.explain_paper, Explanation, body=Paper, errors=(422,)),
        ]

    async def classify_papers(self, request: web.Request) -> bytes:
        """Classify a paper, or a list of up to 10,000 papers in 8 MiB, without publishing.

        A list gives a list in the same order, with the reason in place of each invalid paper.
        """
        if (request.content_length or 0) > _MAX_INLINE_BYTES:
            self._job_process.check_capacity()
        body = await read_body(request)
        if len(body) > _MAX_INLINE_BYTES:
            return await self._job_process.run(_classify_in_child, self._read_options, body)
        return _classify_body(self._pipeline, self._normaliser, body)

    async def explain_paper(self, request: web.Request) -> Explanation:
        """Classify one paper of up to 256 KiB, and return the cleaned text that its evidence quotes."""
        paper = self._normaliser.normalise_record(decode(await read_body(request, MAX_PAPER_BYTES)))
        return explain_event(self._pipeline.build_events([paper])[0], paper)


def _classify_in_child(pipeline: Pipeline, read_options: ReadOptions, body: bytes) -> bytes:
    return _classify_body(pipeline, Normaliser(read_options), body)


def _classify_body(pipeline: Pipeline, normaliser: Normaliser, body: bytes) -> bytes:
    """Return the response as JSON. Raise `InvalidPaperError` if `body` is neither a paper nor a list."""
    content = decode(body)
    if not isinstance(content, list):
        return pipeline.encode_events([normaliser.normalise_decoded(content)])[0]
    if len(content) > MAX_PAPERS:
        raise InvalidPaperError(
            "too_large", f"the list has {len(content):,} papers, and the limit is {MAX_PAPERS:,}"
        )
    results = pipeline.enrich_records(content, normaliser.normalise_decoded, pipeline.encode_events)
    return msgspec.json.encode(
        [msgspec.Raw(result) if isinstance(result, bytes) else result for result in results]
    )
