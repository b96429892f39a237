"""`paperwire replay`."""

from typing import Annotated

import typer

from paperwire.cli.console import print_result
from paperwire.output.text import format_count
from streams.kafka.settings import Settings


def replay_command(
    settings: Settings,
    accept_expired: Annotated[
        bool, typer.Option("--accept-expired", help="Rewind even though the oldest papers have expired.")
    ] = False,
) -> None:
    """Classify every paper again. Stop the workers first: this resets their offsets."""
    from streams.kafka.cluster import Cluster
    from streams.kafka.replay import rewind_group
    from streams.kafka.topics import create_topic_for_writer

    cluster = Cluster(settings)
    create_topic_for_writer(cluster, settings.input_topic)
    record_count = rewind_group(cluster, accept_expired)
    print_result(
        f"Rewound {settings.group}. Start its workers to classify "
        f"{format_count(record_count, 'record')} again.",
        {"group": settings.group, "records": record_count},
    )
