"""A beam search over a recognizer's tokens, in which the language model scores each step."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter
from statistics import geometric_mean
from typing import NamedTuple, Protocol

import numpy as np
import regex
from numpy.typing import NDArray

from slu_port.lang.tokens import spoken_words
from slu_port.speech.confidence import LIKELY, Transcript, differences, words_at
from slu_port.speech.guide import Guide
from slu_port.speech.protocol import Hypothesis

Floats = NDArray[np.float32]

SIZE = 5
CANDIDATES = 40
"""The most tokens that are tried after one path."""
MARGIN = 11.0
"""How far behind, in nats, a token or a path may be and still be tried."""
END_MARGIN = 1.0
"""A sentence may end only where the recognizer is about to end it, or short ones would win."""
SLACK = 3.0
"""How far behind an ended path another may be and go on, since its words may yet gain."""
PACE = 0.5
"""Nats for each word while paths compete, or those that lag behind the speech would lead."""
SKIPPED_LETTER = 0.3
"""Leaving words out is the easy way to please a language model."""
LEEWAY, LEEWAY_A_KNOWN_WORD = 2.5, 2.0
"""How far the guide may overrule the recognizer grows with the signs that the topic is its own."""
CERTAIN = 0.99
"""Above this, not even the mistakes that Whisper is prone to are suspected."""
MOST_CHARACTERS_A_SECOND = 40
"""Nobody speaks so fast, in any script, so a longer path is a loop. Tokens are no measure of it:
a word of English takes one, and a single letter of Telugu may take three."""

_LOOP = regex.compile(r"(?r)\1{11}(.+?)\ufffd?$")  # searched backwards: twelve times the same
_MARKS_ALONE, _OPENER = regex.compile(r"\p{P}+"), regex.compile(" ")


class UnfinishedError(Exception):
    """The decoder had no room for the rest of a transcript that might have been the best."""


class Decoder(Protocol):
    """Gives the logits that follow new tokens, each of which continues an earlier node."""

    def __len__(self) -> int: ...

    def grow(self, tokens: Sequence[int], parents: Sequence[int]) -> Floats: ...


class Tokens(NamedTuple):
    """What the search must know of a vocabulary whose last token ends the text."""

    decode: Callable[[Sequence[int]], str]
    barred: NDArray[np.bool_]
    marks: NDArray[np.bool_]
    """Tokens with no letter or digit, which may only follow a word."""
    sounds: NDArray[np.intp]
    """A number for each token, which it shares with those that differ from it only in capitals."""
    openers: NDArray[np.bool_]
    """Tokens that start a word."""

    @classmethod
    def of(
        cls,
        decode: Callable[[Sequence[int]], str],
        size: int,
        bars: Callable[[str], object],
    ) -> "Tokens":
        """`bars` tells the pieces of text that may not be written."""
        pieces = [decode([token]) for token in range(size)]

        def matching(test: Callable[[str], object]) -> NDArray[np.bool_]:
            return np.array([bool(test(piece)) for piece in pieces])

        # Parts of characters all decode alike, and are not the same sound.
        keys = [n if "\ufffd" in piece else piece.lower() for n, piece in enumerate(pieces)]
        numbers = {key: number for number, key in enumerate(keys)}
        sounds = np.array([numbers[key] for key in keys])
        return cls(
            decode,
            matching(bars),
            matching(_MARKS_ALONE.fullmatch),
            sounds,
            matching(_OPENER.match),
        )


class _Path(NamedTuple):
    total: float
    heard: float
    """The recognizer's share of the total."""
    tokens: tuple[int, ...]
    node: int
    text: str
    words: tuple[str, ...]
    ended: bool = False
    chances: tuple[float, ...] = ()
    """That of each token's sound."""


