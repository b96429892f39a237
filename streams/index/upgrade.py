"""The notice about the counts that release 0.1 stored in Kafka."""

import logging
from contextlib import suppress

from streams.kafka.cluster import Cluster
from streams.kafka.errors import BrokerError
from streams.kafka.settings import Settings

log = logging.getLogger(__name__)


def report_counts_changelog(settings: Settings) -> None:
    """Log a warning if the counter's changelog topic exists. It is never changed."""
    topic = f"{settings.group}-counts-changelog"
    with suppress(BrokerError):
        if Cluster(settings).get_partitions(topic):
            log.warning(
                f"The topic {topic} holds release 0.1's counts of records. The dashboard now counts standing "
                f"papers, which the index reads from {settings.output_topic}, so its totals may be lower. "
                f"Delete {topic} once you do not need to return to release 0.1."
            )
