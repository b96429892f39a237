"""An OAI-PMH client that rate-limits its requests and retries transient failures."""

import logging
import ssl
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from urllib.parse import quote, urlencode

import httpx2
import tenacity

from streams.harvest.options import HarvestError
from streams.harvest.protocol import InvalidResponseError, OaiResponse, parse_response
from streams.harvest.throttle import MAX_WAIT_SECONDS, HostThrottle

log = logging.getLogger(__name__)

MAX_RESPONSE_BYTES = 128 << 20
MAX_ATTEMPTS = 6
MAX_RETRY_AFTER_ATTEMPTS = 50
_TIMEOUT_SECONDS = 180
_INITIAL_BACKOFF_SECONDS = 5
_OVERLOAD_BACKOFF_SECONDS = 120
_OVERLOAD_STATUSES = (429, 503)
_RETRIABLE_STATUSES = (408, 500, 502, 504, *_OVERLOAD_STATUSES, *range(520, 525))


class RetriesExhaustedError(HarvestError):
    """The repository kept failing with transient errors."""


class PermanentHttpError(HarvestError):
    """The repository responded with an HTTP error that a retry will not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _RetriableRequestError(Exception):
    def __init__(self, cause: str, wait_seconds: float = _INITIAL_BACKOFF_SECONDS) -> None:
        super().__init__(cause)
        self.wait_seconds = wait_seconds


class _BackoffError(_RetriableRequestError):
    """Retry after `wait_seconds`, doubled for each further failure."""


class _RetryAfterError(_RetriableRequestError):
    """Retry after exactly `wait_seconds`, which the repository gave in a Retry-After header."""


class Endpoint:
    def __init__(self, url: str, throttle: HostThrottle, contact: str = "") -> None:
        self.url, self.throttle = url, throttle
        self._client = httpx2.Client(
            headers={"User-Agent": f"paperwire/{version('paperwire')}"}
            | ({"From": contact} if contact else {}),
            follow_redirects=True,
            timeout=_TIMEOUT_SECONDS,
            verify=ssl.create_default_context(),
        )
        # Until the first success, a failure more likely means a wrong URL than an outage.
        self._has_connected = self._has_valid_response = False

    def close(self) -> None:
        self._client.close()

    def send_request(self, arguments: Mapping[str, str]) -> OaiResponse:
        url = self.url + ("&" if "?" in self.url else "?") + urlencode(arguments, quote_via=quote)
        retry_with_backoff = self._create_retrier(_BackoffError, MAX_ATTEMPTS, wait_factor=2)
        retry_as_instructed = self._create_retrier(_RetryAfterError, MAX_RETRY_AFTER_ATTEMPTS, wait_factor=1)
        try:
            return retry_with_backoff(retry_as_instructed, self._fetch_response, url)
        except _RetriableRequestError as error:
            raise RetriesExhaustedError(f"{self.url} is unavailable: {error}. Try again later.") from None

    def _create_retrier(
        self, error_class: type[_RetriableRequestError], max_attempts: int, wait_factor: int
    ) -> tenacity.Retrying:
        def get_wait_seconds(state: tenacity.RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            assert isinstance(error, _RetriableRequestError)
            return error.wait_seconds * wait_factor ** (state.attempt_number - 1)

        def log_retry(state: tenacity.RetryCallState) -> None:
            error = state.outcome and state.outcome.exception()
            wait_seconds = max(state.upcoming_sleep, self.throttle.delay)
            log.warning("%s: %s. Retrying in %.0f s.", self.url, error, wait_seconds)

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(error_class),
            wait=get_wait_seconds,
            stop=lambda state: (
                state.attempt_number >= max_attempts or state.upcoming_sleep > MAX_WAIT_SECONDS
            ),
            before_sleep=log_retry,
            sleep=self.throttle.defer_requests,  # the next attempt waits in `acquire_slot`
            reraise=True,
        )

    def _fetch_response(self, url: str) -> OaiResponse:
        with self.throttle.acquire_slot():
            response, body = self._download_body(url)
        try:
            # Some repositories send the protocol's errors with HTTP status 400 or 422.
            oai_response = parse_response(body)
        except InvalidResponseError as error:
            remedy = "Check that this is the base URL of an OAI-PMH endpoint, and that you may harvest it."
            if response.status_code >= 300:
                message = f"{self.url} returned {_format_status(response)}. {remedy}"
                raise PermanentHttpError(message, response.status_code) from None
            if body.strip() and b"OAI-PMH" not in body and not self._has_valid_response:
                raise HarvestError(f"{self.url}: {error}. {remedy}") from None
            raise _BackoffError(str(error)) from None
        self._has_valid_response = True
        return oai_response

    def _download_body(self, url: str) -> tuple[httpx2.Response, bytes]:
        body = bytearray()
        try:
            with self._client.stream("GET", url) as response:
                self._has_connected = True
                self._raise_for_retriable_status(response)
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise HarvestError(
                            f"{self.url} sent a response over the limit of {MAX_RESPONSE_BYTES >> 20} MB."
                        )
        except httpx2.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            if not self._has_connected and not isinstance(
                error, httpx2.TimeoutException | httpx2.ReadError | httpx2.RemoteProtocolError
            ):
                raise HarvestError(f"Cannot reach {self.url}: {cause}. Check the URL.") from None
            raise _BackoffError(cause) from None
        return response, bytes(body)

    def _raise_for_retriable_status(self, response: httpx2.Response) -> None:
        if response.status_code not in _RETRIABLE_STATUSES:
            return
        if (wait_seconds := self._parse_retry_after(response.headers)) is not None:
            self.throttle.defer_requests(wait_seconds)  # also binds other harvests, and the next run
            raise _RetryAfterError(_format_status(response), wait_seconds)
        if response.status_code in _OVERLOAD_STATUSES:
            raise _BackoffError(_format_status(response), _OVERLOAD_BACKOFF_SECONDS)
        raise _BackoffError(_format_status(response))

    def _parse_retry_after(self, headers: httpx2.Headers) -> float | None:
        """The header holds seconds, or a date that is compared with the server's own Date header."""
        value = headers.get("Retry-After", "").strip()
        if value.isdecimal():
            return float(value)
        if retry_date := parsedate_tz(value):
            server_date = parsedate_tz(headers.get("Date", ""))
            server_time = mktime_tz(server_date) if server_date else self.throttle.clock.time()
            return max(0.0, mktime_tz(retry_date) - server_time)
        return None


def _format_status(response: httpx2.Response) -> str:
    return f"HTTP {response.status_code} {response.reason_phrase}"
