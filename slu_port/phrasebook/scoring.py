"""The figures by which a phrasebook rates its examples. Its folder records them."""

import msgspec


class Scoring(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A share is what remains of a score. Defaults serve saved folders that record none."""

    inexact: float = 0.99
    """The highest score of anything but an example's own words."""
    other_head: float = 0.85
    """The share for a keyword that depends on another word than in the example."""
    dropped: float = 0.6
    keywords_per_drop: int = 3
    unknown_fit: float = 0.85
    """The share for a keyword of the right class, of which the examples say nothing more."""
    least_fit: float = 0.7
    doubtful: float = 0.7
    """The share for a name that is guessed at, or a word put in the place of an idiom."""
    most_keywords: int = 60
    """A longer phrase is translated only if an example has its very words."""
    most_filled: int = 30
    most_voters: int = 10
    most_forms: int = 8
    """How many forms of an article or adjective compete, if each has `least_form_share`."""
    least_form_share: float = 0.03
    ending_letters: tuple[int, ...] = (3, 2, 1)
    """The lengths of the endings by which an unseen noun is judged, in turn."""
