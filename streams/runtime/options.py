"""The options of a worker, beyond those of Kafka and of the pipeline."""

from dataclasses import dataclass
from typing import Literal

from schemas.errors import OptionError
from schemas.options import get_flag_name, option


@dataclass(frozen=True)
class WorkerOptions:
    HEADING = "Worker"

    encoding: Literal["json", "msgpack", "avro"] = option(
        "json", "The encoding of events. avro requires --schema-registry."
    )
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = option(
        "none", "Compress events: less traffic, more CPU time. zstd is recommended."
    )
    id_from: Literal["key", "paper"] | None = option(None, "The id to use when a record's key and id differ.")
    batch_size: int = option(1000, "The maximum number of records in a batch.")
    session_timeout: float = option(
        8.0, "Kafka reassigns a worker's partitions after this long without a heartbeat.", metavar="SECONDS"
    )
    stall_timeout: float = option(
        60.0, "/healthz fails after this long with lag and no commit.", metavar="SECONDS"
    )
    index_directory: str = option(
        "", "The directory of the paper index. Default: ~/.cache/paperwire.", metavar="DIRECTORY"
    )
    web_host: str = option("127.0.0.1", "The address that the web server listens on.", metavar="ADDRESS")
    web_port: int = option(6066, "The web server's port. Further workers use the next ports.", metavar="PORT")
    web_token_file: str = option(
        "", "A file with the dashboard's access token, required for non-loopback addresses.", metavar="FILE"
    )
    log_level: Literal["debug", "info", "warning", "error"] = option("info", "The minimum level to log.")

    def __post_init__(self) -> None:
        limits = {"batch_size": 100_000, "session_timeout": 600, "stall_timeout": 86_400, "web_port": 65_535}
        for name, maximum in limits.items():
            if not 1 <= (value := getattr(self, name)) <= maximum:
                raise OptionError(f"{get_flag_name(name)} must be from 1 to {maximum}, not {value}.")
