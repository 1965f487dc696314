"""Sentences as alignment reads them: tokens, and several ways of grouping them into words."""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import regex

from slu_port.core.bio import Chunk, Token, chunks_of_spans
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import is_unspaced, normalise, tokenize

_SCRIPT = regex.compile(r"(\p{Han})|(\p{Hiragana})|([\p{Katakana}ーｰ])|.", regex.DOTALL)
_KATAKANA = 3


class Tokenized(NamedTuple):
    """A text's tokens, and its spans in tokens."""

    text: str
    tokens: list[Token]
    chunks: list[Chunk]
    runs: list[int]
    """A number for each token. In unspaced text, touching tokens of one script share theirs."""

    @classmethod
    def of(cls, row: Utterance) -> "Tokenized":
        """Tokenize a row. A word is cut where a span ends inside it, so spans are whole tokens."""
        edges = sorted({edge for span in row.spans for edge in (span.start, span.end)})
        tokens = [
            piece for token in tokenize(row.text) for piece in _cut_at_edges(token, edges, row.text)
        ]
        return cls(row.text, tokens, chunks_of_spans(tokens, row.spans), _number_runs(tokens))

    @classmethod
    def plain(cls, text: str) -> "Tokenized":
        """Tokenize a text that has no spans."""
        return cls.of(Utterance(text=text))

    def surface(self, chunk: Chunk) -> str:
        """A chunk's words, as written."""
        return self.text[self.tokens[chunk.first].start : self.tokens[chunk.stop - 1].end]

    @property
    def words(self) -> list[str]:
        """The tokens' normalised forms."""
        return [token.word for token in self.tokens]


class Bitext(NamedTuple):
    """An annotated utterance beside its plain translation."""

    source: Tokenized
    target: Tokenized
    glosses: tuple[Tokenized | None, ...]
    """Each span's gloss, where there is one: its words translated on their own."""

    @classmethod
    def of(cls, row: Utterance, translation: str, glosses: Mapping[str, str]) -> "Bitext":
        """Tokenize a row and its translation. `glosses` holds translations of spans' texts."""
        source = Tokenized.of(row)
        own = [glosses.get(source.surface(chunk)) for chunk in source.chunks]
        return cls(
            source,
            Tokenized.plain(translation),
            tuple(Tokenized.plain(gloss) if gloss else None for gloss in own),
        )


class View(NamedTuple):
    """One way to make words of tokens. Stems bring together the forms of an inflected word."""

    stem_length: int | None
    whole_runs: bool
    """Whether a run of one unspaced script is a word. A run of katakana always is."""

    def group_stems(self, sentence: Tokenized) -> tuple[list[str], list[int]]:
        """Give the words as stems, and the position among them of each token."""
        words, positions = self.group_words(sentence)
        return [self.stem(word) for word in words], positions

    def group_words(self, sentence: Tokenized) -> tuple[list[str], list[int]]:
        """Give the words in full, and the position among them of each token."""
        if sentence.runs and sentence.runs[-1] == len(sentence.runs) - 1:
            return sentence.words, sentence.runs
        words: list[str] = []
        positions: list[int] = []
        for _, members in groupby(zip(sentence.runs, sentence.words, strict=True), lambda m: m[0]):
            run = [word for _, word in members]
            for group in (
                [run] if self.whole_runs or _find_script(run[0]) == _KATAKANA else zip(run)
            ):
                positions += [len(words)] * len(group)
                words.append("".join(group))
        return words, positions

    def stem(self, word: str) -> str:
        """The start of a word, or the whole of a number."""
        return word if word.isdigit() else word[: self.stem_length]


WORDS, LONG_STEMS, STEMS = View(None, True), View(6, True), View(4, False)


def _cut_at_edges(token: Token, edges: Sequence[int], text: str) -> list[Token]:
    inner = [edge for edge in edges if token.start < edge < token.end]
    if not inner:
        return [token]
    stretches = pairwise([token.start, *inner, token.end])
    return [Token(start, end, normalise(text[start:end])) for start, end in stretches]


def _number_runs(tokens: Sequence[Token]) -> list[int]:
    runs = [0] * len(tokens)
    for index, (left, right) in enumerate(pairwise(tokens)):
        touching = left.end == right.start and is_unspaced(left.word) and is_unspaced(right.word)
        runs[index + 1] = runs[index] + (
            not touching or _find_script(left.word) != _find_script(right.word)
        )
    return runs


def _find_script(word: str) -> int | None:
    match = _SCRIPT.match(word)
    return match.lastindex if match else None
