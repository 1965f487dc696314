"""Confidences that mean what they say, and the threshold that suits dev best."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from slu_port.core.utterance import RankedIntent, Span, Utterance
from slu_port.models.settings import ModelSettings

_EDGE, _TINY = 1e-6, 1e-300
_PRIOR_STRENGTH = 2.0
_SPANS_WORTH_HALF = 200
_THRESHOLDS = [step / 20 for step in range(15)]
_USUAL_THRESHOLDS = {"crf": 0.35, "two-level": 0.0, "neural": 0.2}


class Curve(msgspec.Struct, frozen=True):
    """Platt scaling: a straight line in log odds. By default it changes nothing."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, confidence: float | None) -> float | None:
        if confidence is None:
            return None
        log_odds = self.slope * _log_odds(confidence) + self.shift
        return round(0.5 + 0.5 * math.tanh(log_odds / 2), 4)

    def fitted(self, outcomes: Sequence[tuple[float | None, bool]]) -> "Curve":
        """Fitted to confidences and whether each was right. Few outcomes move the curve little."""
        from scipy.optimize import minimize

        known = [(_log_odds(said), right) for said, right in outcomes if said is not None]
        inputs, rights = np.array(known, float).reshape(-1, 2).T

        def loss(line: Sequence[float]) -> float:
            log_odds = line[0] * inputs + line[1]
            prior = (
                _PRIOR_STRENGTH
                * (math.log(line[0] / self.slope) ** 2 + (line[1] - self.shift) ** 2)
                / 2
            )
            return (np.logaddexp(0, log_odds) - rights * log_odds).sum() + prior

        best = minimize(
            loss, [self.slope, self.shift], method="L-BFGS-B", bounds=[(0.01, 20), (-20, 20)]
        )
        return Curve(*best.x.round(4).tolist())


_USUAL_SPAN_CURVES = {
    ("crf", False): Curve(0.45, -0.15),
    ("crf", True): Curve(0.3, -0.25),
    ("two-level", False): Curve(0.35, 0.2),
    ("two-level", True): Curve(0.35, 0.15),
    ("neural", True): Curve(0.7, -0.35),
}
"""By kind, and whether it learned from translations. Fitted on the dev sets of three corpora."""


class Calibration(msgspec.Struct, frozen=True):
    """Curves for both kinds of confidence, and the raw confidence that a span needs."""

    intents: Curve = Curve()
    spans: Curve = Curve()
    threshold: float = 0.0

    def __call__(self, guess: Utterance, off_topic: bool | None) -> Utterance:
        """A guess with calibrated confidences, and without its doubtful spans."""
        spans = tuple(
            replace(span, confidence=self.spans(span.confidence))
            for span in filter(self.keeps, guess.spans)
        )
        confidence = self.intents(guess.intent_confidence)
        ranking = _rescaled(guess.intent_ranking, confidence or 0.0)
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

    @classmethod
    def untuned(cls, settings: ModelSettings, *, translated: bool = False) -> "Calibration":
        """What a model without a dev set gets."""
        spans = _USUAL_SPAN_CURVES.get((settings.kind, translated), Curve())
        threshold = _USUAL_THRESHOLDS[settings.kind] if settings.rejection else 0.0
        return cls(spans=spans, threshold=threshold)

    def fitted(
        self, dev: Sequence[Utterance], guesses: Sequence[Utterance], *, rejection: bool
    ) -> "Calibration":
        """Fitted to a model's guesses for dev. What dev says nothing about stays as it is."""
        pairs = list(zip(dev, guesses, strict=True))
        intents = [
            (guess.intent_confidence, guess.intent == row.intent)
            for row, guess in pairs
            if row.intent is not None
        ]
        spans = [
            (span.confidence, _is_right(span, row)) for row, guess in pairs for span in guess.spans
        ]
        fitted = replace(self, intents=self.intents.fitted(intents)) if intents else self
        if not any(row.spans for row in dev):
            return fitted
        fitted = replace(fitted, spans=self.spans.fitted(spans))
        if not rejection:
            return fitted
        # Merit is flat near its peak, so a few spans find the peak mostly by chance.
        n_spans = sum(len(row.spans) for row in dev)
        trust = n_spans / (n_spans + _SPANS_WORTH_HALF)
        step = trust * (best_threshold(dev, guesses).value - self.threshold)
        return replace(fitted, threshold=round(self.threshold + step, 4))


def _rescaled(ranking: Sequence[RankedIntent], best: float) -> tuple[RankedIntent, ...]:
    """The others share what the best intent's calibrated confidence leaves, and stay below it."""
    if not ranking:
        return ()
    first, *others = ranking
    scale = (1 - best) / max(1 - first.confidence, sum(r.confidence for r in others), _TINY)
    rest = (RankedIntent(r.intent, min(best, _floored(r.confidence * scale))) for r in others)
    return (RankedIntent(first.intent, best), *rest)


class Threshold(NamedTuple):
    """`merit` rises with the sum of concept accuracy and slot F1."""

    value: float
    merit: float


def best_threshold(dev: Sequence[Utterance], guesses: Sequence[Utterance]) -> Threshold:
    """The lowest threshold of the highest merit."""
    n_concepts = max(1, sum(len(row.spans) for row in dev))

    def merit(threshold: float) -> float:
        keeps = Calibration(threshold=threshold).keeps
        errors = right = said = 0
        for row, guess in zip(dev, guesses, strict=True):
            kept = list(filter(keeps, guess.spans))
            errors += Levenshtein.distance([s.label for s in row.spans], [s.label for s in kept])
            right += sum(_is_right(span, row) for span in kept)
            said += len(kept)
        return 2 * right / (said + n_concepts) - errors / n_concepts

    return max((Threshold(value, merit(value)) for value in _THRESHOLDS), key=lambda t: t.merit)


def _floored(confidence: float) -> float:
    """Rounding up could make a ranking add up to more than one."""
    return math.floor(confidence * 10_000) / 10_000


def _is_right(span: Span, row: Utterance) -> bool:
    return any((s.start, s.end, s.label) == (span.start, span.end, span.label) for s in row.spans)


def _log_odds(confidence: float) -> float:
    return math.log((confidence + _EDGE) / (1 - confidence + _EDGE))
