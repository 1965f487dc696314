"""What all online translators share: an address, a key that stays secret, and a notice."""

import logging
import os
from abc import abstractmethod
from collections.abc import Sequence
from urllib.parse import quote, urlsplit

from slu_port.core.errors import TranslatorError
from slu_port.translators.engine import Answers, Engine
from slu_port.translators.online.tags import to_tagged
from slu_port.translators.online.transport import RefusalError
from slu_port.translators.protocol import Marked

_log = logging.getLogger(__name__)
_QUOTA_STATUSES = (402, 456)


class UnreadableError(RefusalError):
    """The server answered, but not as this service does."""

    def __init__(self) -> None:
        super().__init__(None, "its reply does not hold a translation of each text")


class Service(Engine):
    """A server's translator. `url` is the user's, or empty for the service's own address."""

    online = True
    adds_style = True
    workers = 4
    batch_size = 1
    key_variable: str | None = None
    """The environment variable that holds its key."""
    needs_key = False
    recoded = ""
    """Codes in whose place an earlier release sent another language's."""

    def __init__(self, kind: str, url: str, default_url: str = "") -> None:
        self.url = _checked_url(kind, url or default_url)
        self.name = f"{kind}:{url}" if url else kind
        self.version = self.url  # no service tells which model it runs
        self.key = os.environ.get(self.key_variable or "", "").strip()
        if self.needs_key and not self.key:
            raise TranslatorError(f"{self.name}: it needs a key; set {self.key_variable}")
        if not (self.key.isascii() and self.key.isprintable()):
            raise TranslatorError(f"{self.key_variable}: no key has such characters; set it again")

    def use_codes(self, source: str, target: str) -> None:
        """Paid translations stay in the cache, unless they may be in the wrong language."""
        self.codes = source, target
        if {source, target} & {*self.recoded.split()}:
            self.version = f"{self.version} {source} {target}"

    def size(self, sentence: Marked) -> int:
        return len(to_tagged(sentence)) if sentence.marks else len(sentence.text)

    def batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        characters = sum(len(sentence.text) for sentence in sentences)
        size = f"{characters:,} characters in {len(sentences):,} texts"
        _log.info("%s: sending %s to %s", self.name, size, urlsplit(self.url).netloc)
        return super().batches(sentences)

    @abstractmethod
    def ask(self, batch: Sequence[Marked]) -> Answers:
        """One answer for each sentence, or a `RefusalError`."""

    def translate(self, batch: Sequence[Marked]) -> Answers:
        """A refusal becomes an error that quotes the server, without the key."""
        try:
            return self.ask(batch)
        except RefusalError as error:
            refusal = error
        said = refusal.said
        for secret in filter(None, (self.key, quote(self.key, safe=""))):
            said = said.replace(secret, "[key]")
        words = "".join(filter(str.isprintable, " ".join(said.split())))[:200]
        what = f"HTTP {refusal.status} {words}".strip() if refusal.status else words
        raise TranslatorError(f"{self.name}: {what}; {self.remedy(refusal)}")

    def remedy(self, refusal: RefusalError) -> str:
        """What the user can do about it."""
        if refusal.is_rate_limit or refusal.status in _QUOTA_STATUSES:
            return "wait or raise your quota, then run again: what was translated is cached"
        if refusal.status in (401, 403) and self.key_variable:
            return f"check {self.key_variable}"
        return "check the address and the languages, then run again: what was translated is cached"


def _checked_url(kind: str, url: str) -> str:
    """These messages never repeat the address, which may hold a key."""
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
    return url
