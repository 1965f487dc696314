"""Each translator's rows, kept in a port's folder so that any subset can be scored on speech."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from slu_port.core.manifest import Saved, open_folder, save_folder
from slu_port.core.utterance import Utterance
from slu_port.models.settings import ModelSettings
from slu_port.porting.job import Job
from slu_port.porting.translation import Ports

SUBSETS_NAME = "subsets"
_KIND, _ROWS = "set of translations", "rows.json"


class Subsets(NamedTuple):
    """What the search trained on, by translator, and with which settings."""

    parts: Mapping[str, Sequence[Utterance]]
    settings: ModelSettings


def save_subsets(job: Job, ports: Ports, folder: Path) -> None:
    """Without a dev set there was no search, and so there are no subsets to keep."""
    if job.inputs.dev:
        rows = msgspec.json.encode({name: ported.rows for name, ported in ports.items()})
        settings = msgspec.to_builtins(job.settings.model)
        save_folder(folder / SUBSETS_NAME, Saved(_KIND, job.recipe.target, settings, {_ROWS: rows}))


def load_subsets(folder: Path) -> Subsets:
    """The inverse of `save_subsets`."""
    saved = open_folder(folder / SUBSETS_NAME, [_KIND])
    parts = msgspec.json.decode(saved.files[_ROWS], type=dict[str, tuple[Utterance, ...]])
    return Subsets(parts, msgspec.convert(saved.settings, ModelSettings))
