"""Finding intents and concepts with the neural model.

The encoder reads a text, the trained head scores its intents and tags, and a CRF decodes the tags.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from slu_port.core.arrays import Floats, decode_array, encode_array, to_unit_length
from slu_port.core.bio import Token
from slu_port.core.manifest import Files, nested, unnested
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.hints import add_hints
from slu_port.models.intents import IntentClassifier
from slu_port.models.neural.encoder import (
    Encoder,
    States,
    open_encoder,
    standardise,
    states_are_kept,
)
from slu_port.models.neural.intents import IntentWeights, Kernel, weigh_concepts
from slu_port.models.neural.runtime import Pieces, Runtime, open_session
from slu_port.models.neural.tags import Decoding, TagSet

_DESIGN_FILE = "tagger.json"


class Input(NamedTuple):
    """What the head is given for one text. `words[i]` are the states of `tokens[i]`."""

    tokens: list[Token]
    words: NDArray[np.int16]
    """The sum of the layers, which teaches as well as they do apart."""
    sentence: NDArray[np.float16]


def read_inputs(
    encoder: Encoder, spelling: Spelling, texts: Sequence[str], *, keep: bool
) -> list[Input]:
    """Have the encoder read the texts, and give the head's input for each."""
    tokens = list(map(spelling.tokenize, texts))
    pieces = list(map(encoder.split, tokens))
    inputs = {
        number: _join_tokens(tokens[number], pieces[number], states)
        for number, states in encoder.read(pieces, keep=keep)
    }
    return [inputs[number] for number in range(len(texts))]


def _join_tokens(tokens: list[Token], pieces: Pieces, states: States) -> Input:
    """Make the input. Characters of an unspaced script that share a piece become one token."""
    inside, words = pieces.find_continuations(), states.words.sum(1, np.int16)
    if not any(inside[1:]):
        return Input(tokens, words, states.sentence)
    inside[0] = False
    joined: list[Token] = []
    for token, goes_on in zip(tokens, inside, strict=True):
        if goes_on:
            start, _, word = joined.pop()
            token = Token(start, token.end, word + token.word)
        joined.append(token)
    return Input(joined, words[np.logical_not(inside)], states.sentence)


class HeadScores(NamedTuple):
    """All that decoding needs for some texts. Several heads' scores can be averaged."""

    intents: Floats
    """Texts by intents."""
    emissions: Floats
    """The tokens of all the texts, by tags."""
    affinity: Floats
    """What each intent adds to each tag's score."""
    moves: Floats
    """The odds of one tag after another; zero where it cannot follow."""


@dataclass(frozen=True, eq=False)
class Head:
    """The trained layers on top of the encoder: an ONNX graph, and the CRF's two tables."""

    graph: bytes
    affinity: Floats
    moves: Floats

    @classmethod
    def load(cls, files: Files) -> "Head":
        """The inverse of `files`."""
        return cls(
            files["graph.onnx"], *map(decode_array, (files["affinity.npy"], files["moves.npy"]))
        )

    def files(self) -> Files:
        """Everything that `load` needs."""
        tables = {
            "affinity.npy": encode_array(self.affinity),
            "moves.npy": encode_array(self.moves),
        }
        return {"graph.onnx": self.graph, **tables}

    def score(self, inputs: Sequence[Input]) -> HeadScores:
        """Score the texts, those of one length together. One with no token leans to no intent."""
        by_length = defaultdict[int, list[int]](list)
        for number, each in enumerate(inputs):
            by_length[len(each.tokens)].append(number)
        by_length.pop(0, None)
        starts = np.cumsum([0, *(len(each.tokens) for each in inputs)])
        intents = np.zeros((len(inputs), len(self.affinity)))
        emissions = np.zeros((starts[-1], len(self.moves)), np.float32)
        for length, numbers in by_length.items():
            words = np.array([inputs[number].words for number in numbers])
            sentences = np.array([inputs[number].sentence for number in numbers], np.float32)
            places = starts[numbers, None] + np.arange(length)
            outputs = self._session.run(None, {"words": words, "sentences": sentences})
            intents[numbers], emissions[places] = outputs
        return HeadScores(intents, emissions, self.affinity, self.moves)

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph)


class NeuralDesign(msgspec.Struct, frozen=True):
    """What a tagger's answers depend on, besides its weights."""

    encoder: str
    spelling: Spelling
    labels: TagSet
    ngram_weight: float
    sharpness: float
    decoding: Decoding
    weights: IntentWeights = IntentWeights()


