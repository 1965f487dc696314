"""A beam search over a recognizer's tokens, in which the language model scores each step."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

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


class Decoder(Protocol):
    """Gives the logits that follow new tokens, each of which continues an earlier node."""

    def __len__(self) -> int: ...

    def grow(self, tokens: Sequence[int], parents: Sequence[int]) -> Floats: ...


class Tokens(NamedTuple):
    """What the search must know of a vocabulary whose last token ends the text."""

    decode: Callable[[list[list[int]]], list[str]]
    barred: NDArray[np.bool_]
    marks: NDArray[np.bool_]
    """Tokens with no letter or digit, which may only follow a word."""


class _Path(NamedTuple):
    total: float
    heard: float
    """The recognizer's share of the total."""
    tokens: tuple[int, ...]
    node: int
    text: str
    words: tuple[str, ...]
    ended: bool = False


@dataclass(frozen=True)
class Search:
    """The recognizer's own best path is followed too, for speech that the guide does not know."""

    tokens: Tokens
    guide: Guide

    def run(self, decoder: Decoder, logits: Floats, most_tokens: int) -> list[Hypothesis]:
        """Transcripts with the recognizer's scores. `logits` follow the decoder's last node."""
        live, ended = [_Path(0.0, 0.0, (), len(decoder) - 1, "", ())], list[_Path]()
        for _ in range(most_tokens):
            paths = _merged(self._longer(live, logits))
            ended += [path for path in paths if path.ended and path.words]
            live = _survivors([path for path in paths if not path.ended], ended)
            if not live:
                break
            first = len(decoder)
            logits = decoder.grow([path.tokens[-1] for path in live], [path.node for path in live])
            live = [path._replace(node=node) for node, path in enumerate(live, first)]
        return self._plausible(_merged(ended)) if ended else []

    def _plausible(self, paths: Sequence[_Path]) -> list[Hypothesis]:
        """The guide can make its own kind of sentence out of any sound, so its say is limited."""
        first = max(paths, key=attrgetter("heard"))
        leeway = LEEWAY + LEEWAY_A_KNOWN_WORD * sum(map(self.guide.knows, first.words))
        negations = set(filter(self.guide.negates, first.words))
        kept = []
        for path in paths:
            skipped = max(0, len("".join(first.words)) - len("".join(path.words)))
            score = path.heard - SKIPPED_LETTER * skipped
            if first.heard - score <= leeway and negations.issubset(path.words):
                kept.append(Hypothesis(path.text.strip(), score))
        return kept

    def _longer(self, live: Sequence[_Path], logits: Floats) -> Iterator[_Path]:
        end = len(self.tokens.barred) - 1
        steps = [
            path._replace(
                heard=path.heard + score, tokens=(*path.tokens, token), ended=token == end
            )
            for path, own in zip(live, logits, strict=True)
            for token, score in self._next_tokens(path, own)
        ]
        texts = self.tokens.decode([list(path.tokens) for path in steps])
        weights = self.guide.weights
        for path, text in zip(steps, texts, strict=True):
            read = self.guide.sentence if path.ended else self.guide.beginning
            score, words, _ = read(text.rstrip("\ufffd"))  # a token may end inside a character
            total = path.heard + weights.language * score + (weights.word + PACE) * len(words)
            yield path._replace(total=total, text=text, words=words)

    def _next_tokens(self, path: _Path, logits: Floats) -> Iterator[tuple[int, float]]:
        _, barred, marks = self.tokens
        logits = logits[: len(barred)]
        scores = np.where(barred, -np.inf, logits - logits.max())
        if scores[-1] < -END_MARGIN:
            scores[-1] = -np.inf
        scores -= np.log(np.exp(scores).sum() + 1e-30)
        if not path.tokens or marks[path.tokens[-1]]:
            scores[marks] = -np.inf
        near = np.flatnonzero(scores > scores.max() - MARGIN)
        best = near[np.argsort(-scores[near], kind="stable")[:CANDIDATES]]
        return zip(best.tolist(), scores[best].tolist(), strict=True)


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
