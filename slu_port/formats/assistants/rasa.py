"""Rasa: a project of its own in the new language, with the same files."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

import yaml

from slu_port.core.corpus import Corpus
from slu_port.core.languages import base_language
from slu_port.core.tokens import normalise
from slu_port.core.utterance import Utterance
from slu_port.formats.assistants.project import Changes, Project, Translation, wording
from slu_port.formats.assistants.yaml_edits import EditedYaml
from slu_port.formats.corpora.rasa.examples import example_text, parse_example
from slu_port.formats.corpora.rasa.older import Item, json_items, markdown_items
from slu_port.formats.corpora.rasa.reader import (
    Kept,
    has_section,
    is_older,
    read_files,
    training_files,
    yaml_item,
)
from slu_port.formats.corpora.rasa.writer import fit, item_lines
from slu_port.formats.source import Contents
from slu_port.formats.storable import printable
from slu_port.formats.values import distinct, one_value_per_wording
from slu_port.formats.yaml_nodes import MAX_YAML_BYTES, Node, top_fields

_SHOWN = {"text", "title", "subtitle", "label", "description", "alt_text", "placeholder", "caption"}
_NOT_SHOWN = {"condition", "metadata"}
_LANGUAGE_SLOT = re.compile(r"lang|locale", re.IGNORECASE)
_OTHER_LANGUAGE = re.compile(
    r"(^|[^a-z])(non|not)[_ -]?(english|french|spanish|german|portuguese|italian|dutch)"
    r"|(other|foreign|wrong|unsupported)[_ -]?lang",
    re.IGNORECASE,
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
        return _OTHER_LANGUAGE.search(intent or "") is not None

    def copied(self) -> list[str]:
        return [match[0] for match in self.files.named(r"(?!models/|results/|graph\.html$).*")]

    def write(self, translation: Translation) -> Changes:
        return _Port(self, translation).changes()

    def text(self, name: str) -> str:
        """One of the project's files, within the limit for YAML."""
        return self.files.text(name, MAX_YAML_BYTES)


