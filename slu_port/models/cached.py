"""Trained models, kept under a key made of their inputs, so that a rerun trains only the rest."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from slu_port.core.cache import MODELS, code_fingerprint, fingerprint
from slu_port.core.manifest import Saved, open_folder, save_folder
from slu_port.models.model import Model
from slu_port.models.settings import KINDS

Result = TypeVar("Result")


def cached(
    key: str,
    train: Callable[[], Result],
    saved: Callable[[Result], Saved],
    restored: Callable[[Saved], Result],
) -> Result:
    """What `train` gives, or gave for the same key; a process that is at it now is awaited."""
    trained = list[Result]()

    def fill(folder: Path) -> None:
        trained.append(train())
        save_folder(folder, saved(trained[0]))

    folder = MODELS.folder(key, fill)
    return trained[0] if trained else restored(open_folder(folder, KINDS))


def cached_model(inputs: object, train: Callable[[], Model]) -> Model:
    """What `train` gives, or gave for the same inputs."""
    key = fingerprint(code_fingerprint(), inputs)
    return cached(key, train, Model.saved, lambda saved: Model.restore(saved, "the cache"))
