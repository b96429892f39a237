"""Publishing or withdrawing one paper, and checking whether the result has reached the output topic."""

from typing import Annotated

from aiohttp import web
from aiokafka.partitioner import DefaultPartitioner
from msgspec import Meta, Struct

from schemas.codec import decode
from schemas.errors import InvalidPaperError
from schemas.limits import MAX_ID_LENGTH
from schemas.normalisation.normaliser import Normaliser
from schemas.paper import Paper, Withdrawal
from streams.kafka.cluster import Cluster
from streams.kafka.errors import MissingTopicError
from streams.kafka.publish import Publisher
from streams.kafka.read import scan_topic
from streams.web.classify import MAX_PAPER_BYTES
from streams.web.lazy_cluster import LazyCluster
from streams.web.routes import Route, read_body, read_json_body, require_content_type

_MAX_SCANNED_RECORDS = 5_000  # per request to /api/arrival


class WithdrawRequest(Struct, forbid_unknown_fields=True):
    """The paper to withdraw."""

    id: Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH, pattern=r"^[^\x00]*$")]


class ArrivalQuery(Struct, forbid_unknown_fields=True):
    """A paper's id, and the position in the output topic from which to search for its record."""

    id: str
    partition: Annotated[int, Meta(ge=0, lt=1 << 31)]
    offset: Annotated[int, Meta(ge=0, lt=1 << 62)]


class Arrival(Struct):
    """If the record has `arrived`, it is at `offset`. If not, repeat the request with this offset."""

    arrived: bool
    offset: int


class PublishHandlers:
    def __init__(self, cluster: LazyCluster, normaliser: Normaliser) -> None:
        self._cluster, self._normaliser = cluster, normaliser

    def get_routes(self) -> list[Route]:
        return [
            Route(
                "POST", "/api/publish", self.publish_paper, ArrivalQuery, body=Paper, errors=(415, 422, 503)
            ),
            Route(
                "POST",
                "/api/withdraw",
                self.withdraw_paper,
                ArrivalQuery,
                body=WithdrawRequest,
                errors=(415, 503),
            ),
            Route("GET", "/api/arrival", self.check_arrival, Arrival, query=ArrivalQuery, errors=(503,)),
        ]

    async def publish_paper(self, request: web.Request) -> ArrivalQuery:
        """Write one paper of up to 256 KiB to the input. The response is the query for `/api/arrival`."""
        require_content_type(request)
        paper = self._normaliser.normalise_record(decode(await read_body(request, MAX_PAPER_BYTES)))
        return await self._cluster.call(lambda cluster: _send_record(cluster, paper))

    async def withdraw_paper(self, request: web.Request) -> ArrivalQuery:
        """Write a paper's tombstone to the input topic. The response is the query for `/api/arrival`."""
        withdrawal = Withdrawal((await read_json_body(request, WithdrawRequest)).id)
        return await self._cluster.call(lambda cluster: _send_record(cluster, withdrawal))

    async def check_arrival(self, _: web.Request, query: ArrivalQuery) -> Arrival:
        """Whether a paper's event or withdrawal has reached the output topic."""
        return await self._cluster.call(lambda cluster: _find_output_record(cluster, query))


def _send_record(cluster: Cluster, record: Paper | Withdrawal) -> ArrivalQuery:
    if not (end_offsets := cluster.get_end_offsets(cluster.settings.output_topic)):
        raise MissingTopicError(cluster.settings, cluster.settings.output_topic)
    with Publisher(cluster) as publisher:
        publisher.publish([record])
    if publisher.refused:
        raise InvalidPaperError(publisher.refused[0].reason, publisher.refused[0].detail)
    partition = DefaultPartitioner()(record.id.encode(), list(end_offsets), list(end_offsets))
    return ArrivalQuery(record.id, partition, end_offsets[partition])


def _find_output_record(cluster: Cluster, query: ArrivalQuery) -> Arrival:
    topic, key = cluster.settings.output_topic, query.id.encode()
    end = min(cluster.get_end_offsets(topic).get(query.partition, 0), query.offset + _MAX_SCANNED_RECORDS)
    for records in scan_topic(cluster, topic, {query.partition: query.offset}, {query.partition: end}):
        for record in records:
            if record.key == key:
                return Arrival(True, record.offset)
    return Arrival(False, max(end, query.offset))
