"""Amazon Lex V2: a bot's export, to which a locale is added."""

import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import Any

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
from slu_port.core.utterance import Utterance
from slu_port.formats.source import Contents, Row
from slu_port.formats.values import merge_lists
from slu_port.lang.example_values import slot_values

# A locale's voice must speak its language. These are neural voices of Amazon Polly.
_NAMES_AND_VOICES = {
    "ar_AE": ("Gulf Arabic", "Hala"),
    "ca_ES": ("Catalan", "Arlet"),
    "de_AT": ("German", "Hannah"),
    "de_DE": ("German", "Vicki"),
    "en_AU": ("English", "Olivia"),
    "en_GB": ("English", "Amy"),
    "en_IN": ("English", "Kajal"),
    "en_US": ("English", "Joanna"),
    "en_ZA": ("English", "Ayanda"),
    "es_419": ("Spanish", "Mia"),
    "es_ES": ("Spanish", "Lucia"),
    "es_US": ("Spanish", "Lupe"),
    "fi_FI": ("Finnish", "Suvi"),
    "fr_CA": ("French", "Gabrielle"),
    "fr_FR": ("French", "Lea"),
    "hi_IN": ("Hindi", "Kajal"),
    "it_IT": ("Italian", "Bianca"),
    "ja_JP": ("Japanese", "Takumi"),
    "ko_KR": ("Korean", "Seoyeon"),
    "nl_NL": ("Dutch", "Laura"),
    "no_NO": ("Norwegian", "Ida"),
    "pl_PL": ("Polish", "Ola"),
    "pt_BR": ("Portuguese", "Camila"),
    "pt_PT": ("Portuguese", "Ines"),
    "sv_SE": ("Swedish", "Elin"),
    "zh_CN": ("Mandarin", "Zhiyu"),
    "zh_HK": ("Cantonese", "Hiujin"),
}
_LIMITED_LOCALES = (
    *("af_ZA", "bg_BG", "cs_CZ", "cy_GB", "da_DK", "et_ET", "fa_IR", "he_IL", "hr_HR", "hu_HU"),
    *("id_ID", "is_IS", "km_KH", "lt_LT", "lv_LV", "ms_MY", "ro_RO", "ru_RU", "sk_SK", "sl_SI"),
    *("so_SO", "sr_RS", "su_ID", "th_TH", "tl_PH", "tr_TR", "uk_UA", "vi_VN", "zu_ZA"),
)
_ENGLISH_ONLY = re.compile(
    r'"(inputContexts|outputContexts)":\s*\[\s*\{|"allowMultipleValues":\s*true'
    r'|"(kendraConfiguration|grammarSlotTypeSetting)":\s*\{'
)
_MAX_BUTTON_CHARS, _MAX_VALUE_CHARS = 50, 140
_LOCALE_FILES = (
    r"(BotLocale|CustomVocabulary.*|SlotTypes/[^/]+/SlotType"
    r"|Intents/[^/]+/(Intent|ConversationFlow|Slots/[^/]+/Slot))\.json"
)


