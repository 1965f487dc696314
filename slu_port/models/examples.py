"""Training data as every kind of model sees it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.rows import Group, Origin, Row, group_rows
from slu_port.core.utterance import Span, Utterance, checked
from slu_port.lang.tokens import Spelling
from slu_port.models.cleaning import Cleaner
from slu_port.models.concepts import Concepts, folded
from slu_port.models.settings import ModelSettings

Rows = Sequence[Utterance]

_EXTRA_WEIGHT = 2


class Examples(NamedTuple):
    """Cleaned rows with folded labels, and what undoes both when parsing."""

    cleaner: Cleaner
    concepts: Concepts
    data: list[Group]

    @classmethod
    def of(
        cls,
        table: Sequence[Row],
        language: str,
        settings: ModelSettings,
        resources: Resources,
        extra: Rows = (),
        labelled: Rows = (),
    ) -> "Examples":
        """`resources` are in the language of the targets. A model has `labelled` those rows."""
        extra = [checked(row, f"extra utterance {number}") for number, row in enumerate(extra, 1)]
        data = [_checked(each, number) for number, each in enumerate(group_rows(table), 1)]
        data += _weighted(extra, data, language, settings)
        annotated = [row.text for row in (*source_rows(data), *target_rows(data))]
        data += [Group(None, (Row(row, language, Origin.MODEL),)) for row in labelled]
        targets, sources = target_rows(data), source_rows(data)
        # The neural model then cleans alike with any translators, and can reuse its states.
        shown = sources or targets if settings.kind == "neural" else targets
        cleaner = replace(Cleaner.learn(shown, Spelling.of(language)), keeps_case=False)
        cleaner = cleaner.with_signs(annotated)
        if settings.kind == "crf":
            data += _listed_values(resources)
        cleaned = [_mapped(each, cleaner.clean_row) for each in data]
        concepts = Concepts.learn(data, target_rows(cleaned), resources, cleaner.spelling)
        return cls(cleaner, concepts, [_folded(each, settings) for each in cleaned])

    def by(self, translators: Collection[str]) -> list[Group]:
        """The data that these translators, and people, give."""
        return [each.by(translators) for each in self.data]


def target_rows(data: Iterable[Group]) -> list[Utterance]:
    """Every version's row, repeats included."""
    return [version.utterance for each in data for version in each.rows]


def distinct_rows(data: Iterable[Group]) -> list[Utterance]:
    """Each utterance's rows; translators that agree count once."""
    return [row for each in data for row in dict.fromkeys(each.utterances)]


def source_rows(data: Iterable[Group]) -> list[Utterance]:
    """The rows that were translated."""
    return [each.source for each in data if each.source is not None]


def _checked(versions: Group, number: int) -> Group:
    return _mapped(versions, lambda row: checked(row, f"training utterance {number}"))


def _mapped(versions: Group, change: Callable[[Utterance], Utterance]) -> Group:
    source = None if versions.source is None else change(versions.source)
    return Group(source, tuple(replace(v, utterance=change(v.utterance)) for v in versions.rows))


def _folded(versions: Group, settings: ModelSettings) -> Group:
    worded = tuple(version for version in versions.rows if version.text.strip())
    plain = _mapped(Group(versions.source, worded), folded)
    return plain if settings.intents else _mapped(plain, lambda row: replace(row, intent=None))


def _weighted(
    extra: Rows, data: Sequence[Group], language: str, settings: ModelSettings
) -> list[Group]:
    """Copies, so that an extra row outweighs all the translations of one source utterance.

    Each translator brings its own, so that the weight is right in every subset.
    """
    counts = Counter(version.translator for each in data for version in each.rows)
    owners = [
        name
        for name, count in counts.items()
        for _ in range(round(_EXTRA_WEIGHT * count / len(data)))
    ]
    if settings.kind == "neural" or len(owners) < _EXTRA_WEIGHT:
        owners = [None] * _EXTRA_WEIGHT  # the neural tagger draws one version of each utterance
    return [Group(None, (Row(row, language, translator=name),)) for row in extra for name in owners]


def _listed_values(resources: Resources) -> list[Group]:
    """Lookup tables as source rows of one value each, which the CRF swaps into its own rows."""
    return [
        Group(Utterance(text=value, spans=(Span(0, len(value), label),)), ())
        for label, values in resources.lookups.items()
        for value in values
    ]
