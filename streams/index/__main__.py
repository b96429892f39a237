"""The index process: `python -m streams.index`, configured by the workers' `PAPERWIRE_*` variables."""

from functools import partial

from schemas.errors import PaperwireError
from schemas.options import from_environment
from streams.index.location import get_index_path
from streams.index.lock import acquire_lock, write_heartbeat
from streams.kafka.settings import Settings
from streams.runtime.logs import start_logging
from streams.runtime.options import WorkerOptions
from streams.runtime.shutdown import exit_on_error


def main() -> None:
    settings, options = from_environment(Settings), from_environment(WorkerOptions)
    start_logging(options.log_level)
    path = get_index_path(settings, options.index_directory)
    with exit_on_error():
        try:
            lock = acquire_lock(path)
        except OSError as error:
            raise PaperwireError(
                f"Cannot write the paper index in {path.parent}: {error.strerror}. Set --index-directory."
            ) from None
        # Imported once the lock is held, so that a standby process stays small.
        from streams.index.app import run_index

        with lock:
            run_index(settings, options, path, partial(write_heartbeat, lock))


if __name__ == "__main__":
    main()
