"""Alexa: an interaction model, alone or in a skill's folder. Only the new locale's is written."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.project import find_labels, make_contents
from slu_port.assistants.samples import MAX_VALUE_CHARS, SampleProject, fill_samples, tidy_sample
from slu_port.assistants.template import Blank, Entries, Filling, Template
from slu_port.core.folders import FolderEntry
from slu_port.core.utterance import Utterance
from slu_port.formats.source import Contents, FileRow
from slu_port.formats.values import merge_lists
from slu_port.lang.tokens import normalise

_LOCALES = (
    *("ar-SA", "de-DE", "en-US", "en-AU", "en-CA", "en-GB", "en-IN", "es-ES", "es-MX", "es-US"),
    *("fr-FR", "fr-CA", "hi-IN", "it-IT", "ja-JP", "nl-NL", "pt-BR"),
)
_LOCALE = r"[a-z]{2}-[A-Z]{2}"
_PHRASE_TYPE = "AMAZON.SearchQuery"


class Alexa(SampleProject):
    """A skill's model. Its values gain synonyms, and keep the names and ids that its code reads."""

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
        return self.choose_source_locale(self._models, self.files.root)

    @cached_property
    def _new_file(self) -> PurePosixPath:
        locale = self.choose_target_locale(self._models, _LOCALES, "Alexa")
        return PurePosixPath(self._models[self._locale]).with_name(f"{locale}.json")

    @cached_property
    def _begun(self) -> Any:
        """The target locale's model so far. It is looked for beside a lone source file too."""
        name, beside = str(self._new_file), self.files.root / self._new_file
        files = ProjectFiles(self.files.root, [FolderEntry(name, beside)])
        return (files if beside.is_file() else self.files).read_json(name, {"languageModel": {}})

    @cached_property
    def slots(self) -> dict[str, dict[str, str]]:
        intents = _get_language_model(self.files.read_json(self._models[self._locale]))["intents"]
        return {intent["name"]: _read_slot_types(intent) for intent in intents}

    def read(self) -> Contents:
        name = self._models[self._locale]
        model, place = _get_language_model(self.files.read_json(name)), self.files.place(name)
        rows = (
            FileRow(row, f"{place}, {intent['name']}")
            for intent, rows in _read_examples(model, self._locale)
            for row in rows
        )
        language = self._locale if name.endswith(f"{self._locale}.json") else None
        return make_contents(rows, language, _read_lists(model), self.types)

    def read_present(self) -> list[Utterance]:
        examples = _read_examples(_get_language_model(self._begun), self.target)
        return [row for _, rows in examples for row in rows]

    def to_sample(self, row: Utterance) -> str | None:
        """Make a sample. Alexa refuses a free-text slot that is alone, or beside another slot."""
        sample, slots = super().to_sample(row), self.slots.get(row.intent or "", {})
        has_phrase = any(slots.get(span.label) == _PHRASE_TYPE for span in row.spans)
        if not sample or (has_phrase and (len(row.spans) > 1 or " " not in sample)):
            return None
        return self._spell_numbers(sample)

    def lay_out(self, template: Template) -> None:
        name = self._models[self._locale]
        document = self.files.read_placed_json(name)
        model, begun = _get_language_model(document), _get_language_model(self._begun)
        done = {each["name"] for each in begun.get("intents", ()) if each.get("samples")}
        for intent, rows in list(_read_examples(model, self._locale)):
            if intent["name"] not in done:
                self._lay_out_intent(intent, rows, template)
        done = {each["name"] for each in begun.get("types", ()) if each.get("values")}
        for slot_type in model.get("types") or ():
            if slot_type["name"] not in done and slot_type.get("values"):
                slot_type["values"] = self._lay_out_values(slot_type, template)
        done = {each["id"] for each in _get_interaction_model(self._begun).get("prompts", ())}
        for prompt in _get_interaction_model(document).get("prompts") or ():
            if prompt["id"] not in done:
                prompt["variations"] = _lay_out_variations(prompt, template)
        if begun:
            _get_interaction_model(document).update(
                _merge(_get_interaction_model(self._begun), _get_interaction_model(document))
            )
        else:
            template.advise(
                [model.get("invocationName", "")], "Choose an invocation name in place of"
            )
        template.add_json(str(self._new_file), document, like=name)
        template.advise(
            (name for name in self.types.values() if re.match(r"AMAZON\.[A-Z]{2}_", name)),
            "These built-in types belong to one country, and the new locale may lack them",
        )
        template.advise(
            [self._new_file.stem], "Add to skill.json, and to the skill code's own answers"
        )

    def _lay_out_intent(self, intent: Any, rows: list[Utterance], template: Template) -> None:
        if intent.get("samples"):
            intent["samples"] = self.lay_out_samples(rows, template)
        for slot in intent.get("slots") or ():
            if slot.get("samples"):
                name = f"{intent['name']}, answer for {slot['name']}"
                slot["samples"] = template.variants(name, slot["samples"], by_user=True).then(
                    lambda new: list(dict.fromkeys(filter(None, map(self._spell_numbers, new))))
                )

    def _lay_out_values(self, slot_type: Any, template: Template) -> Blank[list[Any]]:
        """Give a type's values new synonyms. Two of one name differ in id, so each has its own."""
        old = slot_type["values"]
        uses = Counter(entry["name"]["value"] for entry in old)
        new = template.entries(_read_entries(slot_type), find_labels(slot_type["name"], self.types))

        def with_synonyms(name: Any, filling: Filling) -> Any:
            ways = new.fill(filling)[value := name["value"]]
            if uses[value] > 1:
                own = {
                    normalise(w) for w in chain(*map(filling.translation.ways, _list_ways(name)))
                }
                ways = [way for way in ways if normalise(way) in own]
            synonyms = [way for way in ways if way != value and len(way) <= MAX_VALUE_CHARS]
            return name | {"synonyms": synonyms} if synonyms or "synonyms" in name else name

        def list_values(filling: Filling) -> list[Any]:
            kept = (entry for entry in old if entry["name"]["value"] in new.fill(filling))
            added = [{"name": {"value": value}} for value in new.fill(filling) if value not in uses]
            return [each | {"name": with_synonyms(each["name"], filling)} for each in kept] + added

        return Blank(list_values)

    def _spell_numbers(self, sample: str) -> str | None:
        """Write a sample's numbers in words, as Alexa requires. None if one cannot be."""
        from num2words import num2words

        def spell(match: re.Match[str]) -> str:
            with suppress(NotImplementedError, OverflowError, ValueError):
                return match[1] or f" {num2words(int(match[0]), lang=self._new_file.stem[:2])} "
            return match[0]

        spoken = tidy_sample(re.sub(r"(\{[^{}]+\})|\d+", spell, sample))
        return None if re.search(r"\d", re.sub(self.placeholder, "", spoken)) else spoken


