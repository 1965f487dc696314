"""Whisper as a recognizer, with a beam search in which the language model scores each step."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter
from statistics import geometric_mean
from typing import NamedTuple

import msgspec
import numpy as np
import regex
from numpy.typing import NDArray

from slu_port.core.cache import fingerprint
from slu_port.core.errors import ModelError, SettingsError, explained
from slu_port.core.extras import require
from slu_port.core.languages import base_language
from slu_port.core.pretrained import Checkpoint
from slu_port.core.tokenizer_file import open_tokenizer
from slu_port.lang.tokens import spoken_words
from slu_port.speech.audio import MAX_SECONDS, SAMPLE_RATE, Samples
from slu_port.speech.guide import Guide
from slu_port.speech.hypotheses import (
    LIKELY,
    Hypothesis,
    Transcript,
    UnfinishedError,
    find_differences,
    find_words_at,
)
from slu_port.speech.whisper_network import ROOT, Float32s, Tree, WhisperNetwork

DEFAULT_MODEL = "openai/whisper-small"

_PADDING_SECONDS = 3
_ENGLISH_ONLY_TOKENS = 51_864
_SLIGHT_DOUBT = 0.25
# Whisper's own sign of silence is weak on loud noise, so its doubt about the words decides.
_LEAST_CHANCE_OF_SILENCE, _DOUBT_OF_NOISE = 0.05, 2.0
_BYTES_A_WORD = 6  # long words, and those of other scripts, take Whisper several tokens
_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}
# Annotations such as [music], and marks that only spread one sentence over several paths.
_UNSPOKEN = regex.compile(r'[!"#()*;<=>\[\]\\^_`{|}~¡…♪♫「」\n]|\.\.|--|^ (?!¿)\p{P}+$')
_NUMERIC = regex.compile(r"[\d\p{Sc}%]")
_REPEAT = regex.compile(r"^(\S+ )\1|(?<!\S)((?:\S+ ){2,})\2")


BEAM_SIZE = 5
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
"""Nats for each letter that a path lacks, since leaving words out pleases a language model."""
LEEWAY, LEEWAY_A_KNOWN_WORD = 2.5, 2.0
"""How far the guide may overrule the recognizer grows with the signs that the topic is its own."""
CERTAIN = 0.99
"""Above this confidence, not even the mistakes that Whisper is prone to are suspected."""
MOST_CHARACTERS_A_SECOND = 40
"""Nobody speaks so fast, in any script, so a longer path is a loop. Tokens are no measure of it:
a word of English takes one, and a single letter of Telugu may take three."""
_LOOP = regex.compile(r"(?r)\1{11}(.+?)\ufffd?$")  # searched backwards: twelve times the same
_MARKS_ALONE, _OPENER = regex.compile(r"\p{P}+"), regex.compile(" ")


class _Config(msgspec.Struct):
    num_mel_bins: int
    vocab_size: int


class Whisper:
    """A Whisper checkpoint, by hub name or folder. It writes numbers as the guide's texts do."""

    def __init__(self, model: str, language: str, guide: Guide) -> None:
        self.name = f"whisper:{model}"
        require("onnx", "safetensors", "huggingface_hub", purpose="Whisper", extra="speech")
        self._checkpoint = Checkpoint.find(model, self.name, ModelError)
        self.version, self._guide = fingerprint(self._checkpoint.version, language), guide
        folder = self._checkpoint.folder
        with explained(ModelError, f"{self.name}: not a whole Whisper model", "download it again"):
            self._config = msgspec.json.decode((folder / "config.json").read_bytes(), type=_Config)
            self._tokenizer = open_tokenizer((folder / "tokenizer.json").read_bytes())
        self._prompt = list(
            map(self._tokenizer.token_to_id, self._list_prompt_tokens(base_language(language)))
        )

    def hear(self, samples: Samples) -> list[Hypothesis]:
        """Hear in a short window first, which is faster, and if unsure in the full 30 seconds."""
        window = min(math.ceil(len(samples) / SAMPLE_RATE) + _PADDING_SECONDS, MAX_SECONDS)
        nbest, silence = list[Hypothesis](), 0.0
        if window < MAX_SECONDS:
            with suppress(UnfinishedError):
                nbest, silence = self._hear_window(samples, window)
        if not (nbest and _is_sure(nbest[0])):
            nbest, silence = self._hear_window(samples, MAX_SECONDS)
        if not nbest or (
            silence > _LEAST_CHANCE_OF_SILENCE and _measure_doubt(nbest[0]) > _DOUBT_OF_NOISE
        ):
            return []
        return [nbest[0], *(each for each in nbest[1:] if not _loops(each.text))]

    def _hear_window(self, samples: Samples, window_seconds: int) -> tuple[list[Hypothesis], float]:
        """List the transcripts, Whisper's own choice first, and give its chance of no speech."""
        tree = Tree(self._network, self._network.encode(samples, window_seconds))
        logits = tree.grow(self._prompt, range(ROOT, len(self._prompt) - 1))
        odds = np.exp(logits[0] - logits[0].max())
        silence = odds[self._prompt[-1] - 1] / odds.sum()  # its token has had two names
        room = len(self._network.positions) - len(self._prompt)
        nbest = self._search.run(tree, logits[-1:], room, len(samples) / SAMPLE_RATE)
        return sorted(nbest, key=lambda each: -each.score), float(silence)

    @cached_property
    def _network(self) -> WhisperNetwork:
        return WhisperNetwork(self._checkpoint, self._config.num_mel_bins)

    @cached_property
    def _search(self) -> "Search":
        end = self._tokenizer.token_to_id("<|endoftext|>")

        def bars(piece: str) -> object:
            return _UNSPOKEN.search(piece) or (
                not self._guide.writes_digits and _NUMERIC.search(piece)
            )

        return Search(Tokens.of(self._tokenizer.decode, end + 1, bars), self._guide)

    def _list_prompt_tokens(self, language: str) -> list[str]:
        multilingual = self._config.vocab_size > _ENGLISH_ONLY_TOKENS
        name = f"<|{_WHISPER_CODES.get(language, language)}|>"
        if self._tokenizer.token_to_id(name) is None or not (multilingual or language == "en"):
            raise SettingsError(
                f"{self.name} does not know the language {language}; "
                "choose another model, or give your own recognizer's n-best lists"
            )
        task = [name, "<|transcribe|>"] if multilingual else []
        return ["<|startoftranscript|>", *task, "<|notimestamps|>"]


