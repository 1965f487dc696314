"""Running a converted encoder without PyTorch: its word pieces, their vectors and its layers."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, lru_cache
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from threadpoolctl import ThreadpoolController

from slu_port.core.arrays import Floats, decode_array, encode_array
from slu_port.core.bio import Token
from slu_port.core.manifest import Files
from slu_port.core.tokenizer_file import open_tokenizer

Result = TypeVar("Result")
DESIGN_FILE = "design.json"
_PIECES_PER_BATCH = 192  # more would fall out of the processor's cache
_ALL_CORES = threading.Lock()
_native_threads = cache(ThreadpoolController)
_REMEMBERED_WORDS = 1 << 15
_POSITION_MARK = re.compile("^(##|▁|Ġ)")
_UNKNOWN = "\0"
_Place = tuple[int, int] | None
_MAX_BYTES = 215_000_000  # with a base-size encoder's layers, a saved model stays under 350 MB
_MIN_BITS = 4
_ROWS_AT_ONCE = 8_192


class Pieces(NamedTuple):
    """A text's word pieces. Token `i` is written with `ids[firsts[i]:stops[i]]`."""

    ids: tuple[int, ...]
    firsts: tuple[int, ...]
    stops: tuple[int, ...]

    def average_by_token(self, values: Floats) -> Floats:
        """Give each token the mean of its pieces' rows."""
        sums = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, 0, float, out=sums[1:])
        firsts, stops = np.array([self.firsts, self.stops], np.intp)
        return (sums[stops] - sums[firsts]) / (stops - firsts)[:, None]

    def find_continuations(self) -> list[bool]:
        """Find the tokens that begin inside the piece before, as those of unspaced scripts do."""
        return [first < stop for first, stop in zip(self.firsts, (0, *self.stops), strict=False)]


class PieceSplitter:
    """Splits tokens into word pieces. They are normalised, so case and Unicode form do not matter.

    From release 1.0, tokenizers gives no offsets, so the pieces are matched to the text here.
    """

    def __init__(self, definition: bytes) -> None:
        self._tokenizer = open_tokenizer(definition)
        self._drops_spaces = b'"WhitespaceSplit"' in definition
        framed, bare = self._encode("a", framed=True), self._encode("a")
        start = framed.index(bare[0])
        self._opening, self._closing = framed[:start], framed[start + len(bare) :]
        self._split_word = lru_cache(_REMEMBERED_WORDS)(self._split)

    def __call__(self, tokens: Sequence[Token]) -> Pieces:
        ids, firsts, stops = [*self._opening], list[int](), list[int]()
        for number, words in enumerate(_split_at_spaces(tokens)):
            own, places = self._split_word(words, " " * (number > 0))
            for place in places:
                # A token that the tokenizer drops borrows the piece before it.
                before = stops[-1] - 1 if stops else 0
                firsts.append(len(ids) + place[0] if place else before)
                stops.append((len(ids) + place[1] if place else before) + 1)
            ids += own
        return Pieces((*ids, *self._closing), tuple(firsts), tuple(stops))

    def _split(self, words: tuple[str, ...], space: str) -> tuple[list[int], list[_Place]]:
        """Split tokens with no space between them. Also give each one's first and last piece."""
        ids = self._encode(space + (text := "".join(words)))
        spelt = list(map(self._spell, ids))
        owners = _find_owners(text, spelt, mark_is_space=bool(space) and not self._drops_spaces)
        edges = pairwise(accumulate(map(len, words), initial=0))
        found = ([owners[at] for at in range(*edge) if at in owners] for edge in edges)
        return ids, [(own[0], own[-1]) if own else None for own in found]

    def _encode(self, text: str, *, framed: bool = False) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=framed).ids)

    def _spell(self, piece: int) -> str:
        """Give a piece's letters. The unknown piece is special, and so decodes to nothing."""
        letters = _POSITION_MARK.sub("", self._tokenizer.id_to_token(piece))
        return letters and (letters if self._tokenizer.decode([piece]) else _UNKNOWN)


def _split_at_spaces(tokens: Sequence[Token]) -> list[tuple[str, ...]]:
    runs: list[list[str]] = []
    for number, token in enumerate(tokens):
        if number == 0 or token.start > tokens[number - 1].end:
            runs.append([])
        runs[-1].append(token.word)
    return list(map(tuple, runs))


def _find_owners(text: str, pieces: Sequence[str], *, mark_is_space: bool) -> dict[int, int]:
    """Find the first piece that each character is in. Unlike spellings are shared in proportion.

    A piece that only marks a word's start has no letters. It takes the character after it, unless
    it stands for the space before.
    """
    by_letter: list[int] = []
    for number, letters in enumerate(pieces):
        if letters:
            by_letter += [number - (number > 0 and not (pieces[number - 1] or mark_is_space))]
            by_letter += [number] * (len(letters) - 1)
    owners, here, there = dict[int, int](), 0, 0
    for start, other, size in Indel.editops(text, "".join(pieces)).as_matching_blocks():
        if other > there:
            share = (other - there) / max(start - here, 1)
            owners |= {n: by_letter[there + int((n - here) * share)] for n in range(here, start)}
        owners |= {start + n: by_letter[other + n] for n in range(size)}
        here, there = start + size, other + size
    return owners


