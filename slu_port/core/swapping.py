"""More rows, made by swapping a concept's words for others that said the same kind of thing."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import cycle

from slu_port.core.utterance import Segment, Span, Utterance


class ValuePool:
    """The words of the spans of some rows, by kind. By default, a span's kind is its label."""

    def __init__(
        self,
        rows: Iterable[Utterance],
        listed: Mapping[str, Sequence[str]] | None = None,
        *,
        kind: Callable[[Utterance, Span], Hashable] = lambda _, span: span.label,
        distinct: bool = False,
    ) -> None:
        """`listed` holds more values, by kind. Among `distinct` ones, rare ones are as likely."""
        values: dict[Hashable, list[str]] = defaultdict(list)
        for row in rows:
            for span in row.spans:
                values[kind(row, span)].append(row.surface(span))
        for name, more in (listed or {}).items():
            values[name] += more
        self._kind = kind
        self._values = {
            k: list(dict.fromkeys(own)) if distinct else own for k, own in values.items()
        }

    def swapped(self, row: Utterance, chooser: random.Random, share: float = 1.0) -> Utterance:
        """The row with about this share of its values drawn from the pool."""

        def swap(segment: Segment) -> Segment:
            values = self._values.get(self._kind(row, segment.span)) if segment.span else None
            if values and chooser.random() < share:
                return Segment(chooser.choice(values), segment.span)
            return segment

        return row.with_segments(map(swap, row.segments()))

    def each_placed(self, rows: Iterable[Utterance], chooser: random.Random) -> Iterator[str]:
        """A text for each value of the pool, in which it takes a place of its kind in `rows`."""
        places: dict[Hashable, list[tuple[str, str]]] = defaultdict(list)
        for row in rows:
            for span in row.spans:
                places[self._kind(row, span)].append((row.text[: span.start], row.text[span.end :]))
        for kind, own_places in places.items():
            values = list(self._values.get(kind, ()))
            chooser.shuffle(values)
            for (before, after), value in zip(cycle(own_places), values):
                yield before + value + after
