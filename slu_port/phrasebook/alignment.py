"""Finding each keyword, and the words that agree with it, in an example's translation."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from slu_port.core.bio import Token
from slu_port.lang.tokens import normalise, tokenize
from slu_port.phrasebook.examples import Companion, Example, Slot, overlap
from slu_port.phrasebook.keywords import IN_THESAURUS, Keyword, Kind
from slu_port.phrasebook.numbers import NUMERAL, bare_digits, in_digits
from slu_port.phrasebook.parsing import NO_HEAD, Parse
from slu_port.phrasebook.phrases import Phrase, function_word
from slu_port.transfer.alignment import WordLinks, align_with, learn_lexicon

ParsedPair = tuple[Phrase, Parse, str]

_MIN_LINK = 0.4
_MAX_GAP = 2
_GUESS = 0.6
_SIDES = {"DET": (-1,), "ADJ": (1, -1)}

_EXTRA_WORD = 0.85


@dataclass(frozen=True)
class LinkedPair:
    """A parsed source, and the tokens of its translation."""

    phrase: Phrase
    words: Parse
    translation: str
    tokens: list[Token]
    links: dict[int, tuple[int, float]]
    """For each token that renders a source word, that word's index and the link's chance."""

    def linked(self, start: int, end: int) -> list[int]:
        """The tokens that render the words from `start` to `end`."""
        return sorted(j for j, (i, _) in self.links.items() if start <= i < end)

    def owned(self, start: int, end: int) -> range:
        """The tokens that render these words, if no other word's token stands among them."""
        if not (own := self.linked(start, end)):
            return range(0)
        run = range(own[0], own[-1] + 1)
        whole = len(run) - len(own) <= _MAX_GAP and sum(j in self.links for j in run) == len(own)
        return run if whole else range(0)


def link_pairs(pairs: Sequence[ParsedPair], glossary: Mapping[str, str]) -> list[LinkedPair]:
    """Aligned statistically, with the user's `glossary` as further evidence."""
    tokens = [tokenize(translation) for _, _, translation in pairs]
    sides = [
        ([normalise(word.form) for word in words], [token.word for token in target])
        for (_, words, _), target in zip(pairs, tokens, strict=True)
    ]
    hints = [(word.split(), [t.word for t in tokenize(text)]) for word, text in glossary.items()]
    # Unlike `align`, this does not conclude from a few examples that words never swap places.
    found = align_with(learn_lexicon(sides + hints), sides)
    return [
        LinkedPair(*pair, target, _links(links, pair[1], target))
        for pair, target, links in zip(pairs, tokens, found, strict=True)
    ]


def _links(links: WordLinks, words: Parse, tokens: Sequence[Token]) -> dict[int, tuple[int, float]]:
    """By the forward direction: in the other, `orange juice` could not take three words."""
    free = {j for j, token in enumerate(tokens) if token.word[0].isalnum()}
    best = zip(links.forward.argmax(0).tolist(), links.forward.max(0).tolist(), strict=True)
    backward = links.backward.max(1).tolist()
    found = {
        j: (i, (chance + backward[i]) / 2)
        for j, (i, chance) in enumerate(best)
        if chance >= _MIN_LINK and j in free
    }
    return found | _guesses(found, words, free - found.keys())


def _guesses(
    links: Mapping[int, tuple[int, float]], words: Parse, free: set[int]
) -> dict[int, tuple[int, float]]:
    """An article or adjective whose forms are too rare to align takes a token beside its noun."""
    token_of, guesses = {i: j for j, (i, _) in links.items()}, {}
    for i, word in enumerate(words):
        if i not in token_of and word.head in token_of and words[word.head].pos == "NOUN":
            beside = (token_of[word.head] + side for side in _SIDES.get(word.pos, ()))
            if places := [j for j in beside if j in free and j not in guesses]:
                guesses[places[0]] = (i, _GUESS)
    return guesses


def align_examples(
    pairs: Sequence[ParsedPair], glossary: Mapping[str, str], language: str
) -> list[Example]:
    """`glossary` is the user's lexicon, and `language` that of the translations."""
    aligned = link_pairs(pairs, glossary)
    articles = find_articles(aligned)
    examples = []
    for pair in aligned:
        slots = _apart([_slot(pair, k, glossary, language) for k in pair.phrase.keywords])
        companions = tuple(find_companions(pair, slots, articles))
        examples.append(Example(pair.phrase, pair.translation, slots, companions))
    return examples


def _slot(
    pair: LinkedPair, keyword: Keyword, glossary: Mapping[str, str], language: str
) -> Slot | None:
    if keyword.kind not in (*IN_THESAURUS, Kind.NUMBER):
        return None
    if keyword.kind is Kind.NUMBER and (numeral := NUMERAL.search(keyword.form)):
        places = _numbers(pair, bare_digits(numeral[0]), language)
        # Where `one` is also an article it has no value to look for, and alignment decides.
        if places or keyword.text.isdigit() or keyword.form != "1":
            return _in_turn(pair, keyword, places)
    known = glossary.get(keyword.form) or (keyword.text if keyword.kind is Kind.NAME else "")
    if places := _occurrences(pair, known):
        return _in_turn(pair, keyword, places)
    if not (run := pair.owned(keyword.start, keyword.end)):
        return None
    extra_words = max(len(run) - (keyword.end - keyword.start), 0)
    trust = max(pair.links[j][1] for j in run if j in pair.links) * _EXTRA_WORD**extra_words
    return Slot(pair.tokens[run[0]].start, pair.tokens[run[-1]].end, round(trust, 2))


