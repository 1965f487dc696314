"""How a kind of model is trained.

A kind subclasses `Learner` and writes `fit_tagger`. It then has intents from the n-gram classifier,
an off-topic measure, calibration and a subset search, and overrides what it does otherwise.
"""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from slu_port.core.cache import MODELS, code_fingerprint, fingerprint
from slu_port.core.errors import CorpusError, MissingDependencyError, SettingsError
from slu_port.core.languages import base_language
from slu_port.core.manifest import Files, Saved, open_folder, read_recorded, save_folder
from slu_port.core.rows import Group, Origin, Row, group_rows
from slu_port.core.utterance import Utterance, checked
from slu_port.lang.names import find_name_labels
from slu_port.lang.tokens import Spelling, tokenize
from slu_port.models.calibration import Calibration, Curve
from slu_port.models.cleaning import Cleaner
from slu_port.models.concepts import Concepts, fold_labels
from slu_port.models.examples import (
    Examples,
    TrainingData,
    change_group,
    list_distinct_rows,
    list_rows,
    list_sources,
)
from slu_port.models.intents import IntentClassifier
from slu_port.models.kinds import KINDS, name_table
from slu_port.models.linear import average_classifiers, fit_intents, train_intents
from slu_port.models.model import NO_INTENT, Model, Tagger
from slu_port.models.topic import (
    OTHER_LANGUAGE,
    SAME_LANGUAGE,
    TRANSLATED,
    Allowance,
    Topic,
    TopicRow,
    fit_ngram_topic,
)
from slu_port.models.tuning import fit_curve
from slu_port.search.strategies import Subset
from slu_port.values.glosses import list_glosses
from slu_port.values.quantities import Quantities

Own = TypeVar("Own", bound=msgspec.Struct)
Result = TypeVar("Result")

EXTRA_WEIGHT = 2
_FEWEST_FRAMES = 5
_FRAMES_TO_CALIBRATE = 50
_CACHED_KIND = "cached training"


class NoSettings(msgspec.Struct, frozen=True):
    """The settings of a kind that has none."""


