"""Amazon Lex V2: a bot's export, to which a locale is added."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import starmap
from typing import Any

from slu_port.assistants.project import find_labels, make_contents
from slu_port.assistants.samples import MAX_VALUE_CHARS, SampleProject, fill_samples, tidy_sample
from slu_port.assistants.template import Blank, Entries, Template
from slu_port.core.utterance import Utterance
from slu_port.formats.source import Contents, FileRow
from slu_port.formats.values import merge_lists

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
# Each task for the owner, with a pattern for the files that it is about.
_LEFT_TO_THE_OWNER = {
    "Contexts, Kendra, grammars and multi-valued slots need English": (
        r'"(inputContexts|outputContexts)":\s*\[\s*\{|"allowMultipleValues":\s*true'
        r'|"(kendraConfiguration|grammarSlotTypeSetting)":\s*\{'
    ),
    "Regexes and custom payloads are unchanged in": r'"(regexFilter|customPayload)":\s*\{',
    "Buttons still send their old values in": r'"buttons(List)?":\s*\[\s*\{',
    "Lambda functions still give their own answers for": r'"enabled":\s*true',
}
_MAX_MESSAGE_CHARS, _MAX_TITLE_CHARS, _MAX_BUTTON_CHARS = 1_000, 250, 50
_LOCALE_FILES = (
    r"(BotLocale|CustomVocabulary.*|SlotTypes/[^/]+/SlotType"
    r"|Intents/[^/]+/(Intent|ConversationFlow|Slots/[^/]+/Slot))\.json"
)


class Lex(SampleProject):
    """A Lex bot. Each file of the source locale that the target locale lacks is written for it."""

    platform, title = "lex", "Amazon Lex V2"
    marker = r"((?:[^/]+/)??)([^/]+/)?BotLocales/[^/]+/BotLocale\.json"
    placeholder = r"\{[^{}\n]*\}|\[[\w.-]+\](?!\()|#\w+\.\w+"
    is_imported_as_zip = True
    own_files = rf"Manifest\.json|([^/]+/)?(Bot\.json|BotLocales/[^/]+/{_LOCALE_FILES})"

    @cached_property
    def _folders(self) -> dict[str, str]:
        found = self.files.find_matches(r"((?:[^/]+/)?BotLocales/([^/]+)/)BotLocale\.json")
        return {m[2]: m[1] for m in sorted(found, key=lambda match: match[2] != "en_US")}

    @cached_property
    def _locale(self) -> str:
        return self.choose_source_locale(self._folders, self.files.root)

    @cached_property
    def _new_locale(self) -> str:
        offered = [*_NAMES_AND_VOICES, *_LIMITED_LOCALES]
        return self.choose_target_locale(self._folders, offered, "Lex")

    @cached_property
    def slots(self) -> dict[str, dict[str, str]]:
        return {intent["name"]: slots for _, intent, slots in self._read_intents(self._locale)}

    def read(self) -> Contents:
        examples = self._read_examples(self._locale).items()
        rows = [FileRow(row, self.files.place(name)) for name, rows in examples for row in rows]
        language = self._locale.replace("_", "-")
        patterns = (
            (each["name"], [own["pattern"]])
            for each in self._read_slot_types(self._locale)
            if (own := (each.get("valueSelectionSetting") or {}).get("regexFilter"))
        )
        return make_contents(rows, language, self._read_lists(self._locale), self.types, patterns)

    def read_present(self) -> list[Utterance]:
        examples = (
            self._read_examples(self._new_locale) if self._new_locale in self._folders else {}
        )
        return [row for rows in examples.values() for row in rows]

    def lay_out(self, template: Template) -> None:
        old, examples = self._folders[self._locale], self._read_examples(self._locale)
        new = f"{old.removesuffix(self._locale + '/')}{self._new_locale}/"
        names = self.files.find_names(re.escape(old) + _LOCALE_FILES)
        vocabularies = [name for name in names if "CustomVocabulary" in name]
        for name in names:
            ported, document = new + name.removeprefix(old), self.files.read_placed_json(name)
            if name in examples and (begun := self.files.read_placed_json(ported)):
                if begun.get("sampleUtterances") or not examples[name]:
                    continue
                document = begun
            elif ported in self.files.contents or name in vocabularies:
                continue
            else:
                self._lay_out_file(document, name.removeprefix(old), template)
            if examples.get(name):
                samples = self.lay_out_samples(examples[name], template)
                document["sampleUtterances"] = samples.then(_as_utterances)
            template.add_json(ported, document, like=name)
        for advice, pattern in _LEFT_TO_THE_OWNER.items():
            found = (name for name in names if re.search(pattern, self.files.read_text(name)))
            template.advise((name.split("/")[-2] for name in found), advice)
        template.advise(vocabularies, "Custom vocabularies are for one language, and are left out")
        if "Manifest.json" not in self.files.contents:
            template.advise(["Manifest.json"], "Lex imports the zip only with the export's own")

    def _lay_out_file(self, document: Any, name: str, template: Template) -> None:
        if name == "BotLocale.json":
            language, voice = _NAMES_AND_VOICES.get(self._new_locale, (self._new_locale[:2], None))
            document["name"] = f"{language} ({self._new_locale[3:]})"
            document["identifier"] = self._new_locale
            if document.get("voiceSettings"):
                document["voiceSettings"] = voice and {"engine": "neural", "voiceId": voice}
        elif name.startswith("SlotTypes/"):
            if _read_entries(document):
                document["slotTypeValues"] = self._lay_out_values(document, template)
        else:
            owner = ".".join(name.split("/")[1::2])
            _lay_out_messages(document, owner, template)
            elicitation = document.get("valueElicitationSetting") or {}
            if samples := _read_samples(elicitation):
                answers = template.variants(f"{owner}, answer", samples, by_user=True)
                elicitation["sampleUtterances"] = answers.then(
                    lambda new: _as_utterances(dict.fromkeys(map(tidy_sample, new)))
                )

    def _lay_out_values(self, slot_type: Any, template: Template) -> Blank[list[Any]]:
        """Add synonyms to a type's values, or replace the values where Lex ignores synonyms."""
        entries, labels = _read_entries(slot_type), find_labels(slot_type["name"], self.types)
        strategy = (slot_type.get("valueSelectionSetting") or {}).get("resolutionStrategy") or ""
        if strategy.lower().startswith("original"):
            values = template.values((way for ways in entries.values() for way in ways), labels)
            return values.then(lambda new: [_as_value(value, ()) for value in new])
        return template.entries(entries, labels).then(
            lambda new: [*starmap(_as_value, new.items())]
        )

    def _read_documents(self, folder: str, pattern: str) -> Iterator[tuple[str, Any]]:
        for name in self.files.find_names(re.escape(folder) + pattern):
            yield name, self.files.read_json(name)

    def _read_lists(self, locale: str) -> dict[str, Entries]:
        return {each["name"]: _read_entries(each) for each in self._read_slot_types(locale)}

    def _read_slot_types(self, locale: str) -> list[Any]:
        found = self._read_documents(self._folders[locale], r"SlotTypes/[^/]+/SlotType\.json")
        return [slot_type for _, slot_type in found]

    def _read_intents(self, locale: str) -> Iterator[tuple[str, Any, dict[str, str]]]:
        """Each intent's file and content, and the types of the slots that it has or mentions."""
        folder, slots = self._folders[locale], dict[str, dict[str, str]]()
        for name, slot in self._read_documents(folder, r"Intents/[^/]+/Slots/[^/]+/Slot\.json"):
            types = slots.setdefault(name.split("/")[-4], {})
            types[slot["name"]] = slot.get("slotTypeName") or ""
        for name, intent in self._read_documents(folder, r"Intents/[^/]+/Intent\.json"):
            mentioned = re.findall(r"\{([^{}]+)\}", " ".join(_read_samples(intent)))
            yield name, intent, dict.fromkeys(mentioned, "") | slots.get(name.split("/")[-2], {})

    def _read_examples(self, locale: str) -> dict[str, list[Utterance]]:
        lists = self._read_lists(locale)
        return {
            name: fill_samples(_read_samples(intent), intent["name"], slots, lists, locale)
            for name, intent, slots in self._read_intents(locale)
        }


