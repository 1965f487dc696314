"""What tells intents besides the head: likeness to the training rows, and a text's concepts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import msgspec
import numpy as np

from slu_port.core.arrays import (
    Floats,
    Ints,
    apply_kernel,
    decode_array,
    encode_array,
    to_unit_length,
)
from slu_port.core.manifest import Files
from slu_port.core.utterance import Utterance

# More anchors tell a large corpus's intents better, and the time to fit goes by their square.
_USUAL_ANCHORS, _MOST_ANCHORS, _ROWS_AN_ANCHOR = 3_000, 6_000, 4
_ROWS_AT_ONCE = 2_000
_RIDGE, _JITTER = 0.1, 1e-6
# The encoder's lead over an intent counts in full from this distance on.
_FAR, _NEARNESS_POWER = 0.7, 1.5


class IntentWeights(msgspec.Struct, frozen=True):
    """How much each kind of evidence counts towards an intent. By default, none does."""

    kernel: float = 0.0
    concepts: float = 0.0
    ngram_doubt: float = 0.0
    overall_doubt: float = 0.0
    """Powers of the share of a text's n-grams that training showed, which scale the scores."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """Kernel ridge regression on sentence vectors. It scores each intent from about 0 to 1.

    It carries over to another language better than a network, since no one dimension can matter
    much to it.
    """

    middle: Floats
    scale: Floats
    anchors: Floats
    """The standardised vectors of training rows."""
    weights: Floats
    lead_shares: Floats
    """Intents by intents: how much of the encoder's lead between them to believe."""

    @classmethod
    def fit(
        cls, vectors: Floats, intents: Ints, trusts: Floats, count: int, *, is_ported: bool
    ) -> "Kernel":
        """Learn `count` intents. A large corpus has only some of its rows as anchors."""
        spread = vectors.std(0)
        middle, scale = vectors.mean(0), 1 / (spread + 0.1 * spread.mean() + 1e-6)
        standard = to_unit_length((vectors - middle) * scale)
        # A rare intent's rows weigh more, and are likelier to be anchors.
        weights = trusts / np.sqrt(np.bincount(intents, trusts)[intents])
        weights *= trusts.sum() / weights.sum()
        draws = np.random.default_rng(0).exponential(size=len(vectors)) / weights
        wanted = np.clip(len(vectors) // _ROWS_AN_ANCHOR, _USUAL_ANCHORS, _MOST_ANCHORS)
        anchors = standard[np.sort(draws.argsort()[:wanted])]
        anchors = anchors.astype(np.float16).astype(np.float32)
        members = np.eye(count, dtype=np.float32)[intents]
        system = _RIDGE * apply_kernel(anchors.astype(float), anchors) + _JITTER * np.eye(
            len(anchors)
        )
        targets = np.zeros((len(anchors), count))
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            roots = np.sqrt(weights[part, None])
            features = apply_kernel(standard[part], anchors) * roots
            system += features.T @ features
            targets += features.T @ (members[part] * roots)
        solved = np.linalg.solve(system, targets).astype(np.float32)
        centres = to_unit_length(members.T @ standard)
        shares = ((1 - centres @ centres.T) / _FAR).clip(0, 1) ** (_NEARNESS_POWER * is_ported)
        return cls(middle, scale, anchors, solved, shares)

    def score(self, vectors: Floats) -> Floats:
        """Give the scores, vectors by intents."""
        standard = to_unit_length((vectors - self.middle) * self.scale)
        return apply_kernel(standard, self.anchors) @ self.weights

    def temper(self, scores: Floats, best: Ints) -> Floats:
        """Shrink the `best` intent's lead over each other one, the more the nearer the two are.

        To an encoder, `turn on` is almost `turn off`. In another language than the source's, its
        lead between them is mostly noise.
        """
        return (scores - scores[np.arange(len(best)), best, None]) * self.lead_shares[best]

    def files(self) -> Files:
        """Everything that `load` needs."""
        arrays = {**vars(self), "anchors": self.anchors.astype(np.float16)}
        return {f"{name}.npy": encode_array(array) for name, array in arrays.items()}

    @classmethod
    def load(cls, files: Files) -> "Kernel":
        """The inverse of `files`."""
        arrays = (decode_array(files[f"{each.name}.npy"]) for each in fields(cls))
        return cls(*(array.astype(np.float32) for array in arrays))


def count_usage(
    rows: Sequence[Utterance], intents: Sequence[str | None], concepts: Sequence[str]
) -> Floats:
    """Give the share of each intent's rows that have each concept. One usual row is added."""
    members = np.array([[row.intent == name for name in intents] for row in rows], float)
    found = [{span.label for span in row.spans} for row in rows]
    has = np.array([[name in own for name in concepts] for own in found], float)
    usual = (has.sum(0) + 1) / (len(rows) + 2)
    return (members.T @ has + usual) / (members.sum(0)[:, None] + 1)


def weigh_concepts(presence: Floats, usage: Floats) -> Floats:
    """Give the log-likelihood, under each intent, of the concepts that each text seems to have.

    Which concepts go with an intent is the same in every language.
    """
    # A tagger's probabilities already lean a part of the way to what is usual.
    odds = np.sqrt(usage.mean(0) / (1 - usage.mean(0)))
    present = presence[:, None]
    return np.log(present * usage / odds + (1 - present) * (1 - usage)).sum(2)
