"""`paperwire publish`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from paperwire.cli.console import print_result, print_status
from paperwire.cli.inputs import Files, read_inputs
from paperwire.output.text import format_count
from schemas.errors import PaperwireError
from schemas.normalisation.options import ReadOptions
from streams.kafka.settings import Settings

if TYPE_CHECKING:
    from streams.kafka.shared_ids import SharedIdDetector

_MAX_REPORTED_IDS = 20


def publish_command(
    files: Files,
    settings: Settings,
    read: ReadOptions,
    encoding: Annotated[
        Literal["json", "msgpack", "avro"],
        typer.Option(help="The encoding of the records. avro requires --schema-registry."),
    ] = "json",
) -> None:
    """Write papers to the input topic. It succeeds only when Kafka has acknowledged them all."""
    from streams.kafka.cluster import Cluster
    from streams.kafka.publish import Publisher
    from streams.kafka.shared_ids import SharedIdDetector

    with read_inputs(files, read, withdrawals=True) as records, closing(SharedIdDetector()) as detector:
        with Publisher(Cluster(settings), encoding=encoding) as publisher:
            publisher.publish(_track_ids(records, detector))
        shared_id_count = _report_shared_ids(detector)
        for paper in publisher.refused:
            print_status(f"{paper.id}: {paper.detail}.")
        refused_count = len(publisher.refused)
        published_count = publisher.sent_count - refused_count
        print_result(
            f"Kafka has acknowledged {format_count(published_count, 'record')} on {publisher.topic}.",
            {"published": published_count, "refused": refused_count, "shared_ids": shared_id_count},
        )
        if refused_count:
            raise PaperwireError(f"Kafka refused {format_count(refused_count, 'paper')} as too large.")


def _track_ids(records: Iterable[Any], detector: SharedIdDetector) -> Iterator[Any]:
    from schemas.paper import Paper

    for record in records:
        if type(record) is Paper:
            detector.add_paper(record)
        yield record


def _report_shared_ids(detector: SharedIdDetector) -> int:
    """Print the ids that different papers share, and return their number."""
    id_count = 0
    for id_count, shared_id in enumerate(detector.find_shared_ids(), 1):
        if id_count <= _MAX_REPORTED_IDS or not sys.stderr.isatty():
            print_status(
                f"{shared_id.id}: {shared_id.text_count} different papers share this id, "
                f"from {shared_id.first_title!r} to {shared_id.last_title!r}."
            )
    if id_count:
        print_status(
            f"Different papers share {format_count(id_count, 'id')}. All were published, but the last "
            "under an id replaces the others. Unless they are versions of one paper, give each its own id."
        )
    return id_count
