"""What a user can choose about a language model."""

import msgspec

from slu_port.core.errors import SettingsError

METHODS = ("interpolate", "union")
MAX_ORDER = 6


class LmSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[lm]` table of a recipe."""

    order: int = 3
    method: str = "interpolate"
    """`union` is one Kneser-Ney model of all the texts, duplicates kept."""
    max_ngrams: int | None = None
    """The size to prune to, unigrams included."""

    def __post_init__(self) -> None:
        if not 2 <= self.order <= MAX_ORDER:
            raise SettingsError(
                f"the order {self.order} is out of range; use 2 to {MAX_ORDER}, as kenlm reads"
            )
        if self.method not in METHODS:
            raise SettingsError(
                f"{self.method!r} is not a language-model method; choose from {', '.join(METHODS)}"
            )

    @property
    def mixes(self) -> bool:
        """Whether other sources than the texts have a part in the model."""
        return self.method == "interpolate"

    @classmethod
    def paper(cls) -> "LmSettings":
        """The trigram of García et al."""
        return cls(method="union")
