"""Many tokenized texts as arrays, so that work is done once for each distinct word."""

from collections.abc import Iterable, Sequence, Sized
from functools import lru_cache

import numpy as np

from slu_port.core.bio import Token
from slu_port.lang.tokens import Spelling
from slu_port.models.weights import Indices, Keys, ranges

_LONGEST_REMEMBERED = 30
_remembered_tokens = lru_cache(maxsize=1 << 16)(Spelling.tokenize)


def _tokens(piece: str, spelling: Spelling) -> list[Token]:
    is_short = len(piece) <= _LONGEST_REMEMBERED
    return _remembered_tokens(spelling, piece) if is_short else spelling.tokenize(piece)


class Sentences:
    """The tokens of all texts end to end, as `spelling` splits them.

    For each token, `word_ids` index `vocabulary`, `owners` give its text, `places` count the
    tokens before it in that text, and `offsets` hold its start and end. For each text, `starts`
    give its first token and `lengths` count its tokens.
    """

    def __init__(self, texts: Sequence[str], spelling: Spelling) -> None:
        # No token crosses a space, so each distinct piece between spaces is tokenized once.
        pieces: dict[str, int] = {}
        joined = " ".join(texts).split(" ")
        piece_ids = np.array([pieces.setdefault(piece, len(pieces)) for piece in joined])
        tokenized = [_tokens(piece, spelling) for piece in pieces]
        words: dict[str, int] = {}
        table = [
            number
            for tokens in tokenized
            for start, end, word in tokens
            for number in (start, end, words.setdefault(word, len(words)))
        ]
        sizes = _lengths(tokenized)
        counts = sizes[piece_ids]
        tokens = np.array(table, np.intp).reshape(-1, 3)[ranges(_starts(sizes)[piece_ids], counts)]
        piece_starts = _starts(_lengths(pieces)[piece_ids] + 1).repeat(counts)
        text_starts = _starts(_lengths(texts) + 1)
        self.vocabulary, self.word_ids = list(words), tokens[:, 2]
        self.owners = text_starts.searchsorted(piece_starts, side="right") - 1
        self.offsets = tokens[:, :2] + (piece_starts - text_starts[self.owners])[:, None]
        self.lengths = np.bincount(self.owners, minlength=len(texts))
        self.starts = _starts(self.lengths)
        self.places = np.arange(len(tokens)) - self.starts[self.owners]

    def around(self, keys: Keys, offsets: Sequence[int]) -> Keys:
        """The key of the token at each offset from each token, or 0 outside the sentence."""
        steps = np.array(offsets)[:, None]
        places = self.places + steps
        inside = (places >= 0) & (places < self.lengths[self.owners])
        return keys.take(np.arange(len(self.places)) + steps, axis=-1, mode="clip") * inside


def _lengths(items: Iterable[Sized]) -> Indices:
    return np.fromiter(map(len, items), np.intp)


def _starts(lengths: Indices) -> Indices:
    return lengths.cumsum() - lengths
