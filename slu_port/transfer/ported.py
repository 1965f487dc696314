"""What a transfer gives back: the rows, and an account of every source utterance."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version

_log = logging.getLogger(__name__)


class Outcome(msgspec.Struct, frozen=True):
    """What became of one utterance: its versions, best first, and what went wrong, if anything.

    With no version it was dropped; with a version and a fault it was repaired.
    """

    source: Utterance
    versions: tuple[Version, ...] = ()
    fault: str | None = None

    @property
    def status(self) -> str:
        """`kept`, `repaired` or `dropped`."""
        if not self.versions:
            return "dropped"
        return "repaired" if self.fault else "kept"

    def backed_by(self, other: "Outcome") -> "Outcome":
        """This outcome, with another method's versions after its own."""
        return replace(self, versions=distinct(self.versions + other.versions))


def distinct(versions: Iterable[Version]) -> tuple[Version, ...]:
    """The versions in order, less those that repeat an earlier one's row."""
    by_row: dict[Utterance, Version] = {}
    for version in versions:
        by_row.setdefault(version.row, version)
    return tuple(by_row.values())


class Tally(msgspec.Struct, frozen=True):
    """Utterances by what became of them; for a label, spans."""

    kept: int = 0
    repaired: int = 0
    dropped: int = 0


class Counts(Tally, frozen=True):
    """The totals, and the same split in several ways."""

    by_reason: dict[str, Tally] = {}
    by_label: dict[str, Tally] = {}
    by_intent: dict[str, Tally] = {}
    by_method: dict[str, int] = {}
    """How many utterances have their best version from each method."""

    def vanished(self) -> list[str]:
        """The labels and intents of which no example is left."""
        return [
            f"{kind} {name}"
            for kind, tallies in (("label", self.by_label), ("intent", self.by_intent))
            for name, tally in tallies.items()
            if not tally.kept + tally.repaired
        ]

    def summary(self) -> str:
        """One line with the totals and their reasons."""
        reasons = "".join(
            f"; {reason}: {tally.repaired:,} repaired, {tally.dropped:,} dropped"
            for reason, tally in self.by_reason.items()
        )
        return f"{self.kept:,} kept, {self.repaired:,} repaired, {self.dropped:,} dropped{reasons}"

    def warn_of_vanished(self, name: str) -> None:
        """Tell the user of each label and intent that has no example left."""
        if vanished := self.vanished():
            _log.warning(
                "%s: no example is left of %s; add examples or another translator",
                name,
                ", ".join(vanished),
            )


class Ported(msgspec.Struct, frozen=True, dict=True):
    """One translator's annotated translation of a corpus, with an outcome for each utterance."""

    outcomes: tuple[Outcome, ...]
    sentences: tuple[str, ...] = ()
    """Each utterance's whole-sentence translation, for the language model; empty if it has none."""
    values: dict[str, str] = {}
    """The translations of the corpus's synonyms and listed values, by their source text."""

    @cached_property
    def rows(self) -> tuple[Utterance, ...]:
        """Every version of every utterance. Versions share their id, and the best comes first."""
        return tuple(version.row for outcome in self.outcomes for version in outcome.versions)

    @cached_property
    def best(self) -> tuple[Utterance, ...]:
        """The best version of each utterance that crossed."""
        return tuple(outcome.versions[0].row for outcome in self.outcomes if outcome.versions)

    @cached_property
    def counts(self) -> Counts:
        """Kept, repaired and dropped, in all and by reason, label and intent."""
        return _count(self.outcomes)


def _count(outcomes: Sequence[Outcome]) -> Counts:
    return Counts(
        **Counter(outcome.status for outcome in outcomes),
        by_reason=_tallies((outcome.fault, outcome.status) for outcome in outcomes),
        by_label=_tallies(pair for outcome in outcomes for pair in _label_statuses(outcome)),
        by_intent=_tallies((outcome.source.intent, outcome.status) for outcome in outcomes),
        by_method=dict(Counter(item.versions[0].method for item in outcomes if item.versions)),
    )


def _label_statuses(outcome: Outcome) -> list[tuple[str, str]]:
    """A span that its row lost counts as dropped, even though the row crossed."""
    crossed = [span.label for version in outcome.versions[:1] for span in version.row.spans]
    lost = Counter(span.label for span in outcome.source.spans) - Counter(crossed)
    return [(label, outcome.status) for label in crossed] + [
        (label, "dropped") for label in lost.elements()
    ]


def _tallies(statuses: Iterable[tuple[str | None, str]]) -> dict[str, Tally]:
    counters: dict[str, Counter[str]] = defaultdict(Counter)
    for name, status in statuses:
        if name is not None:
            counters[name][status] += 1
    return {name: Tally(**counters[name]) for name in sorted(counters)}
