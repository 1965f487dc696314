"""Settings of the two-level model."""

import msgspec


class TwoLevelSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The orders of both levels."""

    concept_order: int = 4
    word_order: int = 3

    @classmethod
    def paper(cls) -> "TwoLevelSettings":
        """The model of García et al."""
        return cls()
