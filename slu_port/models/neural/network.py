"""The head's networks, in the form that PyTorch trains."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from slu_port.core.utterance import Utterance
from slu_port.models.neural.tagger import Head, Input
from slu_port.models.neural.tags import TagSet

UNKNOWN_INTENT = -1
_MAX_HIDDEN = 128
# Heavy dropout of the states keeps a network off the dimensions that only one language uses.
_WORD_DROPOUT, _SENTENCE_DROPOUT, _DROPOUT = 0.4, 0.5, 0.25
_BLANKED_SHARE = 0.05
_INTENT_SMOOTHING = 0.1
# A layer with so wide an input would otherwise learn much faster than the rest.
_LINEAR_SCALE = 0.1
# An intent that has a concept in this share of its rows does not count against that concept.
_USUAL_SHARE = 0.05
_HAS_BFLOAT16 = hasattr(torch.cpu, "get_capabilities") and (
    torch.cpu.get_capabilities().get("avx512_bf16", False)
)


class _Reader(nn.Module):
    """Standardises states, whose dimensions differ greatly in mean and spread, and drops some."""

    def __init__(
        self, sample: NDArray[Any], dropout: float, alike_along: int | None = None
    ) -> None:
        super().__init__()
        values = torch.from_numpy(sample).float()
        spread = values.std(0, correction=0)
        self.mean = nn.Buffer(values.mean(0))
        self.scale = nn.Buffer(1 / (spread + 0.1 * spread.mean() + 1e-3))
        self.dropout, self.alike_along = dropout, alike_along

    def forward(self, states: Tensor) -> Tensor:
        """Read the states. Training uses half precision on processors where that is faster."""
        kind = torch.bfloat16 if self.training and states.is_cpu and _HAS_BFLOAT16 else torch.float
        states = (states.to(kind) - self.mean.to(kind)) * self.scale.to(kind)
        return _drop(states, self.dropout * self.training, self.alike_along)


def _drop(values: Tensor, share: float, alike_along: int | None = None) -> Tensor:
    if not share:
        return values
    shape = [1 if axis == alike_along else size for axis, size in enumerate(values.shape)]
    kept = torch.rand(shape, device=values.device).ge_(share).div_(1 - share)
    return values * kept.to(values.dtype)


def _apply(layer: nn.Module, values: Tensor) -> Any:
    with torch.autocast("cpu", enabled=values.dtype == torch.bfloat16):
        return layer(values)


class WordNetwork(nn.Module):
    """A BiLSTM over the words, an intent layer, and a CRF that is told the intent."""

    def __init__(self, labels: TagSet, rows: Sequence[Utterance], sample: Sequence[Input]) -> None:
        super().__init__()
        width = sample[0].words.shape[1]
        hidden = min(_MAX_HIDDEN, width)
        self.words = _Reader(np.concatenate([each.words for each in sample]), _WORD_DROPOUT, 1)
        self.sentences = _Reader(np.array([each.sentence for each in sample]), _SENTENCE_DROPOUT)
        self.parts = nn.Buffer(_list_tag_parts(labels))
        self.allowed = nn.Buffer(torch.from_numpy(labels.list_allowed_transitions()))
        self.context = nn.LSTM(width, hidden, batch_first=True, bidirectional=True)
        self.to_parts = nn.Linear(2 * hidden, len(self.parts))
        self.context_to_intents = nn.Linear(2 * hidden, len(labels.intents))
        self.sentence_to_intents = nn.Linear(2 * width, len(labels.intents))
        nn.init.zeros_(self.sentence_to_intents.weight)
        self.transitions = nn.Parameter(torch.zeros(labels.tag_count, labels.tag_count))
        self.affinity = nn.Parameter(_count_affinity(labels, rows))

    def forward(self, words: Tensor, sentences: Tensor) -> tuple[Tensor, Tensor]:
        """The scores of each intent, and of each tag at each token."""
        words = _drop(self.words(words), _BLANKED_SHARE * self.training, alike_along=2)
        context = _drop(_apply(self.context, words)[0].float(), _DROPOUT * self.training)
        whole = self.sentences(sentences).flatten(1).float() * _LINEAR_SCALE
        intents = self.sentence_to_intents(whole) + self.context_to_intents(context.amax(1))
        return intents, self.to_parts(context) @ self.parts

    def loss(self, sentences: Tensor, intents: Tensor, words: Tensor, tags: Tensor) -> Tensor:
        """The negative log-likelihood of intents and tags, summed over a batch."""
        scores, emissions = self(words, sentences)
        told = torch.where(intents == UNKNOWN_INTENT, scores.argmax(1), intents)
        for_intents = functional.cross_entropy(
            scores,
            intents,
            ignore_index=UNKNOWN_INTENT,
            reduction="sum",
            label_smoothing=_INTENT_SMOOTHING,
        )
        return for_intents + self._crf_loss(emissions + self.affinity[told, None], tags)

    def _crf_loss(self, emissions: Tensor, tags: Tensor) -> Tensor:
        emissions = (emissions - emissions.detach().amax(2, True)).clamp(min=-30)
        previous = functional.pad(tags, (1, 0))[:, :-1]
        right = emissions.gather(2, tags[..., None]).sum() + self.transitions[previous, tags].sum()
        # Scaled probabilities multiply as matrices, which is much faster than adding their logs.
        moves = self.transitions.exp() * self.allowed
        reached, totals = moves[:1], []
        for emission in emissions.exp().unbind(1):
            forward = reached * emission
            totals.append(forward.sum(1, True))
            reached = forward / totals[-1] @ moves
        return torch.cat(totals).log().sum() - right


class Blend(nn.Module):
    """The weighted mean of several networks' scores, whose errors partly cancel."""

    def __init__(self, shares: Mapping[WordNetwork, float]) -> None:
        super().__init__()
        self.members, self.shares = nn.ModuleList(shares), shares

    def forward(self, words: Tensor, sentences: Tensor) -> tuple[Tensor, ...]:
        """Score as a word network does."""
        scores = zip(*(network(words, sentences) for network in self.shares), strict=True)
        return tuple(map(self._average, scores))

    def export(self) -> Head:
        """Make a head that gives the same scores without PyTorch."""
        first = next(iter(self.shares))
        width = first.context.input_size
        inputs = torch.zeros(1, 2, width, dtype=torch.int16), torch.zeros(1, 2, width)
        axes = {"words": {0: "texts", 1: "tokens"}, "sentences": {0: "texts"}}
        graph = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):  # about LSTM states, and we pass none
            torch.onnx.export(
                self.eval(), inputs, graph, input_names=list(axes), dynamic_axes=axes, dynamo=False
            )
        affinity = self._average([each.affinity for each in self.shares])
        moves = self._average([each.transitions for each in self.shares]).exp() * first.allowed
        return Head(graph.getvalue(), affinity.detach().numpy(), moves.detach().numpy())

    def _average(self, values: Sequence[Tensor]) -> Tensor:
        pairs = zip(values, self.shares.values(), strict=True)
        return torch.stack([value * share for value, share in pairs]).sum(0)


def _list_tag_parts(labels: TagSet) -> Tensor:
    """List what each tag's score adds up: its own, its concept's, and beginning or going on."""
    tags = torch.arange(labels.tag_count)
    concepts = functional.one_hot((tags + 1) // 2)
    positions = functional.one_hot(torch.where(tags > 0, 2 - tags % 2, 0))
    return torch.cat([functional.one_hot(tags), concepts, positions], 1).T.float()


def _count_affinity(labels: TagSet, rows: Sequence[Utterance]) -> Tensor:
    """Score each intent and tag: zero if the intent often has the concept, and less if seldom."""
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
