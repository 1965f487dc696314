"""Listing a user's folder through its symbolic links, so that every entry is accounted for."""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

LEADS_NOWHERE = "this link leads to nothing that can be read"
LOOPS = "this link leads back to a folder that holds it"


class FolderEntry(NamedTuple):
    """A file, or with no `content` something that is not read."""

    name: str
    """The path from the listed folder. A subfolder's ends in a slash."""
    content: Path | bytes | None = None
    is_link: bool = False
    problem: str = ""
    """Why it cannot be read. An entry that was skipped on purpose has none."""


def walk_folder(
    root: Path, is_skipped: Callable[[Path], bool], max_linked: int | None = None
) -> Iterator[FolderEntry]:
    """Yield every file at any depth, and every subfolder that is not entered.

    A link to a folder is followed, unless it leads back up or to `max_linked` files or more.
    """

    def walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[FolderEntry]:
        for path in folder.iterdir():
            is_readable = os.access(path, os.R_OK)
            name, is_folder = prefix + path.name, is_readable and path.is_dir()
            if is_skipped(path):
                yield FolderEntry(name + "/" * is_folder)
            elif not is_readable or (is_folder and not os.access(path, os.X_OK)):
                problem = LEADS_NOWHERE if path.is_symlink() else "you may not read it"
                yield FolderEntry(name, problem=problem)
            elif is_folder:
                yield from enter(path, f"{name}/", above)
            else:
                yield FolderEntry(name, path if path.is_file() else None, path.is_symlink())

    def enter(folder: Path, name: str, above: tuple[Path, ...]) -> Iterator[FolderEntry]:
        real = folder.resolve()
        inside = walk(folder, name, (*above, real))
        if any(each.is_relative_to(real) for each in above):
            yield FolderEntry(name, problem=LOOPS)
        elif max_linked is None or not folder.is_symlink():
            yield from inside
        elif len(linked := [*islice(inside, max_linked)]) < max_linked:
            yield from linked
        else:
            yield FolderEntry(name, problem=f"this link leads to {max_linked:,} files or more")

    return walk(root, "", (root.resolve(),))