@dataclass(frozen=True, eq=False)
class NeuralTagger:
    """Finds the intent and the concepts together."""

    design: NeuralDesign
    encoder: Encoder
    head: Head
    ngrams: IntentClassifier | None
    """Character n-grams remember telling words of the target language that the encoder blurs."""
    kernel: Kernel | None = None
    usage: Floats | None = None
    """Intents by concepts: how likely a row of that intent is to have that concept."""

    @classmethod
    def load(cls, files: Files) -> "NeuralTagger | FineTunedTagger":
        """The inverse of `files`. The cache leaves the encoder out, since it holds it already."""
        if _DESIGN_FILE not in files:
            return FineTunedTagger(files)
        design = msgspec.json.decode(files[_DESIGN_FILE], type=NeuralDesign)
        own, ngrams, kernel = (unnested(part, files) for part in ("encoder", "ngrams", "kernel"))
        return cls(
            design,
            Encoder.unpack(own, design.encoder) if own else open_encoder(design.encoder),
            Head.load(unnested("head", files)),
            IntentClassifier.load(ngrams) if ngrams else None,
            Kernel.load(kernel) if kernel else None,
            decode_array(files["usage.npy"]) if "usage.npy" in files else None,
        )

    def files(self) -> Files:
        """Everything that `load` needs."""
        return {
            _DESIGN_FILE: msgspec.json.encode(self.design, order="deterministic"),
            **nested("encoder", self.encoder.packed),
            **nested("head", self.head.files()),
            **nested("ngrams", self.ngrams.files() if self.ngrams else {}),
            **nested("kernel", self.kernel.files() if self.kernel else {}),
            **({} if self.usage is None else {"usage.npy": encode_array(self.usage)}),
        }

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copy the rows with the intents, the spans and their probabilities."""
        return self.tag_and_embed(utterances)[0]

    def tag_and_embed(self, utterances: Sequence[Utterance]) -> tuple[list[Utterance], Floats]:
        """Tag the rows, and from the same reading give each one's vector of length one."""
        if not utterances:
            return [], np.zeros((0, 0))
        texts = [row.text for row in utterances]
        inputs = self.read(texts, keep=states_are_kept())
        return self.decode(utterances, inputs, self.score(texts, inputs)), _get_vectors(inputs)

    def embed(self, texts: Sequence[str], *, keep: bool) -> Floats:
        """Give the texts' vectors. With `keep`, their states go to the cache."""
        return _get_vectors(self.read(texts, keep=keep))

    def read(self, texts: Sequence[str], *, keep: bool) -> list[Input]:
        """Give the head's input for each text."""
        return read_inputs(self.encoder, self.design.spelling, texts, keep=keep)

    def score(self, texts: Sequence[str], inputs: Sequence[Input]) -> HeadScores:
        """Give the head's scores, with those of the kernel and the n-grams added."""
        scores, weights = self.head.score(inputs), self.design.weights
        margins, known = self.ngrams.score_with_familiarity(texts) if self.ngrams else (0, 1)
        by_words = self.design.ngram_weight * known**weights.ngram_doubt * margins
        by_vectors = scores.intents
        if self.kernel:
            by_vectors = by_vectors + weights.kernel * self.kernel.score(get_firsts(inputs))
            by_vectors = self.kernel.temper(by_vectors, (by_vectors + by_words).argmax(1))
        return scores._replace(intents=(by_vectors + by_words) * known**weights.overall_doubt)

    def decode(
        self, rows: Sequence[Utterance], inputs: Sequence[Input], scores: HeadScores
    ) -> list[Utterance]:
        """Turn these scores into parses. The rows' spans are hints."""
        labels, tokens = self.design.labels, [each.tokens for each in inputs]
        lengths = np.array([len(own) for own in tokens], np.intp)
        emissions, intents = scores.emissions.copy(), scores.intents
        add_hints(
            emissions, rows, lengths, np.array([t[:2] for own in tokens for t in own]), labels.tags
        )
        if self.usage is not None:
            found = labels.find_presence(emissions, lengths, scores.moves)
            intents = intents + self.design.weights.concepts * weigh_concepts(found, self.usage)
        emissions = emissions + scores.affinity[intents.argmax(1).repeat(lengths)]
        rows = labels.with_intents(rows, self.design.sharpness * intents)
        return labels.with_spans(rows, tokens, emissions, scores.moves, self.design.decoding)


def get_firsts(inputs: Sequence[Input]) -> Floats:
    """Give the states of the texts' first pieces, which the kernel reads."""
    return np.array([each.sentence[1] for each in inputs], np.float32)


def _get_vectors(inputs: Sequence[Input]) -> Floats:
    return to_unit_length(np.array([each.sentence[0] for each in inputs]))


class FineTunedTagger:
    """The neural tagger as release 0.2.0 saved it, with a fine-tuned encoder of its own.

    It has linear layers on the last layer's states, and a CRF that is told the intent.
    """

    _ARRAYS = ("intent_weights", "tag_weights", "continuation", "affinity", "transitions")
    _NGRAM_WEIGHT = 2.0
    _DECODING = Decoding(0.2)

    def __init__(self, files: Files) -> None:
        self._files, self._runtime = files, Runtime(files)
        self._labels = msgspec.json.decode(files["labels.json"], type=TagSet)
        self._head = {name: decode_array(files[f"head/{name}.npy"]) for name in self._ARRAYS}
        ngrams = unnested("ngrams", files)
        self._ngrams = IntentClassifier.load(ngrams) if ngrams else None

    def files(self) -> Files:
        """What it was loaded from."""
        return self._files

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copy the rows with the intent, the spans and their probabilities."""
        if not utterances:
            return []
        texts = [row.text for row in utterances]
        tokens = list(map(Spelling().tokenize, texts))
        pieces = list(map(self._runtime.split, tokens))
        scores = self._runtime.map(self._score, pieces)
        intents = np.array([scores[each][0] for each in pieces])
        if self._ngrams:
            intents += self._NGRAM_WEIGHT * self._ngrams.score(texts)
        affinities = self._head["affinity"][intents.argmax(1)]
        emissions = np.vstack([scores[p][1] + a for p, a in zip(pieces, affinities, strict=True)])
        rows = self._labels.with_intents(utterances, intents)
        return self._labels.with_spans(
            rows, tokens, emissions, self._head["transitions"], self._DECODING
        )

    def _score(self, pieces: Pieces, states: Floats) -> tuple[Floats, Floats]:
        states = standardise(states.astype(float))
        tags = pieces.average_by_token(states) @ self._head["tag_weights"]
        tags[pieces.find_continuations()] += self._head["continuation"]
        return states.mean(0) @ self._head["intent_weights"], tags
