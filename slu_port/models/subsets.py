"""Predictions for each subset of the translators, for the search.

Nothing here is tuned on the inputs, so they may as well be a test set.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.rows import Group, Row, rows_by
from slu_port.core.utterance import Utterance
from slu_port.models.cached import cached_model
from slu_port.models.calibration import Calibration
from slu_port.models.crf.tagger import CrfTagger
from slu_port.models.examples import Examples, Rows, distinct_rows
from slu_port.models.intents import IntentClassifier, fit_intents
from slu_port.models.model import Model, Tagger, tagger_class
from slu_port.models.settings import ModelSettings
from slu_port.models.training import NO_RESOURCES, fit_model, fit_tagger

Names = tuple[str, ...]
SubsetParser = Callable[[Names], list[Utterance]]

_MEMBER_EPOCHS = 3


def subset_parser(
    data: Sequence[Row],
    inputs: Rows,
    language: str,
    settings: ModelSettings,
    *,
    resources: Resources = NO_RESOURCES,
    extra: Rows = (),
    keep: bool = False,
) -> SubsetParser:
    """A picklable function from translators' names to their model's predictions for `inputs`.

    With `keep`, each translator's own models go in the cache, for other workers and later runs.
    """
    return _Subsets(data, inputs, language, settings, resources, extra, keep)


@dataclass
class _Subsets:
    """What subsets share is made at the first call, and so in the worker."""

    data: Sequence[Row]
    inputs: Rows
    language: str
    settings: ModelSettings
    resources: Resources
    extra: Rows
    keep: bool
    _members: dict[tuple[str, bool], Model] = field(default_factory=dict)

    def __call__(self, names: Names) -> list[Utterance]:
        if self.settings.kind == "crf" and not self.settings.crf.averaged_search:
            union = self._examples_of(rows_by(self.data, names))
            return fit_model(union, self.language, self.settings).parse(self.inputs)
        model = self._model(self.settings, self._classifier(names), self._tagger(names))
        return model.parse(self.inputs)

    def _examples_of(self, data: Sequence[Row]) -> Examples:
        return Examples.of(data, self.language, self.settings, self.resources, self.extra)

    @cached_property
    def _examples(self) -> Examples:
        return self._examples_of(self.data)

    @cached_property
    def _taggers(self) -> Callable[[Names], Tagger]:
        settings, (cleaner, _, data) = self.settings, self._examples
        subsets = tagger_class(settings.kind).subsets
        return subsets(data, settings.own, spelling=cleaner.spelling, seed=settings.seed)

    def _classifier(self, names: Names) -> IntentClassifier | None:
        if self.settings.kind == "neural":
            return None
        members = (self._member(name, tagging=False).classifier for name in names)
        trained = [classifier for classifier in members if classifier]
        return IntentClassifier.mean(trained) if trained else None

    def _tagger(self, names: Names) -> Tagger | None:
        if self.settings.kind != "crf":
            return self._taggers(names)
        members = (self._member(name, tagging=True).tagger for name in names)
        trained = [tagger for tagger in members if isinstance(tagger, CrfTagger)]
        return CrfTagger.mean(trained) if trained else None

    def _member(self, name: str, *, tagging: bool) -> Model:
        """One translator's light CRF, or its intent classifier, which all searches can share."""
        if (name, tagging) in self._members:
            return self._members[name, tagging]
        data = [Group(None, each.rows) for each in self._examples.by([name]) if each.rows]
        spelling, settings = self._examples.cleaner.spelling, _light(self.settings)

        def train() -> Model:
            if tagging:
                return self._model(settings, None, fit_tagger(data, settings, spelling))
            classifier = fit_intents(distinct_rows(data), spelling, settings.seed)
            return self._model(settings, classifier, None)

        member = cached_model((data, spelling, settings, tagging), train) if self.keep else train()
        return self._members.setdefault((name, tagging), member)

    def _model(
        self, settings: ModelSettings, classifier: IntentClassifier | None, tagger: Tagger | None
    ) -> Model:
        cleaner, concepts, _ = self._examples
        calibration = Calibration.untuned(settings)
        return Model(self.language, settings, cleaner, concepts, classifier, tagger, calibration)


def _light(settings: ModelSettings) -> ModelSettings:
    crf = settings.crf
    epochs = min(_MEMBER_EPOCHS, crf.epochs * crf.copies)
    # Means need like chains, so the form cannot follow from one translator's labels.
    light = replace(crf, epochs=epochs, copies=1, value_swaps=0, factored=crf.factored is not False)
    return replace(settings, kind="crf", crf=light)
