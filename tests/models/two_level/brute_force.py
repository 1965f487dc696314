"""The two-level model by enumerating every segmentation, on the textbook's Kneser-Ney."""

from collections import defaultdict
from math import log, prod

from slu_port.lang.tokens import tokenize
from slu_port.models.two_level.automata import NULL, TwoLevelDesign
from slu_port.models.two_level.learner import ConceptSequence, Step
from tests.ngram.reference import ReferenceModels

DESIGN = TwoLevelDesign()


class BruteForce:
    def __init__(self, rows, settings):
        self.cues = settings.cues
        sequences, segments = defaultdict(list), defaultdict(list)
        for intent, steps in (
            ConceptSequence.of(row, DESIGN.spelling, cues=self.cues) for row in rows
        ):
            for group in {None, intent}:
                sequences[group].append([step.concept for step in steps])
            for concept, cue, body in steps:
                segments["own", concept].append(body)
                if self.cues:
                    segments["cue", concept].append(cue)
                    for group in {None, intent} if cue or concept == NULL else ():
                        segments["all", group].append(cue or body)
        self.names = {concept for sequence in sequences[None] for concept in sequence}
        words = {token.word for row in rows for token in tokenize(row.text)}
        self.concepts = ReferenceModels(sequences, settings.concept_order, len(self.names) + 1)
        self.words = ReferenceModels(segments, settings.word_order, len(words) + 2)

    def costs(self, utterance):
        """The cost of the best path for each possible set of spans."""
        tokens, best = tokenize(utterance.text), {}
        for steps in self._paths(tuple(token.word for token in tokens)):
            chances = self.concepts.chances(utterance.intent, [step.concept for step in steps])
            cost = -log(prod(chances) * prod(self._chance(s, utterance.intent) for s in steps))
            spans = tuple(_spans(steps, tokens))
            best[spans] = min(cost, best.get(spans, cost))
        return best

    def _paths(self, words):
        if not words:
            yield ()
        for stop in range(1, len(words) + 1):
            for rest in self._paths(words[stop:]):
                for first in range(stop if self.cues else 1):
                    for name in self.names:
                        yield (Step(name, words[:first], words[first:stop]), *rest)

    def _chance(self, step, intent):
        if self.cues and step.concept == NULL:
            body = self._mixed(("own", NULL), step.body, intent)
        else:
            body = prod(self.words.chances(("own", step.concept), step.body))
        if step.cue:
            return body * self._mixed(("cue", step.concept), step.cue, intent)
        return body * (self.words.chances(("cue", step.concept), ())[0] if self.cues else 1)

    def _mixed(self, name, words, intent):
        chances = [self.words.chances(key, words) for key in (name, ("all", None), ("all", intent))]
        return prod(
            a + DESIGN.all_rows_weight * (b - a) + DESIGN.intent_weight * (c - a)
            for a, b, c in zip(*chances, strict=True)
        )


def _spans(steps, tokens):
    stop = 0
    for concept, cue, body in steps:
        first, stop = stop + len(cue), stop + len(cue) + len(body)
        if concept != NULL:
            yield tokens[first].start, tokens[stop - 1].end, concept[1:]
