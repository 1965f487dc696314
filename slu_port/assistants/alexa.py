"""Alexa: an interaction model, alone or in a skill's folder. Only the new locale's is written."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.locales import source_locale, target_locale
from slu_port.assistants.project import (
    Changes,
    Entries,
    Project,
    Translation,
    labels_of,
    with_lists,
)
from slu_port.assistants.samples import as_sample, filled, tidied
from slu_port.core.folders import FolderEntry
from slu_port.core.utterance import Utterance
from slu_port.formats.source import Contents, Row
from slu_port.formats.values import merge_lists
from slu_port.lang.example_values import slot_values
from slu_port.lang.tokens import normalise

_LOCALES = (
    *("ar-SA", "de-DE", "en-US", "en-AU", "en-CA", "en-GB", "en-IN", "es-ES", "es-MX", "es-US"),
    *("fr-FR", "fr-CA", "hi-IN", "it-IT", "ja-JP", "nl-NL", "pt-BR"),
)
_LOCALE = r"[a-z]{2}-[A-Z]{2}"
_MAX_VALUE_CHARS = 140
_PHRASE_TYPE = "AMAZON.SearchQuery"


class Alexa(Project):
    """Values keep their names and ids, which the skill's code reads, and gain new synonyms."""

    platform, title = "alexa", "Alexa"

    @classmethod
    def recognises(cls, files: ProjectFiles) -> bool:
        return bool(_find_models(files))

    @cached_property
    def _models(self) -> dict[str, str]:
        """Each model's file by its locale. One with another name is taken to be in the source's."""
        names = _find_models(self.files)
        named = {PurePosixPath(n).stem: n for n in sorted(names, key=lambda n: "en-US" not in n)}
        by_locale = {stem: name for stem, name in named.items() if re.fullmatch(_LOCALE, stem)}
        return by_locale or {self.source or "en-US": names[0]}

    @cached_property
    def _locale(self) -> str:
        return source_locale(self.source, self._models, self.files.root)

    @cached_property
    def _new_file(self) -> PurePosixPath:
        locale = target_locale(self.target, self._models, _LOCALES, "Alexa")
        return PurePosixPath(self._models[self._locale]).with_name(f"{locale}.json")

    @cached_property
    def _begun(self) -> Any:
        """The target locale's model so far, even where only the file beside it was named."""
        name, beside = str(self._new_file), self.files.root / self._new_file
        files = ProjectFiles(self.files.root, [FolderEntry(name, beside)])
        return (files if beside.is_file() else self.files).json(name, {"languageModel": {}})

    @cached_property
    def _slots(self) -> dict[str, dict[str, str]]:
        intents = _language_model(self.files.json(self._models[self._locale]))["intents"]
        return {intent["name"]: _slot_types(intent) for intent in intents}

    @cached_property
    def _types(self) -> dict[str, str]:
        return {slot: name for slots in self._slots.values() for slot, name in slots.items()}

    def read(self) -> Contents:
        name = self._models[self._locale]
        model, place = _language_model(self.files.json(name)), self.files.place(name)
        rows = (
            Row(row, f"{place}, {intent['name']}")
            for intent, rows in _examples(model, self._locale)
            for row in rows
        )
        language = self._locale if name.endswith(f"{self._locale}.json") else None
        return with_lists(rows, language, _lists(model), self._types)

    def present(self) -> list[Utterance]:
        examples = _examples(_language_model(self._begun), self.target)
        return [row for _, rows in examples for row in rows]

    def form(self, row: Utterance) -> str | None:
        sample = self._sample(row)
        return sample and sample.lower()

    def write(self, translation: Translation) -> Changes:
        name, changes = self._models[self._locale], Changes()
        document = self.files.json(name)
        model, begun = _language_model(document), _language_model(self._begun)
        done = {each["name"] for each in begun.get("intents", ()) if each.get("samples")}
        for intent, rows in list(_examples(model, self._locale)):
            if intent["name"] not in done:
                self._port_intent(intent, rows, translation)
        done = {each["name"] for each in begun.get("types", ()) if each.get("values")}
        for slot_type in model.get("types") or ():
            if slot_type["name"] not in done:
                self._port_type(slot_type, translation)
        done = {each["id"] for each in _interaction_model(self._begun).get("prompts", ())}
        for prompt in _interaction_model(document).get("prompts") or ():
            if prompt["id"] not in done:
                prompt["variations"] = [
                    variation | {"value": text}
                    for variation in prompt["variations"]
                    for text in translation.alternatives(prompt["id"], [variation["value"]])
                ]
        if begun:
            _interaction_model(document).update(
                _merged(_interaction_model(self._begun), _interaction_model(document))
            )
        else:
            changes.name([model.get("invocationName", "")], "Choose an invocation name in place of")
        changes.files[str(self._new_file)] = self.files.json_like(name, document)
        changes.name(
            (name for name in self._types.values() if re.match(r"AMAZON\.[A-Z]{2}_", name)),
            "These built-in types belong to one country, and the new locale may lack them",
        )
        changes.name(
            [self._new_file.stem], "Add to skill.json, and to the skill code's own answers"
        )
        return changes

    def _port_intent(self, intent: Any, rows: list[Utterance], translation: Translation) -> None:
        if intent.get("samples"):
            intent["samples"] = list(filter(None, map(self._sample, translation.examples(rows))))
        for slot in intent.get("slots") or ():
            if slot.get("samples"):
                name = f"{intent['name']}, answer for {slot['name']}"
                said = map(self._spoken, translation.alternatives(name, slot["samples"]))
                slot["samples"] = list(dict.fromkeys(filter(None, said)))

    def _port_type(self, slot_type: Any, translation: Translation) -> None:
        """Two values may have one name and differ in their ids, so each keeps its own synonyms."""
        if not (old := slot_type.get("values")):
            return
        name = slot_type["name"]
        entries = dict(translation.entries(_entries(slot_type), labels_of(name, self._types)))
        names = [entry["name"] for entry in old]
        kept = [entry for entry in old if entry["name"]["value"] in entries]
        added = entries.keys() - {each["value"] for each in names}
        slot_type["values"] = kept + [{"name": {"value": v}} for v in entries if v in added]
        uses = Counter(each["value"] for each in names)
        for each in names:
            ways, own = entries.get(each["value"], ()), translation.ways_of(_ways(each))
            ways = [way for way in ways if uses[each["value"]] == 1 or normalise(way) in own]
            synonyms = [
                way for way in ways if way != each["value"] and len(way) <= _MAX_VALUE_CHARS
            ]
            if synonyms or "synonyms" in each:
                each["synonyms"] = synonyms

    def _sample(self, row: Utterance) -> str | None:
        """A slot for free text needs words beside it, and no other slot."""
        slots = self._slots.get(row.intent or "", {})
        sample = as_sample(row, slots)
        has_phrase = any(slots.get(span.label) == _PHRASE_TYPE for span in row.spans)
        if not sample or (has_phrase and (len(row.spans) > 1 or " " not in sample)):
            return None
        return self._spoken(sample)

    def _spoken(self, sample: str) -> str | None:
        """Alexa wants numbers in words."""
        from num2words import num2words

        def spelt(match: re.Match[str]) -> str:
            with suppress(NotImplementedError, OverflowError, ValueError):
                return match[1] or f" {num2words(int(match[0]), lang=self._new_file.stem[:2])} "
            return match[0]

        spoken = tidied(re.sub(r"(\{[^{}]+\})|\d+", spelt, sample))
        return None if re.search(r"\d", re.sub(self.placeholder, "", spoken)) else spoken


