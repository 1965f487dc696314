"""Where work that can be reused is kept between runs."""

import hashlib
import os
from pathlib import Path

import msgspec
import platformdirs


def cache_folder() -> Path:
    """`$SLU_PORT_CACHE`, or the user's own cache folder. Only its owner can read a new one."""
    folder = Path(os.environ.get("SLU_PORT_CACHE") or platformdirs.user_cache_dir("slu_port"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def fingerprint(*values: object) -> str:
    """A key that changes whenever any of the values does."""
    return hashlib.sha256(msgspec.msgpack.encode(values, order="deterministic")).hexdigest()
