"""Writing a project in the new language, and telling its owner what is left to do."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from slu_port.assistants.project import Changes, Project, Translation
from slu_port.assistants.secrets import seems_secret

_MOST_NAMED_IN_A_FOLDER = 10


class WrittenProject(NamedTuple):
    """How many examples the new project has, its owner's tasks, and the files not copied."""

    examples: int
    to_do: tuple[str, ...]
    left_behind: tuple[str, ...]


def write_project_files(
    project: Project, translation: Translation, folder: Path, gaps: Mapping[str, Iterable[str]]
) -> WrittenProject:
    """Write `project/` in the folder. `gaps` holds further advice, with the things it is about."""
    with project.expecting_shape():
        changes = project.write(translation)
    changes.name(
        translation.unsaid, "These values were translated as others, so give each a synonym"
    )
    for advice, things in gaps.items():
        changes.name(things, advice)
    _name_secrets(changes, project, written := project.save(changes, folder))
    left_behind = _left_behind(project, {*written, *changes.files, *project.understood})
    return WrittenProject(len(translation.written), tuple(changes.to_do()), left_behind)


def _name_secrets(changes: Changes, project: Project, written: Mapping[str, bytes]) -> None:
    secret = [n for n, data in written.items() if seems_secret(n, data.decode(errors="ignore"))]
    changes.name(secret, "These files are needed, and seem to hold a secret, so keep them private")
    changes.name(
        (name for name in project.unchecked() if written[name] and name not in secret),
        "These files are needed, and were copied with any secret that is written in them",
    )


def _left_behind(project: Project, used: Collection[str]) -> tuple[str, ...]:
    """A folder stands for its files if it has many, and none of them was used."""
    names = [entry.name for entry in project.files.entries if entry.name not in used]
    counts = Counter(folder for name in names for folder in PurePosixPath(name).parents)
    entered = {folder for name in used for folder in PurePosixPath(name).parents}

    def shortened(name: str) -> str:
        folders = (each for each in reversed(PurePosixPath(name).parents) if each not in entered)
        whole = (each for each in folders if each.name != "..")
        return next((f"{f}/" for f in whole if counts[f] > _MOST_NAMED_IN_A_FOLDER), name)

    return tuple(sorted({os.fsencode(shortened(name)).decode(errors="replace") for name in names}))
