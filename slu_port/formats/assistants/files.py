"""The files of a project, from a folder, a zip or one file, without what is no part of it."""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import decode_text, read_bytes
from slu_port.core.written import is_ours, is_output_folder
from slu_port.formats.source import MAX_FILE_BYTES, check_size

MAX_FILES = 50_000

_TOOLS = {"__pycache__", "__MACOSX", "node_modules", "site-packages"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_LINKABLE = re.compile(r"data|domain|.*\.(ya?ml|md)")
_PRODUCT = re.compile(
    r"\.(gz|tgz|pkl|pickle|joblib|pt|h5|onnx|safetensors|bin|pyc|log|db(-\w+)?|sqlite3?)$"
)
# Only at the top, or by suffix: an agent may well have an intent that is named "credentials".
_SECRET = re.compile(
    r"^([^/]*(credentials|secret|service.?account)[^/]*|secrets?/.*)$|\.(env|pem|key|p12|pfx|jks)$"
    r"|(^|/)(id_(rsa|ecdsa|ed25519)|credentials[^/]*\.ya?ml)$",
    re.IGNORECASE,
)


@dataclass
class ProjectFiles:
    """Files by their path inside the project. Those on disk are read only when asked for."""

    root: Path
    contents: Mapping[str, Path | bytes]
    secrets: list[str] = field(default_factory=list)
    """Files that were passed over, unread, for their names."""
    last_read: str = ""

    @classmethod
    def of(cls, path: Path) -> "ProjectFiles":
        """A folder's or a zip's files, or one file."""
        if not path.is_dir() and path.suffix.lower() != ".zip":
            return cls(path.parent, {path.name: path})
        found = dict[str, Path | bytes](_walked(path) if path.is_dir() else _unzipped(path))
        kept = {name: found[name] for name in sorted(found) if not _PRODUCT.search(name)}
        return cls(path, kept).under("")

    def named(self, pattern: str) -> list[re.Match[str]]:
        """The paths that a regular expression matches in full."""
        return [match for name in self.contents if (match := re.fullmatch(pattern, name))]

    def under(self, folder: str) -> "ProjectFiles":
        """The files of a subfolder but for its secrets. Its name is empty or ends in a slash."""
        inside = {n[len(folder) :]: c for n, c in self.contents.items() if n.startswith(folder)}
        secrets = [*self.secrets, *filter(_SECRET.search, inside)]
        kept = {name: content for name, content in inside.items() if name not in secrets}
        return ProjectFiles(self.root / folder, kept, secrets)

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
        is_readable = self.size(name) <= MAX_FILE_BYTES
        return self.data(name).replace(b"\0", b"").decode("ascii", "ignore") if is_readable else ""

    def text(self, name: str, limit: int = MAX_FILE_BYTES) -> str:
        """A file's text, with plain line feeds."""
        return decode_text(self.data(name, limit), self.place(name))

    def json(self, name: str, missing: Any = None) -> Any:
        """A JSON file's value, free to be changed."""
        if name not in self.contents:
            return missing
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


def _is_passed_over(name: str) -> bool:
    return name.startswith(".") or name in _TOOLS


def _walked(root: Path) -> Iterator[tuple[str, Path]]:
    """A link may lead anywhere, so only those that stand for training data are followed."""
    seen, count = {root.resolve()}, 0
    for folder, subfolders, names in os.walk(root, followlinks=True):
        paths = [
            path
            for path in (Path(folder, name) for name in (*subfolders, *names))
            if not _is_passed_over(path.name)
            and (not path.is_symlink() or _LINKABLE.fullmatch(path.name))
        ]
        if is_output_folder(Path(folder)):  # the root, since any other is not entered
            paths = [path for path in paths if not is_ours(path)]
        subfolders[:] = [
            p.name for p in paths if p.is_dir() and p.resolve() not in seen and not _is_foreign(p)
        ]
        seen.update(Path(folder, name).resolve() for name in subfolders)
        _check_count(count := count + len(paths), root)
        yield from ((p.relative_to(root).as_posix(), p) for p in paths if p.is_file())


def _is_foreign(folder: Path) -> bool:
    return not os.access(folder, os.X_OK) or (
        is_output_folder(folder) or any((folder / mark).exists() for mark in _ENVIRONMENT_MARKS)
    )


def _unzipped(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_count(len(members), path)
            if sum(member.file_size for member in members) > MAX_FILE_BYTES:
                raise CorpusError(
                    f"{path}: unpacks to more than {MAX_FILE_BYTES // 1_000_000} MB; "
                    "unpack it, and name the folder"
                )
            for member in members:
                name = PurePosixPath(member.filename.replace("\\", "/"))
                if name.is_absolute() or ".." in name.parts or re.match(r"\w:", str(name)):
                    raise CorpusError(f"{path}: {name} lies outside the zip; export it again")
                if name.parts and not any(map(_is_passed_over, name.parts)):
                    with archive.open(member) as stream:
                        yield str(name), stream.read(member.file_size)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise CorpusError(f"{path}: cannot unpack it ({error}); export it again") from None


def _check_count(count: int, path: Path) -> None:
    if count > MAX_FILES:
        raise CorpusError(f"{path}: more than {MAX_FILES:,} files; name the project's own folder")
