"""Putting an input's keywords into an example's translation.

The examples teach all that this needs: each keyword's translation, how plurals are made, and which
forms of articles and adjectives go with which nouns.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import msgspec
from rapidfuzz.distance import Prefix

from slu_port.lang.numbers import NUMERAL, read_number, write_like
from slu_port.lang.tokens import Spelling, capitalise, normalise, spoken_words
from slu_port.phrasebook.clustering import Scoring, Thesaurus
from slu_port.phrasebook.examples import Companion, Example
from slu_port.phrasebook.phrases import Keyword, WordKind

_UNSEEN_RIVALS = 0.3
_MAX_CHANGED_LETTERS = 3

_Edits = dict[tuple[int, int], str]


class Rendering(NamedTuple):
    """A keyword's translation, and how sure it is, from 0 to 1."""

    text: str
    trust: float


class KeywordLexicon(msgspec.Struct, frozen=True):
    """Translations by keyword form, and how the examples make plurals of them."""

    entries: dict[str, Rendering]
    plurals: dict[str, tuple[int, str]]
    """By a singular's last one or two letters: how many letters to cut, and what to add."""
    plural_trust: float = 0.85

    @classmethod
    def learn(
        cls, examples: Iterable[Example], glossary: Mapping[str, str], spelling: Spelling
    ) -> "KeywordLexicon":
        """Learn from the examples' slots. The user's `glossary` overrules them."""
        votes: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        lemmas = {}
        for example in examples:
            for keyword, slot in zip(example.source.keywords, example.slots, strict=True):
                if slot and not (text := example.quote(slot))[0].isdigit():
                    first = not spoken_words(example.translation[: slot.start])
                    kept = (
                        lower_first(text, spelling)
                        if first and keyword.kind is not WordKind.NAME
                        else text
                    )
                    votes[keyword.form][kept].append(slot.trust)
                if keyword.is_plural:
                    lemmas[keyword.form] = keyword.lemma
        entries = {form: _elect_rendering(found) for form, found in votes.items()}
        entries |= {word: Rendering(text, 1.0) for word, text in glossary.items()}
        known = (pair for pair in lemmas.items() if entries.keys() >= set(pair))
        return cls(entries, _learn_plurals((entries[w].text, entries[p].text) for p, w in known))

    def is_usual(self, keyword: Keyword, text: str) -> bool:
        """Whether `text` is the keyword's own translation, or a form of it, and no idiom."""
        entry = self.entries.get(keyword.form)
        if entry is None or keyword.kind is WordKind.NUMBER:
            return True
        return share_stem(normalise(entry.text), normalise(text))

    def translate(self, keyword: Keyword) -> Rendering | None:
        """Look a keyword up, or make the plural of a listed noun if the examples show how."""
        entry = self.entries.get(keyword.form) or self.entries.get(normalise(keyword.text))
        if entry or not keyword.is_plural:
            return entry
        singular = self.entries.get(keyword.lemma)
        if singular is None or " " in singular.text:
            return None
        text = singular.text
        if not (rule := self.plurals.get(text[-2:]) or self.plurals.get(text[-1:])):
            return None
        return Rendering(text[: len(text) - rule[0]] + rule[1], singular.trust * self.plural_trust)


def lower_first(text: str, spelling: Spelling) -> str:
    """Take off the capital that starts a sentence. An acronym keeps its own."""
    return text if text[:2].isupper() and len(text) > 1 else spelling.lower(text[:1]) + text[1:]


def share_stem(one: str, other: str) -> bool:
    """Whether two words could differ by their endings only."""
    return Prefix.similarity(one, other) >= max(len(one) - 2, len(other) - 2, min(len(one), 2))


def _elect_rendering(votes: Mapping[str, list[float]]) -> Rendering:
    """Choose the likeliest translation. The square root spares one whose rivals are synonyms."""
    text = max(votes, key=lambda text: sum(votes[text]))
    share = len(votes[text]) / (sum(map(len, votes.values())) + _UNSEEN_RIVALS)
    return Rendering(text, round(max(votes[text]) * share**0.5, 2))


def _learn_plurals(pairs: Iterable[tuple[str, str]]) -> dict[str, tuple[int, str]]:
    votes: dict[str, Counter[tuple[int, str]]] = defaultdict(Counter)
    for singular, plural in pairs:
        stem = Prefix.similarity(singular, plural)
        cut, added = len(singular) - stem, plural[stem:]
        if stem > 1 and cut <= 1 and len(added) <= _MAX_CHANGED_LETTERS:
            for ending in (singular[-1:], singular[-2:]):
                votes[ending][cut, added] += 1
    commonest = {ending: rules.most_common(1)[0] for ending, rules in votes.items()}
    return {end: rule for end, (rule, n) in commonest.items() if 2 * n > votes[end].total()}


