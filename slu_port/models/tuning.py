"""Fitting to a dev set: a model's confidences, the threshold for its spans, and a vote."""

import dataclasses
import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from slu_port.core.errors import SettingsError
from slu_port.core.utterance import Span, Utterance
from slu_port.metrics.meaning import find_right_spans
from slu_port.models.calibration import Calibration, Curve, to_log_odds
from slu_port.models.combination import Combination, Shares, Vote, elect_intent
from slu_port.models.model import Model

_PRIOR_STRENGTH = 2.0
_SPANS_WORTH_HALF = 200
_THRESHOLDS = [step / 20 for step in range(15)]
_RELATIVE_WEIGHTS = (1, 2, 4)
_USUAL_FOR_VOTES = Calibration(threshold=0.3)


class Trained(NamedTuple):
    """A model, its parse of the dev set that calibrated it, and a key to all that made it."""

    model: Model
    dev: list[Utterance]
    key: str = ""


def tune_model(model: Model, dev: Sequence[Utterance], *, rejection: bool) -> Trained:
    """Fit the model's calibration and its topic's threshold to dev, if there is any."""
    if not dev:
        return Trained(model, [])
    guesses = model.guess(dev)
    calibration = fit_calibration(model.calibration, dev, guesses.rows, rejection=rejection)
    topic = model.topic and model.topic.tune(guesses.signals)
    model = dataclasses.replace(model, calibration=calibration, topic=topic)
    return Trained(model, model.calibrate(guesses))


def fit_curve(usual: Curve, outcomes: Sequence[tuple[float | None, bool]]) -> Curve:
    """Fit to confidences and whether each was right. Few outcomes move the usual curve little."""
    from scipy.optimize import minimize

    known = [(to_log_odds(said), right) for said, right in outcomes if said is not None]
    inputs, rights = np.array(known, float).reshape(-1, 2).T

    def loss(line: Sequence[float]) -> float:
        log_odds = line[0] * inputs + line[1]
        prior = (
            _PRIOR_STRENGTH
            * (math.log(line[0] / usual.slope) ** 2 + (line[1] - usual.shift) ** 2)
            / 2
        )
        return (np.logaddexp(0, log_odds) - rights * log_odds).sum() + prior

    best = minimize(
        loss, [usual.slope, usual.shift], method="L-BFGS-B", bounds=[(0.01, 20), (-20, 20)]
    )
    return Curve(*best.x.round(4).tolist())


def fit_calibration(
    usual: Calibration, dev: Sequence[Utterance], guesses: Sequence[Utterance], *, rejection: bool
) -> Calibration:
    """Fit to a model's guesses for dev. What dev says nothing about stays as it usually is."""
    pairs = list(zip(dev, guesses, strict=True))
    intents = [
        (guess.intent_confidence, guess.intent == row.intent)
        for row, guess in pairs
        if row.intent is not None
    ]
    spans = [
        (span.confidence, span in right)
        for row, guess in pairs
        for right in [_find_right(row, guess)]
        for span in guess.spans
    ]
    fitted = replace(usual, intents=fit_curve(usual.intents, intents)) if intents else usual
    if not (n_spans := _count_concepts(dev)):
        return fitted
    fitted = replace(fitted, spans=fit_curve(usual.spans, spans))
    if not rejection:
        return fitted
    # Merit is flat near its peak, so a few spans find the peak mostly by chance.
    trust = n_spans / (n_spans + _SPANS_WORTH_HALF)
    step = trust * (find_threshold(dev, guesses).value - usual.threshold)
    return replace(fitted, threshold=round(usual.threshold + step, 4))


class Threshold(NamedTuple):
    """A threshold for spans. Its `merit` rises with the sum of concept accuracy and slot F1."""

    value: float
    merit: float


def find_threshold(dev: Sequence[Utterance], guesses: Sequence[Utterance]) -> Threshold:
    """Find the lowest threshold of the highest merit."""
    n_concepts = max(1, _count_concepts(dev))
    judged = [
        (r, guess.spans, _find_right(r, guess)) for r, guess in zip(dev, guesses, strict=True)
    ]

    def rate(threshold: float) -> float:
        keeps = Calibration(threshold=threshold).keeps
        errors = right = said = 0
        for row, spans, right_spans in judged:
            kept = list(filter(keeps, spans))
            errors += _count_label_errors(row, [span.label for span in kept])
            right += sum(map(keeps, right_spans))
            said += len(kept)
        return 2 * right / (said + n_concepts) - errors / n_concepts

    return max((Threshold(value, rate(value)) for value in _THRESHOLDS), key=lambda t: t.merit)


def _count_concepts(dev: Sequence[Utterance]) -> int:
    return sum(len(row.spans or row.slots or ()) for row in dev)


def _find_right(row: Utterance, guess: Utterance) -> list[Span]:
    """Find the guess's spans that the row has: by their edges or, if it has only slots, values."""
    if row.has_only_slots:
        return find_right_spans(row, guess)
    places = {(span.start, span.end, span.label) for span in row.spans}
    return [span for span in guess.spans if (span.start, span.end, span.label) in places]


def _count_label_errors(row: Utterance, found: list[str]) -> int:
    expected = [each.label for each in row.spans or row.slots or ()]
    if row.has_only_slots:  # which are in no order
        expected, found = sorted(expected), sorted(found)
    return Levenshtein.distance(expected, found)


def fit_vote(
    members: Sequence[Trained], dev: Sequence[Utterance]
) -> tuple[Combination, list[Utterance]]:
    """Find the vote that does best on dev, and parse dev. It may not beat its best member."""
    if len(members) < 2 or not dev:
        raise SettingsError("a combination needs two models or more, and a dev set; give both")
    models = [member.model for member in members]
    opinions = list(zip(*(member.dev for member in members), strict=True))

    def count_right_intents(shares: Shares) -> int:
        elected = (elect_intent(parses, shares)[0] for parses in opinions)
        return sum(intent == row.intent for intent, row in zip(elected, dev, strict=True))

    def rate_spans(shares: Shares) -> float:
        return find_threshold(dev, list(map(Vote(shares, shares), opinions))).merit

    choices = dict.fromkeys(
        tuple(weight / sum(weights) for weight in weights)
        for weights in product(_RELATIVE_WEIGHTS, repeat=len(models))
    )
    judge = next((number for number, model in enumerate(models) if model.neighbours), 0)
    vote = Vote(
        max(choices, key=count_right_intents), max(choices, key=rate_spans), topic_judge=judge
    )
    calibration = fit_calibration(_USUAL_FOR_VOTES, dev, list(map(vote, opinions)), rejection=True)
    vote = replace(vote, calibration=calibration)
    return Combination(tuple(models), vote), list(map(vote, opinions))
