"""What a system gets wrong, for people to read."""

from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec
from rapidfuzz.distance import Levenshtein

from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.metrics.comparing import Comparisons, compare, concepts_and_values, labels
from slu_port.metrics.meaning import find_right_spans
from slu_port.metrics.pairing import pairs

MAX_ROWS = 2_000
_MAX_CONFUSIONS = 15

_Mixup = tuple[str | None, str | None]


class Confusion(msgspec.Struct, frozen=True):
    """`expected` is None for an invented concept, and `found` for a missed one.

    They are equal where the concept was found with other words or another value.
    """

    expected: str | None
    found: str | None
    count: int


class Mistake(msgspec.Struct, frozen=True):
    """An utterance that is not an exact match, or whose request is not right."""

    reference: Utterance
    hypothesis: Utterance

    @property
    def wrong_spans(self) -> frozenset[tuple[int, int, str]]:
        """The start, end and label of each span that only one side has, as slot F1 counts them.

        So is a found span that fills none of the reference's slots, by its value or its role.
        """
        right = find_right_spans(self.reference, self.hypothesis)
        ours, theirs, unfit = (
            frozenset((span.start, span.end, span.label) for span in spans)
            for spans in (
                self.reference.spans,
                self.hypothesis.spans,
                {*self.hypothesis.spans} - {*right},
            )
        )
        return unfit if self.reference.has_only_slots else (ours ^ theirs) | unfit

    @property
    def wrong_intent(self) -> bool:
        """Whether both sides have an intent, and not the same."""
        expected, found = self.reference.intent, self.hypothesis.intent
        return None not in (expected, found) and expected != found

    @property
    def wrong_names(self) -> list[str]:
        """What is missed or wrongly found, such as `label city` and `intent book`."""
        intents = (self.reference.intent, self.hypothesis.intent) if self.wrong_intent else ()
        unfilled = Counter(slot.label for slot in self.reference.slots or ())
        unfilled -= Counter(span.label for span in self.hypothesis.spans)
        labels = sorted({*unfilled, *(label for *_, label in self.wrong_spans)})
        return [*(f"label {name}" for name in labels), *(f"intent {name}" for name in intents)]


class Mistakes(msgspec.Struct, frozen=True, kw_only=True):
    """The commonest confusions, and the first `rows` of the `total` mistaken utterances."""

    concepts: tuple[Confusion, ...]
    intents: tuple[Confusion, ...]
    rows: tuple[Mistake, ...]
    total: int


def find_mistakes(
    references: Iterable[Utterance], hypotheses: Iterable[Utterance], language: str = "und"
) -> Mistakes:
    """Pair the rows as `score` does, and collect what differs."""
    paired, spelling = list(pairs(references, hypotheses)), Spelling.of(language)
    results = [compare(*pair, spelling) for pair in paired]
    compared = Comparisons(Counter(results))
    concepts: Counter[_Mixup] = Counter()
    intents: Counter[_Mixup] = Counter()
    rows = []
    for (reference, found), result in zip(paired, results, strict=True):
        if compared.has_wrong_intent(result):
            intents[reference.intent, found.intent] += 1
        if not (compared.is_exact(result) and compared.is_right_request(result)):
            hypothesis = found if compared.judges_spans else found.with_spans(())
            if not reference.has_only_slots:  # slots have no order to align by
                concepts.update(_mixups(reference, hypothesis, spelling))
            rows.append(Mistake(reference, hypothesis))
    return Mistakes(
        concepts=_commonest(concepts),
        intents=_commonest(intents),
        rows=tuple(rows[:MAX_ROWS]),
        total=len(rows),
    )


def _mixups(reference: Utterance, hypothesis: Utterance, spelling: Spelling) -> Iterator[_Mixup]:
    expected, found = concepts_and_values(reference, hypothesis, spelling)
    for step in Levenshtein.opcodes(labels(reference), labels(hypothesis)):
        ours = expected[step.src_start : step.src_end]
        theirs = found[step.dest_start : step.dest_end]
        if step.tag == "delete":
            yield from ((label, None) for label, _ in ours)
        elif step.tag == "insert":
            yield from ((None, label) for label, _ in theirs)
        else:
            yield from ((a[0], b[0]) for a, b in zip(ours, theirs, strict=True) if a != b)


def _commonest(mixups: Counter[_Mixup]) -> tuple[Confusion, ...]:
    return tuple(Confusion(*mixup, count) for mixup, count in mixups.most_common(_MAX_CONFUSIONS))
