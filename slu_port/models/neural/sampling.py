"""Which versions the encoder reads, and the order and form in which the head meets them."""

import math
import random
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.core.bio import chunks_of_spans
from slu_port.core.rows import Group, Row
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import is_unspaced
from slu_port.lang.words import UNSPACED_LANGUAGES
from slu_port.models.neural.inputs import Input
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.runtime import EncoderDesign

NO_INTENT = -1
BATCH_SIZE = 48

_TEXTS_READ = 12_000
_MAX_TEXTS_EACH = 2
_SOURCE_SHARE = 0.4
_SHUFFLED_SHARE = 0.6
_STRETCHED_SHARE = 0.3
_STRETCHES = (1, 1, 2, 2, 3)
_DRAWS_AT_ONCE = 6_000
_SAMPLE_SIZE = 1_500


def worth_reading(data: Sequence[Group]) -> list[Group]:
    """Each utterance with its few most trusted texts, since reading takes most of a port's time.

    An utterance's choice does not depend on the others, so a rerun finds its states in the cache.
    """
    translated = {each.source.text for each in data if each.source and each.rows}
    count = min(max(1, _TEXTS_READ // max(1, len(translated) or len(data))), _MAX_TEXTS_EACH)

    def rank(version: Row) -> tuple[bool, float, int]:
        shuffled = zlib.crc32(f"{version.author} {version.text}".encode())
        return not version.is_encoded, -version.trust, shuffled

    def thinned(each: Group) -> Group:
        texts = list(dict.fromkeys(v.text for v in sorted(each.rows, key=rank)))[:count]
        return Group(each.source, tuple(v for v in each.rows if v.text in texts))

    return list(map(thinned, data))


def draws(data: Sequence[Group], count: int, chooser: random.Random) -> list[Utterance]:
    """Shuffled passes that give one version of each utterance, so translators cost no time."""

    def draw(each: Group) -> Utterance:
        if each.source and (not each.rows or chooser.random() < _SOURCE_SHARE):
            return each.source
        return chooser.choice(each.rows).utterance

    sizes = (min(left, len(data)) for left in range(count, 0, -len(data)))
    return [draw(each) for size in sizes for each in chooser.sample(data, size)]


class Batch(NamedTuple):
    """Rows of one length, or only their sentence vectors."""

    sentences: NDArray[np.float16]
    intents: NDArray[np.int64]
    words: NDArray[np.int16] = np.zeros(0, np.int16)
    tags: NDArray[np.int64] = np.zeros(0, np.int64)


class _Example(NamedTuple):
    input: Input
    intent: int
    places: list[int]
    """Which of the input's tokens are shown, in which order."""
    tags: list[int]


class Sampler:
    """Varies rows by moving their states about, which takes no further reading."""

    def __init__(
        self,
        drawn: Sequence[Utterance],
        inputs: Mapping[str, Input],
        labels: Labels,
        language: str,
        chooser: random.Random,
    ) -> None:
        self.count, self.rows = len(drawn), list(dict.fromkeys(drawn))
        self._examples = {row: _example(row, inputs[row.text], labels) for row in self.rows}
        self._drawn = [self._examples[row] for row in drawn]
        self._stretches, self._chooser = language in UNSPACED_LANGUAGES, chooser

    def sample(self) -> list[Input]:
        """Enough inputs to tell the mean and spread of their states."""
        return [example.input for example in self._drawn[:_SAMPLE_SIZE]]

    def batches(self, *, shuffled: bool) -> Iterator[Batch]:
        """Rows of one length together, so there is no padding, in random order."""
        for start in range(0, self.count, _DRAWS_AT_ONCE):
            by_length = defaultdict[int, list[_Example]](list)
            for example in self._drawn[start : start + _DRAWS_AT_ONCE]:
                varied = self._varied(example, shuffled)
                by_length[len(varied.tags)].append(varied)
            batches = [
                alike[first::count]
                for alike in by_length.values()
                for count in [math.ceil(len(alike) / BATCH_SIZE)]
                for first in range(count)
            ]
            for batch in self._chooser.sample(batches, len(batches)):
                words = np.array([each.input.words[each.places] for each in batch])
                tags = np.array([each.tags for each in batch], np.int64)
                yield _sentences(batch)._replace(words=words, tags=tags)

    def sentence_batches(self, count: int, size: int) -> Iterator[Batch]:
        """About `count` rows' sentence vectors and intents."""
        for _ in range(0, count, size):
            yield _sentences(self._chooser.choices(self._drawn, k=size))

    def _varied(self, example: _Example, shuffled: bool) -> _Example:
        chooser = self._chooser
        shuffles = shuffled and chooser.random() < _SHUFFLED_SHARE
        stretches = self._stretches and chooser.random() < _STRETCHED_SHARE
        if not (shuffles or stretches):
            return example
        starts = [place for place, tag in enumerate(example.tags) if tag % 2 or not tag]
        segments = [list(range(*ends)) for ends in pairwise([*starts, len(example.tags)])]
        if shuffles:
            segments = [each[:: chooser.choice((1, -1))] for each in segments]
            chooser.shuffle(segments)
        # In an unspaced script a word is several tokens, with much the same states.
        if stretches and not any(is_unspaced(token.word[0]) for token in example.input.tokens):
            segments = [
                [place for place in each for _ in range(chooser.choice(_STRETCHES))]
                for each in segments
            ]
        tags = [
            tag + (tag > 0 and step > 0)
            for each in segments
            for tag in [example.tags[min(each)]]
            for step in range(len(each))
        ]
        return example._replace(places=[place for each in segments for place in each], tags=tags)


def _example(row: Utterance, given: Input, labels: Labels) -> _Example:
    """A row that is longer than the encoder's window gives its beginning."""
    tokens = given.tokens[: EncoderDesign().window]
    tags = labels.tags(chunks_of_spans(tokens, row.spans), len(tokens))
    intent = NO_INTENT if row.intent is None else labels.intents.index(row.intent)
    return _Example(given, intent, list(range(len(tokens))), tags)


def _sentences(examples: Sequence[_Example]) -> Batch:
    intents = np.array([each.intent for each in examples], np.int64)
    return Batch(np.array([each.input.sentence for each in examples]), intents)
