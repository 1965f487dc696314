"""Learning people's and product names from how a corpus writes and labels them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import regex

from slu_port.core.utterance import Utterance
from slu_port.lang.names import (
    CAPITALS_MARK_NAMES,
    LEAST_NAME_WORDS,
    WORD,
    find_name_labels,
    has_translation,
    is_capitalised,
    is_inside_a_sentence,
    is_polite_pronoun,
    is_polite_word,
    list_calendar_words,
    list_never_names,
)
from slu_port.lang.tokens import fold
from slu_port.translators.shield.literals import ACRONYM, blank_literals

# With this many capitals, and this share of its uses, a word is a name in lower case too.
_OFTEN, _LEAST_SHARE = 10, 0.2
_LEAST_PLACE_SHARE = 0.25
_LONGEST_PLACE_WORDS, _LONGEST_NAME_CHARS = 4, 100
_LEAST_COPIED_SHARE, _LEAST_VALUES = 0.6, 8
_MOST_CODE_LETTERS = 3
_HEADING_END = regex.compile(r"\n|:\s")


class LearnedNames(NamedTuple):
    """A corpus's names as they are written, and its `common` words, mostly in lower case."""

    spellings: frozenset[str] = frozenset()
    common: frozenset[str] = frozenset()
    labelled: frozenset[str] = frozenset()
    """The spellings that are values of a label for names. The others only have capitals."""
    codes: frozenset[str] = frozenset()


class _Use(NamedTuple):
    """A labelled value, and the word before it, which is empty at the start of a sentence."""

    value: str
    before: str


def learn_names(
    rows: Sequence[Utterance],
    listed: Mapping[str, Sequence[str]],
    language: str,
    *,
    only_acronyms: bool,
    codes: frozenset[str] = frozenset(),
) -> LearnedNames:
    """Learn acronyms, words with a capital inside a sentence, and values of labels for names.

    Capitals count only as far as `lang.names` says that they do in this language.
    """
    texts = [blank_literals(text) for text in dict.fromkeys(row.text for row in rows)]
    parts = (part for text in texts for part in _HEADING_END.split(text))
    runs = [run for part in parts for run in _find_capitalised_runs(part)]
    capitals = Counter(word for run in runs for word in run)
    words = (WORD.findall(text.lower() if _is_shouted(text) else text) for text in texts)
    lower = Counter(word for own in words for word in own if word.islower())
    common = {w for w, n in lower.items() if n > capitals[w.capitalize()] + capitals[w.upper()]}
    names = {match[0] for text in texts for match in find_acronyms(text, common, language)}
    names.update(codes)
    has_capitals = capitals or any(row.surface(s)[:1].isupper() for row in rows for s in row.spans)
    if only_acronyms or not has_capitals or language not in LEAST_NAME_WORDS:
        return LearnedNames(frozenset(names), frozenset(common), codes=codes)
    if language in CAPITALS_MARK_NAMES:
        names |= _learn_from_capitals(set(runs), capitals, lower, language)
    values, places = _learn_from_labels(rows, listed, language)
    spellings = {
        name for name in (names - places) | values | {*codes} if len(name) <= _LONGEST_NAME_CHARS
    }
    return LearnedNames(
        frozenset(spellings), frozenset(common - spellings), frozenset(values), codes
    )


def find_codes(lists: Iterable[Sequence[str]]) -> frozenset[str]:
    """Find the codes, such as `HI` for Hawaii, in lists of values or of one value's wordings.

    A code is a short word in capitals, unless it stands among longer ones that are in capitals too.
    """
    codes = set()
    for texts in lists:
        capitals = [text for text in texts if text.isupper()]
        short = [t for t in capitals if len(t) <= _MOST_CODE_LETTERS and WORD.fullmatch(t)]
        codes |= set(short if 2 * len(short) > len(capitals) else ())
    return frozenset(codes)


def find_acronyms(text: str, common: Collection[str], language: str) -> Iterator[regex.Match[str]]:
    """The words in capitals that are neither a shout of a `common` word nor one to translate."""
    if not (text.islower() or _is_shouted(text)):
        for match in ACRONYM.finditer(text, concurrent=False):
            if match[0].lower() not in common and not has_translation(match[0], language):
                yield match


def _is_shouted(text: str) -> bool:
    """Whether several words are written in capitals alone."""
    words = WORD.findall(text)
    return len(words) > 1 and all(word.isupper() for word in words)


def _find_capitalised_runs(text: str) -> list[tuple[str, ...]]:
    """The runs of neighbouring words that have a capital inside a sentence."""
    # In a title, a heading or a button, every word has a capital.
    if text[1:].islower() or not any(word[0].islower() for word in text.split()):
        return []
    runs: list[tuple[str, ...]] = []
    reached = 0
    for word in WORD.finditer(text):
        if word[0][0].isupper() and len(word[0]) > 1 and is_inside_a_sentence(text, word.start()):
            before = runs.pop() if runs and text[reached : word.start()] == " " else ()
            runs.append((*before, word[0]))
            reached = word.end()
    return runs


