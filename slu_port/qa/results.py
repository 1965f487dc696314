"""The `results.json` of `qa port`, which is also what a report on a character shows."""

from collections.abc import Mapping, Sequence

import msgspec

from slu_port.qa.evaluation import CharacterScores
from slu_port.qa.settings import QaSettings
from slu_port.search.subsets import SearchResult
from slu_port.translators.shield.rules import TranslatedName


class Selection(msgspec.Struct, frozen=True):
    """What the ported character was trained on."""

    translators: tuple[str, ...]
    both_languages: bool
    """Whether it learned from the source questions too."""
    search: SearchResult | None = None

    @property
    def ranking(self) -> list[str]:
        """Every translator, the best on its own first; without dev, as they were given."""
        if self.search is None:
            return list(self.translators)
        return [entry.names[0] for entry in self.search.scores if len(entry.names) == 1]


class QaResults(msgspec.Struct, frozen=True, kw_only=True):
    """A character that was scored but not ported has only a `target`, `settings` and `test`."""

    format_version: int = 1
    source: str | None = None
    target: str
    settings: QaSettings
    dropped: Mapping[str, Sequence[str]] = {}
    """For each translator, the questions that it gave no usable translation of."""
    selection: Selection | None = None
    dev: CharacterScores | None = None
    test: CharacterScores | None = None
    name: str = ""
    command: tuple[str, ...] = ()
    """The words after `slu-port qa port` that repeat the run."""
    notes: tuple[str, ...] = ()
    translated_names: tuple[TranslatedName, ...] = ()
    unreviewed_responses: int = 0
    review_sheet: str | None = None
