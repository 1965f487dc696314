"""A project, which is read in one language and writes itself in another. Adapters extend it."""

import logging
import os
import re
import zipfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import ClassVar, NamedTuple

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.template import (
    Entries,
    Filling,
    ProjectText,
    ProjectTranslation,
    Template,
    list_contexts,
)
from slu_port.core.cache import fingerprint
from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.files import writing
from slu_port.core.utterance import Utterance
from slu_port.formats.built_ins import find_kinds
from slu_port.formats.source import Contents, FileRow
from slu_port.formats.values import index_values, merge_lists, with_listed_value
from slu_port.lang.identifying import find_closest_locale
from slu_port.lang.plurals import flatten_choices
from slu_port.lang.tokens import spoken_words
from slu_port.translators.checks import has_letters
from slu_port.translators.engine import Context

logger = logging.getLogger(__name__)

_MAX_NAME_BYTES, _MAX_PATH_BYTES = 255, 4096
_MOST_NAMED_IN_A_FOLDER = 10

_WORDS = r"pass(w(or)?d|phrase)?|pwd|secret|(?<!oov_)token|(api|access|private).?key|authorization"
_ASSIGNED = rf"""(?i)({_WORDS})(_key)?["'\]]*[ \t]*[:=][ \t]*"""
_SECRET_IN_CODE = re.compile(_ASSIGNED + r"""["'][^\s"'$<{]""")
_SECRET_IN_SETTINGS = re.compile(_ASSIGNED + r"""["']?(?!null|true|false)[^\s"'$<{\[]""")
_SECRET_IN_ADDRESS = re.compile(r"://[^\s/:@]*:[^\s/@${]+@")


def to_wording(row: Utterance) -> str:
    """Reduce a row to its words, since a model ignores capitals and punctuation."""
    return " ".join(spoken_words(row.text)) or row.text


class WrittenProject(NamedTuple):
    """How many examples the new project has, its owner's tasks, and the files not copied."""

    examples: int
    to_do: tuple[str, ...]
    left_behind: tuple[str, ...]


