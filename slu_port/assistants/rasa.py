"""Rasa: a project of its own in the new language, with the same layout."""

import logging
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

import yaml

from slu_port.assistants.files import ProjectFiles
from slu_port.assistants.project import Changes, Project, Translation, wording
from slu_port.assistants.rasa_files import ENDPOINTS, RasaFiles, training_files
from slu_port.assistants.rasa_nlu import PortedNlu, means_other_language
from slu_port.assistants.yaml_edits import EditedYaml
from slu_port.core.languages import base_language
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.rasa.reader import has_section, is_older, read_files
from slu_port.formats.source import Contents
from slu_port.formats.storable import printable
from slu_port.formats.values import closed_labels
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, top_fields

logger = logging.getLogger(__name__)

_SHOWN = {"text", "title", "subtitle", "label", "description", "alt_text", "placeholder", "caption"}
_NOT_SHOWN = {"condition", "metadata"}
_LANGUAGE_SLOT = re.compile(
    r"((user|bot|current|preferred|selected)_)?(lang|language|locale)(_?code)?$", re.IGNORECASE
)
_BOUND_COMPONENTS = r"Spacy(NLP)|Mitie(NLP)|LanguageModelFeaturizer|ConveRT|Jieba|\w\.\w"
_UNSPACED_LANGUAGES = ("zh", "ja", "th")


class Rasa(Project):
    """Only words are replaced, in place, so that the new project differs from the old by them."""

    platform = "rasa"
    marker = r"((?:(?!data/)[^/]+/)??)(domain(/.*)?\.ya?ml|data/(.*/)?nlu\.(ya?ml|md|json))"
    # What follows the words of an entity or a link is as fixed as a slot's name.
    placeholder = r"\{[^{}\n]*\}|(?<=\])\([^()\n]*\)"

    @classmethod
    def recognises(cls, files: ProjectFiles) -> bool:
        """A lone file is a project only if it has responses. Any other is a corpus."""
        if files.is_one_file:
            return any(
                has_section(files.text(n), "responses") for n in files.named(r"(?i).*\.ya?ml")
            )
        return any(training_files(files))

    @cached_property
    def own(self) -> RasaFiles:
        """The files that belong to the project, by kind."""
        return RasaFiles(self.files)

    def read(self) -> Contents:
        domains = [top_fields(self.text(n), self.files.place(n)) for n in self.own.domains]
        texts = {self.files.place(name): self.text(name) for name in self.own.training}
        contents = read_files(texts, domains, str(self.files.root), self.own.table)
        if unread := self.own.unread_data():
            names = ", ".join(unread)
            logger.warning(
                "%s: these are not Rasa's data, and are not read: %s", self.files.root, names
            )
        return contents

    def form(self, row: Utterance) -> str | None:
        return wording(row) if row.intent and printable(row.text) else None

    def is_kept(self, intent: str | None) -> bool:
        return means_other_language(intent or "")

    def copied(self) -> list[str]:
        return [*self.own.worded, *self.own.old_stories, *self.own.code]

    def unchecked(self) -> list[str]:
        return [*self.own.code, *self.own.configs_in_doubt]

    def write(self, translation: Translation) -> Changes:
        port = _Port(self, translation)
        for name in self.own.worded:
            port.changes.files |= port.file(name)
        if self.own.endpoints is not None:
            port.changes.files[ENDPOINTS] = self.files.text_like(ENDPOINTS, self.own.endpoints)
        elif ENDPOINTS in self.files.contents:
            advice = "Write any secret as a ${VARIABLE} and port again, or copy this file yourself"
            port.changes.name([ENDPOINTS], advice)
        advice = "The code or the pipeline names these files, so copy those that are not secret"
        port.changes.name(self.own.mentioned, advice)
        return port.changes

    def text(self, name: str) -> str:
        """One of the project's files, within the limit for YAML."""
        return self.files.text(name, MAX_YAML_BYTES)


