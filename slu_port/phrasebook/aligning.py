"""Finding each keyword in an example's translation."""

from collections.abc import Mapping, Sequence

from slu_port.core.tokens import tokenize
from slu_port.phrasebook.companions import find_articles, find_companions
from slu_port.phrasebook.examples import Example, Slot, overlap
from slu_port.phrasebook.keywords import IN_THESAURUS, Keyword, Kind
from slu_port.phrasebook.linking import LinkedPair, ParsedPair, link_pairs
from slu_port.phrasebook.numbers import NUMERAL, bare_digits, in_digits

_EXTRA_WORD = 0.85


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
