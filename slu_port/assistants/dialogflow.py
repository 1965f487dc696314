"""Dialogflow ES and CX: an agent's export, to which a language is added.

The two keep the same things under other names. What differs is in the two classes at the end.
"""

import re
import uuid
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.project import Project, find_labels, make_contents, to_wording
from slu_port.assistants.samples import fill_samples
from slu_port.assistants.template import Blank, Entries, Filling, Template
from slu_port.core.errors import CorpusError
from slu_port.core.languages import base_language, language_tag
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.formats.source import Contents, FileRow
from slu_port.formats.values import merge_lists
from slu_port.lang.identifying import find_closest_locale

_REFERENCE = r"@([\w.-]*\w)(?::([\w-]+))?"
_SHOWN = {
    *("speech", "text", "title", "subtitle", "replies", "textToSpeech", "ssml", "displayText"),
    *("formattedText", "description", "accessibilityText", "destinationName", "header", "synonyms"),
}
_MAX_PHRASE_CHARS, _MAX_PHRASES = 768, 2000
_WEBHOOK_KEY = r'"(displayName|genericWebService|serviceDirectory)"\s*:'


class _Agent(Project):
    """What ES and CX share. The class variables and abstract methods give each one's names."""

    title = "Dialogflow ES and CX"
    placeholder = (
        r"(?P<call>\$sys\.func\.\w+(?P<list>\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)))|\$?\{[^{}\n]*\}"
        r"|[$#@][^\W\d][\w-]*(?:[.:][\w-]+|\[\d+\])*"
    )
    is_imported_as_zip = True

    default_key: ClassVar[str]
    others_key: ClassVar[str]
    language_key: ClassVar[str]
    name_key: ClassVar[str]
    intent_file: ClassVar[str]
    entity_file: ClassVar[str]
    message_file: ClassVar[str]

    def __init__(self, files: ProjectFiles, source: str | None = None, target: str = "") -> None:
        # Files are named for their intents, such as `.NET help`.
        super().__init__(replace(files, shows_hidden=True), source, target)

    @abstractmethod
    def _name_file(self, kind: str, owner: str, language: str) -> str:
        """The file with an intent's `phrases`, or an entity's `entries`, in one language."""

    @abstractmethod
    def _unwrap(self, kind: str, document: Any) -> list[Any]:
        """The phrases or entries in the content of such a file."""

    @abstractmethod
    def _wrap(self, kind: str, items: list[Any]) -> Any:
        """The content of such a file, for these phrases or entries in the new language."""

    @abstractmethod
    def _read_parameters(self, name: str) -> dict[str, str]:
        """The type, with its @, of each parameter of the intent in this file."""

    @abstractmethod
    def _read_phrase(self, phrase: Any, intent: str, language: str) -> Iterable[Utterance]:
        """Read a training phrase. One that is a template gives several rows."""

    @abstractmethod
    def _make_phrase(self, row: Utterance, parameters: dict[str, str]) -> Any:
        """Make a training phrase of a row."""

    @cached_property
    def _languages(self) -> list[str]:
        if (agent := self.files.read_json("agent.json")) is None:
            raise CorpusError(f"{self.files.root}: no agent.json; name the whole export")
        return [agent[self.default_key], *(agent.get(self.others_key) or ())]

    @cached_property
    def _language(self) -> str:
        return self.choose_source_locale(self._languages, self.files.root)

    @cached_property
    def _new_language(self) -> str:
        """The code to add: a root language, which serves all its regions, for all but a few."""
        tag, root = language_tag(self.target).lower(), base_language(self.target)
        if begun := find_closest_locale(tag, set(self._languages) - {self._language}):
            return begun
        chinese = (
            find_closest_locale(tag, ("zh-cn", "zh-tw", "zh-hk")) if root in ("zh", "yue") else None
        )
        return chinese or (tag if tag == "pt-br" else {"nb": "no"}.get(root, root))

    @cached_property
    def _intents(self) -> dict[str, str]:
        return self._read_names(self.intent_file)

    @cached_property
    def _entities(self) -> dict[str, str]:
        return self._read_names(self.entity_file)

    @cached_property
    def _types(self) -> dict[str, str]:
        parameters = (
            item for name in self._intents for item in self._read_parameters(name).items()
        )
        return {label: type_name.lstrip("@") for label, type_name in parameters}

    def read(self) -> Contents:
        rows = (
            FileRow(row, self.files.place(self._name_file("phrases", name, self._language)))
            for name in self._intents
            for row in self._read_examples(name, self._language)
        )
        patterns = (
            (entity, _read_entries(self._read_items("entries", name, self._language)))
            for name, entity in self._entities.items()
            if self._is_regex(name)
        )
        return make_contents(rows, self._language, self._lists, self._types, patterns)

    def read_present(self) -> list[Utterance]:
        return [
            row for name in self._intents for row in self._read_examples(name, self._new_language)
        ]

    def to_form(self, row: Utterance) -> str | None:
        return to_wording(row) if len(row.text) <= _MAX_PHRASE_CHARS else None

    def lay_out(self, template: Template) -> None:
        if self._new_language not in self._languages:
            languages = {self.others_key: [*self._languages[1:], self._new_language]}
            agent = self.files.read_placed_json("agent.json") | languages
            template.add_json("agent.json", agent, like="agent.json")
        for name in self._intents:
            self._lay_out_phrases(name, template)
        for name in self._entities:
            self._lay_out_entity(name, template)
        for match in self.files.find_matches(self.message_file):
            document = self.files.read_placed_json(match[0])
            if self._add_messages(document, match["name"], template):
                template.add_json(match[0], document, like=match[0])
        regexes = (entity for name, entity in self._entities.items() if self._is_regex(name))
        template.advise(regexes, "These entities are regexes, and are copied unchanged")
        template.advise(self._find_webhook_users(), "Webhooks still give their own answers for")
        others = self.files.find_matches(r"(playbooks|generators|generativeSettings|testCases)/.*")
        template.advise((match[1] for match in others), "These are not translated")

    def _read_names(self, pattern: str) -> dict[str, str]:
        names = self.files.find_names(pattern)
        return {name: self.files.read_json(name)[self.name_key] for name in names}

    def _read_items(self, kind: str, owner: str, language: str) -> list[Any]:
        return self._unwrap(kind, self.files.read_json(self._name_file(kind, owner, language), {}))

    def _read_examples(self, name: str, language: str) -> list[Utterance]:
        intent, phrases = self._intents[name], self._read_items("phrases", name, language)
        rows = (row for each in phrases for row in self._read_phrase(each, intent, language))
        return [row for row in rows if row.text.strip()]

    @cached_property
    def _lists(self) -> dict[str, Entries]:
        """Each entity's value list. Regexes, and composites that refer to others, have none."""
        plain = {
            name: entity for name, entity in self._entities.items() if not self._is_regex(name)
        }
        lists = {
            entity: _read_entries(self._read_items("entries", name, self._language))
            for name, entity in plain.items()
        }
        return {
            entity: each for entity, each in lists.items() if not any(map(_has_reference, each))
        }

    def _is_regex(self, name: str) -> bool:
        entity = self.files.read_json(name)
        return bool(entity.get("isRegexp")) or entity.get("kind") == "KIND_REGEXP"

    def _lay_out_phrases(self, name: str, template: Template) -> None:
        sources = self._read_examples(name, self._language)
        if not sources or self._read_examples(name, self._new_language):
            return
        parameters = self._read_parameters(name)

        def make_phrases(filling: Filling) -> list[Any]:
            rows = filling.examples(sources)
            if len(rows) > _MAX_PHRASES:
                advice = f"Dialogflow takes only the first {_MAX_PHRASES:,} new phrases of"
                filling.advice.append((advice, [self._intents[name]]))
            phrases = [self._make_phrase(row, parameters) for row in rows[:_MAX_PHRASES]]
            return self._wrap("phrases", phrases)

        old, new = self._name_files("phrases", name)
        template.add_json(new, Blank(make_phrases), like=old)

    def _lay_out_entity(self, name: str, template: Template) -> None:
        """Add the entries that the new language lacks, to any that it has."""
        entity, settings = self._entities[name], self.files.read_json(name)
        old, new = self._name_files("entries", name)
        begun = self._unwrap("entries", self.files.read_placed_json(new, {}))
        entries = _read_entries(self._unwrap("entries", self.files.read_placed_json(old, {})))
        # Without synonyms, a value is itself the words that are said.
        is_plain = settings.get("isEnum") or settings.get("kind") == "KIND_LIST"
        done = {entry["value"] for entry in begun}
        is_mapped = entity in self._lists and not is_plain
        if old not in self.files.contents or (done and not (is_mapped and done & entries.keys())):
            return
        entries = {value: ways for value, ways in entries.items() if value not in done}
        if is_mapped:
            ported = template.entries(entries, find_labels(entity, self._types))
        elif entity in self._lists:
            ported = template.values(entries, find_labels(entity, self._types)).then(_as_entries)
        elif self._is_regex(name):
            ported = Blank(lambda _: entries)
        else:  # a composite, whose references are placeholders
            ported = template.variants(entity, entries, by_user=True).then(_as_entries)

        def encode(entries: Entries) -> bytes | None:
            added = [{"value": v, "synonyms": [*w]} for v, w in entries.items() if v not in done]
            document = self._wrap("entries", [*begun, *added])
            return self.files.encode_json_like(old, document) if added else None

        template.files[new] = ported.then(encode)

    def _name_files(self, kind: str, owner: str) -> list[str]:
        """Name such a file in the old language, and in the new."""
        return [self._name_file(kind, owner, each) for each in (self._language, self._new_language)]

    def _add_messages(self, value: Any, owner: str, template: Template) -> bool:
        """Add the new language to each list of messages or prompts, and say whether any was added.

        Such a list may lie at any depth. Each of its items is tagged with a language.
        """
        if not isinstance(value, dict | list):
            return False
        inner = value.values() if isinstance(value, dict) else value
        changed = [self._add_messages(each, owner, template) for each in inner]
        if isinstance(value, dict):
            return any(changed)
        tagged = [(each.get(self.language_key), each) for each in value if isinstance(each, dict)]
        old = [each for language, each in tagged if language == self._language]
        begun = [each for language, each in tagged if language == self._new_language]
        done = {_get_channel(each) for each in begun if _says_something(each)}
        new = [
            _lay_out_message(each, owner, template) | {self.language_key: self._new_language}
            for each in old
            if _get_channel(each) not in done and (_says_something(each) or not begun)
        ]
        if new:
            value[:] = [each for each in value if each not in begun or _says_something(each)] + new
        return bool(new) or any(changed)

    def _find_webhook_users(self) -> Iterator[str]:
        for match in self.files.find_matches(self.message_file):
            if re.search(r'"webhook(Used)?":\s*(true|"[^"])', self.files.read_text(match[0])):
                yield match["name"]


