"""Perplexity. Unknown words are left out, so it compares over one vocabulary only."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
import numpy as np

from slu_port.core.errors import CorpusError, ModelError
from slu_port.core.extras import require
from slu_port.core.files import StrPath
from slu_port.lang.tokens import Spelling
from slu_port.ngram.kneser_ney import KneserNey, uniform
from slu_port.ngram.settings import LmSettings
from slu_port.ngram.texts import (
    TextPool,
    Texts,
    fixed_vocabulary,
    spoken_sentences,
    tally_sentences,
)
from slu_port.ngram.trie import UNKNOWN, Floats, Ints, Sentence, Trie, Vocabulary

_EM_STEPS = 100


@dataclass(frozen=True, eq=False)
class DevText:
    """Text to try many models on. `events` has the node of each known word and sentence end."""

    trie: Trie
    events: Ints

    @classmethod
    def of(cls, sentences: Sequence[Sentence], vocabulary: Vocabulary, order: int) -> "DevText":
        """Unknown words are left out, as they are of every perplexity."""
        if not sentences:
            raise CorpusError("the dev text has no words; give it some sentences, or leave it out")
        trie, nodes = Trie.of(vocabulary, vocabulary.windows(sentences, order))
        return cls(trie, nodes[trie.last_words[nodes] != UNKNOWN])


def perplexity(chances: Floats) -> float:
    """From the probability of each event."""
    return float(np.exp(-np.log(chances).mean()))


def fit_weights(chances: Floats) -> Floats:
    """The mixture of models (rows) that makes the events (columns) likeliest, by EM.

    Each model is given one event more, so that a small dev set cannot switch it off.
    """
    weights = np.full(len(chances), 1 / len(chances))
    for _ in range(_EM_STEPS):
        explained = weights * (chances @ (1 / (weights @ chances))) + 1
        weights = explained / explained.sum()
    return weights


def subset_perplexity(
    texts: Texts,
    dev: Sequence[str],
    settings: LmSettings,
    language: str = "und",
    vocabulary: Iterable[str] | None = None,
) -> Callable[[tuple[str, ...]], float]:
    """A picklable function from names of `texts` to dev perplexity.

    Every subset has the same vocabulary, by default the words of all, so that none can win by
    knowing fewer. With the method `interpolate`, a subset is the mixture of its texts' models.
    """
    spelling = Spelling.of(language)
    words = fixed_vocabulary(vocabulary, spelling)
    pool = TextPool.of(tally_sentences(texts, spelling), settings.order, words)
    held_out = DevText.of(
        spoken_sentences(dev, spelling), pool.index.trie.vocabulary, settings.order
    )
    if not settings.mixes:
        return partial(_of_union, pool, held_out)
    return partial(_of_mixture, {name: _chances(pool, held_out, (name,)) for name in texts})


def _chances(pool: TextPool, dev: DevText, names: tuple[str, ...]) -> Floats:
    base = uniform(dev.trie.vocabulary)
    return KneserNey.estimate(pool.union(names)).probabilities(dev.trie, base)[dev.events, 0]


def _of_union(pool: TextPool, dev: DevText, names: tuple[str, ...]) -> float:
    return perplexity(_chances(pool, dev, names))


def _of_mixture(chances: Mapping[str, Floats], names: tuple[str, ...]) -> float:
    own = np.array([chances[name] for name in names])
    return perplexity(fit_weights(own) @ own)


class Perplexity(msgspec.Struct, frozen=True):
    """`value` is over the known words and the sentence ends."""

    value: float
    words: int
    unknown_words: int


def open_arpa(arpa: StrPath) -> Any:
    """An ARPA file as a `kenlm.Model`, loaded in silence."""
    require("kenlm", purpose="Scoring text with an ARPA file")
    import kenlm

    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(os.fspath(arpa), config)
    except OSError:
        raise ModelError(f"{arpa}: kenlm cannot load this; name a whole ARPA file") from None


def measure_perplexity(arpa: StrPath, texts: Iterable[str], language: str = "und") -> Perplexity:
    """The perplexity of an ARPA file on texts, by kenlm."""
    model, sentences = open_arpa(arpa), spoken_sentences(texts, Spelling.of(language))
    if not sentences:
        raise CorpusError("the text to measure perplexity on has no words; give it some sentences")
    scores = [score for words in sentences for score in model.full_scores(" ".join(words))]
    known = [log10 for log10, _, unknown in scores if not unknown]
    return Perplexity(
        10 ** (-sum(known) / len(known)), len(scores) - len(sentences), len(scores) - len(known)
    )
