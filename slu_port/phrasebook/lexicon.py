"""What the examples teach about words: their translations, plurals and agreeing forms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import sqrt
from typing import NamedTuple

import msgspec
from rapidfuzz.distance import Prefix

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.formats.tables.pairs import read_pairs
from slu_port.lang.tokens import Spelling, normalise, spoken_words
from slu_port.phrasebook.examples import Example
from slu_port.phrasebook.keywords import Keyword, Kind
from slu_port.phrasebook.scoring import Scoring

_UNSEEN_RIVALS = 0.3
_MAX_CHANGED_LETTERS = 3


class Entry(NamedTuple):
    """A translation, and how sure it is, from 0 to 1."""

    text: str
    trust: float


class KeywordLexicon(msgspec.Struct, frozen=True):
    """Translations by keyword form, and how the examples make plurals of them."""

    entries: dict[str, Entry]
    plurals: dict[str, tuple[int, str]]
    """By a singular's last one or two letters: how many letters to cut, and what to add."""
    plural_trust: float = 0.85

    @classmethod
    def learn(
        cls, examples: Iterable[Example], glossary: Mapping[str, str], spelling: Spelling
    ) -> "KeywordLexicon":
        """From the examples' slots. The user's `glossary` overrules them."""
        votes: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        lemmas = {}
        for example in examples:
            for keyword, slot in zip(example.source.keywords, example.slots, strict=True):
                if slot and not (text := example.rendered(slot))[0].isdigit():
                    first = not spoken_words(example.translation[: slot.start])
                    kept = (
                        lower_first(text, spelling)
                        if first and keyword.kind is not Kind.NAME
                        else text
                    )
                    votes[keyword.form][kept].append(slot.trust)
                if keyword.is_plural:
                    lemmas[keyword.form] = keyword.lemma
        entries = {form: _best(found) for form, found in votes.items()}
        entries |= {word: Entry(text, 1.0) for word, text in glossary.items()}
        known = (pair for pair in lemmas.items() if entries.keys() >= set(pair))
        return cls(entries, _plural_rules((entries[w].text, entries[p].text) for p, w in known))

    def is_usual(self, keyword: Keyword, text: str) -> bool:
        """Whether `text` is the keyword's own translation, or a form of it, and no idiom."""
        entry = self.entries.get(keyword.form)
        if entry is None or keyword.kind is Kind.NUMBER:
            return True
        return same_stem(normalise(entry.text), normalise(text))

    def translate(self, keyword: Keyword) -> Entry | None:
        """A listed form, or the plural of a listed noun if the examples show how to make it."""
        entry = self.entries.get(keyword.form) or self.entries.get(normalise(keyword.text))
        if entry or not keyword.is_plural:
            return entry
        singular = self.entries.get(keyword.lemma)
        if singular is None or " " in singular.text:
            return None
        text = singular.text
        if not (rule := self.plurals.get(text[-2:]) or self.plurals.get(text[-1:])):
            return None
        return Entry(text[: len(text) - rule[0]] + rule[1], singular.trust * self.plural_trust)


def read_lexicon(path: StrPath, languages: tuple[str, str] | None = None) -> dict[str, str]:
    """The user's own lexicon. A word that is listed twice keeps its first translation."""
    glossary: dict[str, str] = {}
    for word, text in read_pairs(path, languages):
        if not (word and text):
            raise CorpusError(f"{path}: {word or text!r} stands alone; add its other half")
        glossary.setdefault(" ".join(word.split()), text)
    return glossary


def lower_first(text: str, spelling: Spelling) -> str:
    """Without the capital that starts a sentence; an acronym keeps its own."""
    return text if text[:2].isupper() and len(text) > 1 else spelling.lower(text[:1]) + text[1:]


def same_stem(one: str, other: str) -> bool:
    """Whether two words could differ by their endings only."""
    return Prefix.similarity(one, other) >= max(len(one) - 2, len(other) - 2, min(len(one), 2))


def _best(votes: Mapping[str, list[float]]) -> Entry:
    """The root spares a word whose rivals are its synonyms and other forms."""
    text = max(votes, key=lambda text: sum(votes[text]))
    share = len(votes[text]) / (sum(map(len, votes.values())) + _UNSEEN_RIVALS)
    return Entry(text, round(max(votes[text]) * share**0.5, 2))


def _plural_rules(pairs: Iterable[tuple[str, str]]) -> dict[str, tuple[int, str]]:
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
    """Knows no grammar. `una` goes with a noun seen after `la` since the two share other nouns."""

    def __init__(self, examples: Iterable[Example], scoring: Scoring, *, guesses: bool) -> None:
        self._scoring, self._guesses = scoring, guesses
        self._forms: dict[str, Counter[str]] = defaultdict(Counter)
        self._nouns: dict[str, set[str]] = defaultdict(set)
        self._seen_with: dict[str, Counter[str]] = defaultdict(Counter)
        for example in examples:
            for companion in example.companions:
                if slot := example.slots[companion.noun]:
                    noun, form = (normalise(example.rendered(part)) for part in (slot, companion))
                    self._forms[companion.meaning][form] += 1
                    self._nouns[form].add(noun)
                    for key in self._keys(noun):
                        self._seen_with[key][form] += 1

    def forms(self, meaning: str) -> list[str]:
        """The usual ways to render a companion, commonest first."""
        counts = self._forms.get(meaning, Counter())
        least = self._scoring.least_form_share * counts.total()
        return [
            form for form, count in counts.most_common(self._scoring.most_forms) if count >= least
        ]

    def choose(self, forms: list[str], noun: str) -> str:
        """The form that suits the noun, or else nouns that end like it, or else any noun."""
        for key in self._keys(normalise(noun)):
            if seen := dict(
                self._seen_with.get(key, Counter()).most_common(self._scoring.most_forms)
            ):
                scores = {form: self._affinity(form, seen) for form in forms}
                if any(scores.values()):
                    return max(forms, key=scores.__getitem__)
        return max(forms, key=self._variety) if self._guesses else forms[0]

    def _variety(self, form: str) -> int:
        """The form that goes with the most endings is a language's default: `un`, not `una`."""
        return len({noun.split()[0][-1] for noun in self._nouns.get(form, ())})

    def _affinity(self, form: str, seen: Mapping[str, int]) -> float:
        own = self._nouns.get(form, set())
        shared = ((count, self._nouns[other]) for other, count in seen.items())
        return sum(n * len(own & nouns) / sqrt(len(own) * len(nouns) or 1) for n, nouns in shared)

    def _keys(self, noun: str) -> list[str]:
        endings = (noun.split()[0][-letters:] for letters in self._scoring.ending_letters)
        return [noun, *(f"-{ending}" for ending in endings)]