class Project(ABC):
    """An assistant on one platform, to be read in one language and written in another.

    An adapter names its `platform`, says how it is recognised (`marker` or `recognises`), and
    implements `read` and `lay_out`. With no `source`, the project's default language is read.
    """

    platform: ClassVar[str]
    title: ClassVar[str] = ""
    """The platform's name in the message that lists the exports that we read."""
    marker: ClassVar[str] = "(?!)"
    """A regular expression for a path that no other platform has. Group 1 is the project's root."""
    own_files: ClassVar[str] = ""
    """A regular expression for the paths that belong to the platform. No other is copied."""
    placeholder: ClassVar[str] = r"\{[^{}\n]*\}"
    """A regular expression for what the platform fills in when it shows a text."""
    is_imported_as_zip: ClassVar[bool] = False

    def __init__(self, files: ProjectFiles, source: str | None = None, target: str = "") -> None:
        self.files, self.source, self.target = files, source, target
        self.corpus_files = set[str]()
        """The JSON files that the corpus was read from."""

    @classmethod
    def recognises(cls, files: ProjectFiles) -> bool:
        """Whether files are this platform's, where no platform's `marker` is among them."""
        return False

    @abstractmethod
    def read(self) -> Contents:
        """Read the examples and value lists in the source language."""

    @abstractmethod
    def lay_out(self, template: Template) -> None:
        """Add each file that differs in the target language, with blanks for its words."""

    def read_present(self) -> list[Utterance]:
        """The examples that the project already has in the target language."""
        return []

    def to_form(self, row: Utterance) -> str | None:
        """Reduce a row to what tells it from others on the platform. None if that refuses it."""
        return to_wording(row)

    def is_kept(self, intent: str | None) -> bool:
        """Whether an intent's examples are not to be translated."""
        return False

    def list_files_to_copy(self) -> list[str]:
        """The files that go into the new project as they are, unless the template changes them.

        A link may lead to any file, so it is copied only if the corpus was read from it.
        """
        names = self.files.find_names(self.own_files)
        return [name for name in names if name not in self.files.links or name in self.corpus_files]

    def list_opaque_files(self) -> Iterable[str]:
        """The copied files in which anything might be a secret, such as code."""
        return ()

    @cached_property
    def contents(self) -> Contents:
        """What `read` gives, with its rows in a list."""
        for entry in self.files.entries:
            if entry.problem:
                logger.warning("%s: not read, as %s", self.files.place(entry.name), entry.problem)
        with self._expect_shape():
            found = self.read()
            rows = list(found.rows)
        self.corpus_files = set(self.files.parsed)
        return Contents(rows, found.language, found.resources)

    @cached_property
    def corpus(self) -> Corpus:
        """The examples in the source language, checked as any corpus is."""
        if not self.contents.rows:
            raise CorpusError(f"{self.files.root}: the project has no example to port; add some")
        return self.contents.make_corpus(self.contents.rows, self.platform)

    @cached_property
    def template(self) -> Template:
        """The project in the target language, with blanks for its words."""
        with self._expect_shape():
            self.lay_out(template := Template(self.files))
        return template

    @cached_property
    def texts(self) -> list[ProjectText]:
        """The responses, then the listed values and synonyms, each at its first place.

        A text with no letters beyond its placeholders, tags and addresses is left out.
        """
        firsts: dict[tuple[str, str], ProjectText] = {}
        for text in sorted(self.template.texts, key=lambda text: text.kind != "response"):
            firsts.setdefault((text.kind, text.text), text)
        fixed = re.compile(rf"{self.placeholder}|<[^<>]*>|\w+://\S+")
        return [
            text
            for (kind, words), text in firsts.items()
            if has_letters(fixed.sub("", flatten_choices(words)) if kind == "response" else words)
        ]

    @cached_property
    def contexts(self) -> Mapping[str, Context]:
        """Where each text that users read stands, by its words."""
        return list_contexts(self.template.texts)

    @property
    def outputs(self) -> list[str]:
        """The paths that a port writes under `project/`."""
        names = {*self.template.files, *self.list_files_to_copy()} - self.template.dropped
        return [f"project/{name}" for name in sorted(names)]

    def fingerprint(self) -> str:
        """A key to the files that the new project is made from, whatever their line ends."""
        names = sorted({*self.list_files_to_copy(), *self.corpus_files, *self.template.dropped})
        return fingerprint(
            {name: self.files.read_bytes(name).replace(b"\r", b"") for name in names}
        )

    def check(self) -> None:
        """Raise now, before any training, whatever would stop the project from being written."""
        with self._expect_shape():
            _ = {*self.corpus, *self.read_present()}  # a name that is a list cannot be hashed
            _ = self.list_opaque_files(), self.template
        for name in self.list_files_to_copy():
            self.files.check_size(name)
        for name in (path.removeprefix("project/") for path in self.outputs):
            if problem := _find_fault_in_name(name):
                raise CorpusError(
                    f"{self.files.place(name)}: cannot copy it ({problem}); check its name"
                )

    def write(
        self, translation: ProjectTranslation, folder: Path, gaps: Mapping[str, Iterable[str]]
    ) -> WrittenProject:
        """Write `project/` in the folder. `gaps` is further advice, with the things it is about."""
        template, filling = self.template, Filling(translation)
        copied = (name for name in self.list_files_to_copy() if name not in template.dropped)
        files = {name: self.files.read_bytes(name) for name in copied}
        for name, blank in template.files.items():
            if (data := blank.fill(filling)) is not None:
                files[name] = data
        files = dict(sorted(files.items()))
        _save(files, folder, with_zip=self.is_imported_as_zip)
        secrets = _warn_of_secrets(files, self.list_opaque_files())
        advice = merge_lists([*template.advice, *filling.advice, *gaps.items(), *secrets])
        return WrittenProject(
            len(filling.written),
            tuple(f"{task}: {', '.join(things)}" for task, things in advice.items()),
            _list_left_behind(self.files, {*files, *template.dropped, *self.corpus_files}),
        )

    def choose_source_locale(self, held: Collection[str], place: object) -> str:
        """Choose which of the project's locales to read. With no source named, it is the first."""
        if self.source is None:
            return next(iter(held))
        if found := find_closest_locale(self.source, held):
            return found
        raise CorpusError(
            f"{place}: the project is in {', '.join(held)}, where {self.source} is needed; "
            "check --from"
        )

    @contextmanager
    def _expect_shape(self) -> Iterator[None]:
        """Turn a failed look-up into a message. Exports have no published schema to check."""
        try:
            yield
        except (KeyError, IndexError, TypeError, AttributeError, RecursionError) as error:
            problem = f"no {error}" if isinstance(error, KeyError) else "a value of the wrong kind"
            raise CorpusError(
                f"{self.files.place(self.files.last_read)}: not as {self.platform} exports it "
                f"({problem}); export the project again"
            ) from error


