"""Rasa: a project of its own in the new language, with the same files."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

import yaml

from slu_port.core.languages import base_language
from slu_port.core.utterance import Utterance
from slu_port.formats.assistants.project import Changes, Project, Translation, wording
from slu_port.formats.assistants.rasa_nlu import PortedNlu, means_other_language
from slu_port.formats.assistants.yaml_edits import EditedYaml
from slu_port.formats.corpora.rasa.reader import (
    has_section,
    is_older,
    read_files,
    training_files,
)
from slu_port.formats.source import Contents
from slu_port.formats.storable import printable
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, top_fields

_SHOWN = {"text", "title", "subtitle", "label", "description", "alt_text", "placeholder", "caption"}
_NOT_SHOWN = {"condition", "metadata"}
_LANGUAGE_SLOT = re.compile(
    r"((user|bot|current|preferred|selected)_)?(lang|language|locale)(_?code)?$", re.IGNORECASE
)
# A setting that holds a secret itself, where it might name an environment variable.
_SECRET = re.compile(
    r"""://[^\s/:@]+:[^\s/@$]+@
    | (?:passw(?:or)?d | secret | (?<!oov_)token | (?:api|access|private).?key)
      ["']?[ \t]*[:=][ \t]*["']? (?!null|true|false) [^\s"'$<{]""",
    re.IGNORECASE | re.VERBOSE,
)
_SETTINGS_FILE = r"(?i:.*\.(ya?ml|json|toml|ini|cfg|conf|properties))"
_OWN_FILE = r"(?i:(?!endpoints)([^/]*|(data|tests|domain[^/]*|configs?)/.*)\.ya?ml)"
_DIALOGUE = "nlu|responses|stories|rules|intents|slots|actions|forms"
_BOUND_COMPONENTS = r"Spacy(NLP)|Mitie(NLP)|LanguageModelFeaturizer|ConveRT|Jieba|\w\.\w"
_UNSPACED_LANGUAGES = ("zh", "ja", "th")


class Rasa(Project):
    """Only words are replaced, in place, so that the new project differs from the old by them."""

    platform = "rasa"
    # What follows the words of an entity or a link is as fixed as a slot's name.
    placeholder = r"\{[^{}\n]*\}|(?<=\])\([^()\n]*\)"

    @cached_property
    def training(self) -> list[str]:
        """The files with examples, value lists or retrieval responses."""
        return list(training_files(self.files))

    def read(self) -> Contents:
        names = self.files.named(r"(data/)?domain[^/]*(/.*)?\.ya?ml")
        domains = [top_fields(self.text(m[0]), self.files.place(m[0])) for m in names]
        texts = {self.files.place(name): self.text(name) for name in self.training}
        return read_files(texts, domains, str(self.files.root))

    def form(self, row: Utterance) -> str | None:
        return wording(row) if row.intent and printable(row.text) else None

    def is_kept(self, intent: str | None) -> bool:
        return means_other_language(intent or "")

    def copied(self) -> list[str]:
        return [match[0] for match in self.files.named(r"(?!models/|results/|graph\.html$).*")]

    def write(self, translation: Translation) -> Changes:
        port = _Port(self, translation)
        for name in self.copied():
            port.changes.files |= port.file(name)
        return port.changes

    def text(self, name: str) -> str:
        """One of the project's files, within the limit for YAML."""
        return self.files.text(name, MAX_YAML_BYTES)


class _Port:
    """One writing of a project."""

    def __init__(self, project: Rasa, translation: Translation) -> None:
        self.project, self.files, self.translation = project, project.files, translation
        self.resources, self.changes = project.corpus.resources, Changes()
        self.nlu = PortedNlu(self.resources, translation, self.changes)

    def file(self, name: str) -> dict[str, bytes | None]:
        """What takes a file's place. It is copied if that is nothing."""
        is_training = name in self.project.training
        if not is_training and self.files.size(name) > MAX_YAML_BYTES:
            self.changes.name([name], "These files are large, and were not copied")
            return {name: None}
        skimmed = self.files.skimmed(name) if re.fullmatch(_SETTINGS_FILE, name) else ""
        is_own = re.fullmatch(_OWN_FILE, name)
        if not (is_training or (is_own and has_section(skimmed, _DIALOGUE))):
            if _SECRET.search(re.sub(r"(?<!\S)#.*", "", skimmed)):
                self.changes.name([name], "These files hold secrets, and were not copied")
                return {name: None}
            if not (is_own and has_section(skimmed, "language|pipeline")):
                return {}
        text = self.project.text(name)
        if is_older(text):
            self.changes.name([name], "Rasa 3 reads only YAML, so these files became .yml")
            new = str(PurePosixPath(name).with_suffix(".yml"))
            new = f"{name}.yml" if new in self.files.contents else new
            return {name: None, new: self.nlu.as_yaml(name, text).encode()}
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
                        shown = [s for s in slots if s in self.resources.closed_labels]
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
