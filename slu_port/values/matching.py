"""From a span's words to its value, and to the value that unknown words resemble."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec
import regex
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA

from slu_port.core.corpus import Resources
from slu_port.core.utterance import Utterance
from slu_port.formats.values import find_prevailing_value
from slu_port.lang.numbers import write_in_digits
from slu_port.lang.tokens import Spelling, has_accents
from slu_port.lang.words import NEGATIONS, negates

Wordings = dict[str, str | None]
"""One label's values, by the words said: as written, and folded. None where values compete."""

_REMEMBERED = 1 << 12
# A mark before a digit may be a part of its number, unless it follows a letter.
_BETWEEN_WORDS = regex.compile(
    r"""(?: [\s"\p{Pi}\p{Pf}\p{Ps}\p{Pe}] | [.,'](?!\d)
    | (?<=\w)-(?=\p{L}) | (?<=\p{L})-(?=\w) )+""",
    regex.VERBOSE,
)
_SPACE_BESIDE_LETTERS = re.compile(r"(?<!\d) | (?![-+.,]?\d)")
_CODE = re.compile(r".*\d.*|[ivxl]{2,}")  # digits, Roman numerals and sizes
# Letters that many languages pronounce alike, or that a recognizer mixes up.
_SOUNDS = [
    (re.compile(letters), sound)
    for letters, sound in {
        "[^a-z]": "",
        "ph": "f",
        "x": "ks",
        "c(?=[eiy])|z": "s",
        "[cq]": "k",
        "v": "b",
        "m": "n",
        "h": "",
        "(?<=.)[aeiouyw]+": "a",
        "(?<=a)r$": "",
        r"(.)\1+": r"\1",
    }.items()
]


