"""Back-off models: estimated from counts, pruned, and written to or read from ARPA files.

The smoothing is interpolated modified Kneser-Ney, as Chen and Goodman give it.
"""

import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from slu_port.core.arrays import Floats, Ints
from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, atomic_path, decode_text, read_bytes
from slu_port.lang.tokens import Spelling
from slu_port.ngram.counts import (
    END,
    ROOT,
    START,
    UNKNOWN,
    NgramCounts,
    Trie,
    Vocabulary,
    pad_ngrams,
)
from slu_port.ngram.settings import MAX_ORDER

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
MAX_ARPA_BYTES = 500_000_000

_LEAST_MASS = 1e-12
_NEVER = 1e-99
_UNLISTED_UNKNOWN = 1e-7
_SECTION = re.compile(r"^\\(?:\d+-grams:|end\\)[ \t]*$", re.MULTILINE)
_REMEDY = "name a whole ARPA file, plain or gzipped"


def estimate_discounts(counts: Floats) -> Floats:
    """Estimate the discounts for n-grams that were seen once, twice, and more often.

    Tiny or duplicated text has too few rare n-grams for the estimate, and gets fixed discounts.
    """
    having = np.bincount(np.minimum(counts, 5).astype(np.int64), minlength=6)[1:5]
    if having.all():
        ranks = np.arange(1, 4)
        share = having[0] / (having[0] + 2 * having[1])
        discounts = ranks - (ranks + 1) * share * having[1:] / having[:-1]
        if (discounts > 0).all():
            return discounts
    return np.array(FALLBACK_DISCOUNTS)


def make_uniform_base(vocabulary: Vocabulary) -> Floats:
    """Make the distribution that unigrams back off to: all words but `<s>` are as likely."""
    return np.full((len(vocabulary), 1), 1 / (len(vocabulary) - 1))


def adjust_counts(counts: NgramCounts) -> csr_array:
    """Make Kneser-Ney's counts: a shorter n-gram counts the different words seen before it."""
    trie, table = counts.trie, counts.table
    for level in reversed(trie.levels[1:]):
        seen = table[level].tocoo()
        shorter = (trie.suffixes[level][seen.row], seen.col)
        table = table + csr_array((np.ones(seen.nnz), shorter), table.shape)
    return table


@dataclass(frozen=True, eq=False)
class KneserNey:
    """Several smoothed models over one trie, with a column for each in every table.

    P(w | h) = (kept[h w] + freed[h] P(w | h without its first word)) / totals[h].
    """

    trie: Trie
    kept: csr_array
    freed: csr_array
    totals: csr_array

    @classmethod
    def estimate(cls, counts: NgramCounts) -> "KneserNey":
        """One model for each column. They share discounts, so that small ones borrow from all."""
        trie, adjusted = counts.trie, adjust_counts(counts)
        taken = np.zeros(adjusted.nnz)
        for level in trie.levels:
            cells = slice(adjusted.indptr[level.start], adjusted.indptr[level.stop])
            amounts = adjusted.data[cells]
            taken[cells] = estimate_discounts(amounts)[np.minimum(amounts, 3).astype(np.int64) - 1]
        kept = adjusted.copy()
        kept.data -= taken
        contexts = (np.repeat(trie.parents, np.diff(adjusted.indptr)), adjusted.indices)
        freed = csr_array((taken, contexts), adjusted.shape)
        return cls(trie, kept, freed, csr_array((adjusted.data, contexts), adjusted.shape))

    def probabilities(self, query: Trie, base: NDArray[Any]) -> NDArray[Any]:
        """P(last word | the others), with a row for each node of `query` and a column a model.

        `base` has a row for each word of `query`: the distribution that unigrams back off to.
        """
        nodes = self.trie.locate(query)
        result = np.zeros((len(query), self.kept.shape[1]), base.dtype)
        for level in query.levels:
            result[level] = base if level.start == 1 else result[query.suffixes[level]]
            self._interpolate(result[level], nodes[level], nodes[query.parents[level]])
        return result

    def _interpolate(self, lower: NDArray[Any], ngrams: Ints, contexts: Ints) -> None:
        """Mix one order into `lower`, in place. Only models that saw the context change."""
        flat = lower.reshape(-1)
        context_places, context_cells = _find_entries(self.totals, contexts)
        places, cells = _find_entries(self.kept, ngrams)
        flat[context_places] *= self.freed.data[context_cells]
        flat[places] += self.kept.data[cells]
        flat[context_places] /= self.totals.data[context_cells]


def _find_entries(table: csr_array, rows: Ints) -> tuple[Ints, Ints]:
    """Find the entries of `table[rows]`: their places in a dense copy, and those in `data`."""
    starts = table.indptr[rows]
    sizes = table.indptr[rows + 1] - starts
    cells = np.arange(sizes.sum()) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    return np.repeat(np.arange(len(rows)) * table.shape[1], sizes) + table.indices[cells], cells


