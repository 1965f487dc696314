"""The evidence for where a span stands in a translation, as the features that `placing` weighs.

There is a row of features for each span and each token of its sentence's translation. They come
from ties between source and target tokens: links, likeness and, with an encoder, meaning.
No feature names a word, a label or a language, so one set of weights serves every corpus.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from math import log
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.core.arrays import Floats
from slu_port.core.bio import Chunk
from slu_port.lang.tokens import is_unspaced
from slu_port.transfer.alignment import Pair, align, rate_likeness
from slu_port.transfer.sentences import LONG_STEMS, STEMS, WORDS, Bitext, Tokenized, View

if TYPE_CHECKING:
    from slu_port.models.neural.encoder import Encoder

_MEANING_FEATURES = 25
_LARGE_CORPUS = 7_000  # the largest that the weights were fitted on
_TEMPERATURE = 0.05
_EMBEDDED_AT_ONCE = 1_000


class Query(NamedTuple):
    """One span to place on the translation in `pairs[pair]`, and its rows among the features."""

    pair: int
    chunk: Chunk
    rows: slice


def list_queries(pairs: Sequence[Bitext], wanted: Sequence[int]) -> list[Query]:
    """Make a query for each span of the wanted pairs."""
    queries, start = [], 0
    for index in wanted:
        for chunk in pairs[index].source.chunks:
            stop = start + len(pairs[index].target.tokens)
            queries.append(Query(index, chunk, slice(start, stop)))
            start = stop
    return queries


def compute_text_features(pairs: Sequence[Bitext], wanted: Sequence[int]) -> Floats:
    """Compute the features that the texts themselves give: links, likeness, shape and position."""
    chosen = [pairs[index] for index in wanted]
    source_use = _rate_commonness([pair.source for pair in pairs])
    target_use = _rate_commonness([pair.target for pair in pairs])
    corpus_size = log(min(len(pairs), _LARGE_CORPUS)) / 10
    blocks = []
    tables = _tie_by_links(pairs, wanted), _tie_by_likeness(chosen)
    for (source, target, _), links, alike in zip(chosen, *tables, strict=True):
        shapes = _describe_tokens(target, target_use)
        ties = np.concatenate([links, [alike]])
        brief = np.array([links[0::2].mean(0), links[1::2].mean(0), alike])
        for chunk in source.chunks:
            span = np.array([*_describe_span(source, chunk, source_use), corpus_size])
            parts = [
                *(*_pool_within(ties, chunk), *_pool_around(brief, chunk), shapes),
                _measure_offsets(source, chunk, len(target.tokens)),
                span[:, None].repeat(len(target.tokens), 1),
            ]
            blocks.append(np.concatenate(parts, dtype=np.float32).T)
    return np.concatenate(blocks)


def compute_meaning_features(
    pairs: Sequence[Bitext], wanted: Sequence[int], embedder: "Encoder | None"
) -> Floats:
    """Compute the features that embeddings give.

    Without an embedder they are all zeros, which the weights allow for.
    """
    chosen = [pairs[index] for index in wanted]
    if embedder is None:
        rows = sum(len(pair.source.chunks) * len(pair.target.tokens) for pair in chosen)
        return np.zeros((rows, _MEANING_FEATURES), np.float32)
    return np.concatenate(
        [
            np.vstack(
                [*_pool_within(ties, chunk), *_pool_around(ties, chunk), np.ones(ties.shape[2])]
            ).T
            for pair, ties in zip(chosen, _tie_by_meaning(chosen, embedder), strict=True)
            for chunk in pair.source.chunks
        ],
        dtype=np.float32,
    )


def compute_habit_features(
    pairs: Sequence[Bitext], queries: Sequence[Query], first: Floats
) -> Floats:
    """Compute the features that a first placing gives, here and in other sentences.

    A habit is how often a word was placed in spans of this label or value elsewhere. `first` has
    each row's chance of being inside its span, its first token and its last.
    """
    keys = zip(
        *(key for query in queries for key in _list_habit_keys(pairs[query.pair], query)),
        strict=True,
    )
    token, labelled, stem, valued, value_stem, opening, closing, word = map(_number_keys, keys)
    inside, starts, ends = first.T
    rivals = np.bincount(token, inside)[token] - inside
    habits = [
        *(_average_elsewhere(key, inside) for key in (labelled, stem, valued, value_stem, word)),
        *(_average_elsewhere(key, starts) for key in (opening, word)),
        *(_average_elsewhere(key, ends) for key in (closing, word)),
    ]
    return np.column_stack([first, rivals, *habits]).astype(np.float32)


def _tie_by_links(pairs: Sequence[Bitext], wanted: Sequence[int]) -> Iterator[Floats]:
    """Align each wanted pair, giving `[view and direction, source token, target token]`.

    All pairs teach the aligner, and so do the spans with their glosses.
    """
    glossed = {
        value: (Tokenized.plain(value), gloss)
        for source, _, glosses in pairs
        for chunk, gloss in zip(source.chunks, glosses, strict=True)
        if gloss and (value := source.surface(chunk))
    }
    sentences = [(pair.source, pair.target) for pair in pairs] + list(glossed.values())
    views = [_align_in_view(view, sentences, wanted) for view in (WORDS, LONG_STEMS, STEMS)]
    return (np.concatenate(tables) for tables in zip(*views, strict=True))


def _align_in_view(
    view: View, sentences: Sequence[tuple[Tokenized, Tokenized]], wanted: Sequence[int]
) -> Iterator[Floats]:
    grouped = [(view.group_stems(source), view.group_stems(target)) for source, target in sentences]
    links = align([(source[0], target[0]) for source, target in grouped])
    for index in wanted:
        (_, rows), (_, columns) = grouped[index]
        yield np.array(links[index])[:, rows][:, :, columns]


def _tie_by_likeness(pairs: Sequence[Bitext]) -> list[Floats]:
    """Rate how alike each pair's tokens are. A token that is like a span's gloss counts too."""
    grouped = [(STEMS.group_words(pair.source), STEMS.group_words(pair.target)) for pair in pairs]
    tables = _compare_words([(source[0], target[0]) for source, target in grouped])
    tables = [table[np.ix_(s[1], t[1])] for table, (s, t) in zip(tables, grouped, strict=True)]
    glossed = [
        (table[chunk.first : chunk.stop], STEMS.group_words(gloss)[0], target)
        for pair, table, (_, target) in zip(pairs, tables, grouped, strict=True)
        for chunk, gloss in zip(pair.source.chunks, pair.glosses, strict=True)
        if gloss
    ]
    matches = _compare_words([(gloss, target[0]) for _, gloss, target in glossed])
    for (rows, _, target), match in zip(glossed, matches, strict=True):
        np.maximum(rows, match.max(0, initial=0)[target[1]], out=rows)
    return tables


def _compare_words(pairs: Sequence[Pair]) -> list[Floats]:
    """For each pair of sentences, rate the likeness of each left word to each right word."""
    flat = rate_likeness(
        [word for left, right in pairs for word in left for _ in right],
        [word for left, right in pairs for _ in left for word in right],
    )
    shapes = [(len(left), len(right)) for left, right in pairs]
    stops = accumulate(rows * columns for rows, columns in shapes)
    return [
        flat[stop - rows * columns : stop].reshape(rows, columns)
        for (rows, columns), stop in zip(shapes, stops, strict=True)
    ]


def _tie_by_meaning(pairs: Sequence[Bitext], embedder: "Encoder") -> Iterator[Floats]:
    """For each pair, find the tokens' cosines, and their softmax over each sentence."""
    remaining = iter(pairs)
    while batch := list(islice(remaining, _EMBEDDED_AT_ONCE)):
        sources = _embed_tokens([pair.source for pair in batch], embedder)
        targets = _embed_tokens([pair.target for pair in batch], embedder)
        for source, target in zip(sources, targets, strict=True):
            cosines = source @ target.T
            odds = np.exp(cosines.astype(np.float64) / _TEMPERATURE)
            yield np.stack([cosines, odds / odds.sum(0), odds / odds.sum(1, keepdims=True)])