@dataclasses.dataclass(frozen=True)
class Learner(Generic[Own]):
    """Trains one kind of model, with the settings that a user chose."""

    kind: str
    own: Own
    """The settings of the kind's own table in a recipe."""
    seed: int = 0
    intents: bool = True
    """Whether to learn intents, where the corpus has them."""
    rejection: bool = True
    """Whether to leave out the doubtful concepts that cost accuracy on dev."""

    default_settings: ClassVar[msgspec.Struct] = NoSettings()
    paper_settings: ClassVar[msgspec.Struct | None] = None
    """Those of García et al., if they had this kind of model."""
    usual_threshold: ClassVar[float] = 0.0
    usual_curve: ClassVar[Curve] = Curve()
    usual_curve_for_translations: ClassVar[Curve] = Curve()
    """These three calibrate spans without a dev set. They were fitted on three corpora's."""
    searches_on_workers: ClassVar[bool] = True
    cached_elsewhere: ClassVar[tuple[str, ...]] = ()
    """The folders of a model that the cache leaves out, since its tagger can find them again."""

    def fit_tagger(self, groups: Sequence[Group], spelling: Spelling) -> Tagger:
        """Train the tagger on cleaned rows, at least one of which has a span."""
        raise NotImplementedError

    def require_libraries(self) -> None:
        """Refuse to go on if an optional library that this kind needs is missing."""

    def why_unavailable(self, *languages: str) -> str | None:
        """Say why no model can be trained here for these languages, or give None if one can."""
        try:
            self.require_libraries()
        except MissingDependencyError as error:
            return str(error)
        return None

    def make_key(self) -> str:
        """Make a key that changes with all that a model depends on, besides its data."""
        return fingerprint(self)

    def record(self) -> dict[str, Any]:
        """Write the settings for a manifest. `restore_learner` reads them."""
        fields = msgspec.to_builtins(self)
        own = fields.pop("own")
        return {**fields, name_table(self.kind): own}

    def prepare(self, data: TrainingData) -> Examples:
        """Check and clean the rows, and learn what a tagger need not know of their concepts."""
        groups = [
            change_group(each, partial(checked, place=f"training utterance {number}"))
            for number, each in enumerate(group_rows(data.rows), 1)
        ]
        owners = self.list_owners_of_extra(groups)
        for number, row in enumerate(data.extra, 1):
            row = checked(row, f"extra utterance {number}")
            groups += [Group(None, (Row(row, data.language, translator=each),)) for each in owners]
        annotated = [row.text for row in (*list_sources(groups), *list_rows(groups))]
        # Translators' errors would blur what kind of thing a label is for.
        written = [row for row in data.rows if row.origin == Origin.SOURCE] or data.rows
        quantities = Quantities.learn(written, data.resources, data.language)
        labelled = map(quantities.without_values, data.labelled)
        groups += [Group(None, (Row(row, data.language, Origin.MODEL),)) for row in labelled]
        cleaner = Cleaner.learn(self.list_typical_rows(groups), Spelling.of(data.language))
        cleaner = cleaner.with_signs(annotated)
        groups += self.list_more_groups(data)
        cleaned = [change_group(each, cleaner.clean_row) for each in groups]
        concepts = Concepts.learn(groups, list_rows(cleaned), data.resources, cleaner.spelling)
        language = base_language(written[0].language if written else data.language)
        names = find_name_labels((row.utterance for row in written), language)
        listing = replace(concepts.listing, name_labels=names)
        concepts = replace(concepts, quantities=quantities, listing=listing)
        glosses = list_glosses(
            list_sources(groups), data.resources, concepts.values, concepts.closed
        )
        glosses = {
            label: quantities.drop_readable(label, own, language) for label, own in glosses.items()
        }
        return Examples(
            data.language, cleaner, concepts, list(map(self._simplify, cleaned)), glosses
        )

    def list_owners_of_extra(self, groups: Sequence[Group]) -> list[str | None]:
        """List a translator for each copy of an extra row; None stands for all of them.

        The copies outweigh all the translations of one source utterance, in every subset.
        """
        counts = Counter(row.translator for each in groups for row in each.rows)
        owners = [
            name
            for name, count in counts.items()
            for _ in range(round(EXTRA_WEIGHT * count / len(groups)))
        ]
        return owners if len(owners) >= EXTRA_WEIGHT else [None] * EXTRA_WEIGHT

    def list_typical_rows(self, groups: Sequence[Group]) -> list[Utterance]:
        """List the rows that show which punctuation the model is to see."""
        return list_rows(groups)

    def list_more_groups(self, data: TrainingData) -> list[Group]:
        """List whatever else this kind learns from, besides the rows."""
        return []

    def _simplify(self, group: Group) -> Group:
        """Drop the rows that cleaning left empty, and keep only the labels that are learned."""
        worded = tuple(row for row in group.rows if row.text.strip())
        plain = change_group(Group(group.source, worded), fold_labels)
        return plain if self.intents else change_group(plain, partial(replace, intent=None))

    def fit(self, examples: Examples) -> Model:
        """Train a model, which has no off-topic measure yet and has seen no dev set."""
        rows, spelling = list_distinct_rows(examples.groups), examples.cleaner.spelling
        check_labelled(rows)
        classifier = fit_intents(rows, spelling, self.seed)
        has_spans = any(row.spans for row in rows)
        tagger = self.fit_tagger(examples.groups, spelling) if has_spans else None
        return self.make_model(examples, classifier, tagger)

    def make_model(
        self, examples: Examples, classifier: IntentClassifier | None, tagger: Tagger | None
    ) -> Model:
        """Put the trained parts together, with this kind's usual calibration."""
        threshold = self.usual_threshold if self.rejection else 0.0
        calibration = Calibration(spans=self.usual_curve, threshold=threshold)
        language, cleaner, concepts, *_ = examples
        return Model(
            self.kind, language, self.record(), cleaner, concepts, classifier, tagger, calibration
        )

    def add_topic(self, model: Model, groups: Sequence[Group]) -> Model:
        """Add the off-topic measure, and calibrate the intents, by holding out training rows."""
        groups = [each for each in groups if each.rows]
        model, allowance = self.allow_for_translation(model, groups)
        frames, spelling = name_frames(groups), model.cleaner.spelling
        rows = [
            TopicRow(row.text, row.intent if model.classifier else NO_INTENT, frame)
            for each, frame in zip(groups, frames, strict=True)
            for row in dict.fromkeys(each.utterances)
        ]
        classifier = model.classifier or fit_intents(
            (Utterance(text=row.text, intent=row.label) for row in rows), spelling, self.seed
        )
        labelled = tuple(row for row in rows if row.label is not None)
        topic, outcomes = _fit_intent_topic(labelled, spelling, self.seed, allowance)
        calibration = model.calibration
        # With a few sentence patterns, holding one out takes away most of what there is to learn.
        if len(set(frames)) >= _FRAMES_TO_CALIBRATE:
            calibration = replace(calibration, intents=fit_curve(calibration.intents, outcomes))
        return dataclasses.replace(
            model, classifier=classifier, calibration=calibration, topic=topic
        )

    def allow_for_translation(
        self, model: Model, groups: Sequence[Group]
    ) -> tuple[Model, Allowance]:
        """Choose the model's curve, and its topic's allowance, by where its rows are from."""
        if 2 * sum(not each.rows for each in groups) > len(groups):
            return model, OTHER_LANGUAGE
        # Rows from a ported file have no source, but several translations.
        if 2 * sum(each.source is not None or len(each.rows) > 1 for each in groups) <= len(groups):
            return model, SAME_LANGUAGE
        calibration = replace(model.calibration, spans=self.usual_curve_for_translations)
        return dataclasses.replace(model, calibration=calibration), TRANSLATED

    def prepare_subsets(self, data: TrainingData, *, keep: bool) -> Callable[[Subset], Model]:
        """Give a function from a subset of the translators to its model, for the search.

        This one trains on each subset's rows. A kind may have a faster stand-in, and with `keep`,
        put what its subsets share in the cache.
        """
        return lambda names: self.fit(self.prepare(data.by(names)))

    def prepare_mean_intents(
        self, examples: Examples, *, keep: bool
    ) -> Callable[[Subset], IntentClassifier | None]:
        """Give a function from a subset to the mean of one classifier for each translator."""

        @cache
        def train_member(name: str) -> IntentClassifier | None:
            inputs = list_distinct_rows(examples.by([name])), examples.cleaner.spelling, self.seed
            train = partial(fit_intents, *inputs)
            return train_part_once(IntentClassifier, inputs, train) if keep else train()

        def average(names: Subset) -> IntentClassifier | None:
            members = list(filter(None, map(train_member, names)))
            return average_classifiers(members) if members else None

        return average


