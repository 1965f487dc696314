"""The default ranker: the intent classifier, with a class for each response."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from slu_port.core.manifest import Files
from slu_port.core.tokens import spoken_words
from slu_port.models.intents import IntentClassifier
from slu_port.models.sentences import unaccented
from slu_port.models.weights import Floats
from slu_port.qa.links import Links

_SHORTEST_STEM = 4
_STEM_SHARE = 0.75


class NgramRanker:
    """Character n-grams match a word's inflected forms, which a stemmer often fails to do."""

    def __init__(self, links: Links, classifier: IntentClassifier) -> None:
        self._classifier = classifier
        numbers = {response.id: number for number, response in enumerate(links.responses)}
        self._columns = [numbers[label] for label in classifier.labels]
        self._n_responses = len(numbers)
        self._words = sorted(set(map(unaccented, spoken_words("\n".join(links.texts)))))

    @classmethod
    def train(cls, links: Links) -> "NgramRanker":
        """A question counts for each of its responses, and against all others."""
        texts = [question.text for question in links.questions for _ in question.response_ids]
        ids = [id for question in links.questions for id in question.response_ids]
        return cls(links, IntentClassifier.train(texts, ids))

    def scores(self, texts: Sequence[str]) -> Floats:
        """Margins. A response that has no question is never chosen."""
        scores = np.full((len(texts), self._n_responses), -np.inf)
        scores[:, self._columns] = self._classifier.scores(texts)
        return scores

    def knows(self, text: str) -> bool:
        """A word is known if, but for its ending, it starts a word of the training questions."""
        return any(map(self._knows_word, map(unaccented, spoken_words(text))))

    def _knows_word(self, word: str) -> bool:
        stem = word[: max(_SHORTEST_STEM, round(_STEM_SHARE * len(word)))]
        index = bisect_left(self._words, stem)
        nearest = "".join(self._words[index : index + 1])
        return nearest.startswith(stem) if len(stem) >= _SHORTEST_STEM else nearest == word

    def files(self) -> Files:
        """The classifier's weights."""
        return self._classifier.files()
