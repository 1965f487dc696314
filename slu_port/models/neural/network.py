"""The network in training: an encoder, an intent layer, and a CRF that is told the intent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from slu_port.core.utterance import Utterance
from slu_port.models.neural.batches import NO_INTENT, Batch
from slu_port.models.neural.head import Head
from slu_port.models.neural.labels import Labels

_INTENT_SMOOTHING = 0.1
_INTENT_WEIGHT = 2.0  # one decision, against a tag for each token
_DROPOUT = 0.1
# An intent that has a concept in this share of its rows does not count against that concept.
_USUAL_SHARE = 0.05


class TrainableHead(nn.Module):
    """What `Head` holds, in a form that learns quickly from few examples."""

    def __init__(self, width: int, labels: Labels, rows: Sequence[Utterance]) -> None:
        super().__init__()
        self.labels = labels
        self.parts = nn.Buffer(_tag_parts(labels))
        self.allowed = nn.Buffer(torch.from_numpy(labels.allowed_transitions()))
        self.intent_weights = nn.Parameter(torch.zeros(width, len(labels.intents)))
        self.part_weights = nn.Parameter(torch.zeros(width, len(self.parts)))
        self.part_continuation = nn.Parameter(torch.zeros(len(self.parts)))
        self.transitions = nn.Parameter(torch.zeros(labels.tag_count, labels.tag_count))
        self.affinity = nn.Parameter(_counted_affinity(labels, rows))

    def loss(self, states: Tensor, batch: Batch) -> Tensor:
        """The negative log-likelihood of intents and tags, summed over the batch."""
        states = functional.layer_norm(states, states.shape[-1:])
        sentences = (states * batch.piece_mask[..., None]).sum(1) / batch.piece_mask.sum(1, True)
        intent_scores = functional.dropout(sentences, _DROPOUT) @ self.intent_weights
        intent_loss = functional.cross_entropy(
            intent_scores,
            batch.intents,
            ignore_index=NO_INTENT,
            reduction="sum",
            label_smoothing=_INTENT_SMOOTHING,
        )
        intents = torch.where(batch.intents == NO_INTENT, intent_scores.argmax(1), batch.intents)
        part_scores = functional.dropout(_by_token(states, batch), _DROPOUT) @ self.part_weights
        part_scores = part_scores + batch.continuations[..., None] * self.part_continuation
        emissions = part_scores @ self.parts + self.affinity[intents, None]
        return _INTENT_WEIGHT * intent_loss + self._crf_loss(emissions, batch.tags, batch.stops > 0)

    def _crf_loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        previous = functional.pad(tags, (1, 0))[:, :-1]
        steps = emissions.gather(2, tags[..., None])[..., 0] + self.transitions[previous, tags]
        # Doubles, because the forward pass multiplies probabilities instead of adding their logs.
        factors = (self.transitions.exp() * self.allowed).double()
        forward = functional.one_hot(previous[:, 0], len(factors)).double()
        totals = []
        for emission in emissions.double().exp().unbind(1):
            forward = forward @ factors * emission
            totals.append(forward.sum(1))
            forward = forward / totals[-1][:, None]
        return ((torch.stack(totals, 1).log() - steps) * mask).sum()

    def exported(self) -> Head:
        """The same scores from plain arrays."""
        arrays = (
            self.intent_weights,
            self.part_weights @ self.parts,
            self.part_continuation @ self.parts,
            self.affinity,
            self.transitions.exp() * self.allowed,
        )
        return Head(*(array.detach().cpu().double().numpy() for array in arrays))


def freeze_lower_layers(encoder: Any, share: float) -> None:
    """Fixed lower layers keep the languages aligned, and need no backward pass."""
    depth = encoder.config.num_hidden_layers
    encoder.get_input_embeddings().requires_grad_(False)
    for name, module in encoder.named_modules():
        if name.endswith("embeddings"):
            module.requires_grad_(False)
        elif isinstance(module, nn.ModuleList) and len(module) == depth:
            module[: int(depth * share)].requires_grad_(False)


def _by_token(states: Tensor, batch: Batch) -> Tensor:
    positions = torch.arange(states.shape[1], device=states.device)
    own = (batch.firsts[..., None] <= positions) & (positions < batch.stops[..., None])
    return (own / own.sum(2, keepdim=True).clamp(min=1)) @ states


def _tag_parts(labels: Labels) -> Tensor:
    """A tag's score adds up its own, its concept's, and that of beginning or going on."""
    tags = torch.arange(labels.tag_count)
    concepts = functional.one_hot((tags + 1) // 2)
    positions = functional.one_hot(torch.where(tags > 0, 2 - tags % 2, 0))
    return torch.cat([functional.one_hot(tags), concepts, positions], 1).T.float()


def _counted_affinity(labels: Labels, rows: Sequence[Utterance]) -> Tensor:
    """By intent and tag: zero where the intent often has the concept, and less where seldom."""
    totals = np.ones((len(labels.intents), 1))
    counts = np.full((len(labels.intents), len(labels.concepts)), _USUAL_SHARE)
    for row in rows:
        if row.intent in labels.intents:
            intent = labels.intents.index(row.intent)
            totals[intent] += 1
            counts[intent, [labels.concepts.index(span.label) for span in row.spans]] += 1
    affinity = np.zeros((len(labels.intents), labels.tag_count), np.float32)
    affinity[:, 1::2] = np.log(np.minimum(counts / totals / _USUAL_SHARE, 1))
    return torch.from_numpy(affinity)