def _is_sure(hypothesis: Hypothesis) -> bool:
    return _measure_doubt(hypothesis) <= _SLIGHT_DOUBT and not _loops(hypothesis.text)


def _measure_doubt(hypothesis: Hypothesis) -> float:
    """Measure the recognizer's doubt of a hypothesis, in nats a word."""
    text = hypothesis.text
    return -hypothesis.score / max(len(spoken_words(text)), len(text.encode()) / _BYTES_A_WORD)


def _loops(text: str) -> bool:
    """Whether the first word, or any longer phrase, comes twice in a row."""
    return bool(_REPEAT.search(" ".join(spoken_words(text)) + " "))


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
        """Describe a vocabulary. `bars` tells the pieces of text that may not be written."""
        pieces = [decode([token]) for token in range(size)]

        def find_matching(test: Callable[[str], object]) -> NDArray[np.bool_]:
            return np.array([bool(test(piece)) for piece in pieces])

        # Parts of characters all decode alike, and are not the same sound.
        keys = [n if "\ufffd" in piece else piece.lower() for n, piece in enumerate(pieces)]
        numbers = {key: number for number, key in enumerate(keys)}
        sounds = np.array([numbers[key] for key in keys])
        return cls(
            decode,
            find_matching(bars),
            find_matching(_MARKS_ALONE.fullmatch),
            sounds,
            find_matching(_OPENER.match),
        )


class _Path(NamedTuple):
    """A transcript so far. `node` is its last token's place in the decoder's tree."""

    total: float
    heard: float
    """The recognizer's share of the total."""
    tokens: tuple[int, ...]
    node: int
    text: str
    words: tuple[str, ...]
    ended: bool = False
    chances: tuple[float, ...] = ()
    """The chance of each token's sound."""


