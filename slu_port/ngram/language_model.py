"""Language models from named texts."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.swapping import ValuePool
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.ngram import arpa
from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.counts import NgramCounts
from slu_port.ngram.mixture import Component, merge
from slu_port.ngram.perplexity import DevText, fit_weights
from slu_port.ngram.perplexity import subset_perplexity as subset_perplexity
from slu_port.ngram.reweighting import Reweighting
from slu_port.ngram.settings import LmSettings as LmSettings
from slu_port.ngram.texts import (
    TextPool,
    Texts,
    fixed_vocabulary,
    spoken_sentences,
    tally_sentences,
)
from slu_port.ngram.trie import Floats, Sentence, Vocabulary
from slu_port.ngram.word_classes import class_components

ALL_TEXTS = "all texts"
_UNFITTED_WEIGHT = 0.2
"""Without dev, the weight of everything that is added to the texts."""
_HELD_OUT_EVERY = 5
_SELF_TUNED_SENTENCES = range(50, 100_000)
"""Fewer are too few to hold any out. With more, it gains little and takes long."""


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """One normalised back-off model, and the weight that each of its sources has in it."""

    model: BackoffModel
    weights: Mapping[str, float]

    def write_arpa(self, path: StrPath) -> None:
        """Write the model atomically."""
        arpa.write_arpa(self.model, path)


def build_language_model(
    texts: Texts,
    *,
    settings: LmSettings,
    language: str = "und",
    chosen: Sequence[str] | None = None,
    dev: Sequence[str] | None = None,
    annotated: Sequence[Utterance] = (),
    listed: Mapping[str, Sequence[str]] | None = None,
    sources: Iterable[str] = (),
    general: Texts | None = None,
    general_arpa: StrPath | None = None,
    vocabulary: Iterable[str] | None = None,
) -> LanguageModel:
    """A model of the `chosen` texts, by default all. Translations must match line for line.

    `dev` fits weights and is never counted. `annotated` rows and `listed` give slot values, and
    `sources` are the sentences that were translated. Unless `vocabulary` fixes its words, the
    model knows all that it is given but dev's, in chosen texts or not.
    """
    spelling = Spelling.of(language)
    if not settings.mixes and (general or general_arpa):
        raise SettingsError("a plain union takes no general text; use the method interpolate")
    tallies = tally_sentences(texts, spelling)
    added = _added_texts(general or {}, annotated, listed, spelling) if settings.mixes else {}
    models = {}
    if general_arpa:
        models[f"general model {general_arpa}"] = arpa.read_arpa(general_arpa, language)
    given = chain(
        *tallies.values(), *added.values(), (m.trie.vocabulary.words for m in models.values())
    )
    words = fixed_vocabulary(vocabulary, spelling) or Vocabulary(chain.from_iterable(given))
    _check_size(settings.max_ngrams, words)
    pool = TextPool.of({name: tallies[name] for name in chosen or tallies}, settings.order, words)
    for name, sentences in added.items():
        counts = NgramCounts.of(words, words.windows(sentences, settings.order))
        models[name] = BackoffModel.estimate(counts)
    if settings.mixes:
        others = {name: Component.of_words(model, words) for name, model in models.items()}
        foreign = Counter(chain.from_iterable(spoken_sentences(sources, spelling)))
        if dev is None:
            own = {name: texts[name] for name in pool.times}
            parts, shares = _with_unfitted(*_self_tuned(pool, own, foreign, spelling), others)
        else:
            held_out = DevText.of(spoken_sentences(dev, spelling), words, settings.order)
            parts, shares = _tuned(pool, foreign, others, held_out)
        model = merge(list(parts.values()), shares, words, settings.order)
        weights = dict(zip(parts, shares.tolist(), strict=True))
    else:
        model, weights = BackoffModel.estimate(pool.union(pool.times)), {ALL_TEXTS: 1.0}
    return LanguageModel(
        model.pruned(settings.max_ngrams) if settings.max_ngrams else model, weights
    )


_Parts = dict[str, Component]


def _tuned(
    pool: TextPool, foreign: Mapping[str, int], others: _Parts, dev: DevText
) -> tuple[_Parts, Floats]:
    reweighting = Reweighting.of(pool, foreign, by_text=True)
    parts = _views(pool, reweighting.model(reweighting.fit(dev))) | others
    return parts, _shares(parts, dev)


def _self_tuned(
    pool: TextPool, texts: Texts, foreign: Mapping[str, int], spelling: Spelling
) -> tuple[_Parts, Floats]:
    """The weights that suit some lines of the texts, when the model is made without them."""
    words, order = pool.index.trie.vocabulary, pool.index.trie.order
    if len(pool.sentences) not in _SELF_TUNED_SENTENCES:
        plain = BackoffModel.estimate(pool.merged())
        return {ALL_TEXTS: Component.of_words(plain, words)}, np.ones(1)
    rest = {
        name: [line for at, line in enumerate(lines) if at % _HELD_OUT_EVERY]
        for name, lines in texts.items()
    }
    held = chain.from_iterable(lines[::_HELD_OUT_EVERY] for lines in texts.values())
    dev = DevText.of(spoken_sentences(held, spelling), words, order)
    smaller = TextPool.of(tally_sentences(rest, spelling), order, words)
    reweighting = Reweighting.of(smaller, foreign, by_text=False)
    weights = reweighting.fit(dev)
    shares = _shares(_views(smaller, reweighting.model(weights)), dev)
    return _views(pool, Reweighting.of(pool, foreign, by_text=False).model(weights)), shares


def _with_unfitted(parts: _Parts, shares: Floats, others: _Parts) -> tuple[_Parts, Floats]:
    added = [_UNFITTED_WEIGHT / len(others) for _ in others]
    return parts | others, np.r_[shares * (1 - sum(added)), added]


def _views(pool: TextPool, whole: BackoffModel) -> _Parts:
    """Models of the same texts that err differently."""
    trie, words = pool.index.trie, pool.index.trie.vocabulary
    windows = words.windows(pool.sentences, trie.order)
    classes = class_components(windows, whole.listed[trie.levels[0]], words)
    return {ALL_TEXTS: Component.of_words(whole, words), **classes}


def _shares(parts: _Parts, dev: DevText) -> Floats:
    return fit_weights(np.array([p.probabilities(dev.trie)[dev.events] for p in parts.values()]))


def _added_texts(
    general: Texts,
    annotated: Sequence[Utterance],
    listed: Mapping[str, Sequence[str]] | None,
    spelling: Spelling,
) -> dict[str, list[Sentence]]:
    added = {}
    for name, lines in general.items():
        if not (sentences := spoken_sentences(lines, spelling)):
            raise CorpusError(f"{name}: this general text has no words; leave it out")
        added[f"general text {name}"] = sentences
    rows = list({(row.text, row.spans): row for row in annotated}.values())
    placed = ValuePool(rows, listed).each_placed(rows, random.Random(0))
    if swapped := spoken_sentences(placed, spelling):
        added["slot values"] = swapped
    return added


def _check_size(max_ngrams: int | None, vocabulary: Vocabulary) -> None:
    if max_ngrams is not None and max_ngrams < len(vocabulary):
        raise SettingsError(
            f"{max_ngrams:,} n-grams cannot hold the {len(vocabulary):,} words; "
            "allow more, or fix a smaller vocabulary"
        )
