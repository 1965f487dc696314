"""Google, Microsoft, MyMemory and LibreTranslate, through deep-translator."""

import html
import os
from abc import abstractmethod
from collections.abc import Sequence
from types import FunctionType, SimpleNamespace
from typing import Any

import deep_translator
import httpx
from deep_translator import constants
from deep_translator.exceptions import MicrosoftAPIerror, TranslationNotFound

from slu_port.translators.codes import listed_code, variant_code
from slu_port.translators.engine import Answers
from slu_port.translators.lengths import translate_in_parts
from slu_port.translators.marks import plain
from slu_port.translators.online.service import Service
from slu_port.translators.online.tags import from_tagged, to_tagged
from slu_port.translators.online.transport import send
from slu_port.translators.protocol import Marked

_UNREADABLE = (
    TranslationNotFound,
    MicrosoftAPIerror,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
)


class _DeepService(Service):
    """deep-translator words each request and reads each reply. We carry them."""

    limit_bytes = 4_999
    codes: tuple[str, str]

    @abstractmethod
    def new_client(self) -> Any:
        """A client for one text: a shared one would hand callers each other's sentences."""

    def translate(self, batch: Sequence[Marked]) -> Answers:
        texts = [sentence.text for sentence in batch]
        answers = translate_in_parts(texts, self.limit_bytes, lambda p: list(map(self.ask, p)))
        return list(map(plain, answers))

    def ask(self, text: str) -> str | None:
        """One text's translation."""
        client = self.new_client()
        client.source, client.target = self.codes  # past its tables, which are out of date
        try:
            return _using(self, type(client).translate)(client, text)
        except StopIteration:  # MyMemory has nothing
            return None
        except _UNREADABLE:
            raise self.failure(None, "its reply holds no translation") from None

    def request(self, method: str, params: dict[str, str], **request: Any) -> httpx.Response:
        """Send what the client asked for."""
        return send(self, method, self.url, params=params, **request)


def _using(service: _DeepService, method: FunctionType) -> FunctionType:
    """A copy of a client's method that sends through the service.

    The clients call `requests` with no timeout and take no session. Patching their modules
    would change them for everything else in this process.
    """

    def sender(verb: str) -> Any:
        return lambda _url, proxies=None, **request: service.request(verb, **request)

    no_errors = SimpleNamespace(RequestException=())
    requests = SimpleNamespace(get=sender("GET"), post=sender("POST"), exceptions=no_errors)
    names = {**method.__globals__, "requests": requests}
    return FunctionType(method.__code__, names, argdefs=method.__defaults__)


class Google(_DeepService):
    """Google Translate's public page."""

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__("google", url, constants.BASE_URLS["GOOGLE_TRANSLATE"])
        known = constants.GOOGLE_LANGUAGES_TO_CODES.values()
        self.codes = listed_code(source, known, self.name), listed_code(target, known, self.name)

    def new_client(self) -> Any:
        return deep_translator.GoogleTranslator()


class MyMemory(_DeepService):
    """MyMemory. An e-mail address, which stands in for a key, raises its daily quota."""

    key_variable = "MYMEMORY_EMAIL"
    limit_bytes = 499

    def __init__(self, url: str, source: str, target: str) -> None:
        encrypted = constants.BASE_URLS["MYMEMORY"].replace("http://api.", "https://api.")
        super().__init__("mymemory", url, encrypted)
        known = constants.MY_MEMORY_LANGUAGES_TO_CODES.values()
        self.codes = listed_code(source, known, self.name), listed_code(target, known, self.name)

    def new_client(self) -> Any:
        return deep_translator.MyMemoryTranslator(target="en-GB", email=self.key)

    def ask(self, text: str) -> str | None:
        return html.unescape(super().ask(text) or "")

    def request(self, method: str, params: dict[str, str], **request: Any) -> httpx.Response:
        """Refusals come with HTTP 200, worded as the translation."""
        response = super().request(method, params, **request)
        reply = response.json()
        said = reply["responseData"]["translatedText"] or ""
        out_of_quota = reply.get("quotaFinished") or said.startswith("MYMEMORY WARNING")
        status = 429 if out_of_quota else int(reply.get("responseStatus", 200))
        if status != 200:
            raise self.failure(status, said)
        return response


class _OfflineMicrosoftClient(deep_translator.MicrosoftTranslator):
    def _get_supported_languages(self) -> dict[str, str]:
        return {"english": "en"}  # the original fetches them whenever a client is made


class Microsoft(_DeepService):
    """Azure AI Translator, which carries marks as HTML."""

    key_variable = "MICROSOFT_API_KEY"
    needs_key = True
    keeps_marks = True
    _VARIANTS = "zh-Hans zh-Hant pt pt-PT fr fr-CA sr-Cyrl sr-Latn mn-Cyrl nb"

    def __init__(self, url: str, source: str, target: str) -> None:
        default = constants.BASE_URLS["MICROSOFT_TRANSLATE"].partition("?")[0]
        super().__init__("microsoft", url, default)
        self.codes = variant_code(source, self._VARIANTS), variant_code(target, self._VARIANTS)

    def new_client(self) -> Any:
        region = os.environ.get("MICROSOFT_REGION")
        options = {"api-version": "3.0", "textType": "html"}
        return _OfflineMicrosoftClient(api_key=self.key, region=region, **options)

    def translate(self, batch: Sequence[Marked]) -> Answers:
        return [from_tagged(self.ask(to_tagged(sentence))) for sentence in batch]


class Libre(_DeepService):
    """A LibreTranslate server."""

    key_variable = "LIBRE_API_KEY"
    _VARIANTS = "zh zh-Hant nb"

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__("libre", url)
        self.url = url.rstrip("/").removesuffix("/translate") + "/translate"
        self.codes = variant_code(source, self._VARIANTS), variant_code(target, self._VARIANTS)

    def new_client(self) -> Any:
        return deep_translator.LibreTranslator(api_key="the client demands one")

    def request(self, method: str, params: dict[str, str], **request: Any) -> httpx.Response:
        """The key and the text go in the body, since addresses end up in logs."""
        form = {name: value for name, value in {**params, "api_key": self.key}.items() if value}
        return send(self, method, self.url, data=form)
