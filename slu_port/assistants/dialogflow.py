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
from slu_port.assistants.locales import closest_locale, source_locale
from slu_port.assistants.project import (
    Changes,
    Entries,
    Project,
    Translation,
    labels_of,
    with_lists,
    wording,
)
from slu_port.assistants.samples import filled
from slu_port.core.errors import CorpusError
from slu_port.core.languages import base_language, language_tag
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.formats.source import Contents, Row
from slu_port.formats.values import merge_lists
from slu_port.lang.example_values import slot_values

_REFERENCE = r"@([\w.-]*\w)(?::([\w-]+))?"
_SHOWN = {
    *("speech", "text", "title", "subtitle", "replies", "textToSpeech", "ssml", "displayText"),
    *("formattedText", "description", "accessibilityText", "destinationName", "header", "synonyms"),
}
_MAX_PHRASE_CHARS, _MAX_PHRASES = 768, 2000
_WEBHOOK = re.compile(r'"(displayName|genericWebService|serviceDirectory)"\s*:')


class _Agent(Project):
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
    def _file(self, kind: str, owner: str, language: str) -> str:
        """The file with an intent's `phrases`, or an entity's `entries`, in one language."""

    @abstractmethod
    def _items(self, kind: str, name: str) -> list[Any]:
        """The phrases or entries in such a file, which may be missing."""

    @abstractmethod
    def _document(self, kind: str, items: list[Any]) -> Any:
        """The content of such a file."""

    @abstractmethod
    def _parameters(self, name: str) -> dict[str, str]:
        """The type, with its @, of each parameter of the intent in this file."""

    @abstractmethod
    def _rows(self, phrase: Any, intent: str, language: str) -> Iterable[Utterance]:
        """A phrase's utterance."""

    @abstractmethod
    def _phrase(self, row: Utterance, parameters: dict[str, str]) -> Any:
        """An utterance's phrase."""

    @cached_property
    def _languages(self) -> list[str]:
        if (agent := self.files.json("agent.json")) is None:
            raise CorpusError(f"{self.files.root}: no agent.json; name the whole export")
        return [agent[self.default_key], *(agent.get(self.others_key) or ())]

    @cached_property
    def _language(self) -> str:
        return source_locale(self.source, self._languages, self.files.root)

    @cached_property
    def _new_language(self) -> str:
        """A root language, which serves all its regions. Only a few go by their region."""
        tag, root = language_tag(self.target).lower(), base_language(self.target)
        if begun := closest_locale(tag, set(self._languages) - {self._language}):
            return begun
        chinese = (
            closest_locale(tag, ("zh-cn", "zh-tw", "zh-hk")) if root in ("zh", "yue") else None
        )
        return chinese or (tag if tag == "pt-br" else {"nb": "no"}.get(root, root))

    @cached_property
    def _intents(self) -> dict[str, str]:
        return self._names(self.intent_file)

    @cached_property
    def _entities(self) -> dict[str, str]:
        return self._names(self.entity_file)

    @cached_property
    def _types(self) -> dict[str, str]:
        parameters = (item for name in self._intents for item in self._parameters(name).items())
        return {label: type_name.lstrip("@") for label, type_name in parameters}

    def read(self) -> Contents:
        rows = (
            Row(row, self.files.place(self._file("phrases", name, self._language)))
            for name in self._intents
            for row in self._examples(name, self._language)
        )
        return with_lists(rows, self._language, self._lists, self._types)

    def present(self) -> list[Utterance]:
        return [row for name in self._intents for row in self._examples(name, self._new_language)]

    def form(self, row: Utterance) -> str | None:
        return wording(row) if len(row.text) <= _MAX_PHRASE_CHARS else None

    def write(self, translation: Translation) -> Changes:
        changes, new = Changes(), self._new_language
        if new not in self._languages:
            agent = self.files.json("agent.json") | {self.others_key: [*self._languages[1:], new]}
            changes.files["agent.json"] = self.files.json_like("agent.json", agent)
        for name in self._intents:
            sources = self._examples(name, self._language)
            if sources and not self._examples(name, new):
                parameters, rows = self._parameters(name), translation.examples(sources)
                phrases = [self._phrase(row, parameters) for row in rows[:_MAX_PHRASES]]
                self._put(changes, "phrases", name, phrases)
                if rows[_MAX_PHRASES:]:
                    advice = f"Dialogflow takes only the first {_MAX_PHRASES:,} new phrases of"
                    changes.name([self._intents[name]], advice)
        for name in self._entities:
            self._port_entity(name, translation, changes)
        for match in self.files.matches(self.message_file):
            document = self.files.json(match[0])
            if self._add_messages(document, match["name"], translation):
                changes.files[match[0]] = self.files.json_like(match[0], document)
        regexes = (entity for name, entity in self._entities.items() if self._is_regex(name))
        changes.name(regexes, "These entities are regexes, and are copied unchanged")
        changes.name(self._webhooks(), "Webhooks still give their own answers for")
        others = self.files.matches(r"(playbooks|generators|generativeSettings|testCases)/.*")
        changes.name((match[1] for match in others), "These are not translated")
        excluded = self.files.matches(
            rf"entityTypes/([^/]+)/excludedPhrases/{self._language}\.json"
        )
        for match in excluded:
            if (
                name := match[0].replace(f"/{self._language}.", f"/{new}.")
            ) not in self.files.contents:
                old = self.files.json(match[0]).get("excludedPhrases", ())
                values = translation.values(phrase["value"] for phrase in old)
                document = {"excludedPhrases": [{"value": v, "languageCode": new} for v in values]}
                changes.files[name] = self.files.json_like(match[0], document)
        return changes

    def _names(self, pattern: str) -> dict[str, str]:
        found = (match[0] for match in self.files.matches(pattern))
        return {name: self.files.json(name)[self.name_key] for name in found}

    def _examples(self, name: str, language: str) -> list[Utterance]:
        phrases = self._items("phrases", self._file("phrases", name, language))
        rows = (row for each in phrases for row in self._rows(each, self._intents[name], language))
        return [row for row in rows if row.text.strip()]

    def _entries(self, name: str, language: str) -> Entries:
        entries = self._items("entries", self._file("entries", name, language))
        return merge_lists(
            (each["value"], each.get("synonyms") or [each["value"]]) for each in entries
        )

    @cached_property
    def _lists(self) -> dict[str, Entries]:
        """Composite entities, whose entries refer to others, list no values."""
        plain = {
            name: entity for name, entity in self._entities.items() if not self._is_regex(name)
        }
        lists = {entity: self._entries(name, self._language) for name, entity in plain.items()}
        return {entity: each for entity, each in lists.items() if not any(map(_refers, each))}

    def _is_regex(self, name: str) -> bool:
        entity = self.files.json(name)
        return bool(entity.get("isRegexp")) or entity.get("kind") == "KIND_REGEXP"

    def _port_entity(self, name: str, translation: Translation, changes: Changes) -> None:
        entity, settings = self._entities[name], self.files.json(name)
        begun = self._items("entries", self._file("entries", name, self._new_language))
        entries = self._entries(name, self._language)
        # Without synonyms, a value is itself the words that are said.
        is_plain = settings.get("isEnum") or settings.get("kind") == "KIND_LIST"
        done = {entry["value"] for entry in begun}
        if done and (is_plain or entity not in self._lists or not done & entries.keys()):
            return
        entries = {value: ways for value, ways in entries.items() if value not in done}
        if entity in self._lists:
            labels = labels_of(entity, self._types)
            if is_plain:
                entries = {way: [way] for way in translation.values(entries, labels)}
            else:
                entries = translation.entries(entries, labels)
        elif not self._is_regex(name):
            entries = {text: [text] for text in translation.alternatives(entity, entries)}
        if new := [{"value": v, "synonyms": list(w)} for v, w in entries.items() if v not in done]:
            self._put(changes, "entries", name, [*begun, *new])

    def _put(self, changes: Changes, kind: str, owner: str, items: list[Any]) -> None:
        old, new = (self._file(kind, owner, each) for each in (self._language, self._new_language))
        changes.files[new] = self.files.json_like(old, self._document(kind, items))

    def _add_messages(self, value: Any, owner: str, translation: Translation) -> bool:
        """Any list may hold messages or prompts, each tagged with its language."""
        if not isinstance(value, dict | list):
            return False
        inner = value.values() if isinstance(value, dict) else value
        changed = [self._add_messages(each, owner, translation) for each in inner]
        if isinstance(value, dict):
            return any(changed)
        tagged = [(each.get(self.language_key), each) for each in value if isinstance(each, dict)]
        old = [each for language, each in tagged if language == self._language]
        begun = [each for language, each in tagged if language == self._new_language]
        done = {_channel(each) for each in begun if _says_something(each)}
        new = [
            self._message(each, owner, translation) | {self.language_key: self._new_language}
            for each in old
            if _channel(each) not in done and (_says_something(each) or not begun)
        ]
        if new:
            value[:] = [each for each in value if each not in begun or _says_something(each)] + new
        return bool(new) or any(changed)

    def _message(self, message: Any, owner: str, translation: Translation) -> Any:
        if isinstance(message.get("value"), str):
            return message | {"value": translation.say(owner, message["value"])}
        if isinstance(message.get("speech"), list):
            return message | {"speech": translation.alternatives(owner, message["speech"])}
        if isinstance(message.get("text"), dict):
            texts = translation.alternatives(owner, message["text"].get("text", ()))
            return message | {"text": message["text"] | {"text": texts}}
        return translation.shown(owner, message, _SHOWN)

    def _webhooks(self) -> Iterator[str]:
        for match in self.files.matches(self.message_file):
            if re.search(r'"webhook(Used)?":\s*(true|"[^"])', self.files.text(match[0])):
                yield match["name"]


