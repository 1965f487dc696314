"""Articles and adjectives in the form that a substituted noun takes in the examples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import sqrt

from slu_port.core.tokens import normalise
from slu_port.phrasebook.examples import Example

_MIN_FORM_SHARE = 0.03
_MAX_FORMS = 8
_ENDING_LETTERS = (3, 2, 1)


class Agreement:
    """Knows no grammar. `una` goes with a noun seen after `la` since the two share other nouns."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._forms: dict[str, Counter[str]] = defaultdict(Counter)
        self._nouns: dict[str, set[str]] = defaultdict(set)
        self._seen_with: dict[str, Counter[str]] = defaultdict(Counter)
        for example in examples:
            for companion in example.companions:
                if slot := example.slots[companion.noun]:
                    noun, form = (normalise(example.rendered(part)) for part in (slot, companion))
                    self._forms[companion.meaning][form] += 1
                    self._nouns[form].add(noun)
                    for key in _keys(noun):
                        self._seen_with[key][form] += 1

    def forms(self, meaning: str) -> list[str]:
        """The usual ways to render a companion, commonest first."""
        counts = self._forms.get(meaning, Counter())
        least = _MIN_FORM_SHARE * counts.total()
        return [form for form, count in counts.most_common(_MAX_FORMS) if count >= least]

    def choose(self, forms: list[str], noun: str) -> str:
        """The form that suits the noun, or else nouns that end like it; the first if none does."""
        for key in _keys(normalise(noun)):
            if seen := dict(self._seen_with.get(key, Counter()).most_common(_MAX_FORMS)):
                scores = {form: self._affinity(form, seen) for form in forms}
                if any(scores.values()):
                    return max(forms, key=scores.__getitem__)
        return forms[0]

    def _affinity(self, form: str, seen: Mapping[str, int]) -> float:
        own = self._nouns.get(form, set())
        shared = ((count, self._nouns[other]) for other, count in seen.items())
        return sum(n * len(own & nouns) / sqrt(len(own) * len(nouns) or 1) for n, nouns in shared)


def _keys(noun: str) -> list[str]:
    return [noun, *(f"-{noun.split()[0][-letters:]}" for letters in _ENDING_LETTERS)]
