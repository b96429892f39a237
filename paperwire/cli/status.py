"""`paperwire status`."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from paperwire.cli.console import print_table
from paperwire.output.text import strip_control_characters
from streams.kafka.settings import Settings

if TYPE_CHECKING:
    from streams.kafka.status import Status


def status_command(settings: Settings) -> None:
    """Show lag and its cause, dead letters and warnings. It needs no worker."""
    from streams.kafka.cluster import Cluster
    from streams.kafka.status import get_status

    status = get_status(Cluster(settings))
    if sys.stdout.isatty():
        _print_status_report(status)
    else:
        print(json.dumps(_convert_to_json(status)))


def _convert_to_json(status: Status) -> dict[str, Any]:
    position_fields = ("partition", "start", "end", "committed", "lag")
    return {
        "state": status.diagnosis.state,
        "cause": status.diagnosis.cause,
        "lag": status.lag,
        "positions": [{name: getattr(row, name) for name in position_fields} for row in status.positions],
        "group": status.group and asdict(status.group),
        "dead_letters": status.dead_letters,
        "warnings": [str(warning) for warning in status.warnings],
    }


def _print_status_report(status: Status) -> None:
    print(f"{status.diagnosis.state.replace('_', ' ').capitalize()}. {status.diagnosis.cause}\n")
    if status.group and status.group.members:
        rows = [
            (
                member.client,
                member.host,
                len(member.partitions),
                sum(offsets.lag for offsets in status.positions if offsets.partition in member.partitions),
            )
            for member in status.group.members
        ]
        print_table(["Worker", "Host", "Partitions", "Lag"], sorted(rows))
        print()
    counts = ", ".join(f"{count:,} {reason}" for reason, count in status.dead_letters.items())
    lines = [f"Dead letters: {counts}. See: paperwire dead list" if counts else "No dead letters."]
    lines += [f"Warning: {warning}" for warning in status.warnings if str(warning) != status.diagnosis.cause]
    print("\n".join(map(strip_control_characters, lines)))
