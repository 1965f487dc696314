"""More rows for the neural model, which vary what a corpus happens to keep constant."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations, starmap

from msgspec.structs import replace

from slu_port.core.rows import Group
from slu_port.core.swapping import ValuePool
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.formats.values import merge_lists
from slu_port.lang.spelled import list_spellings
from slu_port.models.concepts import Concepts
from slu_port.models.examples import change_group, list_rows, list_sources
from slu_port.values.lists import Wordings

_MOST_COPIES, _MOST_ROWS = 12, 600
_SHARED = 0.5
_SMALL_NUMBER = re.compile("0|[1-9][0-9]{0,2}")


def swap_roles(groups: Sequence[Group], concepts: Concepts, seed: int) -> list[Group]:
    """Copy some groups with values that another role had. The groups have folded labels.

    If Madrid is only ever an origin in training, a model learns that Madrid means origin.
    """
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


def spell_numbers(groups: Sequence[Group], concepts: Concepts, seed: int) -> list[Group]:
    """Copy some groups with numbers in words, as people say them and few corpora have them.

    A source row gets the new language's words too, which is all that it learns with no translator.
    """
    kinds, language = concepts.quantities.kinds, concepts.spelling.language

    def is_number(text: str, span: Span | None) -> bool:
        kind = span and kinds.get(concepts.names[span.label].label)
        return kind == "number" and _SMALL_NUMBER.fullmatch(text) is not None

    def say(number: int, chooser: random.Random) -> str:
        # Small numbers have the irregular words, and people say them most.
        smaller = number and int(number ** chooser.random())
        return chooser.choice(list_spellings(smaller, language) or [str(number)])

    def spell(row: Utterance) -> Utterance:
        chooser = random.Random(f"{seed} {row.text}")
        return row.with_segments(
            Segment(say(int(text), chooser) if is_number(text, span) else text, span)
            for text, span in row.segments()
        )

    frames = [each for each in groups if any(starmap(is_number, each.original.segments()))]
    chosen = random.Random(seed).sample(frames, min(len(frames) // 2, _MOST_ROWS))
    return [change_group(each, spell) for each in chosen]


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
