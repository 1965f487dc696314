"""What the head is given for one text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.core.bio import Token
from slu_port.lang.tokens import Spelling
from slu_port.models.neural.encoder import Encoder, States
from slu_port.models.neural.pieces import Pieces


class Input(NamedTuple):
    """`words[i]` are the states of `tokens[i]`."""

    tokens: list[Token]
    words: NDArray[np.int16]
    """The sum of the layers, which teaches as well as they do apart."""
    sentence: NDArray[np.float16]


def read(encoder: Encoder, spelling: Spelling, texts: Sequence[str], *, keep: bool) -> list[Input]:
    """Characters of an unspaced script that share a piece become one token, as a word would be."""
    tokens = list(map(spelling.tokenize, texts))
    pieces = list(map(encoder.pieces, tokens))
    inputs = {
        number: _joined(tokens[number], pieces[number], states)
        for number, states in encoder.states(pieces, keep=keep)
    }
    return [inputs[number] for number in range(len(texts))]


def _joined(tokens: list[Token], pieces: Pieces, states: States) -> Input:
    inside, words = pieces.continuations(), states.words.sum(1, np.int16)
    if not any(inside[1:]):
        return Input(tokens, words, states.sentence)
    inside[0] = False
    joined: list[Token] = []
    for token, goes_on in zip(tokens, inside, strict=True):
        if goes_on:
            start, _, word = joined.pop()
            token = Token(start, token.end, word + token.word)
        joined.append(token)
    return Input(joined, words[np.logical_not(inside)], states.sentence)
