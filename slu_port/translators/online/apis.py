"""The translation services: DeepL, Google Cloud, Microsoft, LibreTranslate, MyMemory and Google."""

import copy
import html
import os
import re
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from slu_port.translators.codes import guess_code, require_code
from slu_port.translators.engine import (
    Answers,
    Brief,
    Grade,
    translate_in_parts,
    translate_plain_apart,
)
from slu_port.translators.marks import Marked, from_tagged, to_tagged
from slu_port.translators.online import service
from slu_port.translators.online.service import RefusalError, Service, post, retry

_ROOT = re.compile(r"</?root>")
_UNREADABLE = "its reply does not hold a translation of each text"


class _CodedService(Service):
    """A service that is told the two languages by its own `codes` for them."""

    special_codes = ""
    """Its codes that are not a language's usual two or three letters."""
    recoded = ""
    """Codes in whose place an earlier release sent another language's."""

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__(url)
        self.source = source
        self.codes = (
            self.choose_code(source, any_script=True),
            self.choose_code(target, any_script=False),
        )
        # Paid translations stay in the cache, unless they may be in the wrong language.
        if set(self.codes) & set(self.recoded.split()):
            self.version = " ".join([self.version, *self.codes])

    def choose_code(self, tag: str, *, any_script: bool) -> str:
        """The service's code for a language."""
        return guess_code(tag, self.special_codes.split(), self.kind, any_script=any_script)


@contextmanager
def _reading_reply(*more: type[Exception]) -> Iterator[None]:
    """Turn the errors of picking a reply apart into a refusal."""
    errors: tuple[type[Exception], ...] = (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        *more,
    )
    try:
        yield
    except errors:
        raise RefusalError(None, _UNREADABLE) from None


class _ListService(_CodedService):
    """Takes a list of texts. Only those with marks go as markup, which translates less well."""

    needs_key = True
    keeps_marks = True

    @abstractmethod
    def request(self, texts: list[str], *, tagged: bool) -> list[Any]:
        """The translations in the server's reply."""

    def make_batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        """Put marked texts together, so that a batch is seldom two requests."""
        return super().make_batches(sorted(sentences, key=lambda sentence: bool(sentence.marks)))

    def ask(self, batch: Sequence[Marked]) -> Answers:
        def ask_tagged(marked: list[Marked]) -> Answers:
            return list(map(from_tagged, self._ask(list(map(to_tagged, marked)), tagged=True)))

        return translate_plain_apart(batch, self._ask, ask_tagged)

    def _ask(self, texts: list[str], *, tagged: bool = False) -> list[str]:
        with _reading_reply():
            answers = self.request(texts, tagged=tagged)
        if len(answers) != len(texts) or not all(isinstance(text, str) for text in answers):
            raise RefusalError(None, _UNREADABLE)
        return answers


class DeepL(_ListService):
    """DeepL's API, free or paid, through its own client."""

    form = "deepl"
    address = "https://api.deepl.com"
    key_variable = "DEEPL_API_KEY"
    heeds = ("formality",)
    batch_size = 50
    batch_characters = 10_000  # even at twelve bytes of JSON each, under a request's 128 KiB
    special_codes = "en-US en-GB es es-419 pt-BR pt-PT zh-Hans zh-Hant tl kmr gom fa prs"
    _WITH_TAGS = """
        ar bg cs da de el en en-GB en-US es et fi fr hu id it ja ko lt lv nb nl pl pt pt-BR pt-PT
        ro ru sk sl sv tr uk zh zh-Hans zh-Hant
    """

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__(url, source, target)
        if not url and self.key.endswith(":fx"):
            self.url = "https://api-free.deepl.com"
        self.codes = self.codes[0].partition("-")[0], self.codes[1]  # a source has no variants
        self.keeps_marks = set(self.codes) <= set(self._WITH_TAGS.split())
        self._options: dict[str, str] = {}

    def with_brief(self, brief: Brief) -> "DeepL":
        if not (brief.responses and (formality := brief.responses.formality)):
            return self
        briefed = copy.copy(self)
        # Plain `more` and `less` are errors in a language that has one form of address.
        briefed._options = {"formality": "prefer_more" if formality == "formal" else "prefer_less"}
        briefed.version = f"{self.url} {formality}"
        return briefed

    def request(self, texts: list[str], *, tagged: bool) -> list[Any]:
        import deepl

        client = deepl.Translator(self.key, server_url=self.url, send_platform_info=False)
        options: dict[str, Any] = dict(self._options)
        if tagged:
            options |= {"tag_handling": "xml", "non_splitting_tags": "span"}
            texts = [f"<root>{text}</root>" for text in texts]  # XML has a single root element
        source, target = map(str.upper, self.codes)

        def ask() -> Any:
            try:
                return client.translate_text(
                    texts, source_lang=source, target_lang=target, **options
                )
            except deepl.DeepLException as error:
                raise RefusalError(error.http_status_code, str(error)) from None

        # The client has its own back-off, of a quarter of a minute.
        answers = [result.text for result in retry(self.name, ask, most_attempts=5)]
        return [_ROOT.sub("", answer) for answer in answers] if tagged else answers