class _Port:
    """One writing of a project."""

    def __init__(self, project: Rasa, translation: Translation) -> None:
        self.project, self.files, self.translation = project, project.files, translation
        self.resources = project.corpus.resources
        self.to_do: dict[str, list[str]] = {}
        self.synonyms = self._settle_values()
        self.taken = {wording(row) for rows in translation.rows.values() for row in rows}

    def changes(self) -> Changes:
        changes = Changes()
        for name in self.project.copied():
            changes.files |= self._file(name)
        for advice, things in self.to_do.items():
            changes.name(things, advice)
        return changes

    def _name(self, advice: str, *things: str) -> None:
        self.to_do.setdefault(advice, []).extend(things)

    def _settle_values(self) -> dict[str, Sequence[str]]:
        """Rasa maps a wording to one value in the whole project. Returns each value's synonyms.

        A lookup table's values get synonyms too, so that stories and actions see the old values.
        """
        lookups, own = self.resources.lookups, self.translation.own_lists
        listed = (
            value for label, values in lookups.items() if label not in own for value in values
        )
        known = {normalise(way) for ways in self.resources.synonyms.values() for way in ways}
        old: dict[str, Sequence[str]] = {
            value: (value,) for value in listed if normalise(value) not in known
        }
        old |= {value: (value, *ways) for value, ways in self.resources.synonyms.items()}
        synonyms = distinct(self.translation.entries("synonyms", old).items())
        rows = {
            key: list(filter(None, map(fit, rows))) for key, rows in self.translation.rows.items()
        }
        flat = tuple(row for each in rows.values() for row in each)
        resources = dataclasses.replace(self.resources, synonyms=synonyms)
        settled = one_value_per_wording(Corpus(flat, resources=resources))[0]
        remaining = iter(settled)
        self.translation.rows = {key: [next(remaining) for _ in each] for key, each in rows.items()}
        return dict(settled.resources.synonyms)

    def _file(self, name: str) -> dict[str, bytes | None]:
        is_training = name in self.project.training
        if not is_training and self.files.size(name) > MAX_YAML_BYTES:
            self._name("These files are large, and were not copied", name)
            return {name: None}
        skimmed = self.files.skimmed(name) if re.fullmatch(_SETTINGS_FILE, name) else ""
        is_own = re.fullmatch(_OWN_FILE, name)
        if not (is_training or (is_own and has_section(skimmed, _DIALOGUE))):
            if _SECRET.search(re.sub(r"(?<!\S)#.*", "", skimmed)):
                self._name("These files hold secrets, and were not copied", name)
                return {name: None}
            if not (is_own and has_section(skimmed, "language|pipeline")):
                return {}
        text = self.project.text(name)
        if is_older(text):
            return self._as_yaml(name, text)
        file = EditedYaml(text, self.files.place(name))
        if is_training and "nlu" in file.top:
            self._nlu(file)
        elif "nlu" in file.top and _is_list(file.top["nlu"]):
            self._name("Have a speaker write these tests again", name)
        self._responses(file)
        self._conversations(file)
        self._config(file)
        self._domain(file)
        return {name: self.files.text_like(name, file.result())} if file.is_changed else {}

    def _as_yaml(self, name: str, text: str) -> dict[str, bytes | None]:
        read = markdown_items if name.lower().endswith(".md") else json_items
        examples: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for item in read(text, name):
            examples.setdefault((item.kind, item.name), []).extend(item.examples)
        items = [Item(*key, each) for key, each in examples.items() if key[1]]
        lines = ['version: "3.1"', "nlu:"]
        for item in items:
            lines += item_lines(item.kind, item.name, self._examples(item))
        lines += self._new_synonyms(items)
        self._name("Rasa 3 reads only YAML, so these files became .yml", name)
        new = str(PurePosixPath(name).with_suffix(".yml"))
        new = f"{name}.yml" if new in self.files.contents else new
        return {name: None, new: "\n".join([*lines, ""]).encode()}

    def _nlu(self, file: EditedYaml) -> None:
        nodes = file.top["nlu"].items()
        items = [yaml_item(node) for node in nodes]
        for node, item in zip(nodes, items, strict=True):
            if not item.examples:
                continue
            block = node.fields()["examples"]
            if block.is_text:
                file.set_text(block, self._block(block.text(), item))
            else:
                self._listed_examples(file, block.items(), item)
        if nodes and file.can_copy(nodes[-1]) and (lines := self._new_synonyms(items)):
            file.add_after(nodes[-1], lines)

    def _block(self, text: str, item: Item) -> str:
        """Comments among the examples stay, above them."""
        examples = self._examples(item)
        if examples == [old for old, _ in item.examples]:
            return text
        comments = [line for line in text.split("\n") if line.lstrip().startswith("#")]
        return "".join(f"{line.strip()}\n" for line in [*comments, *(f"- {e}" for e in examples)])

    def _listed_examples(self, file: EditedYaml, nodes: list[Node], item: Item) -> None:
        """Each version of an example has that example's metadata."""
        for number, (node, example) in enumerate(zip(nodes, item.examples, strict=True)):
            scalar = node if node.is_text else node.fields()["text"]
            own = item._replace(examples=[example])
            may_drop = number > 0 and file.can_copy(node)
            texts = self._examples(own, may_be_empty=may_drop)
            if file.can_copy(node):
                file.set_copies(node, scalar, texts)
            else:
                file.set_text(scalar, texts[0])

    def _examples(self, item: Item, *, may_be_empty: bool = False) -> list[str]:
        old = [text for text, _ in item.examples]
        if item.kind == "regex":
            self._name("Regexes are unchanged", item.name)
            return old
        if item.kind == "lookup":
            return _lines(self.translation.values(item.name, old, [item.name])) or old
        if item.kind == "synonym":
            ways = self.synonyms.get(item.name, ())
            return _lines(way for way in ways if way != item.name) or [item.name]
        if self.project.is_kept(item.name):
            self._name(
                "These intents mean 'not in the old language' and are not translated; "
                "take out their examples in the new one",
                item.name,
            )
            return [e for e in old if wording(parse_example(e, "")[0]) not in self.taken] or old
        sources = (
            Utterance(text=parse_example(text, "")[0].text, intent=item.name) for text in old
        )
        rows = self.translation.examples(sources)
        if not rows and not may_be_empty:
            # An intent may be spread over several items, and none of them may be empty.
            others = (each for key, each in self.translation.rows.items() if key[0] == item.name)
            rows = [*next(filter(None, others), ())][:1]
        typed = Kept(*self.resources.passthrough["rasa"]).typed
        return [example_text(row, typed) for row in rows] or ([] if may_be_empty else old)

    def _new_synonyms(self, items: Iterable[Item]) -> list[str]:
        """They go in the file that has their lookup table."""
        values = (value for item in items if item.kind == "lookup" for value, _ in item.examples)
        lines: list[str] = []
        for value in values:
            if value not in self.resources.synonyms:
                ways = (w for w in self.synonyms.pop(value, ()) if w.lower() != value.lower())
                if new := _lines(ways):
                    lines += item_lines("synonym", value, new)
        return lines

    def _responses(self, file: EditedYaml) -> None:
        responses = file.top["responses"].fields() if "responses" in file.top else {}
        for name, variations in responses.items():
            for variation in variations.items():
                fields = variation.fields() if _is_mapping(variation) else {}
                if _depends_on_language(fields.get("condition")):
                    self._name("Variations for one language are unchanged in", name)
                    continue
                for key, node in _scalars(variation):
                    if key in _SHOWN:
                        texts = self.translation.alternatives(name, [node.text()])
                        slots = re.findall(r"\{([^{}]+)\}", node.text())
                        if shown := [s for s in slots if s in self.resources.closed_labels]:
                            self._name("Responses show the old language's values of", *shown)
                        if texts[1:] and fields.keys() == {"text"} and file.can_copy(variation):
                            file.set_copies(variation, node, texts)
                        else:
                            file.set_text(node, texts[0])
                    elif key == "payload" and re.match(r"[^/{]*[^\W\d_] [^\W\d_]", node.text()):
                        self._name("Buttons send words, not an /intent, in", name)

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
                self._name(
                    "Give these pipeline components a model for the new language", name + detail
                )
            if "Duckling" in name and "locale" in component:
                file.set_text(component["locale"], _duckling_locale(self.project.target))
            if "stop_words" in component:
                self._name("Stop words are unchanged in", name)
        if (
            pipeline
            and language in _UNSPACED_LANGUAGES
            and (not names or "WhitespaceTokenizer" in names)
        ):
            self._name(
                "The new language has no spaces, and needs another tokenizer than",
                "WhitespaceTokenizer",
            )

    def _domain(self, file: EditedYaml) -> None:
        for action in file.top["actions"].items() if "actions" in file.top else ():
            name = action.text() if action.is_text else next(iter(action.fields()), "")
            if not name.startswith("utter_"):
                self._name("Custom actions still give their own answers", name)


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
    return any(key == "name" and _LANGUAGE_SLOT.search(node.text()) for key, node in scalars)


def _lines(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(printable, texts))))


def _duckling_locale(language: str) -> str:
    import langcodes

    likely = langcodes.Language.get(language).maximize()
    return f"{likely.language}_{likely.territory}"
