"""Which files belong to a Rasa project. Each is told by its place and its keys, unparsed."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.secrets import is_free_of_secrets, is_plain_config
from slu_port.core.errors import CorpusError
from slu_port.formats.corpora.rasa.reader import JSON, MARKDOWN, has_section
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, top_fields

ENDPOINTS = "endpoints.yml"

_PLACES = r"([^/]*|(data|(e2e_)?tests|domain[^/]*|configs?)/.*)"
_DOMAIN = "intents|entities|slots|responses|templates|actions|forms|session_config"
_CONFIG = "recipe|assistant_id|language|additional_languages|pipeline|policies|importers|imports"
_MARKDOWN_STORY = re.compile(r"^## .*\n+\* ", re.MULTILINE)
_CLASS = re.compile(r"""\b(?:(?:name|type): *["']?(?=\w+\.)|actions_module: *["']?)([\w.]+)""")
_USES_SDK = re.compile(r"^(from|import) rasa(_core)?_sdk\b", re.MULTILINE)
_DATA_FILE = re.compile(
    r"(?<![\w./-])[\w./-]+\.(?:csv|tsv|xlsx|json|ya?ml|txt|db|sqlite3?|jinja2?)(?![\w.])"
)


class RasaFiles:
    """The files that Rasa reads, and the code that it runs."""

    def __init__(self, files: ProjectFiles) -> None:
        self.files, self._tables = files, set[str]()

    @cached_property
    def training(self) -> list[str]:
        """The files with examples, value lists or retrieval responses."""
        return list(training_files(self.files))

    @cached_property
    def domains(self) -> list[str]:
        """The domain's file, or the files that it is split into."""
        names = self._named(r"(data/|[^/]*domain|configs?/.*domain).*\.ya?ml")
        return [n for n in names if self._is_standard(n) or self._has(n, _DOMAIN)]

    @cached_property
    def worded(self) -> list[str]:
        """The files that are parsed, since a port may change their words or their language."""
        place = _PLACES if self.files.matches("data/.*") else "(?!models/|results/).*"
        names = self._named(rf"(?i:{place}\.ya?ml)")
        found = (n for n in names if self._is_config(n) or self._has_dialogue(n))
        own = [*self.training, *self.domains]
        # A link may give the same examples a second name, under which they were not read.
        read = {self.files.identity(name) for name in self.training}
        return sorted({*own, *(n for n in found if self.files.identity(n) not in read)})

    @cached_property
    def endpoints(self) -> str | None:
        """The text of `endpoints.yml` if it holds nothing secret, less its comments, which may."""
        if ENDPOINTS not in self.files.contents:
            return None
        try:
            text = re.sub(r"(?m)^[ \t]*#.*\n?|[ \t]+#.*", "", self.files.text(ENDPOINTS))
            sections = top_fields(text, ENDPOINTS).values()
            return text if all(map(is_free_of_secrets, sections)) else None
        except CorpusError:
            return None

    @cached_property
    def configs_in_doubt(self) -> list[str]:
        """The configs with a setting that could be a key, such as a custom component's."""
        return [
            name
            for name in filter(self._is_config, self.worded)
            if not is_plain_config(top_fields(self.files.text(name), name))
        ]

    @cached_property
    def old_stories(self) -> list[str]:
        """Stories and responses in Markdown."""
        names = self._named(r"(data|tests)/.*\.md")
        return [name for name in names if _MARKDOWN_STORY.search(self._skimmed(name))]

    @cached_property
    def code(self) -> list[str]:
        """The actions, the classes that the settings name, and the modules that those import."""
        settings = [self.endpoints or "", *map(self._skimmed, self.worded)]
        waiting = self._modules(name for text in settings for name in _CLASS.findall(text))
        waiting += self._named(r"actions(/.*)?\.py") or [
            name for name in self._named(r".*\.py") if _USES_SDK.search(self._skimmed(name))
        ]
        found = set()
        while waiting:
            if (name := waiting.pop()) not in found and self._can_copy(name):
                found.add(name)
                waiting += self._modules(_imports(name, self._syntax(name)))
        return sorted(found)

    @cached_property
    def mentioned(self) -> list[str]:
        """Data that the code or the pipeline names. It is not copied: code names its keys too."""
        texts = {n: self._skimmed(n) for n in self.worded if self._is_config(n)} | {
            name: " ".join(_strings(self._syntax(name))) for name in self.code
        }
        found = set()
        for name, text in texts.items():
            for path in set(_DATA_FILE.findall(text)):
                found.add(posixpath.normpath(path.lstrip("/")))
                if folder := posixpath.dirname(name):
                    inside = rf"{re.escape(folder)}/(.*/)?{re.escape(posixpath.basename(path))}"
                    found.update(self._named(inside))
        return sorted(found.intersection(self._named(".*")).difference(self.worded, [ENDPOINTS]))

    def table(self, path: str) -> str | None:
        """The text of a file that older training data names as a lookup table."""
        name = posixpath.normpath(path)
        if name not in self.files.contents or not self._can_copy(name):
            return None
        self._tables.add(name)
        return self.files.text(name)

    def unread_data(self) -> list[str]:
        """The files under `data/` that are none of Rasa's, once the tables have been read."""
        read = set(map(self.files.identity, (*self.worded, *self.old_stories, *self._tables)))
        return [name for name in self._named("data/.*") if self.files.identity(name) not in read]

    def _named(self, pattern: str) -> list[str]:
        return [match[0] for match in self.files.matches(pattern)]

    def _skimmed(self, name: str) -> str:
        return self.files.skimmed(name).replace("\r", "")

    def _has(self, name: str, sections: str) -> bool:
        return has_section(self._skimmed(name), sections)

    def _is_standard(self, name: str) -> bool:
        """Rasa wants these two files even if they are empty."""
        is_named = name in ("config.yml", "domain.yml") and name not in self.files.links
        return is_named and not self._has(name, r"(?!version)\w+")

    def _is_config(self, name: str) -> bool:
        """Other tools have a `language` and a `pipeline` too, beside keys that Rasa has not."""
        is_rasas = name == "config.yml" or not self._has(name, rf"(?!(?:{_CONFIG})\b)[\w.-]+")
        return (
            "config" in name and is_rasas and (self._is_standard(name) or self._has(name, _CONFIG))
        )

    def _has_dialogue(self, name: str) -> bool:
        """Kubernetes has `rules` too, but they have no steps."""
        text = self._skimmed(name)
        has_steps = has_section(text, "stories|rules|flows|test_cases") and "steps:" in text
        return has_steps or has_examples(text)

    def _can_copy(self, name: str) -> bool:
        return name not in self.files.links and self.files.size(name) <= MAX_YAML_BYTES

    def _syntax(self, name: str) -> list[ast.AST]:
        """Code that this Python cannot parse is still copied."""
        try:
            with warnings.catch_warnings(action="ignore"):  # they would quote the code
                return list(ast.walk(ast.parse(self.files.data(name))))
        except (SyntaxError, ValueError, RecursionError):
            return []

    def _modules(self, dotted_names: Iterable[str]) -> list[str]:
        """The files that Python runs to import these."""
        paths = (
            "/".join(parts[: count + 1]) + ending
            for parts in (name.split(".") for name in dotted_names)
            for count in range(len(parts))
            for ending in (".py", "/__init__.py")
        )
        return [path for path in paths if path in self.files.contents]


def training_files(files: ProjectFiles) -> Iterator[str]:
    """The files with examples or value lists: those under `data/`, if any, and never the tests.

    A file to which links give several names is read under the first.
    """
    inside = "data/" if files.matches("data/.*") else "(?!tests/|models/|results/)"
    seen = set()
    for match in files.matches(inside + r"(?i:.*\.(ya?ml|md|json))"):
        text = files.skimmed(match[0])
        if pattern := {"md": MARKDOWN, "json": JSON}.get(match[1].lower()):
            is_rasas = pattern.search(text) is not None
        else:
            is_rasas = (
                has_section(text, "nlu|responses") if inside == "data/" else has_examples(text)
            )
        if is_rasas and files.identity(match[0]) not in seen:
            seen.add(files.identity(match[0]))
            yield match[0]


def has_examples(text: str) -> bool:
    """Whether YAML has Rasa's examples or responses, and not only a section of the same name."""
    return (has_section(text, "nlu") and "examples" in text) or (
        has_section(text, "responses") and "utter_" in text
    )


def _imports(name: str, nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The dotted names that a module imports, with its own, which needs its packages."""
    parts = name.removesuffix(".py").split("/")
    yield ".".join(parts)
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = [*parts[: -node.level], *filter(None, [node.module])]
            yield from (".".join([*package, alias.name]) for alias in node.names)


def _strings(nodes: Iterable[ast.AST]) -> Iterator[str]:
    return (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
