"""The files in a project's folder or zip, or its one file: listing them, and reading them."""

import json
import os
import posixpath
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import decode_text, read_bytes
from slu_port.core.folders import LEADS_NOWHERE, LOOPS, FolderEntry, walk_folder
from slu_port.core.written import is_ours, is_output_folder
from slu_port.formats.source import MAX_FILE_BYTES, check_size
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES

MAX_FILES = 50_000

_TOOLS = re.compile(r"\.git|\._.*|__pycache__|__MACOSX|node_modules|site-packages")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class PlacedText(str):
    """A text from a project that knows its `place`: its file, `#`, and the path within the file."""

    __slots__ = ("place",)
    place: str

    @classmethod
    def at(cls, place: str, text: str) -> "PlacedText":
        """This text, at this place."""
        placed = cls(text)
        placed.place = place
        return placed


@dataclass
class ProjectFiles:
    """Files by their path inside the project. Those on disk are read only when asked for."""

    root: Path
    entries: Sequence[FolderEntry]
    shows_hidden: bool = False
    is_one_file: bool = False
    last_read: str = ""
    """The file to name if the data turns out to have the wrong shape."""
    parsed: set[str] = field(default_factory=set)
    """The JSON files that were asked for so far."""

    @classmethod
    def of(cls, path: Path) -> "ProjectFiles":
        """List a folder or a zip, or take one file. A zip of one folder is that folder."""
        if not path.is_dir() and path.suffix.lower() != ".zip":
            entry = FolderEntry(path.name, path)
            return cls(path.parent, [entry], shows_hidden=True, is_one_file=True)
        found = _list_folder(path) if path.is_dir() else _list_zip(path)
        if len(entries := [*islice(found, MAX_FILES + 1)]) > MAX_FILES:
            raise CorpusError(
                f"{path}: more than {MAX_FILES:,} files; name the project's own folder"
            )
        files = cls(path, sorted(entries, key=lambda entry: entry.name))
        tops = {name.partition("/")[0] for name in files.contents}
        if len(tops) == 1 and not path.is_dir() and not tops & {*files.contents, "data"}:
            return files.under(f"{tops.pop()}/")
        return files

    @cached_property
    def contents(self) -> Mapping[str, Path | bytes]:
        """The files that can be read."""
        return {
            name: content
            for name, content, *_ in self.entries
            if content is not None and (self.shows_hidden or "/." not in f"/{name}")
        }

    @cached_property
    def links(self) -> Collection[str]:
        """The paths that are links to files. Such a name says nothing of what the file holds."""
        return {entry.name for entry in self.entries if entry.is_link}

    def find_matches(self, pattern: str) -> list[re.Match[str]]:
        """The match of each path that a regular expression matches in full."""
        return list(filter(None, map(re.compile(pattern).fullmatch, self.contents)))

    def find_names(self, pattern: str, holding: str = "") -> list[str]:
        """The paths that match `pattern` in full, and in whose file `holding` is found."""
        names = (match[0] for match in self.find_matches(pattern))
        return [name for name in names if not holding or re.search(holding, self.skim(name))]

    def under(self, folder: str) -> "ProjectFiles":
        """The files of a subfolder, whose name is empty or ends in a slash. No other is read."""
        entries = [
            entry._replace(name=entry.name.removeprefix(folder))
            if entry.name.startswith(folder)
            else FolderEntry(posixpath.join("../" * folder.count("/"), entry.name))
            for entry in self.entries
        ]
        return ProjectFiles(self.root / folder, entries)

    def identify(self, name: str) -> Path | int:
        """A value that is equal for two paths that lead to one file."""
        content = self.contents[name]
        return content.resolve() if isinstance(content, Path) else id(content)

    def place(self, name: str) -> str:
        """A file's path, for messages."""
        return str(self.root / name)

    def size(self, name: str) -> int:
        """A file's size in bytes."""
        content = self.contents[name]
        return content.stat().st_size if isinstance(content, Path) else len(content)

    def check_size(self, name: str, limit: int = MAX_FILE_BYTES) -> None:
        """Refuse a file that is too large to read."""
        check_size(self.size(name), self.place(name), limit)

    def read_bytes(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """A file's bytes."""
        self.last_read, content = name, self.contents[name]
        self.check_size(name, limit)
        return read_bytes(content) if isinstance(content, Path) else content

    def skim(self, name: str) -> str:
        """Read only the ASCII of a file in any encoding, which is enough to tell its kind."""
        content = self.contents[name]
        if isinstance(content, Path):
            with content.open("rb") as file:
                content = file.read(MAX_YAML_BYTES)
        return content.translate(None, b"\0\r").decode("ascii", "ignore")

    def read_text(self, name: str, limit: int = MAX_FILE_BYTES) -> str:
        """A file's text, with plain line feeds."""
        return decode_text(self.read_bytes(name, limit), self.place(name))

    def read_json(self, name: str, missing: Any = None) -> Any:
        """Parse a JSON file anew, so that the caller may change the result."""
        if name not in self.contents:
            return missing
        self.parsed.add(name)
        try:
            return msgspec.json.decode(self.read_text(name))
        except (msgspec.DecodeError, RecursionError) as error:
            raise CorpusError(f"{self.place(name)}: {error}; export the project again") from None

    def read_placed_json(self, name: str, missing: Any = None) -> Any:
        """Like `read_json`, with a `PlacedText` for every string."""
        return _add_places(self.read_json(name, missing), f"{name}#")

    def encode_json_like(
        self, name: str, value: Any, default: Callable[[Any], Any] | None = None
    ) -> bytes:
        """A value as JSON, indented as this file is. `default` is that of `json.dumps`."""
        found = re.match(r"\s*[\[{] *\n([ \t]+)", self.read_text(name))
        indent = found[1] if found else 2
        text = json.dumps(value, ensure_ascii=False, indent=indent, default=default)
        return self.encode_text_like(name, text + "\n")

    def encode_text_like(self, name: str, text: str) -> bytes:
        """Text as UTF-8, with this file's line endings."""
        return (text.replace("\n", "\r\n") if b"\r\n" in self.read_bytes(name) else text).encode()


def _add_places(value: Any, place: str) -> Any:
    if isinstance(value, dict):
        return {key: _add_places(item, f"{place}/{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [_add_places(item, f"{place}/{number}") for number, item in enumerate(value)]
    return PlacedText.at(place, value) if isinstance(value, str) else value


def _is_passed_over(name: str) -> bool:
    """Whether a path is hidden or a tool's. Below the top, a dot may start an intent's name."""
    return name.startswith(".") or _TOOLS.fullmatch(posixpath.basename(name)) is not None


def _list_folder(root: Path) -> Iterator[FolderEntry]:
    """List a folder, but for tools' files, virtual environments and our own earlier output."""
    has_output = is_output_folder(root)

    def is_skipped(path: Path) -> bool:
        if path.parent == root and (_is_passed_over(path.name) or (has_output and is_ours(path))):
            return True
        if _TOOLS.fullmatch(path.name):
            return True
        return (os.access(path, os.R_OK | os.X_OK) and path.is_dir()) and (
            is_output_folder(path) or any((path / mark).exists() for mark in _ENVIRONMENT_MARKS)
        )

    return walk_folder(root, is_skipped, MAX_FILES)


def _list_zip(path: Path) -> Iterator[FolderEntry]:
    try:
        with zipfile.ZipFile(path) as archive:
            members, passed_over = _list_members(archive, path)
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
    yield from map(FolderEntry, passed_over)
    yield from (FolderEntry(name, content) for name, content in files.items())
    for name, target in links.items():
        yield from _follow_zipped_link(name, os.fsdecode(target), files)


def _list_members(
    archive: zipfile.ZipFile, path: Path
) -> tuple[dict[str, zipfile.ZipInfo], set[str]]:
    """A zip's files by name, and the names that are passed over. Windows may write backslashes."""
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


def _follow_zipped_link(name: str, target: str, files: dict[str, bytes]) -> list[FolderEntry]:
    real = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
    if real == "." or name.startswith(f"{real}/"):
        return [FolderEntry(name, problem=LOOPS)]
    found = [
        FolderEntry(name + each.removeprefix(real), content, is_link=each == real)
        for each, content in files.items()
        if f"{each}/".startswith(f"{real}/")
    ]
    return found or [FolderEntry(name, problem=f"{LEADS_NOWHERE} in the zip")]
