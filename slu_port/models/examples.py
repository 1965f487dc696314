"""Training data as every kind of model sees it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.utterance import Span, Utterance, checked
from slu_port.models.cleaning import Cleaner
from slu_port.models.concepts import Concepts, folded
from slu_port.models.settings import ModelSettings

Rows = Sequence[Utterance]

_EXTRA_WEIGHT = 2


class Examples(NamedTuple):
    """Cleaned rows with folded labels, and what undoes both when parsing."""

    cleaner: Cleaner
    concepts: Concepts
    rows: list[Utterance]
    source: list[Utterance]

    @classmethod
    def of(
        cls, rows: Rows, settings: ModelSettings, *, source: Rows = (), extra: Rows = ()
    ) -> "Examples":
        """A `Corpus` of rows brings its synonyms and lookup tables."""
        resources = rows.resources if isinstance(rows, Corpus) else Resources()
        rows = [*_checked(rows, "training"), *_weighted(_checked(extra, "extra"), rows, settings)]
        if settings.kind == "crf":
            source = [*source, *_listed_values(resources)]
        cleaner = Cleaner.learn(rows)
        rows, source = _cleaned(rows, cleaner, settings), _cleaned(source, cleaner, settings)
        concepts = Concepts.learn(rows, source, resources)
        return cls(cleaner, concepts, list(map(folded, rows)), list(map(folded, source)))

    def like(self, rows: Rows) -> list[Utterance]:
        """Other annotated rows, in the same form."""
        return [folded(self.cleaner.clean_row(row)) for row in rows]


def _checked(rows: Rows, role: str) -> list[Utterance]:
    return [checked(row, f"{role} utterance {number}") for number, row in enumerate(rows, 1)]


def _weighted(extra: Rows, rows: Rows, settings: ModelSettings) -> list[Utterance]:
    """Copies, so that an extra row outweighs all the translations of one source utterance."""
    ids = [row.id for row in rows if row.id is not None]
    # The neural tagger draws one version of each utterance; the others see them all.
    versions = len(ids) / len(set(ids)) if ids and settings.kind != "neural" else 1
    copies = [row for row in extra for _ in range(round(_EXTRA_WEIGHT * versions))]
    return [replace(row, id=f"extra {number}") for number, row in enumerate(copies)]


def _cleaned(rows: Rows, cleaner: Cleaner, settings: ModelSettings) -> list[Utterance]:
    cleaned = (row for row in map(cleaner.clean_row, rows) if row.text.strip())
    return [row if settings.intents else replace(row, intent=None) for row in cleaned]


def _listed_values(resources: Resources) -> list[Utterance]:
    """Lookup tables as rows of one value each, which the CRF swaps into its own rows."""
    return [
        Utterance(text=value, spans=(Span(0, len(value), label),))
        for label, values in resources.lookups.items()
        for value in values
    ]
