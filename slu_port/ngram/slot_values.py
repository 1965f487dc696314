"""Concept classes, spelt out: any value of a concept may stand where another did."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, cycle

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.utterance import Utterance


def with_value_lists(corpora: Sequence[Corpus]) -> Corpus:
    """Several corpora as one, for `swapped_values`."""
    lookups: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for corpus in corpora:
        for label, values in corpus.resources.lookups.items():
            lookups[label] += values
    return Corpus(tuple(chain.from_iterable(corpora)), resources=Resources(lookups=lookups))


def swapped_values(rows: Sequence[Utterance]) -> Iterator[str]:
    """Sentences with one value swapped, until every value and every place has been used.

    The value lists of a `Corpus` count as values.
    """
    places: dict[str, list[tuple[str, str]]] = defaultdict(list)
    values: dict[str, list[str]] = defaultdict(list)
    for row in {(row.text, row.spans): row for row in rows}.values():
        for span in row.spans:
            places[span.label].append((row.text[: span.start], row.text[span.end :]))
            values[span.label].append(row.surface(span))
    listed = rows.resources.lookups if isinstance(rows, Corpus) else {}
    chance = random.Random(0)
    for label, own_places in places.items():
        own_values = [*values[label], *listed.get(label, ())]
        chance.shuffle(own_values)
        for (before, after), value in zip(cycle(own_places), own_values):
            yield before + value + after