def _lay_out_message(message: Any, owner: str, template: Template) -> Any:
    if isinstance(message.get("value"), str):
        return message | {"value": template.response(owner, message["value"])}
    if isinstance(message.get("speech"), list):
        return message | {"speech": template.variants(owner, message["speech"])}
    if isinstance(message.get("text"), dict):
        texts = template.variants(owner, message["text"].get("text", ()))
        return message | {"text": message["text"] | {"text": texts}}
    return template.responses_in(owner, message, _SHOWN)


def _read_entries(items: Iterable[Any]) -> dict[Any, tuple[str, ...]]:
    return merge_lists((each["value"], each.get("synonyms") or [each["value"]]) for each in items)


def _as_entries(values: Iterable[str]) -> Entries:
    return {value: [value] for value in values}


def _has_reference(entry: str) -> bool:
    return re.search(rf"(?<!\w){_REFERENCE}", entry) is not None


def _get_channel(message: Any) -> object:
    return message.get("platform") or message.get("channel")


def _says_something(message: Any) -> bool:
    """Whether a message is not the empty one that the console adds for each new language."""
    if str(message.get("type")) in ("0", "message"):
        return bool(message.get("speech"))
    return message.get("text") not in ({}, {"text": []}) and message.get("value") != ""


def _join_parts(intent: str, parts: Iterable[tuple[str, str | None]]) -> Utterance:
    segments = (
        Segment(text, Span(0, 0, label) if label and text.strip() else None)
        for text, label in parts
    )
    return Utterance(text="", intent=intent).with_segments(segments)


