"""Whether a parse means what was asked: the intent and the values, wherever their words stand.

Request accuracy, the measures of speech and a model's calibration all go by this comparison.
"""

import re
from collections import Counter
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from slu_port.core.utterance import Slot, Span, Utterance
from slu_port.lang.tokens import fold, spoken_words

# A comma before three digits may part thousands, so only a shorter fraction follows one.
_NUMBER = re.compile(r"((?:(?<!\w)-)?\d+(?:\.\d+|,\d\d?(?!\d))?)")
_PLAIN_NUMBER = re.compile(r"-?\d+([.,]\d\d?)?")
# These tell `08001` from `8001`, `A+` from `A-`, and `C#` from `C`.
_TELLING_MARKS = re.compile(r"(?<![\d.,])0+(?=\d{2})|(?<=[a-z])[+#-]+(?!\S)")


class MeaningErrors(NamedTuple):
    """How a parse differs from what was meant.

    A slot with a wrong value or role is missed. Extra spans are those beyond their label's slots.
    """

    wrong_intent: bool
    missed: int
    extra: int


def compare_meaning(reference: Utterance, parse: Utterance) -> MeaningErrors:
    """Compare a parse with a reference, which need not have the same text, or any."""
    slots = reference.list_slots()
    extra = Counter(span.label for span in parse.spans) - Counter(slot.label for slot in slots)
    missed = len(slots) - len(find_right_spans(reference, parse))
    return MeaningErrors(reference.intent not in (None, parse.intent), missed, extra.total())


def has_right_values(reference: Utterance, parse: Utterance) -> bool:
    """Whether no slot is missed and no span is extra. This is quicker than counting them."""
    wanted = len(reference.spans if reference.slots is None else reference.slots)
    return len(parse.spans) == wanted == len(find_right_spans(reference, parse))


def find_right_spans(reference: Utterance, parse: Utterance) -> list[Span]:
    """Find the spans that fill the reference's slots, one for each and in any order."""
    fillers = [
        [span for span in parse.spans if span.label == slot.label and _fills(slot, span, parse)]
        for slot in reference.list_slots()
    ]
    right: list[Span] = []
    for own in sorted(fillers, key=len):  # a slot with a choice leaves the others their only span
        right += [span for span in own if span not in right][:1]
    return right


def _fills(slot: Slot, span: Span, parse: Utterance) -> bool:
    """Whether the span's value or words are the slot's, and its role too if the slot has one."""
    texts = [text for text in (span.value, parse.surface(span)) if text]
    # An assistant acts on the value, so the right digits do not excuse another number.
    said = [*map(_make_key, texts[:1] if all(map(_PLAIN_NUMBER.fullmatch, texts)) else texts)]
    return slot.role in (None, span.role) and any(_make_key(each) in said for each in slot.values)


@lru_cache(maxsize=1 << 14)
def _make_key(value: str) -> tuple[str | Decimal, ...]:
    """Reduce a value to its numbers and its words, without case, accents or punctuation."""
    folded = fold(str(value)).replace("−", "-")
    key: list[str | Decimal] = _TELLING_MARKS.findall(folded)
    for index, part in enumerate(_NUMBER.split(folded)):
        key += [Decimal(part.replace(",", "."))] if index % 2 else spoken_words(part)
    return tuple(key) or (value,)