def make_contents(
    rows: Iterable[FileRow],
    language: str | None,
    lists: Mapping[str, Entries],
    types: Mapping[str, str],
    patterns: Iterable[tuple[str, Iterable[str]]] = (),
) -> Contents:
    """Join rows and value lists, giving spans their canonical values.

    `types` names each label's list. A label with no list has a built-in type, and is open.
    `patterns` are the regexes of each type.
    """
    listed = {label: lists[name] for label, name in types.items() if lists.get(name)}
    indexes = {label: index_values(entries) for label, entries in listed.items()}

    def add_values(row: Utterance) -> Utterance:
        return row.with_spans(
            with_listed_value(s, row.surface(s), indexes.get(s.label, {})) for s in row.spans
        )

    synonyms = merge_lists(
        (value, (way for way in ways if way != value))
        for entries in listed.values()
        for value, ways in entries.items()
    )
    rows = [FileRow(add_values(row.utterance), row.place) for row in rows]
    built_in = frozenset(span.label for row in rows for span in row.utterance.spans) - set(listed)
    kinds = find_kinds((label, name) for label, name in types.items() if label not in listed)
    lookups = merge_lists(listed.items())
    by_type = merge_lists(patterns)
    regexes = {label: by_type[name] for label, name in types.items() if name in by_type}
    resources = Resources(synonyms, lookups, regexes, open_labels=built_in, kinds=kinds)
    return Contents(rows, language, resources)


def find_labels(name: str, types: Mapping[str, str]) -> list[str]:
    """The labels that take their values from a list."""
    return [label for label, type_name in types.items() if type_name == name]


def _save(files: Mapping[str, bytes], folder: Path, *, with_zip: bool) -> None:
    for name, data in files.items():
        with writing(path := folder / "project" / name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    if with_zip:
        with writing(path := folder / "project.zip"), zipfile.ZipFile(path, "w") as archive:
            for name, data in files.items():  # with no dates, equal ports give equal zips
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def _warn_of_secrets(
    files: Mapping[str, bytes], opaque: Iterable[str]
) -> Iterator[tuple[str, list[str]]]:
    seen = [name for name, data in files.items() if _seems_secret(name, data)]
    yield "These files are needed, and seem to hold a secret, so keep them private", seen
    unseen = [name for name in opaque if files[name] and name not in seen]
    yield "These files are needed, and were copied with any secret that is written in them", unseen


def _seems_secret(name: str, data: bytes) -> bool:
    """Whether a password or a key seems to be written out in a file.

    This goes by looks and can miss one, so it never decides which files are copied.
    """
    text = data.decode(errors="ignore")
    assigned = _SECRET_IN_CODE if name.endswith(".py") else _SECRET_IN_SETTINGS
    return bool(_SECRET_IN_ADDRESS.search(text) or assigned.search(text))


def _list_left_behind(files: ProjectFiles, used: Collection[str]) -> tuple[str, ...]:
    """Name the files that were not used. A folder with many, and none used, is named instead."""
    names = [entry.name for entry in files.entries if entry.name not in used]
    counts = Counter(folder for name in names for folder in PurePosixPath(name).parents)
    entered = {folder for name in used for folder in PurePosixPath(name).parents}

    def shorten(name: str) -> str:
        folders = (each for each in reversed(PurePosixPath(name).parents) if each not in entered)
        whole = (each for each in folders if each.name != "..")
        return next((f"{f}/" for f in whole if counts[f] > _MOST_NAMED_IN_A_FOLDER), name)

    return tuple(sorted({os.fsencode(shorten(name)).decode(errors="replace") for name in names}))


def _find_fault_in_name(name: str) -> str | None:
    """Why a file cannot have this path. A zip may hold names that no disk can."""
    path = os.fsencode(name)
    if path.decode(errors="replace") != name:  # zips and reports hold only UTF-8
        return "its name is not UTF-8"
    is_long = len(path) >= _MAX_PATH_BYTES or max(map(len, path.split(b"/"))) > _MAX_NAME_BYTES
    return "File name too long" if is_long else None
