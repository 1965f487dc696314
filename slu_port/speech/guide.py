"""The language model as a recognizer consults it: on whole sentences, and on half a word."""

import io
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from slu_port.core.arrays import Floats, Ints
from slu_port.core.cache import SPEECH, code_fingerprint, fingerprint
from slu_port.core.files import StrPath, read_bytes
from slu_port.lang.tokens import Spelling
from slu_port.lang.words import negates
from slu_port.ngram.backoff import BackoffModel, read_arpa
from slu_port.ngram.counts import END, MARKS, ROOT, START, UNKNOWN, Trie, Vocabulary
from slu_port.speech.hypotheses import Hypothesis
from slu_port.speech.results import LmWeights

_LEAST_CHANCE = 1e-5
"""Added to every word's probability, so that a word that is clearly said can always win."""
_USUAL_DIGIT_SHARE = 0.005  # general text alone brings a model to about a third of this
_SAMPLED_WORDS = 1_000
_NATS_A_WORD, _MOST_WEIGHT, _WORD_BONUS = 0.65, 0.5, 0.5

_NO_WORDS = BackoffModel.normalised(Trie(Vocabulary(()), np.arange(len(MARKS)), 1), np.ones(5))

Context = tuple[int, ...]


class ScoredText(NamedTuple):
    """A text's natural log-probability, and its words."""

    score: float
    words: tuple[str, ...]
    context: Context


class Guide:
    """An n-gram model that scores a recognizer's texts as they grow.

    Its words are sorted, so all those that start alike have one range of probabilities.
    """

    def __init__(self, model: BackoffModel, language: str) -> None:
        self._spelling = Spelling.of(language)
        self._model, self._words = model, model.trie.vocabulary.words
        self._running_sums = lru_cache(256)(self._accumulate_chances)
        self._score = lru_cache(1 << 12)(self._score_words)

    @classmethod
    def open(cls, arpa: StrPath | None, language: str) -> "Guide":
        """Read an ARPA file. With none, the guide knows no words and has no weight."""
        return cls(_read_cached(arpa) if arpa else _NO_WORDS, language)

    def knows(self, word: str) -> bool:
        """Whether a normalised word is one of the model's."""
        return self._find_number(word) != UNKNOWN

    def negates(self, word: str) -> bool:
        """Whether a normalised word is a negation in the model's language."""
        return negates(word, self._spelling.language)

    def score_sentence(self, text: str) -> ScoredText:
        """Score a text that has ended."""
        score, words, context = self._score(text)
        return ScoredText(score + self._log_chance(context, END, END + 1), words, context)

    def score_beginning(self, text: str) -> ScoredText:
        """Score a text that goes on, perhaps inside its last word."""
        head, _, tail = text.rpartition(" ")
        words = self._spelling.spoken_words(tail)
        if not (words and self._spelling.normalise(tail).rstrip("'").endswith(words[-1])):
            return self._score(text)
        score, before, context = self._score(" ".join([head, *words[:-1]]))
        first, last = self._find_place(words[-1]), self._find_place(words[-1] + "\U0010ffff")
        return ScoredText(
            score + self._log_chance(context, first, last), (*before, words[-1]), context
        )

    @cached_property
    def writes_digits(self) -> bool:
        """Whether the model's texts have `7` where others have `seven`."""
        numbers = [self._find_number(str(number)) for number in range(100)]
        share = sum(self._model.listed[1 + number] for number in numbers if number != UNKNOWN)
        return bool(self._model is _NO_WORDS or share >= _USUAL_DIGIT_SHARE)

    @cached_property
    def weights(self) -> LmWeights:
        """The untuned weights. The fewer things a model expects to hear, the more it is heeded."""
        if self._model is _NO_WORDS:
            return LmWeights()
        entropy = max(-float(np.mean(list(self._sample_scores()))), 0.1)
        language = min(_MOST_WEIGHT, _NATS_A_WORD / entropy)
        return LmWeights(round(language, 3), _WORD_BONUS)

    def choose_best(self, nbest: Sequence[Hypothesis], choices: Sequence[LmWeights]) -> Ints:
        """Find the position of the best hypothesis, by each choice of weights."""
        factors = np.array([(1, each.language, each.word) for each in choices])
        scored = ((each.score, self.score_sentence(each.text)) for each in nbest)
        terms = np.array([(heard, text.score, len(text.words)) for heard, text in scored])
        return (factors @ terms.T).argmax(axis=1)

    def _sample_scores(self) -> Iterator[float]:
        """Draw words from the model, the same every time, and give their log-probabilities."""
        context: Context = (START,)
        for draw in np.random.default_rng(0).random(_SAMPLED_WORDS):
            sums = self._running_sums(context)
            number = int(sums.searchsorted(draw * sums[-1], "right")) - 1
            yield self._log_chance(context, number, number + 1)
            context = (START,) if number == END else self._extend_context(context, number)

    def _score_words(self, text: str) -> ScoredText:
        head, space, tail = text.rpartition(" ")
        score, words, context = self._score(head) if space else ScoredText(0.0, (), (START,))
        for word in self._spelling.spoken_words(tail):
            number = self._find_number(word)
            score += self._log_chance(context, number, number + (number != UNKNOWN))
            words, context = (*words, word), self._extend_context(context, number)
        return ScoredText(score, words, context)

    def _extend_context(self, context: Context, number: int) -> Context:
        return (*context, number)[max(0, len(context) + 2 - self._model.trie.order) :]

    def _find_place(self, word: str) -> int:
        return bisect_left(self._words, word, len(MARKS))

    def _find_number(self, word: str) -> int:
        place = self._find_place(word)
        return place if self._words[place : place + 1] == (word,) else UNKNOWN

    def _log_chance(self, context: Context, first: int, last: int) -> float:
        sums = self._running_sums(context)
        return math.log(sums[last] - sums[first] + _LEAST_CHANCE)

    def _accumulate_chances(self, context: Context) -> Floats:
        model, trie, size = self._model, self._model.trie, len(self._words)
        chances = model.listed[trie.levels[0]].copy()
        for start in reversed(range(len(context))):
            node = np.array(ROOT)
            for number in context[start:]:
                node = trie.children(node, np.array(number))
            first, last = trie.keys.searchsorted([node * size, (node + 1) * size]) + 1
            chances *= model.backoffs[node]
            chances[trie.last_words[first:last]] = model.listed[first:last]
        return np.r_[0, chances.cumsum()]


def _read_cached(arpa: StrPath) -> BackoffModel:
    """Read an ARPA file through the cache, since parsing a large one takes seconds."""

    def parse() -> bytes:
        model, stream = read_arpa(arpa), io.BytesIO()
        words = np.frombuffer(" ".join(model.trie.vocabulary.words).encode(), np.uint8)
        np.savez(stream, words, model.trie.keys, model.trie.order, model.listed, model.backoffs)
        return stream.getvalue()

    kept = SPEECH.value(fingerprint(code_fingerprint(), read_bytes(arpa)), parse)
    words, keys, order, listed, backoffs = np.load(io.BytesIO(kept)).values()
    vocabulary = Vocabulary(words.tobytes().decode().split(" "))
    return BackoffModel(Trie(vocabulary, keys, int(order)), listed, backoffs)
