"""Work that is kept between runs, in namespaces that never evict each other's entries."""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import platformdirs

from slu_port.core.errors import OutputError, SettingsError
from slu_port.core.files import writing

GB = 10**9
_BUSY_SECONDS = 120
_LOCKS = "locks"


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


@contextmanager
def database(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction in an SQLite file, which threads and processes may share."""
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as connection, connection:
            yield connection
    except sqlite3.OperationalError as error:
        raise OutputError(
            f"{path}: cannot use the cache: {error}; "
            "free space, or set SLU_PORT_CACHE to another folder"
        ) from None
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise OutputError(
            f"{path}: the cache is damaged ({error}); delete this file to start afresh"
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
        """The values of those keys that have one."""
        query = "SELECT key, value FROM entries WHERE key IN (SELECT value FROM json_each(?))"
        with self._values() as values:
            return dict(values.execute(query, (msgspec.json.encode(list(keys)).decode(),)))

    def put(self, entries: Mapping[str, bytes]) -> None:
        """Keep all of these values or, on a failure, none."""
        with self._values() as values:
            values.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries.items())
            if self.max_bytes is not None and _bytes_in_use(values) > self.max_bytes:
                oldest = "SELECT min(rowid) + (max(rowid) - min(rowid)) / 4 FROM entries"
                values.execute(f"DELETE FROM entries WHERE rowid <= ({oldest})")

    def value(self, key: str, make: Callable[[], bytes]) -> bytes:
        """The value of this key, made now if there is none."""
        if (found := self.get([key]).get(key)) is None:
            self.put({key: (found := make())})
        return found

    def folder(self, key: str, fill: Callable[[Path], object]) -> Path:
        """The folder of this key. If there is none, `fill` is given an empty one to write in.

        A process that is filling it now is awaited, and a killed one leaves no half of it.
        """
        folder = self.path / key
        with turn(f"{self.name}-{key}"):
            if not folder.is_dir():
                unfinished = folder.with_name(f".{key}")
                shutil.rmtree(unfinished, ignore_errors=True)
                try:
                    with writing(unfinished):
                        unfinished.mkdir(parents=True)
                    fill(unfinished)
                    unfinished.rename(folder)
                finally:
                    shutil.rmtree(unfinished, ignore_errors=True)
                self._evict_folders()
            with suppress(OSError):
                os.utime(folder)
        return folder

    def forget(self, key: str) -> None:
        """Remove a folder that turned out to be damaged."""
        shutil.rmtree(self.path / key, ignore_errors=True)

    def size(self) -> int:
        """Bytes on disk."""
        return _size(self.path)

    def clear(self) -> None:
        """Remove every entry."""
        with writing(self.path), suppress(FileNotFoundError):
            shutil.rmtree(self.path) if self.path.is_dir() else self.path.unlink()

    @contextmanager
    def _values(self) -> Iterator[sqlite3.Connection]:
        self.path.mkdir(exist_ok=True)
        with database(self.path / "values.sqlite3") as values:
            values.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT UNIQUE, value BLOB)")
            yield values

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


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def _bytes_in_use(values: sqlite3.Connection) -> int:
    pages, free, size = (
        values.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size
