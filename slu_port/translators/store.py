"""Translations on disk: one SQLite file, which threads and processes may share."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import msgspec

from slu_port.core.cache import TRANSLATIONS, database
from slu_port.core.errors import OutputError
from slu_port.translators.protocol import Marked

FORMAT_VERSION = 1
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
    with _table() as table:
        (found,) = table.execute(_SELECT, (translator, _encode(list(by_key)))).fetchone()
        rows = msgspec.json.decode(found, type=dict[str, str])
        return {by_key[source]: _decode(target) for source, target in rows.items()}


def keep(translator: str, translations: Mapping[Marked, Marked]) -> None:
    """Store all of these translations or, on a failure, none."""
    rows = [(translator, _encode(s), _encode(t)) for s, t in translations.items()]
    with _table() as table:
        table.executemany("INSERT OR IGNORE INTO translations VALUES (?, ?, ?)", rows)


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


@contextmanager
def _table() -> Iterator[sqlite3.Connection]:
    with database(TRANSLATIONS.path) as connection:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version == 0:
            connection.executescript(_SCHEMA)
        elif version > FORMAT_VERSION:
            raise OutputError(
                f"{TRANSLATIONS.path}: format version {version} is newer than this release's "
                f"{FORMAT_VERSION}; upgrade slu_port, or set SLU_PORT_CACHE to another folder"
            )
        yield connection
