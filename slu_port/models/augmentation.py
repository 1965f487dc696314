"""More training rows, made by swapping each value for another of its label."""

import random
from collections import defaultdict
from collections.abc import Sequence

from slu_port.core.utterance import Segment, Utterance

_MOST_SWAPS_PER_ROW = 2


def swapped_values(
    rows: Sequence[Utterance], donors: Sequence[Utterance], limit: int, seed: int
) -> list[Utterance]:
    """Up to `limit` copies of `rows`, with values from `rows` and `donors`.

    Each distinct value of a label is as likely as any other, which favours the rare ones.
    """
    distinct: dict[str, dict[str, None]] = defaultdict(dict)
    for row in (*rows, *donors):
        for span in row.spans:
            distinct[span.label][row.surface(span)] = None
    values = {label: list(own) for label, own in distinct.items()}
    chooser = random.Random(seed)
    frames = [row for row in rows if row.spans] * _MOST_SWAPS_PER_ROW
    return [
        frame.with_segments(
            Segment(chooser.choice(values[span.label]) if span else text, span)
            for text, span in frame.segments()
        )
        for frame in chooser.sample(frames, min(limit, len(frames)))
    ]
