"""From an n-best list to one transcript, with its intent and concepts."""

import math
from collections.abc import Sequence
from itertools import islice

from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.models.model import Model
from slu_port.speech.protocol import Hypothesis

NBest = Sequence[Hypothesis]

_LEAST_CONFIDENCE = 1e-3


def understand(parser: Parser, lists: Sequence[NBest], meaning: float) -> list[Utterance]:
    """The parse of the best hypothesis of each list, once the model's own score is added.

    Lists come best first. An empty one gives an empty utterance.
    """
    heard = [nbest for nbest in lists if nbest]
    if not meaning:
        parsed = parser.parse([nbest[0].text for nbest in heard])
    elif isinstance(parser, Model) and parser.decodes_alternatives:
        costs = [[(each.text, -each.score / meaning) for each in nbest] for nbest in heard]
        parsed = parser.parse_alternatives(costs)
    else:
        parsed = _reranked(parser, heard, meaning)
    remaining = iter(parsed)
    return [next(remaining) if nbest else Utterance(text="") for nbest in lists]


def _reranked(parser: Parser, lists: Sequence[NBest], meaning: float) -> list[Utterance]:
    parses = iter(parser.parse([each.text for nbest in lists for each in nbest]))

    def best(nbest: NBest) -> Utterance:
        pairs = zip(nbest, islice(parses, len(nbest)), strict=True)
        return max(pairs, key=lambda pair: pair[0].score + meaning * _sureness(pair[1]))[1]

    return list(map(best, lists))


def _sureness(parse: Utterance) -> float:
    """A misheard word often hides a concept, so each one found counts for its confidence."""
    intent = 1.0 if parse.intent_confidence is None else parse.intent_confidence
    concepts = sum(span.confidence or 0.0 for span in parse.spans)
    return math.log(max(intent, _LEAST_CONFIDENCE)) + concepts
