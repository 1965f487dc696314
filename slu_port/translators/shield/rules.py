"""Which parts of a text must cross unchanged, or as the user's glossary says."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain

import msgspec

from slu_port.core.bio import Token
from slu_port.core.cache import fingerprint
from slu_port.core.corpus import Resources
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.languages import base_language, language_tag
from slu_port.core.utterance import Utterance, overlap
from slu_port.formats.pairs import read_pairs
from slu_port.lang.names import (
    LEAST_NAME_WORDS,
    WORD,
    has_polite_ending,
    has_translation,
    is_inside_a_sentence,
)
from slu_port.lang.tokens import fold, tokenize
from slu_port.translators.shield.literals import ACRONYM, Literal, find_shaped_literals
from slu_port.translators.shield.names import (
    LearnedNames,
    find_acronyms,
    find_codes,
    learn_names,
)

_log = logging.getLogger(__name__)
_MOST_REPORTED, _LEAST_TEXTS, _LEAST_LETTERS = 10, 3, 3
_LEAST_CAPITALS, _LEAST_CAPITAL_SHARE = 2, 0.05


class _Phrases:
    """Finds whole words and phrases, in any letter case, in time that their number does not set."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases: dict[tuple[str, ...], str] = {}
        self._lengths: dict[str, set[int]] = {}
        for phrase in phrases:
            if words := tuple(token.word for token in tokenize(phrase)):
                self._phrases.setdefault(words, phrase)
                self._lengths.setdefault(words[0], set()).add(len(words))

    def __bool__(self) -> bool:
        return bool(self._phrases)

    def find(self, tokens: Sequence[Token]) -> Iterator[tuple[int, int, str]]:
        """Every occurrence's start and end, and the phrase as it was given."""
        words = tuple(token.word for token in tokens)
        for first, word in enumerate(words):
            for stop in (first + length for length in self._lengths.get(word, ())):
                if stop <= len(words) and (phrase := self._phrases.get(words[first:stop])):
                    yield tokens[first].start, tokens[stop - 1].end, phrase


