"""People's and product names, learned from how a corpus writes and labels them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

import msgspec
import regex

from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import fold
from slu_port.translators.shield.literals import ACRONYM, shaped_literals

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_INSIDE_A_SENTENCE = regex.compile(r"(?<=[\p{L}\p{M}\p{N},] {1,9}|\p{L}['’])")
CAPITALISES_NOUNS = {"de", "gsw", "lb", "nds"}
# With this many capitals, and this share of its uses, a word is a name in lower case too.
_OFTEN, _LEAST_SHARE = 10, 0.2
_LEAST_PLACE_SHARE = 0.25
_LONGEST_PLACE_WORDS, _LONGEST_NAME_CHARS = 4, 100
_LEAST_COPIED_SHARE, _LEAST_VALUES = 0.6, 8
# What has a capital and a translation, and is in neither GeoNames nor the CLDR.
_OTHER_WORDS = {
    "en": """
        am pm id pc faq asap atm usa uk eu un nyc mr mrs ms miss dr doctor sir madam mom mum mommy
        dad daddy mother father grandma grandpa aunt uncle god internet earth north south east west
        christmas xmas easter halloween thanksgiving eve day new year valentine celsius fahrenheit
        america england scotland wales britain holland korea bavaria tuscany sicily andalusia
        catalonia alps atlantic pacific mediterranean seville venice cologne british scottish swiss
    """,
    "fr": "ue noël pâques toussaint ascension pentecôte monsieur madame mme dieu angleterre alpes",
    "es": "ue ee uu navidad pascua nochevieja nochebuena señor señora sr sra dios inglaterra",
    "it": "ue natale pasqua capodanno ferragosto signor signora dio inghilterra",
    "pt": "ue eua natal páscoa senhor senhora sr sra deus inglaterra",
}
_ENGLISH_PEOPLES = regex.compile(r"(\w{3,}?)i?(?:an|ese|ish|i)s?")


@dataclass(frozen=True)
class Names:
    """`spellings` are names as they are written. `common` words are seldom capitalised."""

    spellings: frozenset[str] = frozenset()
    common: frozenset[str] = frozenset()


def learn_names(
    rows: Sequence[Utterance],
    listed: Mapping[str, Sequence[str]],
    language: str,
    *,
    only_acronyms: bool,
) -> Names:
    """Words with a capital inside a sentence, and the values of labels that mostly have one."""
    texts = [prose(text) for text in dict.fromkeys(row.text for row in rows)]
    lower = Counter(word for text in texts for word in _ordinary_words(text))
    capitals = Counter(word for text in texts for word in _capitalised_inside(text))
    common = {w for w, n in lower.items() if n > capitals[w.capitalize()] + capitals[w.upper()]}
    acronyms = {
        word
        for text in texts
        if not text.islower() and not is_shouted(text)
        for word in ACRONYM.findall(text)
        if word.lower() not in common and not has_translation(word, language)
    }
    if only_acronyms or not (capitals or any(map(_capitalised_values, rows))):
        return Names(frozenset(acronyms), frozenset(common))
    values, places = _label_values(rows, listed, language)
    found = (
        set() if language in CAPITALISES_NOUNS else _by_capitals(texts, capitals, lower, language)
    )
    spellings = {n for n in (acronyms | found) - places | values if len(n) <= _LONGEST_NAME_CHARS}
    return Names(frozenset(spellings), frozenset(common - spellings))


def prose(text: str) -> str:
    """The text with NULs in the place of what is not language."""
    for start, end, *_ in shaped_literals(text):
        text = text[:start] + "\0" * (end - start) + text[end:]
    return text


def is_shouted(text: str) -> bool:
    """Whether several words are written in capitals alone."""
    words = WORD.findall(text)
    return len(words) > 1 and all(word.isupper() for word in words)


def is_inside_a_sentence(text: str, position: int) -> bool:
    """Whether a word here has no other reason for a capital than being a name."""
    return _INSIDE_A_SENTENCE.match(text, position) is not None


def has_translation(phrase: str, language: str) -> bool:
    """Whether this is a place, a day, a month, a language or the like, despite its capital."""
    key, known = " ".join(WORD.findall(fold(phrase))), _translated_names(language)
    if key in known or language != "en":
        return key in known
    people = _ENGLISH_PEOPLES.fullmatch(key)
    stems = [people[1] + end for end in ("", "a", "o", "e", "y", "ia")] if people else []
    return any(stem in _countries() for stem in stems) or key.removesuffix("s") in known


def _ordinary_words(text: str) -> list[str]:
    return [w for w in WORD.findall(text.lower() if is_shouted(text) else text) if w.islower()]


def _capitalised_inside(text: str) -> list[str]:
    return [word[0] for run in _capitalised_runs(text) for word in run]


def _capitalised_runs(text: str) -> Iterator[list[regex.Match[str]]]:
    # In a title or on a button, every word has a capital.
    if text[1:].islower() or not any(word[0].islower() for word in text.split()):
        return
    words = WORD.finditer(text)
    run: list[regex.Match[str]] = []
    for word in words:
        if word[0][0].isupper() and len(word[0]) > 1 and is_inside_a_sentence(text, word.start()):
            if run and text[run[-1].end() : word.start()] != " ":
                yield run
                run = []
            run.append(word)
    if run:
        yield run


def _by_capitals(
    texts: Iterable[str], capitals: Counter[str], lower: Counter[str], language: str
) -> set[str]:
    def is_frequent(word: str) -> bool:
        return capitals[word] >= max(_OFTEN, _LEAST_SHARE * (capitals[word] + lower[word.lower()]))

    def is_name(word: str) -> bool:
        return not word.isupper() and (capitals[word] >= lower[word.lower()] or is_frequent(word))

    runs = {tuple(word[0] for word in run) for text in texts for run in _capitalised_runs(text)}
    names = set()
    for words in (part for run in runs for part in _without_places(run, language)):
        if any(map(is_name, words)):
            names.add(" ".join(words))
        if len(words) == 1 and is_frequent(words[0]):
            names |= {words[0], words[0].lower(), words[0].upper()}
    return names


def _without_places(words: Sequence[str], language: str) -> list[list[str]]:
    """The stretches that are left of a run of words when those with a translation are out."""
    translated = {
        index
        for start in range(len(words))
        for stop in range(start + 1, min(start + _LONGEST_PLACE_WORDS, len(words)) + 1)
        if has_translation(" ".join(words[start:stop]), language)
        for index in range(start, stop)
    }
    stretches = groupby(range(len(words)), translated.__contains__)
    return [[words[index] for index in indexes] for is_out, indexes in stretches if not is_out]


def _capitalised_values(row: Utterance) -> list[str]:
    return [row.surface(span) for span in row.spans if row.surface(span)[:1].isupper()]


def _label_values(
    rows: Sequence[Utterance], listed: Mapping[str, Sequence[str]], language: str
) -> tuple[set[str], set[str]]:
    """The values of labels for names, and the words of labels for places or dates."""

    def is_capitalised(value: str) -> bool:
        words = [word for word in WORD.findall(value) if len(word) > 3] or WORD.findall(value)
        least = 2 if language in CAPITALISES_NOUNS else 1
        return len(words) >= least and all(word[0].isupper() for word in words)

    names, places = set(), set()
    everywhere = _word_counts(row.text for row in rows)
    for label, uses in _uses(rows).items():
        values = {use.value for use in uses}
        if _is_for_places_or_dates(values, language):
            places |= {*values, *WORD.findall(" ".join(values))}
            continue
        # Lists are often capitalised whatever they hold, so only utterances tell a label's kind.
        telling = {
            use.value for use in uses if use.before or " " in use.value or use.value.islower()
        }
        if 2 * sum(map(is_capitalised, telling)) >= len(telling) > 0:
            # "pay gary" is like "pay Lisa", and "my brother" is not.
            frames = {use.before for use in uses if is_capitalised(use.value)}
            framed = {use.value for use in uses if use.before in frames}
            names |= _with_rare_words(uses, everywhere) & framed
            names |= set(filter(is_capitalised, (*values, *listed.get(label, ()))))
    return {name for name in names if name.lower() not in _own_words(language)}, places


def find_copied_names(
    rows: Sequence[Utterance], glosses: Mapping[str, str], language: str
) -> set[tuple[str, str]]:
    """Where capitals do not show them: labels and values of names, by each value's translation.

    A label is for names if the translator copies most of its values, as it does unknown words.
    """
    everywhere = _word_counts(row.text for row in rows)
    names = set()
    for label, uses in _uses(rows).items():
        values = {use.value for use in uses if use.value in glosses and use.value.islower()}
        copied = sum(glosses[value] == value for value in values)
        is_mostly_copied = copied >= _LEAST_COPIED_SHARE * max(len(values), _LEAST_VALUES)
        if is_mostly_copied and not _is_for_places_or_dates(values, language):
            own = values & _with_rare_words(uses, everywhere)
            # Beside a word that is copied, as in "joe smith", an ordinary word is a name too.
            partly = (value for value in own if {*value.split()} & {*glosses[value].split()})
            names |= {(label, value) for value in partly if not has_translation(value, language)}
    return names


class _Use(NamedTuple):
    value: str
    before: str
    """The word before it; empty at the start of a sentence."""


def _uses(rows: Iterable[Utterance]) -> dict[str, list[_Use]]:
    uses = defaultdict(list)
    for row in rows:
        for span in row.spans:
            inside = is_inside_a_sentence(row.text, span.start)
            before = row.text[max(0, span.start - 40) : span.start].split()[-1] if inside else ""
            uses[span.label].append(_Use(row.surface(span).strip(), before.lower()))
    return uses


def _word_counts(texts: Iterable[str]) -> Counter[str]:
    return Counter(WORD.findall(" ".join(texts).lower()))


def _with_rare_words(uses: Sequence[_Use], everywhere: Counter[str]) -> set[str]:
    """The values whose words are found in this label more than anywhere else."""
    own = _word_counts(use.value for use in uses)
    words = {use.value: WORD.findall(use.value.lower()) for use in uses}
    return {v for v in words if words[v] and all(everywhere[w] <= 2 * own[w] for w in words[v])}


def _is_for_places_or_dates(values: Collection[str], language: str) -> bool:
    days = _calendar(language)
    known = sum(
        has_translation(value, language) or not days.isdisjoint(WORD.findall(fold(value)))
        for value in values
    )
    return known > _LEAST_PLACE_SHARE * len(values)


def _own_words(language: str) -> list[str]:
    return f"ok tv {_OTHER_WORDS.get(language, '')}".split()


@cache
def _calendar(language: str) -> frozenset[str]:
    from babel import Locale, localedata

    if not localedata.exists(language):
        return frozenset()
    tables = (Locale(language).days, Locale(language).months)
    forms = (("format", "wide"), ("stand-alone", "wide"), ("format", "abbreviated"))
    names = (
        name for table in tables for use, width in forms for name in table[use][width].values()
    )
    return frozenset(fold(name).rstrip(".") for name in names)


@cache
def _countries() -> frozenset[str]:
    from babel import Locale

    return frozenset(["america", *map(fold, Locale("en").territories.values())])


@cache
def _translated_names(language: str) -> frozenset[str]:
    """Large cities as GeoNames spells them, and what the Unicode CLDR names in this language."""
    from babel import Locale, localedata

    names = msgspec.json.decode(files(__package__).joinpath("places.json").read_bytes())["names"]
    if localedata.exists(language):
        locale = Locale(language)
        names += locale.territories.values()
        names += [name for code, name in locale.languages.items() if len(code) == 2]
        names += locale.currencies.values()
        names += [zone.get("city", "") for zone in locale.time_zones.values()]
    keys = (
        " ".join(WORD.findall(fold(name)))
        for name in (*names, *_calendar(language), *_own_words(language))
    )
    return frozenset(filter(None, keys))
