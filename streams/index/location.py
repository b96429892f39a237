"""The path of the index database, on which the index process and the dashboard must agree."""

import hashlib
from pathlib import Path

from platformdirs import user_cache_path

from streams.kafka.settings import Settings

INDEX_PATH_VARIABLE = "PAPERWIRE_INDEX_PATH"
"""Holds the database path in a worker that runs beside an index, and is unset otherwise."""


def get_index_path(settings: Settings, directory: str = "") -> Path:
    """Return the database path in `directory`, by default the user's cache directory.

    The file name identifies the cluster, group and topics, so deployments can share a directory.
    """
    deployment = (sorted(settings.broker), settings.group, settings.input_topic, settings.output_topic)
    digest = hashlib.sha256(repr(deployment).encode()).hexdigest()[:12]
    return Path(directory or user_cache_path("paperwire"), f"index-{digest}.sqlite3").absolute()
