"""What every platform's project is: utterances, value lists and texts to show."""

import logging
import re
import tempfile
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from slu_port.assistants.files import ProjectFiles
from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance, checked
from slu_port.formats.source import Contents, Row
from slu_port.formats.values import merge_lists, value_index, with_listed_value
from slu_port.lang.tokens import normalise, spoken_words

logger = logging.getLogger(__name__)

Entries = Mapping[str, Sequence[str]]
"""A value list: the ways of saying each canonical value."""


class Text(NamedTuple):
    """Words to translate, and the response or the canonical value that they are part of."""

    kind: Literal["response", "synonym"]
    name: str
    text: str


def wording(row: Utterance) -> str:
    """A row's words. Rows that differ only in capitals and punctuation are one to a model."""
    return " ".join(spoken_words(row.text)) or row.text


@dataclass
class Translation:
    """The new language's words, which an adapter asks for as it writes. What is missing stays.

    An empty one therefore lists all that a project needs translated.
    """

    rows: Mapping[tuple[str | None, str], Sequence[Utterance]] = field(default_factory=dict)
    """Examples, by the intent and the text of their source."""
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each text's translation, then any variants."""
    wordings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The new ways of saying each listed value or synonym."""
    reviewed: Collection[str] = ()
    """The values and synonyms whose wordings are a reviewer's."""
    own_lists: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    """By label, the values that replace its list, or None to keep the list as written."""
    asked_texts: dict[str, Text] = field(default_factory=dict)
    asked_values: dict[str, Text] = field(default_factory=dict)
    written: dict[Utterance, None] = field(default_factory=dict)
    unsaid: list[str] = field(default_factory=list)
    """Values that were left with no wording in the new language."""

    def examples(self, sources: Iterable[Utterance]) -> list[Utterance]:
        """These rows' examples, each given out once."""
        rows = (
            row for source in sources for row in self.rows.get((source.intent, source.text), ())
        )
        new = dict.fromkeys(row for row in rows if row not in self.written)
        self.written |= new
        return list(new)

    def say(self, name: str, text: str) -> str:
        """One text to show."""
        return self.alternatives(name, [text])[0]

    def alternatives(self, name: str, texts: Iterable[str]) -> list[str]:
        """Texts of which the assistant shows one, with the variants that a reviewer added."""
        said: list[str] = []
        for text in texts:
            self.asked_texts.setdefault(text, Text("response", name, text))
            said += self.texts.get(text) or [text]
        return list(dict.fromkeys(said))

    def shown(self, name: str, value: Any, keys: Collection[str], key: str = "") -> Any:
        """A copy of JSON data, with the texts under these keys translated."""
        if isinstance(value, dict):
            return {key: self.shown(name, item, keys, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.shown(name, item, keys, key) for item in value]
        return self.say(name, value) if isinstance(value, str) and key in keys else value

    def entries(
        self,
        entries: Entries,
        labels: Collection[str] = (),
        *,
        are_distinct: bool = True,
    ) -> Entries:
        """A value list in which two values share a wording only if they did before.

        A value whose every wording is another's keeps its old one, if values must stay distinct.
        """
        own = [self.own_lists[label] for label in labels if label in self.own_lists]
        if own:
            return entries if own[0] is None else {value: [value] for value in own[0]}
        pairs = [(value, way) for value, ways in entries.items() for way in ways]
        self.asked_values |= {
            w: Text("synonym", value, w) for value, w in pairs if w not in self.asked_values
        }
        # A reviewer has the first claim to a wording, then drafts, then what examples say.
        claims = [
            (way not in self.reviewed, rank > 0, value, way, new)
            for value, way in pairs
            for rank, new in enumerate(self.wordings.get(way, [way]))
        ]
        owners = {normalise(value): (value, normalise(value)) for value in reversed(list(entries))}
        result: dict[str, dict[str, str]] = {value: {} for value in entries}
        for *_, value, way, new in sorted(claims, key=lambda claim: claim[:2]):
            owner, owners_way = owners.setdefault(normalise(new), (value, normalise(way)))
            if owner == value or owners_way == normalise(way):
                result[value].setdefault(normalise(new), new)
        if are_distinct:
            self.unsaid += [value for value, ways in result.items() if not ways]
        return {value: [*ways.values()] or [value] * are_distinct for value, ways in result.items()}

    def ways_of(self, old_ways: Iterable[str]) -> set[str]:
        """All the wordings of these values or synonyms, normalised."""
        return {normalise(new) for way in old_ways for new in self.wordings.get(way, [way])}

    def values(self, values: Iterable[str], labels: Collection[str] = ()) -> list[str]:
        """A list of values that have no canonical form."""
        entries = self.entries({value: [value] for value in values}, labels, are_distinct=False)
        return list(dict.fromkeys(way for ways in entries.values() for way in ways))


@dataclass
class Changes:
    """What an adapter writes."""

    files: dict[str, bytes | None] = field(default_factory=dict)
    """New and changed files. None leaves one out."""
    _named: dict[str, dict[str, None]] = field(default_factory=dict)

    def name(self, things: Iterable[str], advice: str) -> None:
        """Tell the owner of what is still bound to the old language, or is theirs to settle."""
        self._named.setdefault(advice, {}).update(dict.fromkeys(things))

    def to_do(self) -> Iterator[str]:
        """Each piece of advice, with the things that it is about."""
        return (
            f"{advice}: {', '.join(things)}" for advice, things in self._named.items() if things
        )


class Project(ABC):
    """One platform's adapter. With no `source`, it is read in the project's default language."""

    platform: ClassVar[str]
    title: ClassVar[str] = ""
    """The platform's name in the list of exports that we read."""
    marker: ClassVar[str] = "(?!)"
    """A regular expression for a path that only this platform has. Group 1 is its folder."""
    placeholder: ClassVar[str] = r"\{[^{}\n]*\}"
    """A regular expression for what the platform fills in when it shows a text."""
    is_imported_as_zip: ClassVar[bool] = False
    own_files: ClassVar[str] = ""
    """A regular expression for the paths that belong to the platform. No other is copied."""

    def __init__(self, files: ProjectFiles, source: str | None = None, target: str = "") -> None:
        self.files, self.source, self.target = files, source, target
        self.understood = set[str]()
        """The JSON files that the corpus was read from."""
        self.outputs: list[str] = []
        """The paths that a port will write under `project/`, known once it is rehearsed."""

    @classmethod
    def recognises(cls, files: ProjectFiles) -> bool:
        """Whether files in which no platform's `marker` is found are this platform's."""
        return False

    @abstractmethod
    def read(self) -> Contents:
        """The utterances and value lists in the source language."""

    @abstractmethod
    def write(self, translation: Translation) -> Changes:
        """The files that differ in the target language."""

    def present(self) -> list[Utterance]:
        """The examples that the project already has in the target language."""
        return []

    def form(self, row: Utterance) -> str | None:
        """What tells one example from another on the platform. None if it cannot hold this one."""
        return wording(row)

    def is_kept(self, intent: str | None) -> bool:
        """Whether an intent's examples are not to be translated."""
        return False

    def copied(self) -> list[str]:
        """The files that go into the new project, unless they are changed.

        A link may lead to any file, so it is copied only if the corpus was read from it.
        """
        names = (match[0] for match in self.files.matches(self.own_files))
        return [name for name in names if name not in self.files.links or name in self.understood]

    def unchecked(self) -> Iterable[str]:
        """The copied files in which anything might be a secret, such as code."""
        return ()

    def rehearse(self) -> None:
        """Write the project with its own examples, so that nothing in it fails after training."""
        with tempfile.TemporaryDirectory() as scratch:
            saved = self.save(self._rehearsal[1], Path(scratch))
        self.outputs = [f"project/{name}" for name in saved]

    def save(self, changes: Changes, folder: Path) -> dict[str, bytes]:
        """Write `project/` in the folder, and its zip. Returns the files in it."""
        found = {name: self.files.data(name) for name in self.copied()} | changes.files
        files = {name: data for name, data in sorted(found.items()) if data is not None}
        for name, data in files.items():
            try:
                name.encode()  # zips and reports hold only UTF-8
                path = folder / "project" / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            except (OSError, UnicodeError) as error:
                problem = error.strerror if isinstance(error, OSError) else "its name is not UTF-8"
                raise CorpusError(
                    f"{self.files.place(name)}: cannot copy it ({problem}); check its name"
                ) from None
        if self.is_imported_as_zip:
            with zipfile.ZipFile(folder / "project.zip", "w") as archive:
                for name, data in files.items():  # with no dates, equal ports are equal
                    archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return files

    @cached_property
    def contents(self) -> Contents:
        """What `read` gives, good for any number of passes."""
        for entry in self.files.entries:
            if entry.problem:
                logger.warning("%s: not read, as %s", self.files.place(entry.name), entry.problem)
        with self.expecting_shape():
            found = self.read()
            rows = list(found.rows)
        self.understood = set(self.files.parsed)
        return Contents(rows, found.language, found.resources)

    @cached_property
    def corpus(self) -> Corpus:
        """What a model learns from."""
        rows, language = list(self.contents.rows), self.contents.language
        if not rows:
            raise CorpusError(f"{self.files.root}: the project has no example to port; add some")
        utterances = tuple(checked(row.utterance, row.place) for row in rows)
        places = tuple(row.place for row in rows)
        return Corpus(utterances, language, self.contents.resources, self.platform, places)

    @cached_property
    def _rehearsal(self) -> tuple[Translation, Changes]:
        rows = {(row.intent, row.text): [row] for row in self.corpus if self.form(row)}
        with self.expecting_shape():
            _ = self.present(), self.unchecked()
            return (translation := Translation(rows)), self.write(translation)

    @property
    def _asked(self) -> Translation:
        return self._rehearsal[0]

    @property
    def texts(self) -> list[Text]:
        """The responses, then the listed values and synonyms, that have words to translate."""
        fixed, texts = rf"{self.placeholder}|<[^<>]*>|\w+://\S+", self._asked.asked_texts.values()
        responses = [t for t in texts if re.search(r"[^\W\d_]", re.sub(fixed, "", t.text))]
        values = self._asked.asked_values.values()
        return responses + [t for t in values if re.search(r"[^\W\d_]", t.text)]

    @contextmanager
    def expecting_shape(self) -> Iterator[None]:
        """Exports have no published schema, so a wrong shape shows only as a failed look-up."""
        try:
            yield
        except (KeyError, IndexError, TypeError, AttributeError, RecursionError) as error:
            problem = f"no {error}" if isinstance(error, KeyError) else "a value of the wrong kind"
            raise CorpusError(
                f"{self.files.place(self.files.last_read)}: not as {self.platform} exports it "
                f"({problem}); export the project again"
            ) from error


def with_lists(
    rows: Iterable[Row],
    language: str | None,
    lists: Mapping[str, Entries],
    types: Mapping[str, str],
) -> Contents:
    """Rows whose spans have their lists' canonical values. `types` names each label's list."""
    listed = {label: lists[name] for label, name in types.items() if lists.get(name)}
    indexes = {label: value_index(entries) for label, entries in listed.items()}

    def valued(row: Utterance) -> Utterance:
        return row.with_spans(
            with_listed_value(s, row.surface(s), indexes.get(s.label, {})) for s in row.spans
        )

    synonyms = merge_lists(
        (value, (way for way in ways if way != value))
        for entries in listed.values()
        for value, ways in entries.items()
    )
    rows = [Row(valued(row.utterance), row.place) for row in rows]
    built_in = frozenset(span.label for row in rows for span in row.utterance.spans) - set(listed)
    return Contents(
        rows, language, Resources(synonyms, merge_lists(listed.items()), open_labels=built_in)
    )


def labels_of(name: str, types: Mapping[str, str]) -> list[str]:
    """The labels that take their values from a list."""
    return [label for label, type_name in types.items() if type_name == name]
