"""Whether each line of translation stands beside its own utterance.

Every line is compared with the utterances near its place. The lines are refused if a slip, or an
exchange of two, explains those comparisons better than the order in which they were given.
Tables here are lines by offsets, and evidence is in nats.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.transfer.alignment import Floats, Ints

_REACH = 10
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_SLIP_ODDS = 0.05
"""That a file has a slip, before any line is read."""
_FREE_SHARE = 0.05
"""Of translations that are no more like their source than any other line is."""
_USUAL_SPREAD, _USUAL_WORTH = 0.1, 5
"""How much a likeness varies by chance, and how many lines it takes to half believe a file."""
_COMPANY_SCALE = 0.3  # brings a correlation of few numbers to the usual spread
# A text's length follows its translation's about this closely in any pair.
_LENGTH_CORRELATION = 0.8
_MIN_LINES_TO_CORRELATE, _UNRELATED, _MIN_LENGTH_SPREAD = 100, 0.25, 0.25


class SentenceEmbedder(Protocol):
    """What this check needs of `models.neural.encoder.Encoder`."""

    def sentences(self, texts: Sequence[str]) -> Floats:
        """A row of length one for each text."""
        ...


def check_order(
    corpus: Corpus, lines: Sequence[str], embedder: SentenceEmbedder | None = None
) -> None:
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
    source, target = _standard(sizes[0], sizes[0]), _standard(sizes[1], sizes[1][filled])
    evidence = _evidence(
        _length_evidence(source[others], target[:, None]),
        list(_likenesses(texts, lines, others, inside, embedder)),
        inside & filled[:, None],
    )
    for line, meant in _misplaced(evidence):
        if not _labelled_alike(corpus[line], corpus[meant]):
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


def _standard(sizes: Floats, usual: Floats) -> Floats:
    return (sizes - usual.mean()) / max(usual.std(), _MIN_LENGTH_SPREAD)


def _length_evidence(x: Floats, y: Floats) -> Floats:
    rho = _LENGTH_CORRELATION
    return _tempered(
        rho * (2 * x * y - rho * (x**2 + y**2)) / (2 * (1 - rho**2)) - np.log(1 - rho**2) / 2
    )


def _tempered(evidence: Floats) -> Floats:
    """One free translation must not outweigh its neighbours."""
    return np.logaddexp(np.log(_FREE_SHARE), np.log1p(-_FREE_SHARE) + evidence)


def _likenesses(
    texts: Sequence[str],
    lines: Sequence[str],
    others: Ints,
    inside: NDArray[np.bool_],
    embedder: SentenceEmbedder | None,
) -> Iterator[Floats]:
    """In spelling as a whole, in shared letters, in company and, with an embedder, in meaning."""
    left, right = ([anyascii(text[:200]).lower() for text in side] for side in (texts, lines))
    columns = ([left[n] for n in column] for column in others.T)
    yield np.column_stack(
        [process.cpdist(c, right, scorer=Indel.normalized_similarity) for c in columns]
    )
    sides = [list(map(_trigrams, side)) for side in (left, right)]
    yield _overlaps(sides[0], sides[1], others)
    # Utterances that share words have translations that share words, in any language.
    company = [_company(_overlaps(side, side, others), inside & (_OFFSETS != 0)) for side in sides]
    yield _COMPANY_SCALE * _products(company[0], company[1], others)
    if embedder:
        yield _products(embedder.sentences(texts), embedder.sentences(lines), others)


def _trigrams(text: str) -> set[str]:
    padded = f" {text} "
    return {padded[at : at + 3] for at in range(len(text))}


def _overlaps(left: Sequence[set[str]], right: Sequence[set[str]], others: Ints) -> Floats:
    rows = zip(right, others.tolist(), strict=True)
    shared = np.array([[len(own & left[n]) for n in near] for own, near in rows])
    left_sizes, right_sizes = (np.array(list(map(len, side))) for side in (left, right))
    return shared / np.sqrt(left_sizes[others] * right_sizes[:, None] + 1)


def _company(overlaps: Floats, neighbours: NDArray[np.bool_]) -> Floats:
    """For each text, which of its neighbours it resembles, as a vector of length one."""
    centred = (overlaps - overlaps[neighbours].mean()) * neighbours
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-9)


def _products(left: Floats, right: Floats, others: Ints) -> Floats:
    return np.column_stack([(left[column] * right).sum(axis=1) for column in others.T])


def _evidence(lengths: Floats, likenesses: Sequence[Floats], known: NDArray[np.bool_]) -> Floats:
    """Each likeness counts as far as it tells matches from the rest in this very file.

    So spelling counts for little across scripts, and an encoder for a language that it lacks.
    The matches are first guessed, and then found again with what that guess taught.
    """
    counts = known.sum(axis=1, keepdims=True).clip(min=1)
    centred = [each - (each * known).sum(axis=1, keepdims=True) / counts for each in likenesses]
    evidence = np.where(known, lengths + sum(centred) / _USUAL_SPREAD, 0.0)
    for odds in (1.0, _SLIP_ODDS):
        matched = _best_offsets(evidence, odds)[:, None] == _OFFSETS
        weighed = (_weighed(each, known & matched, known & ~matched) for each in centred)
        evidence = np.where(known, lengths + sum(weighed), 0.0)
    return evidence


def _weighed(likeness: Floats, matched: NDArray[np.bool_], rest: NDArray[np.bool_]) -> Floats:
    """The log odds between two normal curves of one width, fitted to the matches and the rest."""
    groups = own, other = likeness[matched], likeness[rest]
    if not (own.size and other.size):
        return np.zeros_like(likeness)
    usual = _USUAL_WORTH * _USUAL_SPREAD**2
    variance = np.mean([(g.var() * g.size + usual) / (g.size + _USUAL_WORTH) for g in groups])
    gap = max(own.mean() - other.mean(), 0) * own.size / (own.size + _USUAL_WORTH)
    return _tempered(gap / variance * (likeness - other.mean() - gap / 2))


def _best_offsets(evidence: Floats, slip_odds: float) -> Ints:
    """The likeliest offset of each line. A long jump, or one in a long file, is the less likely."""
    jumps = np.abs(_OFFSETS[:, None] - _OFFSETS)
    rarity = len(evidence) * jumps**2 / np.where(_OFFSETS == 0, slip_odds, 1)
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


def _misplaced(evidence: Floats) -> Iterator[tuple[int, int]]:
    """Each line that belongs to another utterance, with that utterance's position."""
    count, own = len(evidence), evidence[:, _REACH]
    offsets = _best_offsets(evidence, _SLIP_ODDS)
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


def _labelled_alike(one: Utterance, other: Utterance) -> bool:
    """Whether a line gets the same labels from either, as two ways to say hello give it."""
    return one.intent is not None and one.intent == other.intent and not (one.spans or other.spans)
