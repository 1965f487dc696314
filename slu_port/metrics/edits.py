"""Substitutions, deletions and insertions between two sequences."""

from collections.abc import Hashable, Sequence

import msgspec
from rapidfuzz.distance import Levenshtein

# A substitution costs one part in this many more than the other edits, so that one distance
# holds both the fewest errors and, among alignments with that many, the fewest substitutions.
_EDIT_COST = 1 << 20
_COSTS = (_EDIT_COST, _EDIT_COST, _EDIT_COST + 1)


class Edits(msgspec.Struct, frozen=True, gc=False):
    """What turns a reference into a hypothesis."""

    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def errors(self) -> int:
        """The edit distance."""
        return self.substitutions + self.deletions + self.insertions


def count_edits(reference: Sequence[Hashable], hypothesis: Sequence[Hashable]) -> Edits:
    """The fewest edits. Ties go to the alignment with the most matches, as in sclite."""
    cost = Levenshtein.distance(reference, hypothesis, weights=_COSTS)
    errors, substitutions = divmod(cost, _EDIT_COST)
    deletions = (errors - substitutions + len(reference) - len(hypothesis)) // 2
    return Edits(substitutions, deletions, errors - substitutions - deletions)
