"""The intents and tags that a model chooses among, and from their scores to a parse."""

from collections.abc import Container, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from slu_port.core.bio import Chunk
from slu_port.core.tokens import Token
from slu_port.core.utterance import Span, Utterance
from slu_port.models.intents import with_intents
from slu_port.models.trellis import Trellis
from slu_port.models.weights import Floats

# Well under a half: on another language's speakers a model misses more than it invents.
MIN_PROBABILITY = 0.2


class Labels(msgspec.Struct, frozen=True):
    """Tag 0 is outside; concept `c` begins with tag `2c + 1` and goes on with `2c + 2`."""

    intents: tuple[str | None, ...]
    """Just None for a corpus without intents."""
    concepts: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[Utterance]) -> "Labels":
        """Those that the rows use."""
        intents = sorted({row.intent for row in rows if row.intent is not None})
        concepts = sorted({span.label for row in rows for span in row.spans})
        return cls(tuple(intents) or (None,), tuple(concepts))

    @property
    def tag_count(self) -> int:
        """How many tags there are."""
        return 2 * len(self.concepts) + 1

    def allowed_transitions(self) -> NDArray[np.bool_]:
        """Whether the column's tag may follow the row's: only a begun concept can go on."""
        before, after = np.indices((self.tag_count, self.tag_count))
        goes_on = (after > 0) & (after % 2 == 0)
        return ~goes_on | (before == after) | (before == after - 1)

    def with_intents(self, rows: Sequence[Utterance], scores: Floats) -> list[Utterance]:
        """Copies with the intents that these scores, rows by intents, make likely."""
        names = [intent for intent in self.intents if intent is not None]
        return with_intents(rows, names, softmax(scores)) if names else list(rows)

    def with_spans(
        self,
        rows: Sequence[Utterance],
        tokens: Sequence[Sequence[Token]],
        emissions: Floats,
        moves: Floats,
        particles: Container[str] = (),
    ) -> list[Utterance]:
        """Copies with their likely spans. `emissions` score the tags of all the rows' tokens.

        `particles` are cut from the end of a span.
        """
        flat = [token for own in tokens for token in own]
        lengths = np.array([len(own) for own in tokens], np.intp)
        owners = np.arange(len(rows)).repeat(lengths)
        spans: list[list[Span]] = [[] for _ in rows]
        if flat and self.concepts:
            # An utterance begins as if after an unlabelled token.
            moves, started = moves.astype(float).clip(min=1e-100), emissions.astype(float)
            started[(lengths.cumsum() - lengths)[lengths > 0]] += np.log(moves[0])
            begins = np.arange(1, self.tag_count, 2)
            trellis = Trellis(started, lengths[lengths > 0])
            for each in trellis.likely_spans(moves, begins, begins + 1, MIN_PROBABILITY):
                last = each.last - (each.last > each.first and flat[each.last].word in particles)
                chunk = Chunk(each.first, last + 1, self.concepts[each.concept])
                spans[owners[each.first]].append(chunk.span(flat, min(1.0, each.probability)))
        return [replace(row, spans=tuple(own)) for row, own in zip(rows, spans, strict=True)]


def softmax(scores: Floats) -> Floats:
    """Probabilities along the last axis."""
    factors = np.exp(scores - scores.max(-1, keepdims=True), dtype=float)
    return factors / factors.sum(-1, keepdims=True)
