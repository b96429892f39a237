"""The TLS and SASL configuration of every Kafka client."""

import ssl
from pathlib import Path
from typing import Any

from schemas.errors import OptionError
from schemas.options import get_flag_name
from streams.kafka.settings import Settings


def create_security_config(settings: Settings, asynchronous: bool = False) -> dict[str, Any]:
    """Return keyword arguments for a client of kafka-python or, if `asynchronous`, of aiokafka."""
    config: dict[str, Any] = {"security_protocol": settings.security_protocol}
    if settings.tls:
        config["ssl_context"] = create_tls_context(settings)
    if settings.sasl_mechanism:
        config["sasl_mechanism"] = settings.sasl_mechanism
    if settings.sasl_mechanism == "OAUTHBEARER":
        read_secret(settings, "sasl_token_file")  # report an unreadable file before connecting
        config["sasl_oauth_token_provider"] = _create_token_provider(settings, asynchronous)
    elif settings.sasl_mechanism:
        config["sasl_plain_username"] = settings.sasl_username
        config["sasl_plain_password"] = read_secret(settings, "sasl_password_file")
    return config


def create_faust_credentials(settings: Settings) -> Any:
    """Wrap the security configuration as a Faust app's `broker_credentials`."""
    from faust.auth import OAuthCredentials, SASLCredentials, SSLCredentials

    config = create_security_config(settings, asynchronous=True)
    context = config.get("ssl_context")
    if "sasl_oauth_token_provider" in config:
        return OAuthCredentials(oauth_cb=config["sasl_oauth_token_provider"], ssl_context=context)
    if "sasl_mechanism" in config:
        return SASLCredentials(
            mechanism=config["sasl_mechanism"],
            username=config["sasl_plain_username"],
            password=config["sasl_plain_password"],
            ssl_context=context,
        )
    return SSLCredentials(context) if context else None


def _create_token_provider(settings: Settings, asynchronous: bool) -> Any:
    """The provider reads the token file at every authentication, so it never returns a replaced token."""
    if asynchronous:
        from aiokafka.abc import AbstractTokenProvider as AsyncTokenProvider

        class AsyncFileTokenProvider(AsyncTokenProvider):
            async def token(self) -> str:
                return read_secret(settings, "sasl_token_file")

        return AsyncFileTokenProvider()

    from kafka.net.sasl.oauth import AbstractTokenProvider

    class FileTokenProvider(AbstractTokenProvider):
        def token(self) -> str:
            return read_secret(settings, "sasl_token_file")

    return FileTokenProvider()


def create_tls_context(settings: Settings) -> ssl.SSLContext:
    """Return a context that verifies the broker's certificate and host name."""
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca or None)
    except OSError as error:
        raise OptionError(f"--tls-ca: cannot read PEM certificates from {settings.tls_ca}: {error}") from None
    if settings.tls_cert:
        password = read_secret(settings, "tls_key_password_file")
        try:
            context.load_cert_chain(settings.tls_cert, settings.tls_key or None, password)
        except OSError as error:
            raise OptionError(
                f"Cannot use the certificate {settings.tls_cert} with the key in "
                f"{settings.tls_key or 'the same file'}: {error}. Both must be PEM and must match, "
                "and an encrypted key needs --tls-key-password-file."
            ) from None
    return context


def read_secret(settings: Settings, setting_name: str) -> str:
    """Return the content of the file that a setting names, without trailing newlines, or "" if unset."""
    path = getattr(settings, setting_name)
    if not path:
        return ""
    try:
        secret = Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        # The message omits the path, because a common mistake is to pass the secret instead of a path.
        cause = error.strerror if isinstance(error, OSError) else "It is not UTF-8 text"
        raise OptionError(f"Cannot read the file named by {get_flag_name(setting_name)}: {cause}.") from None
    if not secret:
        raise OptionError(f"The file named by {get_flag_name(setting_name)} is empty.")
    return secret
