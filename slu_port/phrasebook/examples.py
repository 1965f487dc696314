"""An approved pair, and where its keywords stand in its translation.

Word alignment finds each keyword's slot there, and the words that have to agree with it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from slu_port.core.bio import Token
from slu_port.core.utterance import overlap
from slu_port.lang.identifying import check_language
from slu_port.lang.numbers import NUMERAL, read_number, strip_separators
from slu_port.lang.tokens import normalise, tokenize
from slu_port.phrasebook.parsing import NO_HEAD, ParsedWords
from slu_port.phrasebook.phrases import (
    IN_THESAURUS,
    Keyword,
    Phrase,
    WordKind,
    find_end_mark,
    name_function_word,
)

if TYPE_CHECKING:
    from slu_port.transfer.alignment import WordLinks

Pairs = Sequence[tuple[str, str]]
ParsedPair = tuple[Phrase, ParsedWords, str]

_MIN_LINK = 0.4
_MAX_GAP = 2  # unlinked tokens inside one slot
_GUESSED_LINK = 0.6
_SIDES = {"DET": (-1,), "ADJ": (1, -1)}  # where to look beside a noun, in turn
_EXTRA_WORD = 0.85  # the trust that is kept for each word that a slot has over its keyword


class Slot(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The characters of the translation that render one keyword, and how sure that is."""

    start: int
    end: int
    trust: float


