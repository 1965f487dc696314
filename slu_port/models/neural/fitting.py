"""Training a head on the states of a frozen encoder, on a GPU if PyTorch sees one."""

import io
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from slu_port.core.cache import MODELS, code_fingerprint, fingerprint
from slu_port.core.errors import SettingsError
from slu_port.core.progress import track
from slu_port.core.tokens import Spelling
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Versions
from slu_port.models.neural.encoder import Encoder
from slu_port.models.neural.head import Head
from slu_port.models.neural.inputs import Input, read
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.network import Batch, Network
from slu_port.models.neural.sampling import BATCH_SIZE, Example, Sampler, draws
from slu_port.models.neural.settings import NeuralSettings

_RATE = 0.003
_TABLE_RATE = 0.01
_WARM_UP_SHARE = 0.04
_DRAWS_BY_ROOT = 420
_MAX_EPOCHS = 60
_SCALING_SAMPLE = 1_500


@dataclass(frozen=True, eq=False)
class Trainer:
    """Every head of one corpus starts from the one that learned its source rows."""

    encoder: Encoder
    spelling: Spelling
    labels: Labels
    source: Sequence[Utterance]
    settings: NeuralSettings
    seed: int

    def head(self, data: Sequence[Versions], draw_count: int | None = None) -> Head:
        """The source rows' head, trained further on `data` if that has other rows."""
        network = deepcopy(self._source_network) if self.source else None
        if network is None or any(each.targets for each in data):
            network = self._trained(network, data, draw_count or self.draw_count(len(data)))
        return network.exported()

    def draw_count(self, size: int) -> int:
        """A small corpus needs more passes than a large one, and every one gets a whole pass."""
        if self.settings.epochs is not None:
            return max(1, round(self.settings.epochs * size))
        return max(size, min(round(_DRAWS_BY_ROOT * size**0.5), _MAX_EPOCHS * size))

    @cached_property
    def _source_network(self) -> Network:
        """A port needs it for mending, in each worker of the search, and for the final model."""

        def train() -> bytes:
            data = [Versions(row, ()) for row in self.source]
            weights = self._trained(None, data, self.draw_count(len(data))).state_dict()
            np.savez(file := io.BytesIO(), **{name: w.numpy() for name, w in weights.items()})
            return file.getvalue()

        rows = [(row.text, row.intent, row.spans) for row in self.source]
        settings = self.settings.epochs, self.settings.learning_rate, self.seed
        inputs = self.encoder.key, self.spelling, self.labels, rows, settings
        arrays = np.load(io.BytesIO(MODELS.value(fingerprint(code_fingerprint(), inputs), train)))
        with _seeded(self.seed):
            network = Network(self.labels, (), list(self._read(self.source[:1]).values()))
        network.load_state_dict({name: torch.from_numpy(arrays[name]) for name in arrays})
        return network

    def _trained(self, start: Network | None, data: Sequence[Versions], count: int) -> Network:
        chooser = random.Random(self.seed)
        drawn = draws(data, count, chooser)
        rows = list(dict.fromkeys(row for row, _ in drawn))
        inputs = self._read(rows)
        sampler = Sampler(drawn, inputs, self.labels, self.spelling.language, chooser)
        with _seeded(self.seed):
            network = start or Network(self.labels, rows, list(inputs.values())[:_SCALING_SAMPLE])
            _descend(network, sampler.batches(), count, self.settings.learning_rate or _RATE)
        return network

    def _read(self, rows: Sequence[Utterance]) -> dict[str, Input]:
        texts = list(dict.fromkeys(row.text for row in rows))
        return dict(zip(texts, read(self.encoder, self.spelling, texts, keep=True), strict=True))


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


def _descend(network: Network, batches: Iterator[list[Example]], count: int, rate: float) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device).train()
    tables = [network.transitions, network.affinity]
    layers = [w for w in network.parameters() if all(w is not table for table in tables)]
    groups = [{"params": layers}, {"params": tables, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    done = 0
    for examples in track(batches, "Training the neural model", count // BATCH_SIZE + 1):
        share = min((done + len(examples)) / (_WARM_UP_SHARE * count), 1 - done / count)
        for group, peak in zip(optimiser.param_groups, (rate, _TABLE_RATE), strict=True):
            group["lr"] = peak * share
        loss = network.loss(_batch(examples, device))
        if not loss.isfinite():
            raise SettingsError("training diverged; set a lower neural learning_rate")
        (loss / BATCH_SIZE).backward()
        optimiser.step()
        optimiser.zero_grad()
        done += len(examples)
    network.cpu().eval()


def _batch(examples: Sequence[Example], device: torch.device) -> Batch:
    segments, sentences, intents, tags = zip(*examples, strict=True)
    words = np.concatenate([segment for own in segments for segment in own])
    arrays = words.reshape(len(tags), len(tags[0]), -1), sentences, intents, tags
    return Batch(*(torch.from_numpy(np.asarray(array)).to(device) for array in arrays))
