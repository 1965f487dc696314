"""The calls to pynini: automata from arrays, and best paths."""

import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slu_port.ngram.counts import Ints

Costs = NDArray[np.float32]
"""Negative natural logarithms of probabilities."""
Fst = Any

# A header, then each state's final cost and arc count, then its arcs.
_HEADER = struct.Struct("=ii6si8siiQqqq")
_MAGIC, _VERSION, _MUTABLE = 2125659606, 2, 3
_STATE_WORDS, _ARC_WORDS = 3, 4


def to_costs(probabilities: NDArray[np.float32]) -> Costs:
    """Turns probabilities into costs, in place."""
    with np.errstate(divide="ignore"):
        return np.negative(np.log(probabilities, out=probabilities), out=probabilities)


class Arcs(NamedTuple):
    """Arcs as columns. A number stands for a whole column of it."""

    sources: Ints
    targets: Ints
    costs: Costs
    inputs: Ints | int = 0
    outputs: Ints | int = 0

    def where(self, wanted: NDArray[np.bool_]) -> "Arcs":
        """Only some of the arcs."""
        return Arcs._make(column[wanted] for column in np.broadcast_arrays(*self))


def automata(arcs: Sequence[Arcs], finals: Costs, bounds: Ints) -> Iterator[Fst]:
    """An automaton for each range of states between two `bounds`; it starts at the first.

    They go through OpenFst's file format. By `add_arc`, parsing took a fifth longer, and the
    concept automaton, which a search builds for every subset, took 27 times as long.
    """
    import pynini

    columns: list[NDArray[Any]] = [
        np.concatenate(parts)
        for parts in zip(*(np.broadcast_arrays(*a) for a in arcs), strict=True)
    ]
    order = np.argsort(columns[0], kind="stable")
    sources, targets, costs, inputs, outputs = (column[order] for column in columns)
    first_arcs = np.searchsorted(sources, np.arange(len(finals) + 1))
    states = _STATE_WORDS * np.arange(len(finals) + 1) + _ARC_WORDS * first_arcs
    words = np.zeros(states[-1], np.int32)
    words[states[:-1]] = finals.astype(np.float32).view(np.int32)
    words[states[:-1] + 1] = np.diff(first_arcs)
    places = _STATE_WORDS * (sources + 1) + _ARC_WORDS * np.arange(len(sources))
    words[places], words[places + 1] = inputs, outputs
    words[places + 2] = costs.astype(np.float32).view(np.int32)
    words[places + 3] = targets - np.repeat(bounds[:-1], np.diff(bounds))[sources]
    for first, stop in pairwise(bounds.tolist()):
        header = _HEADER.pack(
            _MAGIC, 6, b"vector", 8, b"standard", _VERSION, 0, _MUTABLE, 0, stop - first, 0
        )
        yield pynini.Fst.read_from_string(header + words[states[first] : states[stop]].tobytes())


def best_path(lattice: Fst, acceptor: Fst) -> tuple[list[int], list[int]]:
    """The input and output symbols of the cheapest path that `acceptor` takes from `lattice`."""
    import pynini

    path = pynini.shortestpath(pynini.compose(lattice, acceptor, connect=False)).paths()
    return [*filter(None, path.ilabels())], [*filter(None, path.olabels())]
