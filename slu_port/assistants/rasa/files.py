"""Which files belong to a Rasa project, and which of them are safe to copy.

A file is told by its path and its top keys before it is parsed, so no stray file can stop a port.
"""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from slu_port.assistants.files import ProjectFiles
from slu_port.core.errors import CorpusError
from slu_port.formats.corpora.rasa import (
    IN_JSON,
    IN_MARKDOWN,
    TrainingFile,
    has_section,
    parse_file,
)
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, parse_yaml

ENDPOINTS = "endpoints.yml"

_PLACES = r"([^/]*|(data|(e2e_)?tests|domain[^/]*|configs?)/.*)"
_DOMAIN = "intents|entities|slots|responses|templates|actions|forms|session_config"
_CONFIG = "recipe|assistant_id|language|additional_languages|pipeline|policies|importers|imports"
_CLASS = re.compile(r"""\b(?:(?:name|type): *["']?(?=\w+\.)|actions_module: *["']?)([\w.]+)""")
_USES_SDK = r"(?m)^(from|import) rasa(_core)?_sdk\b"
_DATA_FILE = re.compile(
    r"(?<![\w./-])[\w./-]+\.(?:csv|tsv|xlsx|json|ya?ml|txt|db|sqlite3?|jinja2?)(?![\w.])"
)

# By key, the values of settings that cannot be a secret. Any other value might be one.
_VARIABLE = r"\$\{\w+\}"
_NAME = rf"([\w.-]|{_VARIABLE})*"
# A token may be any part of a path, so only the paths of Rasa's own servers pass.
_ADDRESS = (
    rf"([\w+]+://({_NAME}:{_VARIABLE}@)?)?{_NAME}(:(\d{{1,5}}|{_VARIABLE}))?"
    rf"(/(webhook|nlg|\d{{1,2}}|{_VARIABLE}))*/?"
)
_FLAG = rf"({_VARIABLE}|(?i:true|false|null))?"
_ANY_OTHER = "*"
_IN_ENDPOINTS = {_ANY_OTHER: _FLAG} | dict.fromkeys(("url", "host", "endpoint"), _ADDRESS)
_IN_ENDPOINTS |= dict.fromkeys(
    (
        *("type", "dialect", "port", "db", "login_db", "username", "auth_source", "key_prefix"),
        *("use_ssl", "record_exp", "queue", "queues", "topic", "client_id", "security_protocol"),
        *("wait_time_between_pulls", "enable_selective_domain", "actions_module", "service_name"),
        *("id", "provider", "model"),
    ),
    _NAME,
)
_IN_CONFIGS = _IN_ENDPOINTS | {_ANY_OTHER: rf"{_FLAG}|\d{{1,3}}(\.\d+)?"}
_IN_CONFIGS |= dict.fromkeys(
    ("name", "recipe", "assistant_id", "language", "locale", "analyzer", "dimensions"), _NAME
)
_IN_CONFIGS["timezone"] = rf"[A-Za-z_/+-]+\d{{0,2}}|{_VARIABLE}"


