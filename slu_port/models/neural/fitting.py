"""Training a head on the states of a frozen encoder, on a GPU if PyTorch sees one."""

import io
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from slu_port.core.cache import MODELS, code_fingerprint, fingerprint
from slu_port.core.errors import SettingsError
from slu_port.core.progress import track
from slu_port.core.rows import Group
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.neural.encoder import Encoder
from slu_port.models.neural.head import Head
from slu_port.models.neural.inputs import read
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.network import Blend, SentenceNetwork, WordNetwork
from slu_port.models.neural.sampling import BATCH_SIZE, Batch, Sampler, draws
from slu_port.models.neural.settings import NeuralSettings

_RATE = 0.003
_TABLE_RATE = 0.01
_WARM_UP_SHARE = 0.04
_DRAWS_BY_ROOT = 420
_FRESH_DRAWS = 15_000
"""What a network that starts from nothing needs, however small the corpus."""
_MAX_EPOCHS = 60
_SENTENCE_PASSES = 4
"""How many times as many rows the sentence network sees, since each costs it so little."""
_SENTENCE_BATCH_SIZE = 256
_SOURCE_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Trainer:
    """Every head of one corpus goes on from the one that learned its source rows."""

    encoder: Encoder
    spelling: Spelling
    labels: Labels
    source: Sequence[Utterance]
    settings: NeuralSettings
    seed: int

    def head(self, data: Sequence[Group]) -> Head:
        """For the source rows, and whatever `data` has in the target language."""
        if not any(each.rows for each in data):
            return self._source_blend.exported()
        sampler = self._sampler(data, 1.0)
        with _seeded(self.seed):
            sentences = self._sentence_network(sampler)
            if not self.source:
                return Blend({self._word_network(sampler): 1.0}, sentences).exported()
            source = self._source_blend.shares
            shares = {network: _SOURCE_WEIGHT * share for network, share in source.items()}
            return Blend(
                {self._adapted(sampler): 1 - _SOURCE_WEIGHT, **shares}, sentences
            ).exported()

    def light_head(self, data: Sequence[Group], effort: float) -> Head:
        """One network, after this share of the usual training. It serves to compare data."""
        if not any(each.rows for each in data):
            return Blend({self._start: 1.0}).exported()
        with _seeded(self.seed):
            return Blend({self._adapted(self._sampler(data, effort)): 1.0}).exported()

    @property
    def _start(self) -> WordNetwork:
        return next(iter(self._source_blend.shares))

    @cached_property
    def _source_blend(self) -> Blend:
        """A port needs it for mending, for the search and for the final model."""

        def train() -> bytes:
            sampler = self._sampler([Group(row, ()) for row in self.source], 1.0)
            # The second meets the words in any order, as the target language may put them.
            plain, shuffled = (self._word_network(sampler, shuffled=flag) for flag in (False, True))
            blend = Blend({plain: 0.5, shuffled: 0.5}, self._sentence_network(sampler))
            np.savez(file := io.BytesIO(), **{k: w.numpy() for k, w in blend.state_dict().items()})
            return file.getvalue()

        rows = [(row.text, row.intent, row.spans) for row in self.source]
        settings = self.settings.epochs, self.settings.learning_rate, self.seed
        key = fingerprint(
            code_fingerprint(), self.encoder.key, self.spelling, self.labels, rows, settings
        )
        with _seeded(self.seed):
            arrays = np.load(io.BytesIO(MODELS.value(key, train)))
            sample = read(self.encoder, self.spelling, [self.source[0].text], keep=True)
            shares = {WordNetwork(self.labels, (), sample): 0.5 for _ in range(2)}
            blend = Blend(shares, SentenceNetwork(self.labels, sample))
        blend.load_state_dict({name: torch.from_numpy(arrays[name]) for name in arrays})
        return blend

    def _sampler(self, data: Sequence[Group], effort: float) -> Sampler:
        """A small corpus needs more passes than a large one, and every one gets a whole pass."""
        size, chooser = len(data), random.Random(self.seed)
        goes_on = self.source and any(each.rows for each in data)
        wanted = max(_DRAWS_BY_ROOT * size**0.5, 0 if goes_on else _FRESH_DRAWS)
        usual = max(size, min(wanted, _MAX_EPOCHS * size))
        count = effort * (self.settings.epochs * size if self.settings.epochs else usual)
        drawn = draws(data, math.ceil(count), chooser)
        texts = list(dict.fromkeys(row.text for row in drawn))
        inputs = dict(zip(texts, read(self.encoder, self.spelling, texts, keep=True), strict=True))
        return Sampler(drawn, inputs, self.labels, self.spelling.language, chooser)

    def _word_network(self, sampler: Sampler, *, shuffled: bool = False) -> WordNetwork:
        network = WordNetwork(self.labels, sampler.rows, sampler.sample())
        self._descend(network, sampler.batches(shuffled=shuffled), sampler.count, BATCH_SIZE)
        return network

    def _adapted(self, sampler: Sampler) -> WordNetwork:
        network = deepcopy(self._start)
        self._descend(network, sampler.batches(shuffled=False), sampler.count, BATCH_SIZE)
        return network

    def _sentence_network(self, sampler: Sampler) -> SentenceNetwork:
        network, count = (
            SentenceNetwork(self.labels, sampler.sample()),
            _SENTENCE_PASSES * sampler.count,
        )
        if len(self.labels.intents) > 1:
            batches = sampler.sentence_batches(count, _SENTENCE_BATCH_SIZE)
            self._descend(network, batches, count, _SENTENCE_BATCH_SIZE)
        return network

    def _descend(
        self,
        network: WordNetwork | SentenceNetwork,
        batches: Iterable[Batch],
        count: int,
        size: int,
    ) -> None:
        """The rate rises, then falls to nothing over `count` rows, which averages noise away."""
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        network.to(device).train()
        # The CRF's tables are the only weights that belong to no layer.
        tables = list(network.parameters(recurse=False))
        layers = [weight for layer in network.children() for weight in layer.parameters()]
        groups = [{"params": layers}, {"params": tables, "weight_decay": 0}]
        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        peaks, done = (self.settings.learning_rate or _RATE, _TABLE_RATE), 0
        for batch in track(batches, "Training the neural model", math.ceil(count / size)):
            share = min((done + len(batch.intents)) / (_WARM_UP_SHARE * count), 1 - done / count)
            for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                group["lr"] = peak * share
            loss = network.loss(*(torch.from_numpy(array).to(device) for array in batch))
            if not loss.isfinite():
                raise SettingsError("training diverged; set a lower neural learning_rate")
            (loss / size).backward()
            optimiser.step()
            optimiser.zero_grad()
            done += len(batch.intents)
        network.cpu().eval()


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """On one thread: steps this small gain little from more, and lose much on a busy machine."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