class _Port:
    """One writing of a project."""

    def __init__(self, project: Rasa, translation: Translation) -> None:
        self.project, self.files, self.translation = project, project.files, translation
        self.resources, self.changes = project.corpus.resources, Changes()
        self.closed = closed_labels(project.corpus, self.resources)
        self.nlu = PortedNlu(self.resources, translation, self.changes)

    def file(self, name: str) -> dict[str, bytes | None]:
        """What takes a file's place. It is copied if that is nothing."""
        is_training = name in self.project.own.training
        text = self.project.text(name)
        if is_training and is_older(text):
            self.changes.name([name], "Rasa 3 reads only YAML, so these files became .yml")
            new = str(PurePosixPath(name).with_suffix(".yml"))
            new = f"{name}.yml" if new in self.files.contents else new
            return {name: None, new: self.nlu.as_yaml(name, text, self.project.own.table).encode()}
        file = EditedYaml(text, self.files.place(name))
        if is_training and "nlu" in file.top:
            self.nlu.rewrite(file)
        elif "nlu" in file.top and _is_list(file.top["nlu"]):
            self.changes.name([name], "Have a speaker write these tests again")
        self._responses(file)
        self._conversations(file)
        self._config(file)
        self._domain(file)
        return {name: self.files.text_like(name, file.result())} if file.is_changed else {}

    def _responses(self, file: EditedYaml) -> None:
        responses = file.top["responses"].fields() if "responses" in file.top else {}
        for name, variations in responses.items():
            for variation in variations.items():
                fields = variation.fields() if _is_mapping(variation) else {}
                if _depends_on_language(fields.get("condition")):
                    self.changes.name([name], "Variations for one language are unchanged in")
                    continue
                for key, node in _scalars(variation):
                    if key in _SHOWN:
                        texts = self.translation.alternatives(name, [node.text()])
                        slots = re.findall(r"\{([^{}]+)\}", node.text())
                        shown = [s for s in slots if s in self.closed]
                        self.changes.name(shown, "Responses show the old language's values of")
                        if texts[1:] and fields.keys() == {"text"} and file.can_copy(variation):
                            file.set_copies(variation, node, texts)
                        else:
                            file.set_text(node, texts[0])
                    elif key == "payload" and re.match(r"[^/{]*[^\W\d_] [^\W\d_]", node.text()):
                        self.changes.name([name], "Buttons send words, not an /intent, in")

    def _conversations(self, file: EditedYaml) -> None:
        """Stories name intents and actions, and stay. End-to-end ones and tests also have words."""
        for section in ("stories", "rules"):
            for story in file.top[section].items() if section in file.top else ():
                title = story.fields().get("story") or story.fields().get("rule")
                for step in story.fields()["steps"].items() if "steps" in story.fields() else ():
                    for key, node in step.fields().items() if _is_mapping(step) else ():
                        if key in ("user", "bot") and node.is_text and node.text()[:1] != "/":
                            name = f"story: {title.text() if title else file.top[section].file}"
                            file.set_text(node, self.translation.say(name, node.text()))

    def _config(self, file: EditedYaml) -> None:
        language = base_language(self.project.target)
        if "language" in file.top and file.top["language"].is_text:
            file.set_text(file.top["language"], language)
        elif "pipeline" in file.top:
            file.add_first(f'language: "{language}"')
        pipeline = file.top.get("pipeline")
        components = (
            [c.fields() for c in pipeline.items()] if pipeline and _is_list(pipeline) else []
        )
        names = [component["name"].text() for component in components if "name" in component]
        for component in components:
            name = component["name"].text() if "name" in component else ""
            if re.search(_BOUND_COMPONENTS, name):
                model = component.get("model") or component.get("model_weights")
                detail = f" ({model.text()})" if model and model.is_text else ""
                self.changes.name(
                    [name + detail], "Give these pipeline components a model for the new language"
                )
            if "Duckling" in name and "locale" in component:
                file.set_text(component["locale"], _duckling_locale(self.project.target))
            if "stop_words" in component:
                self.changes.name([name], "Stop words are unchanged in")
        if (
            pipeline
            and language in _UNSPACED_LANGUAGES
            and (not names or "WhitespaceTokenizer" in names)
        ):
            self.changes.name(
                ["WhitespaceTokenizer"],
                "The new language has no spaces, and needs another tokenizer than",
            )

    def _domain(self, file: EditedYaml) -> None:
        for action in file.top["actions"].items() if "actions" in file.top else ():
            name = action.text() if action.is_text else next(iter(action.fields()), "")
            if not name.startswith("utter_"):
                self.changes.name([name], "Custom actions still give their own answers")


def _is_list(node: Node) -> bool:
    return isinstance(node.node, yaml.SequenceNode)


def _is_mapping(node: Node) -> bool:
    return isinstance(node.node, yaml.MappingNode)


def _scalars(node: Node, key: str = "text") -> Iterator[tuple[str, Node]]:
    """Each scalar of a response, with the key that it is under."""
    if node.is_text:
        yield key, node
    elif _is_list(node):
        for item in node.items():
            yield from _scalars(item, key)
    else:
        for name, value in node.fields().items():
            if name not in _NOT_SHOWN:
                yield from _scalars(value, name)


def _depends_on_language(condition: Node | None) -> bool:
    scalars = _scalars(condition) if condition else ()
    return any(key == "name" and _LANGUAGE_SLOT.match(node.text()) for key, node in scalars)


def _duckling_locale(language: str) -> str:
    import langcodes

    likely = langcodes.Language.get(language).maximize()
    return f"{likely.language}_{likely.territory}"
