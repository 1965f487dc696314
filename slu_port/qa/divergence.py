"""Ravi and Artstein's LM ranker (their equations 1-3) and cross-language CLM ranker (4-6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from slu_port.core.manifest import Files
from slu_port.models.weights import Floats
from slu_port.qa.links import Links
from slu_port.qa.settings import QaSettings, RankerKind, Smoothing
from slu_port.qa.unigrams import UnigramModels, incidence, vocabulary_of, word_counts
from slu_port.qa.words import Splitter, word_splitter

DEFAULT_SMOOTHING = Smoothing(0.9, 0.9)
_CELLS_AT_ONCE = 1 << 19


@dataclass(frozen=True, eq=False)
class LinkCounts:
    """All that the two rankers need of the links, whatever the smoothing."""

    split: Splitter
    vocabulary: dict[str, int]
    questions: sparse.csr_array
    """Questions by words."""
    links: sparse.csr_array
    """Questions by responses."""
    responses: sparse.csr_array | None
    """Responses by their own words; only CLM reads them."""

    @classmethod
    def of(cls, links: Links, language: str, settings: QaSettings) -> "LinkCounts":
        """Count the words of links whose questions are in `language`."""
        split = word_splitter(settings.tokenizer, language, stem=settings.stem)
        questions = list(map(split, links.texts))
        vocabulary = vocabulary_of(questions)
        return cls(
            split,
            vocabulary,
            word_counts(questions, vocabulary),
            incidence(links.response_numbers(), len(links.responses)),
            _response_counts(links, split) if settings.ranker == RankerKind.CLM else None,
        )


def _response_counts(links: Links, split: Splitter) -> sparse.csr_array:
    """A response without words, such as an intent, is one word of its own."""
    words = [split(response.text or "") or [f" {response.id}"] for response in links.responses]
    return word_counts(words, vocabulary_of(words))


class DivergenceRanker:
    """Ranks responses by their divergence from the model that a question suggests.

    A score is the whole corpus's divergence less the response's. The order is the paper's, but
    a vague question, which is near everything, now scores low, as a threshold needs.
    """

    def __init__(self, counts: LinkCounts, smoothing: Smoothing) -> None:
        self._counts = counts
        self._questions = UnigramModels(counts.questions, counts.questions, smoothing.questions)
        if counts.responses is None:
            pseudo_questions = sparse.csr_array(counts.links.T @ counts.questions)
            self._responses = UnigramModels(pseudo_questions, counts.questions, smoothing.responses)
        else:
            self._responses = UnigramModels(counts.responses, counts.responses, smoothing.responses)

    def scores(self, texts: Sequence[str]) -> Floats:
        """Questions by responses."""
        queries = word_counts(map(self._counts.split, texts), self._counts.vocabulary)
        step = max(1, _CELLS_AT_ONCE // max(self._counts.questions.shape))
        batches = (queries[start : start + step] for start in range(0, len(texts), step))
        return np.vstack([self._responses.nearness(self._ideal(batch)) for batch in batches])

    def _ideal(self, queries: sparse.csr_array) -> Floats:
        """P(w|Q): over question words by equation 2, or over response words by equation 5."""
        by_question = self._questions.posterior(queries)
        if self._counts.responses is None:
            return self._questions.mixture(by_question)
        by_response = by_question @ self._counts.links
        return self._responses.mixture(by_response / by_response.sum(axis=1, keepdims=True))

    def knows(self, text: str) -> bool:
        """Punctuation is a token to some tokenizers, but it is no word."""
        known = (word for word in self._counts.split(text) if word in self._counts.vocabulary)
        return any(character.isalnum() for word in known for character in word)

    def files(self) -> Files:
        """Nothing: the counts are made again from the links."""
        return {}
