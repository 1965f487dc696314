"""Multilingual word and sentence vectors from a pretrained encoder."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from slu_port.core.cache import cache_folder, fingerprint
from slu_port.core.extras import require
from slu_port.core.manifest import Files, Saved, open_folder, save_folder
from slu_port.core.tokens import Token
from slu_port.models.neural.settings import DEFAULT_ENCODER
from slu_port.models.weights import Floats

_log = logging.getLogger(__name__)
_KIND = "converted encoder"
_CONVERSION_VERSION = 1


class WordVectors(NamedTuple):
    """`vectors[i]` belongs to `tokens[i]`, which has its character offsets."""

    tokens: list[Token]
    vectors: Floats


class Embedder:
    """Vectors of length one, so a dot product is a cosine. Safe to share between threads.

    `layer` counts from 1 and defaults to the last. Words align best some layers below the top.
    """

    def __init__(self, encoder: str = DEFAULT_ENCODER, *, layer: int | None = None) -> None:
        require("onnxruntime", "tokenizers", purpose="embedding text", extra="neural")
        from slu_port.models.neural.encoder import Encoder

        self._encoder = Encoder(_converted(encoder, layer))

    def words(self, texts: Sequence[str]) -> list[WordVectors]:
        """For each text, a vector for each token of `core.tokens.tokenize`."""
        return self._encoder.map(
            lambda text: WordVectors(text.tokens, _unit(text.pieces.by_token(text.states))), texts
        )

    def sentences(self, texts: Sequence[str]) -> Floats:
        """A row for each text: the mean over its pieces."""
        return np.array(self._encoder.map(lambda text: _unit(text.states.mean(0)), texts))


def _unit(vectors: Floats) -> Floats:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def _converted(encoder: str, layer: int | None) -> Files:
    """Converted on first use, which alone needs PyTorch."""
    key = fingerprint(_CONVERSION_VERSION, encoder, layer, _local_files(Path(encoder)))
    folder = cache_folder() / "encoders" / key
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            save_folder(folder, Saved(_KIND, "mul", {}, _convert(encoder, layer)))
    return open_folder(folder, [_KIND]).files


def _local_files(folder: Path) -> list[tuple[str, int, int]]:
    paths = sorted(folder.resolve().glob("*"))
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


def _convert(encoder: str, layer: int | None) -> Files:
    require("torch", "transformers", "onnx", purpose="converting an encoder", extra="neural")
    from slu_port.models.neural.export import export_encoder
    from slu_port.models.neural.pretrained import open_pretrained

    _log.info("Converting %s to int8; this happens once", encoder)
    return export_encoder(open_pretrained(encoder, layer))
