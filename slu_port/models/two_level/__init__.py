"""The two-level model and its settings: an automaton over concepts, with one over words in each."""

import msgspec

from slu_port.core.errors import SettingsError
from slu_port.ngram.settings import MAX_ORDER


class TwoLevelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[two_level]` table of a recipe."""

    concept_order: int = 4
    word_order: int = 3
    cues: bool = True
    """Whether unlabelled words are modelled by the concept that follows them."""
    word_classes: bool = True
    """Whether a word that a concept has not seen is judged by its start and its end."""
    beam: float = 4.0
    """How much dearer than the best, in nats, a path may look and still be followed."""

    def __post_init__(self) -> None:
        for name in ("concept_order", "word_order"):
            if not 1 <= getattr(self, name) <= MAX_ORDER:
                raise SettingsError(f"two_level.{name} is out of range; use 1 to {MAX_ORDER}")
        if not self.beam >= 1:
            raise SettingsError(f"two_level.beam is {self.beam}; use 1 or more")