def _numbers(pair: LinkedPair, digits: str, language: str) -> list[tuple[int, int]]:
    numerals = [m.span() for m in NUMERAL.finditer(pair.translation) if bare_digits(m[0]) == digits]
    spelled = [(t.start, t.end) for t in pair.tokens if in_digits(t.word, language) == digits]
    return sorted(numerals + spelled)


def _occurrences(pair: LinkedPair, text: str) -> list[tuple[int, int]]:
    if not (wanted := [token.word for token in tokenize(text)]):
        return []
    words, size = [token.word for token in pair.tokens], len(wanted)
    starts = (at for at in range(len(words)) if words[at : at + size] == wanted)
    return [(pair.tokens[at].start, pair.tokens[at + size - 1].end) for at in starts]


def _in_turn(pair: LinkedPair, keyword: Keyword, places: Sequence[tuple[int, int]]) -> Slot | None:
    """A repeated keyword takes the places in order, if there is one for each."""
    same = [other for other in pair.phrase.keywords if other.form == keyword.form]
    return Slot(*places[same.index(keyword)], 1.0) if len(places) == len(same) else None


def _apart(slots: Sequence[Slot | None]) -> tuple[Slot | None, ...]:
    """Of two slots that overlap, only a surer one is kept."""

    def is_surest(slot: Slot) -> bool:
        return sum(overlap(slot, o) and o.trust >= slot.trust for o in slots if o) == 1

    return tuple(slot if slot and is_surest(slot) else None for slot in slots)


def find_articles(aligned: Sequence[LinkedPair]) -> dict[str, str]:
    """The target words that mostly render an article, each with that article."""
    meanings: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in aligned:
        for j, (i, _) in pair.links.items():
            word = pair.words[i]
            meanings[pair.tokens[j].word][function_word(word) if word.pos == "DET" else ""] += 1
    commonest = {word: counts.most_common(1)[0][0] for word, counts in meanings.items()}
    return {word: meaning for word, meaning in commonest.items() if meaning}


def find_companions(
    pair: LinkedPair, slots: Sequence[Slot | None], articles: Mapping[str, str]
) -> Iterator[Companion]:
    """Each noun's article, and the adjectives and numbers that describe it."""
    keywords, taken = pair.phrase.keywords, [slot for slot in slots if slot]
    for at, (keyword, slot) in enumerate(zip(keywords, slots, strict=True)):
        if slot is None:
            continue
        if keyword.kind in (Kind.NOUN, Kind.NAME):
            found = _determiner(pair, keyword, at) or _added_article(pair, slot, at, articles)
            if found and not any(overlap(found, other) for other in taken):
                taken.append(Slot(found.start, found.end, 1.0))
                yield found
        elif (noun := _described(pair, keyword)) != NO_HEAD:
            yield Companion(slot.start, slot.end, noun, keyword.form)


def _described(pair: LinkedPair, keyword: Keyword) -> int:
    """The noun that an adjective or number modifies, or is said of: `the soup is cold`."""
    keywords, word = pair.phrase.keywords, pair.words[keyword.start]
    if keyword.head != NO_HEAD and keywords[keyword.head].kind is Kind.NOUN:
        return keyword.head
    predicate = word.head if word.relation == "acomp" else keyword.start
    for at, other in enumerate(keywords):
        own = pair.words[other.start : other.end]
        if other.kind is Kind.NOUN and any(
            (w.relation, w.head) == ("nsubj", predicate) for w in own
        ):
            return at
    return NO_HEAD


def _determiner(pair: LinkedPair, noun: Keyword, at: int) -> Companion | None:
    """With the preposition before it, which may fuse with it (`al`) or set its case."""
    negations = {k.start for k in pair.phrase.keywords if k.kind is Kind.NEGATION}
    for i, word in enumerate(pair.words[: noun.start]):
        if noun.start <= word.head < noun.end and (word.pos == "DET" or "Poss=Y" in word.features):
            fuses = i and pair.words[i - 1].pos == "ADP" and pair.linked(i - 1, i)
            start = i - 1 if fuses and i - 1 not in negations else i
            if i not in negations and (run := pair.owned(start, i + 1)):
                meaning = ", ".join(map(function_word, pair.words[start : i + 1]))
                return Companion(pair.tokens[run[0]].start, pair.tokens[run[-1]].end, at, meaning)
    return None


def _added_article(
    pair: LinkedPair, slot: Slot, at: int, articles: Mapping[str, str]
) -> Companion | None:
    """An article that only the translation has, as in `me gusta el café`."""
    before = [token for token in pair.tokens if token.end <= slot.start][-1:]
    found = (Companion(t.start, t.end, at, articles[t.word]) for t in before if t.word in articles)
    return next(found, None)
