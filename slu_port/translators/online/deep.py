"""Google's public page and MyMemory, through deep-translator."""

import html
import threading
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import deep_translator
from deep_translator import constants, exceptions

from slu_port.translators.codes import listed_code
from slu_port.translators.engine import Answers
from slu_port.translators.lengths import translate_in_parts
from slu_port.translators.marks import plain
from slu_port.translators.online import transport
from slu_port.translators.online.service import Service, UnreadableError
from slu_port.translators.online.transport import RefusalError
from slu_port.translators.protocol import Marked

_one_address_at_a_time = threading.Lock()
_SHORTEST_NOTICE = 20


class _DeepService(Service):
    limit_bytes = 4_999
    most_attempts: int | None = None
    address_name: str
    """Its entry in deep-translator's table of addresses."""

    def __init__(self, kind: str, url: str, source: str, target: str, known: Sequence[str]) -> None:
        encrypted = constants.BASE_URLS[self.address_name].replace("http://api.", "https://api.")
        super().__init__(kind, url, encrypted)
        codes = listed_code(source, known, kind, any_script=True), listed_code(target, known, kind)
        self.use_codes(*codes)

    @abstractmethod
    def new_client(self) -> Any:
        """A client for one text: a shared one would hand callers each other's sentences."""

    def ask(self, batch: Sequence[Marked]) -> Answers:
        def ask_each(texts: list[str]) -> list[str | None]:
            return [
                transport.patiently(self.name, partial(self.ask_once, text), self.most_attempts)
                for text in texts
            ]

        texts = [sentence.text for sentence in batch]
        return list(map(plain, translate_in_parts(texts, self.limit_bytes, ask_each)))

    def ask_once(self, text: str) -> str | None:
        """One text's translation."""
        try:
            return _in_time(self._client(), text)
        except StopIteration:  # MyMemory has nothing
            return None
        except exceptions.TooManyRequests:
            raise RefusalError(429, "") from None
        except exceptions.RequestError:
            raise RefusalError(None, "it refused the request") from None
        except (exceptions.TranslationNotFound, ValueError, LookupError, AttributeError, TypeError):
            raise UnreadableError from None
        except OSError as error:  # its text holds the address, and so the user's sentence
            raise RefusalError(None, f"no answer ({type(error).__name__})") from None

    def _client(self) -> Any:
        """A client reads its address from the table when it is made, and has no other way."""
        with _one_address_at_a_time:
            usual, constants.BASE_URLS[self.address_name] = (
                constants.BASE_URLS[self.address_name],
                self.url,
            )
            try:
                return self.new_client()
            finally:
                constants.BASE_URLS[self.address_name] = usual


def _in_time(client: Any, text: str) -> str | None:
    """The clients have no timeout, so a stalled one is left behind in its own thread."""
    answer: Future[str | None] = Future()

    def ask() -> None:
        transport.sending.set(True)
        try:
            answer.set_result(client.translate(text))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(transport.TIMEOUT_SECONDS)


class Google(_DeepService):
    """Google Translate's public page, which now mostly refuses programs."""

    address_name = "GOOGLE_TRANSLATE"
    most_attempts = 3

    def __init__(self, url: str, source: str, target: str) -> None:
        known = list(constants.GOOGLE_LANGUAGES_TO_CODES.values())
        super().__init__("google", url, source, target, known)

    def new_client(self) -> Any:
        return deep_translator.GoogleTranslator(*self.codes)

    def remedy(self, refusal: RefusalError) -> str:
        return (
            "Google's public page often refuses programs, so use google-cloud, deepl or microsoft "
            "with a key, or llm:MODEL@URL; `slu-port translators` lists them"
        )


class MyMemory(_DeepService):
    """MyMemory. An e-mail address, which stands in for a key, raises its daily quota."""

    address_name = "MYMEMORY"
    key_variable = "MYMEMORY_EMAIL"
    limit_bytes = 499

    def __init__(self, url: str, source: str, target: str) -> None:
        known = list(constants.MY_MEMORY_LANGUAGES_TO_CODES.values())
        super().__init__("mymemory", url, source, target, known)

    def new_client(self) -> Any:
        return deep_translator.MyMemoryTranslator(*self.codes, email=self.key)

    def ask_once(self, text: str) -> str | None:
        """Refusals come as the translation, in English capitals."""
        said = html.unescape(super().ask_once(text) or "")
        if said.startswith("MYMEMORY WARNING"):
            raise RefusalError(402, said)
        is_shouted = said.isascii() and said.isupper() and len(said) >= _SHORTEST_NOTICE
        if is_shouted and not text.isupper():
            raise RefusalError(400, said)
        return said
