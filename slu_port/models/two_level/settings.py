"""Settings of the two-level model."""

import msgspec

from slu_port.core.errors import SettingsError
from slu_port.lang.tokens import Spelling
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

    @classmethod
    def paper(cls) -> "TwoLevelSettings":
        """The model of García et al."""
        return cls(cues=False, word_classes=False, beam=5.0)


class Design(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What else a model's answers depend on. Defaults serve folders that record none."""

    spelling: Spelling = Spelling()
    prior_count: float = 5
    """Keeps a concept that an intent has not shown within reach."""
    all_rows_weight: float = 0.1
    intent_weight: float = 0.2
    """A concept has few cues of its own, so those of all rows and of the intent are mixed in."""
    stem_chars: int = 4
    stem_weight: float = 0.5
    ending_chars: int = 2
    ending_weight: float = 0.3
    sharpness: float = 0.5
    """Generative scores are too sure of themselves."""
