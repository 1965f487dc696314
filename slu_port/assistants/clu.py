"""Azure's conversational language understanding: one JSON file, with offsets in UTF-16 units."""

import logging
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.project import Project, make_contents, to_wording
from slu_port.assistants.template import Blank, Entries, Filling, Template
from slu_port.core.errors import CorpusError
from slu_port.core.languages import base_language
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.source import Contents, FileRow
from slu_port.formats.values import merge_lists
from slu_port.lang.identifying import find_closest_locale

logger = logging.getLogger(__name__)

# Any other language goes by its bare code.
_REGIONAL = ("en-us", "en-gb", "pt-br", "pt-pt", "zh-hans", "zh-hant", "nb")
_MAX_UTTERANCE_CHARS = 500


class CLU(Project):
    """A CLU project. A multilingual one gains the new language; any other changes to it."""

    platform, title = "clu", "Azure CLU"

    @classmethod
    def recognises(cls, files: ProjectFiles) -> bool:
        return bool(_find_exports(files))

    @cached_property
    def _file(self) -> str:
        return _find_exports(self.files)[0]

    @cached_property
    def _document(self) -> Any:
        document = self.files.read_json(self._file)
        if (kind := document["metadata"]["projectKind"]) != "Conversation":
            raise CorpusError(
                f"{self.files.place(self._file)}: this project's kind is {kind}; "
                "export a Conversation project"
            )
        return document

    @cached_property
    def _languages(self) -> list[str]:
        utterances = self._document["assets"].get("utterances") or ()
        return list(dict.fromkeys(map(self._get_language, [{}, *utterances])))

    @cached_property
    def _locale(self) -> str:
        return self.choose_source_locale(self._languages, self.files.place(self._file))

    @cached_property
    def _new_locale(self) -> str:
        begun = find_closest_locale(self.target, set(self._languages) - {self._locale})
        return begun or find_closest_locale(self.target, _REGIONAL) or base_language(self.target)

    def read(self) -> Contents:
        entities = self._document["assets"].get("entities") or ()
        lists = {entity["category"]: self._read_entries(entity) for entity in entities}
        rows = (row for _, row in self._read_rows(self._locale))
        types = {label: label for label in lists}
        for entity in entities:
            if (
                len(built_in := entity.get("prebuilts") or ()) == 1
                and not lists[entity["category"]]
            ):
                types[entity["category"]] = next(iter(built_in))["category"]
        patterns = (
            (entity["category"], [each["regexPattern"]])
            for entity in entities
            for each in (entity.get("regex") or {}).get("expressions", ())
        )
        return make_contents(rows, self._locale, lists, types, patterns)

    def read_present(self) -> list[Utterance]:
        return [row.utterance for _, row in self._read_rows(self._new_locale)]

    def to_form(self, row: Utterance) -> str | None:
        return to_wording(row) if len(row.text) <= _MAX_UTTERANCE_CHARS else None

    def lay_out(self, template: Template) -> None:
        document = self.files.read_placed_json(self._file)
        assets, metadata = document["assets"], document["metadata"]
        assets["utterances"] = self._lay_out_utterances(assets["utterances"])
        entities = assets.get("entities") or ()
        for entity in entities:
            if _get_sublists(entity):
                entity["list"]["sublists"] = self._lay_out_sublists(entity, template)
            for expression in (entity.get("regex") or {}).get("expressions", ()):
                if not metadata.get("multilingual"):
                    expression["language"] = self._new_locale
        if not metadata.get("multilingual"):
            metadata["language"] = self._new_locale
            advice = "Import it under a new name, so as not to replace"
            template.advise([metadata["projectName"]], advice)
        template.advise((e["category"] for e in entities if e.get("regex")), "Check the regexes of")
        template.add_json(self._file, document, like=self._file)

    def _lay_out_utterances(self, utterances: list[Any]) -> Blank[list[Any]]:
        """Add translations that keep their source's other fields, such as its data set."""
        kept, done = self._without_replaced(utterances), {row.intent for row in self.read_present()}
        sources = [(old, row.utterance) for old, row in self._read_rows(self._locale)]

        def list_utterances(filling: Filling) -> list[Any]:
            return kept + [
                old | self._as_utterance(row)
                for old, source in sources
                if source.intent not in done
                for row in filling.examples([source])
            ]

        return Blank(list_utterances)

    def _lay_out_sublists(self, entity: Any, template: Template) -> Blank[list[Any]] | list[Any]:
        done = self._read_entries(entity, self._new_locale)
        wanted = {key: ways for key, ways in self._read_entries(entity).items() if key not in done}
        kept = [
            sublist | {"synonyms": self._without_replaced(sublist.get("synonyms") or [])}
            for sublist in _get_sublists(entity)
        ]
        known = {sublist["listKey"] for sublist in kept}

        def add_synonyms(entries: Entries) -> list[Any]:
            new = {k: [{"language": self._new_locale, "values": [*w]}] for k, w in entries.items()}
            added = [{"listKey": key, "synonyms": new[key]} for key in new if key not in known]
            return [
                s | {"synonyms": s["synonyms"] + new.get(s["listKey"], [])} for s in kept
            ] + added

        return template.entries(wanted, [entity["category"]]).then(add_synonyms) if wanted else kept

    def _get_language(self, item: Any) -> str:
        return (item.get("language") or self._document["metadata"]["language"]).lower()

    def _without_replaced(self, items: list[Any]) -> list[Any]:
        """Remove the items in the source language, unless the project is multilingual."""
        if self._document["metadata"].get("multilingual"):
            return items
        return [item for item in items if self._get_language(item) != self._locale]

    def _read_entries(self, entity: Any, locale: str | None = None) -> Entries:
        return merge_lists(
            (sublist["listKey"], group["values"])
            for sublist in _get_sublists(entity)
            for group in sublist.get("synonyms") or ()
            if self._get_language(group) == (locale or self._locale)
        )

    def _read_rows(self, locale: str) -> Iterator[tuple[Any, FileRow]]:
        for number, each in enumerate(self._document["assets"].get("utterances") or (), 1):
            if self._get_language(each) == locale:
                place = f"{self.files.place(self._file)}, utterance {number}"
                row = Utterance(text=each["text"], intent=each["intent"])
                yield each, FileRow(row.with_spans(_read_spans(each, place)), place)

    def _as_utterance(self, row: Utterance) -> dict[str, Any]:
        entities = [
            {"category": s.label, "offset": _count_units(row.text[: s.start])}
            | {"length": _count_units(row.surface(s))}
            for s in row.spans
        ]
        return {"text": row.text, "language": self._new_locale, "entities": entities}


def _find_exports(files: ProjectFiles) -> list[str]:
    return files.find_names(r"(?i)[^/]+\.json", r'"projectFileVersion"\s*:')


def _get_sublists(entity: Any) -> list[Any]:
    return (entity.get("list") or {}).get("sublists") or []


def _count_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _read_spans(utterance: Any, place: str) -> Iterator[Span]:
    encoded, taken = utterance["text"].encode("utf-16-le"), 0
    for entity in sorted(
        utterance.get("entities") or (), key=lambda e: (e["offset"], -e["length"])
    ):
        start, end = (
            len(encoded[: 2 * units].decode("utf-16-le", "ignore"))
            for units in (entity["offset"], entity["offset"] + entity["length"])
        )
        if 2 * (entity["offset"] + entity["length"]) > len(encoded):
            raise CorpusError(f"{place}: {entity['category']} ends beyond the text; label it again")
        if start < taken:
            logger.warning(
                "%s: %s overlaps another entity, and is left out", place, entity["category"]
            )
        else:
            taken = end
            yield Span(start, end, entity["category"])
