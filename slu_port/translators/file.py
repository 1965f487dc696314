"""`file:PATH`: translations that the user supplies, and the list of those that are needed."""

import unicodedata
from collections.abc import Sequence

from slu_port.core.cache_folder import fingerprint
from slu_port.core.errors import TranslatorError
from slu_port.core.files import StrPath, read_lines, write_file
from slu_port.translators.checks import has_letters
from slu_port.translators.engine import Answers, Engine
from slu_port.translators.marks import plain
from slu_port.translators.protocol import Marked


class MissingEntriesError(TranslatorError):
    """A `file:` translator was asked for texts that its file lacks; `missing` holds them all."""

    def __init__(self, message: str, missing: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.missing = tuple(missing)


class TranslationFile(Engine):
    batch_size = 10**9
    cacheable = False
    name_words = 7

    def __init__(self, path: str, source: str, target: str) -> None:
        self.name = f"file:{path}"
        rows = [line.split("\t") for line in read_lines(path)]
        self._entries = {_key(row[0]): row[1] for row in rows if len(row) > 1}
        self.version = fingerprint(self._entries)

    def translate(self, batch: Sequence[Marked]) -> Answers:
        if missing := [text for text, _ in batch if _key(text) not in self._entries]:
            raise MissingEntriesError(f"{self.name}: no translation of {missing[0]!r}", missing)
        return [plain(self._entries[_key(text)]) for text, _ in batch]


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


class Recorder:
    """Stands in for a `file:` translator and notes what it is asked. It answers with the text."""

    name = "file:"
    version = "recorder"
    online = False

    def __init__(self) -> None:
        self._asked: dict[str, None] = {}

    def translate(self, texts: Sequence[str]) -> list[str | None]:
        """The texts themselves."""
        self._asked.update(dict.fromkeys(_key(text) for text in texts if has_letters(text)))
        return list(texts)

    def write(self, path: StrPath) -> int:
        """Write the TSV to fill in, and return how many texts it lists."""
        write_file(path, "".join(f"{text}\t\n" for text in self._asked))
        return len(self._asked)
