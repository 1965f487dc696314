"""Training a head on the states of a frozen encoder, on a GPU if PyTorch sees one."""

import io
import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from slu_port.core.bio import chunks_of_spans
from slu_port.core.cache import MODELS, code_fingerprint, fingerprint
from slu_port.core.errors import SettingsError
from slu_port.core.progress import track
from slu_port.core.rows import Group
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling, is_unspaced
from slu_port.lang.words import UNSPACED_LANGUAGES
from slu_port.models.neural import NeuralSettings
from slu_port.models.neural.encoder import Encoder
from slu_port.models.neural.network import UNKNOWN_INTENT, Blend, WordNetwork
from slu_port.models.neural.runtime import EncoderDesign
from slu_port.models.neural.tagger import Head, Input, read_inputs
from slu_port.models.neural.tags import TagSet

_RATE = 0.003
_TABLE_RATE = 0.01
_WARM_UP_SHARE = 0.04
_DRAWS_BY_ROOT = 420
_FRESH_DRAWS = 40_000
"""What a network that starts from nothing needs, however small the corpus."""
_MAX_EPOCHS = 60
_SOURCE_WEIGHT = 0.3
_BATCH_SIZE = 48
_SOURCE_SHARE = 0.4
_SHUFFLED_SHARE = 0.6
_STRETCHED_SHARE = 0.3
_STRETCHES = (1, 1, 2, 2, 3)
_DRAWS_AT_ONCE = 6_000
_SAMPLE_SIZE = 1_500


def _draw_rows(groups: Sequence[Group], count: int, chooser: random.Random) -> list[Utterance]:
    """Draw shuffled passes with one row of each utterance, so more translators cost no time."""

    def draw(each: Group) -> Utterance:
        if each.source and (not each.rows or chooser.random() < _SOURCE_SHARE):
            return each.source
        return chooser.choice(each.rows).utterance

    sizes = (min(left, len(groups)) for left in range(count, 0, -len(groups)))
    return [draw(each) for size in sizes for each in chooser.sample(groups, size)]


class _Batch(NamedTuple):
    """Rows of one length."""

    sentences: NDArray[np.float16]
    intents: NDArray[np.int64]
    words: NDArray[np.int16]
    tags: NDArray[np.int64]


class _Example(NamedTuple):
    input: Input
    intent: int
    places: list[int]
    """Which of the input's tokens are shown, in which order."""
    tags: list[int]


class _Sampler:
    """Makes batches of drawn rows. It varies them by moving their states, with no more reading."""

    def __init__(
        self,
        drawn: Sequence[Utterance],
        inputs: Mapping[str, Input],
        labels: TagSet,
        language: str,
        chooser: random.Random,
    ) -> None:
        self.count, self.rows = len(drawn), list(dict.fromkeys(drawn))
        self._examples = {row: _make_example(row, inputs[row.text], labels) for row in self.rows}
        self._drawn = [self._examples[row] for row in drawn]
        self._stretches, self._chooser = language in UNSPACED_LANGUAGES, chooser

    def sample(self) -> list[Input]:
        """Give enough inputs to tell the mean and spread of their states."""
        return [example.input for example in self._drawn[:_SAMPLE_SIZE]]

    def make_batches(self, *, shuffled: bool) -> Iterator[_Batch]:
        """Make batches in random order, each of rows of one length, so there is no padding."""
        for start in range(0, self.count, _DRAWS_AT_ONCE):
            by_length = defaultdict[int, list[_Example]](list)
            for example in self._drawn[start : start + _DRAWS_AT_ONCE]:
                varied = self._vary(example, shuffled)
                by_length[len(varied.tags)].append(varied)
            batches = [
                alike[first::count]
                for alike in by_length.values()
                for count in [math.ceil(len(alike) / _BATCH_SIZE)]
                for first in range(count)
            ]
            for batch in self._chooser.sample(batches, len(batches)):
                yield _Batch(
                    np.array([each.input.sentence for each in batch]),
                    np.array([each.intent for each in batch], np.int64),
                    np.array([each.input.words[each.places] for each in batch]),
                    np.array([each.tags for each in batch], np.int64),
                )

    def _vary(self, example: _Example, shuffled: bool) -> _Example:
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


def _make_example(row: Utterance, given: Input, labels: TagSet) -> _Example:
    """Make a row's example. One that is longer than the encoder's window gives its beginning."""
    tokens = given.tokens[: EncoderDesign().window]
    tags = labels.number_tags(chunks_of_spans(tokens, row.spans), len(tokens))
    intent = UNKNOWN_INTENT if row.intent is None else labels.intents.index(row.intent)
    return _Example(given, intent, list(range(len(tokens))), tags)


