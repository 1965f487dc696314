"""From a span's words to its value: known wordings and, for a closed label, near misses."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA

from slu_port.core.corpus import Resources
from slu_port.core.negations import NEGATIONS, negates
from slu_port.core.tokens import Spelling
from slu_port.core.utterance import Utterance

Wordings = dict[str, str]
"""One label's values, by the words said: as written, and folded."""

_LEAST_MENTIONS = 10
_MOST_NEW = 0.1
"""The share of mentions with a value seen only once, which is the chance of a new one."""
_MOST_NEW_IF_STATED = 0.2

_CANDIDATES = 5
_LEAST_LETTERS = 4
_LEAST_LIKENESS = 0.8
_LEAST_LIKENESS_IN_PHRASE = 0.64
"""For one word of several, in a language whose numbers and negations we can tell."""
_LEAST_LIKENESS_IF_SPLIT = 0.85
_LEAST_LEAD = 0.03

_BETWEEN_WORDS = regex.compile(r"(?:\s|(?<=\w)-(?=\p{L})|(?<=\p{L})-(?=\w))+")
_CODE = re.compile(r".*\d.*|[ivxl]{2,}")  # digits, Roman numerals and sizes
_NEGATIVE_ENDING = re.compile(r"less$|free$|frei$|los(?:e[mnrs]?)?$|s[ıiuü]z$")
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


def closed_labels(rows: Sequence[Utterance], resources: Resources) -> frozenset[str]:
    """Labels whose values come from a fixed set. `rows` hold each utterance once.

    Names may have values too, so a label that the corpus calls closed must not look too open.
    """
    mentions: dict[str, Counter[str]] = defaultdict(Counter)
    with_value: Counter[str] = Counter()
    listed = {value.lower() for value in resources.synonyms}
    for row in rows:
        for span in row.spans:
            words = row.surface(span).lower()
            mentions[span.label][value := (span.value or words).lower()] += 1
            with_value[span.label] += span.value is not None
            if value != words:
                listed.add(value)

    def is_closed(label: str) -> bool:
        counts = mentions[label]
        once = {value for value, count in counts.items() if count == 1}
        if label in resources.closed_labels or with_value[label] == counts.total():
            once -= listed | {value.lower() for value in resources.lookups.get(label, ())}
            return len(once) <= _MOST_NEW_IF_STATED * counts.total()
        return counts.total() >= _LEAST_MENTIONS and len(once) <= _MOST_NEW * counts.total()

    return frozenset(filter(is_closed, mentions))


def known_values(
    rows: Sequence[Utterance], resources: Resources, closed: frozenset[str], spelling: Spelling
) -> dict[str, Wordings]:
    """Each wording's commonest value, by label. A closed label's words are their own by default."""
    stated: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    by_folded: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    unstated: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for span in row.spans:
            words = row.surface(span)
            if span.value is not None or words in resources.synonyms:
                value = words if span.value is None else span.value
                written, folded = keys_of(words, spelling)
                stated[span.label, written][value] += 1
                by_folded[span.label, folded][value] += 1
            elif span.label in closed:
                unstated[span.label][" ".join(words.split())] += 1
    values: dict[str, Wordings] = defaultdict(dict)
    for (label, key), counts in (by_folded | stated).items():
        values[label][key] = counts.most_common(1)[0][0]
    for label in sorted({*values, *closed}):
        known = values[label]
        listed = resources.lookups.get(label, ()) if label in closed else ()
        own = [*listed, *(words for words, _ in unstated[label].most_common())]
        named = [*sorted(set(known.values())), *own]
        synonyms = [(way, value) for value in named for way in resources.synonyms.get(value, ())]
        for words, value in (*synonyms, *zip(own, own, strict=True)):
            written, folded = keys_of(words, spelling)
            known.setdefault(written, known.setdefault(folded, value))
    return {label: known for label, known in values.items() if known}


def keys_of(words: str, spelling: Spelling) -> tuple[str, str]:
    """As written, then folded: in some languages, accents alone tell two values apart."""
    spaced = " ".join(words.split())
    return spelling.normalise(spaced), spelling.fold(spaced)


