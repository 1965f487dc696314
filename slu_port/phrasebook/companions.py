"""Finding the words of a translation that agree with a noun."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from slu_port.phrasebook.examples import Companion, Slot, overlap
from slu_port.phrasebook.keywords import Keyword, Kind
from slu_port.phrasebook.linking import LinkedPair
from slu_port.phrasebook.phrases import function_word
from slu_port.phrasebook.words import NO_HEAD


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
