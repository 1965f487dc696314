"""Training the two-level model, which is only counting the n-grams of both levels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from slu_port.core.arrays import Floats
from slu_port.core.bio import chunks_of_spans
from slu_port.core.errors import CorpusError
from slu_port.core.rows import Group
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.calibration import Curve
from slu_port.models.examples import TrainingData
from slu_port.models.learner import Learner
from slu_port.models.model import Model
from slu_port.models.two_level import TwoLevelSettings
from slu_port.models.two_level.automata import NULL, TwoLevelDesign
from slu_port.models.two_level.tagger import LevelCounts, TwoLevelTagger, require_pynini
from slu_port.ngram.counts import MARKS, IndexedText, NgramCounts, Sentence
from slu_port.search.strategies import Subset


class TwoLevelLearner(Learner[TwoLevelSettings]):
    """Counts concepts and their words, beside the n-gram classifier for intents."""

    default_settings = TwoLevelSettings()
    paper_settings = TwoLevelSettings(cues=False, word_classes=False, beam=5.0)
    usual_curve, usual_curve_for_translations = Curve(0.35, 0.2), Curve(0.35, 0.15)

    def require_libraries(self) -> None:
        """Refuse to go on without pynini."""
        require_pynini()

    def fit_tagger(self, groups: Sequence[Group], spelling: Spelling) -> TwoLevelTagger:
        """Count the rows of all the translators."""
        rows = IndexedRows.of(groups, self.own, spelling)
        return TwoLevelTagger(
            rows.count(list(filter(None, rows.times))), self.own, TwoLevelDesign(spelling)
        )

    def prepare_subsets(self, data: TrainingData, *, keep: bool) -> Callable[[Subset], Model]:
        """Index the rows once. A subset's counts are the sum of its translators'."""
        examples = self.prepare(data)
        spelling = examples.cleaner.spelling
        rows = IndexedRows.of(examples.groups, self.own, spelling)
        average_intents = self.prepare_mean_intents(examples, keep=keep)

        def count(names: Subset) -> Model:
            tagger = TwoLevelTagger(rows.count(names), self.own, TwoLevelDesign(spelling))
            return self.make_model(examples, average_intents(names), tagger)

        return count


class Step(NamedTuple):
    """One concept of an utterance: the unlabelled words that announce it, and its own."""

    concept: str
    cue: Sentence
    body: Sentence


class ConceptSequence(NamedTuple):
    """A row as the model sees it: its intent, and a step for each concept."""

    intent: str | None
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, row: Utterance, spelling: Spelling, *, cues: bool) -> "ConceptSequence":
        """Split a row. Unlabelled words are the null concept, or with `cues` announce the next."""
        tokens = spelling.tokenize(row.text)
        words = tuple([token.word for token in tokens])
        steps, position = [], 0
        for first, stop, label in chunks_of_spans(tokens, row.spans):
            before = words[position:first]
            if before and not cues:
                steps.append(Step(NULL, (), before))
            steps.append(Step(f":{label}", before if cues else (), words[first:stop]))
            position = stop
        if position < len(words):
            steps.append(Step(NULL, (), words[position:]))
        return cls(row.intent, tuple(steps))


@dataclass(frozen=True, eq=False)
class _Level:
    index: IndexedText
    uses: csr_array
    """How often each indexed sentence occurs in each example."""

    @classmethod
    def of(cls, pieces: list[list[tuple[Sentence, int]]], order: int, n_models: int) -> "_Level":
        """Index `pieces`, which holds each example's sentences and the column of each."""
        numbers: dict[tuple[Sentence, int], int] = {}
        used = [numbers.setdefault(piece, len(numbers)) for piece in chain.from_iterable(pieces)]
        users = np.repeat(np.arange(len(pieces)), [len(own) for own in pieces])
        sentences, models = zip(*numbers, strict=True)
        index = IndexedText.of(sentences, order, models=np.array(models), width=n_models)
        return cls(index, csr_array((np.ones(len(used)), (used, users))))

    def count(self, times: Floats) -> NgramCounts:
        return self.index.counts(self.uses @ times)


@dataclass(frozen=True, eq=False)
class IndexedRows:
    """Each translator's rows, tokenized and indexed once for all subsets."""

    intents: tuple[str, ...]
    times: Mapping[str | None, Floats]
    """By translator, how often it gave each sequence. None has the rows of every subset."""
    concepts: _Level
    words: _Level

    @classmethod
    def of(
        cls, groups: Sequence[Group], settings: TwoLevelSettings, spelling: Spelling
    ) -> "IndexedRows":
        """Index the rows that have words."""
        tallies: dict[str | None, Counter[ConceptSequence]] = defaultdict(Counter)
        for row in chain.from_iterable(each.rows for each in groups):
            tallies[row.translator][
                ConceptSequence.of(row.utterance, spelling, cues=settings.cues)
            ] += 1
        examples = [e for e in dict.fromkeys(chain.from_iterable(tallies.values())) if e.steps]
        if not examples:
            raise CorpusError("the training data has no words; give it some utterances")
        intents = tuple(sorted({e.intent for e in examples if e.intent is not None}))
        times = {
            name: np.array([tally.get(example, 0) for example in examples], float)
            for name, tally in tallies.items()
        }
        return cls(intents, times, *_index_levels(examples, intents, settings))

    def count(self, names: Sequence[str]) -> LevelCounts:
        """Count these translators' rows, and those that people wrote."""
        times = np.sum([own for name, own in self.times.items() if name in (None, *names)], axis=0)
        if not times.any():
            raise CorpusError(f"{', '.join(names)}: no words to train on; leave it out")
        return LevelCounts(self.intents, self.concepts.count(times), self.words.count(times))


def _index_levels(
    examples: Sequence[ConceptSequence], intents: Sequence[str], settings: TwoLevelSettings
) -> tuple[_Level, _Level]:
    groups: dict[str | None, tuple[int, ...]] = {None: (0,)}
    groups.update({intent: (0, n) for n, intent in enumerate(intents, 1)})
    sequences = [tuple([step.concept for step in example.steps]) for example in examples]
    upper = _Level.of(
        [
            [(s, group) for group in groups[e.intent]]
            for s, e in zip(sequences, examples, strict=True)
        ],
        settings.concept_order,
        len(groups),
    )
    units = {name: n for n, name in enumerate(upper.index.trie.vocabulary.words[len(MARKS) :])}

    def list_segments(example: ConceptSequence) -> Iterator[tuple[Sentence, int]]:
        for concept, cue, body in example.steps:
            yield body, len(units) + units[concept]
            if settings.cues:
                yield cue, units[concept]
                if unlabelled := body if concept == NULL else cue:
                    for group in groups[example.intent]:
                        yield unlabelled, 2 * len(units) + group

    n_models = 2 * len(units) + len(groups) * settings.cues
    return upper, _Level.of(
        [list(list_segments(e)) for e in examples], settings.word_order, n_models
    )