class Lex(Project):
    """Each file of the source locale is written again for the target, unless that has it."""

    platform, title = "lex", "Amazon Lex V2"
    marker = r"((?:[^/]+/)??)([^/]+/)?BotLocales/[^/]+/BotLocale\.json"
    placeholder = r"\{[^{}\n]*\}|\[[\w.-]+\](?!\()|#\w+\.\w+"
    is_imported_as_zip = True
    own_files = rf"Manifest\.json|([^/]+/)?(Bot\.json|BotLocales/[^/]+/{_LOCALE_FILES})"

    @cached_property
    def _folders(self) -> dict[str, str]:
        found = self.files.matches(r"((?:[^/]+/)?BotLocales/([^/]+)/)BotLocale\.json")
        return {m[2]: m[1] for m in sorted(found, key=lambda match: match[2] != "en_US")}

    @cached_property
    def _locale(self) -> str:
        return source_locale(self.source, self._folders, self.files.root)

    @cached_property
    def _new_locale(self) -> str:
        offered = [*_NAMES_AND_VOICES, *_LIMITED_LOCALES]
        return target_locale(self.target, self._folders, offered, "Lex")

    @cached_property
    def _slots(self) -> dict[str, dict[str, str]]:
        return {intent["name"]: slots for _, intent, slots in self._intents(self._locale)}

    @cached_property
    def _types(self) -> dict[str, str]:
        return {slot: name for slots in self._slots.values() for slot, name in slots.items()}

    def read(self) -> Contents:
        examples = self._examples(self._locale).items()
        rows = [Row(row, self.files.place(name)) for name, rows in examples for row in rows]
        language = self._locale.replace("_", "-")
        return with_lists(rows, language, self._lists(self._locale), self._types)

    def present(self) -> list[Utterance]:
        examples = self._examples(self._new_locale) if self._new_locale in self._folders else {}
        return [row for rows in examples.values() for row in rows]

    def form(self, row: Utterance) -> str | None:
        sample = as_sample(row, self._slots.get(row.intent or "", ()))
        return sample and sample.lower()

    def write(self, translation: Translation) -> Changes:
        old, examples, changes = (
            self._folders[self._locale],
            self._examples(self._locale),
            Changes(),
        )
        new = f"{old.removesuffix(self._locale + '/')}{self._new_locale}/"
        names = [match[0] for match in self.files.matches(re.escape(old) + _LOCALE_FILES)]
        vocabularies = [name for name in names if "CustomVocabulary" in name]
        for name in names:
            ported, document = new + name.removeprefix(old), self.files.json(name)
            if name in examples and (begun := self.files.json(ported)):
                if begun.get("sampleUtterances") or not examples[name]:
                    continue
                document = begun
            elif ported in self.files.contents or name in vocabularies:
                continue
            else:
                self._port(document, name.removeprefix(old), translation)
            if examples.get(name):
                slots = self._slots[document["name"]]
                samples = (as_sample(row, slots) for row in translation.examples(examples[name]))
                document["sampleUtterances"] = [{"utterance": each} for each in samples if each]
            changes.files[ported] = self.files.json_like(name, document)
        for pattern, advice in (
            (_ENGLISH_ONLY, "Contexts, Kendra, grammars and multi-valued slots need English"),
            (
                r'"(regexFilter|customPayload)":\s*\{',
                "Regexes and custom payloads are unchanged in",
            ),
            (r'"buttons(List)?":\s*\[\s*\{', "Buttons still send their old values in"),
            (r'"enabled":\s*true', "Lambda functions still give their own answers for"),
        ):
            found = (name for name in names if re.search(pattern, self.files.text(name)))
            changes.name((name.split("/")[-2] for name in found), advice)
        changes.name(vocabularies, "Custom vocabularies are for one language, and are left out")
        if "Manifest.json" not in self.files.contents:
            changes.name(["Manifest.json"], "Lex imports the zip only with the export's own")
        return changes

    def _port(self, document: Any, name: str, translation: Translation) -> None:
        if name == "BotLocale.json":
            language, voice = _NAMES_AND_VOICES.get(self._new_locale, (self._new_locale[:2], None))
            document["name"] = f"{language} ({self._new_locale[3:]})"
            document["identifier"] = self._new_locale
            if document.get("voiceSettings"):
                document["voiceSettings"] = voice and {"engine": "neural", "voiceId": voice}
        elif name.startswith("SlotTypes/"):
            self._port_values(document, translation)
        else:
            owner = ".".join(name.split("/")[1::2])
            _port_messages(document, owner, translation)
            elicitation = document.get("valueElicitationSetting") or {}
            if samples := [each["utterance"] for each in elicitation.get("sampleUtterances") or ()]:
                said = map(tidied, translation.alternatives(f"{owner}, answer", samples))
                elicitation["sampleUtterances"] = [{"utterance": s} for s in dict.fromkeys(said)]

    def _port_values(self, slot_type: Any, translation: Translation) -> None:
        """Lex takes synonyms into account only where a type resolves to its listed values."""
        if not (entries := _entries(slot_type)):
            return
        labels = labels_of(slot_type["name"], self._types)
        strategy = (slot_type.get("valueSelectionSetting") or {}).get("resolutionStrategy") or ""
        if strategy.lower().startswith("original"):
            ways = (way for each in entries.values() for way in each)
            entries = dict.fromkeys(translation.values(ways, labels), ())
        else:
            entries = translation.entries(entries, labels)
        slot_type["slotTypeValues"] = [
            {
                "sampleValue": {"value": value},
                "synonyms": [
                    {"value": w}
                    for w in ways
                    if w.lower() != value.lower() and len(w) <= _MAX_VALUE_CHARS
                ]
                or None,
            }
            for value, ways in entries.items()
        ]

    def _documents(self, folder: str, pattern: str) -> Iterator[tuple[str, Any]]:
        for match in self.files.matches(re.escape(folder) + pattern):
            yield match[0], self.files.json(match[0])

    def _lists(self, locale: str) -> dict[str, Entries]:
        types = self._documents(self._folders[locale], r"SlotTypes/[^/]+/SlotType\.json")
        return {slot_type["name"]: _entries(slot_type) for _, slot_type in types}

    def _intents(self, locale: str) -> Iterator[tuple[str, Any, dict[str, str]]]:
        """Each intent's file and content, and the types of the slots that it has or mentions."""
        folder, slots = self._folders[locale], dict[str, dict[str, str]]()
        for name, slot in self._documents(folder, r"Intents/[^/]+/Slots/[^/]+/Slot\.json"):
            types = slots.setdefault(name.split("/")[-4], {})
            types[slot["name"]] = slot.get("slotTypeName") or ""
        for name, intent in self._documents(folder, r"Intents/[^/]+/Intent\.json"):
            mentioned = re.findall(r"\{([^{}]+)\}", " ".join(_samples(intent)))
            yield name, intent, dict.fromkeys(mentioned, "") | slots.get(name.split("/")[-2], {})

    def _examples(self, locale: str) -> dict[str, list[Utterance]]:
        lists, examples = self._lists(locale), {}
        for name, intent, slots in self._intents(locale):
            values = {s: slot_values(s, kind, lists.get(kind), locale) for s, kind in slots.items()}
            samples = _samples(intent)
            examples[name] = [
                row for each in samples for row in filled(each, intent["name"], values)
            ]
        return examples


def _samples(intent: Any) -> list[str]:
    return [sample["utterance"] for sample in intent.get("sampleUtterances") or ()]


def _entries(slot_type: Any) -> Entries:
    entries = slot_type.get("slotTypeValues") or ()
    listed = ([entry["sampleValue"], *(entry.get("synonyms") or ())] for entry in entries)
    return merge_lists((ways[0]["value"], (way["value"] for way in ways)) for ways in listed)


def _port_messages(value: Any, owner: str, translation: Translation, key: str = "") -> None:
    """Messages lie at any depth, in prompts, variations, responses and conditional branches."""
    if isinstance(value, list):
        for item in value:
            _port_messages(item, owner, translation, key)
    elif isinstance(value, dict) and key in ("plainTextMessage", "ssmlMessage"):
        value["value"] = translation.say(owner, value["value"])
    elif isinstance(value, dict) and key == "imageResponseCard":
        value |= translation.shown(owner, value, ("title", "subtitle", "text"))
        for button in value.get("buttonsList") or value.get("buttons") or ():
            button["text"] = textwrap.shorten(button["text"], _MAX_BUTTON_CHARS, placeholder="…")
    elif isinstance(value, dict):
        for key, item in value.items():
            _port_messages(item, owner, translation, key)
