"""Ravi and Artstein's LM ranker (their equations 1-3) and cross-language CLM ranker (4-6)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import regex
from scipy import sparse, special

from slu_port.core.arrays import Floats
from slu_port.core.errors import SettingsError
from slu_port.core.languages import base_language
from slu_port.core.manifest import Files
from slu_port.lang.tokens import Spelling
from slu_port.qa.links import Links
from slu_port.qa.settings import Smoothing, Tokenizer

STOPS_AND_QUOTES = r"""[.!?¡¿"“”„«»‘]|(?<!\w)'|'(?!\w)"""
"""What the simple tokenizer removes. A single quotation mark between letters is an apostrophe."""

Splitter = Callable[[str], Sequence[str]]

DEFAULT_SMOOTHING = Smoothing(0.9, 0.9)
_CELLS_AT_ONCE = 1 << 19


def can_stem(language: str) -> bool:
    """Whether Snowball has a stemmer for a language."""
    import Stemmer

    try:
        Stemmer.Stemmer(base_language(language))
    except KeyError:
        return False
    return True


def make_word_splitter(
    tokenizer: Tokenizer,
    language: str,
    spelling: Spelling,
    *,
    stem: bool,
    simple_marks: str = STOPS_AND_QUOTES,
) -> Splitter:
    """A function from a text to its normalised words, safe to call from several threads."""
    splitters: dict[Tokenizer, Splitter] = {
        Tokenizer.STANDARD: spelling.spoken_words,
        Tokenizer.SIMPLE: partial(_split_simply, regex.compile(simple_marks), spelling),
        Tokenizer.NLTK: partial(_split_by_nltk, spelling),
    }
    split = splitters[tokenizer]
    if not stem:
        return split
    if not can_stem(language):
        raise SettingsError(f"Snowball has no stemmer for {language}; leave out --stem")
    stems = Spelling.of(base_language(language)).stems
    return lambda text: stems(split(text))


def _split_simply(marks: regex.Pattern[str], spelling: Spelling, text: str) -> list[str]:
    return marks.sub("", spelling.normalise(text)).split()


def _split_by_nltk(spelling: Spelling, text: str) -> list[str]:
    from nltk.tokenize import word_tokenize

    sentences = _make_sentence_splitter()(spelling.normalise(text))
    return [word for sentence in sentences for word in word_tokenize(sentence, preserve_line=True)]


@cache
def _make_sentence_splitter() -> Splitter:
    # Untrained, because NLTK's list of abbreviations is a separate download.
    from nltk.tokenize import PunktSentenceTokenizer

    return PunktSentenceTokenizer().tokenize


def count_columns(rows: Iterable[Sequence[int]], width: int) -> sparse.csr_array:
    """A matrix that counts, in each row, how often that row lists each column."""
    columns: list[int] = []
    ends = [0]
    for row in rows:
        columns.extend(row)
        ends.append(len(columns))
    counts = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=(len(ends) - 1, width))
    counts.sum_duplicates()
    return counts


def number_words(texts: Iterable[Sequence[str]]) -> dict[str, int]:
    """A number for each word, in order of first use."""
    words = dict.fromkeys(word for text in texts for word in text)
    return {word: number for number, word in enumerate(words)}


def count_known_words(
    texts: Iterable[Sequence[str]], vocabulary: Mapping[str, int]
) -> sparse.csr_array:
    """Count each text's words. An unknown one would make products zero, so it is left out."""
    rows = ([vocabulary[word] for word in text if word in vocabulary] for text in texts)
    return count_columns(rows, len(vocabulary))


