"""An example's translation with the input's keywords put in."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from slu_port.lang.tokens import Spelling, normalise
from slu_port.phrasebook.examples import Companion, Example
from slu_port.phrasebook.keywords import Keyword, Kind
from slu_port.phrasebook.lexicon import Agreement, Entry, KeywordLexicon, lower_first, same_stem
from slu_port.phrasebook.numbers import NUMERAL, in_digits, written_like
from slu_port.phrasebook.scoring import Scoring
from slu_port.phrasebook.thesaurus import Thesaurus

_Edits = dict[tuple[int, int], str]


class Substitution(msgspec.Struct, frozen=True, omit_defaults=True):
    """A change to the example's translation. One made for agreement has no source words."""

    old: str
    new: str
    old_source: str | None = None
    new_source: str | None = None


@dataclass(frozen=True)
class Filled:
    """A translation, how sure its new words are, and what they replaced."""

    text: str
    trust: float
    substitutions: list[Substitution]


@dataclass(frozen=True)
class Substituter:
    """`spelling` is that of the translations."""

    lexicon: KeywordLexicon
    agreement: Agreement
    thesaurus: Thesaurus
    translated_classes: frozenset[str]
    """Those of the names that the examples translate; see `translated_classes`."""
    spelling: Spelling
    scoring: Scoring

    def fill(self, example: Example, keywords: Sequence[Keyword]) -> Filled | None:
        """None if a keyword that differs has no slot or no translation, or would not agree."""
        if not _same_in_number(example.source.keywords, keywords):
            return None
        edits: _Edits = {}
        sources, trust = {}, 1.0
        for old, new, slot in zip(example.source.keywords, keywords, example.slots, strict=True):
            if old.form == new.form:
                continue
            if not slot or not (entry := self._render(old, new, example.rendered(slot), keywords)):
                return None
            edits[slot.start, slot.end], sources[slot.start, slot.end] = entry.text, (old, new)
            is_usual = self.lexicon.is_usual(old, example.rendered(slot))
            trust *= slot.trust * entry.trust * (1 if is_usual else self.scoring.doubtful)
        edits |= self._agreeing(example, edits, {at: new for at, (_, new) in sources.items()})
        text = example.translation
        made = [
            Substitution(text[slice(*at)], edits[at], *(k.text for k in sources.get(at, ())))
            for at in sorted(edits)
        ]
        return Filled(_edited(text, edits), trust, made)

    def _render(
        self, old: Keyword, new: Keyword, rendered: str, keywords: Sequence[Keyword]
    ) -> Entry | None:
        entry = self.lexicon.translate(new)
        if new.kind is Kind.NUMBER and NUMERAL.search(new.form):
            return self._number(old, new, rendered, entry)
        if old.kind is Kind.NAME:
            # Alone, an unknown name could be any unknown words.
            is_name = new.kind is Kind.NAME and (entry or len(keywords) > 1)
            return self._name(old, new, rendered, entry) if is_name else None
        if entry and new.kind is Kind.NAME and _is_copy(entry.text, new):
            return entry
        return entry and Entry(self._cased_like(entry.text, rendered), entry.trust)

    def _name(self, old: Keyword, new: Keyword, rendered: str, entry: Entry | None) -> Entry | None:
        """A name is treated as the example treats its own, unless it is of another sort."""
        olds, news = (set(self.thesaurus.get(name.lemma, ())) for name in (old, new))
        akin = bool(olds & news)
        translation = entry if entry and not _is_copy(entry.text, new) else None
        if _is_copy(rendered, old):
            # `London` is translated where `Boston` was kept, but `Brandy` is no drink here.
            if translation and akin and not translation.text.islower():
                return Entry(translation.text, translation.trust * self.scoring.doubtful)
            parts = (self.thesaurus.get(word, ()) for word in (new.lemma, *new.lemma.split()))
            can_copy = akin or all(map(self.translated_classes.isdisjoint, parts))
            return self._copied(new, entry) if can_copy else None
        if (olds or news) and not akin:
            return None
        if not translation and (olds or rendered.islower()) and not (entry and akin):
            return None  # where `Sunday` becomes `domingo`, a copy will not do
        text, trust = translation or self._copied(new, entry)
        return Entry(text, trust * self.scoring.doubtful)

    def _copied(self, name: Keyword, entry: Entry | None) -> Entry:
        if not name.text.islower():
            return Entry(name.text, 1.0)
        is_known = entry and _is_copy(entry.text, name)
        return Entry(name.text.title(), 1.0 if is_known else self.scoring.doubtful)

    def _number(
        self, old: Keyword, new: Keyword, rendered: str, entry: Entry | None
    ) -> Entry | None:
        """In words only if they are known to have its value; else in digits."""
        if (digits := written_like(new.form, old.form, rendered)) is None:
            return None
        spelled = not NUMERAL.search(new.text + rendered)
        if spelled and entry and in_digits(entry.text, self.spelling.language) == digits:
            return Entry(self._cased_like(entry.text, rendered), 1.0)
        return Entry(digits, 1.0)

    def _cased_like(self, text: str, replaced: str) -> str:
        if lower_first(replaced, self.spelling) == replaced:
            return text
        is_dotted = text[:1] == "i" and self.spelling.lower("I") != "i"
        return ("İ" if is_dotted else text[:1].upper()) + text[1:]

    def _agreeing(
        self, example: Example, edits: _Edits, new: Mapping[tuple[int, int], Keyword]
    ) -> _Edits:
        changes = {}
        for companion in example.companions:
            slot, at = example.slots[companion.noun], (companion.start, companion.end)
            if slot and ((slot.start, slot.end) in edits or at in edits):
                noun = edits.get((slot.start, slot.end), example.rendered(slot))
                current = edits.get(at, example.rendered(companion))
                forms = self._forms(example, companion, new.get(at), normalise(current))
                if (chosen := self.agreement.choose(forms, noun)) != forms[0]:
                    changes[at] = self._cased_like(chosen, current)
        return changes

    def _forms(
        self, example: Example, companion: Companion, new: Keyword | None, current: str
    ) -> list[str]:
        """A keyword may change only its ending, so that it stays the same word or number."""
        forms = self.agreement.forms(new.form if new else companion.meaning)
        if any(slot and slot.start == companion.start for slot in example.slots):
            alike = (form for form in forms if same_stem(form, current))
            value = in_digits(current, self.spelling.language)
            forms = [
                f for f in alike if f.isalpha() and in_digits(f, self.spelling.language) == value
            ]
        elif current not in forms:  # more likely misaligned than a rare article
            return [current]
        return [current, *forms]


def _same_in_number(olds: Sequence[Keyword], news: Sequence[Keyword]) -> bool:
    """Only a counted noun may change its number: another's article or verb would have to follow."""
    counted = {keyword.head for keyword in news if keyword.kind is Kind.NUMBER}
    return all(
        old.form == new.form or old.is_plural == new.is_plural or at in counted
        for at, (old, new) in enumerate(zip(olds, news, strict=True))
    )


def translated_classes(examples: Iterable[Example], thesaurus: Thesaurus) -> frozenset[str]:
    """The classes, such as days and months, whose names the examples translate more than keep."""
    lead: Counter[str] = Counter()
    for example in examples:
        for keyword, slot in zip(example.source.keywords, example.slots, strict=True):
            if slot and keyword.kind is Kind.NAME:
                kept = _is_copy(example.rendered(slot), keyword)
                for name in thesaurus.get(keyword.lemma, ())[:1]:
                    lead[name] += -1 if kept else 1
    return frozenset(+lead)


def _is_copy(text: str, keyword: Keyword) -> bool:
    return normalise(text) == normalise(keyword.text)


def _edited(text: str, edits: _Edits) -> str:
    for (start, end), new in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[end:]
    return text
