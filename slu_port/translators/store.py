"""Translations on disk: one SQLite file, which threads and processes may share."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock

from slu_port.core.cache import cache_folder
from slu_port.core.errors import OutputError
from slu_port.core.files import writing
from slu_port.translators.protocol import Marked

FORMAT_VERSION = 1
FILE_NAME = "translations.sqlite3"
_BUSY_SECONDS = 120
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS translations (
        translator TEXT, source TEXT, target TEXT NOT NULL, PRIMARY KEY (translator, source)
    ) WITHOUT ROWID;
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
# One row, since sqlite3 gives up Python's lock for each, which is slow among threads.
_SELECT = """
    SELECT json_group_object(source, target) FROM translations
    WHERE translator = ? AND source IN (SELECT value FROM json_each(?))
"""
_decode = msgspec.json.Decoder(Marked).decode


def look_up(translator: str, sentences: Collection[Marked]) -> dict[Marked, Marked]:
    """The stored translations of those sentences that have one."""
    by_key = {_encode(sentence): sentence for sentence in sentences}
    with _database() as database:
        (found,) = database.execute(_SELECT, (translator, _encode(list(by_key)))).fetchone()
        rows = msgspec.json.decode(found, type=dict[str, str])
        return {by_key[source]: _decode(target) for source, target in rows.items()}


def keep(translator: str, translations: Mapping[Marked, Marked]) -> None:
    """Store all of these translations or, on a failure, none."""
    rows = [(translator, _encode(s), _encode(t)) for s, t in translations.items()]
    with _database() as database:
        database.executemany("INSERT OR IGNORE INTO translations VALUES (?, ?, ?)", rows)


@contextmanager
def turn_to_translate(translator: str) -> Iterator[None]:
    """One thread of one process at a time. The system frees the lock of one that is killed."""
    lock = FileLock(cache_folder() / "locks" / translator)
    with writing(lock.lock_file):
        lock.acquire(poll_interval=0.02)
    try:
        yield
    finally:
        lock.release()


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_folder() / FILE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as database, database:
            _prepare(database, path)
            yield database
    except sqlite3.OperationalError as error:
        raise OutputError(
            f"{path}: cannot use the translation cache: {error}; "
            "free space, or set SLU_PORT_CACHE to another folder"
        ) from None
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise OutputError(
            f"{path}: the translation cache is damaged ({error}); delete it to translate afresh"
        ) from None


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version == 0:
        database.executescript(_SCHEMA)
    elif version > FORMAT_VERSION:
        raise OutputError(
            f"{path}: format version {version} is newer than this release's {FORMAT_VERSION}; "
            "upgrade slu_port, or set SLU_PORT_CACHE to another folder"
        )