@dataclass(frozen=True)
class Search:
    """Follows the best guided paths, and Whisper's own, for speech that the guide does not know."""

    tokens: Tokens
    guide: Guide

    def run(self, decoder: Tree, logits: Float32s, room: int, seconds: float) -> list[Hypothesis]:
        """Find the likeliest transcripts, each with the recognizer's own score.

        `logits` follow the decoder's last node, and `room` is how many more tokens it can take.
        """
        live, ended = [_Path(0.0, 0.0, (), len(decoder) - 1, "", ())], list[_Path]()
        longest = MOST_CHARACTERS_A_SECOND * (seconds + 1)
        for _ in range(room):
            paths = _merge_paths(self._extend(live, logits))
            ended += [path for path in paths if path.ended and path.words]
            live = _prune_paths([path for path in paths if not path.ended], ended)
            live = [p for p in live if len(p.text) <= longest and not _LOOP.match(p.text)]
            if not live:
                return self._keep_plausible(_merge_paths(ended)) if ended else []
            first = len(decoder)
            logits = decoder.grow([path.tokens[-1] for path in live], [path.node for path in live])
            live = [path._replace(node=node) for node, path in enumerate(live, first)]
        raise UnfinishedError

    def _keep_plausible(self, paths: Sequence[_Path]) -> list[Hypothesis]:
        """Drop the paths that stray too far from Whisper's own choice.

        Without this, the guide could make its own kind of sentence out of any sound.
        """
        first = max(paths, key=attrgetter("heard"))
        leeway = LEEWAY + LEEWAY_A_KNOWN_WORD * sum(map(self.guide.knows, first.words))
        nbest = [self._make_hypothesis(path, first) for path in paths]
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
        for ours, theirs in find_differences(own.words, words):
            heard, meant = own.words[ours], words[theirs]
            usual = meant and (
                len(heard) > 1
                or self._measure_rarity(path, theirs) > self._measure_rarity(first, ours)
            )
            if max(own.confidences[ours]) > (CERTAIN if usual else LIKELY):
                return True
            if any(map(self.guide.negates, set(heard) - set(meant))):
                return True
        return False

    def _make_hypothesis(self, path: _Path, first: _Path) -> Hypothesis:
        """Give each word a confidence: the geometric mean over its tokens, or long words lose."""
        skipped = max(0, len("".join(first.words)) - len("".join(path.words)))
        confidences = (
            geometric_mean([path.chances[at] for at in own] or [1])
            for own in self._group_by_word(path)
        )
        return Hypothesis(
            path.text.strip(), path.heard - SKIPPED_LETTER * skipped, tuple(confidences)
        )

    def _measure_rarity(self, path: _Path, words: slice) -> float:
        """Measure rarity in nats by Zipf's law, since the commonest tokens are numbered first."""
        return sum(
            math.log1p(path.tokens[at]) for at in set().union(*self._group_by_word(path)[words])
        )

    def _group_by_word(self, path: _Path) -> list[list[int]]:
        """Find the positions of each spoken word's tokens."""
        starts = [self.tokens.decode(path.tokens[:n]) for n in range(len(path.tokens) + 1)]
        found: list[list[int]] = [[] for _ in spoken_words(path.text)]
        for at, (before, after) in enumerate(pairwise(starts)):
            for word in find_words_at(path.text, len(before.rstrip("\ufffd")), len(after)):
                found[word].append(at)
        return found

    def _extend(self, live: Sequence[_Path], logits: Float32s) -> Iterator[_Path]:
        end = len(self.tokens.barred) - 1
        steps = [
            path._replace(
                heard=path.heard + score,
                tokens=(*path.tokens, token),
                ended=token == end,
                chances=(*path.chances, chance),
            )
            for path, own in zip(live, logits, strict=True)
            for token, score, chance in self._list_next_tokens(path, own)
        ]
        weights = self.guide.weights
        for path in steps:
            text = self.tokens.decode(path.tokens)
            read = self.guide.score_sentence if path.ended else self.guide.score_beginning
            score, words, _ = read(text.rstrip("\ufffd"))  # a token may end inside a character
            total = path.heard + weights.language * score + (weights.word + PACE) * len(words)
            yield path._replace(total=total, text=text, words=words)

    def _list_next_tokens(
        self, path: _Path, logits: Float32s
    ) -> Iterator[tuple[int, float, float]]:
        """List the likeliest next tokens, each with its score and the chance of its sound."""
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


def _merge_paths(paths: Iterable[_Path]) -> list[_Path]:
    """Merge paths that differ only in capitals and marks, or they would fill the beam."""
    merged: dict[object, _Path] = {}
    for path in sorted(paths, reverse=True):
        key = path.words, path.ended, path.ended or path.text[-1:].isalnum()
        if (best := merged.setdefault(key, path)) is not path:
            gain = float(np.logaddexp(0, path.heard - best.heard))
            merged[key] = best._replace(total=best.total + gain, heard=best.heard + gain)
    return list(merged.values())


def _prune_paths(paths: Sequence[_Path], ended: Sequence[_Path]) -> list[_Path]:
    def best(measure: Callable[[_Path], float], count: int, slack: float) -> list[_Path]:
        bars = [measure(p) - MARGIN for p in paths] + [measure(p) - slack for p in ended]
        return [path for path in nlargest(count, paths, measure) if measure(path) > max(bars)]

    guided, free = best(attrgetter("total"), BEAM_SIZE, SLACK), best(attrgetter("heard"), 1, 0)
    return list(dict.fromkeys([*guided, *free]))
