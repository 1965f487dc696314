"""The upper level: an n-gram automaton over concepts, with a start for each intent."""

from dataclasses import dataclass

import numpy as np

from slu_port.models.two_level.counting import NULL
from slu_port.models.two_level.fst import Arcs, Costs, Fst, automata, to_costs
from slu_port.ngram.backoff import KneserNey
from slu_port.ngram.counts import END, MARKS, ROOT, START, Floats, Ints, NgramCounts

_FIRST = len(MARKS)


@dataclass(frozen=True, eq=False)
class ConceptAutomaton:
    """Accepts a group's number plus one, then each concept's number plus one.

    Group 0 is all rows, and the others are the intents. Each state has an arc for every concept,
    since pynini has no failure arcs and backing off by epsilon is inexact.
    """

    fst: Fst
    labels: tuple[str | None, ...]
    """Each concept's label; the null concept has none."""
    typical_costs: Costs
    """For each group, the cost of each concept out of context."""

    @classmethod
    def estimate(cls, counts: NgramCounts, prior_count: float) -> "ConceptAutomaton":
        """From the counts of concept sequences, with a column for each group."""
        trie, model = counts.trie, KneserNey.estimate(counts)
        names = trie.vocabulary.words[_FIRST:]
        frequencies = _frequencies(counts)
        seen = frequencies[0] > 0
        states = _States.of(model)
        chances, targets = states.transitions(seen / seen.sum())
        groups = np.arange(counts.table.shape[1])
        roots = np.maximum(states.find(np.full(len(groups), ROOT), groups), 0)
        fst = _automaton(
            to_costs(chances.astype(np.float32)), targets, starts=targets[roots, START]
        )
        labels = tuple(None if name == NULL else name[1:] for name in names)
        typical = (frequencies + prior_count * chances[roots])[:, _FIRST:]
        typical /= typical.sum(axis=1, keepdims=True)
        return cls(fst, labels, to_costs(typical.astype(np.float32)))


def _frequencies(counts: NgramCounts) -> Floats:
    """How often each group (row) has each concept."""
    cells = counts.table.tocoo()
    frequencies = np.zeros((cells.shape[1], len(counts.trie.vocabulary)))
    np.add.at(frequencies, (cells.col, counts.trie.last_words[cells.row]), cells.data)
    return frequencies


@dataclass(frozen=True, eq=False)
class _States:
    """A state for each context that a group has shown, in the order of `model.totals`."""

    model: KneserNey
    contexts: Ints
    groups: Ints

    @classmethod
    def of(cls, model: KneserNey) -> "_States":
        contexts, groups = model.totals.tocoo().coords
        return cls(model, contexts.astype(np.int64), groups.astype(np.int64))

    def find(self, contexts: Ints, groups: Ints) -> Ints:
        """The state of each context in each group, or -1."""
        width = self.model.totals.shape[1]
        keys, wanted = self.contexts * width + self.groups, contexts * width + groups
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[places] == wanted, places, -1)

    def transitions(self, base: Floats) -> tuple[Floats, Ints]:
        """For each state and word, its probability and the state that it leads to."""
        model, trie = self.model, self.model.trie
        totals, kept = model.totals.data, model.kept.tocoo()
        owners = self.find(trie.parents[kept.row], kept.col)
        chances = np.zeros((len(totals), len(base)))
        chances[owners, trie.last_words[kept.row]] = kept.data / totals[owners]
        targets = np.full(chances.shape, -1)
        longer = np.flatnonzero(self.contexts != ROOT)
        parents = self.find(trie.parents[self.contexts[longer]], self.groups[longer])
        targets[parents, trie.last_words[self.contexts[longer]]] = longer
        shorter = self.find(trie.suffixes[self.contexts], self.groups)
        for level in (slice(ROOT, 1), *trie.levels):
            rows = np.arange(model.totals.indptr[level.start], model.totals.indptr[level.stop])
            lower = chances[shorter[rows]] if level.start else base
            chances[rows] += (model.freed.data[rows] / totals[rows])[:, None] * lower
            inherited = targets[shorter[rows]] if level.start else rows[:, None]
            targets[rows] = np.where(targets[rows] < 0, inherited, targets[rows])
        return chances, targets


def _automaton(costs: Costs, targets: Ints, starts: Ints) -> Fst:
    """State 0 is a new start, which reads the group."""
    groups = np.arange(1, len(starts) + 1)
    sources, words = np.nonzero(np.isfinite(costs[:, _FIRST:]))
    concepts, cells = words + 1, (sources, words + _FIRST)
    arcs = [
        Arcs(np.zeros_like(groups), starts + 1, np.zeros(len(groups), np.float32), groups, groups),
        Arcs(sources + 1, targets[cells] + 1, costs[cells], concepts, concepts),
    ]
    (fst,) = automata(arcs, np.r_[np.inf, costs[:, END]], np.array([0, len(costs) + 1]))
    return fst.arcsort("ilabel")
