"""Termination of a command by a signal, with its cleanup run and no traceback."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SIGINT_EXIT_STATUS = 128 + signal.SIGINT
_REDELIVERY_DELAY_SECONDS = 0.01


def list_termination_signals() -> list[signal.Signals]:
    """Return those of SIGINT, SIGTERM and SIGHUP that exist and are not ignored, as under nohup."""
    signals = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in signals if signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def handle_termination_signals() -> Iterator[None]:
    """Raise KeyboardInterrupt on any termination signal, so that `finally` blocks remove temporary files.

    When the block has unwound, exit with status 130 after SIGINT, and otherwise by the signal's default
    action. A command may install its own handlers inside the block.
    """
    received_signals: list[int] = []
    previous_hook = sys.unraisablehook

    def raise_interrupt(signal_number: int, _frame: object) -> None:
        received_signals.append(signal_number)
        raise KeyboardInterrupt

    def handle_unraisable(unraisable: Any) -> None:
        # Python discards an exception raised in a finaliser or a ctypes callback, which numba uses.
        if received_signals and issubclass(unraisable.exc_type, KeyboardInterrupt):
            threading.Timer(_REDELIVERY_DELAY_SECONDS, signal.raise_signal, received_signals[-1:]).start()
        else:
            previous_hook(unraisable)

    previous_handlers = {
        number: signal.signal(number, raise_interrupt) for number in list_termination_signals()
    }
    sys.unraisablehook = handle_unraisable
    try:
        yield
    except BaseException as error:
        # C extensions replace KeyboardInterrupt with other types: numba raises SystemError.
        was_handled = isinstance(error, SystemExit) and error.code != _SIGINT_EXIT_STATUS
        if not received_signals or was_handled:
            raise
        if received_signals[0] != signal.SIGINT:
            signal.signal(received_signals[0], signal.SIG_DFL)
            signal.raise_signal(received_signals[0])
        sys.exit(_SIGINT_EXIT_STATUS)
    finally:
        sys.unraisablehook = previous_hook
        for number, handler in previous_handlers.items():
            if signal.getsignal(number) is raise_interrupt:
                signal.signal(number, handler)