class PieceTable(NamedTuple):
    """Each word piece's vector, as small integers and a scale. It is most of an encoder's size."""

    values: NDArray[Any]
    """Rows of bytes or, where those would be too large, rows of packed bit planes."""
    steps: Floats
    rows: NDArray[np.int32] | None = None
    """Each piece's row, if some pieces have none."""

    @classmethod
    def of(cls, vectors: Floats, reachable: NDArray[np.bool_]) -> "PieceTable":
        """Quantise the vectors. A large table loses unreachable pieces, then its lowest bits."""
        if vectors.size <= _MAX_BYTES:
            return cls(*_round(vectors, 8))
        kept = np.flatnonzero(reachable)
        bits = int(np.clip(8 * _MAX_BYTES // (len(kept) * vectors.shape[1]), _MIN_BITS, 7))
        values, steps = [], []
        for start in range(0, len(kept), _ROWS_AT_ONCE):
            integers, step = _round(vectors[kept[start : start + _ROWS_AT_ONCE]], bits)
            planes = (integers[:, None] >> np.arange(bits, dtype=np.int8)[:, None]) & 1
            values.append(np.packbits(planes, -1))
            steps.append(step)
        rows = (np.cumsum(reachable) - 1).clip(min=0).astype(np.int32)
        return cls(np.concatenate(values), np.concatenate(steps), rows)

    def look_up(self, ids: NDArray[np.intp]) -> Floats:
        """Give the vectors of these pieces."""
        if self.rows is None:
            return self.values[ids] * self.steps[ids]
        planes = np.unpackbits(self.values[self.rows[ids]], -1).view(np.int8)
        integers = -planes[..., -1, :]  # two's complement
        for bit in reversed(range(planes.shape[-2] - 1)):
            integers = integers + integers + planes[..., bit, :]
        return integers * self.steps[self.rows[ids]]

    def files(self) -> Files:
        """One file for each array."""
        arrays = {"pieces": self.values, "piece_steps": self.steps, "piece_rows": self.rows}
        return {f"{name}.npy": encode_array(a) for name, a in arrays.items() if a is not None}

    @classmethod
    def load(cls, files: Files) -> "PieceTable":
        """The inverse of `files`."""
        rows = decode_array(files["piece_rows.npy"]) if "piece_rows.npy" in files else None
        return cls(decode_array(files["pieces.npy"]), decode_array(files["piece_steps.npy"]), rows)


def _round(vectors: Floats, bits: int) -> tuple[NDArray[np.int8], Floats]:
    steps = np.abs(vectors).max(1, keepdims=True).clip(min=1e-12) / (2 ** (bits - 1) - 1)
    return np.rint(vectors / steps).astype(np.int8), steps


class EncoderDesign(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What an encoder's vectors depend on besides its weights. Defaults serve folders without."""

    window: int = 256
    """How many pieces it sees at once."""
    word_layers: int = 3
    word_step: float = 1 / 24
    """What one unit of a word's state is worth, in standard deviations of its vector.

    A few dimensions, which are huge for every word and tell little, are clipped.
    """


class Runtime:
    """Runs the encoder's layers. A batch's texts have one length, so no padding alters a result."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.design = msgspec.json.decode(files.get(DESIGN_FILE, b"{}"), type=EncoderDesign)
        self._table = PieceTable.load(files)
        self.split = PieceSplitter(files["tokenizer.json"])

    def map(
        self, finish: Callable[[Pieces, Floats], Result], texts: Iterable[Pieces]
    ) -> dict[Pieces, Result]:
        """Call `finish` with each distinct text and its pieces' states, on all cores."""
        if not (batches := list(_split_batches(texts))):
            return {}  # opening the session takes a moment
        session, window = self._session, self.design.window

        def run(batch: list[Pieces]) -> list[Result]:
            vectors = self._table.look_up(np.array([pieces.ids for pieces in batch]))
            windows = np.split(vectors, range(window, vectors.shape[1], window), 1)
            states = [session.run(None, {"vectors": each})[0] for each in windows]
            return list(map(finish, batch, np.concatenate(states, 1)))

        done = zip(batches, _run_on_all_cores(run, batches), strict=True)
        return {k: v for batch, results in done for k, v in zip(batch, results, strict=True)}

    @cached_property
    def _session(self) -> Any:
        return open_session(self._files["layers.onnx"])


def open_session(graph: bytes) -> Any:
    """Open an ONNX graph on one core, since a core for each batch is faster than all for one."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _split_batches(texts: Iterable[Pieces]) -> Iterator[list[Pieces]]:
    def length(pieces: Pieces) -> int:
        return len(pieces.ids)

    for count, group in groupby(sorted(dict.fromkeys(texts), key=length), length):
        alike, size = list(group), max(1, _PIECES_PER_BATCH // max(1, count))
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


def _run_on_all_cores(
    run: Callable[[list[Pieces]], Result], batches: list[list[Pieces]]
) -> list[Result]:
    """Run the batches in threads. NumPy's own, whose number is global, are stopped meanwhile."""
    if len(batches) < 2:
        return list(map(run, batches))
    from joblib import cpu_count

    with (
        _ALL_CORES,
        _native_threads().limit(limits=1, user_api="blas"),
        ThreadPoolExecutor(cpu_count()) as pool,
    ):
        return list(pool.map(run, batches))
