"""Saved folders: plain files beside a JSON manifest with their checksums. Never pickle."""

import hashlib
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from slu_port.core.errors import ModelError
from slu_port.core.files import StrPath, scratch_beside, write_file, writing
from slu_port.core.written import MANIFEST_NAME, check_replaceable

FORMAT_VERSION = 3
"""Older folders record fewer of their rules and constants, and get the defaults for the rest."""
_REMEDY = "restore the folder or train again"

Files = Mapping[str, bytes]
Settings = TypeVar("Settings", bound=msgspec.Struct)


class Manifest(msgspec.Struct, frozen=True):
    """What a saved folder is, and the SHA-256 of each of its files."""

    format_version: int
    kind: str
    language: str
    settings: dict[str, Any]
    checksums: dict[str, str]
    seal: str = ""
    """The checksum of the fields above, so that an edited setting is noticed too."""

    def sealed(self) -> "Manifest":
        """A copy whose seal fits its fields."""
        content = (self.format_version, self.kind, self.language, self.settings, self.checksums)
        seal = _checksum(msgspec.json.encode(content, order="sorted"))
        return msgspec.structs.replace(self, seal=seal)

    def file(self) -> bytes:
        """The content of its file, sealed."""
        return msgspec.json.format(msgspec.json.encode(self.sealed()))


class _Versioned(msgspec.Struct):
    format_version: int


class Saved(NamedTuple):
    """A saved folder in memory. `files` are named by relative POSIX paths."""

    kind: str
    language: str
    settings: dict[str, Any]
    files: Files


def nested(prefix: str, files: Files) -> dict[str, bytes]:
    """A part's files, moved into the subfolder `prefix`."""
    return {f"{prefix}/{name}": content for name, content in files.items()}


def unnested(prefix: str, files: Files) -> dict[str, bytes]:
    """The files of the subfolder `prefix`; the inverse of `nested`."""
    start = f"{prefix}/"
    return {name[len(start) :]: data for name, data in files.items() if name.startswith(start)}


def save_folder(folder: StrPath, saved: Saved) -> None:
    """Write the whole folder beside its place, then swap it in."""
    check_replaceable(folder)
    checksums = {name: _checksum(content) for name, content in sorted(saved.files.items())}
    settings = msgspec.json.decode(msgspec.json.encode(saved.settings))
    manifest = Manifest(FORMAT_VERSION, saved.kind, saved.language, settings, checksums)
    files = {**saved.files, MANIFEST_NAME: manifest.file()}
    target = Path(folder).resolve()
    new, old = scratch_beside(target), scratch_beside(target)
    with writing(folder):
        try:
            for name, content in files.items():
                write_file(new / name, content)
            if target.exists():
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            shutil.rmtree(new, ignore_errors=True)
            shutil.rmtree(old, ignore_errors=True)


def add_files(folder: StrPath, files: Files) -> None:
    """Put more files in a saved folder, and seal it again. No model reads files it did not save."""
    root = Path(folder)
    manifest = _read_manifest(root)
    for name, content in files.items():
        write_file(root / name, content)
    checksums = manifest.checksums | {name: _checksum(content) for name, content in files.items()}
    write_file(root / MANIFEST_NAME, msgspec.structs.replace(manifest, checksums=checksums).file())


def saved_kind(folder: StrPath) -> str:
    """What a saved folder holds, without reading its files."""
    return _read_manifest(Path(folder)).kind


def open_folder(folder: StrPath, kinds: Collection[str]) -> Saved:
    """Read and verify everything first, because native libraries crash on damaged models."""
    root = Path(folder)
    manifest = _read_manifest(root)
    if manifest != manifest.sealed():
        raise ModelError(f"{root / MANIFEST_NAME}: changed since it was saved; {_REMEDY}")
    if manifest.kind not in kinds:
        raise ModelError(
            f"{folder}: this is a saved {manifest.kind}, and a {' or '.join(kinds)} is needed; "
            "name another folder"
        )
    files = {name: _read_verified(root, name, sha) for name, sha in manifest.checksums.items()}
    return Saved(manifest.kind, manifest.language, manifest.settings, files)


def read_recorded(kind: type[Settings], fields: Mapping[str, Any]) -> Settings:
    """Read saved settings. One that this release no longer has, or allows, gets its default."""
    valid = {}
    for name, value in fields.items():
        with suppress(msgspec.ValidationError):
            valid[name] = getattr(msgspec.convert({name: value}, kind), name)
    return kind(**valid)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_manifest(root: Path) -> Manifest:
    path = root / MANIFEST_NAME
    if not path.is_file():
        inner = root / "model"
        remedy = f"try {inner}" if (inner / MANIFEST_NAME).is_file() else "name a model's folder"
        raise ModelError(f"{root}: no {MANIFEST_NAME}, so this is not a saved model; {remedy}")
    try:
        content = path.read_bytes()
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise ModelError(
                f"{path}: format version {version} is newer than this release's "
                f"{FORMAT_VERSION}; upgrade slu_port"
            )
        return msgspec.json.decode(content, type=Manifest)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise ModelError(f"{path}: damaged ({error}); {_REMEDY}") from None


def _read_verified(root: Path, name: str, checksum: str) -> bytes:
    path = root / name
    if Path(name).is_absolute() or ".." in Path(name).parts or not path.is_file():
        raise ModelError(f"{path}: missing from the saved folder; {_REMEDY}")
    content = path.read_bytes()
    if _checksum(content) != checksum:
        raise ModelError(f"{path}: damaged, its checksum differs; {_REMEDY}")
    return content