def _lay_out_variations(prompt: Any, template: Template) -> Blank[list[Any]]:
    new = [(old, template.variants(prompt["id"], [old["value"]])) for old in prompt["variations"]]
    return Blank(
        lambda filling: [
            old | {"value": text} for old, texts in new for text in texts.fill(filling)
        ]
    )


def _find_models(files: ProjectFiles) -> list[str]:
    return files.find_names(rf"(.*/)?{_LOCALE}\.json|(?i:[^/]+\.json)", r'"languageModel"\s*:')


def _get_interaction_model(document: Any) -> Any:
    return document.get("interactionModel", document)


def _get_language_model(document: Any) -> Any:
    return _get_interaction_model(document)["languageModel"]


def _read_slot_types(intent: Any) -> dict[str, str]:
    return {slot["name"]: slot.get("type") or "" for slot in intent.get("slots") or ()}


def _read_entries(slot_type: Any) -> Entries:
    names = (value["name"] for value in slot_type.get("values") or ())
    return merge_lists((name["value"], _list_ways(name)) for name in names)


def _list_ways(name: Any) -> list[str]:
    return [name["value"], *(name.get("synonyms") or ())]


def _read_lists(model: Any) -> dict[str, Entries]:
    return {each["name"]: _read_entries(each) for each in model.get("types") or ()}


def _read_examples(model: Any, language: str) -> Iterator[tuple[Any, list[Utterance]]]:
    lists = _read_lists(model)
    for intent in model.get("intents", ()):
        samples, types = intent.get("samples") or (), _read_slot_types(intent)
        yield intent, fill_samples(samples, intent["name"], types, lists, language)


def _merge(begun: Any, new: Any, key: str = "") -> Any:
    """Keep all that the target locale had, and take from the new model whatever it lacked."""
    if not begun:
        return new if new is not None and begun is not False else begun
    if isinstance(begun, dict) and isinstance(new, dict):
        return new | {key: _merge(value, new.get(key), key) for key, value in begun.items()}
    if key in ("intents", "types", "slots", "prompts") and isinstance(begun, list):
        named = {each.get("name") or each["id"]: each for each in new or ()}
        kept = [_merge(each, named.pop(each.get("name") or each["id"], None)) for each in begun]
        return [*kept, *named.values()]
    return begun
