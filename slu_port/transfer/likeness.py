"""How alike two words are in spelling, sound or number, whatever their scripts."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel

Floats = NDArray[np.floating[Any]]

# Consonants that scripts and spellings confuse fall together, and vowels go.
_SOUNDS = str.maketrans("bfvwdgcqxjzr", "pppptkkkkssl", "aeiouyh")
_DOUBLED = re.compile(r"(.)\1+")
# Below this, words are alike by chance.
_CHANCE = 0.5


def likeness(left: Sequence[str], right: Sequence[str]) -> Floats:
    """From 0 to 1 for each pair `left[i]`, `right[i]`. Numbers are alike only if they are equal."""
    latin = {word: anyascii(word).lower() or word for word in {*left, *right}}
    sounds = {word: _DOUBLED.sub(r"\1", text.translate(_SOUNDS)) for word, text in latin.items()}
    spelling, sound = (
        process.cpdist(
            [form[word] for word in left],
            [form[word] for word in right],
            scorer=Indel.normalized_similarity,
            dtype=np.float64,
        )
        for form in (latin, sounds)
    )
    # One consonant in common means nothing; four are hardly chance.
    weight = {word: min(len(text), 4) / 4 for word, text in sounds.items()}
    sound *= np.minimum([weight[word] for word in left], [weight[word] for word in right])
    alike = np.maximum(spelling, (spelling + 2 * sound) / 3)
    numbers = {word for word, text in latin.items() if text.isdigit()}
    both = [a in numbers and b in numbers for a, b in zip(left, right, strict=True)]
    alike[np.array(both, dtype=bool) & (spelling < 1)] = 0
    return np.maximum(alike - _CHANCE, 0) / (1 - _CHANCE)


def likeness_tables(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[Floats]:
    """For each pair of sentences, the likeness of each left word to each right word."""
    flat = likeness(
        [word for left, right in pairs for word in left for _ in right],
        [word for left, right in pairs for _ in left for word in right],
    )
    shapes = [(len(left), len(right)) for left, right in pairs]
    stops = accumulate(rows * columns for rows, columns in shapes)
    return [
        flat[stop - rows * columns : stop].reshape(rows, columns)
        for (rows, columns), stop in zip(shapes, stops, strict=True)
    ]
