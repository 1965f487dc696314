"""From annotated rows to a `Model` of any kind."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance, checked
from slu_port.models.calibration import Calibration
from slu_port.models.cleaning import Cleaner
from slu_port.models.concepts import Concepts, folded
from slu_port.models.intents import IntentClassifier
from slu_port.models.model import Model
from slu_port.models.protocol import Tagger
from slu_port.models.settings import ModelSettings
from slu_port.models.taggers import tagger_class

Rows = Sequence[Utterance]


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
    """Train on `rows`; see docs/models.md for what the other data adds."""
    resources = rows.resources if isinstance(rows, Corpus) else Resources()
    rows = [checked(row, f"training utterance {n}") for n, row in enumerate([*rows, *extra], 1)]
    if not settings.intents:
        rows = [replace(row, intent=None) for row in rows]
    cleaner = Cleaner.learn(rows)
    rows = [row for row in map(cleaner.clean_row, rows) if row.text.strip()]
    if not any(row.spans or row.intent for row in rows):
        raise CorpusError("the training data has no concepts and no intents; label some of it")
    concepts = Concepts.learn([*rows, *source], resources)
    rows = list(map(folded, rows))
    seen_dev = [folded(cleaner.clean_row(row)) for row in dev] if dev else None
    classifier, tagger = (
        _classifier(rows, settings),
        _tagger(rows, settings, seen_dev, [folded(cleaner.clean_row(row)) for row in source]),
    )
    model = Model(language, settings, cleaner, concepts, classifier, tagger)
    if not dev:
        return model
    calibration = Calibration.fit(dev, model.parse(dev), rejection=settings.rejection)
    return dataclasses.replace(model, calibration=calibration)


def _classifier(rows: Rows, settings: ModelSettings) -> IntentClassifier | None:
    examples = [(row.text, row.intent) for row in rows if row.intent is not None]
    if not examples or settings.kind == "neural":
        return None
    texts, intents = zip(*examples, strict=True)
    return IntentClassifier.train(texts, intents, seed=settings.seed, cost=0.4, exclusive=True)


def _tagger(rows: Rows, settings: ModelSettings, dev: Rows | None, source: Rows) -> Tagger | None:
    if settings.kind != "neural" and not any(row.spans for row in rows):
        return None
    if settings.kind == "neural":
        return tagger_class("neural").train(
            rows, settings.neural, seed=settings.seed, dev=dev, source=source
        )
    own_settings = getattr(settings, settings.kind.replace("-", "_"))
    return tagger_class(settings.kind).train(rows, own_settings, seed=settings.seed, dev=dev)
