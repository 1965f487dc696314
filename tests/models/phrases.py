"""A fourth kind of model, which finds the phrases that were labelled in training."""

import json
import re

import msgspec

from slu_port.core.utterance import Span
from slu_port.models.examples import list_rows
from slu_port.models.learner import Learner


class PhraseSettings(msgspec.Struct, frozen=True):
    confidence: float = 0.9


class PhraseTagger:
    def __init__(self, labels, confidence):
        self.labels, self.confidence = labels, confidence

    def tag(self, utterances):
        pattern = "|".join(map(re.escape, sorted(self.labels, key=len, reverse=True)))
        return [
            row.with_spans(
                Span(*match.span(), self.labels[match[0]], confidence=self.confidence)
                for match in re.finditer(rf"\b(?:{pattern})\b", row.text)
            )
            for row in utterances
        ]

    def files(self):
        return {"phrases.json": json.dumps([self.labels, self.confidence]).encode()}

    @classmethod
    def load(cls, files):
        return cls(*json.loads(files["phrases.json"]))


class PhraseLearner(Learner[PhraseSettings]):
    default_settings = PhraseSettings()

    def fit_tagger(self, groups, spelling):
        labels = {row.surface(span): span.label for row in list_rows(groups) for span in row.spans}
        return PhraseTagger(labels, self.own.confidence)
