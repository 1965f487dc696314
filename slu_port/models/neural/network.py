"""The head in training: a BiLSTM over the encoder's states, an intent layer and a CRF."""

import io
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from slu_port.core.utterance import Utterance
from slu_port.models.neural.head import Head
from slu_port.models.neural.inputs import Input
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.sampling import NO_INTENT

_MAX_HIDDEN = 128
_DROPOUT = 0.25
_SENTENCE_DROPOUT = 0.5
_STATE_DROPOUT = 0.4
_BLANKED_SHARE = 0.05
_INTENT_SMOOTHING = 0.1
_SENTENCE_SCALE = 0.1  # so wide a layer would otherwise learn much faster than the rest
# An intent that has a concept in this share of its rows does not count against that concept.
_USUAL_SHARE = 0.05
# Half precision is faster where the processor has it, and many times slower elsewhere.
_HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)


class Batch(NamedTuple):
    """Utterances of one length."""

    words: Tensor
    sentences: Tensor
    intents: Tensor
    tags: Tensor


class _Standardiser(nn.Module):
    """An encoder's dimensions differ greatly in mean and in spread."""

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        spread = sample.std(0, correction=0)
        self.mean = nn.Buffer(sample.mean(0))
        self.scale = nn.Buffer(1 / (spread + 0.1 * spread.mean() + 1e-3))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean.to(values.dtype)) * self.scale.to(values.dtype)


class Network(nn.Module):
    """What a `Head` is made from."""

    def __init__(self, labels: Labels, rows: Sequence[Utterance], sample: Sequence[Input]) -> None:
        super().__init__()
        words = torch.from_numpy(np.concatenate([each.words for each in sample])).float()
        sentences = torch.from_numpy(np.array([each.sentence for each in sample])).float()
        width = words.shape[-1]
        hidden = min(_MAX_HIDDEN, width)
        self.word_scaling, self.sentence_scaling = _Standardiser(words), _Standardiser(sentences)
        self.parts = nn.Buffer(_tag_parts(labels))
        self.allowed = nn.Buffer(torch.from_numpy(labels.allowed_transitions()))
        self.context = nn.LSTM(width, hidden, batch_first=True, bidirectional=True)
        self.to_parts = nn.Linear(2 * hidden, len(self.parts))
        self.context_to_intents = nn.Linear(2 * hidden, len(labels.intents))
        self.sentence_to_intents = nn.Linear(2 * width, len(labels.intents))
        nn.init.zeros_(self.sentence_to_intents.weight)
        self.transitions = nn.Parameter(torch.zeros(labels.tag_count, labels.tag_count))
        self.affinity = nn.Parameter(_counted_affinity(labels, rows))

    def forward(self, words: Tensor, sentences: Tensor) -> tuple[Tensor, Tensor]:
        """The scores of each intent, and of each tag at each token."""
        halved = self.training and words.is_cpu and _HAS_BFLOAT16
        words = self.word_scaling(words.bfloat16() if halved else words.float())
        words = self._dropped(self._dropped(words, _STATE_DROPOUT, 1), _BLANKED_SHARE, 2)
        with torch.autocast("cpu", enabled=halved):
            context = self._dropped(self.context(words)[0].float(), _DROPOUT)
        whole = self._dropped(
            self.sentence_scaling(sentences.float()).flatten(1), _SENTENCE_DROPOUT
        )
        intents = self.sentence_to_intents(whole * _SENTENCE_SCALE)
        return intents + self.context_to_intents(context.amax(1)), self.to_parts(
            context
        ) @ self.parts

    def loss(self, batch: Batch) -> Tensor:
        """The negative log-likelihood of intents and tags, summed over the batch."""
        intent_scores, emissions = self(batch.words, batch.sentences)
        intent_loss = functional.cross_entropy(
            intent_scores,
            batch.intents,
            ignore_index=NO_INTENT,
            reduction="sum",
            label_smoothing=_INTENT_SMOOTHING,
        )
        intents = torch.where(batch.intents == NO_INTENT, intent_scores.argmax(1), batch.intents)
        return intent_loss + self._crf_loss(emissions + self.affinity[intents, None], batch.tags)

    def exported(self) -> Head:
        """The same scores, without PyTorch."""
        width = self.context.input_size
        inputs = torch.zeros(1, 2, width, dtype=torch.int16), torch.zeros(1, 2, width)
        axes = {"words": {0: "texts", 1: "tokens"}, "sentences": {0: "texts"}}
        graph = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):  # about LSTM states, and we pass none
            torch.onnx.export(
                self.eval(), inputs, graph, input_names=list(axes), dynamic_axes=axes, dynamo=False
            )
        tables = self.affinity, self.transitions.exp() * self.allowed
        return Head(graph.getvalue(), *(table.detach().numpy() for table in tables))

    def _dropped(self, values: Tensor, share: float, alike_along: int | None = None) -> Tensor:
        if not self.training:
            return values
        shape = [1 if axis == alike_along else size for axis, size in enumerate(values.shape)]
        kept = torch.rand(shape, device=values.device).ge_(share).div_(1 - share)
        return values * kept.to(values.dtype)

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
