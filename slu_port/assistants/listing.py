"""Listing a folder or a zip, through its links, so that every entry is accounted for."""

import os
import posixpath
import re
import stat
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from slu_port.core.errors import CorpusError
from slu_port.core.written import is_ours, is_output_folder
from slu_port.formats.source import MAX_FILE_BYTES

MAX_FILES = 50_000

_TOOLS = re.compile(r"\.git|\._.*|__pycache__|__MACOSX|node_modules|site-packages")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_LEADS_NOWHERE = "this link leads to nothing that can be read"
_LOOPS = "this link leads back to a folder that holds it"


class Entry(NamedTuple):
    """A file, or with no `content` something that is not read. A folder's name ends in a slash."""

    name: str
    content: Path | bytes | None = None
    is_link: bool = False
    problem: str = ""
    """Why it cannot be read. There is none for what is plainly no part of any project."""


def list_entries(path: Path) -> list[Entry]:
    """All that is in a folder or a zip."""
    found = _walked(path, "", (path.resolve(),)) if path.is_dir() else _unzipped(path)
    if len(entries := [*islice(found, MAX_FILES + 1)]) > MAX_FILES:
        raise CorpusError(f"{path}: more than {MAX_FILES:,} files; name the project's own folder")
    return sorted(entries, key=lambda entry: entry.name)


def _is_passed_over(name: str) -> bool:
    """Below the top, a leading dot may be part of an intent's name."""
    return name.startswith(".") or _TOOLS.fullmatch(posixpath.basename(name)) is not None


def _walked(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[Entry]:
    """`above` are the real folders on the way here."""
    has_output = is_output_folder(folder)  # only the root, since any other is not entered
    for path in folder.iterdir():
        is_readable = os.access(path, os.R_OK)
        name, is_folder = prefix + path.name, is_readable and path.is_dir()
        if _is_passed_over(name) or (has_output and is_ours(path)):
            yield Entry(name + "/" * is_folder)
        elif not is_readable or (is_folder and not os.access(path, os.X_OK)):
            yield Entry(
                name, problem=_LEADS_NOWHERE if path.is_symlink() else "you may not read it"
            )
        elif is_folder:
            yield from _subfolder(path, f"{name}/", above)
        else:
            yield Entry(name, path if path.is_file() else None, path.is_symlink())


def _subfolder(path: Path, name: str, above: tuple[Path, ...]) -> Iterator[Entry]:
    real = path.resolve()
    inside = _walked(path, name, (*above, real))
    if any(folder.is_relative_to(real) for folder in above):
        yield Entry(name, problem=_LOOPS)
    elif is_output_folder(path) or any((path / mark).exists() for mark in _ENVIRONMENT_MARKS):
        yield Entry(name)
    elif not path.is_symlink():
        yield from inside
    elif len(linked := [*islice(inside, MAX_FILES)]) < MAX_FILES:
        yield from linked
    else:
        yield Entry(name, problem=f"this link leads to {MAX_FILES:,} files or more")


def _unzipped(path: Path) -> Iterator[Entry]:
    try:
        with zipfile.ZipFile(path) as archive:
            members, passed_over = _members(archive, path)
            if sum(member.file_size for member in members.values()) > MAX_FILE_BYTES:
                raise CorpusError(
                    f"{path}: unpacks to more than {MAX_FILE_BYTES // 1_000_000} MB; "
                    "unpack it, and name the folder"
                )
            files, links = dict[str, bytes](), dict[str, bytes]()
            for name, member in members.items():
                with archive.open(member) as stream:
                    kind = links if stat.S_ISLNK(member.external_attr >> 16) else files
                    kind[name] = stream.read(member.file_size)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise CorpusError(f"{path}: cannot unpack it ({error}); export it again") from None
    yield from map(Entry, passed_over)
    yield from (Entry(name, content) for name, content in files.items())
    for name, target in links.items():
        yield from _linked_in_zip(name, os.fsdecode(target), files)


def _members(archive: zipfile.ZipFile, path: Path) -> tuple[dict[str, zipfile.ZipInfo], set[str]]:
    """The files by name, and what is passed over. Windows tools may write backslashes."""
    members, passed_over, folders = {}, set(), set()
    for member in archive.infolist():
        name = PurePosixPath(written := member.filename.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts or re.match(r"\w:", str(name)):
            raise CorpusError(f"{path}: {name} lies outside the zip; export it again")
        above = [str(folder) for folder in reversed(name.parents[:-1])]
        folders.update(above)
        if folder := next(filter(_is_passed_over, above), None):
            passed_over.add(f"{folder}/")
        elif name.parts and not written.endswith("/"):
            members[str(name)] = member
    names = members.keys() - folders
    passed_over.update(filter(_is_passed_over, names))
    return {name: members[name] for name in names - passed_over}, passed_over


def _linked_in_zip(name: str, target: str, files: dict[str, bytes]) -> list[Entry]:
    real = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
    if real == "." or name.startswith(f"{real}/"):
        return [Entry(name, problem=_LOOPS)]
    found = [
        Entry(name + each.removeprefix(real), content, is_link=each == real)
        for each, content in files.items()
        if f"{each}/".startswith(f"{real}/")
    ]
    return found or [Entry(name, problem=f"{_LEADS_NOWHERE} in the zip")]
