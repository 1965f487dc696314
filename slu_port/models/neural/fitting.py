"""Fine-tuning, from rows to the files of a `NeuralTagger`."""

import logging
import math
import random
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import torch

from slu_port.core.errors import SettingsError
from slu_port.core.manifest import Files
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.models.neural.batches import BATCH_SIZE, Batch, Example, batches
from slu_port.models.neural.export import export_encoder
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.network import TrainableHead, freeze_lower_layers
from slu_port.models.neural.pretrained import open_pretrained
from slu_port.models.neural.sampling import Sampler
from slu_port.models.neural.settings import NeuralSettings

_log = logging.getLogger(__name__)

# Under Adam a layer's output moves in proportion to its width, so rates are divided by it.
_ENCODER_RATE_BY_WIDTH = 0.075
_INTENT_RATE_BY_WIDTH = 0.6
_TAG_RATE_BY_WIDTH = 0.3
_TABLE_RATE = 0.01
_WARM_UP_SHARE = 0.08


def fine_tune(
    rows: Sequence[Utterance], source: Sequence[Utterance], settings: NeuralSettings, seed: int
) -> Files:
    """Train on a GPU if PyTorch sees one, and export for the CPU either way."""
    labels, sampler = Labels.of([*rows, *source]), Sampler(rows, source, seed)
    encoder, tokenizer = pretrained = open_pretrained(settings.encoder)
    freeze_lower_layers(encoder, settings.frozen_share)
    head = TrainableHead(encoder.config.hidden_size, labels, [*rows, *source])
    draw_count = sampler.draw_count(len(labels.intents) + len(labels.concepts), settings.epochs)
    passes = [
        [Example.of(row, tokenizer, labels) for row in drawn]
        for drawn in sampler.passes(draw_count)
    ]
    step_count = sum(math.ceil(len(examples) / BATCH_SIZE) for examples in passes)
    _log.info("Fine-tuning %s for %s steps", settings.encoder, f"{step_count:,}")
    chooser = random.Random(seed)
    steps = (batch for examples in passes for batch in batches(examples, chooser))
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        _descend(encoder, head, steps, step_count, settings)
    labels_file = {"labels.json": msgspec.json.encode(labels)}
    return {**export_encoder(pretrained), **head.exported().files(), **labels_file}


def _descend(
    encoder: Any,
    head: TrainableHead,
    steps: Iterable[Batch],
    step_count: int,
    settings: NeuralSettings,
) -> None:
    """The encoder stays in evaluation mode: in so few passes its dropout only costs time."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.nn.ModuleList([encoder, head]).to(device)
    weights = [weight for weight in encoder.parameters() if weight.requires_grad]
    optimiser = _optimiser(weights, head, settings.learning_rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: _rate_share(n, step_count))
    for batch in track((batch.to(device) for batch in steps), "Fine-tuning", step_count):
        states = encoder(input_ids=batch.ids, attention_mask=batch.piece_mask).last_hidden_state
        (head.loss(states, batch) / BATCH_SIZE).backward()
        if not torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True).isfinite():
            raise SettingsError("fine-tuning diverged; set a lower neural learning_rate")
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()


def _optimiser(
    weights: list[torch.Tensor], head: TrainableHead, encoder_rate: float | None
) -> torch.optim.Optimizer:
    width = len(head.intent_weights)
    groups = [
        {"params": weights, "lr": encoder_rate or _ENCODER_RATE_BY_WIDTH / width},
        {"params": [head.intent_weights], "lr": _INTENT_RATE_BY_WIDTH / width},
        {"params": [head.part_weights], "lr": _TAG_RATE_BY_WIDTH / width},
        {"params": [head.transitions, head.affinity, head.part_continuation], "lr": _TABLE_RATE},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _rate_share(step: int, step_count: int) -> float:
    """Up in a straight line, then down to nothing, which averages the last steps' noise away."""
    rising = (step + 1) / (_WARM_UP_SHARE * step_count)
    return min(1.0, rising, (1 - step / step_count) / (1 - _WARM_UP_SHARE))
