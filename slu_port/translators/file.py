"""`file:PATH`: translations that the user supplies, and the list of those that are needed."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError, OutputError, TranslatorError
from slu_port.core.files import StrPath
from slu_port.formats.pairs import read_pairs
from slu_port.formats.table import write_table
from slu_port.translators.checks import has_letters
from slu_port.translators.engine import Answers, Engine
from slu_port.translators.marks import Marked, from_text


class MissingEntriesError(TranslatorError):
    """A `file:` translator was asked for texts that its file lacks; `missing` holds them all."""

    def __init__(self, message: str, missing: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.missing = tuple(missing)


class TranslationFile(Engine):
    """A table of source and translation, looked up by text."""

    is_table = True
    cacheable = False
    batch_size = sys.maxsize  # so that one error can count all that is missing
    name_words = 7  # whoever wrote the file left a title as it is on purpose

    def __init__(self, path: str, source: str, target: str) -> None:
        # A shell leaves the ~ in file:~/x alone.
        rows = read_pairs(Path(path).expanduser(), (source, target))
        self._entries: dict[str, list[str]] = {}
        for text, answer in rows:
            if answer:
                self._entries.setdefault(_to_key(text), []).append(answer)
        self.name = f"file:{path}"
        self.version = fingerprint(self._entries)

    def list_entries(self, text: str) -> Sequence[str]:
        return self._entries.get(_to_key(text), ())

    def translate(self, batch: Sequence[Marked]) -> Answers:
        answers = [next(iter(self.list_entries(text)), None) for text, _ in batch]
        if missing := [s.text for s, answer in zip(batch, answers, strict=True) if answer is None]:
            raise MissingEntriesError(
                f"{self.name}: no translation for {len(missing):,} of {len(batch):,} texts, such "
                f"as {missing[0][:100]!r}; `slu-port translate --export FILE` lists all it needs",
                missing,
            )
        return list(map(from_text, answers))


def write_requests(path: StrPath, texts: Iterable[str]) -> int:
    """Write the table that, once filled in, translates these texts, and count its rows."""
    if Path(path).is_file() and _holds_work(path):
        raise OutputError(f"{path}: this file's contents would be lost; name a new file")
    wanted = dict.fromkeys(map(_to_key, filter(has_letters, texts)))
    write_table(path, ("source", "translation"), ((text, "") for text in wanted))
    return len(wanted)


def _holds_work(path: StrPath) -> bool:
    """Whether the file is anything but an export that no one has begun to fill in."""
    try:
        return any(translation for _, translation in read_pairs(path))
    except CorpusError:
        return True


def _to_key(text: str) -> str:
    """The form in which texts are listed and looked up: NFC, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split())
