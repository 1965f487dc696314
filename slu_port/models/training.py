"""From annotated rows to a `Model` of any kind."""

import dataclasses
import logging
from collections.abc import Sequence

from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.tokens import tokenize
from slu_port.core.utterance import Utterance
from slu_port.metrics.scoring import score
from slu_port.models.calibration import Calibration
from slu_port.models.examples import Examples, Rows
from slu_port.models.intents import IntentClassifier
from slu_port.models.model import Model
from slu_port.models.protocol import Tagger
from slu_port.models.self_training import self_labelled
from slu_port.models.settings import ModelSettings
from slu_port.models.taggers import tagger_class

logger = logging.getLogger(__name__)

_INTENT_COST = 0.6


def train_model(
    rows: Rows,
    language: str,
    settings: ModelSettings,
    *,
    dev: Rows | None = None,
    source: Rows = (),
    extra: Rows = (),
    unlabelled: Sequence[str | Utterance] = (),
) -> Model:
    """Train on `rows`, and calibrate on `dev`.

    `source` is the corpus that the rows translate, `extra` rows weigh more than they do, and the
    model labels `unlabelled` text itself.
    """
    examples = Examples.of(rows, settings, source=source, extra=extra)
    if not any(tokenize(row.text) for row in examples.rows if row.spans or row.intent):
        raise CorpusError("the training data has no concepts and no intents; label some of it")
    model = _calibrated(fit_model(examples, language, settings, dev), dev)
    if not unlabelled:
        return model
    more = examples.like(self_labelled(model, unlabelled))
    examples = examples._replace(rows=examples.rows + more)
    student = _calibrated(fit_model(examples, language, settings, dev), dev)
    if dev and _merit(student, dev) < _merit(model, dev):
        logger.info("The unlabelled text did not help on dev, so %s leaves it out", settings.kind)
        return model
    logger.info("%s also learned from %d utterances that it labelled", settings.kind, len(more))
    return student


def fit_model(
    examples: Examples, language: str, settings: ModelSettings, dev: Rows | None = None
) -> Model:
    """A model that is not calibrated yet."""
    classifier = None if settings.kind == "neural" else fit_classifier(examples.rows, settings)
    tagger = fit_tagger(examples, settings, examples.like(dev) if dev else None)
    calibration = Calibration.untuned(settings)
    return Model(
        language, settings, examples.cleaner, examples.concepts, classifier, tagger, calibration
    )


def fit_classifier(rows: Rows, settings: ModelSettings) -> IntentClassifier | None:
    """The intent classifier, if any row has an intent."""
    distinct = dict.fromkeys((r.id, r.text, r.intent) for r in rows if r.intent is not None)
    if not distinct:
        return None
    _, texts, intents = zip(*distinct, strict=True)
    return IntentClassifier.train(
        texts, intents, seed=settings.seed, cost=_INTENT_COST, exclusive=True
    )


def fit_tagger(
    examples: Examples, settings: ModelSettings, dev: Rows | None = None
) -> Tagger | None:
    """The tagger, if it has anything to learn."""
    rows, seed = examples.rows, settings.seed
    if settings.kind != "neural" and not any(row.spans for row in rows):
        return None
    train = tagger_class(settings.kind).train
    if settings.kind == "two-level":
        return train(rows, settings.two_level, seed=seed, dev=dev)
    own_settings = settings.neural if settings.kind == "neural" else settings.crf
    return train(rows, own_settings, seed=seed, dev=dev, source=examples.source)


def _calibrated(model: Model, dev: Rows | None) -> Model:
    if not dev:
        return model
    guesses = dataclasses.replace(model, calibration=Calibration()).parse(dev)
    calibration = Calibration.fit(dev, guesses, rejection=model.settings.rejection)
    if not any(row.spans for row in dev):  # a dev set of intents alone says nothing about spans
        calibration = replace(model.calibration, intents=calibration.intents)
    return dataclasses.replace(model, calibration=calibration)


def _merit(model: Model, dev: Rows) -> float:
    scores = score(dev, model.parse(dev), intervals=False)
    return (scores.concept_accuracy or 0) + (scores.slot_f1 or 0) + (scores.intent_accuracy or 0)
