"""Parses that the user supplies as CoNLL-U."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.tokens import normalise
from slu_port.formats.source import Source
from slu_port.phrasebook.words import Parse, Word

_TEXT_COMMENT = re.compile(r"#\s*text\s*=(.*)")
_RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+\t")
_COLUMNS_USED = 8


def is_conllu(path: Path) -> bool:
    """Whether a file's name says that it holds parses."""
    return path.suffix.lower() == ".conllu"


class ConlluParses:
    """Finds a text's parse by the `# text` comment, or else by the words. Spaces do not count."""

    def __init__(self, path: StrPath) -> None:
        self._path = path
        blocks = list(_read_blocks(path))
        self.texts = [text for text, _ in blocks]
        self._parses = {_key(text): words for text, words in [("", ()), *blocks]}

    def __call__(self, texts: Sequence[str]) -> list[Parse]:
        return [self._find(text) for text in texts]

    def _find(self, text: str) -> Parse:
        if (words := self._parses.get(_key(text))) is None:
            raise CorpusError(
                f"{self._path}: no parse of {text[:200]!r}; add one block that holds the whole "
                "text, under the line '# text = ...'"
            )
        return words


def _key(text: str) -> str:
    return normalise("".join(text.split()))


def _read_blocks(path: StrPath) -> Iterator[tuple[str, Parse]]:
    numbered = enumerate(map(str.strip, Source(path).lines()), 1)
    for _, block in groupby(numbered, key=lambda line: bool(line[1])):
        text, rows = "", []
        for number, line in block:
            if comment := _TEXT_COMMENT.match(line):
                text = comment[1].strip()
            elif line and line[0] != "#" and not _RANGE_OR_EMPTY_NODE.match(line):
                rows.append((number, line))
        words = [_word(line, n, len(rows), f"{path}:{at}") for n, (at, line) in enumerate(rows, 1)]
        if words:
            yield text or " ".join(word.form for word in words), words


def _word(line: str, number: int, count: int, place: str) -> Word:
    cells = [cell.strip() for cell in line.split("\t")]
    if len(cells) < _COLUMNS_USED:
        raise CorpusError(f"{place}: {len(cells)} columns; CoNLL-U has ten, with tabs between them")
    id, form, lemma, pos, _, features, head, relation = cells[:_COLUMNS_USED]
    if id != str(number):
        raise CorpusError(
            f"{place}: word {number} has the id {id[:20]!r}; number each sentence's words from 1, "
            "and put an empty line between sentences"
        )
    if not (head.isdecimal() and len(head) < 9 and int(head) <= count) or pos in ("", "_"):
        raise CorpusError(f"{place}: give this word a UPOS tag, and a HEAD from 0 to {count}")
    lemma = form if lemma in ("", "_") else lemma
    return Word(form, lemma, pos.upper(), int(head) - 1, relation.lower(), features)
