"""Finding in a text the entries of value lists, in any form, and whatever regexes match.

Entries are kept as sorted keys, so a text takes as long with a list of any size.
"""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

from slu_port.core.bio import Token
from slu_port.core.utterance import Utterance
from slu_port.lang.inflection import FIXED_NAMES, Vocabulary
from slu_port.lang.tokens import Spelling, has_accents

Wordings = dict[str, str | None]
"""One label's values, by the words said. None where values compete."""

_log = logging.getLogger(__name__)

_REMEMBERED = 1 << 15
_NEIGHBOURS, _MOST_ALIKE = 100, 5
_REGEX_SECONDS = 0.05
_MOST_ROWS_TRIED = 1_000
_SEPARATOR = regex.compile(r"""[\p{Zs}\t"'.,\p{Pd}\p{Pi}\p{Pf}\p{Ps}\p{Pe}]""")
_SPACE_BESIDE_LETTERS = re.compile(r" (?!\d)|(?<!\d) ")


class Form(IntEnum):
    """How an entry was said, from the surest way to the least sure."""

    EXACT = 0
    INFLECTED = 1
    AGREEING = 2
    COMPOUNDED = 3


class Match(NamedTuple):
    """An entry of a label's list at `text[start:end]` or, with no value, a match of its regex."""

    start: int
    end: int
    label: str
    value: str | None = None
    form: Form = Form.EXACT
    is_given: bool = False
    """Whether the list was given to the saved model, and is not one that it learned."""


class Entries:
    """One label's list. Spaces and hyphens do not count, so `Wi Fi` finds `WiFi`."""

    def __init__(self, label: str, wordings: Wordings, spelling: Spelling) -> None:
        self._label, self._values, self._spelling = label, wordings, spelling
        # One call for the whole list is many times faster than one for each entry.
        words = _SEPARATOR.sub(" ", spelling.fold("\n".join(wordings)))
        keys = _SPACE_BESIDE_LETTERS.sub("", re.sub("  +", " ", words)).split("\n")
        order = sorted(range(len(wordings)), key=keys.__getitem__)
        self._keys = list(map(keys.__getitem__, order))
        self._wordings = list(map(list(wordings).__getitem__, order))
        self._vocabulary = Vocabulary(set(words.split()), spelling)
        self._list_bases = lru_cache(_REMEMBERED)(self._list_bases_anew)
        self._begin = lru_cache(_REMEMBERED)(lambda word: self._extend([("", Form.EXACT)], word))

    def find(self, text: str, words: Sequence[Token]) -> Iterator[Match]:
        """Find every entry among a text's `list_words`, even one that lies inside another."""
        for first, word in enumerate(words):
            begun, last = self._begin(word.word), first
            while begun:
                for key, form in begun:
                    if values := self._list_values(key, text[word.start : words[last].end], form):
                        value = next(iter(values)) if len(values) == 1 else None
                        yield Match(word.start, words[last].end, self._label, value, form)
                last += 1
                begun = self._extend(begun, words[last].word) if last < len(words) else []

    def list_alike(self, words: str) -> Wordings:
        """List the few entries most like some words, among those near them in the alphabet."""
        key = _SEPARATOR.sub("", self._spelling.fold(words))
        first = max(0, bisect_left(self._keys, key) - _NEIGHBOURS)
        near = self._keys[first : first + 2 * _NEIGHBOURS]
        found = process.extract(key, near, scorer=OSA.normalized_similarity, limit=_MOST_ALIKE)
        alike = (self._wordings[first + at] for _, _, at in found)
        return {self._spelling.normalise(each): self._values[each] for each in alike}

    def _extend(self, begun: Sequence[tuple[str, Form]], word: str) -> list[tuple[str, Form]]:
        """Add a word, in each of its forms, to these starts of keys. Keep what some key has."""
        longer = []
        for start, so_far in begun:
            space = " " * (start[-1:].isdigit() and word[0].isdigit())  # `1 2` is not `12`
            for base, form in self._list_bases(word) if so_far != Form.COMPOUNDED else ():
                at = bisect_left(self._keys, key := start + space + base)
                if base and at < len(self._keys) and self._keys[at].startswith(key):
                    longer.append((key, max(form, so_far)))
        return longer

    def _list_bases_anew(self, word: str) -> list[tuple[str, Form]]:
        known = self._vocabulary
        return [
            (self._spelling.fold(word), Form.EXACT),
            *((base, Form.INFLECTED) for base in dict.fromkeys(known.find_bases(word))),
            *((base, Form.AGREEING) for base in known.find_agreeing(word)),
            *((base, Form.COMPOUNDED) for base in known.find_first_parts(word)),
        ]

    def _list_values(self, key: str, said: str, form: Form) -> set[str | None]:
        """List the values of the wordings with this key that these words can stand for."""
        first, stop = (bisect_left(self._keys, each) for each in (key, key + "\0"))
        wordings = self._wordings[first:stop]
        is_name = said.istitle() and self._spelling.language in FIXED_NAMES
        if form == Form.AGREEING or (form == Form.INFLECTED and is_name):
            # `Julia` is not `Julio`, nor `Marcos` `Marco`.
            wordings = [each for each in wordings if each.islower()]
        elif form == Form.EXACT and wordings:
            wordings = self._keep_same_accents(wordings, said)
        return {self._values[each] for each in wordings}

    def _keep_same_accents(self, wordings: Sequence[str], said: str) -> list[str]:
        """Typists leave accents out, but do not change them: `dứa` is not `dừa`."""
        said, *written = (
            _SEPARATOR.sub("", self._spelling.normalise(each)) for each in (said, *wordings)
        )
        return [each for each, own in zip(wordings, written, strict=True) if own == said] or [
            each
            for each, own in zip(wordings, written, strict=True)
            if not any(
                has_accents(one) and has_accents(other) and one != other
                for one, other in zip(said, own, strict=False)
            )
        ]


