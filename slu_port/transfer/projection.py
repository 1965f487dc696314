"""`slu-port project`: putting a corpus's labels on translations that were made elsewhere.

The lines are first checked to stand beside their own utterances. Each is compared with those near
its place, and they are refused if a slip, or an exchange of two, explains those comparisons better
than the order in which they were given. A table in that check has a row for each line, and a column
for each offset from its own utterance. It holds evidence: the log odds that the line translates the
utterance at that offset.
"""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from slu_port.core.arrays import Floats, Ints
from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_lines
from slu_port.core.languages import language_tag
from slu_port.core.rows import Origin, Row
from slu_port.core.utterance import Utterance, check_length
from slu_port.formats.values import with_canonical_values
from slu_port.lang.identifying import check_language
from slu_port.transfer.outcomes import Outcome, count_outcomes, find_best_row
from slu_port.transfer.placing import (
    open_embedder,
    transfer_by_projection,
)
from slu_port.transfer.settings import TransferSettings
from slu_port.transfer.values import apply_value_policies, project_resources

if TYPE_CHECKING:
    from slu_port.models.neural.encoder import Encoder

_log = logging.getLogger(__name__)

_REACH = 10
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_SLIP_ODDS = 0.05
"""The odds that a file has a slip, before any line is read."""
_FREE_SHARE = 0.05
"""The share of translations that are no more like their source than any other line is."""
# A text's length follows its translation's about this closely in any pair.
_LENGTH_CORRELATION = 0.8
_MIN_LINES_TO_CORRELATE, _UNRELATED, _MIN_LENGTH_SPREAD = 100, 0.25, 0.25


def read_translations(path: StrPath, corpus: Corpus) -> list[str]:
    """Read a file with one line for each utterance. An empty line is one that was not translated.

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


def project_corpus(
    corpus: Corpus,
    translations: Sequence[str],
    source: str,
    target: str,
    settings: TransferSettings,
) -> Corpus:
    """Put the corpus's labels on its translations, one for each utterance and in the same order."""
    language = language_tag(target)
    check_language(corpus.texts, source, corpus.place(0))
    check_language(translations, target, "the translations")
    outcomes = project_rows(corpus, translations, language, settings)
    rows, counts = list(filter(None, map(find_best_row, outcomes))), count_outcomes(outcomes)
    counts.warn_of_vanished(f"{source} to {target}")
    _log.info("%s", counts.summary())
    utterances = tuple(row.utterance for row in rows)
    resources = project_resources(corpus, rows, settings)
    return dataclasses.replace(
        corpus, utterances=utterances, language=language, resources=resources, places=()
    )


def project_rows(
    corpus: Corpus, translations: Sequence[str], language: str, settings: TransferSettings
) -> list[Outcome]:
    """Give the outcome of each utterance, once the translations are seen to be in its order."""
    settings.check_labels(corpus)
    encoder = open_embedder() if settings.embeddings else None
    check_order(corpus, translations, encoder)
    sources = with_canonical_values(corpus, corpus.resources)
    blanks = [Row(each, language, Origin.TABLE, each) for each in sources]
    placed = transfer_by_projection(blanks, translations, embeddings=encoder is not None)
    return apply_value_policies([[row] for row in placed], settings, language)


def check_order(corpus: Corpus, lines: Sequence[str], embedder: "Encoder | None" = None) -> None:
    """Refuse lines that are too few or too many, or that fit other utterances than their own."""
    if len(lines) != len(corpus):
        raise CorpusError(
            f"{len(corpus):,} utterances but {len(lines):,} translations; "
            "give one line for each utterance, in the corpus's order"
        )
    texts, filled = corpus.texts, np.array([bool(line.strip()) for line in lines])
    if filled.sum() < 2:
        return
    others = np.arange(len(lines))[:, None] + _OFFSETS
    inside, others = (others >= 0) & (others < len(texts)), others.clip(0, len(texts) - 1)
    sizes = np.log1p([list(map(len, texts)), list(map(len, lines))])
    source, target = _standardise(sizes[0], sizes[0]), _standardise(sizes[1], sizes[1][filled])
    known = inside & filled[:, None]
    evidence = _weigh_lengths(source[others], target[:, None])
    for likeness in _compare_lines(texts, lines, others, embedder):
        evidence += _weigh_likeness(likeness, known)
    for line, meant in _find_misplaced(evidence * known):
        if not _are_labelled_alike(corpus[line], corpus[meant]):
            raise CorpusError(
                f"from about translation {line + 1} on, the lines are shifted: {lines[line]!r} "
                f"stands beside {corpus.place(line)}, {texts[line]!r}, and fits {texts[meant]!r}; "
                "leave an empty line for an utterance that was skipped, and join one that was "
                "split. If they are in order, put each beside its source in a table, and use "
                "`slu-port translate --translator file:TABLE`"
            )
    telling = filled.sum() >= _MIN_LINES_TO_CORRELATE and sizes[0].std() > _MIN_LENGTH_SPREAD
    if telling and (source * target)[filled].mean() < _UNRELATED:
        raise CorpusError(
            "the translations' lengths do not follow the utterances', so they are in another "
            "order or of another corpus; give one line for each utterance, in the corpus's order"
        )


