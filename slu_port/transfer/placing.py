"""Transfer by projection: the plain sentence is translated, then each span is placed on it.

A small network scores each token, and a search picks the spans' stretches. The network's weights
are in `placing.json`, which `tests/benchmarks/fit_placing.py` fits.
"""

import logging
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from heapq import nlargest
from itertools import groupby
from math import log, prod
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.arrays import Floats
from slu_port.core.rows import Row
from slu_port.core.utterance import overlap
from slu_port.transfer.alignment import MAX_WORDS
from slu_port.transfer.evidence import (
    Query,
    compute_habit_features,
    compute_meaning_features,
    compute_text_features,
    list_queries,
)
from slu_port.transfer.outcomes import drop_labels, place_spans
from slu_port.transfer.sentences import Bitext

if TYPE_CHECKING:
    from slu_port.models.neural.encoder import Encoder

_log = logging.getLogger(__name__)

_WEIGHTS = Path(__file__).with_suffix(".json")
_BEAM = 10
_LEAST_CHANCE = 1e-9
# A doubtful place is more often right than no place.
_ABSENCE_WEIGHT = 0.5


class Stretch(NamedTuple):
    """The tokens `tokens[start:end]`, and the chance that they are exactly the span."""

    start: int
    end: int
    chance: float


def transfer_by_projection(
    blanks: Sequence[Row],
    translations: Sequence[str],
    *,
    glosses: Mapping[str, str] | None = None,
    embeddings: bool = False,
    labelled: Sequence[int] | None = None,
) -> list[Row]:
    """Place the spans of the rows at the `labelled` positions, or of all. All teach the aligner.

    `glosses` holds translations of the spans' own texts.
    """
    given = zip(blanks, translations, strict=True)
    pairs = [Bitext.of(blank.original, text, glosses or {}) for blank, text in given]
    indices = range(len(blanks)) if labelled is None else labelled
    wanted = [index for index in indices if is_placeable(pairs[index])]
    stretches = dict(_find_stretches(pairs, wanted, embeddings)) if wanted else {}
    rows = (place_stretches(blanks[i], pairs[i], stretches.get(i, ())) for i in indices)
    # A lost span's words may still be there, and would be learned as no concept.
    return [drop_labels(row, row.text, row.fault) if row.fault else row for row in rows]


def is_placeable(pair: Bitext) -> bool:
    """Whether there is a span to place, and a translation of a size that can be aligned."""
    return bool(pair.source.chunks and pair.target.tokens) and not _is_too_long(pair)


def place_stretches(blank: Row, pair: Bitext, stretches: Sequence[Stretch | None]) -> Row:
    """Put the source's spans at these stretches of its translation, one for each of its chunks."""
    (source, target, _), spans = pair, blank.original.spans
    if not target.tokens:
        return drop_labels(blank, target.text, "sentence not translated")
    if spans and _is_too_long(pair):
        return drop_labels(blank, target.text, "too long to align")
    ends = [span.end for span in spans]
    places = {
        bisect_right(ends, source.tokens[chunk.first].start): (
            target.tokens[stretch.start].start,
            target.tokens[stretch.end - 1].end,
        )
        for chunk, stretch in zip(source.chunks, stretches, strict=True)
        if stretch
    }
    trust = prod(stretch.chance if stretch else 0.5 for stretch in stretches)
    row = place_spans(blank, target.text, places, "projection", round(trust, 3))
    return replace(row, fault="span not found") if len(places) < len(spans) else row


def open_embedder() -> "Encoder | None":
    """Open the default encoder, with which the weights were fitted, if it can be had."""
    from slu_port.models.neural.encoder import open_encoder, why_no_encoder

    if problem := why_no_encoder():
        # The user did not ask for this model, so being offline must not stop the job.
        _log.warning("Projecting without the encoder, which is less accurate: %s", problem)
        return None
    return open_encoder()


