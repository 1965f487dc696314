"""What transfer asks of a translator: in one call, or as a table to be translated elsewhere."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, OutputError, SettingsError
from slu_port.core.files import StrPath
from slu_port.formats.tables.pairs import read_pairs
from slu_port.transfer.resources import resource_texts
from slu_port.transfer.segments import segment_texts
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.file import write_requests
from slu_port.translators.protocol import Translator


def translate_all(translator: Translator, texts: Iterable[str]) -> dict[str, str]:
    """The usable translations, by text. Apertium loads its pair for each call, so make few."""
    asked = list(dict.fromkeys(texts))
    return usable_replies(asked, translator.translate(asked) if asked else ())


def usable_replies(texts: Sequence[str], replies: Iterable[str | None]) -> dict[str, str]:
    """The replies that are not blank, by their text."""
    pairs = zip(texts, replies, strict=True)
    return {text: reply.strip() for text, reply in pairs if reply and reply.strip()}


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