class GoogleCloud(_ListService):
    """Google's Cloud Translation API, in its basic edition."""

    form = "google-cloud"
    address = "https://translation.googleapis.com/language/translate/v2"
    key_variable = "GOOGLE_CLOUD_API_KEY"
    batch_size = 128
    batch_characters = 10_000
    special_codes = "zh-CN zh-TW pt pt-PT fr fr-CA ms ms-Arab pa pa-Arab mni-Mtei no tl gom ak"

    def request(self, texts: list[str], *, tagged: bool) -> list[Any]:
        source, target = self.codes
        form = "html" if tagged else "text"
        body = {"q": texts, "source": source, "target": target, "format": form}
        reply = post(self.name, self.url, headers={"X-Goog-Api-Key": self.key}, json=body).json()
        return [each["translatedText"] for each in reply["data"]["translations"]]

    def suggest_remedy(self, refusal: RefusalError) -> str:
        if not refusal.is_rate_limit and (refusal.status == 403 or "API key" in refusal.said):
            return f"check {self.key_variable}, and that its project has Cloud Translation enabled"
        return super().suggest_remedy(refusal)


class Microsoft(_ListService):
    """Azure AI Translator."""

    form = "microsoft"
    address = "https://api.cognitive.microsofttranslator.com/translate"
    key_variable = "MICROSOFT_API_KEY"
    batch_size = 1_000
    batch_characters = 25_000  # a request may hold 50,000, but the free tier allows 33,300 a minute
    special_codes = """
        zh-Hans zh-Hant pt pt-PT fr fr-CA sr-Cyrl sr-Latn mn-Cyrl mn-Mong iu iu-Latn tlh-Latn
        tlh-Piqd ku=ckb kmr fa prs gom lug nya run mww
    """
    recoded = "bs hr kmr prs mn-Mong iu-Latn"

    def request(self, texts: list[str], *, tagged: bool) -> list[Any]:
        source, target = self.codes
        form = "html" if tagged else "plain"
        query = {"api-version": "3.0", "from": source, "to": target, "textType": form}
        headers = {"Ocp-Apim-Subscription-Key": self.key}
        if region := os.environ.get("MICROSOFT_REGION", "").strip():
            headers["Ocp-Apim-Subscription-Region"] = region
        body = [{"text": text} for text in texts]
        reply = post(self.name, self.url, params=query, headers=headers, json=body).json()
        return [each["translations"][0]["text"] for each in reply]

    def suggest_remedy(self, refusal: RefusalError) -> str:
        if refusal.status == 401:
            return f"check {self.key_variable}, and set MICROSOFT_REGION to the key's region"
        if "403001" in refusal.said:
            return (
                "the free quota is spent; raise it, then run again: what was translated is cached"
            )
        return super().suggest_remedy(refusal)


class _TextService(_CodedService):
    """Takes one plain text a request, so a long text goes in parts."""

    limit_bytes = 4_999

    @abstractmethod
    def request(self, text: str) -> str | None:
        """One text's translation."""

    def ask(self, batch: Sequence[Marked]) -> Answers:
        return translate_in_parts(
            batch, self.source, self.limit_bytes, lambda texts: list(map(self.request, texts))
        )


