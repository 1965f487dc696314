"""Rasa: a project of its own in the new language, with the same layout."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import PurePosixPath

from slu_port.assistants.files import PlacedText, ProjectFiles
from slu_port.assistants.project import Project, to_wording
from slu_port.assistants.rasa.files import ENDPOINTS, RasaFiles, find_training_files
from slu_port.assistants.rasa.nlu import NluTemplate, means_other_language
from slu_port.assistants.template import Blank, Filling, Template
from slu_port.core.corpus import NO_QUANTITY, Resources
from slu_port.core.languages import base_language
from slu_port.core.utterance import Utterance
from slu_port.formats.built_ins import find_kinds
from slu_port.formats.corpora.rasa import has_section, join_files
from slu_port.formats.markup import to_printable
from slu_port.formats.source import Contents
from slu_port.formats.values import find_closed_labels
from slu_port.formats.yaml_nodes import Edit, Node, YamlEditor, get_items, parse_yaml
from slu_port.values.duckling import DIMENSIONS
from slu_port.values.quantities import find_timezone

logger = logging.getLogger(__name__)

_SHOWN = {"text", "title", "subtitle", "label", "description", "alt_text", "placeholder", "caption"}
_NOT_SHOWN = {"condition", "metadata"}
_LANGUAGE_SLOT = re.compile(
    r"((user|bot|current|preferred|selected)_)?(lang|language|locale)(_?code)?$", re.IGNORECASE
)
_BOUND_COMPONENTS = r"Spacy(NLP)|Mitie(NLP)|LanguageModelFeaturizer|ConveRT|Jieba|\w\.\w"
# Rasa's WhitespaceTokenizer refuses these languages.
_UNSPACED_LANGUAGES = ("zh", "ja", "th")

_Edits = Iterator[Blank[Edit | None]]


class Rasa(Project):
    """A Rasa project. Its files are edited in place, so that a diff shows only the new words."""

    platform = "rasa"
    marker = r"((?:(?!data/)[^/]+/)??)(domain(/.*)?\.ya?ml|data/(.*/)?nlu\.(ya?ml|md|json))"
    # What follows the words of an entity or a link is as fixed as a slot's name.
    placeholder = r"\{[^{}\n]*\}|(?<=\])\([^()\n]*\)"

    @classmethod
    def recognises(cls, files: ProjectFiles) -> bool:
        """A lone file is a project only if it has responses. Any other is a corpus."""
        if files.is_one_file:
            texts = map(files.read_text, files.find_names(r"(?i).*\.ya?ml"))
            return any(has_section(text, "responses") for text in texts)
        return any(find_training_files(files))

    @cached_property
    def _own(self) -> RasaFiles:
        return RasaFiles(self.files)

    @cached_property
    def _worded_labels(self) -> set[str]:
        """The labels whose values are words of the old language. A quantity's are digits."""
        resources = self.corpus.resources
        closed = find_closed_labels(self.corpus, resources)
        return {label for label in closed if resources.kinds.get(label, NO_QUANTITY) == NO_QUANTITY}

    def read(self) -> Contents:
        domains = [
            parse_yaml(self._own.read_text(n), self.files.place(n)) for n in self._own.domains
        ]
        contents = join_files([*self._own.training.values()], domains, str(self.files.root))
        if unread := ", ".join(self._own.list_unread_data()):
            logger.warning(
                "%s: these are not Rasa's data, and are not read: %s", self.files.root, unread
            )
        return replace(contents, resources=self._with_duckling(contents.resources))

    @cached_property
    def _ducklings(self) -> list[dict[str, Node]]:
        """The settings of each Duckling in the main pipeline."""
        components = []
        for name in self.files.find_names(r"config\.ya?ml"):
            pipeline = parse_yaml(self._own.read_text(name), self.files.place(name)).get("pipeline")
            items = pipeline.items() if pipeline and pipeline.is_list else []
            components += [item.fields() for item in items if item.is_mapping]
        return [each for each in components if "name" in each and "Duckling" in each["name"].text()]

    def _list_dimensions(self) -> list[str]:
        """List what Duckling is asked for. If nothing is named, that is all that it has."""
        lists = (each.get("dimensions") for each in self._ducklings)
        named = (
            [n.text() for n in each.items()] if each and each.is_list else [] for each in lists
        )
        everything = [*DIMENSIONS, "distance", "quantity", "temperature", "volume"]
        return list(dict.fromkeys(name for names in named for name in names or everything))

    def _with_duckling(self, resources: Resources) -> Resources:
        dimensions = tuple(name for name in self._list_dimensions() if name in DIMENSIONS)
        kinds = {**resources.kinds, **find_kinds((name, f"duckling/{name}") for name in dimensions)}
        zones = (each["timezone"].text() for each in self._ducklings if "timezone" in each)
        timezone = next(filter(find_timezone, zones), None)
        return replace(resources, kinds=kinds, dimensions=dimensions, timezone=timezone)

    def to_form(self, row: Utterance) -> str | None:
        return to_wording(row) if row.intent and to_printable(row.text) else None

    def is_kept(self, intent: str | None) -> bool:
        return means_other_language(intent or "", self.source or "und")

    def list_files_to_copy(self) -> list[str]:
        return [*self._own.editable, *self._own.old_stories, *self._own.code]

    def list_opaque_files(self) -> list[str]:
        return [*self._own.code, *self._own.configs_in_doubt]

    def lay_out(self, template: Template) -> None:
        training = self._own.training
        nlu = NluTemplate(training, self.corpus.resources, self.source or "und", template)
        for name in self._own.editable:
            if name in training and training[name].sections is None:
                template.advise([name], "Rasa 3 reads only YAML, so these files became .yml")
                new = str(PurePosixPath(name).with_suffix(".yml"))
                new = f"{name}.yml" if new in self.files.contents else new
                template.files[new] = nlu.as_yaml(training[name].items)
                template.dropped.add(name)
            else:
                template.files[name] = self._edit_file(name, nlu, template)
        if (endpoints := self._own.endpoints) is not None:
            template.files[ENDPOINTS] = Blank(
                lambda _: self.files.encode_text_like(ENDPOINTS, endpoints)
            )
        elif ENDPOINTS in self.files.contents:
            advice = "Write any secret as a ${VARIABLE} and port again, or copy this file yourself"
            template.advise([ENDPOINTS], advice)
        advice = "The code or the pipeline names these files, so copy those that are not secret"
        template.advise(self._own.named_data, advice)
        advice = "If you serve our model, Duckling is off, so annotate examples of its dimensions"
        template.advise((n for n in self._list_dimensions() if n not in DIMENSIONS), advice)

    def _edit_file(self, name: str, nlu: NluTemplate, template: Template) -> Blank[bytes | None]:
        """A blank for a YAML file, which may have any of Rasa's sections."""
        file, edits = YamlEditor(self._own.read_text(name), self.files.place(name)), []
        if "nlu" in file.top and name in self._own.training:
            edits = [*nlu.lay_out_edits(file, self._own.training[name].items)]
        elif "nlu" in file.top and file.top["nlu"].is_list:
            template.advise([name], "Have a speaker write these tests again")
        edits += [*self._edit_responses(name, file, template), *_edit_stories(name, file, template)]
        settings = [*self._edit_config(file, template)]
        for action in get_items(file.top, "actions"):
            called = action.text() if action.is_text else next(iter(action.fields()), "")
            if not called.startswith("utter_"):
                template.advise([called], "Custom actions still give their own answers")

        def encode(filling: Filling) -> bytes | None:
            made = [*filter(None, [*(edit.fill(filling) for edit in edits), *settings])]
            return self.files.encode_text_like(name, file.apply(made)) if made else None

        return Blank(encode)

    def _edit_responses(self, path: str, file: YamlEditor, template: Template) -> _Edits:
        responses = file.top["responses"].fields() if "responses" in file.top else {}
        for name, variation in ((n, v) for n, each in responses.items() for v in each.items()):
            fields = variation.fields() if variation.is_mapping else {}
            if _depends_on_language(fields.get("condition")):
                template.advise([name], "Variations for one language are unchanged in")
                continue
            for key, node in _walk_scalars(variation):
                if key in _SHOWN:
                    slots = re.findall(r"\{([^{}]+)\}", node.text())
                    closed = (slot for slot in slots if slot in self._worded_labels)
                    template.advise(closed, "Responses show the old language's values of")
                    item = variation if fields.keys() == {"text"} else None
                    texts = template.variants(name, [_place_text(path, node)])
                    yield texts.then(partial(_set_variants, file, item, node))
                elif key == "payload" and re.match(r"[^/{]*[^\W\d_] [^\W\d_]", node.text()):
                    template.advise([name], "Buttons send words, not an /intent, in")

    def _edit_config(self, file: YamlEditor, template: Template) -> Iterator[Edit | None]:
        """Set the language, and name the parts of the pipeline that are bound to the old one."""
        language, pipeline = base_language(self.target), file.top.get("pipeline")
        if "language" in file.top and file.top["language"].is_text:
            yield file.set_text(file.top["language"], language)
        elif pipeline:
            yield file.add_first(f'language: "{language}"')
        components = [c.fields() for c in pipeline.items()] if pipeline and pipeline.is_list else []
        names = [
            component["name"].text() if "name" in component else "" for component in components
        ]
        for name, component in zip(names, components, strict=True):
            if re.search(_BOUND_COMPONENTS, name):
                model = component.get("model") or component.get("model_weights")
                detail = f" ({model.text()})" if model and model.is_text else ""
                advice = "Give these pipeline components a model for the new language"
                template.advise([name + detail], advice)
            if "Duckling" in name and "locale" in component:
                yield file.set_text(component["locale"], _to_duckling_locale(self.target))
            if "stop_words" in component:
                template.advise([name], "Stop words are unchanged in")
        splits_on_spaces = pipeline and (not any(names) or "WhitespaceTokenizer" in names)
        if splits_on_spaces and language in _UNSPACED_LANGUAGES:
            advice = "The new language has no spaces, and needs another tokenizer than"
            template.advise(["WhitespaceTokenizer"], advice)


