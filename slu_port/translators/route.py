"""Engines behind the cache and the checks: one hop, or a pivot through several.

The cache is one SQLite file, which threads and processes may share. Translations may have been paid
for. So a damaged file is never replaced, and a damaged row is replaced only after a warning.
"""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import msgspec

from slu_port.core.cache import TRANSLATIONS, checksum, database, fingerprint, turn
from slu_port.core.errors import OutputError
from slu_port.core.progress import track
from slu_port.core.threads import map_in_threads
from slu_port.translators.checks import has_letters, is_usable, match_ending, match_style
from slu_port.translators.engine import Answers, Brief, Engine, Grade, drop_unknown_marks
from slu_port.translators.marks import Marked

_REVISION = 1  # raise it when a change to what engines send or parse changes their answers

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


@dataclass(frozen=True)
class Hop:
    """An engine and its two languages. The engine is asked for each distinct sentence once."""

    engine: Engine
    source: str
    target: str
    is_read: bool = False
    """Whether people read a fluent engine's answers, which then keep its commas and capitals."""

    def with_brief(self, brief: Brief) -> "Hop":
        """The hop with its engine briefed."""
        is_read = brief.responses is not None and self.engine.grade < Grade.RULES
        return replace(self, engine=self.engine.with_brief(brief), is_read=is_read)

    @cached_property
    def key(self) -> str:
        """What the cache files this hop's translations under."""
        engine = self.engine
        return fingerprint(_REVISION, engine.name, engine.version, self.source, self.target)[:24]

    def translate(self, sentences: Sequence[Marked | None]) -> Answers:
        """One usable translation or None for each sentence."""
        answers: dict[Marked | None, Marked | None] = {s: s for s in sentences}
        wanted = [sentence for sentence in answers if sentence and has_letters(sentence.text)]
        found = self._ask_through_cache(wanted) if self.engine.cacheable else self._ask(wanted)
        answers.update((s, self._finish(s, found.get(s))) for s in wanted)
        return [answers[sentence] for sentence in sentences]

    def _finish(self, sentence: Marked, answer: Marked | None) -> Marked | None:
        """The answer in its source's style, or None if it is unusable."""
        if answer is None:
            return None
        if self.engine.adds_style and self.is_read:
            answer = match_ending(sentence.text, answer, self.target)
        elif self.engine.adds_style:
            answer = match_style(sentence.text, answer)
        return answer if is_usable(sentence.text, answer.text, self.engine.name_words) else None

    def _ask_through_cache(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        found = self._look_up(sentences)
        if missing := [sentence for sentence in sentences if sentence not in found]:
            # Routes and runs that share this hop wait here, and then find the first one's work.
            with turn(self.key):
                found |= self._look_up(missing)
                found |= self._ask([sentence for sentence in missing if sentence not in found])
        return found

    def _look_up(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        return _look_up(self.key, {self._file_under(each): each for each in sentences})

    def _file_under(self, sentence: Marked) -> str:
        return _encode(sentence) + self.engine.describe(sentence)

    def _ask(self, sentences: Sequence[Marked]) -> dict[Marked, Marked]:
        batches = self.engine.make_batches(sentences) if sentences else []
        done = map_in_threads(self._ask_batch, batches, min(self.engine.workers, len(batches)))
        shown = track(done, self.engine.name, len(batches)) if len(batches) > 1 else done
        return {sentence: answer for found in shown for sentence, answer in found.items()}

    def _ask_batch(self, batch: Sequence[Marked]) -> dict[Marked, Marked]:
        pairs = zip(batch, self.engine.translate(batch), strict=True)
        # A server may do better next time. A local engine would only repeat its bad answer.
        found = {s: t for s, t in pairs if t and (not self.engine.online or self._finish(s, t))}
        if self.engine.cacheable:
            _store(self.key, {self._file_under(s): answer for s, answer in found.items()})
        return found


@dataclass(frozen=True)
class Route:
    """A `Translator` whose hops are cached one by one, so that routes share them."""

    name: str
    hops: tuple[Hop, ...]

    @property
    def version(self) -> str:
        """Changes whenever any hop's translations may."""
        return fingerprint([hop.key for hop in self.hops])[:16]

    @property
    def online(self) -> bool:
        """Whether any hop sends text to a server."""
        return any(hop.engine.online for hop in self.hops)

    @property
    def keeps_marks(self) -> bool:
        """Whether every hop carries marks."""
        return all(hop.engine.keeps_marks for hop in self.hops)

    @property
    def is_table(self) -> bool:
        """Whether any hop knows only the texts that it was given beforehand."""
        return any(hop.engine.is_table for hop in self.hops)

    @property
    def grade(self) -> Grade:
        """That of its worst hop, or `CHAIN` if several go word by word."""
        grades = [hop.engine.grade for hop in self.hops]
        return Grade.CHAIN if grades.count(Grade.RULES) > 1 else max(grades)

    @property
    def is_slow(self) -> bool:
        """Whether any hop is."""
        return any(hop.engine.is_slow for hop in self.hops)

    @property
    def heeds(self) -> tuple[str, ...]:
        """The wishes for responses that the last hop, which words them, follows."""
        return self.hops[-1].engine.heeds

    @property
    def keeps_layout(self) -> bool:
        """Whether every hop takes a text of several lines whole."""
        return all(hop.engine.keeps_layout for hop in self.hops)

    @property
    def needs_stand_ins(self) -> bool:
        """Whether any hop is sure to spoil literals."""
        return any(hop.engine.needs_stand_ins for hop in self.hops)

    def with_brief(self, brief: Brief) -> "Route":
        """The route with its hops briefed. Terms and wordings are not in a pivot's language."""
        if len(self.hops) > 1:
            responses = brief.responses and brief.responses._replace(approved={})
            brief = brief._replace(glossary={}, responses=responses)
        return replace(self, hops=tuple(hop.with_brief(brief) for hop in self.hops))

    def find_unknown_words(self, words: Sequence[str]) -> set[str]:
        """Find the words that the first hop says it does not know. Only Apertium says."""
        if not (first := self.hops[0]).engine.marks_unknown:
            return set()
        answers = first.translate([Marked(word, ()) for word in words])
        return {
            word for word, answer in zip(words, answers, strict=True) if answer and answer.marks
        }

    def list_entries(self, text: str) -> list[str]:
        """List all that a lone table holds for a text, with "" for an entry that is unusable."""
        table = self.hops[0].engine
        entries = table.list_entries(text) if len(self.hops) == 1 else ()
        return [entry if is_usable(text, entry, table.name_words) else "" for entry in entries]

    def translate(self, texts: Sequence[str]) -> list[str | None]:
        """One translation for each text, or None where there is no usable one."""
        answers = self.translate_marked([Marked(text, ()) for text in texts])
        return [answer.text if answer else None for answer in answers]

    def translate_marked(self, sentences: Sequence[Marked]) -> Answers:
        """One translation for each sentence, with whatever marks came back."""
        answers: Answers = list(sentences)
        for hop in self.hops:
            if not hop.engine.marks_unknown:
                answers = [answer and drop_unknown_marks(answer) for answer in answers]
            answers = hop.translate(answers)
        return [answer and drop_unknown_marks(answer) for answer in answers]


def _look_up(translator: str, by_key: Mapping[str, Marked]) -> dict[Marked, Marked]:
    """Read the stored translations of those sentences that have a sound one."""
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


def _store(translator: str, translations: Mapping[str, Marked]) -> None:
    """Store all of these translations or, on a failure, none."""
    rows = [(translator, key, _encode(answer)) for key, answer in translations.items()]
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
