"""The files in a project's folder or zip, or its one file."""

import json
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from slu_port.assistants.listing import Entry, list_entries
from slu_port.core.errors import CorpusError
from slu_port.core.files import decode_text, read_bytes
from slu_port.formats.source import MAX_FILE_BYTES, check_size
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES


@dataclass
class ProjectFiles:
    """Files by their path inside the project. Those on disk are read only when asked for."""

    root: Path
    entries: Sequence[Entry]
    shows_hidden: bool = False
    last_read: str = ""
    parsed: set[str] = field(default_factory=set)
    """The JSON files that were asked for so far."""

    @classmethod
    def of(cls, path: Path) -> "ProjectFiles":
        """A folder's or a zip's files, or one file."""
        if not path.is_dir() and path.suffix.lower() != ".zip":
            return cls(path.parent, [Entry(path.name, path)], shows_hidden=True)
        return cls(path, list_entries(path))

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
        """The names that are links to files, and so say nothing of what is in them."""
        return {entry.name for entry in self.entries if entry.is_link}

    def named(self, pattern: str) -> list[re.Match[str]]:
        """The paths that a regular expression matches in full."""
        return [match for name in self.contents if (match := re.fullmatch(pattern, name))]

    def under(self, folder: str) -> "ProjectFiles":
        """The files of a subfolder, whose name is empty or ends in a slash. No other is read."""
        entries = [
            entry._replace(name=entry.name.removeprefix(folder))
            if entry.name.startswith(folder)
            else Entry(posixpath.join("../" * folder.count("/"), entry.name))
            for entry in self.entries
        ]
        return ProjectFiles(self.root / folder, entries)

    def identity(self, name: str) -> Path | int:
        """What is equal for two names of one file."""
        content = self.contents[name]
        return content.resolve() if isinstance(content, Path) else id(content)

    def place(self, name: str) -> str:
        """A file's path, for messages."""
        return str(self.root / name)

    def size(self, name: str) -> int:
        """A file's size in bytes."""
        content = self.contents[name]
        return content.stat().st_size if isinstance(content, Path) else len(content)

    def data(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """A file as it is."""
        self.last_read, content = name, self.contents[name]
        check_size(self.size(name), self.place(name), limit)
        return read_bytes(content) if isinstance(content, Path) else content

    def skimmed(self, name: str) -> str:
        """The ASCII of a file in any encoding, which is enough to tell what kind it is."""
        content = self.contents[name]
        if isinstance(content, Path):
            with content.open("rb") as file:
                content = file.read(MAX_YAML_BYTES)
        return content.replace(b"\0", b"").decode("ascii", "ignore")

    def text(self, name: str, limit: int = MAX_FILE_BYTES) -> str:
        """A file's text, with plain line feeds."""
        return decode_text(self.data(name, limit), self.place(name))

    def json(self, name: str, missing: Any = None) -> Any:
        """A JSON file's value, free to be changed."""
        if name not in self.contents:
            return missing
        self.parsed.add(name)
        try:
            return msgspec.json.decode(self.text(name))
        except (msgspec.DecodeError, RecursionError) as error:
            raise CorpusError(f"{self.place(name)}: {error}; export the project again") from None

    def json_like(self, name: str, value: Any) -> bytes:
        """A value as JSON, indented as this file is."""
        indent = re.match(r"\s*[\[{] *\n([ \t]+)", self.text(name))
        text = json.dumps(value, ensure_ascii=False, indent=indent[1] if indent else 2)
        return self.text_like(name, text + "\n")

    def text_like(self, name: str, text: str) -> bytes:
        """Text as UTF-8, with this file's line endings."""
        return (text.replace("\n", "\r\n") if b"\r\n" in self.data(name) else text).encode()
