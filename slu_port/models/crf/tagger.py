"""The CRF as a tagger of utterances."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from slu_port.core.bio import OUTSIDE, chunks_of_tags, to_tags
from slu_port.core.manifest import Files
from slu_port.core.tokens import Token, tokenize
from slu_port.core.utterance import Span, Utterance
from slu_port.models.crf.chain import Chain, best_paths, marginals
from slu_port.models.crf.features import default_features, paper_features
from slu_port.models.crf.fitting import fit_chain
from slu_port.models.crf.settings import CrfSettings
from slu_port.models.sentences import Sentences
from slu_port.models.weights import Keys, Weights, array_file, file_array

_SHARPNESS = {"pa": 4.0, "arow": 4.0, "ap": 0.2}


class _Header(msgspec.Struct):
    settings: CrfSettings
    tags: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class CrfTagger:
    """A linear-chain CRF over BIO tags."""

    settings: CrfSettings
    chain: Chain

    @classmethod
    def train(
        cls,
        rows: Sequence[Utterance],
        settings: CrfSettings,
        *,
        seed: int,
        dev: Sequence[Utterance] | None = None,
    ) -> "CrfTagger":
        """Learn from rows, of which at least one has a token."""
        if settings.method != "paper":
            rows = list(dict.fromkeys(rows))
        tokenized = [tokenize(row.text) for row in rows]
        sentences = Sentences.of(tokenized)
        answers = [
            tag
            for row, tokens in zip(rows, tokenized, strict=True)
            for tag in to_tags(tokens, row.spans)
        ]
        tags = [OUTSIDE, *sorted(set(answers) - {OUTSIDE})]
        numbers = {tag: number for number, tag in enumerate(tags)}
        numbered = np.array([numbers[tag] for tag in answers])
        features = _features(sentences, rows, settings)
        return cls(settings, fit_chain(sentences, features, numbered, tags, settings, seed))

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with spans and their confidences."""
        tokenized = [tokenize(row.text) for row in utterances]
        sentences = Sentences.of(tokenized)
        emissions = self.chain.emissions(_features(sentences, utterances, self.settings))
        sharpness = _SHARPNESS.get(self.settings.trainer, 1.0)
        chances = marginals(sharpness * emissions, sharpness * self.chain.transitions, sentences)
        if self.settings.method == "paper":
            path = best_paths(emissions, self.chain.transitions, sentences)
        else:
            path = chances.argmax(axis=1)
        tags = [self.chain.tags[number] for number in path.tolist()]
        sureness = chances[np.arange(len(path)), path].tolist()
        tagged = []
        for row, tokens, start in zip(utterances, tokenized, sentences.starts, strict=True):
            own = slice(start, start + len(tokens))
            spans = _spans(tokens, tags[own], sureness[own])
            tagged.append(msgspec.structs.replace(row, spans=spans))
        return tagged

    def files(self) -> Files:
        """Everything that `load` needs."""
        return {
            **self.chain.states.files(),
            "crf.json": msgspec.json.encode(_Header(self.settings, self.chain.tags)),
            "transitions.npy": array_file(self.chain.transitions),
        }

    @classmethod
    def load(cls, files: Files) -> "CrfTagger":
        """The inverse of `files`."""
        header = msgspec.json.decode(files["crf.json"], type=_Header)
        transitions = file_array(files["transitions.npy"])
        return cls(header.settings, Chain(header.tags, Weights.load(files), transitions))


def _features(sentences: Sentences, rows: Sequence[Utterance], settings: CrfSettings) -> Keys:
    if settings.method == "paper":
        return paper_features(sentences)
    return default_features(sentences, [row.intent for row in rows])


def _spans(tokens: list[Token], tags: list[str], sureness: list[float]) -> tuple[Span, ...]:
    return tuple(
        chunk.span(tokens, min(sureness[chunk.first : chunk.stop]))
        for chunk in chunks_of_tags(tags)
    )
