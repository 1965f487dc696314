"""More rows, in which values change roles, so that a role is learned from the sentence.

If Madrid is only ever an origin in training, a model learns that Madrid means origin.
"""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from msgspec.structs import replace

from slu_port.core.rows import Group
from slu_port.core.swapping import ValuePool
from slu_port.core.utterance import Utterance
from slu_port.models.concepts import Concepts
from slu_port.models.examples import list_rows, list_sources

_MOST_COPIES, _MOST_ROWS = 4, 600
_SHARED = 0.5


def swap_roles(groups: Sequence[Group], concepts: Concepts, seed: int) -> list[Group]:
    """Copy some groups with values that another role had. The groups have folded labels."""
    originals = [
        each.source or each.rows[0].utterance for each in groups if each.source or each.rows
    ]
    if not (kinds := _find_kinds(originals, concepts)):
        return []

    def open_pool(rows: Sequence[Utterance]) -> ValuePool:
        kept = (row.with_spans(span for span in row.spans if span.label in kinds) for row in rows)
        return ValuePool(kept, kind=lambda _, span: kinds.get(span.label), distinct=True)

    sources, others = open_pool(list_sources(groups)), open_pool(list_rows(groups))
    frames = [
        each
        for each in groups
        if any(
            span.label in kinds
            for row in [each.source, *each.utterances]
            if row
            for span in row.spans
        )
    ] * _MOST_COPIES
    # The sources are drawn alike with any translations, so their head is trained only once.
    for_sources, for_others = random.Random(seed), random.Random(seed)
    return [
        Group(
            each.source and sources.swapped(each.source, for_sources),
            tuple(
                replace(row, utterance=others.swapped(row.utterance, for_others))
                for row in each.rows
            ),
        )
        for each in random.Random(seed).sample(frames, min(len(frames), _MOST_ROWS))
    ]


def _find_kinds(rows: Sequence[Utterance], concepts: Concepts) -> Mapping[str, str]:
    """Name the kind of each concept that shares its values with another.

    The roles of one label do, and so do labels that have the same list or mostly the same words.
    """
    said = defaultdict[str, set[str]](set)
    for row in rows:
        for span in row.spans:
            words = row.surface(span)
            said[span.label] |= {words} if any(map(str.isalpha, words)) else set()
    kinds: dict[str, str] = {}
    for one, other in combinations(sorted(said), 2):
        first, second = (concepts.names[name].label for name in (one, other))
        listed = concepts.listing.own.get(first)
        shared = len(said[one] & said[other]) / max(2, min(len(said[one]), len(said[other])))
        if (
            first == second
            or shared > _SHARED
            or (listed and listed == concepts.listing.own.get(second))
        ):
            kinds[other] = kinds.setdefault(one, one)
    return kinds
