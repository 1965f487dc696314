"""Dev predictions for each subset of the translators, for the search.

Nothing here is tuned on `dev`, so it may as well be a test set.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from slu_port.core.utterance import Utterance
from slu_port.models.calibration import Calibration
from slu_port.models.cleaning import Cleaner
from slu_port.models.concepts import Concepts
from slu_port.models.crf.tagger import CrfTagger
from slu_port.models.examples import Examples, Rows
from slu_port.models.intents import IntentClassifier
from slu_port.models.model import Model
from slu_port.models.protocol import Tagger
from slu_port.models.settings import ModelSettings
from slu_port.models.taggers import tagger_class
from slu_port.models.training import fit_classifier, fit_model

Names = tuple[str, ...]
SubsetParser = Callable[[Names], list[Utterance]]
Keeper = Callable[[object, Callable[[], Model]], Model]
"""Given a model's inputs and a way to train it, gives that model, perhaps from a cache."""

_LANGUAGE = "und"
_MEMBER_EPOCHS = 3


def subset_parser(
    parts: Mapping[str, Rows], dev: Rows, settings: ModelSettings, *, keep: Keeper | None = None
) -> SubsetParser:
    """A picklable function from names of `parts` to their model's predictions for `dev`."""
    if settings.kind == "two-level":
        return _AddedCounts(parts, dev, settings, keep)
    if settings.kind == "crf" and settings.crf.averaged_search:
        return _MeanWeights(parts, dev, settings, keep)
    return _Unions(parts, dev, settings, keep)


@dataclasses.dataclass(frozen=True)
class _Unions:
    """Trains on the union of each subset."""

    parts: Mapping[str, Rows]
    dev: Rows
    settings: ModelSettings
    keep: Keeper | None
    _members: dict[str, Model] = dataclasses.field(default_factory=dict)

    def __call__(self, names: Names) -> list[Utterance]:
        return self._model(names).parse(self.dev)

    def _model(self, names: Names) -> Model:
        return self._trained([row for name in names for row in self.parts[name]], self.settings)

    def _trained(self, rows: Rows, settings: ModelSettings) -> Model:
        def train() -> Model:
            return fit_model(Examples.of(rows, settings), _LANGUAGE, settings)

        return self.keep((tuple(rows), settings), train) if self.keep else train()


class _MeanWeights(_Unions):
    """Trains one light CRF for each part. A subset's model is the mean of its parts' models."""

    def _model(self, names: Names) -> Model:
        epochs = min(_MEMBER_EPOCHS, self.settings.crf.epochs)
        light = replace(self.settings, crf=replace(self.settings.crf, epochs=epochs, value_swaps=0))
        for name in names:
            if name not in self._members:
                self._members[name] = self._trained(self.parts[name], light)
        members = [self._members[name] for name in names]
        taggers = [each.tagger for each in members if isinstance(each.tagger, CrfTagger)]
        return _pooled(members, CrfTagger.mean(taggers) if taggers else None)


class _AddedCounts(_Unions):
    """The two-level model's counts add up exactly. Intents come from a mean of classifiers."""

    @cached_property
    def _examples(self) -> dict[str, Examples]:
        return {name: Examples.of(rows, self.settings) for name, rows in self.parts.items()}

    @cached_property
    def _tagger(self) -> Callable[[Names], Tagger]:
        parts = {name: examples.rows for name, examples in self._examples.items()}
        return tagger_class("two-level").subsets(parts, self.settings.two_level)

    def _model(self, names: Names) -> Model:
        for name in names:
            if name not in self._members:
                self._members[name] = self._without_tagger(self._examples[name])
        return _pooled([self._members[name] for name in names], self._tagger(names))

    def _without_tagger(self, examples: Examples) -> Model:
        settings, (cleaner, concepts, rows, _) = self.settings, examples
        classifier, calibration = fit_classifier(rows, settings), Calibration.untuned(settings)
        return Model(_LANGUAGE, settings, cleaner, concepts, classifier, None, calibration)


def _pooled(members: Sequence[Model], tagger: Tagger | None) -> Model:
    classifiers = [each.classifier for each in members if each.classifier]
    return dataclasses.replace(
        members[0],
        cleaner=Cleaner.pooled([each.cleaner for each in members]),
        concepts=Concepts.pooled([each.concepts for each in members]),
        classifier=IntentClassifier.mean(classifiers) if classifiers else None,
        tagger=tagger,
    )
