"""The one multilingual encoder: word and sentence vectors, computed once for each text."""

import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from slu_port.core.arrays import Floats, to_unit_length
from slu_port.core.bio import Token
from slu_port.core.cache import STATES, fingerprint
from slu_port.core.errors import SettingsError, SluPortError
from slu_port.core.extras import installed, require
from slu_port.core.languages import base_language
from slu_port.core.manifest import Files, Saved, open_folder, save_folder
from slu_port.core.pretrained import Checkpoint, find_downloaded
from slu_port.core.progress import track
from slu_port.core.written import MANIFEST_NAME
from slu_port.lang.tokens import Spelling, tokenize
from slu_port.models.neural.runtime import DESIGN_FILE, EncoderDesign, Pieces, Runtime

DEFAULT_ENCODER = "sentence-transformers/LaBSE"

_KIND = "converted encoder"
_CONVERSION_VERSION = 2
_DEFLATED = ("layers.onnx", "tokenizer.json")
_TEXTS_AT_ONCE = 1_000
_ALIGNING_LAYER = 1
_ANY_LANGUAGE = Spelling.of("und")
_KEEPING = ContextVar("keeping states", default=False)
_DEFAULT_LANGUAGES = """
    af am ar as az be bg bn bo bs ca ceb co cs cy da de el en eo es et eu fa fi fil fr fy ga gd gl
    gu ha haw he hi hmn hr ht hu hy id ig is it ja jv ka kk km kn ko ku ky la lb lo lt lv mg mi mk
    ml mn mr ms mt my nb ne nl nn no ny or pa pl pt ro ru rw si sk sl sm sn so sq sr st su sv sw
    ta te tg th tk tl tr tt ug uk ur uz vi wo xh yi yo yue zh zu cmn
"""


class States(NamedTuple):
    """What is kept of the encoder's reading of one text."""

    words: NDArray[np.int8]
    """Tokens by layers by width: the mean of each token's pieces, standardised."""
    sentence: NDArray[np.float16]
    """The last layer's mean and first vectors."""

    @classmethod
    def of(cls, design: EncoderDesign, pieces: Pieces, states: Floats) -> "States":
        """Keep what is needed of the network's output for these pieces."""
        (count, _, width), layers = states.shape, design.word_layers
        words = pieces.average_by_token(states[:, :layers].reshape(count, -1))
        words = standardise(words.astype(np.float32).reshape(-1, layers, width))
        sentence = np.array([states[:, -1].mean(0), states[0, -1]], np.float16)
        return cls(np.rint(words / design.word_step).clip(-127, 127).astype(np.int8), sentence)

    def to_bytes(self) -> bytes:
        return self.sentence.tobytes() + self.words.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes, token_count: int, layers: int) -> "States":
        width = len(content) // (4 + token_count * layers)
        words = np.frombuffer(content, np.int8, offset=4 * width).reshape(-1, layers, width)
        return cls(words, np.frombuffer(content, np.float16, 2 * width).reshape(2, width))


class WordVectors(NamedTuple):
    """`vectors[i]` belongs to `tokens[i]`, which has its character offsets."""

    tokens: list[Token]
    vectors: Floats


