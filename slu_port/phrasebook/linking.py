"""Which source word each word of a translation renders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slu_port.core.tokens import Token, normalise, tokenize
from slu_port.phrasebook.phrases import Phrase
from slu_port.phrasebook.words import Parse
from slu_port.transfer.alignment import align_with, learn_lexicon
from slu_port.transfer.grid import Links

ParsedPair = tuple[Phrase, Parse, str]

_MIN_LINK = 0.4
_MAX_GAP = 2
_GUESS = 0.6
_SIDES = {"DET": (-1,), "ADJ": (1, -1)}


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


def _links(links: Links, words: Parse, tokens: Sequence[Token]) -> dict[int, tuple[int, float]]:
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
