"""Trained models, kept under a key made of their inputs, so that a rerun trains only the rest."""

from collections.abc import Callable
from pathlib import Path

from slu_port.core.cache import MODELS, code_fingerprint, fingerprint
from slu_port.core.errors import ModelError
from slu_port.models.model import Model


def cached_model(inputs: object, train: Callable[[], Model]) -> Model:
    """What `train` gives, or gave for the same inputs; a process that is at it now is awaited."""
    key, trained = fingerprint(code_fingerprint(), inputs), list[Model]()

    def fill(folder: Path) -> None:
        trained.append(train())
        trained[0].save(folder)

    folder = MODELS.folder(key, fill)
    try:
        return trained[0] if trained else Model.load(folder)
    except (ModelError, OSError):
        MODELS.forget(key)
        return train()