class Agreement:
    """Chooses the forms that agree with a noun, from the examples and with no grammar.

    `una` goes with a noun that was seen after `la`, since the two forms share other nouns.
    """

    def __init__(self, examples: Iterable[Example], scoring: Scoring, *, guesses: bool) -> None:
        self._scoring, self._guesses = scoring, guesses
        self._forms: dict[str, Counter[str]] = defaultdict(Counter)
        self._nouns: dict[str, set[str]] = defaultdict(set)
        self._seen_with: dict[str, Counter[str]] = defaultdict(Counter)
        for example in examples:
            for companion in example.companions:
                if slot := example.slots[companion.noun]:
                    noun, form = (normalise(example.quote(part)) for part in (slot, companion))
                    self._forms[companion.meaning][form] += 1
                    self._nouns[form].add(noun)
                    for key in self._list_keys(noun):
                        self._seen_with[key][form] += 1

    def list_forms(self, meaning: str) -> list[str]:
        """List the usual ways to render a companion, commonest first."""
        counts = self._forms.get(meaning, Counter())
        least = self._scoring.least_form_share * counts.total()
        return [
            form for form, count in counts.most_common(self._scoring.most_forms) if count >= least
        ]

    def choose(self, forms: list[str], noun: str) -> str:
        """Choose the form that suits the noun, or else nouns that end like it, or else any noun."""
        for key in self._list_keys(normalise(noun)):
            if seen := dict(
                self._seen_with.get(key, Counter()).most_common(self._scoring.most_forms)
            ):
                scores = {form: self._rate_affinity(form, seen) for form in forms}
                if any(scores.values()):
                    return max(forms, key=scores.__getitem__)
        return max(forms, key=self._count_endings) if self._guesses else forms[0]

    def _count_endings(self, form: str) -> int:
        """Count the endings that a form goes with. The default form, such as `un`, has most."""
        return len({noun.split()[0][-1] for noun in self._nouns.get(form, ())})

    def _rate_affinity(self, form: str, seen: Mapping[str, int]) -> float:
        own = self._nouns.get(form, set())
        shared = ((count, self._nouns[other]) for other, count in seen.items())
        return sum(n * len(own & nouns) / sqrt(len(own) * len(nouns) or 1) for n, nouns in shared)

    def _list_keys(self, noun: str) -> list[str]:
        endings = (noun.split()[0][-letters:] for letters in self._scoring.ending_letters)
        return [noun, *(f"-{ending}" for ending in endings)]


class Substitution(msgspec.Struct, frozen=True, omit_defaults=True):
    """A change to the example's translation. One made for agreement has no source words."""

    old: str
    new: str
    old_source: str | None = None
    new_source: str | None = None


class Filled(NamedTuple):
    """A translation, how sure its new words are, and what they replaced."""

    text: str
    trust: float
    substitutions: list[Substitution]