class RasaFiles:
    """The files that Rasa reads, and the code that it runs."""

    def __init__(self, files: ProjectFiles) -> None:
        self.files = files

    @cached_property
    def training(self) -> dict[str, TrainingFile]:
        """The files with examples, value lists or retrieval responses, parsed."""
        return {
            name: parse_file(self.read_text(name), self.files.place(name), self._read_table)
            for name in find_training_files(self.files)
        }

    @cached_property
    def domains(self) -> list[str]:
        """The domain's file, or the files that it is split into."""
        names = self.files.find_names(r"(data/|[^/]*domain|configs?/.*domain).*\.ya?ml")
        return [n for n in names if self._is_standard(n) or self._has(n, _DOMAIN)]

    @cached_property
    def editable(self) -> list[str]:
        """The files in which a port may change words or the language: data, domain and configs."""
        place = _PLACES if self.files.find_names("data/.*") else "(?!models/|results/).*"
        names = self.files.find_names(rf"(?i:{place}\.ya?ml)")
        found = (n for n in names if self._is_config(n) or self._has_dialogue(n))
        own = [*self.training, *self.domains]
        # A link may give the same examples a second name, under which they were not read.
        read = {self.files.identify(name) for name in self.training}
        return sorted({*own, *(n for n in found if self.files.identify(n) not in read)})

    @cached_property
    def endpoints(self) -> str | None:
        """The text of `endpoints.yml` without its comments. None if a setting could be a secret."""
        if ENDPOINTS not in self.files.contents:
            return None
        try:
            text = re.sub(r"(?m)^[ \t]*#.*\n?|[ \t]+#.*", "", self.files.read_text(ENDPOINTS))
            sections = parse_yaml(text, ENDPOINTS).values()
            return text if all(_is_harmless(node, _IN_ENDPOINTS) for node in sections) else None
        except CorpusError:
            return None

    @cached_property
    def configs_in_doubt(self) -> list[str]:
        """The configs with a setting that could be a key, such as a custom component's."""
        return [
            name
            for name in filter(self._is_config, self.editable)
            if not all(
                _is_harmless(node, _IN_CONFIGS, key)
                for key, node in parse_yaml(self.files.read_text(name), name).items()
            )
        ]

    @cached_property
    def old_stories(self) -> list[str]:
        """Stories and responses in Markdown."""
        return self.files.find_names(r"(data|tests)/.*\.md", r"(?m)^## .*\n+\* ")

    @cached_property
    def code(self) -> list[str]:
        """The actions, the classes that the settings name, and the modules that those import."""
        settings = [self.endpoints or "", *map(self.files.skim, self.editable)]
        waiting = self._find_modules(name for text in settings for name in _CLASS.findall(text))
        actions = self.files.find_names(r"actions(/.*)?\.py")
        waiting += actions or self.files.find_names(r".*\.py", _USES_SDK)
        found = set()
        while waiting:
            if (name := waiting.pop()) not in found and self._can_copy(name):
                found.add(name)
                waiting += self._find_modules(_find_imports(name, self._parse_code(name)))
        return sorted(found)

    @cached_property
    def named_data(self) -> list[str]:
        """The data files that code or a pipeline names. They may be keys, so none is copied."""
        texts = {n: self.files.skim(n) for n in self.editable if self._is_config(n)} | {
            name: " ".join(_find_strings(self._parse_code(name))) for name in self.code
        }
        found = set()
        for name, text in texts.items():
            for path in set(_DATA_FILE.findall(text)):
                found.add(posixpath.normpath(path.lstrip("/")))
                if folder := posixpath.dirname(name):
                    inside = rf"{re.escape(folder)}/(.*/)?{re.escape(posixpath.basename(path))}"
                    found.update(self.files.find_names(inside))
        return sorted((found & self.files.contents.keys()) - {*self.editable, ENDPOINTS})

    def list_unread_data(self) -> list[str]:
        """The files under `data/` that are none of Rasa's."""
        named = (path for f in self.training.values() for item in f.items for path in item.tables)
        tables = filter(self._can_copy, map(posixpath.normpath, named))
        read = set(map(self.files.identify, (*self.editable, *self.old_stories, *tables)))
        return [n for n in self.files.find_names("data/.*") if self.files.identify(n) not in read]

    def read_text(self, name: str) -> str:
        """One of the project's files, within the limit for YAML."""
        return self.files.read_text(name, MAX_YAML_BYTES)

    def _read_table(self, path: str) -> str | None:
        """Read a file that older training data names as a lookup table."""
        name = posixpath.normpath(path)
        return self.files.read_text(name) if self._can_copy(name) else None

    def _has(self, name: str, sections: str) -> bool:
        return has_section(self.files.skim(name), sections)

    def _is_standard(self, name: str) -> bool:
        """Whether this is an empty `config.yml` or `domain.yml`, which Rasa still wants."""
        is_named = name in ("config.yml", "domain.yml") and name not in self.files.links
        return is_named and not self._has(name, r"(?!version)\w+")

    def _is_config(self, name: str) -> bool:
        """Whether this is Rasa's config. Other tools have a `pipeline` too, beside other keys."""
        is_rasas = name == "config.yml" or not self._has(name, rf"(?!(?:{_CONFIG})\b)[\w.-]+")
        return (
            "config" in name and is_rasas and (self._is_standard(name) or self._has(name, _CONFIG))
        )

    def _has_dialogue(self, name: str) -> bool:
        """Whether YAML has stories or examples. Kubernetes has `rules` too, but without steps."""
        text = self.files.skim(name)
        has_steps = has_section(text, "stories|rules|flows|test_cases") and "steps:" in text
        return has_steps or _has_examples(text)

    def _can_copy(self, name: str) -> bool:
        is_plain = name in self.files.contents and name not in self.files.links
        return is_plain and self.files.size(name) <= MAX_YAML_BYTES

    def _parse_code(self, name: str) -> list[ast.AST]:
        """A module's nodes. One that this Python cannot parse has none, and is still copied."""
        try:
            with warnings.catch_warnings(action="ignore"):  # they would quote the code
                return list(ast.walk(ast.parse(self.files.read_bytes(name))))
        except (SyntaxError, ValueError, RecursionError):
            return []

    def _find_modules(self, dotted_names: Iterable[str]) -> list[str]:
        """The files that Python runs to import these."""
        paths = (
            "/".join(parts[: count + 1]) + ending
            for parts in (name.split(".") for name in dotted_names)
            for count in range(len(parts))
            for ending in (".py", "/__init__.py")
        )
        return [path for path in paths if path in self.files.contents]