def _refers(entry: str) -> bool:
    return re.search(rf"(?<!\w){_REFERENCE}", entry) is not None


def _channel(message: Any) -> object:
    return message.get("platform") or message.get("channel")


def _says_something(message: Any) -> bool:
    """The console leaves an empty text message for each language that is added."""
    if str(message.get("type")) in ("0", "message"):
        return bool(message.get("speech"))
    return message.get("text") not in ({}, {"text": []}) and message.get("value") != ""


def _row(intent: str, parts: Iterable[tuple[str, str | None]]) -> Utterance:
    segments = (
        Segment(text, Span(0, 0, label) if label and text.strip() else None)
        for text, label in parts
    )
    return Utterance(text="", intent=intent).with_segments(segments)


class DialogflowES(_Agent):
    """Phrases and entries are in files beside their intent's or entity's."""

    platform = "dialogflow-es"
    marker = r"((?:[^/]+/)?)intents/[^/]+_usersays_[^/]+\.json"
    default_key, others_key = "language", "supportedLanguages"
    language_key, name_key = "lang", "name"
    intent_file = message_file = r"intents/(?!.*_usersays_[\w-]+\.json)(?P<name>[^/]+)\.json"
    entity_file = r"entities/(?!.*_entries_[\w-]+\.json)[^/]+\.json"
    own_files = r"(agent|package|customSmalltalkResponses[\w-]*|(intents|entities)/[^/]+)\.json"

    def unchecked(self) -> list[str]:
        webhook = self.files.json("agent.json").get("webhook") or {}
        return ["agent.json"] if webhook.get("url") else []

    def _file(self, kind: str, owner: str, language: str) -> str:
        infix = "usersays" if kind == "phrases" else "entries"
        return f"{owner.removesuffix('.json')}_{infix}_{language.lower()}.json"

    def _items(self, kind: str, name: str) -> list[Any]:
        return self.files.json(name, [])

    def _document(self, kind: str, items: list[Any]) -> Any:
        return items

    def _parameters(self, name: str) -> dict[str, str]:
        responses = self.files.json(name).get("responses") or ()
        listed = (each for response in responses for each in response.get("parameters") or ())
        phrases = self._items("phrases", self._file("phrases", name, self._language))
        parts = (part for phrase in phrases for part in phrase["data"] if _label(part))
        annotated = {str(_label(part)): part["meta"] for part in parts}
        return annotated | {
            each["name"]: each["dataType"] for each in listed if each.get("dataType")
        }

    def _rows(self, phrase: Any, intent: str, language: str) -> Iterable[Utterance]:
        row = _row(intent, ((part.get("text", ""), _label(part)) for part in phrase["data"]))
        if not phrase.get("isTemplate"):
            return [row]
        types = {label or name: name for name, label in re.findall(_REFERENCE, row.text)}
        values = {s: slot_values(s, t, self._lists.get(t), language) for s, t in types.items()}
        return filled(re.sub(_REFERENCE, lambda m: f"{{{m[2] or m[1]}}}", row.text), intent, values)

    def _phrase(self, row: Utterance, parameters: dict[str, str]) -> Any:
        parts = [
            {"text": text, "alias": span.label, "meta": parameters[span.label], "userDefined": True}
            if span and span.label in parameters
            else {"text": text, "userDefined": False}
            for text, span in row.segments()
        ]
        name = uuid.uuid5(uuid.NAMESPACE_OID, f"{self._new_language} {row.intent} {row.text}")
        return {"id": str(name), "data": parts, "isTemplate": False, "count": 0}


