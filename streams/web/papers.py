"""The indexed papers: lists, exports and single papers."""

import asyncio
import re
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import asdict

from classifier.topics.vocabulary import Vocabulary
from schemas.errors import PaperwireError
from schemas.limits import MAX_ID_LENGTH
from schemas.paper import Paper
from streams.index.responses import PaperLocation, PaperPage, PaperSummary
from streams.kafka.cluster import Cluster
from streams.web.errors import ApiError
from streams.web.event_sampler import FEED_LENGTH
from streams.web.explanation import Explanation, explain_event
from streams.web.exports import CSV_HEADER, PaperLink, encode_atom_feed, encode_csv_papers, get_paper_links
from streams.web.lazy_cluster import LazyCluster
from streams.web.lazy_index import LazyIndex
from streams.web.operations import GroupMonitor
from streams.web.output_records import read_output_records
from streams.web.routes import API_HEADERS, Route
from streams.web.topics import PeriodQuery, QueryText

_ATOM, _CSV = "application/atom+xml", "text/csv"
_ATOM_ENTRY_COUNT = 100
_CSV_PAGE_SIZE = 5_000


class PaperFilter(PeriodQuery):
    topic: QueryText = ""
    category: QueryText = ""


class PageQuery(PaperFilter):
    after: QueryText = ""
    limit: Annotated[int, Meta(ge=1, le=1_000)] = 50


class PaperQuery(Struct, forbid_unknown_fields=True):
    id: Annotated[str, Meta(max_length=MAX_ID_LENGTH)]


class PaperDetails(Explanation):
    """A paper's newest event and cleaned text. `time` is when this version was first classified."""

    time: int
    links: list[PaperLink]


class PaperHandlers:
    def __init__(
        self, cluster: LazyCluster, index: LazyIndex, monitor: GroupMonitor, vocabulary: Vocabulary
    ) -> None:
        self._cluster, self._index, self._monitor, self._vocabulary = cluster, index, monitor, vocabulary

    def get_routes(self) -> list[Route]:
        errors = (404, 503)
        return [
            Route("GET", "/api/feed", self.get_latest_papers, list[PaperSummary], errors=(503,)),
            Route("GET", "/api/papers", self.list_papers, PaperPage, PageQuery, errors=errors),
            Route(
                "GET",
                "/api/papers.csv",
                self.export_csv,
                str,
                PaperFilter,
                errors=errors,
                response_content_type=_CSV,
            ),
            Route(
                "GET",
                "/api/papers.atom",
                self.get_atom_feed,
                str,
                PaperFilter,
                errors=errors,
                response_content_type=_ATOM,
            ),
            Route("GET", "/api/paper", self.get_paper, PaperDetails, PaperQuery, errors=(404, 410, 503)),
        ]

    async def get_latest_papers(self, _: web.Request) -> list[PaperSummary]:
        """The 20 most recently classified papers. Without the paper index, they are from a sample."""
        if self._index.path:
            return (await self._load_page(PaperFilter(), "", FEED_LENGTH)).papers
        self._monitor.request_poll()
        return self._monitor.sampler.get_latest_papers()

    async def list_papers(self, _: web.Request, query: PageQuery) -> PaperPage:
        """A page of the papers about a topic or any narrower one, newest first.

        Pass a page's `next` as `after` to get the following page.
        """
        return await self._load_page(query, query.after, query.limit)

    async def export_csv(self, request: web.Request, query: PaperFilter) -> web.StreamResponse:
        """All the papers that `/api/papers` lists, as CSV."""
        page = await self._load_page(query, "", _CSV_PAGE_SIZE)
        file_name = "-".join(re.findall("[a-z0-9]+", self._get_title(query).lower()))[:80] or "papers"
        response = web.StreamResponse(headers=API_HEADERS)
        response.content_type, response.charset = _CSV, "utf-8"
        response.headers["Content-Disposition"] = f'attachment; filename="{file_name}.csv"'
        if request.method == "HEAD":
            return response
        try:
            await response.prepare(request)
            await response.write(CSV_HEADER)
            while True:
                await response.write(await asyncio.to_thread(encode_csv_papers, page.papers))
                if not page.next:
                    break
                page = await self._load_page(query, page.next, _CSV_PAGE_SIZE)
        except PaperwireError, ConnectionError:
            # The status has been sent. Closing the connection tells the client that the file is incomplete.
            if request.transport:
                request.transport.abort()
        return response

    async def get_atom_feed(self, _: web.Request, query: PaperFilter) -> web.Response:
        """The newest 100 of the papers that `/api/papers` lists, as an Atom feed."""
        page = await self._load_page(query, "", _ATOM_ENTRY_COUNT)
        parameters = {
            name: value for name, value in asdict(query).items() if value != getattr(PaperFilter(), name)
        }
        body = encode_atom_feed(f"paperwire: {self._get_title(query)}", parameters, page.papers)
        return web.Response(body=body, headers=API_HEADERS, content_type=_ATOM, charset="utf-8")

    async def get_paper(self, _: web.Request, query: PaperQuery) -> PaperDetails:
        """The newest event of a paper, with its cleaned text and links to its public pages."""
        location = await self._index.call(lambda index: index.locate_paper(query.id))
        if location is None:
            raise ApiError(404, f"No paper with the id {query.id!r} has been indexed.")
        if location.withdrawn:
            raise ApiError(410, f"The paper {query.id!r} has been withdrawn.")
        return await self._cluster.call(lambda cluster: _read_paper(cluster, location))

    async def _load_page(self, query: PaperFilter, after: str, limit: int) -> PaperPage:
        return await self._index.call(
            lambda index: index.list_papers(
                query.topic,
                category=query.category,
                window=query.window,
                basis=query.basis,
                after=after,
                limit=limit,
            )
        )

    def _get_title(self, query: PaperFilter) -> str:
        names = [self._vocabulary.names[row] for row in self._vocabulary.find_rows(query.topic)[:1]]
        return ", ".join(filter(None, [*names, query.category])) or "all papers"


def _read_paper(cluster: Cluster, location: PaperLocation) -> PaperDetails:
    partition, offset = location.output_partition, location.output_offset
    for record in read_output_records(cluster, {partition: offset}, {partition: offset + 1}):
        if record.event and record.id == location.id:
            paper = record.event.paper or Paper()
            links = get_paper_links(location.id, paper.doi, paper.url)
            return PaperDetails(**asdict(explain_event(record.event, paper)), time=location.time, links=links)
    raise ApiError(
        503,
        f"The event of {location.id!r} is no longer at offset {offset} of partition {partition} of "
        f"{cluster.settings.output_topic}. A newer version is not indexed yet, or Kafka deleted it.",
    )
