"""Delivering a repository's records to a sink. The checkpoint advances only after a page is delivered."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

import msgspec

from schemas.errors import InvalidPaperError
from schemas.formats.oai import parse_oai_record
from schemas.paper import Paper, Rejected, Withdrawal
from streams.harvest.checkpoint import Checkpoint
from streams.harvest.endpoint import Endpoint, RetriesExhaustedError
from streams.harvest.options import HarvestError
from streams.harvest.pagination import fetch_pages, fetch_record
from streams.harvest.protocol import OaiResponse, get_header_field
from streams.harvest.sinks import HarvestSink

log = logging.getLogger(__name__)

MAX_DIGESTS = 50_000
"""The number of records whose repetition in the next pass is detected. Further repeats are delivered."""

_PASS_OVERLAP = timedelta(days=1)  # the coarsest datestamp granularity, which every repository supports


@dataclass
class HarvestStats:
    paper_count: int = 0
    withdrawal_count: int = 0
    unchanged_count: int = 0
    skipped_count: int = 0


class Harvester:
    def __init__(self, endpoint: Endpoint, sink: HarvestSink, checkpoint: Checkpoint) -> None:
        self.endpoint, self.sink, self.checkpoint = endpoint, sink, checkpoint

    def harvest_forever(self, interval: float, report_stats: Callable[[HarvestStats], None]) -> None:
        """Call `harvest_changes` every `interval` seconds, continuing through repository outages."""
        while True:
            try:
                report_stats(self.harvest_changes())
            except RetriesExhaustedError as error:
                log.warning("%s The next pass begins in %.0f s.", error, interval)
            self.endpoint.throttle.clock.sleep(interval)

    def harvest_changes(self) -> HarvestStats:
        """Retry refused records, finish an interrupted pass, and run a new pass."""
        stats = HarvestStats()
        self._retry_refused_records(stats)
        if self.checkpoint.token:
            log.info("Resuming from the checkpoint %s.", self.sink.checkpoint_file.path)
            self._run_pass(stats)
        self._run_pass(stats)
        return stats

    def _retry_refused_records(self, stats: HarvestStats) -> None:
        checkpoint = self.checkpoint
        for paper_id, identifier in list(checkpoint.refused.items()):
            if response := fetch_record(self.endpoint, identifier, checkpoint.query.metadata_format):
                self._deliver_records(response, stats)
            else:
                log.warning("Dropped %s, which Kafka refused: the repository no longer has it.", identifier)
                del checkpoint.refused[paper_id]
            self.sink.checkpoint_file.save(checkpoint)

    def _run_pass(self, stats: HarvestStats) -> None:
        checkpoint = self.checkpoint
        for page in fetch_pages(self.endpoint, checkpoint):
            overlap_start = (page.date - _PASS_OVERLAP).date().isoformat()
            checkpoint.next_since = checkpoint.next_since or max(checkpoint.since, overlap_start)
            self._deliver_records(page, stats)
            checkpoint.token, checkpoint.token_expiry = page.token, page.token_expiry
            if page.token:
                log.info("%s papers so far.", f"{stats.paper_count:,}")
            else:
                checkpoint.since, checkpoint.next_since = checkpoint.next_since, ""
                checkpoint.previous_digests, checkpoint.current_digests = checkpoint.current_digests, {}
            self.sink.checkpoint_file.save(checkpoint)

    def _deliver_records(self, response: OaiResponse, stats: HarvestStats) -> None:
        checkpoint = self.checkpoint
        changed_records: list[Paper | Withdrawal] = []
        invalid_records: list[Rejected] = []
        identifiers: dict[str, str] = {}
        digests: dict[str, str] = {}
        for element in response.records:
            identifier = get_header_field(element, "identifier")
            try:
                record = parse_oai_record(element)
            except InvalidPaperError as error:
                invalid_records.append(Rejected(error.reason, error.detail, identifier))
                continue
            digest = hashlib.blake2b(msgspec.json.encode(record), digest_size=8).hexdigest()
            previous_digest = (
                digests.get(record.id)
                or checkpoint.current_digests.get(record.id)
                or checkpoint.previous_digests.get(record.id)
            )
            if digest == previous_digest and record.id not in checkpoint.refused:
                stats.unchanged_count += 1
            else:
                changed_records.append(record)
                identifiers[record.id] = identifier
            has_capacity = len(checkpoint.current_digests) + len(digests) < MAX_DIGESTS
            is_in_overlap = get_header_field(element, "datestamp") >= checkpoint.next_since
            if previous_digest or (has_capacity and is_in_overlap):
                digests[record.id] = digest
        paper_count = sum(isinstance(record, Paper) for record in changed_records)
        if (
            self._is_first_page()
            and not paper_count
            and {row.reason for row in invalid_records} == {"undecodable"}
        ):
            raise HarvestError(f"No record of the first page can be read: {invalid_records[0].detail}.")

        self.sink.checkpoint_file.save(msgspec.structs.replace(checkpoint, interrupted=True))
        refused_records = self.sink.write_records(changed_records, checkpoint)
        for paper_id in identifiers:
            checkpoint.refused.pop(paper_id, None)
        checkpoint.refused |= {rejected.id: identifiers[rejected.id] for rejected in refused_records}
        checkpoint.current_digests |= digests
        for rejected in invalid_records:
            log.error("Skipped %s: %s.", rejected.id, rejected.detail.rstrip("."))
        for rejected in refused_records:
            log.error("Kafka refused %s: %s. The next run retries it.", rejected.id, rejected.detail)
        stats.paper_count += paper_count - len(refused_records)
        stats.withdrawal_count += len(changed_records) - paper_count
        stats.skipped_count += len(invalid_records) + len(refused_records)

    def _is_first_page(self) -> bool:
        checkpoint = self.checkpoint
        return (
            not (checkpoint.token or checkpoint.previous_digests)
            and checkpoint.since == checkpoint.query.since
        )
