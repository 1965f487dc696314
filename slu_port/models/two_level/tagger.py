"""The two-level model as a tagger."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from slu_port.core.bio import Chunk, Token
from slu_port.core.extras import require
from slu_port.core.manifest import Files
from slu_port.core.rows import Group
from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.two_level.concepts import ConceptAutomaton
from slu_port.models.two_level.counting import Tables, TrainingSet
from slu_port.models.two_level.fst import Costs, Fst, best_path
from slu_port.models.two_level.lattice import lattices
from slu_port.models.two_level.pruning import confidences, find_detours
from slu_port.models.two_level.settings import Design, TwoLevelSettings
from slu_port.models.two_level.storage import from_files, to_files
from slu_port.models.two_level.words import WordModels
from slu_port.ngram.counts import Ints

_STATES_PER_BATCH = 1_000_000
_require_pynini = partial(require, "pynini", purpose="The two-level model")


class TwoLevelTagger:
    """Finds the best path through a concept automaton whose states are word automata."""

    def __init__(self, tables: Tables, settings: TwoLevelSettings, design: Design) -> None:
        _require_pynini()
        self._tables, self._settings, self._design = tables, settings, design
        self._concepts = ConceptAutomaton.estimate(tables.concepts, design.prior_count)
        self._words = WordModels.estimate(tables.words, self._concepts.labels, settings, design)
        sizes = tables.concepts.table.sum(axis=0)
        self._groups: Mapping[str | None, int] = {
            intent: group for group, intent in enumerate(tables.intents, 1) if sizes[group]
        }

    @classmethod
    def train(
        cls, data: Sequence[Group], settings: TwoLevelSettings, *, spelling: Spelling, seed: int
    ) -> "TwoLevelTagger":
        """Training only counts, so `seed` changes nothing."""
        names = tuple({version.author for each in data for version in each.rows})
        return cls.subsets(data, settings, spelling=spelling, seed=seed)(names)

    @classmethod
    def subsets(
        cls, data: Sequence[Group], settings: TwoLevelSettings, *, spelling: Spelling, seed: int
    ) -> Callable[[tuple[str, ...]], "TwoLevelTagger"]:
        """A function from translators' names to the tagger that `train` would give."""
        _require_pynini()
        training = TrainingSet.of(data, settings, spelling)
        return lambda names: cls(training.tables(names), settings, Design(spelling))

    @classmethod
    def load(cls, files: Files) -> "TwoLevelTagger":
        """The inverse of `files`."""
        return cls(*from_files(files))

    def files(self) -> Files:
        """Everything that `load` needs."""
        return to_files(self._tables, self._settings, self._design)

    def tag(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Copies with spans and their confidences."""
        tokens = [self._design.spelling.tokenize(row.text) for row in utterances]
        tagged = list(utterances)
        for batch in self._batches(tokens):
            groups = np.array([self._groups.get(utterances[at].intent, 0) for at in batch])
            found = self._spans([tokens[at] for at in batch], groups)
            for at, spans in zip(batch, found, strict=True):
                tagged[at] = replace(tagged[at], spans=spans)
        return tagged

    def _batches(self, sentences: Sequence[list[Token]]) -> Iterator[list[int]]:
        """The positions of sentences of one length, few enough to bound the memory."""
        by_length = defaultdict(list)
        for position, tokens in enumerate(sentences):
            by_length[len(tokens)].append(position)
        states_per_word = self._settings.word_order * self._tables.words.table.shape[1]
        for length, positions in by_length.items():
            size = max(1, _STATES_PER_BATCH // ((length + 1) * states_per_word))
            yield from (positions[at : at + size] for at in range(0, len(positions), size))

    def _spans(self, batch: Sequence[list[Token]], groups: Ints) -> Iterator[tuple[Span, ...]]:
        costs = self._words.costs([tuple([token.word for token in own]) for own in batch], groups)
        detours = find_detours(costs, self._concepts.typical_costs[groups])
        fsts = lattices(costs, detours < self._settings.beam, groups)
        first_label = int(self._concepts.labels[0] is None)
        return map(
            self._decode, batch, fsts, confidences(detours, first_label, self._design.sharpness)
        )

    def _decode(self, tokens: list[Token], lattice: Fst, sureness: Costs) -> tuple[Span, ...]:
        edges, (_, *concepts) = best_path(lattice, self._concepts.fst)
        spans = []
        for first, stop, concept in zip(edges[::2], edges[1::2], concepts, strict=True):
            if (label := self._concepts.labels[concept - 1]) is not None:
                confidence = float(sureness[first - 1 : stop - 1, concept - 1].max())
                spans.append(Chunk(first - 1, stop - 1, label).span(tokens, confidence))
        return tuple(spans)
