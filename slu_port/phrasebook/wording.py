"""How much it matters that an input's articles, auxiliaries and fillers are not the example's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, islice
from math import prod

import msgspec
from rapidfuzz.distance import Indel

from slu_port.core.tokens import spoken_words
from slu_port.phrasebook.examples import Example

Wording = frozenset[tuple[int, str]]

_KEPT_BY_TAG = {"ART": 0.85, "INTJ": 0.85, "PART": 0.85}
_KEPT_BY_OTHERS = 0.4  # `can` or `was` or `every` changes the meaning unless examples say not
_MAX_COMPARED = 12


class Wordings(msgspec.Struct, frozen=True):
    """Learned from examples with the same keywords: how alike their translations stay."""

    kept: dict[str, float]

    @classmethod
    def learn(cls, examples: Iterable[Example]) -> "Wordings":
        """A difference that the examples show once counts as much as its default."""
        likeness: dict[tuple[str, ...], list[float]] = defaultdict(list)
        for group in expressions(examples):
            distinct = {example.source.placed_wording(): example for example in group}
            for one, other in combinations(islice(distinct, _MAX_COMPARED), 2):
                texts = (" ".join(spoken_words(distinct[w].translation)) for w in (one, other))
                likeness[_difference(one, other)].append(Indel.normalized_similarity(*texts) ** 2)
        return cls(
            {
                "|".join(words): round((sum(seen) + _default(words)) / (len(seen) + 1), 2)
                for words, seen in likeness.items()
            }
        )

    def score(self, one: Wording, other: Wording) -> float:
        """From 0 to 1, how much of a translation is likely to hold for both."""
        words = _difference(one, other)
        return self.kept.get("|".join(words), _default(words))


def expressions(examples: Iterable[Example]) -> list[list[Example]]:
    """The examples in groups that differ only in wording."""
    groups: dict[tuple[str, ...], list[Example]] = defaultdict(list)
    for example in examples:
        forms = [keyword.form for keyword in example.source.keywords] or [example.source.said]
        groups[example.source.marks or ".", *forms].append(example)
    return list(groups.values())


def _difference(one: Wording, other: Wording) -> tuple[str, ...]:
    return tuple(sorted(word for _, word in one ^ other))


def _default(words: Sequence[str]) -> float:
    return prod(_KEPT_BY_TAG.get(word.partition(" ")[0], _KEPT_BY_OTHERS) for word in words)
