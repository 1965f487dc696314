"""Training the CRF with CRFsuite, and taking the weights out of its model."""

import ctypes
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace

from slu_port.core.arrays import Floats, Ints
from slu_port.core.bio import OUTSIDE, to_tags
from slu_port.core.rows import Group
from slu_port.core.swapping import ValuePool
from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.calibration import Curve
from slu_port.models.crf import CrfSettings
from slu_port.models.crf.tagger import (
    FACTORED,
    UNKNOWN,
    WHOLE,
    Chain,
    CrfDesign,
    CrfTagger,
    hash_features,
    hash_forms,
)
from slu_port.models.examples import TrainingData, list_distinct_rows, list_rows, list_sources
from slu_port.models.features import Keys, Sentences
from slu_port.models.learner import Learner, train_part_once
from slu_port.models.linear import NATIVE_RANDOMNESS, make_weights, pool_weights
from slu_port.models.model import Model
from slu_port.search.strategies import Subset

_MOST_SWAPS_PER_ROW = 2
_FEW_LABELS = 20  # up to here, one chain over BIO tags is as fast as two, and more accurate
_LEAST_DROPOUT = 0.05
_TELLING_CHARS = 3  # a part of a word that is this long can give the word away
_LEAST_SPAN = 0.15
_MEMBER_EPOCHS = 3
_OPTIONS = {"lbfgs": {"c2": 0.1}}
# Margin trainers leave the scale of their weights open. These make marginals about right.
_SCALES = {"pa": 16.0, "ap": 0.4}


class CrfLearner(Learner[CrfSettings]):
    """Trains a CRF for concepts, beside the n-gram classifier for intents."""

    default_settings = CrfSettings()
    paper_settings = CrfSettings(
        trainer="ap",
        epochs=10,
        keep_duplicates=True,
        best_path=True,
        rich_features=False,
        factored=False,
        word_dropout=False,
        copies=1,
        value_swaps=0,
        averaged_search=False,
    )
    usual_threshold = 0.35
    usual_curve, usual_curve_for_translations = Curve(0.45, -0.15), Curve(0.3, -0.25)

    def list_more_groups(self, data: TrainingData) -> list[Group]:
        """List each entry of a lookup table as a source row, to be swapped into the others."""
        return [
            Group(Utterance(text=value, spans=(Span(0, len(value), label),)), ())
            for label, values in data.resources.lookups.items()
            for value in values
        ]

    def fit_tagger(self, groups: Sequence[Group], spelling: Spelling) -> CrfTagger:
        """Learn from the rows in the model's language. The sources only lend their values."""
        settings, seed = self.own, self.seed
        rows = list_rows(groups) if settings.keep_duplicates else list_distinct_rows(groups)
        if settings.factored is None:
            labels = {span.label for row in rows for span in row.spans}
            settings = replace(settings, factored=len(labels) > _FEW_LABELS)
        design = make_design(settings, spelling)
        swapped = _swap_values(rows, list_sources(groups), settings.value_swaps, seed)
        rows = rows * (settings.copies if settings.word_dropout else 1) + swapped
        texts = [row.text for row in rows]
        tokens = {text: spelling.tokenize(text) for text in set(texts)}
        sentences = Sentences(texts, spelling)
        forms = hash_forms(sentences, design)
        vocabulary = np.unique(forms[0])
        if settings.word_dropout:
            words = (
                {token.word for row in each.utterances for token in tokens[row.text]}
                for each in groups
            )
            _hide_rare(forms, sentences, Counter(chain.from_iterable(words)), design, seed)
        tags = [tag for row in rows for tag in to_tags(tokens[row.text], row.spans)]
        seen = hash_features(forms, sentences, rows, design)
        fitted = _fit_chain(sentences, seen, tags, settings, seed)
        return CrfTagger(settings, design, fitted, vocabulary)

    def prepare_subsets(self, data: TrainingData, *, keep: bool) -> Callable[[Subset], Model]:
        """Train a light CRF for each translator. A subset's model is the mean of its members."""
        if not self.own.averaged_search:
            return super().prepare_subsets(data, keep=keep)
        examples, light = self.prepare(data), self._lighten()
        average_intents = self.prepare_mean_intents(examples, keep=keep)

        @cache
        def train_member(name: str) -> CrfTagger | None:
            groups, spelling = examples.by([name]), examples.cleaner.spelling
            if not any(row.spans for row in list_rows(groups)):
                return None
            train = partial(light.fit_tagger, groups, spelling)
            return train_part_once(CrfTagger, (groups, spelling, light), train) if keep else train()

        def average(names: Subset) -> Model:
            members = list(filter(None, map(train_member, names)))
            tagger = _average_taggers(members) if members else None
            return self.make_model(examples, average_intents(names), tagger)

        return average

    def _lighten(self) -> "CrfLearner":
        epochs = min(_MEMBER_EPOCHS, self.own.epochs * self.own.copies)
        # Only like chains can be averaged, so their form cannot follow from one member's labels.
        factored = self.own.factored is not False
        own = replace(self.own, epochs=epochs, copies=1, value_swaps=0, factored=factored)
        return CrfLearner(self.kind, own, self.seed)


