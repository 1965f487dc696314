"""The neural model's intents and tags, and how their scores become a parse."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from slu_port.core.arrays import Floats, Ints
from slu_port.core.bio import Chunk, Token
from slu_port.core.utterance import Span, Utterance
from slu_port.models.intents import with_intents
from slu_port.models.trellis import LikelySpan, Trellis


class Decoding(msgspec.Struct, frozen=True):
    """Which spans a model reports. One that is sure of a concept may still doubt its edges."""

    least_for_span: float
    """The probability of exactly this extent."""
    least_for_concept: float = 0.0
    """The probability that one of its tokens belongs to such a concept, of any extent."""
    particles: frozenset[str] = frozenset()
    """Words that are cut from a span's end."""


class TagSet(msgspec.Struct, frozen=True):
    """The intents and concepts that a model chooses among.

    Tag 0 is outside. Concept `c` begins with tag `2c + 1` and goes on with `2c + 2`.
    """

    intents: tuple[str | None, ...]
    """Just None for a corpus without intents."""
    concepts: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[Utterance]) -> "TagSet":
        """Collect the intents and concepts that the rows use."""
        intents = sorted({row.intent for row in rows if row.intent is not None})
        concepts = sorted({span.label for row in rows for span in row.spans})
        return cls(tuple(intents) or (None,), tuple(concepts))

    @property
    def tag_count(self) -> int:
        """How many tags there are."""
        return 2 * len(self.concepts) + 1

    @property
    def tags(self) -> dict[str, tuple[int, int]]:
        """The tags that begin and go on with each concept."""
        return {name: (2 * n + 1, 2 * n + 2) for n, name in enumerate(self.concepts)}

    def number_tags(self, chunks: Sequence[Chunk], length: int) -> list[int]:
        """Give the tag of each of `length` tokens."""
        tags = [0] * length
        for first, stop, label in chunks:
            begin = 2 * self.concepts.index(label) + 1
            tags[first:stop] = [begin] + [begin + 1] * (stop - first - 1)
        return tags

    def list_allowed_transitions(self) -> NDArray[np.bool_]:
        """Tell if the column's tag may follow the row's: only a begun concept can go on."""
        before, after = np.indices((self.tag_count, self.tag_count))
        goes_on = (after > 0) & (after % 2 == 0)
        return ~goes_on | (before == after) | (before == after - 1)

    def with_intents(self, rows: Sequence[Utterance], scores: Floats) -> list[Utterance]:
        """Copy the rows with the intents that these scores, rows by intents, make likely."""
        names = [intent for intent in self.intents if intent is not None]
        return with_intents(rows, names, _softmax(scores)) if names else list(rows)

    def with_spans(
        self,
        rows: Sequence[Utterance],
        tokens: Sequence[Sequence[Token]],
        emissions: Floats,
        moves: Floats,
        rules: Decoding,
    ) -> list[Utterance]:
        """Copy the rows with their likely spans. `emissions` score the tags of all tokens."""
        flat = [token for own in tokens for token in own]
        lengths = np.array([len(own) for own in tokens], np.intp)
        owners = np.arange(len(rows)).repeat(lengths)
        spans: list[list[Span]] = [[] for _ in rows]
        if flat and self.concepts:
            likely = self._find_likely(emissions, lengths[lengths > 0], moves, rules)
            for first, last, concept, probability in likely:
                stop = last + (last == first or flat[last].word not in rules.particles)
                chunk = Chunk(first, stop, self.concepts[concept])
                spans[owners[first]].append(chunk.span(flat, min(1.0, probability)))
        return [replace(row, spans=tuple(own)) for row, own in zip(rows, spans, strict=True)]

    def find_presence(self, emissions: Floats, lengths: Ints, moves: Floats) -> Floats:
        """Give the probability that each text has each concept, by its likeliest token."""
        presence, worded = np.zeros((len(lengths), len(self.concepts))), lengths > 0
        if worded.any():
            trellis, moves = _open_trellis(emissions, lengths[worded], moves)
            by_token = _sum_by_concept(trellis.find_marginals(moves))
            presence[worded] = np.maximum.reduceat(by_token, (lengths.cumsum() - lengths)[worded])
        return presence.clip(0, 1)

    def _find_likely(
        self, emissions: Floats, lengths: Ints, moves: Floats, rules: Decoding
    ) -> list[LikelySpan]:
        trellis, moves = _open_trellis(emissions, lengths, moves)
        presence = _sum_by_concept(trellis.find_marginals(moves))
        begins = np.arange(1, self.tag_count, 2)
        return [
            span
            for span in trellis.find_likely_spans(moves, begins, begins + 1, rules.least_for_span)
            if presence[span.first : span.last + 1, span.concept].max() >= rules.least_for_concept
        ]


def _open_trellis(emissions: Floats, lengths: Ints, moves: Floats) -> tuple[Trellis, Floats]:
    moves, emissions = moves.astype(float).clip(min=1e-100), emissions.astype(float)
    # An utterance begins as if after an unlabelled token.
    emissions[lengths.cumsum() - lengths] += np.log(moves[0])
    return Trellis(emissions, lengths), moves


def _sum_by_concept(marginals: Floats) -> Floats:
    return marginals[:, 1::2] + marginals[:, 2::2]


def _softmax(scores: Floats) -> Floats:
    """Turn scores into probabilities along the last axis."""
    factors = np.exp(scores - scores.max(-1, keepdims=True), dtype=float)
    return factors / factors.sum(-1, keepdims=True)