def _find_models(files: ProjectFiles) -> list[str]:
    return files.named(rf"(.*/)?{_LOCALE}\.json|(?i:[^/]+\.json)", r'"languageModel"\s*:')


def _interaction_model(document: Any) -> Any:
    return document.get("interactionModel", document)


def _language_model(document: Any) -> Any:
    return _interaction_model(document)["languageModel"]


def _slot_types(intent: Any) -> dict[str, str]:
    return {slot["name"]: slot.get("type") or "" for slot in intent.get("slots") or ()}


def _entries(slot_type: Any) -> Entries:
    names = (value["name"] for value in slot_type.get("values") or ())
    return merge_lists((name["value"], _ways(name)) for name in names)


def _ways(name: Any) -> list[str]:
    return [name["value"], *(name.get("synonyms") or ())]


def _lists(model: Any) -> dict[str, Entries]:
    return {each["name"]: _entries(each) for each in model.get("types") or ()}


def _examples(model: Any, language: str) -> Iterator[tuple[Any, list[Utterance]]]:
    lists = _lists(model)
    for intent in model.get("intents", ()):
        types = _slot_types(intent).items()
        values = {slot: slot_values(slot, name, lists.get(name), language) for slot, name in types}
        samples = intent.get("samples") or ()
        yield intent, [row for sample in samples for row in filled(sample, intent["name"], values)]


def _merged(begun: Any, new: Any, key: str = "") -> Any:
    """All that the target locale had, and from the new model whatever it lacked."""
    if not begun:
        return new if new is not None and begun is not False else begun
    if isinstance(begun, dict) and isinstance(new, dict):
        return new | {key: _merged(value, new.get(key), key) for key, value in begun.items()}
    if key in ("intents", "types", "slots", "prompts") and isinstance(begun, list):
        named = {each.get("name") or each["id"]: each for each in new or ()}
        kept = [_merged(each, named.pop(each.get("name") or each["id"], None)) for each in begun]
        return [*kept, *named.values()]
    return begun
