"""From annotated rows to a calibrated `Model`, by the learner of any kind."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from slu_port.core.cache import fingerprint
from slu_port.core.manifest import Files, Saved
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Utterance
from slu_port.metrics.scoring import score
from slu_port.models.examples import TrainingData
from slu_port.models.learner import Learner, train_once
from slu_port.models.model import Model
from slu_port.models.tuning import Trained, tune_model
from slu_port.search.strategies import Subset

logger = logging.getLogger(__name__)

_SURE = 0.6
_DEV_FILE = "dev.json"


def train_model(
    data: TrainingData,
    learner: Learner[Any],
    *,
    dev: Sequence[Utterance] = (),
    unlabelled: Sequence[str | Utterance] = (),
    teacher: Trained | None = None,
    keep: bool = False,
) -> Trained:
    """Train on `data`, and calibrate on `dev`. With `keep`, the cache is used.

    `unlabelled` text is labelled by the `teacher` or, without one, by the model itself.
    """
    texts = _list_distinct_texts(unlabelled)

    def fit(labelled: Sequence[Utterance]) -> Trained:
        examples = learner.prepare(data._replace(labelled=labelled))
        model = learner.fit(examples)
        if learner.intents:
            model = learner.add_topic(model, examples.groups)
        return tune_model(model, dev, rejection=learner.rejection)

    def train() -> Trained:
        if not texts:
            return fit(())
        return fit(_label(teacher.model, texts)) if teacher else _self_train(fit, texts, dev)

    def pack(trained: Trained) -> Files:
        files = trained.model.pack().files
        kept = {
            name: files[name] for name in files if not name.startswith(learner.cached_elsewhere)
        }
        return {**kept, _DEV_FILE: msgspec.json.encode(trained.dev)}

    def unpack(files: Files) -> Trained:
        saved = Saved(learner.kind, data.language, learner.record(), files)
        parsed = msgspec.json.decode(files[_DEV_FILE], type=list[Utterance])
        return Trained(Model.unpack(saved, "the cache"), parsed)

    if not keep:
        return train()
    resources = replace(data.resources, passthrough={})
    taught_by = (teacher.key or teacher.model.pack()) if texts and teacher else None
    given = list(data.rows), list(dev), list(data.extra), texts, resources, taught_by
    key = fingerprint(data.language, learner.make_key(), given)
    return train_once(key, train, pack, unpack)._replace(key=key)


def _self_train(
    fit: Callable[[Sequence[Utterance]], Trained], texts: tuple[str, ...], dev: Sequence[Utterance]
) -> Trained:
    """Train again with the texts that the first model is sure of, unless dev shows a loss."""
    first = fit(())
    kind, guesses = first.model.kind, first.model.guess(texts)
    parses = zip(guesses.rows, first.model.calibrate(guesses), strict=True)
    sure = [guess for guess, parse in parses if _is_sure(guess) and not parse.off_topic]
    second = fit(sure)
    if dev and _rate(second, dev) < _rate(first, dev):
        logger.info("The unlabelled text did not help on dev, so %s leaves it out", kind)
        return first
    logger.info("%s also learned from %d utterances that it labelled", kind, len(sure))
    return second


@lru_cache(maxsize=1)  # a teacher's pupils share one reading of the texts
def _label(teacher: Model, texts: tuple[str, ...]) -> list[Utterance]:
    """Label the texts that are on topic. Even a better model's doubtful labels teach."""
    return [row for row in teacher.parse(texts) if not row.off_topic]


def _list_distinct_texts(unlabelled: Sequence[str | Utterance]) -> tuple[str, ...]:
    texts = dict.fromkeys(item if isinstance(item, str) else item.text for item in unlabelled)
    return tuple(text for text in texts if len(text) <= MAX_UTTERANCE_CHARS)


def _is_sure(row: Utterance) -> bool:
    confidences = [row.intent_confidence, *(span.confidence for span in row.spans)]
    return all(confidence is None or confidence >= _SURE for confidence in confidences)


def _rate(trained: Trained, dev: Sequence[Utterance]) -> float:
    scores = score(dev, trained.dev, intervals=False)
    figures = getattr(scores, scores.measure), scores.slot_f1, scores.intent_accuracy
    return sum(filter(None, figures))


@dataclass(frozen=True, eq=False)
class SubsetModels:
    """Gives the model of any subset of the translators. None of them has seen a dev set.

    What the subsets share is made at the first call, so this can be sent to a worker before it.
    """

    data: TrainingData
    learner: Learner[Any]
    keep: bool = True

    def __call__(self, names: Subset) -> Model:
        return self._make_model(names)

    @cached_property
    def _make_model(self) -> Callable[[Subset], Model]:
        return self.learner.prepare_subsets(self.data, keep=self.keep)
