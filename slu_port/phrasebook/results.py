"""What a phrasebook says about each input."""

from typing import Literal

import msgspec


class Substitution(msgspec.Struct, frozen=True, omit_defaults=True):
    """A change to the example's translation. One made for agreement has no source words."""

    old: str
    new: str
    old_source: str | None = None
    new_source: str | None = None


class Match(msgspec.Struct, frozen=True):
    """How one example gave the translation of an input, or of one of its sentences."""

    translation: str
    score: float
    expression: str
    example: str
    example_translation: str
    substitutions: list[Substitution]
    dropped: list[str]


class Translation(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`translation` is None if the input was declined."""

    id: str | int | None = None
    text: str
    translation: str | None
    origin: Literal["phrasebook", "machine"] | None = None
    score: float | None = None
    """From 0 to 1; 1 for an example's own words."""
    matches: list[Match] = []
    declined: str | None = None
    """Why the phrasebook gave no translation."""
    translator: str | None = None
    """The machine translator that gave one instead."""
