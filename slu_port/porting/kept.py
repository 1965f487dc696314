"""Trained models, kept under a key made of their inputs, so that a rerun trains only the rest."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from slu_port.core.cache_folder import cache_folder, code_fingerprint, fingerprint
from slu_port.core.errors import ModelError
from slu_port.models.model import Model

MAX_KEPT_BYTES = 2 << 30


def kept_model(inputs: object, train: Callable[[], Model]) -> Model:
    """What `train` gives, or gave for the same inputs; a process that is at it now is awaited."""
    folder = cache_folder() / "models" / fingerprint(code_fingerprint(), inputs)
    with FileLock(folder.with_suffix(".lock")):
        with suppress(ModelError, OSError):
            os.utime(folder)
            return Model.load(folder)
        model = train()
        shutil.rmtree(folder, ignore_errors=True)
        model.save(folder)
    # Another run may be clearing the same folders.
    with suppress(FileNotFoundError):
        _forget_the_longest_unused(folder.parent)
    return model


def _forget_the_longest_unused(models: Path) -> None:
    total = 0
    for folder in sorted(models.glob("*/"), key=os.path.getmtime, reverse=True):
        total += sum(path.stat().st_size for path in folder.rglob("*"))
        if total > MAX_KEPT_BYTES:
            shutil.rmtree(folder, ignore_errors=True)
