"""Building a Dewey bundle."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from classifier.bundles.bundle import Bundle, BundleError, DataSource
from classifier.bundles.write import write_bundle
from classifier.dewey.model import SECTION_COUNT, DeweyCalibration, DeweyModel
from classifier.dewey.training.bayes import TermCounts
from classifier.dewey.training.calibration import fit_calibration
from classifier.dewey.training.evaluate import evaluate_dewey
from classifier.dewey.training.labels import DeweyRecord
from classifier.dewey.training.learners import count_terms, fit_bayes_model, fit_svm_model
from classifier.linear.model import LinearModel
from classifier.linear.training import get_shuffled_order
from schemas.errors import PaperwireError

MIN_RECORDS = 30


def train_dewey(
    records: Sequence[DeweyRecord],
    output_directory: Path,
    *,
    learner: str = "ensemble",
    base: Bundle | None = None,
    captions: Mapping[str, str] | None = None,
    sources: Sequence[DataSource] = (),
    log: Callable[[str], None] = lambda message: None,
) -> Bundle:
    """Train on 80% of `records`, calibrate on 10% and evaluate on 10%; then train on all of them.

    `base` is a naive Bayes bundle to whose counts `records` are added.
    """
    base_counts = _load_base_counts(base, sources) if base else None
    learner = "nb" if base else learner
    records = [records[index] for index in get_shuffled_order([record.paper for record in records])]
    quality: dict[str, Any]
    if base and base_counts and len(records) < max(MIN_RECORDS, base_counts.record_counts.sum() // 4):
        log(f"Only {len(records):,} new records: the earlier calibration and metrics are kept.")
        calibration, quality = DeweyModel.load(base).calibration, base.manifest.quality
    else:
        _validate_records(records, is_update=base is not None)
        calibration, quality = _run_holdout(records, learner, base_counts, log)
    log(f"Training on all {len(records):,} records.")
    linear, record_counts, update_arrays = _fit_linear_model(records, learner, base_counts)
    arrays, strings = linear.to_arrays()
    return write_bundle(
        output_directory,
        kind="dewey",
        name=f"dewey-{learner}",
        arrays=arrays | update_arrays | calibration._asdict() | {"records": record_counts},
        strings=strings | {"captions": (base.strings["captions"] if base else {}) | dict(captions or {})},
        sources=[*(base.manifest.sources if base else ()), *sources],
        parameters={
            "learner": learner,
            "records": int(record_counts.sum()),
            "sections": int(np.count_nonzero(record_counts)),
        },
        quality=quality,
    )


def check_updatable(base: Bundle) -> None:
    """Raise `BundleError` unless `base` stores the term counts that an update needs."""
    if base.manifest.parameters.get("learner") != "nb":
        raise BundleError(
            f"--update cannot extend the model {base.manifest.version} at {base.path}: only a Dewey model "
            "trained with --learner nb stores its term counts. Train one on your records, then update that."
        )


def _run_holdout(
    records: Sequence[DeweyRecord], learner: str, base_counts: TermCounts | None, log: Callable[[str], None]
) -> tuple[DeweyCalibration, dict[str, Any]]:
    tenth = len(records) // 10
    log(f"Training on {len(records) - 2 * tenth:,} records, with {2 * tenth:,} held out.")
    linear, record_counts, _ = _fit_linear_model(records[2 * tenth :], learner, base_counts)
    calibration = fit_calibration(linear, record_counts, records[:tenth])
    model = DeweyModel(linear, record_counts, calibration)
    return calibration, evaluate_dewey(model, records[tenth : 2 * tenth]).metrics


def _fit_linear_model(
    records: Sequence[DeweyRecord], learner: str, base_counts: TermCounts | None
) -> tuple[LinearModel, np.ndarray, dict[str, np.ndarray]]:
    """Return the model, its record count for each section, and the arrays that a later update needs."""
    if learner != "nb":
        record_counts = np.bincount([record.sections[0] for record in records], minlength=SECTION_COUNT)
        return fit_svm_model(records, with_bayes=learner == "ensemble"), record_counts, {}
    term_counts = base_counts.merge_counts(count_terms(records)) if base_counts else count_terms(records)
    return fit_bayes_model(term_counts), term_counts.record_counts, term_counts.to_arrays()


def _validate_records(records: Sequence[DeweyRecord], is_update: bool) -> None:
    if len(records) < MIN_RECORDS:
        raise PaperwireError(
            f"Too few records have a Dewey number: {len(records)}. Training needs at least {MIN_RECORDS}, "
            "and some thousands to be useful. The shipped model, --model dewey, needs none."
        )
    if not is_update and len({record.sections[0] for record in records}) < 2:
        raise PaperwireError(
            f"Every record is in section {records[0].sections[0]:03}. Training needs at least two sections."
        )


def _load_base_counts(base: Bundle, sources: Sequence[DataSource]) -> TermCounts:
    check_updatable(base)
    counted_digests = {source.sha256 for source in base.manifest.sources if source.sha256}
    if repeated := [source.name for source in sources if source.sha256 in counted_digests]:
        raise PaperwireError(f"{base.path} has already counted {repeated[0]}. Give only new records.")
    return TermCounts.load(base)
