"""Work that is kept between runs, in namespaces that never evict each other's entries.

Every entry has a checksum. One that does not fit it counts as absent, and so is made again.
"""

import hashlib
import os
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from slu_port.core.errors import OutputError, SettingsError
from slu_port.core.files import writing

Result = TypeVar("Result")

GB = 10**9
_BUSY_SECONDS = 120
_LOCKS = "locks"
_FOLDER_CHECKSUM = ".checksum"
_CHECKSUM_BYTES = 4
_BLOCK_BYTES = 1 << 20
# These tell of the disk or of other processes. Any other failure tells of the file's content.
_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


class DamagedDatabaseError(OutputError):
    """An SQLite file cannot be read as what was written to it."""


def cache_folder() -> Path:
    """`$SLU_PORT_CACHE`, or the user's own cache folder. Only its owner can read a new one."""
    folder = Path(os.environ.get("SLU_PORT_CACHE") or platformdirs.user_cache_dir("slu_port"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def fingerprint(*values: object) -> str:
    """A key that changes whenever any of the values does."""
    return hashlib.sha256(msgspec.msgpack.encode(values, order="deterministic")).hexdigest()


@cache
def code_fingerprint() -> str:
    """Changes with any of our source, so that an upgrade never meets the old code's results."""
    package = Path(__file__).parent.parent
    return fingerprint([path.read_bytes() for path in sorted(package.rglob("*.py"))])


@contextmanager
def turn(key: str) -> Iterator[None]:
    """One thread of one process at a time. The system frees the lock of one that is killed."""
    from filelock import FileLock

    lock = FileLock(cache_folder() / _LOCKS / key)
    with writing(lock.lock_file):
        lock.acquire(poll_interval=0.02)
    try:
        yield
    finally:
        lock.release()


def checksum(*parts: bytes) -> int:
    """A CRC-32. It notices damage, and is fast enough to check gigabytes whenever they are read."""
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total


@contextmanager
def database(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction in an SQLite file, which threads and processes may share."""
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as connection, connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            yield connection
    # SQLite's own message may quote the damaged bytes, and then cannot be decoded.
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
            raise OutputError(
                f"{path}: cannot use the cache: {error}; "
                "free space, or set SLU_PORT_CACHE to another folder"
            ) from None
        raise DamagedDatabaseError(
            f"{path}: the cache is damaged or read-only ({error}); restore this file, "
            "or move it away to start afresh"
        ) from None


@dataclass(frozen=True)
class Namespace:
    """Values or folders by key. Past `max_bytes`, the oldest go."""

    name: str
    holds: str
    max_bytes: int | None = None

    @property
    def path(self) -> Path:
        return cache_folder() / self.name

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The values of those keys that have a sound one."""
        wanted = {_row_key(key): key for key in keys}
        query = """
            SELECT key, ifnull(CAST(value AS BLOB), x'') FROM entries
            WHERE key IN (SELECT value FROM json_each(?))
        """
        listed = msgspec.json.encode(list(wanted)).decode()

        def select(values: sqlite3.Connection) -> dict[str, bytes]:
            return {
                key: value
                for row_key, stored in values.execute(query, (listed,))
                if (key := wanted.get(row_key)) is not None
                if stored[:_CHECKSUM_BYTES] == _seal(key, value := stored[_CHECKSUM_BYTES:])
            }

        return self._with_values(select)

    def put(self, entries: Mapping[str, bytes]) -> None:
        """Keep all of these values or, on a failure, none."""

        def insert(values: sqlite3.Connection) -> None:
            rows = ((_row_key(key), _seal(key, value) + value) for key, value in entries.items())
            values.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
            if self.max_bytes is not None and _bytes_in_use(values) > self.max_bytes:
                oldest = "SELECT min(rowid) + (max(rowid) - min(rowid)) / 4 FROM entries"
                values.execute(f"DELETE FROM entries WHERE rowid <= ({oldest})")

        self._with_values(insert)

    def value(self, key: str, make: Callable[[], bytes]) -> bytes:
        """The value of this key, made now if there is none."""
        if (found := self.get([key]).get(key)) is None:
            self.put({key: (found := make())})
        return found

    def folder(self, key: str, fill: Callable[[Path], object]) -> Path:
        """The folder of this key. Without a sound one, `fill` is given an empty one to write in.

        A process that is filling it now is awaited, and a killed one leaves no half of it.
        """
        folder = self.path / key
        with turn(f"{self.name}-{key}"):
            if not _is_sound(folder):
                unfinished = folder.with_name(f".{key}")
                shutil.rmtree(unfinished, ignore_errors=True)
                try:
                    with writing(unfinished):
                        unfinished.mkdir(parents=True)
                    fill(unfinished)
                    with writing(folder):
                        (unfinished / _FOLDER_CHECKSUM).write_bytes(_folder_checksum(unfinished))
                        _remove(folder)
                        unfinished.rename(folder)
                finally:
                    shutil.rmtree(unfinished, ignore_errors=True)
                self._evict_folders()
            with suppress(OSError):
                os.utime(folder)
        return folder

    def size(self) -> int:
        """Bytes on disk."""
        return _size(self.path)

    def clear(self) -> None:
        """Remove every entry."""
        with writing(self.path):
            _remove(self.path)

    def _with_values(self, use: Callable[[sqlite3.Connection], Result]) -> Result:
        """What `use` gives in one transaction. A damaged file gives way to an empty one."""
        path = self.path / "values.sqlite3"

        def attempt() -> Result:
            with writing(self.path):
                self.path.mkdir(exist_ok=True)
            with database(path) as values:
                values.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT UNIQUE, value BLOB)")
                return use(values)

        # SQLite's own locks do not outlast the file. A connection to a removed one would take
        # the journal of its successor for its own, so nobody has it open while it is replaced.
        with turn(self.name):
            with suppress(DamagedDatabaseError):
                return attempt()
            with writing(path):
                _remove(path)
            return attempt()

    def _evict_folders(self) -> None:
        if self.max_bytes is None:
            return
        with suppress(FileNotFoundError):  # another run may be evicting the same folders
            newest, *others = sorted(self.path.glob("[!.]*/"), key=os.path.getmtime, reverse=True)
            total = _size(newest)
            for folder in others:
                if (total := total + _size(folder)) > self.max_bytes:
                    shutil.rmtree(folder, ignore_errors=True)


TRANSLATIONS = Namespace("translations.sqlite3", "every translation, paid ones included")
PRETRAINED = Namespace("pretrained", "converted encoders, translators and recognizers")
STATES = Namespace("states", "the encoder's reading of each text", 6 * GB)
MODELS = Namespace("models", "trained models", 2 * GB)
SCORES = Namespace("scores", "the scores of subsets of translators", GB // 10)
SPEECH = Namespace("speech", "synthetic recordings and recognised text", 2 * GB)
NAMESPACES = {
    each.name.removesuffix(".sqlite3"): each
    for each in (TRANSLATIONS, PRETRAINED, STATES, MODELS, SCORES, SPEECH)
}


def clear_cache(names: Sequence[str] = ()) -> None:
    """Empty these namespaces or, with no names, all but the translations, which may be paid for."""
    if unknown := set(names) - NAMESPACES.keys():
        raise SettingsError(f"the cache has no {min(unknown)}; choose from {', '.join(NAMESPACES)}")
    for name in names or NAMESPACES.keys() - {"translations"}:
        NAMESPACES[name].clear()


def _row_key(key: str) -> str:
    """It names the value's layout, since other releases may share the file."""
    return f"crc32 {key}"


def _seal(key: str, value: bytes) -> bytes:
    return checksum(key.encode(), value).to_bytes(_CHECKSUM_BYTES)


def _is_sound(folder: Path) -> bool:
    try:
        return (folder / _FOLDER_CHECKSUM).read_bytes() == _folder_checksum(folder)
    except OSError:
        return False


def _folder_checksum(folder: Path) -> bytes:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != _FOLDER_CHECKSUM)
    return fingerprint({str(f.relative_to(folder)): _block_checksums(f) for f in files}).encode()


def _block_checksums(path: Path) -> list[int]:
    with path.open("rb") as file:
        return list(map(checksum, iter(lambda: file.read(_BLOCK_BYTES), b"")))


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def _bytes_in_use(values: sqlite3.Connection) -> int:
    pages, free, size = (
        values.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size