class Companion(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Characters that may have to agree with the keyword `noun`: an article or an adjective."""

    start: int
    end: int
    noun: int
    meaning: str
    """The source words that they render. Companions with one meaning are each other's forms."""


class Example(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An approved pair. `slots` has an item for each keyword, None where it was not found."""

    source: Phrase
    translation: str
    slots: tuple[Slot | None, ...]
    companions: tuple[Companion, ...] = ()

    def quote(self, part: Slot | Companion) -> str:
        """Give the text of a slot or a companion."""
        return self.translation[part.start : part.end]

    def reads_like(self, phrase: Phrase) -> bool:
        """Whether no mark or capital tells a phrase from this one, as in `No, tea.`, `No tea?`"""
        own = self.source
        if _names_someone(phrase, own) or _names_someone(own, phrase):
            return False
        marks = own.marks or find_end_mark(own.text) or find_end_mark(self.translation)
        if not phrase.marks:
            return "," not in marks or not _denies_noun(phrase)
        if not marks:
            return "," not in phrase.marks or not _denies_noun(own)
        return marks == phrase.marks and _find_addressees(own) == _find_addressees(phrase)


def _names_someone(phrase: Phrase, other: Phrase) -> bool:
    """Whether one has a name where the other has a thing: `I like Brandy`, but not `a Brandy`."""
    after_article = {at + 1 for at, word in phrase.wording if word.startswith("ART")}
    return bool(other.marks) and any(
        name.text.istitle()
        and (name.start or name.kind is WordKind.NAME)
        and name.start not in after_article
        and thing.kind is WordKind.NOUN
        and thing.text.islower()
        for name, thing in zip(phrase.keywords, other.keywords, strict=False)
    )


def _denies_noun(phrase: Phrase) -> bool:
    keywords = phrase.keywords
    heads = (k.head for k in keywords if k.kind is WordKind.NEGATION and k.head != NO_HEAD)
    return any(keywords[head].kind is WordKind.NOUN for head in heads)


def _find_addressees(phrase: Phrase) -> list[int]:
    """Find the names after a comma, which are spoken to: `Call, Anna.`"""
    names = ((at, k) for at, k in enumerate(phrase.keywords) if at and k.kind is WordKind.NAME)
    return [at for at, name in names if f", {name.text}" in phrase.text]


def check_languages(pairs: Pairs, source: str, target: str, name: str) -> None:
    """Refuse pairs of other languages, or with their sides swapped."""
    check_language([text for text, _ in pairs], source, f"{name}, source side")
    check_language([text for _, text in pairs], target, f"{name}, translations")


def align_examples(
    pairs: Sequence[ParsedPair], glossary: Mapping[str, str], language: str
) -> list[Example]:
    """Make an example of each pair.

    `glossary` is the user's lexicon, and `language` that of the translations.
    """
    aligned = _link_pairs(pairs, glossary)
    articles = _find_articles(aligned)
    examples = []
    for pair in aligned:
        slots = _drop_overlapping(
            [_find_slot(pair, k, glossary, language) for k in pair.phrase.keywords]
        )
        companions = tuple(_find_companions(pair, slots, articles))
        examples.append(Example(pair.phrase, pair.translation, slots, companions))
    return examples


@dataclass(frozen=True)
class _LinkedPair:
    """A parsed source, and the tokens of its translation."""

    phrase: Phrase
    words: ParsedWords
    translation: str
    tokens: list[Token]
    links: dict[int, tuple[int, float]]
    """For each token that renders a source word, that word's index and the link's chance."""

    def tokens_of(self, start: int, end: int) -> list[int]:
        """The tokens that render the words from `start` to `end`."""
        return sorted(j for j, (i, _) in self.links.items() if start <= i < end)

    def run_of(self, start: int, end: int) -> range:
        """The tokens that render these words, if no other word's token stands among them."""
        if not (own := self.tokens_of(start, end)):
            return range(0)
        run = range(own[0], own[-1] + 1)
        whole = len(run) - len(own) <= _MAX_GAP and sum(j in self.links for j in run) == len(own)
        return run if whole else range(0)


def _link_pairs(pairs: Sequence[ParsedPair], glossary: Mapping[str, str]) -> list[_LinkedPair]:
    """Align the pairs statistically, with the user's `glossary` as further evidence."""
    from slu_port.transfer.alignment import align_with, learn_lexicon  # only building needs it

    tokens = [tokenize(translation) for _, _, translation in pairs]
    sides = [
        ([normalise(word.form) for word in words], [token.word for token in target])
        for (_, words, _), target in zip(pairs, tokens, strict=True)
    ]
    hints = [(word.split(), [t.word for t in tokenize(text)]) for word, text in glossary.items()]
    # Unlike `align`, this does not conclude from a few examples that words never swap places.
    found = align_with(learn_lexicon(sides + hints), sides)
    return [
        _LinkedPair(*pair, target, _choose_links(links, pair[1], target))
        for pair, target, links in zip(pairs, tokens, found, strict=True)
    ]


def _choose_links(
    links: "WordLinks", words: ParsedWords, tokens: Sequence[Token]
) -> dict[int, tuple[int, float]]:
    """Link each token to its likeliest word, so that `orange juice` can take three tokens."""
    free = {j for j, token in enumerate(tokens) if token.word[0].isalnum()}
    best = zip(links.forward.argmax(0).tolist(), links.forward.max(0).tolist(), strict=True)
    backward = links.backward.max(1).tolist()
    found = {
        j: (i, (chance + backward[i]) / 2)
        for j, (i, chance) in enumerate(best)
        if chance >= _MIN_LINK and j in free
    }
    return found | _guess_links(found, words, free - found.keys())


def _guess_links(
    links: Mapping[int, tuple[int, float]], words: ParsedWords, free: set[int]
) -> dict[int, tuple[int, float]]:
    """Link an article or adjective that is too rare to align to a token beside its noun."""
    token_of, guesses = {i: j for j, (i, _) in links.items()}, {}
    for i, word in enumerate(words):
        if i not in token_of and word.head in token_of and words[word.head].pos == "NOUN":
            beside = (token_of[word.head] + side for side in _SIDES.get(word.pos, ()))
            if places := [j for j in beside if j in free and j not in guesses]:
                guesses[places[0]] = (i, _GUESSED_LINK)
    return guesses


def _find_slot(
    pair: _LinkedPair, keyword: Keyword, glossary: Mapping[str, str], language: str
) -> Slot | None:
    if keyword.kind not in (*IN_THESAURUS, WordKind.NUMBER):
        return None
    if keyword.kind is WordKind.NUMBER and (numeral := NUMERAL.search(keyword.form)):
        places = _find_numbers(pair, strip_separators(numeral[0]), language)
        # Where `one` is also an article it has no value to look for, and alignment decides.
        if places or keyword.text.isdigit() or keyword.form != "1":
            return _take_in_turn(pair, keyword, places)
    known = glossary.get(keyword.form) or (keyword.text if keyword.kind is WordKind.NAME else "")
    if places := _find_occurrences(pair, known):
        return _take_in_turn(pair, keyword, places)
    if not (run := pair.run_of(keyword.start, keyword.end)):
        return None
    extra_words = max(len(run) - (keyword.end - keyword.start), 0)
    trust = max(pair.links[j][1] for j in run if j in pair.links) * _EXTRA_WORD**extra_words
    return Slot(pair.tokens[run[0]].start, pair.tokens[run[-1]].end, round(trust, 2))


def _find_numbers(pair: _LinkedPair, digits: str, language: str) -> list[tuple[int, int]]:
    numerals = [
        m.span() for m in NUMERAL.finditer(pair.translation) if strip_separators(m[0]) == digits
    ]
    spelled = [(t.start, t.end) for t in pair.tokens if read_number(t.word, language) == digits]
    return sorted(numerals + spelled)


def _find_occurrences(pair: _LinkedPair, text: str) -> list[tuple[int, int]]:
    if not (wanted := [token.word for token in tokenize(text)]):
        return []
    words, size = [token.word for token in pair.tokens], len(wanted)
    starts = (at for at in range(len(words)) if words[at : at + size] == wanted)
    return [(pair.tokens[at].start, pair.tokens[at + size - 1].end) for at in starts]


def _take_in_turn(
    pair: _LinkedPair, keyword: Keyword, places: Sequence[tuple[int, int]]
) -> Slot | None:
    """Give a repeated keyword its places in order, if there is one for each."""
    same = [other for other in pair.phrase.keywords if other.form == keyword.form]
    return Slot(*places[same.index(keyword)], 1.0) if len(places) == len(same) else None


def _drop_overlapping(slots: Sequence[Slot | None]) -> tuple[Slot | None, ...]:
    """Of two slots that overlap, keep only a surer one."""

    def is_surest(slot: Slot) -> bool:
        return sum(overlap(slot, o) and o.trust >= slot.trust for o in slots if o) == 1

    return tuple(slot if slot and is_surest(slot) else None for slot in slots)


def _find_articles(aligned: Sequence[_LinkedPair]) -> dict[str, str]:
    """Find the target words that mostly render an article, each with that article."""
    meanings: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in aligned:
        for j, (i, _) in pair.links.items():
            word = pair.words[i]
            meanings[pair.tokens[j].word][
                name_function_word(word) if word.pos == "DET" else ""
            ] += 1
    commonest = {word: counts.most_common(1)[0][0] for word, counts in meanings.items()}
    return {word: meaning for word, meaning in commonest.items() if meaning}


def _find_companions(
    pair: _LinkedPair, slots: Sequence[Slot | None], articles: Mapping[str, str]
) -> Iterator[Companion]:
    """Find each noun's article, and the adjectives and numbers that describe it."""
    keywords, taken = pair.phrase.keywords, [slot for slot in slots if slot]
    for at, (keyword, slot) in enumerate(zip(keywords, slots, strict=True)):
        if slot is None:
            continue
        if keyword.kind in (WordKind.NOUN, WordKind.NAME):
            found = _find_determiner(pair, keyword, at) or _find_added_article(
                pair, slot, at, articles
            )
            if found and not any(overlap(found, other) for other in taken):
                taken.append(Slot(found.start, found.end, 1.0))
                yield found
        elif (noun := _find_described_noun(pair, keyword)) != NO_HEAD:
            yield Companion(slot.start, slot.end, noun, keyword.form)


def _find_described_noun(pair: _LinkedPair, keyword: Keyword) -> int:
    """Find the noun that an adjective or number modifies, or is said of: `the soup is cold`."""
    keywords, word = pair.phrase.keywords, pair.words[keyword.start]
    if keyword.head != NO_HEAD and keywords[keyword.head].kind is WordKind.NOUN:
        return keyword.head
    predicate = word.head if word.relation == "acomp" else keyword.start
    for at, other in enumerate(keywords):
        own = pair.words[other.start : other.end]
        if other.kind is WordKind.NOUN and any(
            (w.relation, w.head) == ("nsubj", predicate) for w in own
        ):
            return at
    return NO_HEAD


def _find_determiner(pair: _LinkedPair, noun: Keyword, at: int) -> Companion | None:
    """Find a noun's determiner, with any preposition that may fuse (`al`) or set its case."""
    negations = {k.start for k in pair.phrase.keywords if k.kind is WordKind.NEGATION}
    for i, word in enumerate(pair.words[: noun.start]):
        if noun.start <= word.head < noun.end and (word.pos == "DET" or "Poss=Y" in word.features):
            fuses = i and pair.words[i - 1].pos == "ADP" and pair.tokens_of(i - 1, i)
            start = i - 1 if fuses and i - 1 not in negations else i
            if i not in negations and (run := pair.run_of(start, i + 1)):
                meaning = ", ".join(map(name_function_word, pair.words[start : i + 1]))
                return Companion(pair.tokens[run[0]].start, pair.tokens[run[-1]].end, at, meaning)
    return None


def _find_added_article(
    pair: _LinkedPair, slot: Slot, at: int, articles: Mapping[str, str]
) -> Companion | None:
    """Find an article that only the translation has, as in `me gusta el café`."""
    before = [token for token in pair.tokens if token.end <= slot.start][-1:]
    found = (Companion(t.start, t.end, at, articles[t.word]) for t in before if t.word in articles)
    return next(found, None)
