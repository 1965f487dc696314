"""More rows, in which values change roles, so that a role is learned from the sentence.

If Madrid is only ever an origin in training, a model learns that Madrid means origin.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations

from msgspec.structs import replace

from slu_port.core.rows import Group
from slu_port.core.swapping import ValuePool
from slu_port.core.utterance import Utterance
from slu_port.formats.values import merge_lists
from slu_port.models.concepts import Concepts
from slu_port.models.examples import list_rows, list_sources
from slu_port.values.lists import Wordings

_MOST_COPIES, _MOST_ROWS = 12, 600
_SHARED = 0.5


def swap_roles(groups: Sequence[Group], concepts: Concepts, seed: int) -> list[Group]:
    """Copy some groups with values that another role had. The groups have folded labels."""
    groups = [each for each in groups if each.source or each.rows]
    if not (kinds := _find_kinds([each.original for each in groups], concepts)):
        return []

    def open_pool(rows: Sequence[Utterance], say: Callable[[Wordings], Iterable[str]]) -> ValuePool:
        kept = (row.with_spans(span for span in row.spans if span.label in kinds) for row in rows)
        listed = merge_lists((kinds[name], say(_get_list(name, concepts))) for name in kinds)
        return ValuePool(kept, listed, kind=lambda _, span: kinds.get(span.label), distinct=True)

    # A list's values are in the source language, and its wordings in the model's.
    sources = open_pool(list_sources(groups), lambda own: sorted(filter(None, own.values())))
    others = open_pool(list_rows(groups), list)
    # The sources are drawn alike with any translations, so their head is trained only once.
    for_sources, for_others = random.Random(seed), random.Random(seed)

    def swap(group: Group) -> Group:
        trusts = [row.trust for row in group.rows]
        drawn = for_others.choices(group.rows, trusts) if any(trusts) else ()
        rows = (replace(row, utterance=others.swapped(row.utterance, for_others)) for row in drawn)
        return Group(group.source and sources.swapped(group.source, for_sources), tuple(rows))

    frames = [each for each in groups if any(s.label in kinds for s in each.original.spans)]
    frames *= _MOST_COPIES
    return list(map(swap, random.Random(seed).sample(frames, min(len(frames), _MOST_ROWS))))


def _get_list(name: str, concepts: Concepts) -> Wordings:
    return concepts.listing.own.get(concepts.names[name].label, {})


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
        same_label = concepts.names[one].label == concepts.names[other].label
        same_list = {} != _get_list(one, concepts) == _get_list(other, concepts)
        shared = len(said[one] & said[other]) / max(2, min(len(said[one]), len(said[other])))
        if same_label or same_list or shared > _SHARED:
            kinds[other] = kinds.setdefault(one, one)
    return kinds
