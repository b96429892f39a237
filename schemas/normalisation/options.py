"""Options shared by every command that reads papers."""

from dataclasses import dataclass
from typing import Literal

from schemas.errors import OptionError
from schemas.options import option

FIELDS = (
    "id", "title", "abstract", "keywords", "authors", "published", "venue", "language", "doi", "url",
    "citations", "counted_on", "ddc", "subjects", "field",
)  # fmt: skip


@dataclass(frozen=True)
class ReadOptions:
    HEADING = "Reading papers"

    field: tuple[str, ...] = option(
        (),
        "Take a field from a column or dotted path, as in title=meta.name. Can be repeated.",
        metavar="NAME=SOURCE",
    )
    date_order: Literal["dmy", "mdy"] | None = option(None, "How to read a date such as 01/02/2024.")
    input_encoding: str = option(
        "", "The character encoding of input files, such as cp1250. Detected by default.", metavar="NAME"
    )

    def __post_init__(self) -> None:
        self.parse_field_sources()
        try:
            "".encode(self.input_encoding or "utf-8")
        except LookupError, ValueError:
            raise OptionError(f"--input-encoding: there is no encoding {self.input_encoding!r}.") from None

    def parse_field_sources(self) -> dict[str, list[str]]:
        """Return the columns or paths that `--field` gives for each field, or raise `OptionError`."""
        field_sources: dict[str, list[str]] = {}
        for mapping in self.field:
            name, _, source = (part.strip() for part in mapping.partition("="))
            if name.lower() not in FIELDS or not source:
                raise OptionError(
                    f"--field takes NAME=SOURCE, as in title=meta.name, not {mapping!r}. "
                    f"NAME is one of {', '.join(FIELDS)}."
                )
            field_sources.setdefault(name.lower(), []).append(source)
        return field_sources