def linking_words(values: Iterable[Wordings], language: str) -> set[str]:
    """Short words, such as `of`, that stand inside known wordings and never at an end."""
    wordings = [wording.split() for known in values for wording in known]
    inner = {word for words in wordings for word in words[1:-1] if word.isalpha()}
    inner -= {word for words in wordings for word in (*words[:1], *words[-1:])}
    return {word for word in inner if len(word) < _LEAST_LETTERS and not negates(word, language)}


class Nearest(NamedTuple):
    """A value, and how alike its wording and the words said are, from 0 to 1."""

    likeness: float
    value: str


class NearMisses:
    """Finds the value that a closed label's unknown words were meant to be."""

    def __init__(self, known: Wordings, spelling: Spelling) -> None:
        self._spelling = spelling
        self._values = {self._words(wording): value for wording, value in known.items()}
        self._wordings = list(self._values)
        self._by_digits = {self._in_digits(words): value for words, value in self._values.items()}
        self._joined = list(map(self._joined_up, self._wordings))
        self._vocabulary = {word for wording in self._wordings for word in wording}
        self.nearest = lru_cache(1 << 12)(self._nearest)

    def _nearest(self, text: str) -> Nearest | None:
        """None if no value is near, or if two are about as near."""
        said = self._words(text)
        if (value := self._by_digits.get(self._in_digits(said))) is not None:
            return Nearest(1.0, value)
        closest = process.extract(
            self._joined_up(said), self._joined, scorer=OSA.normalized_similarity, limit=_CANDIDATES
        )
        found = [
            Nearest(self._likeness(said, self._wordings[n]), self._values[self._wordings[n]])
            for _, _, n in closest
        ]
        best = max(found)
        rival = max((each.likeness for each in found if each.value != best.value), default=0)
        return best if best.likeness >= max(_LEAST_LIKENESS, rival + _LEAST_LEAD) else None

    def _likeness(self, said: tuple[str, ...], known: tuple[str, ...]) -> float:
        """Zero if the difference may be meant: only a slip within a word is mended."""
        ours, theirs = _differing(said, known)
        heard, meant = self._joined_up(ours), self._joined_up(theirs)
        if heard == meant and not any(map(str.isdigit, heard)):
            return 1.0
        if self._fixed(ours) != self._fixed(theirs):
            return 0.0
        if len(ours) == len(theirs):
            listed = self._spelling.language in NEGATIONS
            least = _LEAST_LIKENESS_IN_PHRASE if listed else _LEAST_LIKENESS
            pairs = zip(ours, theirs, strict=True)
            slipped = all(a == b or self._is_slip(a, b, least) for a, b in pairs)
        else:
            slipped = self._is_slip(heard, meant, _LEAST_LIKENESS_IF_SPLIT)
        return _alike(self._joined_up(said), self._joined_up(known)) if slipped else 0.0

    def _is_slip(self, said: str, known: str, least: float) -> bool:
        heard, meant = map(self._spelling.fold, (said, known))
        return heard == meant or (
            len(meant) >= _LEAST_LETTERS
            and said not in self._vocabulary
            and _sound(heard)[:1] == _sound(meant)[:1]  # which `un` or `in` would change
            and _alike(heard, meant) >= least
        )

    def _fixed(self, words: Sequence[str]) -> list[str]:
        """The numbers and negations among some words."""
        return [
            word
            for word in self._in_digits(words)
            if _CODE.fullmatch(word)
            or negates(word, self._spelling.language)
            or _NEGATIVE_ENDING.search(word)
        ]

    def _in_digits(self, words: Sequence[str]) -> tuple[str, ...]:
        from text_to_num import alpha2digit

        try:
            return tuple(alpha2digit(" ".join(words), self._spelling.language, 0).split())
        except ValueError:  # a language that it lacks
            return tuple(words)

    def _joined_up(self, words: Sequence[str]) -> str:
        return self._spelling.fold("".join(words))

    def _words(self, text: str) -> tuple[str, ...]:
        return tuple(filter(None, _BETWEEN_WORDS.split(self._spelling.normalise(text))))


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