class DialogflowES(_Agent):
    """An ES agent, whose phrases and entries lie in files beside their intent's or entity's."""

    platform = "dialogflow-es"
    marker = r"((?:[^/]+/)?)intents/[^/]+_usersays_[^/]+\.json"
    default_key, others_key = "language", "supportedLanguages"
    language_key, name_key = "lang", "name"
    intent_file = message_file = r"intents/(?!.*_usersays_[\w-]+\.json)(?P<name>[^/]+)\.json"
    entity_file = r"entities/(?!.*_entries_[\w-]+\.json)[^/]+\.json"
    own_files = r"(agent|package|customSmalltalkResponses[\w-]*|(intents|entities)/[^/]+)\.json"

    def list_opaque_files(self) -> list[str]:
        webhook = self.files.read_json("agent.json").get("webhook") or {}
        return ["agent.json"] if webhook.get("url") else []

    def _name_file(self, kind: str, owner: str, language: str) -> str:
        infix = "usersays" if kind == "phrases" else "entries"
        return f"{owner.removesuffix('.json')}_{infix}_{language.lower()}.json"

    def _unwrap(self, kind: str, document: Any) -> list[Any]:
        return list(document)

    def _wrap(self, kind: str, items: list[Any]) -> Any:
        return items

    def _read_parameters(self, name: str) -> dict[str, str]:
        responses = self.files.read_json(name).get("responses") or ()
        listed = (each for response in responses for each in response.get("parameters") or ())
        phrases = self._read_items("phrases", name, self._language)
        parts = (part for phrase in phrases for part in phrase["data"] if _get_label(part))
        annotated = {str(_get_label(part)): part["meta"] for part in parts}
        return annotated | {
            each["name"]: each["dataType"] for each in listed if each.get("dataType")
        }

    def _read_phrase(self, phrase: Any, intent: str, language: str) -> Iterable[Utterance]:
        row = _join_parts(
            intent, ((part.get("text", ""), _get_label(part)) for part in phrase["data"])
        )
        if not phrase.get("isTemplate"):
            return [row]
        types = {label or name: name for name, label in re.findall(_REFERENCE, row.text)}
        sample = re.sub(_REFERENCE, lambda match: f"{{{match[2] or match[1]}}}", row.text)
        return fill_samples([sample], intent, types, self._lists, language)

    def _make_phrase(self, row: Utterance, parameters: dict[str, str]) -> Any:
        parts = [
            {"text": text, "alias": span.label, "meta": parameters[span.label], "userDefined": True}
            if span and span.label in parameters
            else {"text": text, "userDefined": False}
            for text, span in row.segments()
        ]
        name = uuid.uuid5(uuid.NAMESPACE_OID, f"{self._new_language} {row.intent} {row.text}")
        return {"id": str(name), "data": parts, "isTemplate": False, "count": 0}


