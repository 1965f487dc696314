"""NumPy arrays: their types, their files, and the operations that several parts need."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.intp]
Floats = NDArray[np.floating[Any]]


def encode_array(array: NDArray[Any]) -> bytes:
    """Write an array as the content of a `.npy` file."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def decode_array(content: bytes) -> NDArray[Any]:
    """Read the content of a `.npy` file."""
    return np.load(io.BytesIO(content), allow_pickle=False)


def join_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Lay every `range(start, start + length)` end to end."""
    numbers = (starts + lengths - lengths.cumsum()).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


def apply_kernel(vectors: Floats, anchors: Floats, sharpness: float = 1.0) -> Floats:
    """Compare vectors of length one with anchors, by a Gaussian kernel."""
    kernel = vectors @ anchors.T
    kernel -= 1
    kernel *= sharpness
    return np.exp(kernel, out=kernel)


def to_unit_length(vectors: NDArray[np.number]) -> Floats:
    """Scale each vector to a length of one, so that a dot product is a cosine."""
    floats = vectors.astype(np.float32)
    return floats / np.linalg.norm(floats, axis=-1, keepdims=True).clip(min=1e-12)