def _embed_tokens(sentences: Sequence[Tokenized], embedder: "Encoder") -> list[NDArray[np.float32]]:
    """Give each token a vector. The pieces of a token that a span cuts share its vector."""
    embedded = embedder.words([sentence.text for sentence in sentences])
    return [
        vectors[np.searchsorted([t.end for t in tokens], [t.end for t in sentence.tokens])]
        for sentence, (tokens, vectors) in zip(sentences, embedded, strict=True)
    ]


def _pool_within(ties: Floats, chunk: Chunk) -> list[Floats]:
    """Pool each target token's ties to the span as a whole."""
    inside = ties[:, chunk.first : chunk.stop]
    return [inside.max(1), inside.sum(1).clip(0, 1)]


def _pool_around(ties: Floats, chunk: Chunk) -> list[Floats]:
    """Pool ties to the span's outer tokens, to their neighbours, and to all before and after."""
    first, stop, _ = chunk
    single = [slice(index, index + 1) for index in (first, stop - 1, first - 1, stop)]
    return [ties[:, part].max(1, initial=0) for part in (*single, slice(first), slice(stop, None))]


def _rate_commonness(sentences: Sequence[Tokenized]) -> dict[str, float]:
    """Rate each word from 0, if it is seen once, up to 1, if every sentence has it."""
    counts = Counter(word for sentence in sentences for word in sentence.words)
    # The floor keeps every word of a tiny corpus from looking like an article.
    scale = log(max(len(sentences), 100))
    return {word: min(log(count) / scale, 1) for word, count in counts.items()}


def _describe_tokens(sentence: Tokenized, commonness: dict[str, float]) -> Floats:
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


def _describe_span(source: Tokenized, chunk: Chunk, commonness: dict[str, float]) -> list[float]:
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


def _measure_offsets(source: Tokenized, chunk: Chunk, target_length: int) -> Floats:
    """Measure how far each token is from where the span would start and end if nothing moved."""
    places = (np.arange(target_length) + 0.5) / target_length
    return places - np.array([[chunk.first], [chunk.stop]]) / len(source.tokens)


def _list_habit_keys(pair: Bitext, query: Query) -> Iterator[tuple[Hashable, ...]]:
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


def _number_keys(keys: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _average_elsewhere(keys: Sequence[int], chances: Floats) -> Floats:
    """Find the mean chance of the other rows with the same key, and how well it is supported."""
    others = np.bincount(keys)[keys] - 1
    total = np.bincount(keys, chances)[keys] - chances
    return np.column_stack([total / (others + 0.25), others / (others + 2)])
