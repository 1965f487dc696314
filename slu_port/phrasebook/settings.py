"""The thresholds of a phrasebook."""

import msgspec


class PhrasebookSettings(msgspec.Struct, frozen=True, kw_only=True):
    """`class_threshold` and `word_threshold` are those of the paper's conditions 1 and 2."""

    fine_clustering: bool = True
    """False keeps the thesaurus's classes as they are."""
    class_threshold: float = 0.05
    word_threshold: float = 0.05
    min_score: float = 0.45
    """A translation that scores less is declined."""

    def thresholds(self) -> str:
        """For messages."""
        return (
            f"class threshold {self.class_threshold:g}, word threshold {self.word_threshold:g}, "
            f"minimum score {self.min_score:g}"
        )