def _find_stretches(
    pairs: Sequence[Bitext], wanted: Sequence[int], embeddings: bool
) -> Iterator[tuple[int, list[Stretch | None]]]:
    """Give each wanted pair's position, and a stretch or None for each of its spans."""
    first, second = load_networks()
    queries = list_queries(pairs, wanted)
    meaning = compute_meaning_features(pairs, wanted, open_embedder() if embeddings else None)
    features = np.hstack([compute_text_features(pairs, wanted), meaning])
    features = add_habits(pairs, queries, features, first.score_tokens(features, queries))
    scores = second.score_tokens(features, queries)
    for index, group in groupby(queries, lambda query: query.pair):
        yield (
            index,
            choose_stretches(
                [rate_stretches(scores[query.rows]) for query in group], _ABSENCE_WEIGHT
            ),
        )


def add_habits(
    pairs: Sequence[Bitext], queries: Sequence[Query], features: Floats, scores: Floats
) -> Floats:
    """Make the second network's input: the first one's, and the habits that its scores show."""
    first = np.concatenate([rate_tokens(rate_stretches(scores[q.rows])) for q in queries])
    return np.hstack([features, compute_habit_features(pairs, queries, first)])


def _is_too_long(pair: Bitext) -> bool:
    return max(len(pair.source.tokens), len(pair.target.tokens)) > MAX_WORDS


class PlacingNetwork(NamedTuple):
    """Three layers, each with its bias as the last row. The second sees a token's neighbours."""

    token: Floats
    window: Floats
    output: Floats

    def score_tokens(self, features: Floats, queries: Sequence[Query]) -> Floats:
        """Score each row's token three ways: inside the span, as its first and as its last."""
        here = _apply_layer(features, self.token).clip(0)
        before, after = np.roll(here, 1, 0), np.roll(here, -1, 0)
        before[[query.rows.start for query in queries]] = 0
        after[[query.rows.stop - 1 for query in queries]] = 0
        return _apply_layer(
            _apply_layer(np.hstack([before, here, after]), self.window).clip(0), self.output
        )


@cache
def load_networks(path: Path = _WEIGHTS) -> list[PlacingNetwork]:
    """Read the network of the first placing, and that of the second, which also sees habits."""
    saved = msgspec.json.decode(path.read_bytes())
    return [
        PlacingNetwork(*(np.array(layer, dtype=np.float32) for layer in layers)) for layers in saved
    ]


def _apply_layer(inputs: Floats, weights: Floats) -> Floats:
    return inputs @ weights[:-1] + weights[-1]


def rate_stretches(scores: Floats) -> Floats:
    """Find the chance of each stretch, as a table of `[first token, last token]`.

    `scores` has each token's worth inside the span, as its first token and as its last. What the
    table leaves of 1 is the chance that the span is absent.
    """
    inside, starts, ends = scores.T.astype(np.float64)
    running = inside.cumsum()
    totals = (starts + inside - running)[:, None] + (ends + running)
    totals[np.tri(len(scores), k=-1, dtype=bool)] = -np.inf
    top = totals.max(initial=0)
    odds = np.exp(totals - top)
    return odds / (odds.sum() + np.exp(-top))


def rate_tokens(chances: Floats) -> Floats:
    """Find each token's chance of being inside the stretch, its first token and its last."""
    starts, ends = chances.sum(1), chances.sum(0)
    return np.column_stack([(starts - ends).cumsum() + ends, starts, ends])


def choose_stretches(chances: Sequence[Floats], absence_weight: float) -> list[Stretch | None]:
    """Choose the likeliest stretches for one sentence's spans, all apart, by beam search.

    A span may get none. That counts as its chance of being absent, times `absence_weight`.
    """
    beam: list[tuple[float, list[Stretch | None]]] = [(0.0, [])]
    for table in chances:
        absence = max(absence_weight * (1 - table.sum()), _LEAST_CHANCE)
        options = [
            *((log(each.chance), each) for each in _list_likeliest(table)),
            (log(absence), None),
        ]
        extended = (
            (total + worth, [*chosen, stretch])
            for total, chosen in beam
            for worth, stretch in options
            if not (stretch and any(other and overlap(stretch, other) for other in chosen))
        )
        beam = nlargest(_BEAM, extended, key=itemgetter(0))
    return beam[0][1]


def _list_likeliest(table: Floats) -> list[Stretch]:
    cells = np.argsort(-table, axis=None, kind="stable")[:_BEAM].tolist()
    ends = (divmod(cell, len(table)) for cell in cells)
    return [Stretch(i, j + 1, float(table[i, j])) for i, j in ends if table[i, j] > _LEAST_CHANCE]
