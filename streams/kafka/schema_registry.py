"""Decode record values in Confluent's wire format: a zero byte, a 4-byte schema id, then Avro or JSON."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from typing import Any
from urllib.parse import urlsplit

import msgspec

from schemas.codec import decode_event
from schemas.errors import InvalidPaperError, OptionError, PaperwireError
from schemas.event import Event
from streams.kafka.security import read_secret
from streams.kafka.settings import Settings

PREFIX_BYTES = 5
_MAGIC = b"\x00"
_TIMEOUT_SECONDS = 5
_INVALID_SCHEMA_TTL_SECONDS = 30
_SCHEMA_NOT_FOUND = 40403
_SUBJECT_NOT_FOUND = 40401
_CONFIGURATION_STATUSES = (401, 403, 404, 409, 422)


class RegistryUnavailableError(PaperwireError):
    """The Schema Registry did not respond, or responded with a server error. A retry may succeed."""


class RegistryConfigError(PaperwireError):
    """The Schema Registry rejected the URL, the credentials or the event schema. A retry will not help."""


class ValueDecoder:
    """Converts registry-framed values to JSON. The first use of a schema id blocks on an HTTP request."""

    def __init__(self, settings: Settings | None) -> None:
        self._settings = settings or Settings()
        self.has_registry = bool(self._settings.schema_registry)
        self._transcoders: dict[int, Callable[[bytes], bytes]] = {}
        self._invalid_schemas: dict[int, tuple[float, str]] = {}
        """The expiry time and the error detail of each id that names no usable schema."""
        if self.has_registry:
            _validate_settings(self._settings)

    def unframe(self, value: bytes) -> bytes:
        """Return the JSON of a registry-framed `value`, and any other value unchanged.

        Raise `InvalidPaperError` if the value does not match its schema, or its schema does not exist.
        """
        if not (self.has_registry and _is_framed(value)):
            return value
        schema_id = _get_schema_id(value)
        if schema_id not in self._transcoders and schema_id not in self._invalid_schemas:
            self.fetch_schemas([schema_id])
        if transcode := self._transcoders.get(schema_id):
            return transcode(value[PREFIX_BYTES:])
        raise InvalidPaperError(
            "unknown_schema", self._invalid_schemas.get(schema_id, (0, "no such schema"))[1]
        )

    def unframe_key(self, key: bytes | None) -> bytes | None:
        """Return the text of a framed string, integer or one-field record, and any other key unchanged."""
        if key and self.has_registry and _is_framed(key):
            with suppress(InvalidPaperError, msgspec.DecodeError, UnicodeError, RecursionError):
                content = msgspec.json.decode(self.unframe(key))
                if isinstance(content, dict) and len(content) == 1:
                    [content] = content.values()
                if type(content) in (str, int):
                    return str(content).encode()
        return key

    def decode_event[T = Event](self, value: bytes, event_type: type[T] = Event) -> T:  # type: ignore[assignment]
        """Decode an output value in any encoding. `event_type` may have a subset of the fields."""
        return decode_event(self.unframe(value), event_type)

    def find_uncached_schema_ids(self, values: Iterable[bytes | None]) -> set[int]:
        """Return the ids to pass to `fetch_schemas` so that `unframe` does not block on `values`."""
        if not self.has_registry:
            return set()
        now = time.monotonic()
        self._invalid_schemas = {key: entry for key, entry in self._invalid_schemas.items() if entry[0] > now}
        schema_ids = {_get_schema_id(value) for value in values if value and _is_framed(value)}
        return schema_ids - self._transcoders.keys() - self._invalid_schemas.keys()

    def fetch_schemas(self, schema_ids: Iterable[int]) -> None:
        for schema_id in schema_ids:
            try:
                with self._translate_errors(f"fetch schema {schema_id}"):
                    self._transcoders[schema_id] = self._create_transcoder(schema_id)
            except InvalidPaperError as error:
                self._invalid_schemas[schema_id] = (
                    time.monotonic() + _INVALID_SCHEMA_TTL_SECONDS,
                    error.detail,
                )

    def register_event_schema(self, schema: dict[str, Any]) -> bytes:
        return self.register_schema(self._settings.output_topic, schema)

    def register_schema(self, topic: str, schema: dict[str, Any]) -> bytes:
        """Register `schema` for the values of `topic` if necessary, and return their prefix."""
        from confluent_kafka.schema_registry import Schema, SchemaRegistryError

        subject, avro_schema = f"{topic}-value", Schema(json.dumps(schema), "AVRO")
        with self._translate_errors(f"register the {schema['name']} schema under the subject {subject}"):
            try:
                # A lookup needs only read access.
                schema_id = self._client.lookup_schema(subject, avro_schema).schema_id
            except SchemaRegistryError as error:
                if error.error_code not in (_SUBJECT_NOT_FOUND, _SCHEMA_NOT_FOUND):
                    raise
                schema_id = self._client.register_schema(subject, avro_schema)
        return _MAGIC + schema_id.to_bytes(PREFIX_BYTES - 1)

    @cached_property
    def _client(self) -> Any:
        from confluent_kafka.schema_registry import SchemaRegistryClient  # slow to import

        settings = self._settings
        config: dict[str, Any] = {
            "url": settings.schema_registry,
            "timeout": _TIMEOUT_SECONDS,
            "max.retries": 0,
        }
        if settings.schema_registry_ca:
            config["ssl.ca.location"] = settings.schema_registry_ca
        if settings.schema_registry_username:
            password = read_secret(settings, "schema_registry_password_file")
            config["basic.auth.user.info"] = f"{settings.schema_registry_username}:{password}"
        if settings.schema_registry_token_file:
            config |= {
                "bearer.auth.credentials.source": "CUSTOM",
                "bearer.auth.custom.provider.config": {},
                "bearer.auth.custom.provider.function": lambda _: {
                    "bearer.auth.token": read_secret(settings, "schema_registry_token_file"),
                    "bearer.auth.logical.cluster": "",
                },
            }
        try:
            return SchemaRegistryClient(config)
        except OSError as error:
            raise OptionError(
                f"Cannot read --schema-registry-ca {settings.schema_registry_ca}: {error}"
            ) from None

    def _create_transcoder(self, schema_id: int) -> Callable[[bytes], bytes]:
        from confluent_kafka.schema_registry import SchemaRegistryError

        from schemas.avro.reader import AvroReader

        try:
            # The registry's ids are signed 32-bit integers. It answers any other number with a generic 404.
            schema = self._client.get_schema(schema_id) if schema_id < 1 << 31 else None
        except SchemaRegistryError as error:
            if error.error_code != _SCHEMA_NOT_FOUND:
                raise
            schema = None
        if schema is None:
            raise InvalidPaperError(
                "unknown_schema", f"the Schema Registry has no schema with id {schema_id}"
            )
        if schema.schema_type == "JSON":
            return bytes
        if schema.schema_type not in (None, "AVRO"):
            raise InvalidPaperError(
                "unknown_schema", f"schema {schema_id} is {schema.schema_type}, not Avro or JSON"
            )
        return AvroReader(schema.schema_str, list(self._fetch_references(schema))).transcode_to_json

    def _fetch_references(self, schema: Any) -> Iterator[str]:
        """Yield the schemas that `schema` refers to, each after those that it depends on."""
        for reference in schema.references or ():
            referenced = self._client.get_version(reference.subject, reference.version).schema
            yield from self._fetch_references(referenced)
            yield referenced.schema_str

    @contextmanager
    def _translate_errors(self, action: str) -> Iterator[None]:
        import httpx2
        from confluent_kafka.schema_registry import SchemaRegistryError

        prefix = f"Cannot {action}: the Schema Registry at {self._settings.schema_registry}"
        try:
            yield
        except SchemaRegistryError as error:
            if error.http_status_code in _CONFIGURATION_STATUSES:
                raise RegistryConfigError(
                    f"{prefix} responded {error}. Check the --schema-registry options; see docs/avro.md."
                ) from None
            raise RegistryUnavailableError(f"{prefix} responded {error}.") from None
        except (httpx2.HTTPError, json.JSONDecodeError) as error:
            raise RegistryUnavailableError(f"{prefix} is unavailable: {error!r}.") from None


@cache
def create_value_decoder(settings: Settings) -> ValueDecoder:
    """Return the process's decoder for `settings`, so that all its users share one schema cache."""
    return ValueDecoder(settings)


def _is_framed(value: bytes) -> bool:
    return len(value) >= PREFIX_BYTES and value[0] == 0


def _get_schema_id(value: bytes) -> int:
    return int.from_bytes(value[1:PREFIX_BYTES])


def _validate_settings(settings: Settings) -> None:
    if "@" in settings.schema_registry:  # the URL is not quoted, since it may hold a password
        raise OptionError(
            "--schema-registry takes no credentials: use --schema-registry-username and "
            "--schema-registry-password-file."
        )
    for url in settings.schema_registry.split(","):
        if urlsplit(url.strip()).scheme not in ("http", "https"):
            raise OptionError(f"--schema-registry must be an http:// or https:// URL, not {url!r}.")
    if bool(settings.schema_registry_username) != bool(settings.schema_registry_password_file):
        raise OptionError(
            "--schema-registry-username and --schema-registry-password-file must be given together."
        )
    read_secret(settings, "schema_registry_password_file")
    read_secret(settings, "schema_registry_token_file")