@dataclass(frozen=True, eq=False)
class BackoffModel:
    """What an ARPA file holds."""

    trie: Trie
    listed: Floats
    """For each node, P(last word | the others)."""
    backoffs: Floats
    """For each node as a context, the weight with which an unlisted word backs off."""

    @classmethod
    def estimate(cls, counts: NgramCounts) -> "BackoffModel":
        """The Kneser-Ney model of one column of counts."""
        trie, smoothed = counts.trie, KneserNey.estimate(counts)
        listed = smoothed.probabilities(trie, make_uniform_base(trie.vocabulary))[:, 0]
        seen = np.diff(smoothed.kept.indptr) > 0
        return cls.normalised(trie, listed)._keep_only(seen)

    @classmethod
    def normalised(cls, trie: Trie, listed: Floats) -> "BackoffModel":
        """A model whose back-off weights make the probabilities after each context sum to one."""
        listed = listed.copy()
        listed[[ROOT, 1 + START, trie.missing]] = 0
        listed[trie.levels[0]] /= listed[trie.levels[0]].sum()
        listed /= np.maximum(np.bincount(trie.parents, listed, len(trie)), 1)[trie.parents]
        left, left_below = _sum_unlisted_mass(trie, listed)
        backoffs = left / left_below
        backoffs[[ROOT, trie.missing]] = 1
        return cls(trie, listed, backoffs)

    def __len__(self) -> int:
        return len(self.trie.keys)

    def probabilities(self, query: Trie, symbols: Ints) -> Floats:
        """P(last word | the others) for each node of `query`, whose words are our `symbols`."""
        nodes = self.trie.locate(query, symbols)
        result = np.zeros(len(query))
        for level in query.levels:
            lower = self.backoffs[nodes[query.parents[level]]] * result[query.suffixes[level]]
            result[level] = np.where(
                nodes[level] == self.trie.missing, lower, self.listed[nodes[level]]
            )
        return result

    def _keep_only(self, keep: NDArray[np.bool_]) -> "BackoffModel":
        """Keep the unigrams and these n-grams, which must include their prefixes and suffixes."""
        trie = self.trie
        keep = keep.copy()
        keep[: trie.levels[0].stop] = keep[trie.missing] = True
        keys = (np.cumsum(keep) - 1)[trie.parents] * len(trie.vocabulary) + trie.last_words
        smaller = Trie(trie.vocabulary, keys[keep][1:-1], trie.order)
        return BackoffModel.normalised(smaller, self.listed[keep])

    def prune(self, max_ngrams: int) -> "BackoffModel":
        """Drop the n-grams whose loss changes the model least, by Stolcke's relative entropy."""
        trie, worth = self.trie, self._measure_entropy_losses()
        for level in reversed(trie.levels[1:]):  # an n-gram needs its prefix and its suffix
            np.maximum.at(worth, trie.parents[level], worth[level])
            np.maximum.at(worth, trie.suffixes[level], worth[level])
        worth[trie.levels[0]] = np.inf  # and ties go to the shorter n-gram, which comes first
        keep = np.zeros(len(trie), bool)
        keep[1 + np.argsort(-worth[1:-1], kind="stable")[:max_ngrams]] = True
        return self._keep_only(keep)

    def _measure_entropy_losses(self) -> Floats:
        trie = self.trie
        joint = np.ones(len(trie))
        for level in trie.levels:
            joint[level] = joint[trie.parents[level]] * self.listed[level]
            joint[1 + START] = self.listed[1 + END]  # sentences start as often as they end
        longer = slice(trie.levels[0].stop, trie.missing)
        contexts = trie.parents[longer]
        own, lower = self.listed[longer], self.listed[trie.suffixes[longer]]
        left, left_below = (mass[contexts] for mass in _sum_unlisted_mass(trie, self.listed))
        backoff = (left + own) / (left_below + lower)
        losses = np.zeros(len(trie))
        losses[longer] = joint[contexts] * (
            own * np.log(own / (backoff * lower)) + left * np.log(self.backoffs[contexts] / backoff)
        )
        return losses


def _sum_unlisted_mass(trie: Trie, listed: Floats) -> tuple[Floats, Floats]:
    """Sum the probability of the words not listed for each context, after it and its suffix."""
    left = 1 - np.bincount(trie.parents, listed, len(trie))
    left_below = 1 - np.bincount(trie.parents, listed[trie.suffixes], len(trie))
    return np.maximum(left, _LEAST_MASS), np.maximum(left_below, _LEAST_MASS)