class UnigramModels:
    """p(w) = λ·own frequency + (1 − λ)·corpus frequency, for each row of `counts`.

    The models are dense, but log p(w) is log((1 − λ)·corpus frequency), which all rows share,
    plus a gain that is zero unless the row holds w. Only the gains are stored.
    """

    def __init__(self, counts: sparse.csr_array, corpus: sparse.csr_array, weight: float) -> None:
        totals = corpus.sum(axis=0)
        lengths = np.maximum(counts.sum(axis=1), 1)
        self._own = sparse.csr_array(sparse.diags_array(weight / lengths) @ counts)
        self._background = totals / totals.sum()
        self._corpus_weight = 1 - weight

    @cached_property
    def _gains(self) -> sparse.csr_array:
        """Words by texts."""
        floor = self._corpus_weight * self._background
        return sparse.csr_array(self._own.multiply(1 / floor).log1p().T)

    def weigh_texts(self, queries: sparse.csr_array) -> Floats:
        """Queries by texts: the product of p(q) over a query's words, scaled to sum to one."""
        return special.softmax((queries @ self._gains).toarray(), axis=1)

    def mix(self, shares: Floats) -> Floats:
        """Queries by words: the models, averaged with each query's shares."""
        own = shares @ self._own
        # This is 1 − λ, except that a text without words gives its whole share to the corpus.
        return own + (1 - own.sum(axis=1, keepdims=True)) * self._background

    def measure_nearness(self, distributions: Floats) -> Floats:
        """Queries by texts: D(P‖corpus) − D(P‖model), where D is Kullback-Leibler divergence."""
        return distributions @ self._gains + np.log(self._corpus_weight)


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
    def of(cls, links: Links, split: Splitter, *, with_responses: bool) -> "LinkCounts":
        """Count the words of the questions and, for CLM, of the responses."""
        questions = list(map(split, links.texts))
        vocabulary = number_words(questions)
        return cls(
            split,
            vocabulary,
            count_known_words(questions, vocabulary),
            count_columns(links.number_responses(), len(links.responses)),
            _count_response_words(links, split) if with_responses else None,
        )


def _count_response_words(links: Links, split: Splitter) -> sparse.csr_array:
    """Count each response's words. One with no text, such as an intent, is a word of its own."""
    words = [split(response.text or "") or [f" {response.id}"] for response in links.responses]
    return count_known_words(words, number_words(words))


class DivergenceRanker:
    """Ranks responses by their divergence from the model that a question suggests.

    A score is the whole corpus's divergence less the response's. The order is the paper's, but
    a vague question, which is near everything, now scores low, as a threshold needs.
    """

    def __init__(self, counts: LinkCounts, smoothing: Smoothing, files: Files) -> None:
        self._counts, self._files = counts, files
        self._questions = UnigramModels(counts.questions, counts.questions, smoothing.questions)
        if counts.responses is None:
            pseudo_questions = sparse.csr_array(counts.links.T @ counts.questions)
            self._responses = UnigramModels(pseudo_questions, counts.questions, smoothing.responses)
        else:
            self._responses = UnigramModels(counts.responses, counts.responses, smoothing.responses)

    def scores(self, texts: Sequence[str]) -> Floats:
        """Questions by responses."""
        queries = count_known_words(map(self._counts.split, texts), self._counts.vocabulary)
        step = max(1, _CELLS_AT_ONCE // max(self._counts.questions.shape))
        batches = (queries[start : start + step] for start in range(0, len(texts), step))
        return np.vstack(
            [self._responses.measure_nearness(self._estimate_ideal(batch)) for batch in batches]
        )

    def read(self, texts: Sequence[str], *, keep: bool) -> tuple[Floats, None]:
        """The scores. As in the paper, only they tell what is off topic."""
        return self.scores(texts), None

    def _estimate_ideal(self, queries: sparse.csr_array) -> Floats:
        """P(w|Q): over question words by equation 2, or over response words by equation 5."""
        by_question = self._questions.weigh_texts(queries)
        if self._counts.responses is None:
            return self._questions.mix(by_question)
        by_response = by_question @ self._counts.links
        return self._responses.mix(by_response / by_response.sum(axis=1, keepdims=True))

    def knows(self, text: str) -> bool:
        """Whether a training question has one of these words. Punctuation does not count."""
        known = (word for word in self._counts.split(text) if word in self._counts.vocabulary)
        return any(character.isalnum() for word in known for character in word)

    def files(self) -> Files:
        """What is saved, which is only its design. The counts are made again from the links."""
        return self._files