def _get_label(part: Any) -> str | None:
    meta = part.get("meta")
    return None if meta in (None, "", "@sys.ignore") else part.get("alias") or meta.lstrip("@")


class DialogflowCX(_Agent):
    """A CX agent, whose intents and entities are folders, with a file for each language."""

    platform = "dialogflow-cx"
    marker = r"((?:[^/]+/)?)intents/[^/]+/trainingPhrases/[^/]+\.json"
    default_key, others_key = "defaultLanguageCode", "supportedLanguageCodes"
    language_key, name_key = "languageCode", "displayName"
    intent_file, entity_file = r"intents/[^/]+/[^/]+\.json", r"entityTypes/[^/]+/[^/]+\.json"
    message_file = r"(flows/.+|agentTransitionRouteGroups)/(?P<name>[^/]+)\.json"
    _KEYS: ClassVar = {
        "phrases": "trainingPhrases",
        "entries": "entities",
        "excluded": "excludedPhrases",
    }
    own_files = (
        r"(agent|(webhooks|testCases|agentTransitionRouteGroups|generativeSettings)/[^/]+"
        r"|(intents|entityTypes|flows|generators|playbooks|tools)/[^/]+/.+)\.json"
        r"|tools/[^/]+/schema\.ya?ml|playbooks/[^/]+/[^/]+\.py"
    )

    def lay_out(self, template: Template) -> None:
        super().lay_out(template)
        excluded = rf"entityTypes/[^/]+/excludedPhrases/{self._language}\.json"
        for old in self.files.find_names(excluded):
            new = f"{old.rpartition('/')[0]}/{self._new_language}.json"
            if new not in self.files.contents:
                phrases = self._unwrap("excluded", self.files.read_placed_json(old))
                document = template.values(phrase["value"] for phrase in phrases).then(
                    lambda values: self._wrap("excluded", [{"value": value} for value in values])
                )
                template.add_json(new, document, like=old)

    def list_files_to_copy(self) -> list[str]:
        """Of `webhooks/`, copy only the settings. People keep their own code and keys there too."""
        settings = self.files.find_names(r"webhooks/[^/]+\.json", _WEBHOOK_KEY)
        names = super().list_files_to_copy()
        return [name for name in names if name in settings or not name.startswith("webhooks/")]

    def list_opaque_files(self) -> list[str]:
        names = self.list_files_to_copy()
        return [name for name in names if re.match(r"webhooks/|tools/|.*\.py$", name)]

    def _name_file(self, kind: str, owner: str, language: str) -> str:
        return f"{owner.rpartition('/')[0]}/{self._KEYS[kind]}/{language}.json"

    def _unwrap(self, kind: str, document: Any) -> list[Any]:
        return document.get(self._KEYS[kind], [])

    def _wrap(self, kind: str, items: list[Any]) -> Any:
        return {self._KEYS[kind]: [item | {"languageCode": self._new_language} for item in items]}

    def _read_parameters(self, name: str) -> dict[str, str]:
        parameters = self.files.read_json(name).get("parameters") or ()
        return {parameter["id"]: parameter["entityType"] for parameter in parameters}

    def _read_phrase(self, phrase: Any, intent: str, language: str) -> Iterable[Utterance]:
        return [
            _join_parts(
                intent, ((p.get("text", ""), p.get("parameterId")) for p in phrase["parts"])
            )
        ]

    def _make_phrase(self, row: Utterance, parameters: dict[str, str]) -> Any:
        parts = [
            {"text": text}
            | ({"parameterId": span.label} if span and span.label in parameters else {})
            for text, span in row.segments()
        ]
        return {"parts": parts, "repeatCount": 1}
