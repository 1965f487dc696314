"""Finding the few examples that could match, among many."""

from collections import defaultdict
from collections.abc import Sequence

from slu_port.phrasebook.classes import KeywordClasses, classes_in
from slu_port.phrasebook.examples import Example
from slu_port.phrasebook.keywords import Keyword
from slu_port.phrasebook.phrases import Phrase
from slu_port.phrasebook.thesaurus import Thesaurus


class ExampleIndex:
    """Keyed by the thesaurus's classes, which hold the fine ones under any thresholds."""

    def __init__(self, examples: Sequence[Example], thesaurus: Thesaurus) -> None:
        self._examples = examples
        self._by_words: dict[str, list[Example]] = defaultdict(list)
        self._by_keyword: dict[tuple[int, int, str], list[int]] = defaultdict(list)
        for number, example in enumerate(examples):
            self._by_words[example.source.said].append(example)
            keywords = example.source.keywords
            for at, (keyword, slot) in enumerate(zip(keywords, example.slots, strict=True)):
                for key in _keys(keyword, classes_in(thesaurus, keyword) if slot else ()):
                    self._by_keyword[len(keywords), at, key].append(number)

    def same_words(self, phrase: Phrase) -> list[Example]:
        """The examples that say just what the phrase says."""
        return [e for e in self._by_words.get(phrase.said, ()) if e.source.reads_like(phrase)]

    def candidates(self, keywords: Sequence[Keyword], classes: KeywordClasses) -> list[Example]:
        """The examples that have, in each place, the same word or one of its thesaurus class."""
        places = [
            [self._by_keyword.get((len(keywords), at, key), ()) for key in _keys(k, classes.of(k))]
            for at, k in enumerate(keywords)
        ]
        found: set[int] | None = None
        for lists in sorted(places, key=lambda lists: sum(map(len, lists))):
            found = set().union(*(lists if found is None else map(found.intersection, lists)))
            if not found:
                break
        return [self._examples[number] for number in sorted(found or ())]


def _keys(keyword: Keyword, classes: Sequence[str]) -> set[str]:
    return {keyword.form, keyword.lemma, *(f"[{name}]" for name in classes)}
