"""How much it matters that an input's articles, auxiliaries and fillers are not the example's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, islice

import msgspec
from rapidfuzz.distance import Indel

from slu_port.lang.tokens import spoken_words
from slu_port.phrasebook.examples import Example

Wording = frozenset[tuple[int, str]]

_FILLERS = (
    *("ART", "PART to"),
    *(
        f"INTJ {word}"
        for word in [
            "please",
            "well",
            "oh",
            "ah",
            "uh",
            "um",
            "umm",
            "er",
            "erm",
            "eh",
            "hm",
            "hmm",
            "mm",
        ]
    ),
)
_MAX_COMPARED = 12


class Wordings(msgspec.Struct, frozen=True):
    """Learned from examples with the same keywords: how alike their translations stay."""

    kept: dict[str, float]
    fillers: tuple[str, ...] = ("ART", "INTJ", "PART")
    """The words, or whole tags, that an input may add or leave out."""
    swaps_articles: bool = True
    """Whether `a` may stand for `the` with no example that translates them alike."""
    kept_by_filler: float = 0.85
    kept_by_others: float = 0.4
    """`can` or `was` or `sorry` changes the meaning, unless examples say that it does not."""

    @classmethod
    def learn(cls, examples: Iterable[Example]) -> "Wordings":
        """A difference that the examples show once counts as much as its default."""
        unlearned = cls({}, _FILLERS, swaps_articles=False)
        likeness: dict[tuple[str, ...], list[float]] = defaultdict(list)
        for group in expressions(examples):
            said: dict[Wording, list[str]] = defaultdict(list)
            for example in group:
                text = " ".join(spoken_words(example.translation))
                said[example.source.placed_wording()].append(text)
            for one, other in combinations(islice(said, _MAX_COMPARED), 2):
                words = _difference(one, other)
                if unlearned._are_fillers(words):
                    alike = Indel.normalized_similarity(said[one][-1], said[other][-1]) ** 2
                else:  # two letters can tell `is` from `was`
                    alike = not set(said[one]).isdisjoint(said[other])
                likeness[words].append(alike)
        kept = {
            "|".join(words): round((sum(seen) + unlearned._default(words)) / (len(seen) + 1), 2)
            for words, seen in likeness.items()
        }
        return msgspec.structs.replace(unlearned, kept=kept)

    def score(self, one: Wording, other: Wording) -> float:
        """From 0 to 1, how much of a translation is likely to hold for both."""
        words = _difference(one, other)
        if _moves_auxiliary(one, other):  # `i can pay` is not `could i pay`
            return self._default(words)
        return self.kept.get("|".join(words), self._default(words))

    def _are_fillers(self, words: Sequence[str]) -> bool:
        if not self.swaps_articles and {"ART Def", "ART Ind"} <= set(words):
            return False
        return all(w in self.fillers or w.partition(" ")[0] in self.fillers for w in words)

    def _default(self, words: Sequence[str]) -> float:
        if self._are_fillers(words):
            return self.kept_by_filler ** len(words)
        others = max(1, sum(not self._are_fillers([word]) for word in words))
        return self.kept_by_others**others * self.kept_by_filler ** (len(words) - others)


def expressions(examples: Iterable[Example]) -> list[list[Example]]:
    """The examples in groups that differ only in wording."""
    groups: dict[tuple[str, ...], list[Example]] = defaultdict(list)
    for example in examples:
        forms = [keyword.form for keyword in example.source.keywords] or [example.source.said]
        groups[example.source.marks or ".", *forms].append(example)
    return list(groups.values())


def _difference(one: Wording, other: Wording) -> tuple[str, ...]:
    return tuple(sorted(word for _, word in one ^ other))


def _moves_auxiliary(one: Wording, other: Wording) -> bool:
    first, second = ({at for at, word in side if word.startswith("AUX")} for side in (one, other))
    return bool(first - second and second - first)
