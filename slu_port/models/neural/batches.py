"""Rows as tensors, with next to no padding."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from slu_port.core.bio import chunks_of_spans
from slu_port.core.tokens import tokenize
from slu_port.core.utterance import Utterance
from slu_port.models.neural.labels import Labels
from slu_port.models.neural.pieces import Pieces, split_into_pieces

BATCH_SIZE = 32
NO_INTENT = -1


class Batch(NamedTuple):
    """Utterances padded to one length. The fields after `piece_mask` are by token."""

    intents: Tensor
    ids: Tensor
    piece_mask: Tensor
    firsts: Tensor
    stops: Tensor
    continuations: Tensor
    tags: Tensor

    def to(self, device: torch.device) -> "Batch":
        """The same on another device."""
        return Batch(*(field.to(device) for field in self))


class Example(NamedTuple):
    """One row, as numbers."""

    intent: int
    pieces: Pieces
    tags: list[int]

    @classmethod
    def of(cls, row: Utterance, tokenizer: Tokenizer, labels: Labels) -> "Example":
        """A row that is longer than the encoder's window gives its beginning."""
        tokens = tokenize(row.text)
        pieces = split_into_pieces(tokenizer, tokens).first_window()
        tags = labels.tags(chunks_of_spans(tokens, row.spans), len(tokens))
        intent = NO_INTENT if row.intent is None else labels.intents.index(row.intent)
        return cls(intent, pieces, tags[: len(pieces.firsts)])


def batches(examples: Sequence[Example], chooser: random.Random) -> Iterator[Batch]:
    """Examples of like length together, and the batches in random order."""
    ordered = sorted(examples, key=lambda example: len(example.pieces.ids))
    starts = range(0, len(ordered), BATCH_SIZE)
    for start in chooser.sample(starts, len(starts)):
        yield _batch(ordered[start : start + BATCH_SIZE])


def _batch(examples: Sequence[Example]) -> Batch:
    rows = [
        (ids, [1] * len(ids), firsts, stops, pieces.continuations(), tags)
        for _, pieces, tags in examples
        for ids, firsts, stops in [pieces]
    ]
    columns = (
        pad_sequence([torch.tensor(values, dtype=torch.long) for values in column], True)
        for column in zip(*rows, strict=True)
    )
    return Batch(torch.tensor([example.intent for example in examples]), *columns)
