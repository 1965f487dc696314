"""From annotated rows to the n-gram counts of both levels, which are all that a model stores."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from slu_port.core.bio import chunks_of_spans
from slu_port.core.errors import CorpusError
from slu_port.core.rows import Group
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.two_level.settings import TwoLevelSettings
from slu_port.ngram.counts import MARKS, Floats, IndexedText, NgramCounts, Sentence

NULL = ""
"""The concept of unlabelled words. Any other is a colon and its label, so none is a mark."""


class Step(NamedTuple):
    """One concept of an utterance: the unlabelled words that announce it, and its own."""

    concept: str
    cue: Sentence
    body: Sentence


class Example(NamedTuple):
    """A row as the model sees it."""

    intent: str | None
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, row: Utterance, spelling: Spelling, *, cues: bool) -> "Example":
        """Unlabelled words are the null concept, unless they are cues of the next one."""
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


class Tables(NamedTuple):
    """Counts with a column for each automaton.

    `concepts` has one for all rows, then one for each intent. `words` has each concept's cues,
    each concept's own words, all unlabelled words, then each intent's unlabelled words.
    """

    intents: tuple[str, ...]
    concepts: NgramCounts
    words: NgramCounts


@dataclass(frozen=True, eq=False)
class _Level:
    index: IndexedText
    uses: csr_array
    """How often each indexed sentence occurs in each example."""

    @classmethod
    def of(cls, pieces: list[list[tuple[Sentence, int]]], order: int, n_models: int) -> "_Level":
        """`pieces` holds, for each example, its sentences and the column of each."""
        numbers: dict[tuple[Sentence, int], int] = {}
        used = [numbers.setdefault(piece, len(numbers)) for piece in chain.from_iterable(pieces)]
        users = np.repeat(np.arange(len(pieces)), [len(own) for own in pieces])
        sentences, models = zip(*numbers, strict=True)
        index = IndexedText.of(sentences, order, models=np.array(models), width=n_models)
        return cls(index, csr_array((np.ones(len(used)), (used, users))))

    def counts(self, times: Floats) -> NgramCounts:
        return self.index.counts(self.uses @ times)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Each translator's rows, tokenized and indexed once for all subsets."""

    intents: tuple[str, ...]
    times: Mapping[str, Floats]
    concepts: _Level
    words: _Level

    @classmethod
    def of(
        cls, data: Sequence[Group], settings: TwoLevelSettings, spelling: Spelling
    ) -> "TrainingSet":
        """Rows without words are left out."""
        tallies: dict[str, Counter[Example]] = defaultdict(Counter)
        for version in chain.from_iterable(each.rows for each in data):
            tallies[version.author][
                Example.of(version.utterance, spelling, cues=settings.cues)
            ] += 1
        examples = [e for e in dict.fromkeys(chain.from_iterable(tallies.values())) if e.steps]
        if not examples:
            raise CorpusError("the training data has no words; give it some utterances")
        intents = tuple(sorted({e.intent for e in examples if e.intent is not None}))
        times = {
            name: np.array([tally.get(example, 0) for example in examples], float)
            for name, tally in tallies.items()
        }
        return cls(intents, times, *_levels(examples, intents, settings))

    def tables(self, names: Sequence[str]) -> Tables:
        """The counts of these translators' rows and of those that people wrote."""
        times = np.sum([own for name, own in self.times.items() if name in ("", *names)], axis=0)
        if not times.any():
            raise CorpusError(f"{', '.join(names)}: no words to train on; leave it out")
        return Tables(self.intents, self.concepts.counts(times), self.words.counts(times))


def _levels(
    examples: Sequence[Example], intents: Sequence[str], settings: TwoLevelSettings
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

    def segments(example: Example) -> Iterator[tuple[Sentence, int]]:
        for concept, cue, body in example.steps:
            yield body, len(units) + units[concept]
            if settings.cues:
                yield cue, units[concept]
                if unlabelled := body if concept == NULL else cue:
                    for group in groups[example.intent]:
                        yield unlabelled, 2 * len(units) + group

    n_models = 2 * len(units) + len(groups) * settings.cues
    return upper, _Level.of([list(segments(e)) for e in examples], settings.word_order, n_models)
