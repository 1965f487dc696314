"""Which versions the encoder reads, and the order and form in which the head meets them."""

import math
import random
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.core.bio import chunks_of_spans
from slu_port.core.tokens import is_unspaced
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, Versions
from slu_port.models.neural.inputs import Input
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.languages import UNSPACED, VERB_FINAL

NO_INTENT = -1
BATCH_SIZE = 48

_TEXTS_READ = 24_000
_MAX_TEXTS_EACH = 3
_SOURCE_SHARE = 0.4
_SHUFFLED_SHARE = 0.5
_STRETCHED_SHARE = 0.3
_DRAWS_AT_ONCE = 6_000
_MAX_TOKENS = 256


def worth_reading(data: Sequence[Versions]) -> list[Versions]:
    """Each utterance with its few most trusted texts, since reading takes most of a port's time.

    An utterance's choice does not depend on the others, so a rerun finds its states in the cache.
    """
    translated = {each.source.text for each in data if each.source and each.targets}
    count = min(max(1, _TEXTS_READ // max(1, len(translated) or len(data))), _MAX_TEXTS_EACH)

    def rank(version: Version) -> tuple[float, int]:
        return -version.trust, zlib.crc32(f"{version.translator} {version.row.text}".encode())

    def thinned(each: Versions) -> Versions:
        texts = list(dict.fromkeys(v.row.text for v in sorted(each.targets, key=rank)))[:count]
        return Versions(each.source, tuple(v for v in each.targets if v.row.text in texts))

    return list(map(thinned, data))


class Draw(NamedTuple):
    """One showing of a row."""

    row: Utterance
    is_source: bool


def draws(data: Sequence[Versions], count: int, chooser: random.Random) -> list[Draw]:
    """Shuffled passes that give one version of each utterance, so translators cost no time."""

    def draw(each: Versions) -> Draw:
        if each.source and (not each.targets or chooser.random() < _SOURCE_SHARE):
            return Draw(each.source, True)
        return Draw(chooser.choice(each.targets).row, False)

    sizes = (min(left, len(data)) for left in range(count, 0, -len(data)))
    return [draw(each) for size in sizes for each in chooser.sample(data, size)]


class _Segment(NamedTuple):
    """The states of one concept's tokens, or of one token outside any, with their first tag."""

    words: NDArray[np.int16]
    tag: int


class Example(NamedTuple):
    """One draw, as numbers."""

    words: list[NDArray[np.int16]]
    """To be joined."""
    sentence: NDArray[np.float16]
    intent: int
    tags: list[int]


class Sampler:
    """Varies rows by moving their states about, which takes no further reading."""

    def __init__(
        self,
        drawn: Sequence[Draw],
        inputs: Mapping[str, Input],
        labels: Labels,
        language: str,
        chooser: random.Random,
    ) -> None:
        self._drawn, self._inputs, self._labels = drawn, inputs, labels
        self._language, self._chooser = language, chooser
        self._segments = {row: self._segmented(row) for row in dict.fromkeys(r for r, _ in drawn)}

    def batches(self) -> Iterator[list[Example]]:
        """Examples of one length together, so there is no padding, in random order."""
        for start in range(0, len(self._drawn), _DRAWS_AT_ONCE):
            by_length = defaultdict[int, list[Example]](list)
            for example in map(self._example, self._drawn[start : start + _DRAWS_AT_ONCE]):
                by_length[len(example.tags)].append(example)
            batches = [
                alike[first::count]
                for alike in by_length.values()
                for count in [math.ceil(len(alike) / BATCH_SIZE)]
                for first in range(count)
            ]
            yield from self._chooser.sample(batches, len(batches))

    def _example(self, draw: Draw) -> Example:
        row, chance = draw.row, self._chooser.random
        segments = self._segments[row]
        if draw.is_source and self._language in VERB_FINAL and chance() < _SHUFFLED_SHARE:
            segments = list(map(self._perhaps_reversed, segments))
            self._chooser.shuffle(segments)
        if draw.is_source and self._language in UNSPACED and chance() < _STRETCHED_SHARE:
            segments = segments if is_unspaced(row.text[-1]) else self._stretched(segments)
        tags = [
            tag + (tag > 0 and place > 0) for words, tag in segments for place in range(len(words))
        ]
        intent = NO_INTENT if row.intent is None else self._labels.intents.index(row.intent)
        return Example([s.words for s in segments], self._inputs[row.text].sentence, intent, tags)

    def _perhaps_reversed(self, segment: _Segment) -> _Segment:
        return _Segment(segment.words[:: self._chooser.choice((1, -1))], segment.tag)

    def _stretched(self, segments: Sequence[_Segment]) -> list[_Segment]:
        """In an unspaced script a word is several tokens, with much the same states."""
        return [
            _Segment(words.repeat(self._chooser.choices((1, 1, 2, 2, 3), k=len(words)), 0), tag)
            for words, tag in segments
        ]

    def _segmented(self, row: Utterance) -> list[_Segment]:
        tokens, words, _ = self._inputs[row.text]
        tokens, segments, done = tokens[:_MAX_TOKENS], [], 0
        for first, stop, label in chunks_of_spans(tokens, row.spans):
            segments += [_Segment(words[place : place + 1], 0) for place in range(done, first)]
            segments.append(_Segment(words[first:stop], 2 * self._labels.concepts.index(label) + 1))
            done = stop
        return segments + [_Segment(words[p : p + 1], 0) for p in range(done, len(tokens))]
