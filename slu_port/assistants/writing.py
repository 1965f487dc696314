"""Writing a project in the new language, and telling its owner what is left to do."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from slu_port.assistants.project import Project
from slu_port.assistants.template import Filling, Translation
from slu_port.core.files import writing
from slu_port.formats.values import merge_lists

_MOST_NAMED_IN_A_FOLDER = 10

_WORDS = r"pass(w(or)?d|phrase)?|pwd|secret|(?<!oov_)token|(api|access|private).?key|authorization"
_ASSIGNED = rf"""(?i)({_WORDS})(_key)?["'\]]*[ \t]*[:=][ \t]*"""
_SECRET_IN_CODE = re.compile(_ASSIGNED + r"""["'][^\s"'$<{]""")
_SECRET_IN_SETTINGS = re.compile(_ASSIGNED + r"""["']?(?!null|true|false)[^\s"'$<{\[]""")
_SECRET_IN_ADDRESS = re.compile(r"://[^\s/:@]*:[^\s/@${]+@")


class WrittenProject(NamedTuple):
    """How many examples the new project has, its owner's tasks, and the files not copied."""

    examples: int
    to_do: tuple[str, ...]
    left_behind: tuple[str, ...]


def write_project_files(
    project: Project, translation: Translation, folder: Path, gaps: Mapping[str, Iterable[str]]
) -> WrittenProject:
    """Write `project/` in the folder. `gaps` holds further advice, with the things it is about."""
    template, filling = project.template, Filling(translation)
    copied = (name for name in project.files_to_copy() if name not in template.dropped)
    files = {name: project.files.data(name) for name in copied}
    for name, blank in template.files.items():
        if (data := blank.fill(filling)) is not None:
            files[name] = data
    files = dict(sorted(files.items()))
    _save(files, folder, with_zip=project.is_imported_as_zip)
    advice = [*template.advice, *filling.advice, *gaps.items(), *_warn_of_secrets(project, files)]
    return WrittenProject(
        len(filling.written),
        tuple(f"{task}: {', '.join(things)}" for task, things in merge_lists(advice).items()),
        _list_left_behind(project, {*files, *template.dropped, *project.corpus_files}),
    )


def _save(files: Mapping[str, bytes], folder: Path, *, with_zip: bool) -> None:
    for name, data in files.items():
        with writing(path := folder / "project" / name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    if with_zip:
        with writing(path := folder / "project.zip"), zipfile.ZipFile(path, "w") as archive:
            for name, data in files.items():  # with no dates, equal ports give equal zips
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def _warn_of_secrets(
    project: Project, files: Mapping[str, bytes]
) -> Iterator[tuple[str, list[str]]]:
    seen = [name for name, data in files.items() if _seems_secret(name, data)]
    yield "These files are needed, and seem to hold a secret, so keep them private", seen
    opaque = [name for name in project.opaque_files() if files[name] and name not in seen]
    yield "These files are needed, and were copied with any secret that is written in them", opaque


def _seems_secret(name: str, data: bytes) -> bool:
    """Whether a password or a key seems to be written out in a file.

    This goes by looks and can miss one, so it never decides which files are copied.
    """
    text = data.decode(errors="ignore")
    assigned = _SECRET_IN_CODE if name.endswith(".py") else _SECRET_IN_SETTINGS
    return bool(_SECRET_IN_ADDRESS.search(text) or assigned.search(text))


def _list_left_behind(project: Project, used: Collection[str]) -> tuple[str, ...]:
    """Name the files that were not used. A folder with many, and none used, is named instead."""
    names = [entry.name for entry in project.files.entries if entry.name not in used]
    counts = Counter(folder for name in names for folder in PurePosixPath(name).parents)
    entered = {folder for name in used for folder in PurePosixPath(name).parents}

    def shorten(name: str) -> str:
        folders = (each for each in reversed(PurePosixPath(name).parents) if each not in entered)
        whole = (each for each in folders if each.name != "..")
        return next((f"{f}/" for f in whole if counts[f] > _MOST_NAMED_IN_A_FOLDER), name)

    return tuple(sorted({os.fsencode(shorten(name)).decode(errors="replace") for name in names}))
