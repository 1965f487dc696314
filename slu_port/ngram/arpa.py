"""ARPA files, out and in."""

import gzip
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, atomic_path, decode_text, read_bytes
from slu_port.lang.tokens import Spelling
from slu_port.ngram.backoff import BackoffModel
from slu_port.ngram.settings import MAX_ORDER
from slu_port.ngram.trie import UNKNOWN, Floats, Trie, Vocabulary, padded

MAX_ARPA_BYTES = 500_000_000

_NEVER = 1e-99
_UNLISTED_UNKNOWN = 1e-7
_SECTION = re.compile(r"^\\(?:\d+-grams:|end\\)[ \t]*$", re.MULTILINE)
_REMEDY = "name a whole ARPA file, plain or gzipped"


def write_arpa(model: BackoffModel, path: StrPath) -> None:
    """Write the model atomically."""
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_parts(model))


def _parts(model: BackoffModel) -> Iterator[str]:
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
    """Another toolkit's model, with its words in lower case as ours are."""
    header, *bodies = _SECTION.split(Spelling.of(language).normalise(_arpa_text(path)))
    sizes = [int(size) for size in re.findall(r"^ngram +\d+ *= *(\d{1,12})", header, re.MULTILINE)]
    if not sizes or len(bodies) != len(sizes) + 1:
        raise CorpusError(f"{path}: this is not an ARPA model, or it is cut short; {_REMEDY}")
    if len(sizes) > MAX_ORDER:
        raise CorpusError(f"{path}: its order is {len(sizes)}; use a model of {MAX_ORDER} or less")
    return _model(
        [_section(bodies[n], n + 1, size, f"{path}: {n + 1}-grams") for n, size in enumerate(sizes)]
    )


def _arpa_text(path: StrPath) -> str:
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


def _section(body: str, length: int, size: int, place: str) -> _Section:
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


def _model(sections: list[_Section]) -> BackoffModel:
    vocabulary, order = Vocabulary(sections[0].words), len(sections)
    windows = [
        padded(vocabulary.ids(section.words).reshape(-1, length), order)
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
