"""Dev perplexity for each subset of the texts, for the search."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from slu_port.ngram.held_out import HeldOut, fit_weights, perplexity
from slu_port.ngram.kneser_ney import KneserNey, uniform
from slu_port.ngram.pool import TextPool, Texts, fixed_vocabulary, tally_sentences
from slu_port.ngram.settings import LmSettings
from slu_port.ngram.trie import Floats


def subset_perplexity(
    texts: Texts, dev: Sequence[str], settings: LmSettings, vocabulary: Iterable[str] | None = None
) -> Callable[[tuple[str, ...]], float]:
    """A picklable function from names of `texts` to dev perplexity.

    Every subset has the same vocabulary, by default the words of all, so that none can win by
    knowing fewer. With the method `interpolate`, a subset is the mixture of its texts' models.
    """
    pool = TextPool.of(tally_sentences(texts), settings.order, fixed_vocabulary(vocabulary))
    held_out = HeldOut.of(dev, pool.index.trie.vocabulary, settings.order)
    if settings.method == "union":
        return partial(_of_union, pool, held_out)
    return partial(_of_mixture, {name: _chances(pool, held_out, (name,)) for name in texts})


def _chances(pool: TextPool, dev: HeldOut, names: tuple[str, ...]) -> Floats:
    base = uniform(dev.trie.vocabulary)
    return KneserNey.estimate(pool.union(names)).probabilities(dev.trie, base)[dev.events, 0]


def _of_union(pool: TextPool, dev: HeldOut, names: tuple[str, ...]) -> float:
    return perplexity(_chances(pool, dev, names))


def _of_mixture(chances: Mapping[str, Floats], names: tuple[str, ...]) -> float:
    own = np.array([chances[name] for name in names])
    return perplexity(fit_weights(own) @ own)
