"""Training the neural model: which rows it reads, its off-topic measure, and its subsets."""

import dataclasses
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.extras import require
from slu_port.core.manifest import Files
from slu_port.core.rows import SURELY_WRONG, Group, Row
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.lang.words import PARTICLES
from slu_port.models.calibration import Curve
from slu_port.models.examples import (
    Examples,
    TrainingData,
    list_distinct_rows,
    list_rows,
    list_sources,
)
from slu_port.models.learner import EXTRA_WEIGHT, Learner, check_labelled, name_frames
from slu_port.models.linear import fit_intents
from slu_port.models.model import Model
from slu_port.models.neural import NeuralSettings
from slu_port.models.neural.encoder import open_encoder, why_no_encoder
from slu_port.models.neural.intents import IntentWeights, Kernel, count_usage
from slu_port.models.neural.tagger import Head, HeadScores, NeuralDesign, NeuralTagger, get_firsts
from slu_port.models.neural.tags import Decoding, TagSet
from slu_port.models.topic import TopicRow, fit_vector_topic
from slu_port.models.variations import spell_numbers, swap_roles
from slu_port.search.strategies import Subset
from slu_port.values.glosses import GlossVectors

if TYPE_CHECKING:
    from slu_port.models.neural.fitting import Trainer

_NGRAM_WEIGHT, _KERNEL_WEIGHT, _CONCEPT_WEIGHT = 1.8, 8.0, 0.3
_NGRAM_DOUBT, _OVERALL_DOUBT, _SHARPNESS = 6.0, 1.0, 0.85
_TEXTS_AT_ONCE = 3_000
_LEAST_FOR_SPAN, _LEAST_FOR_CONCEPT = 0.1, 0.45
_TEXTS_READ = 12_000
_MAX_TEXTS_EACH = 2
_SEARCH_SAMPLE, _SEARCH_EFFORT = 1_200, 0.3


class NeuralLearner(Learner[NeuralSettings]):
    """Trains one head for intents and concepts, on the source rows and their translations."""

    default_settings = NeuralSettings()
    usual_threshold = 0.2
    usual_curve_for_translations = Curve(0.7, -0.35)
    # The encoder's states are in this process, and cost more to send than the heads to train.
    searches_on_workers = False
    cached_elsewhere = ("tagger/encoder/",)

    def require_libraries(self) -> None:
        """Refuse to go on without the two libraries that training needs and parsing does not."""
        require("torch", "onnx", purpose="training a neural model", extra="neural")

    def why_unavailable(self, *languages: str) -> str | None:
        """The encoder must know the languages. If all else is well, it is fetched now."""
        return super().why_unavailable() or why_no_encoder(self.own.encoder, *languages)

    def make_key(self) -> str:
        """Add the encoder's key, since the environment may choose it and its files may change."""
        return fingerprint(self, open_encoder(self.own.encoder).key)

    def list_owners_of_extra(self, groups: Sequence[Group]) -> list[str | None]:
        """Give the copies to every subset, since a pass draws only one row of each group."""
        return [None] * EXTRA_WEIGHT

    def list_typical_rows(self, groups: Sequence[Group]) -> list[Utterance]:
        """Prefer the sources, so that all subsets are cleaned alike and share their states."""
        return list_sources(groups) or list_rows(groups)

    def fit(self, examples: Examples) -> Model:
        """Train the tagger alone, as it finds the intents too. Source rows are enough for it."""
        check_labelled([*list_rows(examples.groups), *list_sources(examples.groups)])
        spelling = examples.cleaner.spelling
        groups = merge_groups(examples.groups, spelling)
        inputs = groups, examples.concepts, self.seed
        tagger = self.fit_tagger([*groups, *swap_roles(*inputs), *spell_numbers(*inputs)], spelling)
        model = self.make_model(examples, None, tagger)
        return dataclasses.replace(model, glosses=GlossVectors.learn(examples.glosses, model.embed))

    def fit_tagger(self, groups: Sequence[Group], spelling: Spelling) -> NeuralTagger:
        """Train the head on each utterance's most trusted texts, and the n-grams on all."""
        groups = merge_groups(groups, spelling)
        trainer = self._make_trainer(groups, spelling)
        return _make_tagger(trainer.train_head(keep_most_trusted(groups)), trainer, groups)

    def add_topic(self, model: Model, groups: Sequence[Group]) -> Model:
        """Add an off-topic measure of sentence vectors."""
        model, allowance = self.allow_for_translation(model, groups)
        utterances = list(map(_list_topic_rows, groups, name_frames(groups)))
        neighbours, topic = fit_vector_topic(model.embed, utterances, allowance)
        return dataclasses.replace(model, neighbours=neighbours, topic=topic)

    def prepare_subsets(self, data: TrainingData, *, keep: bool) -> Callable[[Subset], Model]:
        """Train a light head for each translator. A subset decodes the mean of their scores."""
        examples = self.prepare(data)
        spelling = examples.cleaner.spelling
        groups = merge_groups(examples.groups, spelling)
        heads = _LightHeads(self._make_trainer(groups, spelling), groups)
        return lambda names: self.make_model(examples, None, _MeanTagger(heads, names or (None,)))

    def _make_trainer(self, groups: Sequence[Group], spelling: Spelling) -> "Trainer":
        self.require_libraries()
        from slu_port.models.neural.fitting import Trainer

        sources, encoder = list_sources(groups), open_encoder(self.own.encoder)
        labels = TagSet.of([*sources, *list_rows(groups)])
        return Trainer(encoder, spelling, labels, sources, self.own, self.seed)


