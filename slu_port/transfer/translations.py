"""Translations that the user already has, one line for each utterance and in the same order."""

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_lines
from slu_port.core.utterance import check_length


def read_translations(path: StrPath, corpus: Corpus) -> list[str]:
    """The lines as written. An empty line is an utterance that was not translated.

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