@dataclass(frozen=True)
class Substituter:
    """Rewrites an example's translation for other keywords. `spelling` is the target's."""

    lexicon: KeywordLexicon
    agreement: Agreement
    thesaurus: Thesaurus
    translated_classes: frozenset[str]
    spelling: Spelling
    scoring: Scoring

    def fill(self, example: Example, keywords: Sequence[Keyword]) -> Filled | None:
        """Put the keywords in. None if one that differs lacks a slot, rendering or agreement."""
        if not _agree_in_number(example.source.keywords, keywords):
            return None
        edits: _Edits = {}
        sources, trust = {}, 1.0
        for old, new, slot in zip(example.source.keywords, keywords, example.slots, strict=True):
            if old.form == new.form:
                continue
            if not slot or not (entry := self._render(old, new, example.quote(slot), keywords)):
                return None
            edits[slot.start, slot.end], sources[slot.start, slot.end] = entry.text, (old, new)
            is_usual = self.lexicon.is_usual(old, example.quote(slot))
            trust *= slot.trust * entry.trust * (1 if is_usual else self.scoring.doubtful)
        edits |= self._make_agree(example, edits, {at: new for at, (_, new) in sources.items()})
        text = example.translation
        made = [
            Substitution(text[slice(*at)], edits[at], *(k.text for k in sources.get(at, ())))
            for at in sorted(edits)
        ]
        return Filled(_apply_edits(text, edits), trust, made)

    def _render(
        self, old: Keyword, new: Keyword, rendered: str, keywords: Sequence[Keyword]
    ) -> Rendering | None:
        entry = self.lexicon.translate(new)
        if new.kind is WordKind.NUMBER and NUMERAL.search(new.form):
            return self._render_number(old, new, rendered, entry)
        if old.kind is WordKind.NAME:
            # Alone, an unknown name could be any unknown words.
            is_name = new.kind is WordKind.NAME and (entry or len(keywords) > 1)
            return self._render_name(old, new, rendered, entry) if is_name else None
        if entry and new.kind is WordKind.NAME and _is_copy(entry.text, new):
            return entry
        return entry and Rendering(self._match_case(entry.text, rendered), entry.trust)

    def _render_name(
        self, old: Keyword, new: Keyword, rendered: str, entry: Rendering | None
    ) -> Rendering | None:
        """Copy or translate a name as the example does its own, unless it is of another sort."""
        olds, news = (set(self.thesaurus.get(name.lemma, ())) for name in (old, new))
        akin = bool(olds & news)
        translation = entry if entry and not _is_copy(entry.text, new) else None
        if _is_copy(rendered, old):
            # `London` is translated where `Boston` was kept, but `Brandy` is no drink here.
            if translation and akin and not translation.text.islower():
                return Rendering(translation.text, translation.trust * self.scoring.doubtful)
            parts = (self.thesaurus.get(word, ()) for word in (new.lemma, *new.lemma.split()))
            can_copy = akin or all(map(self.translated_classes.isdisjoint, parts))
            return self._copy_name(new, entry) if can_copy else None
        if (olds or news) and not akin:
            return None
        if not translation and (olds or rendered.islower()) and not (entry and akin):
            return None  # where `Sunday` becomes `domingo`, a copy will not do
        text, trust = translation or self._copy_name(new, entry)
        return Rendering(text, trust * self.scoring.doubtful)

    def _copy_name(self, name: Keyword, entry: Rendering | None) -> Rendering:
        if not name.text.islower():
            return Rendering(name.text, 1.0)
        is_known = entry and _is_copy(entry.text, name)
        return Rendering(name.text.title(), 1.0 if is_known else self.scoring.doubtful)

    def _render_number(
        self, old: Keyword, new: Keyword, rendered: str, entry: Rendering | None
    ) -> Rendering | None:
        """Write a number in words only if they are known to have its value; else in digits."""
        if (digits := write_like(new.form, old.form, rendered, self.spelling.language)) is None:
            return None
        spelled = not NUMERAL.search(new.text + rendered)
        if spelled and entry and read_number(entry.text, self.spelling.language) == digits:
            return Rendering(self._match_case(entry.text, rendered), 1.0)
        return Rendering(digits, 1.0)

    def _match_case(self, text: str, replaced: str) -> str:
        if lower_first(replaced, self.spelling) == replaced:
            return text
        # The first edition of the spelling rules is the same for every language.
        return capitalise(text, self.spelling.language if self.spelling.edition > 1 else "und")

    def _make_agree(
        self, example: Example, edits: _Edits, new: Mapping[tuple[int, int], Keyword]
    ) -> _Edits:
        changes = {}
        for companion in example.companions:
            slot, at = example.slots[companion.noun], (companion.start, companion.end)
            if slot and ((slot.start, slot.end) in edits or at in edits):
                noun = edits.get((slot.start, slot.end), example.quote(slot))
                current = edits.get(at, example.quote(companion))
                forms = self._list_forms(example, companion, new.get(at), normalise(current))
                if (chosen := self.agreement.choose(forms, noun)) != forms[0]:
                    changes[at] = self._match_case(chosen, current)
        return changes

    def _list_forms(
        self, example: Example, companion: Companion, new: Keyword | None, current: str
    ) -> list[str]:
        """List a companion's forms. A keyword may change only its ending, to stay the same."""
        forms = self.agreement.list_forms(new.form if new else companion.meaning)
        if any(slot and slot.start == companion.start for slot in example.slots):
            alike = (form for form in forms if share_stem(form, current))
            value = read_number(current, self.spelling.language)
            forms = [
                f for f in alike if f.isalpha() and read_number(f, self.spelling.language) == value
            ]
        elif current not in forms:  # more likely misaligned than a rare article
            return [current]
        return [current, *forms]


def _agree_in_number(olds: Sequence[Keyword], news: Sequence[Keyword]) -> bool:
    """Whether only counted nouns change number. Another's article or verb would have to follow."""
    counted = {keyword.head for keyword in news if keyword.kind is WordKind.NUMBER}
    return all(
        old.form == new.form or old.is_plural == new.is_plural or at in counted
        for at, (old, new) in enumerate(zip(olds, news, strict=True))
    )


def find_translated_classes(examples: Iterable[Example], thesaurus: Thesaurus) -> frozenset[str]:
    """Find the classes, such as days, whose names the examples translate more than they keep."""
    lead: Counter[str] = Counter()
    for example in examples:
        for keyword, slot in zip(example.source.keywords, example.slots, strict=True):
            if slot and keyword.kind is WordKind.NAME:
                kept = _is_copy(example.quote(slot), keyword)
                for name in thesaurus.get(keyword.lemma, ())[:1]:
                    lead[name] += -1 if kept else 1
    return frozenset(+lead)


def _is_copy(text: str, keyword: Keyword) -> bool:
    return normalise(text) == normalise(keyword.text)


def _apply_edits(text: str, edits: _Edits) -> str:
    for (start, end), new in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[end:]
    return text
