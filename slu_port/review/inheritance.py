"""The values and roles that a speaker's plain `[words](label)` takes from its source row.

A speaker may say something else than the source does, such as another city. So a span takes a
value only if its words are a known way of saying that value.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.rows import Row
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.cells import Faults
from slu_port.formats.markup import to_markup
from slu_port.lang.tokens import Spelling

INHERITED_HINT = (
    "Marked words keep these values only if they say the same. If you choose other words for the "
    "same thing, type its value too, as in [words](label:value)."
)

_UNVALUED = (
    "These words are no known translation of their source's value, so they stand for themselves: "
    "{}. Where they do mean it, type the value in the sheet, as in [words](label:value)."
)
_BY_STEM = (
    "These words differ from a known translation in their ending only, and get its value: {}. "
    "Where they mean something else, type their own value in the sheet."
)

_Words = tuple[str, ...]


class Inheritance:
    """Knows how the source's spans are said in the new language."""

    def __init__(
        self,
        table: Iterable[Row],
        synonyms: Mapping[str, Sequence[str]],
        language: str,
        replaced: Collection[str] = (),
    ) -> None:
        """The `replaced` labels get local words, which have none of the source's values."""
        self._spelling, self._synonyms, self._replaced = Spelling.of(language), synonyms, replaced
        self._wordings: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._known: set[tuple[str, str]] = set()
        for row in table:
            for original, span in row.pair_spans():
                self._learn(row.original, original, row.utterance.surface(span))

    def add_row(self, row: Utterance, source: Utterance, *, is_draft: bool) -> None:
        """Learn from the values that a person typed, or from the draft that a sheet showed."""
        for span in row.spans:
            if span.value is not None:
                self._learn(row, span, row.surface(span))
            elif is_draft and len(originals := _find_in_same_role(span, source)) == 1:
                self._learn(source, originals[0], row.surface(span))

    def complete_all(
        self, typed: Mapping[tuple[str, Utterance], Utterance]
    ) -> tuple[dict[tuple[str, Utterance], Utterance], list[str]]:
        """Give each row what its spans inherit, and warn of the values that may be wrong.

        `typed` gives each source row by the place of a speaker's row and that row. Roles that
        cannot be told are refused, all in one error.
        """
        complete, faults = {}, Faults()
        doubts: dict[str, dict[str, None]] = {_UNVALUED: {}, _BY_STEM: {}}
        for (place, row), source in typed.items():
            with faults.gather():
                found = [self._complete(span, row, source, place) for span in row.spans]
                complete[place, row] = row.with_spans(span for span, _ in found)
                for warning, case in (doubt for _, doubt in found if doubt):
                    doubts[warning][case] = None
        faults.refuse()
        return complete, [each.format(", ".join(cases)) for each, cases in doubts.items() if cases]

    def _complete(
        self, span: Span, typed: Utterance, source: Utterance, place: str
    ) -> tuple[Span, tuple[str, str] | None]:
        """Give the span its role and value. A doubt is a warning and the case that it lists."""
        words, originals = typed.surface(span), [s for s in source.spans if s.label == span.label]
        meant = self._match_spans(words, originals, source)
        candidates = _find_in_same_role(span, source)
        # Only the words tell apart spans of several roles, or more spans than the source has.
        has_more = sum(s.label == span.label for s in typed.spans) > len(originals)
        if has_more or len(set(map(_get_roles, candidates))) > 1:
            candidates = [each for each in candidates if each in meant]
        if len(set(map(_get_roles, candidates))) == 1:
            span = replace(span, role=candidates[0].role, group=candidates[0].group)
        elif not any(_get_roles(span)) and (marked := [s for s in originals if any(_get_roles(s))]):
            spans = (replace(each, start=0, end=len(words), value=None) for each in marked)
            choices = dict.fromkeys(to_markup(Utterance(text=words, spans=(s,))) for s in spans)
            raise CorpusError(
                f"{place}: the source's {span.label} has a role or a group, and that of {words!r} "
                f"cannot be told; type it, as {' or '.join(choices)}"
            )
        if span.value is not None or span.label in self._replaced:
            return span, None
        if len(values := {each.value for each in meant}) == 1:
            value = values.pop()
            is_sure = value is None or self._match_exactly(words, meant, source)
            doubt = None if is_sure else (_BY_STEM, f'{place} "{words}" for {value}')
            return replace(span, value=value), doubt
        lost = " or ".join(each.value for each in candidates or originals if each.value is not None)
        return span, (_UNVALUED, f'{place} "{words}" for {lost}') if lost else None

    def _match_spans(self, words: str, originals: Sequence[Span], source: Utterance) -> list[Span]:
        """Find the source spans that these words translate, exactly or else in another form.

        Stems do not count for a name, as María is not Mario, nor for words that are known as they
        stand, as `abuela` may be.
        """
        return self._match_exactly(words, originals, source) or [
            span
            for span in originals
            if not (source.surface(span)[0].isupper() and _get_meaning(source, span)[0].isupper())
            and (span.label, self._spelling.normalise(words)) not in self._known
            and self._stems(words) in map(self._stems, self._ways(source, span))
        ]

    def _match_exactly(self, words: str, spans: Sequence[Span], source: Utterance) -> list[Span]:
        folded = self._fold(words)
        return [span for span in spans if folded in map(self._fold, self._ways(source, span))]

    def _ways(self, source: Utterance, span: Span) -> list[str]:
        meaning = _get_meaning(source, span)
        translated = self._wordings.get((span.label, meaning), ())
        return [meaning, source.surface(span), *translated, *self._synonyms.get(meaning, ())]

    def _learn(self, source: Utterance, span: Span, words: str) -> None:
        if span.label not in self._replaced:
            self._wordings[span.label, _get_meaning(source, span)].add(words)
            self._known.add((span.label, self._spelling.normalise(words)))

    def _fold(self, words: str) -> _Words:
        return tuple(self._spelling.fold(token.word) for token in self._spelling.tokenize(words))

    def _stems(self, words: str) -> _Words:
        stems = self._spelling.stems([token.word for token in self._spelling.tokenize(words)])
        return tuple(map(self._spelling.fold, stems))


def describe_inherited(row: Utterance) -> str:
    """What each span's words stand for, as a sheet shows it: `Londres = London (from)`."""
    return "\n".join(
        row.surface(span)
        + (f" = {span.value}" if span.value is not None else "")
        + "".join(f" ({name})" for name in _get_roles(span) if name)
        for span in row.spans
        if span.value is not None or any(_get_roles(span))
    )


def without_inherited(draft: Utterance, source: Utterance) -> Utterance:
    """The draft as a sheet shows it. A value in the markup would outlive a change of its words."""

    def plain(span: Span) -> Span:
        bare = Span(span.start, span.end, span.label)
        is_alone = len(_find_in_same_role(bare, source)) == 1
        return bare if is_alone else replace(bare, role=span.role, group=span.group)

    return draft.with_spans(map(plain, draft.spans))


def _get_meaning(source: Utterance, span: Span) -> str:
    return span.value or source.surface(span)


def _get_roles(span: Span) -> tuple[str | None, str | None]:
    """Get the role and the group, which together tell apart spans of one label."""
    return span.role, span.group


def _find_in_same_role(span: Span, source: Utterance) -> list[Span]:
    """The source's spans of this label, and of the role and group that the span names, if any."""
    return [
        each
        for each in source.spans
        if each.label == span.label
        and span.role in (None, each.role)
        and span.group in (None, each.group)
    ]
