"""Requests with a timeout, and a back-off that outlasts a limit per minute."""

import logging
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import httpx
import stamina

Result = TypeVar("Result")

TIMEOUT_SECONDS = 30.0
ATTEMPTS = 8
"""For a server that is busy. The waits between them add up to two minutes."""
ATTEMPTS_UNANSWERED = 4
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS, _LONGEST_ASKED_WAIT_SECONDS = 60.0, 180.0

_log = logging.getLogger(__name__)
logging.getLogger("stamina").addHandler(logging.NullHandler())  # we word retries ourselves
# These log each address, and some services want the text and the key in it.
sending = ContextVar("sending", default=False)
for _name in ("httpx", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(lambda record: not sending.get())


class RefusalError(Exception):
    """One failed attempt. stamina logs it, so its own text holds nothing but the status."""

    def __init__(self, status: int | None, said: str, retry_after: str = "") -> None:
        super().__init__(status)
        self.status, self.said, self.retry_after = status, said, retry_after

    @property
    def is_rate_limit(self) -> bool:
        """Google Cloud reports its limit per minute with a 403."""
        in_words = "ratelimitexceeded" in self.said.lower().replace(" ", "")
        return self.status == 429 or (self.status == 403 and in_words)


def patiently(name: str, ask: Callable[[], Result], most_attempts: int | None = None) -> Result:
    """What `ask` gives, tried again after a `RefusalError` that may pass. The last is raised."""
    attempts, made = min(most_attempts or ATTEMPTS, ATTEMPTS), 0

    def back_off(error: BaseException) -> bool | float:
        """Whether to try again, or after how many seconds if the server said."""
        if not isinstance(error, RefusalError) or "insufficient_quota" in error.said:
            return False
        if error.status is None:
            return made < ATTEMPTS_UNANSWERED
        if not (error.is_rate_limit or error.status == 408 or error.status >= 500):
            return False
        with suppress(ValueError):
            wait = float(error.retry_after)
            return 0 <= wait <= _LONGEST_ASKED_WAIT_SECONDS and wait + 0.01
        return True

    wait = FIRST_WAIT_SECONDS
    for attempt in stamina.retry_context(
        back_off, attempts, None, wait, _LONGEST_WAIT_SECONDS, wait_jitter=wait
    ):
        with attempt:
            if (made := attempt.num) > 1:
                _log.info("%s: no answer yet; try %d", name, made)
            result = ask()
    return result


def post(name: str, url: str, *, patience: float = 1, **request: Any) -> httpx.Response:
    """A successful response, or a `RefusalError`. `patience` multiplies the timeout."""
    return patiently(name, lambda: _post(url, timeout=TIMEOUT_SECONDS * patience, **request))


def _post(url: str, **request: Any) -> httpx.Response:
    sending.set(True)
    try:
        response = _client().post(url, **request)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RefusalError(None, f"no answer ({type(error).__name__}: {error})") from None
    finally:
        sending.set(False)
    if not response.is_success:
        retry_after = response.headers.get("Retry-After", "")
        raise RefusalError(response.status_code, response.text, retry_after)
    return response


@cache
def _client() -> httpx.Client:
    # A redirect would take the text, and the key, to a server that the user did not name.
    return httpx.Client(follow_redirects=False)
