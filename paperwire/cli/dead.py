"""`paperwire dead list`, `dead redrive` and `dead discard`."""

import base64
import json
import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from paperwire.cli.console import print_result, print_status, print_table
from paperwire.output.text import format_count, strip_control_characters
from schemas.errors import OptionError, PaperwireError
from schemas.normalisation.options import ReadOptions
from streams.kafka.settings import Settings

if TYPE_CHECKING:
    from streams.kafka.cluster import Cluster
    from streams.kafka.dead_letter import DeadLetter

Origins = Annotated[
    list[str] | None,
    typer.Argument(metavar="ORIGIN", help="Only these dead letters, each as TOPIC:PARTITION:OFFSET."),
]
Reasons = Annotated[
    list[str] | None,
    typer.Option(metavar="CODE", help="Only dead letters with this reason. Can be repeated."),
]

_MAX_ROWS_PER_REASON = 5
_MAX_KEY_BYTES = 80


def dead_list_command(settings: Settings, origins: Origins = None, reason: Reasons = None) -> None:
    """Show the unresolved dead letters by reason. In a pipe, each is a JSON line with its key and value."""
    from streams.kafka.dead_letter_store import DeadLetterStore, select_dead_letters, unframe_dead_letter

    is_terminal = sys.stdout.isatty()
    store = DeadLetterStore(max_value_bytes=0 if is_terminal else None)
    store.refresh(_connect_cluster(settings))
    for description in store.foreign_records.values():
        print_status(f"Ignored a record that is not a dead letter, {description}.")
    dead_letters = select_dead_letters(store.list_by_origin(), reason or (), origins or ())
    dead_letters = [unframe_dead_letter(settings, letter) for letter in dead_letters]
    if is_terminal and not dead_letters:
        print("No dead letters.")
    for reason_name, _ in Counter(letter.reason for letter in dead_letters).most_common():
        group = [letter for letter in dead_letters if letter.reason == reason_name]
        if is_terminal:
            _print_group(group, max_rows=None if reason or origins else _MAX_ROWS_PER_REASON)
        else:
            sys.stdout.writelines(json.dumps(_convert_to_json(letter)) + "\n" for letter in group)


def dead_redrive_command(
    settings: Settings,
    read: ReadOptions,
    origins: Origins = None,
    reason: Reasons = None,
    id_from: Annotated[Literal["key", "paper"] | None, typer.Option(help="The workers' --id-from.")] = None,
) -> None:
    """Write dead letters to the input again, unless it has a newer version. It is safe to repeat."""
    from schemas.normalisation.record_decoder import RecordDecoder
    from streams.kafka.redrive import redrive

    result = redrive(_connect_cluster(settings), reason or (), origins or (), RecordDecoder(read, id_from))
    for origin, cause in result.held.items():
        print_status(f"{origin}: not sent, because {cause}.")
    print_result(
        f"Sent {format_count(len(result.sent), 'dead letter')} again. {len(result.waiting):,} are waiting "
        f"for a worker, and {len(result.superseded):,} were resolved by a newer version.",
        {outcome: len(outcome_origins) for outcome, outcome_origins in vars(result).items()},
    )
    if result.held:
        raise PaperwireError(
            f"{format_count(len(result.held), 'dead letter')} could not be sent. Publish the current "
            "versions of those papers if they are still needed, then run: paperwire dead discard"
        )


def dead_discard_command(settings: Settings, origins: Origins = None, reason: Reasons = None) -> None:
    """Mark dead letters as resolved. Their records stay on the input topic."""
    from streams.kafka.dead_letter_store import discard_dead_letters, list_dead_letters, select_dead_letters

    if not origins and not reason:
        raise OptionError("Name the letters to discard, by origin or with --reason.")
    cluster = _connect_cluster(settings)
    selected = select_dead_letters(list_dead_letters(cluster, value_bytes=0), reason or (), origins or ())
    discard_dead_letters(cluster, selected)
    print_result(f"Discarded {format_count(len(selected), 'dead letter')}.", {"discarded": len(selected)})


def _connect_cluster(settings: Settings) -> Cluster:
    from streams.kafka.cluster import Cluster
    from streams.kafka.topics import require_topic

    cluster = Cluster(settings)
    require_topic(cluster, settings.dead_topic)
    return cluster


def _print_group(dead_letters: list[DeadLetter], max_rows: int | None) -> None:
    """Print a table of dead letters that have the same reason."""
    reason = strip_control_characters(dead_letters[0].reason)
    rows = [
        (letter.origin, (letter.key or b"")[:_MAX_KEY_BYTES].decode(errors="backslashreplace"), letter.detail)
        for letter in dead_letters[:max_rows]
    ]
    print_table([f"{reason}: {len(dead_letters):,}", "Key", "Cause"], rows)
    omitted_count = len(dead_letters) - len(rows)
    print(f"and {omitted_count:,} more: add --reason {reason}\n" if omitted_count else "")


def _convert_to_json(dead_letter: DeadLetter) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "reason": dead_letter.reason,
        "detail": dead_letter.detail,
        "origin": dead_letter.origin,
        "cut_from": dead_letter.original_size,
    }
    for name, content in (("key", dead_letter.key), ("value", dead_letter.value)):
        try:
            fields[name] = None if content is None else content.decode()
        except UnicodeDecodeError:
            fields[f"{name}_base64"] = base64.b64encode(content or b"").decode()
    return fields