def _standardise(sizes: Floats, usual: Floats) -> Floats:
    return (sizes - usual.mean()) / max(usual.std(), _MIN_LENGTH_SPREAD)


def _weigh_lengths(x: Floats, y: Floats) -> Floats:
    """Give the log odds that two standardised lengths are correlated, and not independent."""
    rho = _LENGTH_CORRELATION
    return _temper(
        rho * (2 * x * y - rho * (x**2 + y**2)) / (2 * (1 - rho**2)) - np.log(1 - rho**2) / 2
    )


def _temper(evidence: Floats) -> Floats:
    """Limit the evidence against a match, so one free translation cannot outweigh the others."""
    return np.logaddexp(np.log(_FREE_SHARE), np.log1p(-_FREE_SHARE) + evidence)


def _compare_lines(
    texts: Sequence[str], lines: Sequence[str], others: Ints, embedder: "Encoder | None"
) -> Iterator[Floats]:
    """Rate each line's likeness to the texts near it: in spelling, in trigrams and in meaning."""
    left, right = ([anyascii(text[:200]).lower() for text in side] for side in (texts, lines))
    columns = ([left[n] for n in column] for column in others.T)
    yield np.column_stack(
        [process.cpdist(c, right, scorer=Indel.normalized_similarity) for c in columns]
    )
    yield _compare_trigrams(left, right, others)
    if embedder:
        sources, targets = embedder.sentences(texts), embedder.sentences(lines)
        yield np.column_stack([(sources[column] * targets).sum(axis=1) for column in others.T])


def _compare_trigrams(texts: Sequence[str], lines: Sequence[str], others: Ints) -> Floats:
    """Find the cosine between the sets of three letters in each line and each text near it."""
    left, right = (list(map(_list_trigrams, side)) for side in (texts, lines))
    rows = zip(right, others.tolist(), strict=True)
    shared = np.array([[len(own & left[n]) for n in near] for own, near in rows])
    left_sizes, right_sizes = (np.array(list(map(len, side))) for side in (left, right))
    return shared / np.sqrt(left_sizes[others] * right_sizes[:, None] + 1)


def _list_trigrams(text: str) -> set[str]:
    padded = f" {text} "
    return {padded[at : at + 3] for at in range(len(text))}


def _weigh_likeness(likeness: Floats, known: NDArray[np.bool_]) -> Floats:
    """Turn a likeness into evidence, as far as it tells matches from the rest in this very file.

    Most lines match at one offset, so the best offset's mean shows how far a match stands out.
    Spelling thus counts for little across scripts, and an encoder for a language that it lacks.
    """
    counts = known.sum(axis=1, keepdims=True).clip(min=1)
    centred = (likeness - (likeness * known).sum(axis=1, keepdims=True) / counts) * known
    standard = centred / max(centred[known].std(), 1e-9)
    matches = standard[known.any(axis=1), standard.sum(axis=0).argmax()]
    # The log odds between two normal curves of one width, for the matches and for the rest.
    gap, variance = matches.mean(), max((matches.var() + 1) / 2, 1)
    return _temper(gap / variance * (standard - gap / 2))


def _find_offsets(evidence: Floats) -> Ints:
    """Find each line's likeliest offset. A long jump, or one in a long file, is less likely."""
    jumps = np.abs(_OFFSETS[:, None] - _OFFSETS)
    rarity = len(evidence) * jumps**2 / np.where(_OFFSETS == 0, _SLIP_ODDS, 1)
    costs = np.log(rarity.clip(min=1))
    totals, origins = np.where(_OFFSETS == 0, 0.0, -np.inf), []
    for row in evidence:
        options = totals - costs
        origins.append(options.argmax(axis=1))
        totals = options.max(axis=1) + row
    states = [totals.argmax()]
    for origin in origins[:0:-1]:
        states.append(origin[states[-1]])
    return _OFFSETS[states[::-1]]


def _find_misplaced(evidence: Floats) -> Iterator[tuple[int, int]]:
    """Find each line that belongs to another utterance, with that utterance's position."""
    count, own = len(evidence), evidence[:, _REACH]
    offsets = _find_offsets(evidence)
    for line in np.flatnonzero(offsets).tolist():
        meant = line + int(offsets[line])
        # A line that only resembles an utterance which has its own line is a free translation.
        if evidence[line, _REACH + offsets[line]] > 0 and (offsets[meant] or own[meant] <= 0):
            yield line, meant
    gains = evidence - own[:, None]
    for far in range(1, min(count, _REACH + 1)):
        exchanged = gains[:-far, _REACH + far] + gains[far:, _REACH - far]
        for line in np.flatnonzero(
            exchanged > np.log(count * (2 * far) ** 2 / _SLIP_ODDS)
        ).tolist():
            yield line, line + far


def _are_labelled_alike(one: Utterance, other: Utterance) -> bool:
    """Whether a line gets the same labels from either, as two ways to say hello give it."""
    return one.intent is not None and one.intent == other.intent and not (one.spans or other.spans)
