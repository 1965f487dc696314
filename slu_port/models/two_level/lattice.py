"""Sentences composed with the concepts' word automata, as pynini transducers.

A copy of each word automaton at every arc of the concept automaton would take gigabytes. So the
replacement is made for each sentence, and only of the states that its words make likely.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from slu_port.models.two_level.fst import Arcs, Fst, automata
from slu_port.models.two_level.words import WordCosts
from slu_port.ngram.counts import Ints


def lattices(costs: WordCosts, alive: NDArray[np.bool_], groups: Ints) -> Iterator[Fst]:
    """Each sentence's `alive` states as a transducer to the concept automaton's symbols.

    A path's first output is its group. Its inputs are where each concept's own words start and
    stop, plus one.
    """
    length, depths, n_sentences, width = alive.shape
    cells = np.unravel_index(np.flatnonzero(alive), alive.shape)
    position, depth, sentence, automaton = cells
    state, bounds = _number_states(sentence, n_sentences, length)
    state_at = np.zeros((length + 1, depths, n_sentences, width), np.int32)
    state_at[cells] = state
    is_own, concept = np.divmod(automaton, width // 2)
    gap_before = bounds[sentence] + 1 + position
    deeper = state_at[position + 1, np.minimum(depth + 1, depths - 1), sentence, automaton]
    own_words = state_at[position + 1, 0, sentence, concept + width // 2]
    after = np.where(is_own, gap_before + 1, own_words)
    reading = costs.reading[cells]
    entering = np.where(is_own, costs.no_cue[concept], 0)
    arcs = [
        Arcs(bounds[:-1], bounds[:-1] + 1, np.zeros(n_sentences, np.float32), 0, groups + 1),
        Arcs(gap_before, state, entering, is_own * (position + 1), concept + 1).where(depth == 0),
        Arcs(state, deeper.astype(np.int64), reading).where(deeper > 0),
        Arcs(state, after, reading + costs.closing[cells], position + 2).where(after > 0),
    ]
    finals = np.full(bounds[-1], np.inf, np.float32)
    finals[bounds[:-1] + 1 + length] = 0
    return automata(arcs, finals, bounds)


def _number_states(sentence: Ints, n_sentences: int, length: int) -> tuple[Ints, Ints]:
    """Each sentence has a start, a state at each gap between words, then its live states."""
    fixed = length + 2
    state = np.empty_like(sentence)
    state[np.argsort(sentence, kind="stable")] = np.arange(len(sentence))
    sizes = np.bincount(sentence, minlength=n_sentences) + fixed
    return state + (sentence + 1) * fixed, np.r_[0, np.cumsum(sizes)]
