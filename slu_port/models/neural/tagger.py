"""The neural model as a `Tagger`. Parsing needs ONNX Runtime and tokenizers, and no PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.manifest import Files, nested, unnested
from slu_port.core.rows import Group
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.lang.words import PARTICLES
from slu_port.models.intents import IntentClassifier, fit_intents
from slu_port.models.neural.encoder import Encoder, open_encoder, states_are_kept, unit
from slu_port.models.neural.fine_tuned import FineTunedTagger
from slu_port.models.neural.head import Head, Scores
from slu_port.models.neural.inputs import Input, read
from slu_port.models.neural.labels import Decoding, Labels
from slu_port.models.neural.sampling import worth_reading
from slu_port.models.neural.settings import NeuralSettings, require_trainer
from slu_port.models.weights import Floats

if TYPE_CHECKING:
    from slu_port.models.neural.fitting import Trainer
    from slu_port.models.neural.subsets import MeanTagger

_NGRAM_WEIGHT = 2.0
# Smoothed labels and blending flatten the intents' scores. These factors undo that.
_SHARPNESS, _SHARPNESS_WITH_NGRAMS = 1.55, 1.15
_LEAST_FOR_SPAN, _LEAST_FOR_CONCEPT = 0.1, 0.45
_HEADER = "tagger.json"


class Header(msgspec.Struct, frozen=True):
    """What a tagger's answers depend on, besides its weights."""

    encoder: str
    spelling: Spelling
    labels: Labels
    ngram_weight: float
    sharpness: float
    decoding: Decoding


@dataclass(frozen=True, eq=False)
class NeuralTagger:
    """Finds the intent and the concepts together."""

    header: Header
    encoder: Encoder
    head: Head
    ngrams: IntentClassifier | None
    """Character n-grams remember telling words of the target language that the encoder blurs."""

    @classmethod
    def train(
        cls, data: Sequence[Group], settings: NeuralSettings, *, spelling: Spelling, seed: int
    ) -> "NeuralTagger":
        """`data` may have source rows alone, or none."""
        data = learnable(data, spelling)
        trainer = trainer_for(data, settings, spelling, seed)
        return cls.around(trainer.head(worth_reading(data)), trainer, data)

    @classmethod
    def around(cls, head: Head, trainer: "Trainer", data: Sequence[Group]) -> "NeuralTagger":
        """The tagger of a head that learned from `data`."""
        spelling, labels = trainer.spelling, trainer.labels
        rows = [row for each in data for row in dict.fromkeys(each.utterances)]
        # A classifier that lacks an intent would vote against it.
        covered = {row.intent for row in rows} >= set(labels.intents) and len(labels.intents) > 1
        ngrams = fit_intents(rows, spelling, trainer.seed) if covered else None
        # Without examples in the language, the encoder reads a particle as a concept's ending.
        particles = frozenset() if rows else PARTICLES.get(spelling.language, frozenset())
        decoding = Decoding(_LEAST_FOR_SPAN, _LEAST_FOR_CONCEPT, particles)
        sharpness = _SHARPNESS_WITH_NGRAMS if ngrams else _SHARPNESS
        header = Header(trainer.encoder.name, spelling, labels, _NGRAM_WEIGHT, sharpness, decoding)
        return cls(header, trainer.encoder, head, ngrams)

    @staticmethod
    def subsets(
        data: Sequence[Group], settings: NeuralSettings, *, spelling: Spelling, seed: int
    ) -> Callable[[tuple[str, ...]], "MeanTagger"]:
        """From translators' names to a stand-in for the tagger that they would give."""
        from slu_port.models.neural.subsets import Subsets

        data = learnable(data, spelling)
        return Subsets(trainer_for(data, settings, spelling, seed), data)

    @classmethod
    def load(cls, files: Files) -> "NeuralTagger | FineTunedTagger":
        """The inverse of `files`. The cache leaves the encoder out, since it holds it already."""
        if _HEADER not in files:
            return FineTunedTagger(files)
        header = msgspec.json.decode(files[_HEADER], type=Header)
        own, ngrams = unnested("encoder", files), unnested("ngrams", files)
        return cls(
            header,
            Encoder.unpacked(own, header.encoder) if own else open_encoder(header.encoder),
            Head.load(unnested("head", files)),
            IntentClassifier.load(ngrams) if ngrams else None,
        )

    def files(self) -> Files:
        """Everything that `load` needs."""
        return {
            _HEADER: msgspec.json.encode(self.header, order="deterministic"),
            **nested("encoder", self.encoder.packed),
            **nested("head", self.head.files()),
            **nested("ngrams", self.ngrams.files() if self.ngrams else {}),
        }

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with the intents, the spans and their probabilities."""
        return self.tag_and_embed(utterances)[0]

    def tag_and_embed(self, utterances: Sequence[Utterance]) -> tuple[list[Utterance], Floats]:
        """The same, and from the same reading each text's vector of length one."""
        if not utterances:
            return [], np.zeros((0, 0))
        texts = [row.text for row in utterances]
        inputs = self.read(texts, keep=states_are_kept())
        return self.decoded(utterances, inputs, self.scores(texts, inputs)), _vectors(inputs)

    def embed(self, texts: Sequence[str]) -> Floats:
        """The vectors of training texts."""
        return _vectors(self.read(texts, keep=True))

    def read(self, texts: Sequence[str], *, keep: bool) -> list[Input]:
        """What the head is given."""
        return read(self.encoder, self.header.spelling, texts, keep=keep)

    def scores(self, texts: Sequence[str], inputs: Sequence[Input]) -> Scores:
        """The head's scores, with the n-grams' margins added."""
        scores = self.head.scores(inputs)
        if self.ngrams is None:
            return scores
        leanings = self.header.ngram_weight * self.ngrams.scores(texts)
        return scores._replace(intents=scores.intents + leanings)

    def decoded(
        self, rows: Sequence[Utterance], inputs: Sequence[Input], scores: Scores
    ) -> list[Utterance]:
        """The parses that these scores give."""
        labels, tokens = self.header.labels, [each.tokens for each in inputs]
        intents = scores.intents.argmax(1).repeat([len(own) for own in tokens])
        rows = labels.with_intents(rows, self.header.sharpness * scores.intents)
        emissions = scores.emissions + scores.affinity[intents]
        return labels.with_spans(rows, tokens, emissions, scores.moves, self.header.decoding)


def learnable(data: Sequence[Group], spelling: Spelling) -> list[Group]:
    """Without rows that have no token. Utterances whose source rows are alike become one."""
    merged: dict[object, Group] = {}
    for number, each in enumerate(data):
        source = each.source if each.source and spelling.tokenize(each.source.text) else None
        targets = tuple(version for version in each.rows if spelling.tokenize(version.text))
        if source or targets:
            key = replace(source, id=None) if source else number
            merged[key] = Group(source, merged[key].rows + targets if key in merged else targets)
    return list(merged.values())


def trainer_for(
    data: Sequence[Group], settings: NeuralSettings, spelling: Spelling, seed: int
) -> "Trainer":
    """Only this needs PyTorch."""
    require_trainer()
    from slu_port.models.neural.fitting import Trainer

    source = [each.source for each in data if each.source]
    labels = Labels.of([*source, *(row for each in data for row in each.utterances)])
    return Trainer(open_encoder(settings.encoder), spelling, labels, source, settings, seed)


def _vectors(inputs: Sequence[Input]) -> Floats:
    return unit(np.array([each.sentence[0] for each in inputs]))
