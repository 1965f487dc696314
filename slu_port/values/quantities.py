"""Which labels are quantities, and the whole extent and the value of their spans."""

import logging
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.languages import base_language
from slu_port.core.rows import Row
from slu_port.core.utterance import Extent, Span, Utterance
from slu_port.formats.values import find_closed_labels
from slu_port.lang.numbers import BEFORE_CENTS, cuts_digits, is_padded_code
from slu_port.lang.tokens import fold
from slu_port.values.finding import find_quantities
from slu_port.values.pieces import SCALES, is_large_word, read_fraction, split_pieces
from slu_port.values.resolving import KINDS, Quantity, is_definite, read_quantity

_log = logging.getLogger(__name__)

_NEARLY_ALL = 0.9
_MOST_MENTIONS = 300
_NUMERIC = re.compile(r"-?\d+(\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LETTERED = re.compile(r"[\d.,]+ ?[A-Za-z]")
_CODE_LETTERS = re.compile(r"[a-z]-?$", re.IGNORECASE)
_CODE = re.compile(r"\+?\d[\d -]{3,}")

_Mention = tuple[str, str | None, str]
"""A span's words, its annotated value, and their language."""


class Quantities(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a model knows of quantities. The defaults, as in an old folder, change no span."""

    language: str = "und"
    kinds: dict[str, str] = {}
    """The kind of each label that is a quantity."""
    signed: frozenset[str] = frozenset()
    """The labels that were seen with a negative number."""
    dimensions: tuple[str, ...] = ()
    """What `/model/parse` gives in place of Duckling."""
    timezone: str | None = None

    @classmethod
    def learn(cls, rows: Sequence[Row], resources: Resources, language: str) -> "Quantities":
        """Take the declared kinds, and infer the others from rows that people wrote."""
        mentions = defaultdict[str, list[_Mention]](list)
        for row in rows:
            for span in row.utterance.spans:
                words = row.utterance.surface(span)
                value = None if fold(span.value or "") in ("", fold(words)) else span.value
                mentions[span.label].append((words, value, row.language))
        closed = find_closed_labels((row.utterance for row in rows), resources)
        kinds = {
            label: _infer_kind(own[:: len(own) // _MOST_MENTIONS + 1], label in closed)
            for label, own in mentions.items()
            if label not in resources.lookups and label not in resources.kinds
        } | dict(resources.kinds)
        known = {label: kind for label, kind in kinds.items() if kind and kind in KINDS}
        signed = (label for label in known if any(map(_is_negative, set(mentions[label]))))
        return cls(language, known, frozenset(signed), resources.dimensions, resources.timezone)

    def report(self) -> None:
        """Say which labels are quantities, so that a user can see a wrong guess."""
        if listed := ", ".join(f"{label} ({kind})" for label, kind in sorted(self.kinds.items())):
            _log.info("These labels are quantities, and get values from their words: %s.", listed)

    def now(self) -> datetime:
        """Give the time in the project's zone, or else on this machine's clock."""
        return datetime.now(find_timezone(self.timezone))

    def without_values(self, row: Utterance) -> Utterance:
        """Take the resolved values out of a parse, lest today's date be learned for `today`."""
        spans = (replace(s, value=None) if s.label in self.kinds else s for s in row.spans)
        return row.with_spans(spans)

    def drop_readable(self, label: str, values: Mapping[str, str], language: str) -> dict[str, str]:
        """Keep the wordings that only their annotation gives a value, as `maximum` may be 100.

        A time keeps none, since its value was right on one day only.
        """
        if (kind := self.kinds.get(label)) is None:
            return dict(values)
        return {
            words: value
            for words, value in values.items()
            if kind != "time" and words != value and not find_quantities(words, kind, language)
        }

    def complete(self, text: str, spans: Sequence[Span]) -> list[Span]:
        """Widen or merge spans to whole quantities, and give them their values."""
        done, kinds = list(spans), {self.kinds.get(span.label) for span in spans}
        for kind in (kind for kind in KINDS if kind in kinds):
            found = find_quantities(text, kind, self.language, now := self.now())
            for quantity in found:
                parts = _locate(done, quantity)
                if {self.kinds.get(span.label) for span in done[parts]} == {kind}:
                    done[parts] = self._merge(text, done[parts], quantity, now)
            on = self._find_only_day(text, done, now) if kind == "time" else None
            for index, span in enumerate(done):
                if self.kinds.get(span.label) == kind:
                    done[index] = self._with_value(text, span, found[_locate(found, span)], now, on)
        return done

    def _find_only_day(self, text: str, spans: Sequence[Span], now: datetime) -> datetime | None:
        """Find the day to which a sentence's bare hours belong, if its spans name just one."""
        said = (text[s.start : s.end] for s in spans if self.kinds.get(s.label) == "time")
        times = filter(None, (read_quantity(words, "time", self.language, now) for words in said))
        days = [*{time.value for time in times if time.unit == "day"}]
        return (
            datetime.fromisoformat(days[0]).replace(tzinfo=now.tzinfo) if len(days) == 1 else None
        )

    def _merge(self, text: str, parts: list[Span], whole: Quantity, now: datetime) -> list[Span]:
        """Make one span of those that lie on a quantity. Edges that lose nothing are kept.

        Spans stay apart if one reaches beyond the quantity, since it may hold another.
        """
        surest = max(parts, key=lambda span: span.confidence or 0)
        kind = self.kinds[surest.label]
        start, end = min(parts[0].start, whole.start), max(parts[-1].end, whole.end)
        # `Numbers.keep_whole` has joined all the digits that belong together.
        if any(cuts_digits(text, span) for span in parts):
            return parts
        own = read_quantity(text[parts[0].start : parts[0].end], kind, self.language, now)
        if len(parts) == 1:
            is_whole = (start, end) == (surest.start, surest.end) or (own and own[2:] == whole[2:])
            is_kept = is_whole or self._has_doubtful_sign(text, surest, whole)
        else:
            # A date and its time of day, or hours and minutes, may well be two concepts.
            is_two = kind != "number" and len({(span.label, span.role) for span in parts}) > 1
            # `[$20] and [30]` is more often a range than dollars and cents.
            between = text[parts[0].end : parts[1].start].strip()
            has_conjunction = between not in ("", BEFORE_CENTS.get(base_language(self.language)))
            is_range = kind == "amount" and has_conjunction and bool(own and own.unit)
            is_kept = is_two or is_range or (start, end) != whole[:2]
        return parts if is_kept else [replace(_without_value(surest), start=start, end=end)]

    def _has_doubtful_sign(self, text: str, span: Span, number: Quantity) -> bool:
        """Whether a `minus` that the tagger left out may be none, as in `al menos 2`."""
        is_left_out = number.value.startswith("-") and number.start < span.start
        return is_left_out and text[number.start].isalpha() and span.label not in self.signed

    def _is_all_there_is(self, text: str, span: Span, quantity: Quantity) -> bool:
        """Whether a span's other words are mere neighbours, as in `al 50` and `30도로`.

        Beside a time or a duration, unknown words mostly change it.
        """
        is_inside = span.start <= quantity.start and quantity.end <= span.end
        is_code = _CODE_LETTERS.search(text, span.start, quantity.start)  # `D14` is not 14
        if is_code or not is_inside or self.kinds[span.label] not in ("number", "amount"):
            return False
        before = text[span.start : quantity.start]
        rest = f"{before} {text[quantity.end : span.end]}"
        said = text[quantity.start : quantity.end]
        if before.strip() and is_large_word(split_pieces(said, self.language, "number")[0], said):
            return False  # the unknown word may multiply it, as in `anderthalb tausend`
        has_factor = any(
            w in SCALES or read_fraction(w, self.language) for w in rest.lower().split()
        )
        return not has_factor and not any(character.isnumeric() for character in rest)

    def _with_value(
        self, text: str, span: Span, inside: Sequence[Quantity], now: datetime, on: datetime | None
    ) -> Span:
        kind, words = self.kinds[span.label], text[span.start : span.end]
        if kind == "number" and is_padded_code(words):
            return replace(_without_value(span), value=words)
        if inside and self._has_doubtful_sign(text, span, inside[0]):
            return _without_value(span)
        own = read_quantity(words, kind, self.language, now, on)
        if not own and len(inside) == 1 and self._is_all_there_is(text, span, inside[0]):
            own = inside[0]
        if kind == "amount" and own:
            span = replace(span, unit=own.unit)
        if kind != "time" and span.value != words and _NUMERIC.fullmatch(span.value or ""):
            return span  # it was annotated so, as `half` may be 30
        if own and own.unit == "ordinal":
            durations = _find_durations(text, self.language)
            if durations[_locate(durations, span)]:  # `un cuarto de hora` has no fourth
                return _without_value(span)
        if own and is_definite(own, kind):
            return replace(_without_value(span), value=own.value)
        # A date that was annotated for such words was right on that day only.
        return _without_value(span) if _DATE.match(span.value or "") else span


def find_timezone(name: str | None) -> ZoneInfo | None:
    """Open a zone such as `Europe/Madrid`. Any other name gives None."""
    try:
        return ZoneInfo(name) if name else None
    except (LookupError, ValueError, OSError):
        return None


@lru_cache(maxsize=1)  # each of a text's ordinals asks for them
def _find_durations(text: str, language: str) -> list[Quantity]:
    return find_quantities(text, "duration", language)


def _locate(ordered: Sequence[Extent], other: Extent) -> slice:
    """Find those of some stretches, which are in order and apart, that overlap another."""
    first = bisect_right(ordered, other.start, key=lambda each: each.end)
    return slice(first, bisect_left(ordered, other.end, key=lambda each: each.start))


def _without_value(span: Span) -> Span:
    return replace(span, value=None, nearest_value=None, value_confidence=None)


def _is_negative(mention: _Mention) -> bool:
    words, value, language = mention
    found = read_quantity(words, "number", language)
    return (value or (found.value if found else "")).startswith("-")


def _infer_kind(mentions: Sequence[_Mention], is_closed: bool) -> str | None:
    """Find the kind that nearly all mentions are of. A closed label's `Monday` stays as it is."""
    if _are_identifiers([words for words, value, _ in mentions if value is None]):
        return None
    for kind in KINDS[:-1] if is_closed else KINDS:
        misfits = 0
        for words, value, language in mentions:
            if value is None:
                found = read_quantity(words, kind, language)
                misfits += not (found and is_definite(found, kind))
            else:
                misfits += not (kind == "number" and _NUMERIC.fullmatch(value))
            if len(mentions) - misfits < _NEARLY_ALL * len(mentions):
                break
        else:
            return kind
    return None


def _are_identifiers(wordings: Sequence[str]) -> bool:
    """Whether these are postcodes or the like: long runs of digits, few of which are round.

    Nor does a lone letter show a kind, since `5 m` may be metres and `4K` a screen.
    """
    codes = [words for words in wordings if _CODE.fullmatch(words) and not _DATE.match(words)]
    odd = [code for code in codes if not code.endswith("00")]
    odd += filter(_LETTERED.fullmatch, wordings)
    return any(map(is_padded_code, codes)) or 2 * len(odd) > len(wordings)
