"""`file:PATH`: translations that the user supplies, and the list of those that are needed."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError, OutputError, TranslatorError
from slu_port.core.files import StrPath, write_file
from slu_port.formats.pairs import read_pairs
from slu_port.formats.po import encode_po, is_po
from slu_port.formats.table import TABLE_SUFFIXES, write_table
from slu_port.lang.plurals import has_choice
from slu_port.lang.punctuation import unwrap
from slu_port.translators.checks import has_letters
from slu_port.translators.engine import Answers, Engine, Grade, Translator, translate_all
from slu_port.translators.marks import Marked, from_text

_SUFFIXES = (".po", *TABLE_SUFFIXES, ".txt")
_LINE = re.compile(r"\S(?:.*\S)?")


class MissingEntriesError(TranslatorError):
    """A `file:` translator was asked for texts that its file lacks; `missing` holds them all."""

    def __init__(self, message: str, missing: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.missing = tuple(missing)


class TranslationFile(Engine):
    """A table of source and translation, looked up by text."""

    is_table = True
    grade = Grade.TABLE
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
        answers = [self._look_up(text) for text, _ in batch]
        if missing := [s.text for s, answer in zip(batch, answers, strict=True) if answer is None]:
            raise MissingEntriesError(
                f"{self.name}: no translation for {len(missing):,} of {len(batch):,} texts, such "
                f"as {missing[0][:100]!r}; `slu-port translate --export FILE` lists all it needs",
                missing,
            )
        return list(map(from_text, answers))

    def _look_up(self, text: str) -> str | None:
        """A text's first entry or, if it has none, those of its lines in their places."""
        if entries := self.list_entries(text):
            return entries[0]
        text = unwrap(text)
        lines = {line: self.list_entries(line) for line in _LINE.findall(text) if has_letters(line)}
        if not all(lines.values()):
            return None
        return _LINE.sub(lambda line: lines.get(line[0], [line[0]])[0], text)


def translate_covered(translator: Translator, texts: Iterable[str]) -> dict[str, str]:
    """As `translate_all`, but passing over what a table lacks: it may cover the examples alone."""
    asked = list(texts)
    try:
        return translate_all(translator, asked)
    except MissingEntriesError as error:
        missing = set(error.missing)
        return translate_all(translator, (text for text in asked if text not in missing))


def write_requests(
    path: StrPath, texts: Iterable[str], languages: tuple[str, str], named: Mapping[str, str] = {}
) -> int:
    """Write the table or catalogue that, once filled in, translates these texts, and count them.

    `named` holds responses and their names. In a table, which easily loses a layout, each of
    their lines is a row, unless a plural spans them.
    """
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise OutputError(f"{path}: cannot write this format; name a {', '.join(_SUFFIXES)} file")
    if Path(path).is_file() and _holds_work(path):
        raise OutputError(f"{path}: this file's contents would be lost; name a new file")
    wanted = dict.fromkeys(map(_to_key, filter(has_letters, texts)))
    if is_po(path):
        from polib import POEntry

        entries = {key: POEntry(msgid=key) for key in wanted}
        entries |= {
            _to_key(t): POEntry(msgid=t.strip(), msgctxt=n or None) for t, n in named.items()
        }
        write_file(path, encode_po(entries.values(), languages))
        return len(entries)
    lines = (each for t in named for each in ([t] if has_choice(t) else unwrap(t).split("\n")))
    wanted |= dict.fromkeys(map(_to_key, filter(has_letters, lines)))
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