def make_design(settings: CrfSettings, spelling: Spelling) -> CrfDesign:
    """Make the design that training uses now."""
    return replace(CrfDesign.unrecorded(settings), spelling=spelling, least_span=_LEAST_SPAN)


def _average_taggers(taggers: Sequence[CrfTagger]) -> CrfTagger:
    """Make the tagger whose weights are the mean of these, which share their settings."""
    mean = _pool_chains([tagger.chain for tagger in taggers], mean=True)
    vocabulary = np.unique(np.concatenate([tagger.vocabulary for tagger in taggers]))
    return CrfTagger(taggers[0].settings, taggers[0].design, mean, vocabulary)


def _pool_chains(chains: Sequence[Chain], *, mean: bool) -> Chain:
    """Add up or average chains, over all their tags."""
    states = pool_weights([each.states for each in chains], mean=mean)
    transitions = np.zeros((len(states.labels),) * 2, np.float32)
    for each in chains:
        places = states.find_columns(each.states.labels)
        transitions[np.ix_(places, places)] += each.transitions
    return Chain(states, transitions / len(chains) if mean else transitions)


def _swap_values(
    rows: Sequence[Utterance], donors: Sequence[Utterance], limit: int, seed: int
) -> list[Utterance]:
    """Make up to `limit` copies of `rows`, with values from `rows` and `donors`."""
    pool, chooser = ValuePool([*rows, *donors], distinct=True), random.Random(seed)
    frames = [row for row in rows if row.spans] * _MOST_SWAPS_PER_ROW
    return [pool.swapped(row, chooser) for row in chooser.sample(frames, min(limit, len(frames)))]


def _hide_rare(
    forms: Keys, sentences: Sentences, counts: Counter[str], design: CrfDesign, seed: int
) -> None:
    """Mark words as unknown at random, the rarer the more often, and half of those wholly."""
    chances = [1 / (1 + max(1, counts[word])) + _LEAST_DROPOUT for word in sentences.vocabulary]
    draws = np.random.default_rng(seed).random(forms.shape[1])
    draws /= np.array(chances)[sentences.word_ids]
    forms[0, draws < 1] = UNKNOWN
    for form, name in zip(forms, design.forms, strict=True):
        kind, _, chars = name.partition(":")
        if kind in ("start", "end") and int(chars) >= _TELLING_CHARS:
            form[draws < 0.5] = UNKNOWN


def _fit_chain(
    sentences: Sentences, features: Keys, tags: Sequence[str], settings: CrfSettings, seed: int
) -> Chain:
    """Train on features, tokens by templates, and on each token's BIO tag."""
    keys, key_ids = np.unique(features, return_inverse=True)
    numbers = {tag: number for number, tag in enumerate(dict.fromkeys([OUTSIDE, *tags]))}
    answers = np.array([numbers[tag] for tag in tags])
    chains = []
    for view, share in FACTORED if settings.factored else WHOLE:
        own_tags = {tag: number for number, tag in enumerate(sorted(set(map(view, numbers))))}
        own_answers = np.array([own_tags[view(tag)] for tag in numbers])[answers]
        crf = _run_crfsuite(
            _spell_numbers(key_ids, sentences),
            _spell_numbers(own_answers, sentences),
            settings,
            seed,
        )
        scale = share * _SCALES.get(settings.trainer, 1.0)
        chains.append(_export_chain(crf, keys, tuple(own_tags), scale))
    return _pool_chains(chains, mean=False)


def _run_crfsuite(features: Any, answers: Any, settings: CrfSettings, seed: int) -> Any:
    from sklearn_crfsuite import CRF

    crf = CRF(
        algorithm=settings.trainer,
        max_iterations=settings.epochs,
        all_possible_transitions=settings.factored,
        **_OPTIONS.get(settings.trainer, {}),
    )
    with NATIVE_RANDOMNESS:
        # The online trainers shuffle with C's rand(), which treats the seeds 0 and 1 alike.
        ctypes.CDLL(None).srand(seed + 1)
        return crf.fit(features, answers)


def _spell_numbers(numbers: Ints, sentences: Sentences) -> Iterator[list[Any]]:
    """Write each sentence's numbers as the strings that CRFsuite wants, in place of users' text."""
    names = np.array([b"%d" % number for number in range(numbers.max() + 1)], object)
    for start, length in zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True):
        if length:
            yield names[numbers[start : start + length]].tolist()


def _export_chain(crf: Any, keys: Keys, tags: tuple[str, ...], scale: float) -> Chain:
    transitions = np.zeros((len(tags), len(tags)), np.float32)
    before, after, weights = _list_cells(crf.transition_features_)
    transitions[before, after] = scale * weights
    rows, columns, weights = _list_cells(crf.state_features_)
    return Chain(make_weights(tags, keys[rows], columns, scale * weights), transitions)


def _list_cells(weights: Mapping[tuple[str, str], float]) -> tuple[Ints, Ints, Floats]:
    names = np.fromiter(map(int, chain.from_iterable(weights)), np.intp)
    return names[::2], names[1::2], np.fromiter(weights.values(), float)
