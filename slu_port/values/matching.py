"""From a span's words to its value, and to the value that unknown words resemble."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec
import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from slu_port.core.corpus import Resources
from slu_port.core.utterance import Utterance
from slu_port.formats.values import find_prevailing_value, index_values
from slu_port.lang.numbers import write_in_digits
from slu_port.lang.tokens import Spelling, has_accents, normalise
from slu_port.lang.words import NEGATIONS, negates, to_sounds
from slu_port.values.lists import Wordings

_REMEMBERED = 1 << 12
# A mark before a digit may be a part of its number, unless it follows a letter.
_BETWEEN_WORDS = regex.compile(
    r"""(?: [\s"\p{Pi}\p{Pf}\p{Ps}\p{Pe}] | [.,'](?!\d)
    | (?<=\w)-(?=\p{L}) | (?<=\p{L})-(?=\w) )+""",
    regex.VERBOSE,
)
_SPACE_BESIDE_LETTERS = re.compile(r"(?<!\d) | (?![-+.,]?\d)")
_CODE = re.compile(r".*\d.*|[ivxl]{2,}")  # digits, Roman numerals and sizes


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


def learn_values(
    rows: Sequence[Utterance], resources: Resources, closed: Collection[str], spelling: Spelling
) -> dict[str, Wordings]:
    """Learn, by label, the value of each wording that the rows' spans or the value lists have.

    Each wording is there as written, and folded.
    """
    by_written, by_folded = (defaultdict[tuple[str, str], Counter[str]](Counter) for _ in range(2))
    for row in rows:
        for span in row.spans:
            if span.value is not None:
                written, folded = _make_keys(row.surface(span), spelling)
                by_written[span.label, written][span.value] += 1
                by_folded[span.label, folded][span.value] += 1
    values: dict[str, Wordings] = defaultdict(dict)
    for (label, key), votes in (by_folded | by_written).items():
        values[label][key] = find_prevailing_value(votes)
    for label in sorted({*values, *closed}):
        known = values[label]
        for words, value in list_entries(label, known.values(), resources, closed):
            written, folded = _make_keys(words, spelling)
            known.setdefault(written, known.setdefault(folded, value))
    return {label: known for label, known in values.items() if known}


def list_entries(
    label: str, annotated: Iterable[str | None], resources: Resources, closed: Collection[str]
) -> list[tuple[str, str]]:
    """List the wordings that a label's lookup table and its values' synonyms have, with values.

    A table may hold a synonym, as a translated one does: `helado` then stands for `ice cream`.
    """
    listed = resources.lookups.get(label, ()) if label in closed else ()
    index = index_values(resources.synonyms) if listed else {}
    pairs = [(words, index.get(normalise(words), words)) for words in listed]
    named = dict.fromkeys((*sorted(set(filter(None, annotated))), *(value for _, value in pairs)))
    synonyms = [(way, value) for value in named for way in resources.synonyms.get(value, ())]
    return [*synonyms, *pairs, *((value, value) for _, value in pairs)]


def find_linking_words(values: Iterable[Wordings], language: str, nearness: Nearness) -> set[str]:
    """Find the short words, such as `of`, that stand inside known wordings and never at an end."""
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
        self.find_value = lru_cache(_REMEMBERED)(self._find_value)
        self.find_nearest = lru_cache(_REMEMBERED)(self._find_nearest)

    def _find_value(self, text: str) -> str | None:
        """Find the value of the very same words, in any spacing and notation of numbers."""
        written, folded = _make_keys(text, self._spelling)
        if written in self._known:
            return self._known[written]
        if any(map(self._has_other_accents, words := self._split(text))):
            return None
        if folded in self._known:
            return self._known[folded]
        values = self._by_letters.get(self._join_in_digits(words), ())
        return next(iter(values)) if len(values) == 1 else None

    def _has_other_accents(self, word: str) -> bool:
        """Whether a known word's accents were changed, which typists do not do: `dứa`, `dừa`."""
        is_new = has_accents(word) and word not in self._vocabulary
        return is_new and self._spelling.fold(word) in self._accented

    def _find_nearest(self, text: str) -> Nearest | None:
        """Find the value that the words resemble, unless two are about as near."""
        said, rules = self._split(text), self._nearness
        closest = process.extract(
            self._join(said),
            self._joined,
            scorer=OSA.normalized_similarity,
            limit=rules.candidates,
        )
        found = [
            (self._measure_likeness(said, words), self._values[words]) for _, _, words in closest
        ]
        likeness, value = max(found, key=lambda each: each[0])
        rival = max((alike for alike, other in found if other != value), default=0)
        is_near = likeness >= max(rules.least_likeness, rival + rules.least_lead)
        return Nearest(likeness, value) if is_near and value is not None else None

    @cached_property
    def _values(self) -> dict[tuple[str, ...], str | None]:
        return {self._split(wording): value for wording, value in self._known.items()}

    @cached_property
    def _by_letters(self) -> dict[str, set[str | None]]:
        values = defaultdict(set)
        for wording, value in self._known.items():
            values[self._join_in_digits(self._split(wording))].add(value)
        return values

    @cached_property
    def _joined(self) -> dict[tuple[str, ...], str]:
        return {words: self._join(words) for words in self._values}

    @cached_property
    def _vocabulary(self) -> set[str]:
        return {word for words in self._values for word in words}

    @cached_property
    def _accented(self) -> set[str]:
        return set(map(self._spelling.fold, filter(has_accents, self._vocabulary)))

    def _join_in_digits(self, words: Sequence[str]) -> str:
        """Join the words up, with their numbers in digits. Two numbers stay apart."""
        return self._spelling.fold(_SPACE_BESIDE_LETTERS.sub("", " ".join(self._to_digits(words))))

    def _measure_likeness(self, said: tuple[str, ...], known: tuple[str, ...]) -> float:
        """Measure how alike two wordings are. Any difference but a slip in a word gives zero."""
        ours, theirs = _strip_shared_ends(said, known)
        heard, meant = self._join(ours), self._join(theirs)
        if self._list_exact_words(ours) != self._list_exact_words(theirs):
            return 0.0
        if len(ours) == len(theirs):
            listed = self._spelling.language in NEGATIONS
            least = self._nearness.least_in_phrase if listed else self._nearness.least_likeness
            pairs = zip(ours, theirs, strict=True)
            slipped = all(a == b or self._is_slip(a, b, least) for a, b in pairs)
        else:
            slipped = self._is_slip(heard, meant, self._nearness.least_if_split)
        return _compare(self._join(said), self._join(known)) if slipped else 0.0

    def _is_slip(self, said: str, known: str, least: float) -> bool:
        heard, meant = map(self._spelling.fold, (said, known))
        return heard == meant or (
            len(meant) >= self._nearness.least_letters
            and said not in self._vocabulary
            and to_sounds(heard)[:1] == to_sounds(meant)[:1]  # which `un` or `in` would change
            and _compare(heard, meant) >= least
        )

    def _list_exact_words(self, words: Sequence[str]) -> list[str]:
        """List the numbers and negations among some words, in which no slip is forgiven."""
        endings = self._nearness.negative_endings
        return [
            word
            for word in self._to_digits(words)
            if _CODE.fullmatch(word)
            or negates(word, self._spelling.language)
            or (endings and re.search(f"(?:{endings})$", word))
        ]

    def _to_digits(self, words: Sequence[str]) -> tuple[str, ...]:
        return tuple(write_in_digits(" ".join(words), self._spelling.language).split())

    def _join(self, words: Sequence[str]) -> str:
        return self._spelling.fold("".join(words))

    def _split(self, text: str) -> tuple[str, ...]:
        return tuple(filter(None, _BETWEEN_WORDS.split(self._spelling.normalise(text))))


def _make_keys(words: str, spelling: Spelling) -> tuple[str, str]:
    """Make a key as written and a folded one, since accents alone may tell two values apart."""
    spaced = " ".join(words.split())
    return spelling.normalise(spaced), spelling.fold(spaced)


def _strip_shared_ends(
    one: Sequence[str], other: Sequence[str]
) -> tuple[Sequence[str], Sequence[str]]:
    """Strip from both the words that they start and end with alike."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return one, other


def _compare(one: str, other: str) -> float:
    """Give the mean of the likeness in spelling and in sound."""
    sounds = OSA.normalized_similarity(to_sounds(one), to_sounds(other))
    return (OSA.normalized_similarity(one, other) + sounds) / 2
