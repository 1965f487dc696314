"""NumPy arrays as the bytes of saved files."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def array_bytes(array: NDArray[Any]) -> bytes:
    """The content of a `.npy` file."""
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def read_array(content: bytes) -> NDArray[Any]:
    """The inverse of `array_bytes`."""
    return np.load(io.BytesIO(content), allow_pickle=False)
