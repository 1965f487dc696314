"""The hidden Markov model of word alignment (Vogel et al., 1996), for one direction."""

import numpy as np
from numpy.typing import NDArray

from slu_port.transfer.likeness import Floats


def near_jumps(reach: int, floor: float, decay: float) -> Floats:
    """A weight for each jump from `-reach` to `reach`, highest for a step to the next word.

    Longer jumps share the outermost.
    """
    return floor + decay ** np.abs(np.arange(-reach, reach + 1) - 1)


def posteriors(
    emitted: Floats, unlinked: Floats, jumps: Floats, null_share: float
) -> tuple[Floats, Floats]:
    """The chance of each link, shaped like `emitted`, and the expected count of each jump.

    `emitted[pair, state, word]` and `unlinked[pair, word]` are a word's likelihood under each
    word of the other sentence, and under none. A word with no link leaves the state as it was.
    """
    pairs, states, words = emitted.shape
    kinds, moves = _moves(states, jumps)
    first, between, last = moves[0, :-1], moves[1:, :-1], moves[1:, -1]
    emitted = np.moveaxis(emitted, 2, 0) * (1 - null_share)
    unlinked = unlinked.T[:, :, None] * null_share

    linked, ahead = np.empty_like(emitted), np.empty_like(emitted)
    scale = np.empty((words, pairs, 1))
    arriving = staying = first
    for word in range(words):
        linked[word] = arriving * emitted[word]
        total = linked[word] + staying * unlinked[word]
        scale[word] = total.sum(1, keepdims=True)
        ahead[word] = staying = total / scale[word]
        arriving = staying @ between

    behind = np.empty_like(emitted)
    behind[-1] = last / (staying @ last)[:, None]
    emitted, unlinked = emitted / scale, unlinked / scale
    for word in range(words - 1, 0, -1):
        behind[word - 1] = (behind[word] * emitted[word]) @ between.T
        behind[word - 1] += behind[word] * unlinked[word]

    links = linked * behind / scale
    taken = np.zeros_like(moves)
    taken[0, :-1], taken[1:, -1] = links[0].sum(0), (ahead[-1] * behind[-1]).sum(0)
    entering = (behind[1:] * emitted[1:]).reshape(-1, states)
    taken[1:, :-1] = between * (ahead[:-1].reshape(-1, states).T @ entering)
    counts = np.zeros_like(jumps)
    np.add.at(counts, kinds, taken)
    return np.moveaxis(links, 0, 2), counts


def _moves(states: int, jumps: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each move's kind of jump and its chance, from the start or a state to a state or the end."""
    distance = np.arange(states + 1) - np.arange(-1, states)[:, None]
    reach = len(jumps) // 2
    kinds = distance.clip(-reach, reach) + reach
    moves = jumps[kinds] / np.maximum(np.abs(distance) - reach + 1, 1)
    return kinds, moves / moves[:, :-1].sum(1, keepdims=True)
