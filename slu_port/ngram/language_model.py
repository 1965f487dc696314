"""Building a language model from named texts, and measuring its perplexity.

Unknown words are left out of every perplexity, so two compare only over the same vocabulary.
"""

import os
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np

from slu_port.core.arrays import Floats
from slu_port.core.errors import CorpusError, ModelError, SettingsError
from slu_port.core.extras import require
from slu_port.core.files import StrPath
from slu_port.core.swapping import ValuePool
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.ngram.backoff import BackoffModel, KneserNey, make_uniform_base, read_arpa
from slu_port.ngram.counts import MARKS, NgramCounts, Sentence, TextPool, Vocabulary
from slu_port.ngram.mixture import (
    Component,
    DevText,
    Reweighting,
    build_class_components,
    fit_weights,
    merge,
)
from slu_port.ngram.settings import LmSettings

NamedTexts = Mapping[str, Sequence[str]]
"""Sentences by the name of their translator or file."""
_Parts = dict[str, Component]

ALL_TEXTS = "all texts"
_UNFITTED_WEIGHT = 0.2
"""Without dev, the weight of everything that is added to the texts."""
_HELD_OUT_EVERY = 5
_SELF_TUNED_SENTENCES = range(50, 100_000)
"""The sizes at which texts stand in for dev. Fewer spare no lines, and more gain little."""


class LanguageModel(NamedTuple):
    """One normalised back-off model, and the weight that each of its sources has in it."""

    model: BackoffModel
    weights: Mapping[str, float]


def build_language_model(
    texts: NamedTexts,
    *,
    settings: LmSettings,
    language: str = "und",
    chosen: Sequence[str] | None = None,
    dev: Sequence[str] | None = None,
    annotated: Sequence[Utterance] = (),
    listed: Mapping[str, Sequence[str]] | None = None,
    sources: Iterable[str] = (),
    general: NamedTexts | None = None,
    general_arpa: StrPath | None = None,
    vocabulary: Iterable[str] | None = None,
) -> LanguageModel:
    """Build a model of the `chosen` texts, by default all. Translations match line for line.

    `dev` fits weights and is never counted. `annotated` rows and `listed` give slot values, and
    `sources` are the sentences that were translated. Unless `vocabulary` fixes its words, the
    model knows all that it is given but dev's, in chosen texts or not.
    """
    spelling = Spelling.of(language)
    if not settings.mixes and (general or general_arpa):
        raise SettingsError("a plain union takes no general text; use the method interpolate")
    tallies = _tally_sentences(texts, spelling)
    added = (
        _collect_added_texts(general or {}, annotated, listed, spelling) if settings.mixes else {}
    )
    models = {}
    if general_arpa:
        models[f"general model {general_arpa}"] = read_arpa(general_arpa, language)
    given = chain(
        *tallies.values(), *added.values(), (m.trie.vocabulary.words for m in models.values())
    )
    words = _read_vocabulary(vocabulary, spelling) or Vocabulary(chain.from_iterable(given))
    _check_size(settings.max_ngrams, words)
    pool = TextPool.of({name: tallies[name] for name in chosen or tallies}, settings.order, words)
    for name, sentences in added.items():
        counts = NgramCounts.of(words, words.windows(sentences, settings.order))
        models[name] = BackoffModel.estimate(counts)
    if settings.mixes:
        others = {name: Component.of_words(model, words) for name, model in models.items()}
        foreign = Counter(chain.from_iterable(tokenize_lines(sources, spelling)))
        if dev is None:
            own = {name: texts[name] for name in pool.times}
            parts, shares = _tune_without_dev(pool, own, foreign, spelling)
            unfitted = [_UNFITTED_WEIGHT / len(others) for _ in others]
            parts, shares = parts | others, np.r_[shares * (1 - sum(unfitted)), unfitted]
        else:
            held_out = DevText.of(tokenize_lines(dev, spelling), words, settings.order)
            reweighting = Reweighting.of(pool, foreign, by_text=True)
            parts = _build_components(pool, reweighting.model(reweighting.fit(held_out))) | others
            shares = _fit_shares(parts, held_out)
        model = merge(list(parts.values()), shares, words, settings.order)
        weights = dict(zip(parts, shares.tolist(), strict=True))
    else:
        model, weights = BackoffModel.estimate(pool.union(pool.times)), {ALL_TEXTS: 1.0}
    return LanguageModel(
        model.prune(settings.max_ngrams) if settings.max_ngrams else model, weights
    )


def _tune_without_dev(
    pool: TextPool, texts: NamedTexts, foreign: Mapping[str, int], spelling: Spelling
) -> tuple[_Parts, Floats]:
    """Build the components, and fit their shares on every fifth line with a model of the rest."""
    words, order = pool.index.trie.vocabulary, pool.index.trie.order
    if len(pool.sentences) not in _SELF_TUNED_SENTENCES:
        plain = BackoffModel.estimate(pool.without_repeats())
        return {ALL_TEXTS: Component.of_words(plain, words)}, np.ones(1)
    rest = {
        name: [line for at, line in enumerate(lines) if at % _HELD_OUT_EVERY]
        for name, lines in texts.items()
    }
    held = chain.from_iterable(lines[::_HELD_OUT_EVERY] for lines in texts.values())
    dev = DevText.of(tokenize_lines(held, spelling), words, order)
    smaller = TextPool.of(_tally_sentences(rest, spelling), order, words)
    reweighting = Reweighting.of(smaller, foreign, by_text=False)
    weights = reweighting.fit(dev)
    shares = _fit_shares(_build_components(smaller, reweighting.model(weights)), dev)
    return _build_components(
        pool, Reweighting.of(pool, foreign, by_text=False).model(weights)
    ), shares


