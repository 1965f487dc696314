"""One utterance in several wordings, each with its origin and how far to trust it."""

from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from slu_port.core.utterance import Utterance

Places = Mapping[int, tuple[int, int]]
"""Start and end in a translation, by a span's position in the source utterance."""


def are_apart(places: Places) -> bool:
    """Whether no two places overlap."""
    return all(left[1] <= right[0] for left, right in pairwise(sorted(places.values())))


class Version(msgspec.Struct, frozen=True):
    """One annotated translation, the method that made it, and how far to trust it, 0 to 1."""

    row: Utterance
    method: str
    trust: float
    origins: tuple[int, ...] = ()
    """For each of the row's spans, its position among the source utterance's."""
    translator: str = ""
    """Whose translation it is; empty for a row that a person wrote."""

    @classmethod
    def placed(
        cls, source: Utterance, text: str, places: Places, method: str, trust: float
    ) -> "Version":
        """The source utterance with another text, and its spans at these places in it."""
        origins = tuple(range(len(source.spans)))
        return cls(replace(source, text=text), method, trust, origins).moved(places)

    @property
    def places(self) -> dict[int, tuple[int, int]]:
        """Where each of the source utterance's spans now stands."""
        spans = zip(self.origins, self.row.spans, strict=True)
        return {number: (span.start, span.end) for number, span in spans}

    def moved(self, places: Places) -> "Version":
        """The same text with its spans at other places."""
        spans = dict(zip(self.origins, self.row.spans, strict=True))
        origins = tuple(sorted(places, key=places.__getitem__))
        moved = tuple(replace(spans[n], start=places[n][0], end=places[n][1]) for n in origins)
        return replace(self, row=replace(self.row, spans=moved), origins=origins)


class Versions(msgspec.Struct, frozen=True):
    """What a model learns one utterance from. Each translator's best version comes first."""

    source: Utterance | None
    """The row in the source language, if these are translations."""
    targets: tuple[Version, ...]

    @classmethod
    def given(cls, rows: Iterable[Utterance]) -> "list[Versions]":
        """Rows from a file. Those that share an id, as in `train.jsonl`, are one utterance's."""
        groups: dict[object, list[Version]] = {}
        for number, row in enumerate(rows):
            key = (number,) if row.id is None else row.id
            groups.setdefault(key, []).append(Version(row, "given", 1.0))
        return [cls(None, tuple(versions)) for versions in groups.values()]

    @property
    def rows(self) -> list[Utterance]:
        """Every version's row."""
        return [version.row for version in self.targets]

    def by(self, translators: Collection[str]) -> "Versions":
        """Only these translators' versions, and those that people wrote."""
        kept = (v for v in self.targets if not v.translator or v.translator in translators)
        return Versions(self.source, tuple(kept))