class Libre(_TextService):
    """A LibreTranslate server. deep-translator would put the key in the address, and so in logs."""

    form = "libre:URL"
    grade = Grade.NEURAL
    licence = "its server's terms"
    needs = "a LibreTranslate server"
    key_variable = "LIBRE_API_KEY"
    special_codes = "zh zh-Hant pt-BR pt pt=pt-PT tl"
    recoded = "pt-BR"

    def request(self, text: str) -> str | None:
        url = self.url.rstrip("/").removesuffix("/translate") + "/translate"
        form = {"q": text, "source": self.codes[0], "target": self.codes[1], "format": "text"}
        response = post(self.name, url, data=form | ({"api_key": self.key} if self.key else {}))
        with _reading_reply():
            return response.json()["translatedText"].strip()


class _DeepService(_TextService):
    """A service that is reached through a client of deep-translator."""

    most_attempts: int | None = None
    code_table: str
    """The name of its table of languages in deep-translator."""

    @abstractmethod
    def make_client(self, library: Any) -> Any:
        """A client for one text: a shared one would hand callers each other's sentences."""

    def choose_code(self, tag: str, *, any_script: bool) -> str:
        from deep_translator import constants

        known = getattr(constants, self.code_table).values()
        return require_code(tag, known, self.kind, any_script=any_script)

    def request(self, text: str) -> str | None:
        return retry(self.name, lambda: self._request_once(text), self.most_attempts)

    def _request_once(self, text: str) -> str | None:
        import deep_translator
        from deep_translator import exceptions

        try:
            with _reading_reply(exceptions.TranslationNotFound):
                client = self.make_client(deep_translator)
                client._base_url = self.url  # its constructor takes no address
                return _translate_in_time(client, text)
        except StopIteration:  # MyMemory has nothing
            return None
        except exceptions.TooManyRequests:
            raise RefusalError(429, "") from None
        except exceptions.RequestError:
            raise RefusalError(None, "it refused the request") from None
        except OSError as error:  # its text holds the address, and so the user's sentence
            raise RefusalError(None, f"no answer ({type(error).__name__})") from None


def _translate_in_time(client: Any, text: str) -> str | None:
    """Ask a client in a thread of its own, and leave it behind if it stalls: it has no timeout."""
    answer: Future[str | None] = Future()

    def ask() -> None:
        service.sending.set(True)
        try:
            answer.set_result(client.translate(text))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(service.TIMEOUT_SECONDS)


class Google(_DeepService):
    """Google Translate's public page, which now mostly refuses programs."""

    form = "google"
    address = "https://translate.google.com/m"
    needs = "a page that now often refuses programs; use google-cloud"
    code_table = "GOOGLE_LANGUAGES_TO_CODES"
    most_attempts = 3

    def make_client(self, library: Any) -> Any:
        return library.GoogleTranslator(*self.codes)

    def suggest_remedy(self, refusal: RefusalError) -> str:
        return (
            "Google's public page often refuses programs, so use google-cloud, deepl or microsoft "
            "with a key, or llm:MODEL@URL; `slu-port translators` lists them"
        )


class MyMemory(_DeepService):
    """MyMemory. An e-mail address, which stands in for a key, raises its daily quota."""

    form = "mymemory"
    address = "https://api.mymemory.translated.net/get"
    key_variable = "MYMEMORY_EMAIL"
    code_table = "MY_MEMORY_LANGUAGES_TO_CODES"
    limit_bytes = 499
    _SHORTEST_NOTICE = 20

    def make_client(self, library: Any) -> Any:
        return library.MyMemoryTranslator(*self.codes, email=self.key)

    def request(self, text: str) -> str | None:
        """One text's translation. A refusal comes as if it were one, in English capitals."""
        said = html.unescape(super().request(text) or "")
        if said.startswith("MYMEMORY WARNING"):
            raise RefusalError(402, said)
        is_shouted = said.isascii() and said.isupper() and len(said) >= self._SHORTEST_NOTICE
        if is_shouted and not text.isupper():
            raise RefusalError(400, said)
        return said
