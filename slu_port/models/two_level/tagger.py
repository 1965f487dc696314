"""The two-level model as a tagger."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from slu_port.core.bio import Chunk
from slu_port.core.extras import require
from slu_port.core.manifest import Files
from slu_port.core.tokens import Spelling, Token
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Versions
from slu_port.models.two_level.concepts import ConceptAutomaton
from slu_port.models.two_level.counting import Tables, TrainingSet
from slu_port.models.two_level.fst import Costs, Fst, best_path
from slu_port.models.two_level.lattice import Openings, lattices
from slu_port.models.two_level.settings import Design, TwoLevelSettings
from slu_port.models.two_level.storage import from_files, to_files
from slu_port.models.two_level.trellis import confidences, find_detours
from slu_port.models.two_level.words import WordModels

Alternatives = Sequence[tuple[Utterance, float]]
"""What one turn may have been, each with a cost in nats: the lower, the likelier."""

_STATES_PER_BATCH = 1_000_000
_require_pynini = partial(require, "pynini", purpose="The two-level model")


class _Candidate(NamedTuple):
    turn: int
    rank: int
    tokens: list[Token]
    group: int
    cost: float


class _Prepared(NamedTuple):
    tokens: list[Token]
    lattice: Fst
    confidences: Costs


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
        cls, data: Sequence[Versions], settings: TwoLevelSettings, *, spelling: Spelling, seed: int
    ) -> "TwoLevelTagger":
        """Training only counts, so `seed` changes nothing."""
        names = tuple({version.translator for each in data for version in each.targets})
        return cls.subsets(data, settings, spelling=spelling, seed=seed)(names)

    @classmethod
    def subsets(
        cls, data: Sequence[Versions], settings: TwoLevelSettings, *, spelling: Spelling, seed: int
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
        return [found for _, found in self.tag_alternatives([[(u, 0.0)] for u in utterances])]

    def tag_alternatives(self, turns: Sequence[Alternatives]) -> list[tuple[int, Utterance]]:
        """Decode each turn's alternatives as one automaton: the winner's index, and its spans."""
        prepared: list[dict[int, _Prepared]] = [{} for _ in turns]
        results = {}
        for batch in self._batches(turns):
            for (turn, rank, *_), ready in zip(batch, self._prepare(batch), strict=True):
                prepared[turn][rank] = ready
                if len(prepared[turn]) == len(turns[turn]):
                    results[turn] = self._decode(turns[turn], prepared[turn])
                    prepared[turn].clear()
        return [results[turn] for turn in range(len(turns))]

    def _batches(self, turns: Sequence[Alternatives]) -> Iterator[list[_Candidate]]:
        """Candidates of one length, few enough to bound the memory."""
        by_length = defaultdict(list)
        for turn, alternatives in enumerate(turns):
            if not alternatives or not np.isfinite(sum(cost for _, cost in alternatives)):
                raise ValueError("each turn needs at least one alternative, with finite costs")
            least = min(cost for _, cost in alternatives)
            for rank, (utterance, cost) in enumerate(alternatives):
                tokens = self._design.spelling.tokenize(utterance.text)
                group = self._groups.get(utterance.intent, 0)
                by_length[len(tokens)].append(_Candidate(turn, rank, tokens, group, cost - least))
        states_per_word = self._settings.word_order * self._tables.words.table.shape[1]
        for length, candidates in by_length.items():
            size = max(1, _STATES_PER_BATCH // ((length + 1) * states_per_word))
            yield from (candidates[at : at + size] for at in range(0, len(candidates), size))

    def _prepare(self, batch: Sequence[_Candidate]) -> Iterator[_Prepared]:
        _, ranks, tokens, groups, own_costs = zip(*batch, strict=True)
        openings = Openings(np.array(ranks) + 1, np.array(groups), np.array(own_costs, np.float32))
        sentences = [tuple([token.word for token in own]) for own in tokens]
        costs = self._words.costs(sentences, openings.groups)
        detours = find_detours(costs, self._concepts.typical_costs[openings.groups])
        fsts = lattices(costs, detours < self._settings.beam, openings)
        first_label = int(self._concepts.labels[0] is None)
        sureness = confidences(detours, first_label, self._design.sharpness)
        return map(_Prepared, tokens, fsts, sureness)

    def _decode(
        self, alternatives: Alternatives, prepared: Mapping[int, _Prepared]
    ) -> tuple[int, Utterance]:
        fsts = [prepared[rank].lattice for rank in range(len(alternatives))]
        (name, *edges), (_, *concepts) = best_path(fsts, self._concepts.fst)
        tokens, _, sureness = prepared[name - 1]
        spans = []
        for first, stop, concept in zip(edges[::2], edges[1::2], concepts, strict=True):
            if (label := self._concepts.labels[concept - 1]) is not None:
                confidence = float(sureness[first - 1 : stop - 1, concept - 1].max())
                spans.append(Chunk(first - 1, stop - 1, label).span(tokens, confidence))
        return name - 1, replace(alternatives[name - 1][0], spans=tuple(spans))