class Nearness(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How alike words must be to a known wording. Defaults serve folders that record none."""

    candidates: int = 5
    least_letters: int = 4
    least_likeness: float = 0.8
    least_in_phrase: float = 0.64
    """For one word of several, in a language whose numbers and negations we can tell."""
    least_if_split: float = 0.85
    least_lead: float = 0.03
    negative_endings: str | None = "less|free|frei|los(?:e[mnrs]?)?|s[ıiuü]z"
    """A pattern for the endings that negate a word. New folders record their own language's."""


def known_values(
    rows: Sequence[Utterance], resources: Resources, closed: Collection[str], spelling: Spelling
) -> dict[str, Wordings]:
    """The value of each wording that the rows' spans or the value lists have, by label."""
    by_written, by_folded = (defaultdict[tuple[str, str], Counter[str]](Counter) for _ in range(2))
    for row in rows:
        for span in row.spans:
            if span.value is not None:
                written, folded = _keys(row.surface(span), spelling)
                by_written[span.label, written][span.value] += 1
                by_folded[span.label, folded][span.value] += 1
    values: dict[str, Wordings] = defaultdict(dict)
    for (label, key), votes in (by_folded | by_written).items():
        values[label][key] = find_prevailing_value(votes)
    for label in sorted({*values, *closed}):
        known = values[label]
        listed = resources.lookups.get(label, ()) if label in closed else ()
        named = [*sorted(set(filter(None, known.values()))), *listed]
        synonyms = [(way, value) for value in named for way in resources.synonyms.get(value, ())]
        for words, value in (*synonyms, *zip(listed, listed, strict=True)):
            written, folded = _keys(words, spelling)
            known.setdefault(written, known.setdefault(folded, value))
    return {label: known for label, known in values.items() if known}


def linking_words(values: Iterable[Wordings], language: str, nearness: Nearness) -> set[str]:
    """Short words, such as `of`, that stand inside known wordings and never at an end."""
    wordings = [wording.split() for known in values for wording in known]
    inner = {word for words in wordings for word in words[1:-1] if word.isalpha()}
    inner -= {word for words in wordings for word in (*words[:1], *words[-1:])}
    return {w for w in inner if len(w) < nearness.least_letters and not negates(w, language)}


class Nearest(NamedTuple):
    """A value, and how alike its wording and the words said are, from 0 to 1."""

    likeness: float
    value: str


class LabelValues:
    """Looks words up among one label's known wordings."""

    def __init__(self, known: Wordings, spelling: Spelling, nearness: Nearness) -> None:
        self._known, self._spelling, self._nearness = known, spelling, nearness
        self.value = lru_cache(_REMEMBERED)(self._value)
        self.nearest = lru_cache(_REMEMBERED)(self._nearest)

    def _value(self, text: str) -> str | None:
        """The value of the very same words, however they are spaced and their numbers written."""
        written, folded = _keys(text, self._spelling)
        if written in self._known:
            return self._known[written]
        if any(map(self._has_other_accents, words := self._words(text))):
            return None
        if folded in self._known:
            return self._known[folded]
        values = self._by_letters.get(self._letters(words), ())
        return next(iter(values)) if len(values) == 1 else None

    def _has_other_accents(self, word: str) -> bool:
        """Typists leave accents out, but they do not change them: `dứa` is not `dừa`."""
        is_new = has_accents(word) and word not in self._vocabulary
        return is_new and self._spelling.fold(word) in self._accented

    def _nearest(self, text: str) -> Nearest | None:
        """None if no value is near, or if two are about as near."""
        said, rules = self._words(text), self._nearness
        closest = process.extract(
            self._joined_up(said),
            self._joined,
            scorer=OSA.normalized_similarity,
            limit=rules.candidates,
        )
        found = [(self._likeness(said, words), self._values[words]) for _, _, words in closest]
        likeness, value = max(found, key=lambda each: each[0])
        rival = max((alike for alike, other in found if other != value), default=0)
        is_near = likeness >= max(rules.least_likeness, rival + rules.least_lead)
        return Nearest(likeness, value) if is_near and value is not None else None

    @cached_property
    def _values(self) -> dict[tuple[str, ...], str | None]:
        return {self._words(wording): value for wording, value in self._known.items()}

    @cached_property
    def _by_letters(self) -> dict[str, set[str | None]]:
        values = defaultdict(set)
        for wording, value in self._known.items():
            values[self._letters(self._words(wording))].add(value)
        return values

    @cached_property
    def _joined(self) -> dict[tuple[str, ...], str]:
        return {words: self._joined_up(words) for words in self._values}

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {word for words in self._values for word in words}

    @cached_property
    def _accented(self) -> set[str]:
        return set(map(self._spelling.fold, filter(has_accents, self._vocabulary)))

    def _letters(self, words: Sequence[str]) -> str:
        """The words joined up, with their numbers in digits. Two numbers stay apart."""
        return self._spelling.fold(_SPACE_BESIDE_LETTERS.sub("", " ".join(self._in_digits(words))))

    def _likeness(self, said: tuple[str, ...], known: tuple[str, ...]) -> float:
        """Zero if the difference may be meant: only a slip within a word counts."""
        ours, theirs = _differing(said, known)
        heard, meant = self._joined_up(ours), self._joined_up(theirs)
        if self._fixed(ours) != self._fixed(theirs):
            return 0.0
        if len(ours) == len(theirs):
            listed = self._spelling.language in NEGATIONS
            least = self._nearness.least_in_phrase if listed else self._nearness.least_likeness
            pairs = zip(ours, theirs, strict=True)
            slipped = all(a == b or self._is_slip(a, b, least) for a, b in pairs)
        else:
            slipped = self._is_slip(heard, meant, self._nearness.least_if_split)
        return _alike(self._joined_up(said), self._joined_up(known)) if slipped else 0.0

    def _is_slip(self, said: str, known: str, least: float) -> bool:
        heard, meant = map(self._spelling.fold, (said, known))
        return heard == meant or (
            len(meant) >= self._nearness.least_letters
            and said not in self._vocabulary
            and _sound(heard)[:1] == _sound(meant)[:1]  # which `un` or `in` would change
            and _alike(heard, meant) >= least
        )

    def _fixed(self, words: Sequence[str]) -> list[str]:
        """The numbers and negations among some words."""
        endings = self._nearness.negative_endings
        return [
            word
            for word in self._in_digits(words)
            if _CODE.fullmatch(word)
            or negates(word, self._spelling.language)
            or (endings and re.search(f"(?:{endings})$", word))
        ]

    def _in_digits(self, words: Sequence[str]) -> tuple[str, ...]:
        return tuple(write_in_digits(" ".join(words), self._spelling.language).split())

    def _joined_up(self, words: Sequence[str]) -> str:
        return self._spelling.fold("".join(words))

    def _words(self, text: str) -> tuple[str, ...]:
        return tuple(filter(None, _BETWEEN_WORDS.split(self._spelling.normalise(text))))


def _keys(words: str, spelling: Spelling) -> tuple[str, str]:
    """As written, then folded: in some languages, accents alone tell two values apart."""
    spaced = " ".join(words.split())
    return spelling.normalise(spaced), spelling.fold(spaced)


def _differing(one: Sequence[str], other: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Both, without the words that they start and end with alike."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return one, other


def _alike(one: str, other: str) -> float:
    """The mean of the likeness in spelling and in sound."""
    sounds = OSA.normalized_similarity(_sound(one), _sound(other))
    return (OSA.normalized_similarity(one, other) + sounds) / 2


def _sound(word: str) -> str:
    sound = anyascii(word).lower()
    for letters, replacement in _SOUNDS:
        sound = letters.sub(replacement, sound)
    return sound
