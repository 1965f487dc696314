"""The list of texts that a `file:` translator must hold, to be translated elsewhere."""

from pathlib import Path

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError, OutputError, SettingsError
from slu_port.core.files import StrPath
from slu_port.formats.tables import read_pairs, write_table
from slu_port.transfer.resources import resource_texts
from slu_port.transfer.segments import segment_texts
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.checks import has_letters


def needed_texts(corpus: Corpus, settings: TransferSettings) -> list[str]:
    """Whole sentences, then segments unless the method is projection, then listed values."""
    if settings.method == "markers":
        raise SettingsError("a file cannot carry markers; choose auto, projection or segments")
    settings.check_labels(corpus)
    texts = [row.text for row in corpus]
    if settings.method != "projection":
        texts += segment_texts(corpus, settings.verbatim)
    texts += resource_texts(corpus.resources, settings)
    return list(dict.fromkeys(" ".join(text.split()) for text in texts if has_letters(text)))


def export_texts(corpus: Corpus, path: StrPath, settings: TransferSettings) -> int:
    """Write the table to fill in, and return how many texts it lists."""
    texts = needed_texts(corpus, settings)
    if Path(path).is_file() and _holds_work(path):
        raise OutputError(f"{path}: this file's contents would be lost; name a new file")
    write_table(path, ("source", "translation"), ((text, "") for text in texts))
    return len(texts)


def _holds_work(path: StrPath) -> bool:
    """Whether the file is anything but an export that no one has begun to fill in."""
    try:
        return any(translation for _, translation in read_pairs(path))
    except CorpusError:
        return True
