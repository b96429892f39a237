"""Exit the process immediately. Unwinding through Faust could commit offsets, restart the agent or hang."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from schemas.errors import PaperwireError

log = logging.getLogger(__name__)

EXIT_SOFTWARE_ERROR = 70  # EX_SOFTWARE: a restart may help
EXIT_CONFIG_ERROR = 78  # EX_CONFIG: a restart will not help

SUPERVISED_VARIABLE = "PAPERWIRE_SUPERVISED"
"""Set in a supervised process, which exits when its standard input is closed."""

exit_stack = ExitStack()
"""Closed before the process exits."""


def exit_process(status: int) -> NoReturn:
    try:
        exit_stack.close()
        logging.shutdown()
    finally:
        os._exit(status)


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except PaperwireError as error:
        log.critical(str(error))
        exit_process(EXIT_CONFIG_ERROR)
    except Exception:
        log.critical("Exiting on an unexpected error. Uncommitted records will be read again.", exc_info=True)
        exit_process(EXIT_SOFTWARE_ERROR)
