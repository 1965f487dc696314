"""A fuzzy-match translation memory: what a phrasebook has to beat."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from rapidfuzz import fuzz, process

from slu_port.core.tokens import spoken_words
from slu_port.phrasebook.examples import Example


class TranslationMemory:
    """Gives the commonest translation of the example with the most characters in common."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._translations: dict[str, Counter[str]] = defaultdict(Counter)
        for example in examples:
            self._translations[_plain(example.source.text)][example.translation] += 1
        self._sources = list(self._translations)

    def __contains__(self, text: str) -> bool:
        return _plain(text) in self._translations

    def nearest(self, text: str) -> tuple[str, float]:
        """A translation, and the likeness of its source to `text`, from 0 to 1."""
        source, likeness, _ = process.extractOne(_plain(text), self._sources, scorer=fuzz.ratio)
        return self._translations[source].most_common(1)[0][0], likeness / 100


def _plain(text: str) -> str:
    return " ".join(spoken_words(text))
