"""Which parts of a text must cross unchanged, or as the user's glossary says."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import regex

from slu_port.core.bio import Token
from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.languages import base_language, language_tag
from slu_port.core.utterance import Utterance
from slu_port.formats.tables.pairs import read_pairs
from slu_port.lang.tokens import tokenize
from slu_port.translators.shield.literals import ACRONYM, Literal, shaped_literals
from slu_port.translators.shield.names import (
    Names,
    has_translation,
    is_inside_a_sentence,
    is_shouted,
    learn_names,
)

_JOINED = regex.compile(r"[\p{Cased}\p{N}]{2}")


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


@dataclass(frozen=True, eq=False)
class Shield:
    """`Shield()` knows literals by their shape alone. `Shield.learn` adds names and terms."""

    language: str = "und"
    names: Names = field(default_factory=Names)
    keep_words: tuple[str, ...] = ()
    glossary: Mapping[str, str] = field(default_factory=dict)
    intents: Mapping[str, str] = field(default_factory=dict)
    """By text, for translators that can be told what a sentence is for."""

    @classmethod
    def learn(
        cls,
        rows: Iterable[Utterance | str],
        source: str,
        target: str,
        keep_words: Iterable[str] = (),
        glossary: Mapping[str, str] | None = None,
        listed: Mapping[str, Sequence[str]] | None = None,
    ) -> "Shield":
        """The shield for a corpus, whose labels may have more values `listed`.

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
        same_script = _script(source) == _script(target)
        names = learn_names(utterances, listed or {}, language, only_acronyms=not same_script)
        intents = {row.text.strip(): row.intent for row in reversed(utterances) if row.intent}
        return cls(language, names, keep_words, glossary, intents)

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

    def keeps(self, source: str, translation: str) -> bool:
        """Whether a translation holds all of its source's literals, and its markup in order."""
        return locate(self.find(source), translation) is not None

    @cached_property
    def _found(self) -> dict[str, tuple[Literal, ...]]:
        return {}

    @cached_property
    def _terms(self) -> _Phrases:
        return _Phrases([*self.glossary, *self.keep_words])

    @cached_property
    def _names(self) -> _Phrases:
        return _Phrases(self.names.spellings)

    def _find(self, text: str) -> tuple[Literal, ...]:
        tokens = tokenize(text) if self._terms or self._names else []
        terms = [self._term(text, *found) for found in self._terms.find(tokens)]
        shaped = list(shaped_literals(text))
        asked_for = {index for term in terms for index in range(term.start, term.end)}
        guesses = [
            Literal(start, end, text[start:end], "name")
            for start, end in self._name_places(text, tokens)
            if asked_for.isdisjoint(range(start, end))
        ]
        literals: list[Literal] = []
        for each in sorted([*terms, *shaped, *guesses], key=lambda it: (it.start, -it.end)):
            if not literals or literals[-1].end <= each.start:
                literals.append(each)
        return tuple(literals)

    def _term(self, text: str, start: int, end: int, phrase: str) -> Literal:
        written = text[start:end]
        if (wording := self.glossary.get(phrase)) is None:
            return Literal(start, end, written, "exact")
        if written[0].isupper() and phrase[0].islower() and not is_inside_a_sentence(text, start):
            wording = wording[0].upper() + wording[1:]
        return Literal(start, end, wording, "term")

    def _name_places(self, text: str, tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
        spellings, common = self.names.spellings, self.names.common
        for start, end, _ in self._names.find(tokens):
            name = " ".join(text[start:end].split())
            # "Will you come?" does not start with a name.
            is_word = name.istitle() and len(tokens) > 1 and name.lower() in common
            if name in spellings and (not is_word or is_inside_a_sentence(text, start)):
                yield start, end
        # Of a word on its own, only the corpus can tell whether it is an acronym or a shout.
        if not (text.islower() or is_shouted(text) or ACRONYM.fullmatch(text.strip(" .!?"))):
            for match in ACRONYM.finditer(text, concurrent=False):
                if match[0].lower() not in common and not has_translation(match[0], self.language):
                    yield match.span()


def locate(literals: Sequence[Literal], translation: str) -> list[tuple[int, int]] | None:
    """Where each literal stands in a translation, in any letter case; None if one is lost."""
    lower = _lower(translation)
    taken = bytearray(len(translation))
    searched: dict[str, int] = {}

    def starts(wording: str, first: int) -> Iterator[int]:
        for text, sought in ((translation, wording), (lower, _lower(wording))):
            start = text.find(sought, first if text is translation else 0)
            while start >= 0:
                yield start
                start = text.find(sought, start + 1)

    places: dict[int, tuple[int, int]] = {}
    # Long ones first, so that none is found inside another. Markup comes last, in its order.
    order = sorted(
        enumerate(literals),
        key=lambda it: (1, it[0]) if it[1].kind == "markup" else (0, -len(it[1].wording)),
    )
    for number, (_, _, wording, kind) in order:
        key = "" if kind == "markup" else wording
        first = searched.get(key, 0)
        for start in starts(wording, first):
            end = start + len(wording)
            is_in_order = kind != "markup" or start >= first
            if is_in_order and not any(taken[start:end]) and _stands_apart(translation, start, end):
                break
        else:
            return None
        places[number], searched[key], taken[start:end] = (start, end), end, b"\1" * len(wording)
    return [places[number] for number in range(len(literals))]


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer


def _stands_apart(text: str, start: int, end: int) -> bool:
    """Whether a stretch is no part of a longer word in a script with capitals. APIs has API."""
    if text[start:end].isupper() and text[end : end + 1] == "s":
        end += 1
    return not any(edge and _JOINED.match(text, edge - 1) for edge in (start, end))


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


def _script(language: str) -> str | None:
    import langcodes

    return langcodes.Language.get(language_tag(language)).maximize().script
