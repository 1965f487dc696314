"""What becomes of a source row in one translator's hands, and the counts that the user is given.

Each method of transfer takes a blank row, which names the translator and still has the source's
words, and gives it back either with its spans placed or as a `sentence` with a fault.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Utterance
from slu_port.translators.engine import Translator

_log = logging.getLogger(__name__)

Places = Mapping[int, tuple[int, int]]
"""Start and end in a translation, by a span's position in the source utterance."""

Outcome = list[Row]
"""One translator's rows for one source row: the best first, and any without labels last."""


def make_blank(source: Row, translator: Translator, language: str) -> Row:
    """Make the row that a translator is to fill. It still has the source's words."""
    origin = Origin.TABLE if translator.is_table else Origin.MACHINE
    return replace(source, language=language, origin=origin, translator=translator.name)


def place_spans(blank: Row, text: str, places: Places, method: str, trust: float = 1.0) -> Row:
    """Make the row with this text, and with the source's spans at these places in it."""
    source, numbers = blank.original, tuple(sorted(places, key=places.__getitem__))
    spans = tuple(replace(source.spans[n], start=places[n][0], end=places[n][1]) for n in numbers)
    utterance = replace(source, text=text, spans=spans)
    return replace(blank, utterance=utterance, method=method, trust=trust, span_sources=numbers)


def drop_labels(row: Row, text: str, fault: str | None) -> Row:
    """Make the row of a sentence whose labels did not cross. A language model can still use it."""
    sentence = Utterance(text=text if len(text) <= MAX_UTTERANCE_CHARS else "")
    return replace(row, utterance=sentence, kind="sentence", span_sources=(), fault=fault)


def find_best_row(outcome: Sequence[Row]) -> Row | None:
    """The first row that has its labels, or None if the source row was dropped."""
    return next((row for row in outcome if row.kind == "utterance"), None)


def find_first_fault(outcome: Sequence[Row]) -> str | None:
    """What went wrong with the source row. If a row has labels too, it was repaired."""
    return next((row.fault for row in outcome if row.fault), None)


class Tally(msgspec.Struct, frozen=True):
    """How many utterances were kept, repaired and dropped. For a label, it counts spans."""

    kept: int = 0
    repaired: int = 0
    dropped: int = 0


class Counts(Tally, frozen=True):
    """One translator's tally, in all and by reason, label and intent."""

    by_reason: dict[str, Tally] = {}
    by_label: dict[str, Tally] = {}
    by_intent: dict[str, Tally] = {}
    by_method: dict[str, int] = {}
    """How many utterances have their best version from each method."""

    def list_vanished(self) -> list[str]:
        """List the labels and intents of which no example is left."""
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
        if vanished := self.list_vanished():
            _log.warning(
                "%s: no example is left of %s; add examples or another translator",
                name,
                ", ".join(vanished),
            )


def count_outcomes(outcomes: Sequence[Sequence[Row]]) -> Counts:
    """Count the kept, repaired and dropped source rows, in all and by reason, label and intent."""
    statuses = [(outcome, _judge_outcome(outcome)) for outcome in outcomes]
    return Counts(
        **Counter(status for _, status in statuses),
        by_reason=_tally((find_first_fault(outcome), status) for outcome, status in statuses),
        by_label=_tally(pair for each in statuses for pair in _judge_spans(*each)),
        by_intent=_tally((outcome[0].original.intent, status) for outcome, status in statuses),
        by_method=dict(Counter(row.method for row in map(find_best_row, outcomes) if row)),
    )


def _judge_outcome(outcome: Sequence[Row]) -> str:
    if not find_best_row(outcome):
        return "dropped"
    return "repaired" if find_first_fault(outcome) else "kept"


def _judge_spans(outcome: Sequence[Row], status: str) -> list[tuple[str, str]]:
    """The status of each span. One that its row lost is dropped, even though the row crossed."""
    best = find_best_row(outcome)
    crossed = [span.label for span in best.utterance.spans] if best else []
    lost = Counter(span.label for span in outcome[0].original.spans) - Counter(crossed)
    return [(label, status) for label in crossed] + [(each, "dropped") for each in lost.elements()]


def _tally(statuses: Iterable[tuple[str | None, str]]) -> dict[str, Tally]:
    counters: dict[str, Counter[str]] = defaultdict(Counter)
    for name, status in statuses:
        if name is not None:
            counters[name][status] += 1
    return {name: Tally(**counters[name]) for name in sorted(counters)}