def make_learner(kind: str, *, paper: bool = False, seed: int = 0) -> Learner[Any]:
    """Make a kind's learner with its default settings, or with those of García et al."""
    if kind not in KINDS:
        raise SettingsError(f"{kind!r} is not a model; choose from {', '.join(KINDS)}")
    if not 0 <= seed < 2**31:
        raise SettingsError(f"the seed {seed} is out of range; use 0 to {2**31 - 1}")
    learner = resolve_name(KINDS[kind].learner)
    own = (paper and learner.paper_settings) or learner.default_settings
    return learner(kind, own, seed, intents=not paper, rejection=not paper)


def restore_learner(kind: str, record: Mapping[str, Any]) -> Learner[Any]:
    """Make a kind's learner with the settings that `Learner.record` wrote."""
    learner = make_learner(kind, seed=record["seed"])
    own = read_recorded(type(learner.own), record.get(name_table(kind), {}))
    return dataclasses.replace(
        learner, own=own, intents=record["intents"], rejection=record["rejection"]
    )


def check_labelled(rows: Sequence[Utterance]) -> None:
    """Refuse rows that have nothing to teach."""
    if not any(tokenize(row.text) for row in rows if row.spans or row.intent):
        raise CorpusError("the training data has no concepts and no intents; label some of it")


def name_frames(groups: Sequence[Group]) -> list[str]:
    """Name each group's sentence pattern, so that rows of one pattern are held out together.

    Utterances that differ only in their values share one, unless that leaves too few.
    """
    rows = [each.original for each in groups]
    frames = ["".join(s.label if s else text for text, s in row.segments()) for row in rows]
    return frames if len(set(frames)) >= _FEWEST_FRAMES else [row.text for row in rows]


@lru_cache(maxsize=1)  # kinds that learn from the same rows share it
def _fit_intent_topic(
    rows: tuple[TopicRow, ...], spelling: Spelling, seed: int, allowance: Allowance
) -> tuple[Topic | None, list[tuple[float, bool]]]:
    return fit_ngram_topic(partial(train_intents, spelling=spelling, seed=seed), rows, allowance)


def train_once(
    inputs: object,
    train: Callable[[], Result],
    pack: Callable[[Result], Files],
    unpack: Callable[[Files], Result],
) -> Result:
    """Train, unless the cache has the result for these inputs or another process is making it."""
    trained = list[Result]()

    def fill(folder: Path) -> None:
        trained.append(train())
        save_folder(folder, Saved(_CACHED_KIND, "und", {}, pack(trained[0])))

    folder = MODELS.folder(fingerprint(code_fingerprint(), inputs), fill)
    return trained[0] if trained else unpack(open_folder(folder, [_CACHED_KIND]).files)


def train_part_once(part: Any, inputs: object, train: Callable[[], Result | None]) -> Result | None:
    """Do `train_once` for a classifier or tagger of the class `part`, which may have no rows."""
    return train_once(
        (part.__name__, inputs),
        train,
        lambda trained: part.files(trained) if trained else {},
        lambda files: part.load(files) if files else None,
    )
