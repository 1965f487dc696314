"""What all online translators share: an address, a key that stays secret, and patient requests.

Requests have a timeout, and a back-off that outlasts a limit per minute. The HTTP libraries are
imported late, since every port that picks its own translators reads this file.
"""

import logging
import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from slu_port.core.errors import TranslatorError
from slu_port.translators.engine import Answers, Engine, Offer
from slu_port.translators.marks import Marked, to_tagged

Result = TypeVar("Result")

TIMEOUT_SECONDS = 30.0
ATTEMPTS = 8
"""For a server that is busy. The waits between them add up to two minutes."""
ATTEMPTS_UNANSWERED = 4
FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS, _LONGEST_ASKED_WAIT_SECONDS = 60.0, 180.0
_QUOTA_STATUSES = (402, 456)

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
        """Whether requests came too fast. Google Cloud says so with a 403."""
        in_words = "ratelimitexceeded" in self.said.lower().replace(" ", "")
        return self.status == 429 or (self.status == 403 and in_words)


class Service(Engine):
    """A translator on a server, at the user's `url` or else at the service's own `address`."""

    online = True
    adds_style = True
    workers = 4
    batch_size = 1
    form: str
    """How its SPEC is written."""
    address = ""
    licence = "its terms of service"
    key_variable: str | None = None
    """The environment variable that holds its key."""
    needs_key = False
    needs: str | None = None
    """What it needs besides a key, as `slu-port translators` says it."""

    def __init__(self, url: str) -> None:
        self.kind = self.form.partition(":")[0]
        self.url = url or self.address
        _check_url(self.kind, self.url)
        self.name = f"{self.kind}:{url}" if url else self.kind
        self.version = self.url  # no service tells which model it runs
        self.key = os.environ.get(self.key_variable or "", "").strip()
        if self.needs_key and not self.key:
            raise TranslatorError(f"{self.name}: it needs a key; set {self.key_variable}")
        if not (self.key.isascii() and self.key.isprintable()):
            raise TranslatorError(f"{self.key_variable}: no key has such characters; set it again")

    @classmethod
    def list_offers(cls, source: str, target: str) -> Iterator[Offer]:
        lacks_key = cls.needs_key and not os.environ.get(cls.key_variable or "")
        needs = f"a key in {cls.key_variable}" if lacks_key else cls.needs
        yield Offer(cls.form, cls.licence, needs, online=True)

    def count_characters(self, sentence: Marked) -> int:
        return len(to_tagged(sentence)) if sentence.marks else len(sentence.text)

    def make_batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        """Make the batches, and tell the user how much text will leave and where to."""
        characters = sum(len(sentence.text) for sentence in sentences)
        size = f"{characters:,} characters in {len(sentences):,} texts"
        _log.info("%s: sending %s to %s", self.name, size, urlsplit(self.url).netloc)
        return super().make_batches(sentences)

    @abstractmethod
    def ask(self, batch: Sequence[Marked]) -> Answers:
        """One answer for each sentence, or a `RefusalError`."""

    def translate(self, batch: Sequence[Marked]) -> Answers:
        """Ask the server. A refusal becomes an error that quotes the server, without the key."""
        try:
            return self.ask(batch)
        except RefusalError as error:
            refusal = error
        said = refusal.said
        for secret in filter(None, (self.key, quote(self.key, safe=""))):
            said = said.replace(secret, "[key]")
        words = "".join(filter(str.isprintable, " ".join(said.split())))[:200]
        what = f"HTTP {refusal.status} {words}".strip() if refusal.status else words
        raise TranslatorError(f"{self.name}: {what}; {self.suggest_remedy(refusal)}")

    def suggest_remedy(self, refusal: RefusalError) -> str:
        """What the user can do about a refusal."""
        if refusal.is_rate_limit or refusal.status in _QUOTA_STATUSES:
            return "wait or raise your quota, then run again: what was translated is cached"
        if refusal.status in (401, 403) and self.key_variable:
            return f"check {self.key_variable}"
        return "check the address and the languages, then run again: what was translated is cached"


def _check_url(kind: str, url: str) -> None:
    """Refuse an unusable address without repeating it, since it may hold a key."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable():
        raise TranslatorError(
            f"{kind}: the SPEC needs an address such as http://localhost:5000 here; "
            "a key goes in an environment variable"
        )
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise TranslatorError(
            f"{kind}: the address holds a password or a query, and a SPEC is shown in reports; "
            "remove it, and put the key in the service's environment variable"
        )


def retry(name: str, ask: Callable[[], Result], most_attempts: int | None = None) -> Result:
    """What `ask` gives, tried again after a `RefusalError` that may pass. The last is raised."""
    import stamina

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


def post(name: str, url: str, *, patience: float = 1, **request: Any) -> Any:
    """A successful response, or a `RefusalError`. `patience` multiplies the timeout."""
    return retry(name, lambda: _post_once(url, timeout=TIMEOUT_SECONDS * patience, **request))


def _post_once(url: str, **request: Any) -> Any:
    import httpx

    sending.set(True)
    try:
        response = _open_client().post(url, **request)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RefusalError(None, f"no answer ({type(error).__name__}: {error})") from None
    finally:
        sending.set(False)
    if not response.is_success:
        retry_after = response.headers.get("Retry-After", "")
        raise RefusalError(response.status_code, response.text, retry_after)
    return response


@cache
def _open_client() -> Any:
    import httpx

    # A redirect would take the text, and the key, to a server that the user did not name.
    return httpx.Client(follow_redirects=False)
