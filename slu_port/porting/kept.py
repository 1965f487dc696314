"""Finished stages, kept under a key made of their inputs, so that a rerun redoes only the rest."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from slu_port.core.cache_folder import cache_folder, code_fingerprint, fingerprint
from slu_port.core.errors import ModelError
from slu_port.core.manifest import Saved, open_folder, save_folder
from slu_port.models.model import Model

MAX_KEPT_BYTES = 2 << 30

Value = TypeVar("Value")


def kept_value(kind: type[Value], inputs: object, compute: Callable[[], Value]) -> Value:
    """What `compute` gives, or gave earlier for the same inputs."""
    folder = _folder(inputs)
    with suppress(ModelError, OSError):
        return msgspec.msgpack.decode(_opened(folder).files["value"], type=kind)
    value = compute()
    _keep(folder, Saved("stage", "und", {}, {"value": msgspec.msgpack.encode(value)}))
    return value


def kept_model(inputs: object, train: Callable[[], Model]) -> Model:
    """What `train` gives, or gave earlier for the same inputs."""
    folder = _folder(inputs)
    with suppress(ModelError, OSError):
        saved = _opened(folder)
        return Model.restore(saved._replace(kind=saved.settings["kind"]), folder)
    model = train()
    _keep(folder, model.saved()._replace(kind="stage"))
    return model


def _folder(inputs: object) -> Path:
    return cache_folder() / "stages" / fingerprint(code_fingerprint(), inputs)


def _opened(folder: Path) -> Saved:
    os.utime(folder)
    return open_folder(folder, ["stage"])


def _keep(folder: Path, saved: Saved) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    save_folder(folder, saved)
    # Another run may be clearing the same folders.
    with suppress(FileNotFoundError):
        _forget_the_longest_unused(folder.parent)


def _forget_the_longest_unused(stages: Path) -> None:
    total = 0
    for folder in sorted(stages.iterdir(), key=os.path.getmtime, reverse=True):
        total += sum(path.stat().st_size for path in folder.rglob("*"))
        if total > MAX_KEPT_BYTES:
            shutil.rmtree(folder, ignore_errors=True)