def find_training_files(files: ProjectFiles) -> Iterator[str]:
    """The files with examples or value lists: those under `data/`, if any, and never the tests.

    A file to which links give several names is read under the first.
    """
    inside = "data/" if files.find_names("data/.*") else "(?!tests/|models/|results/)"
    seen = set()
    for match in files.find_matches(inside + r"(?i:.*\.(ya?ml|md|json))"):
        text = files.skim(match[0])
        if pattern := {"md": IN_MARKDOWN, "json": IN_JSON}.get(match[1].lower()):
            is_rasas = pattern.search(text) is not None
        else:
            is_rasas = (
                has_section(text, "nlu|responses") if inside == "data/" else _has_examples(text)
            )
        if is_rasas and files.identify(match[0]) not in seen:
            seen.add(files.identify(match[0]))
            yield match[0]


def _has_examples(text: str) -> bool:
    """Whether YAML has Rasa's examples or responses, and not only a section of the same name."""
    return (has_section(text, "nlu") and "examples" in text) or (
        has_section(text, "responses") and "utter_" in text
    )


def _is_harmless(node: Node, allowed: Mapping[str, str], key: str = "") -> bool:
    """Whether every value in a setting fits the pattern that is allowed for its key."""
    if node.is_mapping:
        return all(_is_harmless(value, allowed, key) for key, value in node.fields().items())
    if node.is_list:
        return all(_is_harmless(item, allowed, key) for item in node.items())
    return re.fullmatch(allowed.get(key, allowed[_ANY_OTHER]), node.text()) is not None


def _find_imports(name: str, nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The dotted names that a module imports, with its own, which needs its packages."""
    parts = name.removesuffix(".py").split("/")
    yield ".".join(parts)
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = [*parts[: -node.level], *filter(None, [node.module])]
            yield from (".".join([*package, alias.name]) for alias in node.names)


def _find_strings(nodes: Iterable[ast.AST]) -> Iterator[str]:
    return (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
