"""Language models from named texts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance
from slu_port.ngram import arpa
from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.kneser_ney import KneserNey, adjusted_counts
from slu_port.ngram.perplexity import spoken_sentences
from slu_port.ngram.pool import TextPool, Texts
from slu_port.ngram.settings import LmSettings as LmSettings
from slu_port.ngram.trie import UNKNOWN, Ints, Trie


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """One normalised back-off model."""

    model: BackoffModel

    def write_arpa(self, path: StrPath) -> None:
        """Write the model atomically."""
        arpa.write_arpa(self.model, path)


def build_language_model(
    texts: Texts,
    *,
    settings: LmSettings = LmSettings(),
    chosen: Sequence[str] | None = None,
    dev: Sequence[str] | None = None,
    annotated: Sequence[Utterance] = (),
    general: Texts | None = None,
    general_arpa: StrPath | None = None,
    vocabulary: Iterable[str] = (),
) -> LanguageModel:
    """A model of the `chosen` texts, by default all, over the words of all."""
    pool = TextPool.of(texts, settings.order)
    counts = pool.counts(chosen or list(texts), keep_duplicates=settings.method == "union")
    trie = counts.trie
    base = np.full((len(trie.vocabulary), 1), 1 / (len(trie.vocabulary) - 1))
    model = BackoffModel.normalised(
        trie, KneserNey.estimate(counts).probabilities(trie, base)[:, 0]
    )
    keep = np.diff(adjusted_counts(counts).indptr) > 0
    keep[trie.levels[0]] = True
    return LanguageModel(model.restricted(keep))


def subset_perplexity(
    texts: Texts, dev: Sequence[str], settings: LmSettings
) -> Callable[[tuple[str, ...]], float]:
    """A picklable function from names of `texts` to dev perplexity, over the words of all."""
    trie, events = Trie.of_sentences(spoken_sentences(dev), settings.order)
    return _SubsetPerplexity(TextPool.of(texts, settings.order), trie, events, settings)


@dataclass(frozen=True, eq=False)
class _SubsetPerplexity:
    pool: TextPool
    dev: Trie
    events: Ints
    settings: LmSettings

    def __call__(self, names: tuple[str, ...]) -> float:
        counts = self.pool.counts(names, keep_duplicates=self.settings.method == "union")
        vocabulary = counts.trie.vocabulary
        base = np.full((len(self.dev.vocabulary), 1), 1 / (len(vocabulary) - 1))
        known = vocabulary.ids(self.dev.vocabulary.words)[self.dev.last_words] != UNKNOWN
        chances = KneserNey.estimate(counts).probabilities(self.dev, base)
        return float(np.exp(-np.log(chances[self.events[known[self.events]]]).mean()))
