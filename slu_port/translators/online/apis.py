"""The translation services that have an API: DeepL, Google Cloud, Microsoft and LibreTranslate."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from slu_port.translators.codes import service_code
from slu_port.translators.engine import Answers
from slu_port.translators.lengths import translate_in_parts
from slu_port.translators.marks import plain
from slu_port.translators.online.service import Service, UnreadableError
from slu_port.translators.online.tags import from_tagged, to_tagged
from slu_port.translators.online.transport import RefusalError, patiently, post
from slu_port.translators.protocol import Marked


class _Api(Service):
    """Takes a list of texts. Only those with marks go as markup, which translates less well."""

    needs_key = True
    keeps_marks = True
    special_codes = ""
    """Its codes that are not a language's usual two or three letters."""

    def __init__(self, kind: str, url: str, default_url: str, source: str, target: str) -> None:
        super().__init__(kind, url, default_url)
        self.use_codes(
            service_code(source, self.special_codes, kind, any_script=True),
            service_code(target, self.special_codes, kind),
        )

    @abstractmethod
    def request(self, texts: list[str], *, tagged: bool) -> list[Any]:
        """The translations in the server's reply."""

    def ask(self, batch: Sequence[Marked]) -> Answers:
        answers: dict[Marked, Marked | None] = {}
        if bare := [sentence for sentence in batch if not sentence.marks]:
            texts = self._texts([sentence.text for sentence in bare], tagged=False)
            answers.update(zip(bare, map(plain, texts), strict=True))
        if marked := [sentence for sentence in batch if sentence.marks]:
            texts = self._texts(list(map(to_tagged, marked)), tagged=True)
            answers.update(zip(marked, map(from_tagged, texts), strict=True))
        return [answers[sentence] for sentence in batch]

    def batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        """Marked texts together, so that a batch is seldom two requests."""
        return super().batches(sorted(sentences, key=lambda sentence: bool(sentence.marks)))

    def _texts(self, texts: list[str], *, tagged: bool) -> list[str]:
        try:
            answers = self.request(texts, tagged=tagged)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UnreadableError from None
        if len(answers) != len(texts) or not all(isinstance(text, str) for text in answers):
            raise UnreadableError
        return answers


class DeepL(_Api):
    """DeepL's API, free or paid, through its own client."""

    key_variable = "DEEPL_API_KEY"
    batch_size = 50
    batch_characters = 10_000  # even at twelve bytes of JSON each, under a request's 128 KiB
    special_codes = "en-US en-GB es es-419 pt-BR pt-PT zh-Hans zh-Hant tl kmr gom fa prs"
    _WITH_TAGS = """
        ar bg cs da de el en en-GB en-US es et fi fr hu id it ja ko lt lv nb nl pl pt pt-BR pt-PT
        ro ru sk sl sv tr uk zh zh-Hans zh-Hant
    """

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__("deepl", url, "https://api.deepl.com", source, target)
        if not url and self.key.endswith(":fx"):
            self.url = "https://api-free.deepl.com"
        self.codes = self.codes[0].partition("-")[0], self.codes[1]  # a source has no variants
        self.keeps_marks = set(self.codes) <= set(self._WITH_TAGS.split())

    def request(self, texts: list[str], *, tagged: bool) -> list[Any]:
        import deepl

        client = deepl.Translator(self.key, server_url=self.url, send_platform_info=False)
        options: dict[str, Any] = (
            {"tag_handling": "xml", "non_splitting_tags": "span"} if tagged else {}
        )
        source, target = map(str.upper, self.codes)

        def ask() -> Any:
            try:
                return client.translate_text(
                    texts, source_lang=source, target_lang=target, **options
                )
            except deepl.DeepLException as error:
                raise RefusalError(error.http_status_code, str(error)) from None

        # The client has its own back-off, of a quarter of a minute.
        return [result.text for result in patiently(self.name, ask, most_attempts=5)]


class GoogleCloud(_Api):
    """Google's Cloud Translation API, in its basic edition."""

    key_variable = "GOOGLE_CLOUD_API_KEY"
    batch_size = 128
    batch_characters = 10_000
    special_codes = "zh-CN zh-TW pt pt-PT fr fr-CA ms ms-Arab pa pa-Arab mni-Mtei no tl gom ak"
    _ADDRESS = "https://translation.googleapis.com/language/translate/v2"

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__("google-cloud", url, self._ADDRESS, source, target)

    def request(self, texts: list[str], *, tagged: bool) -> list[Any]:
        source, target = self.codes
        form = "html" if tagged else "text"
        body = {"q": texts, "source": source, "target": target, "format": form}
        reply = post(self.name, self.url, headers={"X-Goog-Api-Key": self.key}, json=body).json()
        return [each["translatedText"] for each in reply["data"]["translations"]]

    def remedy(self, refusal: RefusalError) -> str:
        if not refusal.is_rate_limit and (refusal.status == 403 or "API key" in refusal.said):
            return f"check {self.key_variable}, and that its project has Cloud Translation enabled"
        return super().remedy(refusal)


class Microsoft(_Api):
    """Azure AI Translator."""

    key_variable = "MICROSOFT_API_KEY"
    batch_size = 1_000
    batch_characters = 25_000  # a request may hold 50,000, but the free tier allows 33,300 a minute
    special_codes = """
        zh-Hans zh-Hant pt pt-PT fr fr-CA sr-Cyrl sr-Latn mn-Cyrl mn-Mong iu iu-Latn tlh-Latn
        tlh-Piqd ku=ckb kmr fa prs gom lug nya run mww
    """
    recoded = "bs hr kmr prs mn-Mong iu-Latn"
    _ADDRESS = "https://api.cognitive.microsofttranslator.com/translate"

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__("microsoft", url, self._ADDRESS, source, target)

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

    def remedy(self, refusal: RefusalError) -> str:
        if refusal.status == 401:
            return f"check {self.key_variable}, and set MICROSOFT_REGION to the key's region"
        if "403001" in refusal.said:
            return (
                "the free quota is spent; raise it, then run again: what was translated is cached"
            )
        return super().remedy(refusal)


class Libre(Service):
    """A LibreTranslate server. deep-translator would put the key in the address, and so in logs."""

    key_variable = "LIBRE_API_KEY"
    recoded = "pt-BR"
    _SPECIAL_CODES = "zh zh-Hant pt-BR pt pt=pt-PT tl"
    _LIMIT_BYTES = 4_999

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__("libre", url)
        self.url = url.rstrip("/").removesuffix("/translate") + "/translate"
        self.use_codes(
            service_code(source, self._SPECIAL_CODES, "libre", any_script=True),
            service_code(target, self._SPECIAL_CODES, "libre"),
        )

    def ask(self, batch: Sequence[Marked]) -> Answers:
        texts = [sentence.text for sentence in batch]
        answers = translate_in_parts(texts, self._LIMIT_BYTES, lambda p: list(map(self._text, p)))
        return list(map(plain, answers))

    def _text(self, text: str) -> str | None:
        form = {"q": text, "source": self.codes[0], "target": self.codes[1], "format": "text"}
        response = post(
            self.name, self.url, data=form | ({"api_key": self.key} if self.key else {})
        )
        try:
            return response.json()["translatedText"].strip()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UnreadableError from None
