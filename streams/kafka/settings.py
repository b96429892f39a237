"""Broker addresses, credentials and topic names, shared by the worker and every client command."""

import re
from dataclasses import dataclass

from schemas.errors import OptionError
from schemas.options import get_flag_name, option

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")

_ADDRESS_PATTERN = re.compile(r"(?:kafka://)?(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?")
_TOPIC_PATTERN = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")


@dataclass(frozen=True)
class Settings:
    """After construction, `broker` holds `HOST:PORT` items and `security_protocol` is one of `PROTOCOLS`."""

    HEADING = "Kafka"

    broker: tuple[str, ...] = option(
        (), "Bootstrap brokers, with commas or repeated. Default: localhost:9092.", metavar="HOST:PORT"
    )
    input_topic: str = option("papers.new", "The topic of papers.", metavar="NAME")
    output_topic: str = option("papers.topics", "The topic of events.", metavar="NAME")
    dead_topic: str = option("papers.dead", "The topic of dead letters.", metavar="NAME")
    group: str = option("paperwire", "The workers' consumer group.", metavar="NAME")
    partitions: int = option(24, "Partitions of the input and output, if they have to be created.")
    security_protocol: str = option(
        "",
        "Default: SASL_SSL with a login, SSL with a certificate, and otherwise PLAINTEXT.",
        metavar="PROTOCOL",
    )
    tls_ca: str = option("", "CA certificates (PEM) to trust instead of the system's.", metavar="FILE")
    tls_cert: str = option("", "The client's certificate for mutual TLS, as PEM.", metavar="FILE")
    tls_key: str = option("", "The private key, if it is not in the --tls-cert file.", metavar="FILE")
    tls_key_password_file: str = option("", "File with the private key's password.", metavar="FILE")
    sasl_mechanism: str = option("", f"One of {', '.join(MECHANISMS)}.", metavar="NAME")
    sasl_username: str = option("", "The user, for PLAIN and SCRAM.", metavar="NAME")
    sasl_password_file: str = option("", "File with the user's password.", metavar="FILE")
    sasl_token_file: str = option("", "File with the OAUTHBEARER token, read at every login.", metavar="FILE")
    schema_registry: str = option("", "The Schema Registry, for Avro and framed JSON.", metavar="URL")
    schema_registry_username: str = option("", "The user for HTTP basic authentication.", metavar="NAME")
    schema_registry_password_file: str = option("", "File with that user's password.", metavar="FILE")
    schema_registry_token_file: str = option("", "File with a bearer token for the registry.", metavar="FILE")
    schema_registry_ca: str = option("", "CA certificates (PEM) to trust for the registry.", metavar="FILE")
    embedded: bool = option(False, "The broker is that of a running demo, which has no admin interface.")

    def __post_init__(self) -> None:
        address_list = self.broker if isinstance(self.broker, str) else ",".join(self.broker)
        brokers = tuple(map(_parse_address, address_list.replace(",", " ").split())) or ("localhost:9092",)
        object.__setattr__(self, "broker", brokers)
        self._validate_names()
        self._resolve_sasl_mechanism()
        self._resolve_security_protocol()

    @property
    def bootstrap(self) -> str:
        return ",".join(self.broker)

    @property
    def topics(self) -> tuple[str, str, str]:
        return self.input_topic, self.output_topic, self.dead_topic

    @property
    def index_group(self) -> str:
        """The consumer group in which the paper index reads the output topic."""
        return f"{self.group}-index"

    @property
    def tls(self) -> bool:
        return self.security_protocol.endswith("SSL")

    def _validate_names(self) -> None:
        for name in self.topics:
            if not _TOPIC_PATTERN.fullmatch(name):
                raise OptionError(
                    f"{name!r} is not a valid Kafka topic name: "
                    "use up to 249 letters, digits, '.', '_' and '-'."
                )
        if len(set(self.topics)) < len(self.topics):
            raise OptionError(
                "--input-topic, --output-topic and --dead-topic must name three topics, "
                f"not {', '.join(self.topics)}."
            )
        if not self.group:
            raise OptionError("--group cannot be empty.")
        if self.partitions < 1:
            raise OptionError(f"--partitions must be at least 1, not {self.partitions}.")

    def _resolve_sasl_mechanism(self) -> None:
        mechanism = self.sasl_mechanism.upper() or ("OAUTHBEARER" if self.sasl_token_file else "")
        if not (mechanism or self.sasl_username or self.sasl_password_file):
            return
        if mechanism not in MECHANISMS:
            raise OptionError(f"To log in, set --sasl-mechanism to one of {', '.join(MECHANISMS)}.")
        required_settings = (
            ["sasl_token_file"] if mechanism == "OAUTHBEARER" else ["sasl_username", "sasl_password_file"]
        )
        if missing_flags := [get_flag_name(name) for name in required_settings if not getattr(self, name)]:
            raise OptionError(f"{mechanism} needs {' and '.join(missing_flags)}.")
        object.__setattr__(self, "sasl_mechanism", mechanism)

    def _resolve_security_protocol(self) -> None:
        has_certificates = bool(self.tls_ca or self.tls_cert)
        default_protocol = "SASL_SSL" if self.sasl_mechanism else "SSL" if has_certificates else "PLAINTEXT"
        protocol = self.security_protocol.upper() or default_protocol
        if protocol not in PROTOCOLS:
            raise OptionError(f"--security-protocol is one of {', '.join(PROTOCOLS)}, not {protocol!r}.")
        object.__setattr__(self, "security_protocol", protocol)
        if protocol.startswith("SASL") and not self.sasl_mechanism:
            raise OptionError(f"{protocol} needs --sasl-mechanism and its user and password, or token.")
        if self.sasl_mechanism and not protocol.startswith("SASL"):
            raise OptionError(f"--security-protocol {protocol} would ignore the login: use SASL_{protocol}.")
        if has_certificates and not self.tls:
            raise OptionError(f"--security-protocol {protocol} would ignore the certificates.")
        if (self.tls_key or self.tls_key_password_file) and not self.tls_cert:
            raise OptionError("A private key needs its certificate: set --tls-cert.")


def _parse_address(text: str) -> str:
    if "@" in text:  # the message omits the value, which may contain a password
        raise OptionError("--broker takes no login: use --sasl-username and --sasl-password-file.")
    match = _ADDRESS_PATTERN.fullmatch(text)
    if not match or not 0 < int(match[2] or 9092) < 65536:
        raise OptionError(f"A broker's address is HOST:PORT, as in localhost:9092, not {text!r}.")
    return f"{match[1]}:{match[2] or 9092}"
