"""Wires the worker and the dashboard into one Faust app.

`faust -A streams.app worker` and `python -m streams.app` run it, configured by `PAPERWIRE_*` variables.
"""

from functools import cache
from typing import Any

import faust

from classifier.options import PipelineOptions
from classifier.pipeline import Pipeline
from schemas.errors import OptionError
from schemas.normalisation.options import ReadOptions
from schemas.options import from_environment
from streams.kafka.schema_registry import create_value_decoder
from streams.kafka.settings import Settings
from streams.runtime.apps import run_app
from streams.runtime.logs import start_logging
from streams.runtime.options import WorkerOptions
from streams.runtime.shutdown import exit_on_error
from streams.web.site import install
from streams.worker.agent import create_worker_app
from streams.worker.processor import BatchProcessor


def create_app(
    settings: Settings, options: WorkerOptions, pipeline_options: PipelineOptions, read_options: ReadOptions
) -> faust.App:
    if options.encoding == "avro" and not settings.schema_registry:
        raise OptionError("--encoding avro requires --schema-registry URL.")
    pipeline = Pipeline(pipeline_options)
    processor = BatchProcessor(
        settings.input_topic, pipeline, options, read_options, create_value_decoder(settings)
    )
    app = create_worker_app(settings, options, pipeline, processor)
    install(app, settings, options, pipeline, processor.decoder)
    return app


@cache
def create_app_from_environment() -> faust.App:
    option_groups: Any = map(from_environment, (Settings, WorkerOptions, PipelineOptions, ReadOptions))
    return create_app(*option_groups)


def __getattr__(name: str) -> faust.App:
    """Create `app` when Faust's command line asks for it, so that importing this module loads no model."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return create_app_from_environment()


def main() -> None:
    options = from_environment(WorkerOptions)
    start_logging(options.log_level)
    with exit_on_error():
        run_app(create_app_from_environment(), options)


if __name__ == "__main__":
    main()
