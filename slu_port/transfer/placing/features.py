"""The evidence as numbers: one row for each span and each token of its sentence's translation.

No feature names a word, a label or a language, so one set of weights serves every corpus.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from slu_port.core.bio import Chunk
from slu_port.lang.tokens import is_unspaced
from slu_port.transfer.likeness import Floats
from slu_port.transfer.placing.evidence import (
    Bitext,
    WordEmbedder,
    alike_tables,
    link_tables,
    meaning_tables,
)
from slu_port.transfer.sentences import STEMS, Sentence

_MEANING_FEATURES = 25
_LARGE_CORPUS = 7_000  # the largest that the weights were fitted on


class Query(NamedTuple):
    """One span to place on the translation in `pairs[pair]`, and its rows among the features."""

    pair: int
    chunk: Chunk
    rows: slice


def queries_of(pairs: Sequence[Bitext], wanted: Sequence[int]) -> list[Query]:
    """A query for each span of the wanted pairs."""
    queries, start = [], 0
    for index in wanted:
        for chunk in pairs[index].source.chunks:
            stop = start + len(pairs[index].target.tokens)
            queries.append(Query(index, chunk, slice(start, stop)))
            start = stop
    return queries


def evidence_features(pairs: Sequence[Bitext], wanted: Sequence[int]) -> Floats:
    """What the texts themselves say, before any span is placed."""
    chosen = [pairs[index] for index in wanted]
    source_use = _commonness([pair.source for pair in pairs])
    target_use = _commonness([pair.target for pair in pairs])
    corpus_size = log(min(len(pairs), _LARGE_CORPUS)) / 10
    blocks = []
    tables = link_tables(pairs, wanted), alike_tables(chosen)
    for (source, target, _), links, alike in zip(chosen, *tables, strict=True):
        shapes = _token_shapes(target, target_use)
        ties = np.concatenate([links, [alike]])
        brief = np.array([links[0::2].mean(0), links[1::2].mean(0), alike])
        for chunk in source.chunks:
            span = np.array([*_span_shape(source, chunk, source_use), corpus_size])
            parts = [
                *(*_within(ties, chunk), *_around(brief, chunk), shapes),
                _offsets(source, chunk, len(target.tokens)),
                span[:, None].repeat(len(target.tokens), 1),
            ]
            blocks.append(np.concatenate(parts, dtype=np.float32).T)
    return np.concatenate(blocks)


def meaning_features(
    pairs: Sequence[Bitext], wanted: Sequence[int], embedder: WordEmbedder | None
) -> Floats:
    """What embeddings say. Without an embedder it is all zeros, which the weights allow for."""
    chosen = [pairs[index] for index in wanted]
    if embedder is None:
        rows = sum(len(pair.source.chunks) * len(pair.target.tokens) for pair in chosen)
        return np.zeros((rows, _MEANING_FEATURES), np.float32)
    return np.concatenate(
        [
            np.vstack([*_within(ties, chunk), *_around(ties, chunk), np.ones(ties.shape[2])]).T
            for pair, ties in zip(chosen, meaning_tables(chosen, embedder), strict=True)
            for chunk in pair.source.chunks
        ],
        dtype=np.float32,
    )


def habit_features(pairs: Sequence[Bitext], queries: Sequence[Query], first: Floats) -> Floats:
    """What a first placing says: here, for the sentence's other spans, and in other sentences.

    `first` has each row's chance of being inside its span, its first token and its last.
    """
    keys = zip(*(key for query in queries for key in _keys(pairs[query.pair], query)), strict=True)
    token, labelled, stem, valued, value_stem, opening, closing, word = map(_numbered, keys)
    inside, starts, ends = first.T
    rivals = np.bincount(token, inside)[token] - inside
    habits = [
        *(_elsewhere(key, inside) for key in (labelled, stem, valued, value_stem, word)),
        *(_elsewhere(key, starts) for key in (opening, word)),
        *(_elsewhere(key, ends) for key in (closing, word)),
    ]
    return np.column_stack([first, rivals, *habits]).astype(np.float32)


def _within(ties: Floats, chunk: Chunk) -> list[Floats]:
    """Each target token's ties to the span as a whole."""
    inside = ties[:, chunk.first : chunk.stop]
    return [inside.max(1), inside.sum(1).clip(0, 1)]


def _around(ties: Floats, chunk: Chunk) -> list[Floats]:
    """Its ties to the span's outer tokens, to their neighbours, and to all before and after."""
    first, stop, _ = chunk
    single = [slice(index, index + 1) for index in (first, stop - 1, first - 1, stop)]
    return [ties[:, part].max(1, initial=0) for part in (*single, slice(first), slice(stop, None))]


def _commonness(sentences: Sequence[Sentence]) -> dict[str, float]:
    """0 for a word seen once, and up to 1 for one that every sentence has."""
    counts = Counter(word for sentence in sentences for word in sentence.words)
    # The floor keeps every word of a tiny corpus from looking like an article.
    scale = log(max(len(sentences), 100))
    return {word: min(log(count) / scale, 1) for word, count in counts.items()}


def _token_shapes(sentence: Sentence, commonness: dict[str, float]) -> Floats:
    tokens, runs = sentence.tokens, [-1, *sentence.runs, -1]
    edges = [-1, *(edge for token in tokens for edge in (token.start, token.end)), -1]
    return np.array(
        [
            [
                commonness[word],
                min(len(word), 12) / 12,
                word[0].isdigit(),
                not word[0].isalnum(),
                is_unspaced(word),
                edges[2 * index] == start,
                edges[2 * index + 3] == end,
                runs[index] == runs[index + 1],
                runs[index + 1] == runs[index + 2],
            ]
            for index, (start, end, word) in enumerate(tokens)
        ]
    ).T


def _span_shape(source: Sentence, chunk: Chunk, commonness: dict[str, float]) -> list[float]:
    first, stop, _ = chunk
    use = [0, *(commonness[word] for word in source.words), 0]
    return [
        1 / (stop - first),
        (stop - first) / len(source.tokens),
        first == 0,
        stop == len(source.tokens),
        min(use[first + 1 : stop + 1]),
        *(use[index] for index in (first, first + 1, stop, stop + 1)),
    ]


def _offsets(source: Sentence, chunk: Chunk, target_length: int) -> Floats:
    """How far each token is from where the span would start and end if nothing moved."""
    places = (np.arange(target_length) + 0.5) / target_length
    return places - np.array([[chunk.first], [chunk.stop]]) / len(source.tokens)


def _keys(pair: Bitext, query: Query) -> Iterator[tuple[Hashable, ...]]:
    label, value = query.chunk.label, pair.source.surface(query.chunk)
    words = ["", *pair.target.words, ""]
    for index, (before, word, after) in enumerate(zip(words, words[1:], words[2:], strict=False)):
        stem = STEMS.stem(word)
        yield (
            (query.pair, index),
            (label, word),
            (label, stem),
            (value, word),
            (value, stem),
            (label, before, word),
            (label, word, after),
            word,
        )


def _numbered(keys: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _elsewhere(keys: Sequence[int], chances: Floats) -> Floats:
    """The mean chance of the other rows with the same key, and how well it is supported."""
    others = np.bincount(keys)[keys] - 1
    total = np.bincount(keys, chances)[keys] - chances
    return np.column_stack([total / (others + 0.25), others / (others + 2)])
