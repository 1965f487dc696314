"""Where work that can be reused is kept between runs."""

import hashlib
import os
from functools import cache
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


@cache
def code_fingerprint() -> str:
    """Changes with any of our source, so that an upgrade never meets the old code's results."""
    package = Path(__file__).parent.parent
    return fingerprint([path.read_bytes() for path in sorted(package.rglob("*.py"))])
