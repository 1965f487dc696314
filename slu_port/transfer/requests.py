"""Getting plain translations: from a translator, or through files that are translated elsewhere."""

from collections.abc import Iterable, Sequence
from operator import not_
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, OutputError, SettingsError, TranslatorError
from slu_port.core.files import StrPath, read_lines
from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import Utterance, check_length
from slu_port.formats.pairs import read_pairs
from slu_port.transfer.segments import segment_texts
from slu_port.transfer.settings import TransferSettings
from slu_port.transfer.values import resource_texts
from slu_port.translators.engine import Translator
from slu_port.translators.file import write_requests
from slu_port.translators.shield.translator import Shielded


def make_blank(source: Row, translator: Translator, language: str) -> Row:
    """Make the row that a translator is to fill. It still has the source's words."""
    origin = Origin.TABLE if translator.is_table else Origin.MACHINE
    return replace(source, language=language, origin=origin, translator=translator.name)


def translate_all(translator: Translator, texts: Iterable[str]) -> dict[str, str]:
    """Get the usable translations, by text. Apertium loads its pair for each call, so make few."""
    asked = list(dict.fromkeys(texts))
    return usable_replies(asked, translator.translate(asked) if asked else ())


def usable_replies(texts: Sequence[str], replies: Iterable[str | None]) -> dict[str, str]:
    """The replies that are not blank, by their text."""
    pairs = zip(texts, replies, strict=True)
    return {text: reply.strip() for text, reply in pairs if reply and reply.strip()}


def deal_entries(rows: Sequence[Utterance], table: Shielded) -> dict[int, list[str]]:
    """Share out the translations of each text that has several in a table, by the rows' positions.

    With an entry for each row of that text, they are taken in order. Otherwise each row gets all.
    """
    places: dict[str, list[int]] = {}
    for position, row in enumerate(rows):
        places.setdefault(row.text.strip(), []).append(position)
    dealt: dict[int, list[str]] = {}
    for text, positions in places.items():
        if len(set(entries := table.route.list_entries(text))) < 2:
            continue
        if len(entries) == len(positions):
            dealt |= {position: [entry] for position, entry in zip(positions, entries, strict=True)}
        elif len({(rows[at].intent, rows[at].spans) for at in positions}) == 1:
            dealt |= dict.fromkeys(positions, sorted(dict.fromkeys(entries), key=not_))
        else:
            raise TranslatorError(
                f"{table.name}: {text[:100]!r} has {len(entries)} translations, and is the text of "
                f"{len(positions)} utterances with different labels; give it one translation, or "
                "one for each utterance in the corpus's order"
            )
    return dealt


def _needed_texts(corpus: Corpus, settings: TransferSettings) -> list[str]:
    """Whole sentences, then segments unless the method is projection, then listed values."""
    if settings.method == "markers":
        raise SettingsError("a file cannot carry markers; choose auto, projection or segments")
    settings.check_labels(corpus)
    texts = [row.text for row in corpus]
    if settings.method != "projection":
        texts += segment_texts(corpus, settings.verbatim)
    return texts + resource_texts(corpus.resources, settings)


def export_texts(
    corpus: Corpus, path: StrPath, settings: TransferSettings, also: Iterable[str] = ()
) -> int:
    """Write the table to fill in, and return how many texts it lists, those of `also` last."""
    texts = [*_needed_texts(corpus, settings), *also]
    if Path(path).is_file() and _holds_work(path):
        raise OutputError(f"{path}: this file's contents would be lost; name a new file")
    return write_requests(path, texts)


def _holds_work(path: StrPath) -> bool:
    """Whether the file is anything but an export that no one has begun to fill in."""
    try:
        return any(translation for _, translation in read_pairs(path))
    except CorpusError:
        return True


def read_translations(path: StrPath, corpus: Corpus) -> list[str]:
    """Read a file with one line for each utterance. An empty line is one that was not translated.

    If there are too many lines, and the rest fit exactly, empty lines are only spacing.
    """
    lines = read_lines(path)
    for number, line in enumerate(lines, 1):
        check_length(line, f"{path}:{number}")
    filled = [line for line in lines if line.strip()]
    if len(filled) == len(corpus):
        return filled
    if len(lines) != len(corpus):
        raise CorpusError(
            f"{path}: {len(lines):,} lines, but the corpus has {len(corpus):,} utterances; give "
            "one line for each, in order, and name the corpus's --partition if it has several"
        )
    return lines