@dataclass(frozen=True, eq=False)
class Trainer:
    """Trains the heads of one corpus. Each goes on from the one that learned its source rows."""

    encoder: Encoder
    spelling: Spelling
    labels: TagSet
    source: Sequence[Utterance]
    settings: NeuralSettings
    seed: int

    def train_head(self, groups: Sequence[Group]) -> Head:
        """Train on the source rows, and on whatever `groups` have in the new language."""
        if not any(each.rows for each in groups):
            return self._source_blend.export()
        sampler = self._make_sampler(groups, 1.0)
        with _seeding(self.seed):
            if not self.source:
                return Blend({self._train_word_network(sampler): 1.0}).export()
            source = self._source_blend.shares
            shares = {network: _SOURCE_WEIGHT * share for network, share in source.items()}
            return Blend({self._adapt(sampler): 1 - _SOURCE_WEIGHT, **shares}).export()

    def train_light_head(self, groups: Sequence[Group], effort: float) -> Head:
        """Train one network for this share of the usual time, which is enough to compare data."""
        if not any(each.rows for each in groups):
            return Blend({self._start: 1.0}).export()
        with _seeding(self.seed):
            return Blend({self._adapt(self._make_sampler(groups, effort)): 1.0}).export()

    @property
    def _start(self) -> WordNetwork:
        return next(iter(self._source_blend.shares))

    @cached_property
    def _source_blend(self) -> Blend:
        """The head of the source rows. It is cached, since three stages of a port need it."""

        def train() -> bytes:
            sampler = self._make_sampler([Group(row, ()) for row in self.source], 1.0)
            # The second meets the words in any order, as the target language may put them.
            plain, shuffled = (
                self._train_word_network(sampler, shuffled=flag) for flag in (False, True)
            )
            blend = Blend({plain: 0.5, shuffled: 0.5})
            np.savez(file := io.BytesIO(), **{k: w.numpy() for k, w in blend.state_dict().items()})
            return file.getvalue()

        rows = [(row.text, row.intent, row.spans) for row in self.source]
        settings = self.settings.epochs, self.settings.learning_rate, self.seed
        key = fingerprint(
            code_fingerprint(), self.encoder.key, self.spelling, self.labels, rows, settings
        )
        with _seeding(self.seed):
            arrays = np.load(io.BytesIO(MODELS.value(key, train)))
            sample = read_inputs(self.encoder, self.spelling, [self.source[0].text], keep=True)
            shares = {WordNetwork(self.labels, (), sample): 0.5 for _ in range(2)}
            blend = Blend(shares)
        blend.load_state_dict({name: torch.from_numpy(arrays[name]) for name in arrays})
        return blend

    def _make_sampler(self, groups: Sequence[Group], effort: float) -> _Sampler:
        """Draw the rows. A small corpus needs more passes than a large one, and each gets one."""
        size, chooser = len(groups), random.Random(self.seed)
        goes_on = self.source and any(each.rows for each in groups)
        wanted = max(_DRAWS_BY_ROOT * size**0.5, 0 if goes_on else _FRESH_DRAWS)
        usual = max(size, min(wanted, _MAX_EPOCHS * size))
        count = effort * (self.settings.epochs * size if self.settings.epochs else usual)
        drawn = _draw_rows(groups, math.ceil(count), chooser)
        texts = list(dict.fromkeys(row.text for row in drawn))
        inputs = dict(
            zip(texts, read_inputs(self.encoder, self.spelling, texts, keep=True), strict=True)
        )
        return _Sampler(drawn, inputs, self.labels, self.spelling.language, chooser)

    def _train_word_network(self, sampler: _Sampler, *, shuffled: bool = False) -> WordNetwork:
        network = WordNetwork(self.labels, sampler.rows, sampler.sample())
        self._descend(network, sampler.make_batches(shuffled=shuffled), sampler.count)
        return network

    def _adapt(self, sampler: _Sampler) -> WordNetwork:
        network = deepcopy(self._start)
        self._descend(network, sampler.make_batches(shuffled=False), sampler.count)
        return network

    def _descend(self, network: WordNetwork, batches: Iterable[_Batch], count: int) -> None:
        """Train a network. The rate rises, then falls to nothing, which averages noise away."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        network.to(device).train()
        # The CRF's tables are the only weights that belong to no layer.
        tables = list(network.parameters(recurse=False))
        layers = [weight for layer in network.children() for weight in layer.parameters()]
        groups = [{"params": layers}, {"params": tables, "weight_decay": 0}]
        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        peaks, done = (self.settings.learning_rate or _RATE, _TABLE_RATE), 0
        for batch in track(batches, "Training the neural model", math.ceil(count / _BATCH_SIZE)):
            share = min((done + len(batch.intents)) / (_WARM_UP_SHARE * count), 1 - done / count)
            for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                group["lr"] = peak * share
            loss = network.loss(*(torch.from_numpy(array).to(device) for array in batch))
            if not loss.isfinite():
                raise SettingsError("training diverged; set a lower neural learning_rate")
            (loss / _BATCH_SIZE).backward()
            optimiser.step()
            optimiser.zero_grad()
            done += len(batch.intents)
        network.cpu().eval()


@contextmanager
def _seeding(seed: int) -> Iterator[None]:
    """Seed PyTorch, and keep it to one thread. More gain little, and lose on a busy machine."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
