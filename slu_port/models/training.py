"""From annotated rows to a `Model` of any kind."""

import dataclasses
import logging
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

from slu_port.core.cache import code_fingerprint, fingerprint
from slu_port.core.corpus import Resources
from slu_port.core.errors import CorpusError
from slu_port.core.manifest import Saved
from slu_port.core.rows import Group, Row
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Utterance
from slu_port.lang.tokens import Spelling, tokenize
from slu_port.metrics.scoring import score
from slu_port.models.cached import cached
from slu_port.models.calibration import Calibration
from slu_port.models.examples import Examples, Rows, distinct_rows, source_rows, target_rows
from slu_port.models.intents import fit_intents
from slu_port.models.model import Model, Tagger, tagger_class
from slu_port.models.rehearsal import rehearsed
from slu_port.models.settings import ModelSettings

logger = logging.getLogger(__name__)

NO_RESOURCES = Resources()
_SURE = 0.6
_DEV_FILE = "dev.json"


class Trained(NamedTuple):
    """A model, its parse of the dev set that calibrated it, and a key to all that made it."""

    model: Model
    dev: list[Utterance]
    key: str = ""


def train_model(
    data: Sequence[Row],
    language: str,
    settings: ModelSettings,
    *,
    resources: Resources = NO_RESOURCES,
    dev: Rows = (),
    extra: Rows = (),
    unlabelled: Sequence[str | Utterance] = (),
    teacher: Trained | None = None,
    keep: bool = False,
) -> Trained:
    """Train on `data`, and calibrate on `dev`. With `keep`, the cache is used.

    `extra` rows weigh more than the others. `unlabelled` text is labelled by the `teacher` or,
    without one, by the model itself.
    """
    texts = _distinct_texts(unlabelled)

    def train() -> Trained:
        def fit(labelled: Rows) -> Trained:
            examples = Examples.of(data, language, settings, resources, extra, labelled)
            return _tuned(rehearsed(fit_model(examples, language, settings), examples), dev)

        if not texts:
            return fit(())
        return fit(_labelled(teacher.model, texts)) if teacher else _self_trained(fit, texts, dev)

    if not keep:
        return train()
    lists = resources.synonyms, resources.lookups, resources.closed_labels, resources.open_labels
    taught_by = (teacher.key or teacher.model.saved()) if texts and teacher else None
    given = list(data), list(dev), list(extra), texts, lists, taught_by
    key = fingerprint(code_fingerprint(), language, settings, encoder_key(settings), given)
    return cached(key, train, _saved, _restored)._replace(key=key)


def fit_model(examples: Examples, language: str, settings: ModelSettings) -> Model:
    """A model that has seen no dev set."""
    cleaner, concepts, data = examples
    rows = distinct_rows(data)
    learned = [*rows, *source_rows(data)] if settings.kind == "neural" else rows
    if not any(tokenize(row.text) for row in learned if row.spans or row.intent):
        raise CorpusError("the training data has no concepts and no intents; label some of it")
    own_intents = settings.kind == "neural"
    classifier = None if own_intents else fit_intents(rows, cleaner.spelling, settings.seed)
    tagger = fit_tagger(data, settings, cleaner.spelling)
    calibration = Calibration.untuned(settings)
    return Model(language, settings, cleaner, concepts, classifier, tagger, calibration)


def fit_tagger(data: Sequence[Group], settings: ModelSettings, spelling: Spelling) -> Tagger | None:
    """The tagger, if it has anything to learn."""
    train = tagger_class(settings.kind).train
    if settings.kind != "neural" and not any(row.spans for row in target_rows(data)):
        return None
    return train(data, settings.own, spelling=spelling, seed=settings.seed)


def _tuned(model: Model, dev: Rows) -> Trained:
    if not dev:
        return Trained(model, [])
    guesses = model.guess(dev)
    calibration = model.calibration.fitted(dev, guesses.rows, rejection=model.settings.rejection)
    topic = model.topic and model.topic.tuned(guesses.signals)
    model = dataclasses.replace(model, calibration=calibration, topic=topic)
    return Trained(model, model.calibrated(guesses))


def _self_trained(fit: Callable[[Rows], Trained], texts: tuple[str, ...], dev: Rows) -> Trained:
    first = fit(())
    settings = first.model.settings
    guesses = first.model.guess(texts)
    parses = zip(guesses.rows, first.model.calibrated(guesses), strict=True)
    sure = [guess for guess, parse in parses if _is_sure(guess) and not parse.off_topic]
    second = fit(sure)
    if dev and _merit(second, dev) < _merit(first, dev):
        logger.info("The unlabelled text did not help on dev, so %s leaves it out", settings.kind)
        return first
    logger.info("%s also learned from %d utterances that it labelled", settings.kind, len(sure))
    return second


@lru_cache(maxsize=1)
def _labelled(teacher: Model, texts: tuple[str, ...]) -> list[Utterance]:
    """A better model's doubtful labels still teach. Its pupils share one reading of the texts."""
    return [row for row in teacher.parse(texts) if not row.off_topic]


def _distinct_texts(unlabelled: Sequence[str | Utterance]) -> tuple[str, ...]:
    texts = dict.fromkeys(item if isinstance(item, str) else item.text for item in unlabelled)
    return tuple(text for text in texts if len(text) <= MAX_UTTERANCE_CHARS)


def _is_sure(row: Utterance) -> bool:
    confidences = [row.intent_confidence, *(span.confidence for span in row.spans)]
    return all(confidence is None or confidence >= _SURE for confidence in confidences)


def _merit(trained: Trained, dev: Rows) -> float:
    scores = score(dev, trained.dev, intervals=False)
    return (scores.concept_accuracy or 0) + (scores.slot_f1 or 0) + (scores.intent_accuracy or 0)


def encoder_key(settings: ModelSettings) -> str | None:
    """A name in the settings says too little: the environment may choose, and files may change."""
    if settings.kind != "neural":
        return None
    from slu_port.models.neural.encoder import open_encoder

    return open_encoder(settings.neural.encoder).key


def _saved(trained: Trained) -> Saved:
    saved = trained.model.saved()
    # The encoder is large, and in the cache already.
    files = {
        name: own for name, own in saved.files.items() if not name.startswith("tagger/encoder/")
    }
    return saved._replace(files={**files, _DEV_FILE: msgspec.json.encode(trained.dev)})


def _restored(saved: Saved) -> Trained:
    dev = msgspec.json.decode(saved.files[_DEV_FILE], type=list[Utterance])
    return Trained(Model.restore(saved, "the cache"), dev)
