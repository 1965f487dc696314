"""Translations that the user already has, one line for each utterance and in the same order."""

from collections.abc import Sequence

import numpy as np
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import Indel

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_lines
from slu_port.core.utterance import check_length
from slu_port.transfer.likeness import Floats

_OFFSETS = np.arange(-10, 11)
# Evidence is in nats. A text's length follows its translation's about this closely in any pair.
_LENGTH_CORRELATION = 0.8
_MOST_LENGTH_EVIDENCE = 2.5
_SPELLING_WEIGHT = 8.0
_SHIFT_COST = 7.0
_MIN_LINES_TO_CORRELATE, _UNRELATED, _MIN_LENGTH_SPREAD = 100, 0.25, 0.25


def read_translations(path: StrPath, corpus: Corpus) -> list[str]:
    """The lines as written. An empty line is an utterance that was not translated.

    If there are too many lines, and the rest fit exactly, empty lines are only spacing.
    """
    lines = read_lines(path)
    for number, line in enumerate(lines, 1):
        check_length(line, f"{path}:{number}")
    filled = [line for line in lines if line.strip()]
    if len(filled) == len(corpus):
        return filled
    if len(lines) != len(corpus):
        raise CorpusError(
            f"{path}: {len(lines):,} lines, but the corpus has {len(corpus):,} utterances; give "
            "one line for each, in order, and name the corpus's --partition if it has several"
        )
    return lines


def check_order(corpus: Corpus, lines: Sequence[str]) -> None:
    """Refuse lines that are too few or too many, or that fit other utterances than their own."""
    if len(lines) != len(corpus):
        raise CorpusError(
            f"{len(corpus):,} utterances but {len(lines):,} translations; "
            "give one line for each utterance, in the corpus's order"
        )
    texts, filled = [row.text for row in corpus], np.flatnonzero([bool(t.strip()) for t in lines])
    if len(filled) < 2:
        return
    sizes = np.log1p([list(map(len, texts)), list(map(len, lines))])
    source, target = _standard(sizes[0], sizes[0]), _standard(sizes[1], sizes[1][filled])
    if (shift := _first_shift(_evidence(texts, lines, source, target)[filled])) is not None:
        line = filled[shift[0]]
        meant = int(np.clip(line + shift[1], 0, len(texts) - 1))
        raise CorpusError(
            f"from about translation {line + 1} on, the lines are shifted: {lines[line]!r} stands "
            f"beside {corpus.place(line)}, {texts[line]!r}, and fits {texts[meant]!r}; leave an "
            "empty line for an utterance that was skipped, and join one that was split"
        )
    telling = len(filled) >= _MIN_LINES_TO_CORRELATE and sizes[0].std() > _MIN_LENGTH_SPREAD
    if telling and (source * target)[filled].mean() < _UNRELATED:
        raise CorpusError(
            "the translations' lengths do not follow the utterances', so they are in another "
            "order or of another corpus; give one line for each utterance, in the corpus's order"
        )


def _standard(sizes: Floats, usual: Floats) -> Floats:
    return (sizes - usual.mean()) / max(usual.std(), _MIN_LENGTH_SPREAD)


def _evidence(texts: Sequence[str], lines: Sequence[str], source: Floats, target: Floats) -> Floats:
    """Lines by offsets: how well a line fits the utterance that far on, in length and spelling."""
    others = np.arange(len(lines))[:, None] + _OFFSETS
    inside = (others >= 0) & (others < len(texts))
    others = others.clip(0, len(texts) - 1)
    x, y, rho = source[others], target[:, None], _LENGTH_CORRELATION
    lengths = rho * (2 * x * y - rho * (x**2 + y**2)) / (2 * (1 - rho**2)) - np.log(1 - rho**2) / 2
    left, right = ([anyascii(text[:200]).lower() for text in side] for side in (texts, lines))
    alike = np.column_stack(
        [
            process.cpdist([left[n] for n in column], right, scorer=Indel.normalized_similarity)
            for column in others.T
        ]
    )
    evidence = lengths.clip(-_MOST_LENGTH_EVIDENCE, _MOST_LENGTH_EVIDENCE)
    return np.where(inside, evidence + _SPELLING_WEIGHT * alike, 0.0)


def _first_shift(evidence: Floats) -> tuple[int, int] | None:
    """Where the best path through the offsets first leaves zero, and for which offset."""
    # More lines give chance more places to look like a shift.
    cost = _SHIFT_COST + np.log(len(evidence))
    totals, origins = np.where(_OFFSETS == 0, 0.0, -np.inf), []
    for row in evidence:
        moved = totals.max() - cost
        origins.append(np.where(totals >= moved, np.arange(len(_OFFSETS)), totals.argmax()))
        totals = np.maximum(totals, moved) + row
    state, first = totals.argmax(), None
    for line in reversed(range(len(evidence))):
        if _OFFSETS[state]:
            first = line, int(_OFFSETS[state])
        state = origins[line][state]
    return first
