"""The options of a harvest, and the query that they define."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from schemas.errors import OptionError, PaperwireError
from schemas.options import option

SOURCES = {"arxiv": "https://oaipmh.arxiv.org/oai"}
ARXIV_DELAY_SECONDS = 3.0  # https://info.arxiv.org/help/api/tou.html

_OAI_ARGUMENTS = {"verb", "set", "metadataPrefix", "from", "until", "resumptionToken", "identifier"}


class HarvestError(PaperwireError):
    """The harvest cannot continue. Its checkpoint is kept."""


class HarvestQuery(NamedTuple):
    """The records that a harvest requests. Each query has its own checkpoint."""

    url: str
    metadata_format: str
    set: str
    since: str


@dataclass(frozen=True)
class HarvestOptions:
    set: str = option("", "Only this set, such as cs or cs:cs:AI on arXiv.", metavar="SPEC")
    metadata_format: str = option("", "Default: arXivRaw on arXiv, and otherwise oai_dc.", metavar="PREFIX")
    since: str = option("", "Only records added or changed on or after this day.", metavar="YYYY-MM-DD")
    follow: bool = option(False, "Keep polling for changes.")
    every: float = option(3600.0, "Seconds between the passes of --follow.", metavar="SECONDS")
    delay: float = option(1.0, "Seconds between requests. On arXiv it is at least 3.", metavar="SECONDS")
    contact: str = option("", "A contact address, sent as the From header.", metavar="EMAIL")
    state: str = option("", "The checkpoint directory. Default: the user's state directory.", metavar="DIR")
    start_over: bool = option(False, "Ignore the checkpoint and send everything to Kafka again.")

    def __post_init__(self) -> None:
        if not 0 <= self.delay <= 3600:
            raise OptionError(f"--delay takes 0 to 3600 seconds, not {self.delay}.")
        if not 0 < self.every <= 30 * 86_400:
            raise OptionError(f"--every takes more than 0 seconds and at most 30 days, not {self.every}.")
        if not (self.contact.isascii() and self.contact.isprintable()):
            raise OptionError(f"--contact takes an e-mail address, not {self.contact!r}.")
        if self.since:
            try:
                day = date.fromisoformat(self.since)
            except ValueError:
                raise OptionError(f"--since takes a day as YYYY-MM-DD, not {self.since!r}.") from None
            if day > datetime.now(UTC).date():
                raise OptionError(f"--since {day} is in the future in UTC, which repositories use.")
            object.__setattr__(self, "since", day.isoformat())

    def create_query(self, source: str, arxiv_format: str = "arXivRaw") -> HarvestQuery:
        """Of arXiv's formats only arXivRaw lists every version, and so the date of the first."""
        url = _parse_base_url(SOURCES.get(source.lower(), source))
        default_format = arxiv_format if _is_arxiv(url) else "oai_dc"
        return HarvestQuery(url, self.metadata_format or default_format, self.set, self.since)

    def create_legacy_query(self, source: str) -> HarvestQuery:
        """Return the query under which release 0.1 saved the checkpoint for these options."""
        return self.create_query(source, arxiv_format="arXiv")

    def get_request_delay(self, url: str) -> float:
        return max(self.delay, ARXIV_DELAY_SECONDS) if _is_arxiv(url) else self.delay


def _is_arxiv(url: str) -> bool:
    return f".{urlsplit(url).hostname}".rstrip(".").endswith(".arxiv.org")


def _parse_base_url(source: str) -> str:
    """Validate an endpoint's URL, and remove a `verb` argument that was copied with it."""
    try:
        parts = urlsplit(source.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if is_valid and parts.username is not None:  # the message omits the URL, which may contain a password
        raise OptionError("The source URL cannot contain credentials.")
    if not is_valid or not source.isascii() or len(source.split()) > 1:
        raise OptionError(f"The source is {', '.join(SOURCES)} or an endpoint's http(s) URL, not {source!r}.")
    arguments = parse_qsl(parts.query)
    if oai_arguments := sorted({name for name, _ in arguments} & _OAI_ARGUMENTS - {"verb"}):
        raise OptionError(
            f"Remove {oai_arguments[0]}= from the URL: use --set, --metadata-format and --since."
        )
    return parts._replace(
        query=urlencode([pair for pair in arguments if pair[0] != "verb"]), fragment=""
    ).geturl()