def _build_components(pool: TextPool, whole: BackoffModel) -> _Parts:
    """Give the model of words, and class models of the same texts, which err differently."""
    trie, words = pool.index.trie, pool.index.trie.vocabulary
    windows = words.windows(pool.sentences, trie.order)
    classes = build_class_components(windows, whole.listed[trie.levels[0]], words)
    return {ALL_TEXTS: Component.of_words(whole, words), **classes}


def _fit_shares(parts: _Parts, dev: DevText) -> Floats:
    return fit_weights(np.array([p.probabilities(dev.trie)[dev.events] for p in parts.values()]))


def _collect_added_texts(
    general: NamedTexts,
    annotated: Sequence[Utterance],
    listed: Mapping[str, Sequence[str]] | None,
    spelling: Spelling,
) -> dict[str, list[Sentence]]:
    """Collect the general texts, and sentences made by swapping annotated rows' slot values."""
    added = {}
    for name, lines in general.items():
        if not (sentences := tokenize_lines(lines, spelling)):
            raise CorpusError(f"{name}: this general text has no words; leave it out")
        added[f"general text {name}"] = sentences
    rows = list({(row.text, row.spans): row for row in annotated}.values())
    placed = ValuePool(rows, listed).each_placed(rows, random.Random(0))
    if swapped := tokenize_lines(placed, spelling):
        added["slot values"] = swapped
    return added


def _check_size(max_ngrams: int | None, vocabulary: Vocabulary) -> None:
    if max_ngrams is not None and max_ngrams < len(vocabulary):
        raise SettingsError(
            f"{max_ngrams:,} n-grams cannot hold the {len(vocabulary):,} words; "
            "allow more, or fix a smaller vocabulary"
        )


@lru_cache(maxsize=1 << 17)  # translators often agree, and a search precedes each build
def _tokenize_line(line: str, spelling: Spelling) -> Sentence:
    return tuple(map(sys.intern, spelling.spoken_words(line)))


def tokenize_lines(lines: Iterable[str], spelling: Spelling) -> list[Sentence]:
    """Split each line into its spoken words. A line without any is left out."""
    return [words for line in lines if (words := _tokenize_line(line, spelling))]


def _read_vocabulary(lines: Iterable[str] | None, spelling: Spelling) -> Vocabulary | None:
    """Read a user's list of words, if there is one. It may hold the marks, as ARPA files do."""
    if lines is None:
        return None
    sentences = tokenize_lines((w for w in lines if w.strip().lower() not in MARKS), spelling)
    if not sentences:
        raise CorpusError("the vocabulary has no words; list one a line, or leave it out")
    return Vocabulary(chain.from_iterable(sentences))


def _tally_sentences(texts: NamedTexts, spelling: Spelling) -> dict[str, Counter[Sentence]]:
    """Count each sentence in each text."""
    return {name: Counter(tokenize_lines(lines, spelling)) for name, lines in texts.items()}


def make_subset_scorer(
    texts: NamedTexts,
    dev: Sequence[str],
    settings: LmSettings,
    language: str = "und",
    vocabulary: Iterable[str] | None = None,
) -> Callable[[tuple[str, ...]], float]:
    """Make a picklable function from names of `texts` to dev perplexity.

    Every subset has the same vocabulary, by default the words of all, so that none can win by
    knowing fewer. With the method `interpolate`, a subset is the mixture of its texts' models.
    """
    spelling = Spelling.of(language)
    words = _read_vocabulary(vocabulary, spelling)
    pool = TextPool.of(_tally_sentences(texts, spelling), settings.order, words)
    held_out = DevText.of(tokenize_lines(dev, spelling), pool.index.trie.vocabulary, settings.order)
    if not settings.mixes:
        return partial(_score_union, pool, held_out)
    return partial(
        _score_mixture, {name: _compute_chances(pool, held_out, (name,)) for name in texts}
    )


def _compute_perplexity(event_chances: Floats) -> float:
    return float(np.exp(-np.log(event_chances).mean()))


def _compute_chances(pool: TextPool, dev: DevText, names: tuple[str, ...]) -> Floats:
    base = make_uniform_base(dev.trie.vocabulary)
    return KneserNey.estimate(pool.union(names)).probabilities(dev.trie, base)[dev.events, 0]


def _score_union(pool: TextPool, dev: DevText, names: tuple[str, ...]) -> float:
    return _compute_perplexity(_compute_chances(pool, dev, names))


def _score_mixture(chances: Mapping[str, Floats], names: tuple[str, ...]) -> float:
    own = np.array([chances[name] for name in names])
    return _compute_perplexity(fit_weights(own) @ own)


class Perplexity(msgspec.Struct, frozen=True):
    """A perplexity over the known words and the sentence ends, and how many words there were."""

    value: float
    words: int
    unknown_words: int


def open_arpa(arpa: StrPath) -> Any:
    """Load an ARPA file as a `kenlm.Model`, without its progress bar."""
    require("kenlm", purpose="Scoring text with an ARPA file")
    import kenlm

    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(os.fspath(arpa), config)
    except OSError:
        raise ModelError(f"{arpa}: kenlm cannot load this; name a whole ARPA file") from None


def measure_perplexity(arpa: StrPath, texts: Iterable[str], language: str = "und") -> Perplexity:
    """Measure the perplexity of an ARPA file on texts, with kenlm."""
    model, sentences = open_arpa(arpa), tokenize_lines(texts, Spelling.of(language))
    if not sentences:
        raise CorpusError("the text to measure perplexity on has no words; give it some sentences")
    scores = [score for words in sentences for score in model.full_scores(" ".join(words))]
    known = [log10 for log10, _, unknown in scores if not unknown]
    return Perplexity(
        10 ** (-sum(known) / len(known)), len(scores) - len(sentences), len(scores) - len(known)
    )