def _learn_from_capitals(
    runs: Iterable[Sequence[str]], capitals: Counter[str], lower: Counter[str], language: str
) -> set[str]:
    """The runs with a word that mostly has its capital, or has it often."""

    def is_frequent(word: str) -> bool:
        return capitals[word] >= max(_OFTEN, _LEAST_SHARE * (capitals[word] + lower[word.lower()]))

    def is_name(word: str) -> bool:
        return not word.isupper() and (capitals[word] >= lower[word.lower()] or is_frequent(word))

    names = set()
    for words in (part for run in runs for part in _split_at_translated(run, language)):
        if any(map(is_name, words)):
            names.add(" ".join(words))
        if len(words) == 1 and is_frequent(words[0]):
            names |= {words[0], words[0].lower(), words[0].upper()}
    return names


def _split_at_translated(words: Sequence[str], language: str) -> list[list[str]]:
    """Split a run of words at those that have a translation, such as places and titles.

    Polite pronouns count only on their own: in `Robert De Niro`, one is part of the name.
    """
    translated = {
        index
        for start in range(len(words))
        for stop in range(start + 1, min(start + _LONGEST_PLACE_WORDS, len(words)) + 1)
        if has_translation(phrase := " ".join(words[start:stop]), language)
        and not is_polite_pronoun(phrase, language)
        for index in range(start, stop)
    }
    stretches = groupby(range(len(words)), translated.__contains__)
    parts = ([words[index] for index in indexes] for is_out, indexes in stretches if not is_out)
    return [part for part in parts if not all(is_polite_pronoun(word, language) for word in part)]


def _learn_from_labels(
    rows: Sequence[Utterance], listed: Mapping[str, Sequence[str]], language: str
) -> tuple[set[str], set[str]]:
    """The values of labels for names, and the words of labels for places or dates."""
    names, places = set(), set()
    everywhere = _count_words(row.text for row in rows)
    # Lists are often capitalised whatever they hold, so only utterances tell a label's kind.
    for_names = find_name_labels(rows, language)
    for label, uses in _group_uses(rows).items():
        values = {use.value for use in uses}
        if _is_for_places_or_dates(values, language):
            places |= {*values, *WORD.findall(" ".join(values))}
        elif label in for_names:
            # "pay gary" is like "pay Lisa", and "my brother" is not.
            frames = {use.before for use in uses if is_capitalised(use.value, language)}
            framed = {use.value for use in uses if use.before in frames}
            names |= _find_rare_values(uses, everywhere) & framed
            names |= {v for v in (*values, *listed.get(label, ())) if is_capitalised(v, language)}
    return {name for name in names if name.lower() not in list_never_names(language)}, places


def find_copied_names(
    rows: Sequence[Utterance], glosses: Mapping[str, str], language: str
) -> set[tuple[str, str]]:
    """The labels and values of names that have no capital, found by each value's translation.

    A label is for names if the translator copies most of its values, as it does unknown words.
    """
    everywhere = _count_words(row.text for row in rows)
    names = set()
    for label, uses in _group_uses(rows).items():
        values = {use.value for use in uses if use.value in glosses and use.value.islower()}
        copied = sum(glosses[value] == value for value in values)
        is_mostly_copied = copied >= _LEAST_COPIED_SHARE * max(len(values), _LEAST_VALUES)
        if is_mostly_copied and not _is_for_places_or_dates(values, language):
            own = values & _find_rare_values(uses, everywhere)
            # Beside a word that is copied, as in "joe smith", an ordinary word is a name too.
            partly = (value for value in own if {*value.split()} & {*glosses[value].split()})
            names |= {(label, value) for value in partly if not has_translation(value, language)}
    return names


def _group_uses(rows: Iterable[Utterance]) -> dict[str, list[_Use]]:
    """The uses of each label."""
    uses = defaultdict(list)
    for row in rows:
        for span in row.spans:
            inside = is_inside_a_sentence(row.text, span.start)
            before = row.text[max(0, span.start - 40) : span.start].split()[-1] if inside else ""
            uses[span.label].append(_Use(row.surface(span).strip(), before.lower()))
    return uses


def _count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(WORD.findall(" ".join(texts).lower()))


def _find_rare_values(uses: Sequence[_Use], everywhere: Counter[str]) -> set[str]:
    """The values whose words are found in this label more than anywhere else."""
    own = _count_words(use.value for use in uses)
    words = {use.value: WORD.findall(use.value.lower()) for use in uses}
    return {v for v in words if words[v] and all(everywhere[w] <= 2 * own[w] for w in words[v])}


def _is_for_places_or_dates(values: Collection[str], language: str) -> bool:
    """Whether enough values have a translation. A title has one too, but stands for a person."""
    days = list_calendar_words(language)
    known = sum(
        has_translation(value, language) or not days.isdisjoint(WORD.findall(fold(value)))
        for value in values
        if not is_polite_word(value, language)
    )
    return known > _LEAST_PLACE_SHARE * len(values)
