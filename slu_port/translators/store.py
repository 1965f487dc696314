"""Translations on disk: one SQLite file, which threads and processes may share.

Translations may have been paid for. So a damaged file is never replaced, and a damaged row is
replaced only after a warning.
"""

import logging
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain

import msgspec

from slu_port.core.cache import TRANSLATIONS, checksum, database
from slu_port.core.errors import OutputError
from slu_port.translators.protocol import Marked

_log = logging.getLogger(__name__)

_UPGRADES = (
    [
        """CREATE TABLE IF NOT EXISTS translations (
            translator TEXT, source TEXT, target TEXT NOT NULL, PRIMARY KEY (translator, source)
        ) WITHOUT ROWID"""
    ],
    [
        "ALTER TABLE translations ADD COLUMN checksum INTEGER",
        """UPDATE translations SET checksum = checksum(
            CAST(translator AS BLOB), CAST(source AS BLOB), CAST(target AS BLOB)
        )""",
    ],
)
"""For each format version, the statements that make it of the one before."""
FORMAT_VERSION = len(_UPGRADES)
# All results come as one row: sqlite3 gives up Python's lock for each, which is slow in threads.
_SELECT = """
    SELECT json_group_array(json_array(source || '', target || '', checksum | 0)) FROM translations
    WHERE translator = ? AND source IN (SELECT value FROM json_each(?))
"""
_decode = msgspec.json.Decoder(Marked).decode


def look_up(translator: str, sentences: Collection[Marked]) -> dict[Marked, Marked]:
    """The stored translations of those sentences that have a sound one."""
    by_key = {_encode(sentence): sentence for sentence in sentences}
    with _connect() as connection:
        (listed,) = connection.execute(_SELECT, (translator, _encode(list(by_key)))).fetchone()
    found, damaged = {}, 0
    for source, target, stored in msgspec.json.decode(listed):
        if stored != _checksum(translator, source or "", target or ""):
            damaged += 1
        elif source in by_key:
            found[by_key[source]] = _decode(target)
    if damaged:
        _log.warning(
            "%s: %d translations are damaged, and are asked for again", TRANSLATIONS.path, damaged
        )
    return found


def keep(translator: str, translations: Mapping[Marked, Marked]) -> None:
    """Store all of these translations or, on a failure, none."""
    rows = [(translator, _encode(s), _encode(t)) for s, t in translations.items()]
    with _connect() as connection:
        insert = "INSERT OR REPLACE INTO translations VALUES (?, ?, ?, ?)"
        connection.executemany(insert, ((*row, _checksum(*row)) for row in rows))


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _checksum(translator: str, source: str, target: str) -> int:
    return checksum(f"{translator}{source}{target}".encode())


@contextmanager
def _connect() -> Iterator[sqlite3.Connection]:
    with database(TRANSLATIONS.path) as connection:
        if _read_version(connection) < FORMAT_VERSION:
            _upgrade(connection)
        yield connection


def _read_version(connection: sqlite3.Connection) -> int:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise OutputError(
            f"{TRANSLATIONS.path}: format version {version} is newer than this release's "
            f"{FORMAT_VERSION}; upgrade slu_port, or set SLU_PORT_CACHE to another folder"
        )
    return version


def _upgrade(connection: sqlite3.Connection) -> None:
    connection.create_function("checksum", 3, checksum)
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Asked again, since another run may have upgraded it while this one waited.
        for statement in chain.from_iterable(_UPGRADES[_read_version(connection) :]):
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