def merge_groups(groups: Sequence[Group], spelling: Spelling) -> list[Group]:
    """Merge the groups whose source rows are alike, and drop wordless and wrong rows."""
    merged: dict[object, Group] = {}
    for number, each in enumerate(groups):
        source = each.source if each.source and spelling.tokenize(each.source.text) else None
        rows = tuple(r for r in each.rows if r.trust >= SURELY_WRONG and spelling.tokenize(r.text))
        if source or rows:
            key = replace(source, id=None) if source else number
            merged[key] = Group(source, merged[key].rows + rows if key in merged else rows)
    return list(merged.values())


def keep_most_trusted(groups: Sequence[Group]) -> list[Group]:
    """Keep each utterance's few most trusted texts, since reading takes most of a port's time.

    An utterance's choice does not depend on the others, so a rerun finds its states in the cache.
    """
    translated = {each.source.text for each in groups if each.source and each.rows}
    count = min(max(1, _TEXTS_READ // max(1, len(translated) or len(groups))), _MAX_TEXTS_EACH)

    def rank(row: Row) -> tuple[bool, float, int]:
        return not row.is_encoded, -row.trust, zlib.crc32(f"{row.author} {row.text}".encode())

    def thin(each: Group) -> Group:
        texts = list(dict.fromkeys(row.text for row in sorted(each.rows, key=rank)))[:count]
        return Group(each.source, tuple(row for row in each.rows if row.text in texts))

    return list(map(thin, groups))


def _make_tagger(head: Head, trainer: "Trainer", groups: Sequence[Group]) -> NeuralTagger:
    """Make the tagger of a head, with an n-gram classifier of the rows that the head learned."""
    spelling, labels, rows = trainer.spelling, trainer.labels, list_distinct_rows(groups)
    # A classifier that lacks an intent would vote against it.
    covered = {row.intent for row in rows} >= set(labels.intents) and len(labels.intents) > 1
    ngrams = fit_intents(rows, spelling, trainer.seed) if covered else None
    # Without examples in the language, the encoder reads a particle as a concept's ending.
    particles = frozenset() if rows else PARTICLES.get(spelling.language, frozenset())
    decoding = Decoding(_LEAST_FOR_SPAN, _LEAST_FOR_CONCEPT, particles)
    weights = IntentWeights(_KERNEL_WEIGHT, _CONCEPT_WEIGHT, _NGRAM_DOUBT, _OVERALL_DOUBT)
    design = NeuralDesign(
        trainer.encoder.name, spelling, labels, _NGRAM_WEIGHT, _SHARPNESS, decoding, weights
    )
    tagger = NeuralTagger(design, trainer.encoder, head, ngrams)
    if len(labels.intents) < 2:
        return tagger
    kernel = _fit_kernel(tagger, keep_most_trusted(groups))
    usage = count_usage([each.original for each in groups], labels.intents, labels.concepts)
    return dataclasses.replace(tagger, kernel=kernel, usage=usage)


def _fit_kernel(tagger: NeuralTagger, groups: Sequence[Group]) -> Kernel | None:
    """Fit the kernel to the source rows and their translations, each by its trust."""
    sources = list_sources(groups)
    rows = [(row.utterance, row.trust) for each in groups for row in each.rows]
    rows += ((row, 1.0) for row in sources)
    trusts = {(row.text, row.intent): trust for row, trust in rows if row.intent}
    if not trusts:
        return None
    names, texts = tagger.design.labels.intents, [text for text, _ in trusts]
    # In parts, since the words' states are many times the size of what is kept of them.
    parts = (
        texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE)
    )
    vectors = np.vstack([get_firsts(tagger.read(part, keep=True)) for part in parts])
    intents = np.array([names.index(intent) for _, intent in trusts], np.intp)
    weights = np.array([*trusts.values()])
    return Kernel.fit(vectors, intents, weights, len(names), is_ported=bool(sources))


def _list_topic_rows(group: Group, frame: str) -> list[TopicRow]:
    """List the source row and the best translation, which the encoder has most likely read."""
    rows = [TopicRow(group.source.text, group.source.intent, frame)] if group.source else []
    if best := max(group.rows, key=lambda row: (row.is_encoded, row.trust), default=None):
        rows.append(TopicRow(best.text, best.utterance.intent, frame, is_translation=True))
    return rows


class _LightHeads:
    """A head for each translator, which goes on from the source's head on one sample of rows."""

    def __init__(self, trainer: "Trainer", groups: Sequence[Group]) -> None:
        self._trainer = trainer
        translated = sorted((each for each in groups if each.source), key=_hash_source)
        self._sample = [*translated[:_SEARCH_SAMPLE], *(each for each in groups if not each.source)]
        self.train = cache(self._train)
        self.read = cache(lambda texts: self.train(None).read(texts, keep=True))
        self.score = cache(lambda name, texts: self.train(name).score(texts, self.read(texts)))

    def _train(self, name: str | None) -> NeuralTagger:
        own = (each.by([name] if name else []) for each in self._sample)
        groups = [Group(each.source, each.rows[:1]) for each in own if each.source or each.rows]
        head = self._trainer.train_light_head(groups, _SEARCH_EFFORT)
        return _make_tagger(head, self._trainer, groups)


def _hash_source(group: Group) -> int:
    """Give a random order that an edit to one row leaves alone."""
    return zlib.crc32(group.source.text.encode()) if group.source else 0


class _MeanTagger(NamedTuple):
    """Decodes the mean of some light heads' scores. It is never saved."""

    heads: _LightHeads
    names: tuple[str | None, ...]

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        texts = tuple(row.text for row in utterances)
        each = [self.heads.score(name, texts) for name in self.names]
        mean = HeadScores(*(np.mean(arrays, 0) for arrays in zip(*each, strict=True)))
        return self.heads.train(self.names[0]).decode(utterances, self.heads.read(texts), mean)

    def files(self) -> Files:
        return {}
