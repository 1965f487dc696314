"""Turning a model's raw confidences into probabilities, and dropping its doubtful spans."""

import math
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from slu_port.core.utterance import RankedIntent, Span, Utterance

_EDGE, _TINY = 1e-6, 1e-300


class Curve(msgspec.Struct, frozen=True):
    """Platt scaling: a straight line in log odds. By default it changes nothing."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, confidence: float | None) -> float | None:
        if confidence is None:
            return None
        log_odds = self.slope * to_log_odds(confidence) + self.shift
        return round(0.5 + 0.5 * math.tanh(log_odds / 2), 4)


class Calibration(msgspec.Struct, frozen=True):
    """Curves for both kinds of confidence, and the raw confidence that a span needs."""

    intents: Curve = Curve()
    spans: Curve = Curve()
    threshold: float = 0.0

    def __call__(self, guess: Utterance, off_topic: bool | None) -> Utterance:
        """Give a guess calibrated confidences, and drop its doubtful spans."""
        spans = tuple(
            replace(span, confidence=self.spans(span.confidence))
            for span in filter(self.keeps, guess.spans)
        )
        confidence = self.intents(guess.intent_confidence)
        ranking = _rescale(guess.intent_ranking, confidence or 0.0)
        return replace(
            guess,
            intent_confidence=confidence,
            spans=spans,
            intent_ranking=ranking,
            off_topic=off_topic,
        )

    def keeps(self, span: Span) -> bool:
        """Whether a span with a raw confidence is worth reporting."""
        return span.confidence is None or span.confidence >= self.threshold


def _rescale(ranking: Sequence[RankedIntent], best: float) -> tuple[RankedIntent, ...]:
    """Share among the other intents what the best one's confidence leaves, and stay below it."""
    if not ranking:
        return ()
    first, *others = ranking
    scale = (1 - best) / max(1 - first.confidence, sum(r.confidence for r in others), _TINY)
    rest = (RankedIntent(r.intent, min(best, _round_down(r.confidence * scale))) for r in others)
    return (RankedIntent(first.intent, best), *rest)


def _round_down(confidence: float) -> float:
    """Round down, since rounding up could make a ranking add up to more than one."""
    return math.floor(confidence * 10_000) / 10_000


def to_log_odds(confidence: float) -> float:
    """Turn a probability into log odds, which stay finite at 0 and 1."""
    return math.log((confidence + _EDGE) / (1 - confidence + _EDGE))
