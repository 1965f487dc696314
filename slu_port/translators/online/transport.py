"""HTTP with a timeout and bounded back-off."""

import logging
from contextvars import ContextVar
from functools import cache
from typing import Any

import httpx
import stamina

from slu_port.translators.online.service import Service

TIMEOUT_SECONDS = 30.0
ATTEMPTS = 5
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 60.0

_log = logging.getLogger(__name__)
logging.getLogger("stamina").addHandler(logging.NullHandler())  # we word retries ourselves
# httpx logs each address, and some services want the text and the key in it.
_sending = ContextVar("sending", default=False)
logging.getLogger("httpx").addFilter(lambda record: not _sending.get())


class _RefusalError(Exception):
    """Carries a failed attempt to stamina, which logs it: so its text holds nothing."""

    def __init__(self, status: int | None, said: str, retry_after: str = "") -> None:
        super().__init__(status)
        self.status, self.said, self.retry_after = status, said, retry_after


def send(
    service: Service, method: str, url: str, *, patience: float = 1, **request: Any
) -> httpx.Response:
    """A successful response, or a `TranslatorError`. `patience` multiplies the timeout."""
    wait = FIRST_WAIT_SECONDS
    attempts = stamina.retry_context(
        _back_off, ATTEMPTS, None, wait, _LONGEST_WAIT_SECONDS, wait_jitter=wait
    )
    try:
        for attempt in attempts:
            with attempt:
                if attempt.num > 1:
                    _log.info(
                        "%s: no answer yet; try %d of %d", service.name, attempt.num, ATTEMPTS
                    )
                response = _send_once(method, url, timeout=TIMEOUT_SECONDS * patience, **request)
    except _RefusalError as refusal:
        raise service.failure(refusal.status, refusal.said) from None
    return response


def _send_once(method: str, url: str, **request: Any) -> httpx.Response:
    _sending.set(True)
    try:
        response = _client().request(method, url, **request)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _RefusalError(None, f"no answer ({type(error).__name__}: {error})") from None
    finally:
        _sending.set(False)
    if not response.is_success:
        retry_after = response.headers.get("Retry-After", "")
        raise _RefusalError(response.status_code, response.text, retry_after)
    return response


def _back_off(error: BaseException) -> bool | float:
    """Whether to try again, or after how many seconds if the server said."""
    if not isinstance(error, _RefusalError):
        return False
    if error.status is not None and error.status not in (408, 429) and error.status < 500:
        return False
    if error.retry_after.isdecimal():
        return float(error.retry_after) <= _LONGEST_WAIT_SECONDS and float(error.retry_after) + 0.01
    return True


@cache
def _client() -> httpx.Client:
    # A redirect would take the text, and the key, to a server that the user did not name.
    return httpx.Client(follow_redirects=False)
