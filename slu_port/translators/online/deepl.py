"""DeepL, through its own client, which has timeouts and bounded back-off."""

from collections.abc import Sequence

import deepl

from slu_port.translators.codes import variant_code
from slu_port.translators.engine import Answers
from slu_port.translators.online.service import Service
from slu_port.translators.online.tags import from_tagged, to_tagged
from slu_port.translators.protocol import Marked

_TARGET_VARIANTS = "en-US en-GB pt-BR pt-PT zh-Hans zh-Hant es es-419 nb"


class DeepL(Service):
    """DeepL's API, free or paid, which carries marks as XML."""

    key_variable = "DEEPL_API_KEY"
    needs_key = True
    keeps_marks = True
    batch_size = 50
    batch_characters = 10_000  # even at twelve bytes of JSON each, under a request's 128 KiB

    def __init__(self, url: str, source: str, target: str) -> None:
        super().__init__("deepl", url, "https://api.deepl.com")
        if not url and deepl.util.auth_key_is_free_account(self.key):
            self.url = "https://api-free.deepl.com"
        self._source = variant_code(source, "nb").upper()
        self._target = variant_code(target, _TARGET_VARIANTS).upper()

    def translate(self, batch: Sequence[Marked]) -> Answers:
        client = deepl.Translator(self.key, server_url=self.url, send_platform_info=False)
        try:
            results = client.translate_text(
                list(map(to_tagged, batch)),
                source_lang=self._source,
                target_lang=self._target,
                tag_handling="xml",
                non_splitting_tags="span",
            )
        except deepl.DeepLException as error:
            raise self.failure(error.http_status_code, str(error)) from None
        except (TypeError, AttributeError):
            results = []
        if not isinstance(results, list) or len(results) != len(batch):
            raise self.failure(None, "its reply does not hold one translation for each text")
        return [from_tagged(result.text) for result in results]
