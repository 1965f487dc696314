"""Which rows the network sees, and how many."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from slu_port.core.utterance import Segment, Utterance

_SOURCE_SHARE = 0.4
_SWAPPED_SHARE = 0.3
_DRAWS_PER_LABEL = 400
_MAX_EPOCHS = 30


class _Versions(NamedTuple):
    """One utterance: its rows in the target language, and in the source language."""

    target: list[Utterance]
    source: list[Utterance]


class Sampler:
    """Each pass gives one version of each utterance, so more translators take no more time."""

    def __init__(self, rows: Sequence[Utterance], source: Sequence[Utterance], seed: int) -> None:
        self._chooser = random.Random(seed)
        self._utterances = _grouped(rows, source)
        self._values = defaultdict[tuple[str | None, str], list[str]](list)
        for versions in self._utterances:
            for row in (self._version(versions), self._version(versions)):
                for span in row.spans:
                    self._values[row.intent, span.label].append(row.surface(span))

    def draw_count(self, label_count: int, epochs: float | None) -> int:
        """By default it grows with what there is to learn, and covers every utterance."""
        size = len(self._utterances)
        if epochs is not None:
            return max(1, round(epochs * size))
        return max(size, min(_DRAWS_PER_LABEL * label_count, _MAX_EPOCHS * size))

    def passes(self, draw_count: int) -> Iterator[list[Utterance]]:
        """Shuffled passes of `draw_count` rows in all."""
        for left in range(draw_count, 0, -len(self._utterances)):
            drawn = self._chooser.sample(self._utterances, min(left, len(self._utterances)))
            yield [self._swapped(self._version(versions)) for versions in drawn]

    def _version(self, versions: _Versions) -> Utterance:
        preferred = versions.source if self._chooser.random() < _SOURCE_SHARE else versions.target
        return self._chooser.choice(preferred or versions.target or versions.source)

    def _swapped(self, row: Utterance) -> Utterance:
        """Other values, in either language, teach the network to read a concept's context."""

        def swap(segment: Segment) -> Segment:
            values = self._values.get((row.intent, segment.span.label)) if segment.span else None
            if values and self._chooser.random() < _SWAPPED_SHARE:
                return Segment(self._chooser.choice(values), segment.span)
            return segment

        return row.with_segments(map(swap, row.segments()))


def _grouped(rows: Sequence[Utterance], source: Sequence[Utterance]) -> list[_Versions]:
    """By id, and as one where source texts repeat. A row without an id stands by itself."""
    source_texts = {str(row.id): row.text for row in source}
    groups = defaultdict[Hashable, _Versions](lambda: _Versions([], []))
    for side, side_rows in enumerate((rows, source)):
        for position, row in enumerate(side_rows):
            key = (side, position) if row.id is None else source_texts.get(str(row.id), (row.id,))
            groups[key][side].append(row)
    return list(groups.values())
