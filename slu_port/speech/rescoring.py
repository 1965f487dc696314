"""A second opinion on n-best lists, from the language model."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from slu_port.core.files import StrPath
from slu_port.core.tokens import spoken_words
from slu_port.ngram.perplexity import open_arpa
from slu_port.speech.protocol import Hypothesis
from slu_port.speech.results import Weights

_USUAL_DIGIT_SHARE = 0.005  # general text alone brings a model to about a third of this


class Rescorer:
    """An ARPA file, queried through kenlm."""

    def __init__(self, arpa: StrPath) -> None:
        self._model = open_arpa(arpa)

    @property
    def writes_digits(self) -> bool:
        """Whether the model's texts have `7` where others have `seven`."""
        numbers = filter(self._model.__contains__, map(str, range(100)))
        share = sum(10 ** self._model.score(number, bos=False, eos=False) for number in numbers)
        return share >= _USUAL_DIGIT_SHARE

    def features(self, nbest: Sequence[Hypothesis]) -> NDArray[np.float64]:
        """A row for each hypothesis: its own score, its log-probability and its length."""
        sentences = [spoken_words(each.text) for each in nbest]
        return np.array(
            [
                (each.score, math.log(10) * self._model.score(" ".join(words)), len(words))
                for each, words in zip(nbest, sentences, strict=True)
            ]
        )

    def rescore(self, nbest: Sequence[Hypothesis], weights: Weights) -> list[Hypothesis]:
        """The hypotheses with their new scores, best first."""
        if not nbest:
            return []
        totals = self.features(nbest) @ (1, weights.language, weights.word)
        return [
            Hypothesis(nbest[n].text, float(totals[n])) for n in np.argsort(-totals, kind="stable")
        ]