def _edit_stories(path: str, file: YamlEditor, template: Template) -> _Edits:
    """Translate the words in end-to-end stories and tests. Other steps only name things."""
    for story in (*get_items(file.top, "stories"), *get_items(file.top, "rules")):
        title = story.fields().get("story") or story.fields().get("rule")
        steps = (step.fields() for step in get_items(story.fields(), "steps") if step.is_mapping)
        for key, node in (field for step in steps for field in step.items()):
            if key in ("user", "bot") and node.is_text and node.text()[:1] != "/":
                name = f"story: {title.text() if title else story.file}"
                text = template.response(name, _place_text(path, node), by_user=key == "user")
                yield text.then(partial(file.set_text, node))


def _place_text(path: str, node: Node) -> PlacedText:
    return PlacedText.at(f"{path}#{node.path}", node.text())


def _set_variants(file: YamlEditor, item: Node | None, node: Node, texts: list[str]) -> Edit | None:
    """Set a response's text. Further variants become copies of `item`, if there is one to copy."""
    if texts[1:] and item and file.can_copy(item):
        return file.set_copies(item, node, texts)
    return file.set_text(node, texts[0])


def _walk_scalars(node: Node, key: str = "text") -> Iterator[tuple[str, Node]]:
    """Each scalar of a response, with the key that it is under."""
    if node.is_text:
        yield key, node
    elif node.is_list:
        for item in node.items():
            yield from _walk_scalars(item, key)
    else:
        for name, value in node.fields().items():
            if name not in _NOT_SHOWN:
                yield from _walk_scalars(value, name)


def _depends_on_language(condition: Node | None) -> bool:
    scalars = _walk_scalars(condition) if condition else ()
    return any(key == "name" and _LANGUAGE_SLOT.match(node.text()) for key, node in scalars)


def _to_duckling_locale(language: str) -> str:
    import langcodes

    likely = langcodes.Language.get(language).maximize()
    return f"{likely.language}_{likely.territory}"