def _label(part: Any) -> str | None:
    meta = part.get("meta")
    return None if meta in (None, "", "@sys.ignore") else part.get("alias") or meta.lstrip("@")


class DialogflowCX(_Agent):
    """Phrases and entries are in a folder of their intent's or entity's, a file to a language."""

    platform = "dialogflow-cx"
    marker = r"((?:[^/]+/)?)intents/[^/]+/trainingPhrases/[^/]+\.json"
    default_key, others_key = "defaultLanguageCode", "supportedLanguageCodes"
    language_key, name_key = "languageCode", "displayName"
    intent_file, entity_file = r"intents/[^/]+/[^/]+\.json", r"entityTypes/[^/]+/[^/]+\.json"
    message_file = r"(flows/.+|agentTransitionRouteGroups)/(?P<name>[^/]+)\.json"
    _KEYS: ClassVar = {"phrases": "trainingPhrases", "entries": "entities"}
    own_files = (
        r"(agent|(webhooks|testCases|agentTransitionRouteGroups|generativeSettings)/[^/]+"
        r"|(intents|entityTypes|flows|generators|playbooks|tools)/[^/]+/.+)\.json"
        r"|tools/[^/]+/schema\.ya?ml|playbooks/[^/]+/[^/]+\.py"
    )

    def copied(self) -> list[str]:
        """People keep a webhook's own code and keys in the folder that has its settings."""
        return [
            name
            for name in super().copied()
            if not name.startswith("webhooks/") or _WEBHOOK.search(self.files.skimmed(name))
        ]

    def unchecked(self) -> list[str]:
        return [name for name in self.copied() if re.match(r"webhooks/|tools/|.*\.py$", name)]

    def _file(self, kind: str, owner: str, language: str) -> str:
        return f"{owner.rpartition('/')[0]}/{self._KEYS[kind]}/{language}.json"

    def _items(self, kind: str, name: str) -> list[Any]:
        return self.files.json(name, {}).get(self._KEYS[kind], [])

    def _document(self, kind: str, items: list[Any]) -> Any:
        return {self._KEYS[kind]: [item | {"languageCode": self._new_language} for item in items]}

    def _parameters(self, name: str) -> dict[str, str]:
        parameters = self.files.json(name).get("parameters") or ()
        return {parameter["id"]: parameter["entityType"] for parameter in parameters}

    def _rows(self, phrase: Any, intent: str, language: str) -> Iterable[Utterance]:
        return [_row(intent, ((p.get("text", ""), p.get("parameterId")) for p in phrase["parts"]))]

    def _phrase(self, row: Utterance, parameters: dict[str, str]) -> Any:
        parts = [
            {"text": text}
            | ({"parameterId": span.label} if span and span.label in parameters else {})
            for text, span in row.segments()
        ]
        return {"parts": parts, "repeatCount": 1}