@dataclass(frozen=True)
class Search:
    """The recognizer's own best path is followed too, for speech that the guide does not know."""

    tokens: Tokens
    guide: Guide

    def run(self, decoder: Decoder, logits: Floats, room: int, seconds: float) -> list[Hypothesis]:
        """Transcripts with the recognizer's scores.

        `logits` follow the decoder's last node, and `room` is how many more tokens it can take.
        """
        live, ended = [_Path(0.0, 0.0, (), len(decoder) - 1, "", ())], list[_Path]()
        longest = MOST_CHARACTERS_A_SECOND * (seconds + 1)
        for _ in range(room):
            paths = _merged(self._longer(live, logits))
            ended += [path for path in paths if path.ended and path.words]
            live = _survivors([path for path in paths if not path.ended], ended)
            live = [p for p in live if len(p.text) <= longest and not _LOOP.match(p.text)]
            if not live:
                return self._plausible(_merged(ended)) if ended else []
            first = len(decoder)
            logits = decoder.grow([path.tokens[-1] for path in live], [path.node for path in live])
            live = [path._replace(node=node) for node, path in enumerate(live, first)]
        raise UnfinishedError

    def _plausible(self, paths: Sequence[_Path]) -> list[Hypothesis]:
        """The guide can make its own kind of sentence out of any sound, so its say is limited."""
        first = max(paths, key=attrgetter("heard"))
        leeway = LEEWAY + LEEWAY_A_KNOWN_WORD * sum(map(self.guide.knows, first.words))
        nbest = [self._hypothesis(path, first) for path in paths]
        own = Transcript(nbest[paths.index(first)], nbest)
        return [
            each
            for each, path in zip(nbest, paths, strict=True)
            if first.heard - each.score <= leeway and not self._overrules(path, first, own)
        ]

    def _overrules(self, path: _Path, first: _Path, own: Transcript) -> bool:
        """Whether a path lacks a word of the first that the recognizer was sure of.

        Whisper's figures hold its own taste for common words. It writes `rose` for the rarer
        `roast`, and it breaks a rare word into several common ones. Such mistakes are left alone
        only if it was certain. It does not write `hypotension` for the commoner
        `hypertension`, unless that is how it sounds.
        """
        words = spoken_words(path.text)
        for ours, theirs in differences(own.words, words):
            heard, meant = own.words[ours], words[theirs]
            usual = meant and (
                len(heard) > 1 or self._rarity(path, theirs) > self._rarity(first, ours)
            )
            if max(own.confidences[ours]) > (CERTAIN if usual else LIKELY):
                return True
            if any(map(self.guide.negates, set(heard) - set(meant))):
                return True
        return False

    def _hypothesis(self, path: _Path, first: _Path) -> Hypothesis:
        """A word's confidence is the geometric mean over its tokens, or long words would lose."""
        skipped = max(0, len("".join(first.words)) - len("".join(path.words)))
        confidences = (
            geometric_mean([path.chances[at] for at in own] or [1]) for own in self._by_word(path)
        )
        return Hypothesis(
            path.text.strip(), path.heard - SKIPPED_LETTER * skipped, tuple(confidences)
        )

    def _rarity(self, path: _Path, words: slice) -> float:
        """In nats, by Zipf's law: a vocabulary numbers its tokens from the commonest on."""
        return sum(math.log1p(path.tokens[at]) for at in set().union(*self._by_word(path)[words]))

    def _by_word(self, path: _Path) -> list[list[int]]:
        """The positions of each spoken word's tokens."""
        starts = [self.tokens.decode(path.tokens[:n]) for n in range(len(path.tokens) + 1)]
        found: list[list[int]] = [[] for _ in spoken_words(path.text)]
        for at, (before, after) in enumerate(pairwise(starts)):
            for word in words_at(path.text, len(before.rstrip("\ufffd")), len(after)):
                found[word].append(at)
        return found

    def _longer(self, live: Sequence[_Path], logits: Floats) -> Iterator[_Path]:
        end = len(self.tokens.barred) - 1
        steps = [
            path._replace(
                heard=path.heard + score,
                tokens=(*path.tokens, token),
                ended=token == end,
                chances=(*path.chances, chance),
            )
            for path, own in zip(live, logits, strict=True)
            for token, score, chance in self._next_tokens(path, own)
        ]
        weights = self.guide.weights
        for path in steps:
            text = self.tokens.decode(path.tokens)
            read = self.guide.sentence if path.ended else self.guide.beginning
            score, words, _ = read(text.rstrip("\ufffd"))  # a token may end inside a character
            total = path.heard + weights.language * score + (weights.word + PACE) * len(words)
            yield path._replace(total=total, text=text, words=words)

    def _next_tokens(self, path: _Path, logits: Floats) -> Iterator[tuple[int, float, float]]:
        """The likeliest, each with its score and the chance of its sound."""
        _, barred, marks, sounds, openers = self.tokens
        logits = logits[: len(barred)]
        scores = np.where(barred, -np.inf, logits - logits.max())
        if scores[-1] < -END_MARGIN:
            scores[-1] = -np.inf
        scores -= np.log(np.exp(scores).sum() + 1e-30)
        if not path.tokens or marks[path.tokens[-1]]:
            scores[marks] = -np.inf
        near = np.flatnonzero(scores > scores.max() - MARGIN)
        best = near[np.argsort(-scores[near], kind="stable")[:CANDIDATES]]
        odds = np.exp(scores - scores.max())
        alike = (sounds[best, None] == sounds[near]) @ odds[near]
        # Whether a comma comes first is no doubt about the word.
        chances = alike / (odds.sum() - odds[marks].sum() * openers[best])
        return zip(best.tolist(), scores[best].tolist(), chances.clip(0, 1).tolist(), strict=True)


def _merged(paths: Iterable[_Path]) -> list[_Path]:
    """Paths that differ only in capitals and marks count as one, or they would fill the beam."""
    merged: dict[object, _Path] = {}
    for path in sorted(paths, reverse=True):
        key = path.words, path.ended, path.ended or path.text[-1:].isalnum()
        if (best := merged.setdefault(key, path)) is not path:
            gain = float(np.logaddexp(0, path.heard - best.heard))
            merged[key] = best._replace(total=best.total + gain, heard=best.heard + gain)
    return list(merged.values())


def _survivors(paths: Sequence[_Path], ended: Sequence[_Path]) -> list[_Path]:
    def best(measure: Callable[[_Path], float], count: int, slack: float) -> list[_Path]:
        bars = [measure(p) - MARGIN for p in paths] + [measure(p) - slack for p in ended]
        return [path for path in nlargest(count, paths, measure) if measure(path) > max(bars)]

    guided, free = best(attrgetter("total"), SIZE, SLACK), best(attrgetter("heard"), 1, 0)
    return list(dict.fromkeys([*guided, *free]))