class Encoder:
    """Reads texts into vectors, from any thread. `files` are all that it needs, and hold no code.

    With `keep`, states come from the cache and go to it. That is for a corpus, which will be read
    again; what a saved model's users say is never written down. The vectors are the same.
    """

    def __init__(self, files: Files, name: str = "") -> None:
        self._runtime, self.name = Runtime(files), name
        self.files = {**files, DESIGN_FILE: msgspec.json.encode(self._runtime.design)}
        self._run = partial(self._runtime.map, partial(States.of, self._runtime.design))

    @property
    def is_default(self) -> bool:
        """Whether it is LaBSE, whose cosines we know the scale of."""
        return self.name == DEFAULT_ENCODER

    @cached_property
    def key(self) -> str:
        """A key to its files, which is the same wherever they came from."""
        return fingerprint({n: hashlib.sha256(c).digest() for n, c in self.files.items()})

    @cached_property
    def packed(self) -> Files:
        """Its files for a saved model. Two of them are deflated, which saves a tenth."""

        def deflate(content: bytes) -> bytes:
            packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)  # weights have no repeats
            return packer.compress(content) + packer.flush()

        kept = {name: content for name, content in self.files.items() if name not in _DEFLATED}
        return kept | {f"{name}.z": deflate(self.files[name]) for name in _DEFLATED}

    @classmethod
    def unpack(cls, packed: Files, name: str) -> "Encoder":
        """Open the encoder of a saved model; the inverse of `packed`."""
        files = {
            file.removesuffix(".z"): zlib.decompress(content) if file.endswith(".z") else content
            for file, content in packed.items()
        }
        return cls(files, name)

    def sentences(
        self, texts: Sequence[str], *, keep: bool = True, spelling: Spelling = _ANY_LANGUAGE
    ) -> Floats:
        """A row of length one for each text, so that a dot product is a cosine."""
        found = self.read([self.split(spelling.tokenize(text)) for text in texts], keep=keep)
        rows = {number: to_unit_length(states.sentence[0]) for number, states in found}
        return np.array([rows[number] for number in range(len(texts))])

    def words(self, texts: Sequence[str], *, keep: bool = True) -> list[WordVectors]:
        """For each token of each text, a vector of length one from the layer that aligns best."""
        tokens = [tokenize(text) for text in texts]
        found = self.read([self.split(own) for own in tokens], keep=keep)
        vectors = {
            number: to_unit_length(states.words[:, _ALIGNING_LAYER]) for number, states in found
        }
        return [WordVectors(own, vectors[number]) for number, own in enumerate(tokens)]

    def split(self, tokens: Sequence[Token]) -> Pieces:
        """Split tokens into the word pieces that the network reads."""
        return self._runtime.split(tokens)

    def read(self, texts: Sequence[Pieces], *, keep: bool) -> Iterator[tuple[int, States]]:
        """Give each text's position and states, shortest first, so few are in memory at once."""
        order = sorted(range(len(texts)), key=lambda n: (len(texts[n].ids), texts[n]))
        starts = range(0, len(order), _TEXTS_AT_ONCE)
        for start in track(starts, "Encoding") if keep and len(starts) > 2 else starts:
            numbers = order[start : start + _TEXTS_AT_ONCE]
            batch = [texts[number] for number in numbers]
            found = self._read_through_cache(batch) if keep else self._run(batch)
            yield from ((number, found[texts[number]]) for number in numbers)

    def _read_through_cache(self, texts: Sequence[Pieces]) -> dict[Pieces, States]:
        keys = {pieces: fingerprint(self.key, pieces) for pieces in texts}
        held = STATES.get(keys.values())
        new = self._run(each for each in texts if keys[each] not in held)
        if new:
            STATES.put({keys[pieces]: states.to_bytes() for pieces, states in new.items()})
        layers = self._runtime.design.word_layers
        return {
            pieces: new.get(pieces) or States.from_bytes(held[key], len(pieces.firsts), layers)
            for pieces, key in keys.items()
        }


@contextmanager
def keeping_states() -> Iterator[None]:
    """Within this, a model that parses uses the cache of states, as training always does."""
    before = _KEEPING.set(True)
    try:
        yield
    finally:
        _KEEPING.reset(before)


def states_are_kept() -> bool:
    """Whether `keeping_states` is in force."""
    return _KEEPING.get()


def standardise(vectors: Floats) -> Floats:
    """Give each vector a mean of zero and a variance of one."""
    centred = vectors - vectors.mean(-1, keepdims=True)
    return centred / np.sqrt(np.square(centred).mean(-1, keepdims=True) + 1e-5)


def choose_encoder_name(name: str | None = None) -> str:
    """Choose `name`, or else `$SLU_PORT_ENCODER`, or else LaBSE."""
    return name or os.environ.get("SLU_PORT_ENCODER") or DEFAULT_ENCODER


def knows_language(language: str, name: str | None = None) -> bool:
    """Whether LaBSE was trained on this language. Another encoder is its user's own choice.

    A language that was not named, `und`, is taken to be known.
    """
    known = ("und", *_DEFAULT_LANGUAGES.split())
    return choose_encoder_name(name) != DEFAULT_ENCODER or base_language(language) in known


def open_encoder(name: str | None = None) -> Encoder:
    """Open the encoder of a Hugging Face name or a folder. It is fetched and converted once."""
    name = choose_encoder_name(name)
    if (Path(name) / MANIFEST_NAME).is_file():
        return _load(Path(name).resolve(), name)
    if not (installed("huggingface_hub") and find_downloaded(name)):
        _require_converter()  # before a download that could not be used
    checkpoint = Checkpoint.find(name, f"The encoder {name}", SettingsError)
    return _load_converted(checkpoint, checkpoint.version, name)


def why_no_encoder(name: str | None = None, *languages: str) -> str | None:
    """Open the encoder, and give None; or say why it cannot serve these languages here."""
    for language in languages:
        if not knows_language(language, name):
            return f"the encoder was not trained on {language}"
    try:
        open_encoder(name)
    except SluPortError as error:
        return str(error)
    return None


def convert_encoder(checkpoint: Path, target: Path) -> None:
    """Write a folder that `open_encoder` opens without PyTorch."""
    _require_converter()
    from slu_port.models.neural.export import export_encoder

    save_folder(target, Saved(_KIND, "mul", {}, export_encoder(checkpoint)))


def _require_converter() -> None:
    require("torch", "transformers", "onnx", purpose="the multilingual encoder", extra="neural")


@lru_cache(maxsize=1)
def _load_converted(checkpoint: Checkpoint, version: str, name: str) -> Encoder:
    """Load a checkpoint's conversion once for each `version`, as the cache checks it slowly."""

    def convert(target: Path) -> None:
        convert_encoder(checkpoint.folder, target / "encoder")

    return _load(checkpoint.convert_once((_KIND, _CONVERSION_VERSION), convert) / "encoder", name)


@lru_cache(maxsize=1)
def _load(folder: Path, name: str) -> Encoder:
    return Encoder(open_folder(folder, [_KIND]).files, name)