class Lists:
    """The lists and regexes of some labels."""

    def __init__(
        self,
        wordings: Mapping[str, Wordings],
        regexes: Mapping[str, Sequence[str]],
        spelling: Spelling,
    ) -> None:
        self.entries = {label: Entries(label, own, spelling) for label, own in wordings.items()}
        self._patterns = [(label, _compile(each)) for label, own in regexes.items() for each in own]

    def __bool__(self) -> bool:
        return bool(self.entries or self._patterns)

    def find(self, text: str, words: Sequence[Token]) -> list[Match]:
        """Find all the matches among a text's `list_words`. They may overlap."""
        found = [match for own in self.entries.values() for match in own.find(text, words)]
        for label, pattern in self._patterns:
            found += (Match(*edges, label) for edges in _find_whole_words(pattern, text, words))
        return found


def _find_whole_words(
    pattern: regex.Pattern[str], text: str, words: Sequence[Token]
) -> list[tuple[int, int]]:
    """Find the matches of a regex that cut no word."""
    with suppress(TimeoutError):  # a project's regex may backtrack without end
        found = [m.span() for m in pattern.finditer(text, timeout=_REGEX_SECONDS) if m[0].strip()]
        inner = {at for word in words if found for at in range(word.start + 1, word.end)}
        return [edges for edges in found if inner.isdisjoint(edges)]
    return []


def list_words(text: str, spelling: Spelling) -> list[Token]:
    """List a text's tokens, but for the marks that only stand between words."""
    return [token for token in spelling.tokenize(text) if not _is_separator(token.word)]


@lru_cache(_REMEMBERED)
def _is_separator(word: str) -> bool:
    return _SEPARATOR.match(word) is not None


def choose_regexes(
    label: str, patterns: Sequence[str], rows: Sequence[Utterance], spelling: Spelling
) -> tuple[str, ...]:
    """Keep the patterns that tell a label's spans in these rows, and name the others to the user.

    A pattern ignores case, unless it then matches plain words, as `[A-Z0-9]{6}` does.
    """
    sample = rows[:: len(rows) // _MOST_ROWS_TRIED + 1]

    def is_telling(pattern: str) -> bool:
        compiled, lead = _compile(pattern), 0
        for row in sample:
            for start, end in _find_whole_words(compiled, row.text, list_words(row.text, spelling)):
                # Another label's span is no plain word, and that label may share the pattern.
                labels = {s.label for s in row.spans if s.start <= start and end <= s.end}
                lead += (label in labels) - (not labels)
        return lead >= 0

    kept = []
    for pattern in patterns:
        try:
            kept.append(next(filter(is_telling, (pattern, f"(?-i:{pattern})"))))
        except (regex.error, RecursionError, OverflowError) as error:
            _log.warning("The model leaves out the regex %r, which is invalid: %s", pattern, error)
        except StopIteration:
            _log.info("The model leaves out the regex %r, which is seldom %s", pattern, label)
    return tuple(kept)


def all_match(texts: Sequence[str], patterns: Sequence[str]) -> bool:
    """Tell whether each text is a whole match of one of these valid patterns."""
    compiled = list(map(_compile, patterns))
    with suppress(TimeoutError):
        return all(any(p.fullmatch(t, timeout=_REGEX_SECONDS) for p in compiled) for t in texts)
    return False


def _compile(pattern: str) -> regex.Pattern[str]:
    """Compile a project's regex. It ignores case, since people type as they like."""
    return regex.compile(pattern, regex.IGNORECASE)
