"""A light head for each translator, so that every subset of them can be tried in moments."""

import zlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from slu_port.core.manifest import Files
from slu_port.core.rows import Group
from slu_port.core.utterance import Utterance
from slu_port.models.neural.fitting import Trainer
from slu_port.models.neural.head import Scores
from slu_port.models.neural.tagger import NeuralTagger

_SAMPLE = 1_200
_EFFORT = 0.3

Texts = tuple[str, ...]


class Subsets:
    """Each translator's head goes on from the source rows' head, on the same sample of rows."""

    def __init__(self, trainer: Trainer, data: Sequence[Group]) -> None:
        self._trainer = trainer
        translated = sorted((each for each in data if each.source), key=_shuffled)
        self._sample = [*translated[:_SAMPLE], *(each for each in data if not each.source)]
        self.member = cache(self._member)
        self.inputs = cache(lambda texts: self.member(None).read(texts, keep=True))
        self.scores = cache(lambda name, texts: self.member(name).scores(texts, self.inputs(texts)))

    def __call__(self, names: tuple[str, ...]) -> "MeanTagger":
        return MeanTagger(self, names or (None,))

    def _member(self, name: str | None) -> NeuralTagger:
        own = (_best(each.by([name] if name else [])) for each in self._sample)
        data = [each for each in own if each.source or each.rows]
        return NeuralTagger.around(self._trainer.light_head(data, _EFFORT), self._trainer, data)


class MeanTagger(NamedTuple):
    """Decodes the mean of some heads' scores."""

    subsets: Subsets
    names: tuple[str | None, ...]

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with the intents, the spans and their probabilities."""
        texts = tuple(row.text for row in utterances)
        each = [self.subsets.scores(name, texts) for name in self.names]
        mean = Scores(*(np.mean(arrays, 0) for arrays in zip(*each, strict=True)))
        first = self.subsets.member(self.names[0])
        return first.decoded(utterances, self.subsets.inputs(texts), mean)

    def files(self) -> Files:
        """It is never saved."""
        return {}


def _shuffled(each: Group) -> int:
    """An order that an edit to one row leaves alone."""
    return zlib.crc32(each.source.text.encode()) if each.source else 0


def _best(each: Group) -> Group:
    return Group(each.source, each.rows[:1])
