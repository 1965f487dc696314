"""What ties each source token to each target token: alignment, likeness and embeddings."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from slu_port.core.bio import Token
from slu_port.core.utterance import Utterance
from slu_port.transfer.alignment import align
from slu_port.transfer.likeness import Floats, likeness_tables
from slu_port.transfer.sentences import LONG_STEMS, STEMS, WORDS, Sentence, View

_TEMPERATURE = 0.05
_EMBEDDED_AT_ONCE = 1_000


class WordEmbedder(Protocol):
    """What projection needs of `models.neural.encoder.Encoder`."""

    def words(self, texts: Sequence[str]) -> Sequence[tuple[list[Token], NDArray[np.float32]]]:
        """Each text's tokens, and a vector of length one for each."""
        ...


class Bitext(NamedTuple):
    """An annotated utterance beside its plain translation."""

    source: Sentence
    target: Sentence
    glosses: tuple[Sentence | None, ...]
    """Each span's own translation, where there is one."""

    @classmethod
    def of(cls, row: Utterance, translation: str, glosses: Mapping[str, str]) -> "Bitext":
        """`glosses` holds translations of spans' texts."""
        source = Sentence.of(row)
        own = [glosses.get(source.surface(chunk)) for chunk in source.chunks]
        return cls(
            source,
            Sentence.plain(translation),
            tuple(Sentence.plain(gloss) if gloss else None for gloss in own),
        )


def link_tables(pairs: Sequence[Bitext], wanted: Sequence[int]) -> Iterator[Floats]:
    """For each wanted pair, `[view and direction, source token, target token]`.

    All pairs teach the aligner, and so do the spans with their own translations.
    """
    glossed = {
        value: (Sentence.plain(value), gloss)
        for source, _, glosses in pairs
        for chunk, gloss in zip(source.chunks, glosses, strict=True)
        if gloss and (value := source.surface(chunk))
    }
    sentences = [(pair.source, pair.target) for pair in pairs] + list(glossed.values())
    views = [_links(view, sentences, wanted) for view in (WORDS, LONG_STEMS, STEMS)]
    return (np.concatenate(tables) for tables in zip(*views, strict=True))


def alike_tables(pairs: Sequence[Bitext]) -> list[Floats]:
    """For each pair, how alike the tokens are. A span's tokens also answer to its gloss."""
    grouped = [(STEMS.unstemmed(pair.source), STEMS.unstemmed(pair.target)) for pair in pairs]
    tables = likeness_tables([(source[0], target[0]) for source, target in grouped])
    tables = [table[np.ix_(s[1], t[1])] for table, (s, t) in zip(tables, grouped, strict=True)]
    glossed = [
        (table[chunk.first : chunk.stop], STEMS.unstemmed(gloss)[0], target)
        for pair, table, (_, target) in zip(pairs, tables, grouped, strict=True)
        for chunk, gloss in zip(pair.source.chunks, pair.glosses, strict=True)
        if gloss
    ]
    matches = likeness_tables([(gloss, target[0]) for _, gloss, target in glossed])
    for (rows, _, target), match in zip(glossed, matches, strict=True):
        np.maximum(rows, match.max(0, initial=0)[target[1]], out=rows)
    return tables


def meaning_tables(pairs: Sequence[Bitext], embedder: WordEmbedder) -> Iterator[Floats]:
    """For each pair, the tokens' cosines, then their softmax over each sentence."""
    remaining = iter(pairs)
    while batch := list(islice(remaining, _EMBEDDED_AT_ONCE)):
        sources = _vectors([pair.source for pair in batch], embedder)
        targets = _vectors([pair.target for pair in batch], embedder)
        for source, target in zip(sources, targets, strict=True):
            cosines = source @ target.T
            odds = np.exp(cosines.astype(np.float64) / _TEMPERATURE)
            yield np.stack([cosines, odds / odds.sum(0), odds / odds.sum(1, keepdims=True)])


def _links(
    view: View, sentences: Sequence[tuple[Sentence, Sentence]], wanted: Sequence[int]
) -> Iterator[Floats]:
    grouped = [(view.words(source), view.words(target)) for source, target in sentences]
    links = align([(source[0], target[0]) for source, target in grouped])
    for index in wanted:
        (_, rows), (_, columns) = grouped[index]
        yield np.array(links[index])[:, rows][:, :, columns]


def _vectors(sentences: Sequence[Sentence], embedder: WordEmbedder) -> list[NDArray[np.float32]]:
    """The pieces of a token that a span cuts share its vector."""
    embedded = embedder.words([sentence.text for sentence in sentences])
    return [
        vectors[np.searchsorted([t.end for t in tokens], [t.end for t in sentence.tokens])]
        for sentence, (tokens, vectors) in zip(sentences, embedded, strict=True)
    ]
