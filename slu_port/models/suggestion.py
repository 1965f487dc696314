"""Active learning: which unlabelled utterances are most worth labelling."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.parser import Parser, parse_stream
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import spoken_words

_Words = tuple[str, ...]

_LEFT_ONCE_COVERED = 0.5
_BASE_DOUBT = 0.1  # a model can be sure and wrong


def pick_most_useful(
    model: Parser,
    unlabelled: Sequence[str | Utterance],
    count: int,
    *,
    labelled: Sequence[Utterance] = (),
) -> list[Utterance]:
    """Up to `count` utterances, the most useful first, with the model's labels to correct.

    A useful utterance is one that the model doubts, and that shares its words and word pairs with
    many others that it doubts, but not with those chosen before it. Doubt alone picks oddities.
    Repeats, and texts that are already `labelled`, are left out.
    """
    if count < 1:
        raise SettingsError(f"cannot suggest {count} utterances; ask for one or more")
    done = {(), *(tuple(spoken_words(row.text)) for row in labelled)}
    candidates: dict[_Words, Utterance] = {}
    worth: dict[_Words, float] = defaultdict(float)
    for row in parse_stream(model, unlabelled):
        if (words := tuple(spoken_words(row.text))) not in done:
            candidates.setdefault(words, row)
            doubt = _measure_doubt(row)
            for phrase in _list_phrases(words):
                worth[phrase] += doubt
    if not candidates:
        raise CorpusError("the unlabelled text has no new utterance with words; give more text")
    return [candidates[words] for words in islice(_sort_by_worth(candidates, worth), count)]


def _sort_by_worth(
    rows: Mapping[_Words, Utterance], worth: dict[_Words, float]
) -> Iterator[_Words]:
    """Greedy choice. Worth only falls, so only the leader's needs working out again."""

    def rate(words: _Words) -> tuple[float, _Words]:
        return -_measure_doubt(rows[words]) * math.sqrt(
            sum(worth[each] for each in _list_phrases(words))
        ), words

    queue = sorted(map(rate, rows))
    while queue:
        fresh = rate(heapq.heappop(queue)[1])
        if queue and fresh > queue[0]:
            heapq.heappush(queue, fresh)
            continue
        yield fresh[1]
        for phrase in _list_phrases(fresh[1]):
            worth[phrase] *= _LEFT_ONCE_COVERED


def _list_phrases(words: _Words) -> list[_Words]:
    return list(dict.fromkeys([*zip(words), *pairwise(words)]))


def _measure_doubt(row: Utterance) -> float:
    """About how many of the row's labels are wrong."""
    confidences = [row.intent_confidence, *(span.confidence for span in row.spans)]
    return _BASE_DOUBT + sum(1 - each for each in confidences if each is not None)
