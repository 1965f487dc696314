"""Dev predictions for each subset of the translators, for the search.

Nothing here is tuned on `dev`, so it may as well be a test set.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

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
from slu_port.models.training import fit_classifier, fit_model, fit_tagger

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
    return partial(_parse_by_union, parts, dev, settings)


def _parse_by_union(
    parts: Mapping[str, Rows], dev: Rows, settings: ModelSettings, names: Names
) -> list[Utterance]:
    rows = [row for name in names for row in parts[name]]
    return fit_model(Examples.of(rows, settings), _LANGUAGE, settings).parse(dev)


class _MeanWeights:
    """Trains one light model for each part. A subset's model is the mean of its parts' models."""

    def __init__(
        self, parts: Mapping[str, Rows], dev: Rows, settings: ModelSettings, keep: Keeper | None
    ) -> None:
        self._parts, self._dev, self._settings, self._keep = parts, dev, settings, keep
        self._halves: dict[tuple[str, bool], Model] = {}

    def __call__(self, names: Names) -> list[Utterance]:
        members = [self._half(name, tagging=False) for name in names]
        classifiers = [each.classifier for each in members if each.classifier]
        model = Model(
            _LANGUAGE,
            self._settings,
            Cleaner.pooled([each.cleaner for each in members]),
            Concepts.pooled([each.concepts for each in members]),
            IntentClassifier.mean(classifiers) if classifiers else None,
            self._tagger(names),
            Calibration.untuned(self._settings),
        )
        return model.parse(self._dev)

    def _tagger(self, names: Names) -> Tagger | None:
        taggers = [self._half(name, tagging=True).tagger for name in names]
        trained = [tagger for tagger in taggers if isinstance(tagger, CrfTagger)]
        return CrfTagger.mean(trained) if trained else None

    def _half(self, name: str, *, tagging: bool) -> Model:
        """A part's CRF, or its intent classifier, which searches for every kind can share."""
        if (name, tagging) not in self._halves:
            rows, crf = self._parts[name], self._settings.crf
            epochs = min(_MEMBER_EPOCHS, crf.epochs * crf.copies)
            # Means need like chains, so the form cannot follow from one part's labels.
            factored = crf.factored is not False
            light = replace(crf, epochs=epochs, copies=1, value_swaps=0, factored=factored)
            settings = replace(self._settings, kind="crf", crf=light)
            train = partial(_train_half, rows, settings, tagging)
            inputs = tuple(rows), settings, tagging
            self._halves[name, tagging] = self._keep(inputs, train) if self._keep else train()
        return self._halves[name, tagging]


class _AddedCounts(_MeanWeights):
    """The two-level model's counts add up exactly; only its intents come from a mean."""

    @cached_property
    def _taggers(self) -> Callable[[Names], Tagger]:
        parts = {name: Examples.of(rows, self._settings).rows for name, rows in self._parts.items()}
        return tagger_class("two-level").subsets(parts, self._settings.two_level)

    def _tagger(self, names: Names) -> Tagger:
        return self._taggers(names)


def _train_half(rows: Rows, settings: ModelSettings, tagging: bool) -> Model:
    examples = Examples.of(rows, settings)
    classifier = None if tagging else fit_classifier(examples.rows, settings)
    tagger = fit_tagger(examples, settings) if tagging else None
    return Model(
        _LANGUAGE, settings, examples.cleaner, examples.concepts, classifier, tagger, Calibration()
    )