def _read_samples(owner: Any) -> list[Any]:
    return [sample["utterance"] for sample in owner.get("sampleUtterances") or ()]


def _as_utterances(samples: Iterable[str]) -> list[Any]:
    return [{"utterance": sample} for sample in samples]


def _as_value(value: str, ways: Iterable[str]) -> Any:
    synonyms = (way for way in ways if way.lower() != value.lower() and len(way) <= MAX_VALUE_CHARS)
    return {
        "sampleValue": {"value": value},
        "synonyms": [{"value": way} for way in synonyms] or None,
    }


def _read_entries(slot_type: Any) -> Entries:
    entries = slot_type.get("slotTypeValues") or ()
    listed = ([entry["sampleValue"], *(entry.get("synonyms") or ())] for entry in entries)
    return merge_lists((ways[0]["value"], (way["value"] for way in ways)) for ways in listed)


def _lay_out_messages(value: Any, owner: str, template: Template, key: str = "") -> None:
    """Put a blank in each message at any depth: in prompts, responses and conditional branches."""
    if isinstance(value, list):
        for item in value:
            _lay_out_messages(item, owner, template, key)
    elif isinstance(value, dict) and key in ("plainTextMessage", "ssmlMessage"):
        value["value"] = template.response(owner, value["value"], max_chars=_MAX_MESSAGE_CHARS)
    elif isinstance(value, dict) and key == "imageResponseCard":
        for part in filter(value.get, ("title", "subtitle")):
            value[part] = template.response(owner, value[part], max_chars=_MAX_TITLE_CHARS)
        for button in value.get("buttonsList") or value.get("buttons") or ():
            button["text"] = template.response(
                owner, button["text"], max_chars=_MAX_BUTTON_CHARS
            ).then(lambda text: textwrap.shorten(text, _MAX_BUTTON_CHARS, placeholder="…"))
    elif isinstance(value, dict):
        for key, item in value.items():
            _lay_out_messages(item, owner, template, key)