class Shield:
    """Finds a text's literals. `Shield()` goes by shape; `Shield.learn` adds names and terms."""

    def __init__(
        self,
        language: str = "und",
        names: LearnedNames | None = None,
        keep_words: Sequence[str] = (),
        glossary: Mapping[str, str] | None = None,
        intents: Mapping[str, str] | None = None,
    ) -> None:
        self.language, self.names = language, names or LearnedNames()
        self.keep_words, self.glossary = keep_words, glossary or {}
        self.intents = intents or {}
        """By text, for translators that can be told what a sentence is for."""
        self._terms = _Phrases([*self.glossary, *keep_words])
        self._names = _Phrases(self.names.spellings)
        self._found: dict[str, tuple[Literal, ...]] = {}

    @classmethod
    def learn(
        cls,
        rows: Iterable[Utterance | str],
        source: str,
        target: str,
        keep_words: Iterable[str] = (),
        glossary: Mapping[str, str] | None = None,
        resources: Resources | None = None,
    ) -> "Shield":
        """The shield for a corpus, whose `resources` may list more values.

        Into another script, names are left to the translator, which can transliterate them.
        """
        if isinstance(keep_words, str):
            raise TypeError("give a list of words to keep; write [word]")
        keep_words, glossary = tuple(keep_words), dict(glossary or {})
        if not all(text.strip() for text in (*keep_words, *glossary, *glossary.values())):
            raise SettingsError("a kept word or a glossary entry is empty; remove it or fill it in")
        if both := {word.casefold() for word in keep_words} & {
            term.casefold() for term, wording in glossary.items() if term != wording
        }:
            raise SettingsError(f"{min(both)} is both a kept word and in the glossary; choose one")
        utterances = [Utterance(text=row) if isinstance(row, str) else row for row in rows]
        language = base_language(source)
        same_script = _find_script(source) == _find_script(target)
        lookups, synonyms = (resources.lookups, resources.synonyms) if resources else ({}, {})
        codes = find_codes([*lookups.values(), *((v, *ways) for v, ways in synonyms.items())])
        names = learn_names(
            utterances, lookups, language, only_acronyms=not same_script, codes=codes
        )
        intents = {row.text.strip(): row.intent for row in reversed(utterances) if row.intent}
        return cls(language, names, keep_words, glossary, intents)

    def with_keep_words(self, more: Iterable[str]) -> "Shield":
        """The same shield, keeping these words too."""
        keep_words = (*self.keep_words, *more)
        return Shield(self.language, self.names, keep_words, self.glossary, self.intents)

    @cached_property
    def version(self) -> str:
        """Changes whenever the literals of any text may."""
        names = sorted(self.names.spellings), sorted(self.names.common)
        return fingerprint(self.language, names, self.keep_words, self.glossary)

    def find(self, text: str) -> tuple[Literal, ...]:
        """The text's literals, in order. Of two that overlap, the earlier or longer one counts."""
        if (found := self._found.get(text)) is None:
            found = self._find(text)
            # A corpus's shield meets each text many times. A server's must not hoard its users'.
            if self._terms or self._names:
                self._found[text] = found
        return found

    def _find(self, text: str) -> tuple[Literal, ...]:
        tokens = tokenize(text) if self._terms or self._names else []
        terms = [self._make_term(text, *found) for found in self._terms.find(tokens)]
        shaped = [
            each
            for each in find_shaped_literals(text)
            if not has_polite_ending(each.wording, self.language)
        ]
        asked_for = {index for term in terms for index in range(term.start, term.end)}
        guesses = [
            Literal(start, end, name, "name" if name in self.names.labelled else "capital")
            for start, end in self._find_names(text, tokens)
            if asked_for.isdisjoint(range(start, end)) and (name := text[start:end])
        ]
        literals: list[Literal] = []
        for each in sorted([*terms, *shaped, *guesses], key=lambda it: (it.start, -it.end)):
            if not (literals and overlap(literals[-1], each)):
                literals.append(each)
        return tuple(literals)

    def _make_term(self, text: str, start: int, end: int, phrase: str) -> Literal:
        written = text[start:end]
        if (wording := self.glossary.get(phrase)) is None:
            return Literal(start, end, written, "exact")
        if written[0].isupper() and phrase[0].islower() and not is_inside_a_sentence(text, start):
            wording = wording[0].upper() + wording[1:]
        return Literal(start, end, wording, "term")

    def _find_names(self, text: str, tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
        spellings, common = self.names.spellings, self.names.common
        for start, end, _ in self._names.find(tokens):
            name = " ".join(text[start:end].split())
            # "Will you come?" does not start with a name.
            is_word = name.istitle() and len(tokens) > 1 and name.lower() in common
            if name in spellings and (not is_word or is_inside_a_sentence(text, start)):
                yield start, end
        # Of a word on its own, only the corpus can tell whether it is an acronym or a shout.
        if not ACRONYM.fullmatch(text.strip(" .!?")):
            yield from (match.span() for match in find_acronyms(text, common, self.language))


def _find_script(language: str) -> str | None:
    import langcodes

    return langcodes.Language.get(language_tag(language)).maximize().script


def read_glossary(path: StrPath, source: str, target: str) -> dict[str, str]:
    """A table of terms and their translations. A term with no translation stays as it is."""
    pairs = read_pairs(path, (source, target))
    glossary: dict[str, tuple[str, str]] = {}
    for term, wording in ((term, translation or term) for term, translation in pairs if term):
        _, known = glossary.setdefault(term.casefold(), (term, wording))
        if known.casefold() != wording.casefold():
            raise CorpusError(f"{path}: {term!r} is given as {known!r} and {wording!r}; keep one")
    if not glossary:
        raise CorpusError(f"{path}: no terms; give a term and its translation in each row")
    return dict(glossary.values())


class TranslatedName(msgspec.Struct, frozen=True):
    """A word, the number of texts in which a translator changed it, and one such translation."""

    word: str
    count: int
    example: str


def find_translated_names(
    shield: Shield, pairs: Mapping[str, Iterable[tuple[str, str]]]
) -> list[TranslatedName]:
    """Find the words like names that each translator's `pairs` translate, and tell the user.

    A word is like a name if it sometimes has a capital inside a sentence, but too seldom to be
    kept without asking.
    """
    if LEAST_NAME_WORDS.get(shield.language) != 1:
        return []
    translations: dict[str, list[str]] = defaultdict(list)
    for source, translation in chain.from_iterable(pairs.values()):
        translations[source].append(translation)
    texts: dict[str, set[str]] = defaultdict(set)
    capitals: Counter[str] = Counter()
    for source in translations:
        for word, is_capitalised in set(_list_open_words(shield, source)):
            texts[word].add(source)
            capitals[word] += is_capitalised
    found = []
    for word, count in capitals.items():
        least = max(_LEAST_CAPITALS, _LEAST_CAPITAL_SHARE * len(texts[word]))
        if count >= least and not has_translation(word, shield.language):
            own = ([t for t in translations[s] if fold(word) not in fold(t)] for s in texts[word])
            if len(changed := [each[0] for each in own if each]) >= _LEAST_TEXTS:
                found.append(TranslatedName(word, len(changed), min(sorted(changed), key=len)))
    found = sorted(found, key=lambda name: (-name.count, name.word))[:_MOST_REPORTED]
    if found:
        listed = ", ".join(f"{name.word} ({name.count:,})" for name in found)
        _log.info("These were translated; if one is a name, add --keep-word WORD: %s", listed)
    return found


def _list_open_words(shield: Shield, text: str) -> Iterable[tuple[str, bool]]:
    """The words that the shield leaves to the translator, and whether each has a name's capital."""
    covered = {index for start, end, *_ in shield.find(text) for index in range(start, end)}
    for word in WORD.finditer(text, concurrent=False):
        if len(word[0]) >= _LEAST_LETTERS and word.start() not in covered:
            yield word[0].lower(), word[0].istitle() and is_inside_a_sentence(text, word.start())
