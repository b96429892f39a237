"""Logging to standard error: one JSON object per line, or plain text at a terminal."""

import json
import logging
import logging.config
import sys
import time
from datetime import UTC, datetime
from typing import Any, override

from pythonjsonlogger.core import RESERVED_ATTRS, merge_record_extra
from pythonjsonlogger.json import JsonFormatter

_RATE_LIMIT_SECONDS = 30

FAUST_LOGGER = logging.getLogger("faust")
"""For subclasses of Faust's services, which would otherwise log under paperwire's module names."""


def start_logging(level: str) -> None:
    logging.config.dictConfig(build_logging_config(level))


def build_logging_config(level: str) -> dict[str, Any]:
    """Return a `dictConfig` configuration. No library logs at DEBUG, where aiokafka prints credentials."""
    library_level = {"level": "INFO" if level == "debug" else "ERROR"}
    client_level = {"level": "INFO" if level == "debug" else "CRITICAL"}  # the runtime logs their errors
    json_formatter = {"()": JsonLogFormatter, "rename_fields": {"exc_info": "traceback"}}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"default": {"()": TerminalLogFormatter} if sys.stderr.isatty() else json_formatter},
        "filters": {"rate_limit": {"()": RateLimitFilter}},
        "handlers": {
            "stderr": {"class": "logging.StreamHandler", "formatter": "default", "filters": ["rate_limit"]}
        },
        "root": {"level": "WARNING", "handlers": ["stderr"]},
        "loggers": {
            "streams": {"level": level.upper()},
            "faust": library_level,
            "mode": library_level,
            "numba": library_level,
            "aiokafka": client_level,
            "kafka": client_level,
        },
    }


class JsonLogFormatter(JsonFormatter):
    """Writes five fixed fields, followed by the `extra` fields of the logging call."""

    def add_fields(
        self, log_data: dict[str, Any], record: logging.LogRecord, message_dict: dict[str, Any]
    ) -> None:
        log_data.update(
            time=datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            level=record.levelname.lower(),
            message=record.message,
            logger=record.name,
            pid=record.process,
        )
        super().add_fields(log_data, record, message_dict)


class TerminalLogFormatter(logging.Formatter):
    @override
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = merge_record_extra(record, {}, reserved=RESERVED_ATTRS)
        words = [f"{self.formatTime(record, '%X')} {record.levelname.lower():<8} {record.message}"]
        return " ".join(
            words + [f"{name}={json.dumps(value, default=str)}" for name, value in fields.items()]
        )


class RateLimitFilter(logging.Filter):
    """Passes each distinct warning or error once per `_RATE_LIMIT_SECONDS`, to bound the log volume."""

    def __init__(self) -> None:
        self._window_start, self._logged_keys = 0.0, set[tuple[str, str]]()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self._window_start > _RATE_LIMIT_SECONDS:
            self._window_start, self._logged_keys = time.monotonic(), set()
        key = record.name, str(record.msg)
        is_repeated = key in self._logged_keys and record.levelno in (logging.WARNING, logging.ERROR)
        self._logged_keys.add(key)
        return not is_repeated
