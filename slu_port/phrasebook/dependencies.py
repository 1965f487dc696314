"""Which keywords depend on which in the examples, and how alike that makes two of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import msgspec
from scipy import sparse

from slu_port.phrasebook.keywords import Keyword, Kind
from slu_port.phrasebook.words import NO_HEAD

Shares = dict[str, float]
"""R(w, z) of one word w: the share of its occurrences with each modifier z."""


class Dependencies(msgspec.Struct, frozen=True):
    """A word's modifiers are the keywords that a dependency joins to it, in either direction."""

    shares: dict[str, Shares]

    @classmethod
    def count(cls, sentences: Iterable[Sequence[Keyword]]) -> "Dependencies":
        """From each example's keywords. A word that never has a modifier is left out."""
        occurrences: Counter[str] = Counter()
        pairs: dict[str, Counter[str]] = defaultdict(Counter)
        for keywords in sentences:
            occurrences.update(keyword.lemma for keyword in keywords)
            for keyword, modifiers in zip(keywords, modifiers_of(keywords), strict=True):
                for modifier in sorted(modifiers):
                    pairs[keyword.lemma][modifier] += 1
        return cls({w: {z: n / occurrences[w] for z, n in pairs[w].items()} for w in pairs})

    def similarity(self, first: str, second: str) -> float:
        """The product of the two words' sums of R over the modifiers that they share."""
        one, other = self.shares.get(first, {}), self.shares.get(second, {})
        shared = sorted(one.keys() & other.keys())
        return sum(one[z] for z in shared) * sum(other[z] for z in shared)

    def similarities(self, words: Sequence[str]) -> sparse.csr_array:
        """`similarity` for all pairs of these words at once, with zeros on the diagonal."""
        columns: dict[str, int] = {}
        cells = [
            (share, row, columns.setdefault(modifier, len(columns)))
            for row, word in enumerate(words)
            for modifier, share in self.shares[word].items()
        ]
        values, *places = zip(*cells, strict=True)
        shares = sparse.csr_array((values, tuple(places)))
        sums = shares @ shares.sign().T
        products = sums * sums.T
        return sparse.csr_array(products - sparse.diags_array(products.diagonal()))


def as_modifier(keyword: Keyword) -> str:
    """All numbers count as one modifier, and so do all names."""
    return f"[{keyword.kind}]" if keyword.kind in (Kind.NUMBER, Kind.NAME) else keyword.lemma


def modifiers_of(keywords: Sequence[Keyword]) -> list[set[str]]:
    """Each keyword's modifiers in one sentence."""
    modifiers: list[set[str]] = [set() for _ in keywords]
    for keyword, own in zip(keywords, modifiers, strict=True):
        if keyword.head != NO_HEAD:
            own.add(as_modifier(keywords[keyword.head]))
            modifiers[keyword.head].add(as_modifier(keyword))
    return modifiers