def write_arpa(model: BackoffModel, path: StrPath) -> None:
    """Write the model as an ARPA file, atomically."""
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_format_arpa(model))


def _format_arpa(model: BackoffModel) -> Iterator[str]:
    trie = model.trie
    words = np.array(trie.vocabulary.words, object)
    # Rounding can lift a certain word above zero, which kenlm refuses.
    scores = np.log10(np.clip(model.listed, _NEVER, 1))
    yield "\\data\\\n"
    for length, level in enumerate(trie.levels, 1):
        yield f"ngram {length}={level.stop - level.start}\n"
    for length, (level, ngrams) in enumerate(zip(trie.levels, trie.ngrams(), strict=True), 1):
        line = "%.6f\t" + " ".join(["%s"] * length)
        columns = [scores[level], *words[ngrams].T]
        if length < trie.order:
            line += "\t%.6f"
            columns.append(np.log10(model.backoffs[level]))
        yield f"\n\\{length}-grams:\n"
        yield from map(f"{line}\n".__mod__, zip(*(c.tolist() for c in columns), strict=True))
    yield "\n\\end\\\n"


class _Section(NamedTuple):
    words: list[str]
    numbers: Floats
    """A row for each n-gram: its log10 probability and back-off weight."""


def read_arpa(path: StrPath, language: str = "und") -> BackoffModel:
    """Read any toolkit's ARPA file. Its words are put in lower case, as ours are."""
    header, *bodies = _SECTION.split(Spelling.of(language).normalise(_read_arpa_text(path)))
    sizes = [int(size) for size in re.findall(r"^ngram +\d+ *= *(\d{1,12})", header, re.MULTILINE)]
    if not sizes or len(bodies) != len(sizes) + 1:
        raise CorpusError(f"{path}: this is not an ARPA model, or it is cut short; {_REMEDY}")
    if len(sizes) > MAX_ORDER:
        raise CorpusError(f"{path}: its order is {len(sizes)}; use a model of {MAX_ORDER} or less")
    return _join_sections(
        [
            _parse_section(bodies[n], n + 1, size, f"{path}: {n + 1}-grams")
            for n, size in enumerate(sizes)
        ]
    )


def _read_arpa_text(path: StrPath) -> str:
    data = read_bytes(path)
    if data.startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as file:
                data = file.read(MAX_ARPA_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise CorpusError(f"{path}: damaged ({error}); {_REMEDY}") from None
    if len(data) > MAX_ARPA_BYTES:
        raise CorpusError(f"{path}: over {MAX_ARPA_BYTES // 10**6} MB of ARPA; prune it first")
    if b"\0\0\0" in data[:1000]:
        raise CorpusError(f"{path}: this is a binary model; convert it to ARPA")
    return decode_text(data, str(path))


def _parse_section(body: str, length: int, size: int, place: str) -> _Section:
    words: list[str] = []
    numbers: list[float] = []
    for line in body.split("\n"):
        if fields := re.findall(r"[^ \t]+", line):
            try:
                (backoff,) = fields[length + 1 :] or ["0"]
                score, weight = float(fields[0]), float(backoff)
                if len(fields) <= length or not (score <= 1e-4 and weight < 100):
                    raise ValueError
            except ValueError:
                raise CorpusError(f"{place}: cannot read {line[:80]!r}; {_REMEDY}") from None
            words += fields[1 : length + 1]
            numbers += score, weight
    if len(numbers) != 2 * size:
        raise CorpusError(f"{place}: {size} announced but {len(numbers) // 2} found; {_REMEDY}")
    return _Section(words, np.reshape(numbers, (-1, 2)))


def _join_sections(sections: list[_Section]) -> BackoffModel:
    vocabulary, order = Vocabulary(sections[0].words), len(sections)
    windows = [
        pad_ngrams(vocabulary.ids(section.words).reshape(-1, length), order)
        for length, section in enumerate(sections, 1)
    ]
    trie, nodes = Trie.of(vocabulary, np.concatenate(windows))
    scores, weights = 10 ** np.concatenate([section.numbers for section in sections]).T
    listed, backoffs = np.zeros(len(trie)), np.ones(len(trie))
    listed[1 + UNKNOWN] = _UNLISTED_UNKNOWN
    # Where letter case was all that set n-grams apart, the likeliest comes last and stays.
    rising = np.argsort(scores, kind="stable")
    listed[nodes[rising]], backoffs[nodes[rising]] = scores[rising], weights[rising]
    for level in trie.levels[1:]:  # pruning may have left out the suffix of a listed n-gram
        backed_off = backoffs[trie.parents[level]] * listed[trie.suffixes[level]]
        listed[level] = np.where(listed[level] > 0, listed[level], backed_off)
    return BackoffModel(trie, listed, backoffs)
