"""The examples, synonyms and lookup tables of a Rasa project, each in the item that it was in."""

import dataclasses
import re
from collections.abc import Iterable, Sequence

from slu_port.assistants.project import Changes, Translation, wording
from slu_port.assistants.yaml_edits import EditedYaml
from slu_port.core.corpus import Corpus, Resources
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.rasa.examples import example_text, parse_example
from slu_port.formats.corpora.rasa.older import Item, Tables, json_items, markdown_items
from slu_port.formats.corpora.rasa.reader import (
    Kept,
    yaml_item,
)
from slu_port.formats.corpora.rasa.writer import fit, item_lines
from slu_port.formats.storable import printable
from slu_port.formats.values import merge_lists, settle_rival_values
from slu_port.formats.yaml_nodes import Node
from slu_port.lang.tokens import normalise

_OTHER_LANGUAGE = re.compile(
    r"(^|[^a-z])(non|not)[_ -]?(english|french|spanish|german|portuguese|italian|dutch)"
    r"|(other|foreign|wrong|unsupported)[_ -]?lang",
    re.IGNORECASE,
)


def means_other_language(intent: str) -> bool:
    """Whether an intent is for whatever is not in the project's language."""
    return _OTHER_LANGUAGE.search(intent) is not None


class PortedNlu:
    """The new training data, handed out to the items that ask for it."""

    def __init__(self, resources: Resources, translation: Translation, changes: Changes) -> None:
        self.resources, self.translation, self.changes = resources, translation, changes
        self.synonyms = self._settle_values()
        self.taken = {wording(row) for rows in translation.rows.values() for row in rows}

    def as_yaml(self, name: str, text: str, tables: Tables) -> str:
        """A file of Markdown or JSON, in the new language."""
        read = markdown_items if name.lower().endswith(".md") else json_items
        examples: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for item in read(text, name, tables):
            examples.setdefault((item.kind, item.name), []).extend(item.examples)
        items = [Item(*key, each) for key, each in examples.items() if key[1]]
        lines = ['version: "3.1"', "nlu:"]
        for item in items:
            lines += item_lines(item.kind, item.name, self._examples(item))
        lines += self._new_synonyms(items)
        return "\n".join([*lines, ""])

    def rewrite(self, file: EditedYaml) -> None:
        """Replace the examples in a file's `nlu:` section."""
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
            self.changes.name([item.name], "Regexes are unchanged")
            return old
        if item.kind == "lookup":
            return _lines(self.translation.values(old, [item.name])) or old
        if item.kind == "synonym":
            ways = self.synonyms.get(item.name, ())
            return _lines(way for way in ways if way != item.name) or [item.name]
        if means_other_language(item.name):
            self.changes.name(
                [item.name],
                "These intents mean 'not in the old language' and are not translated; "
                "take out their examples in the new one",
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
        synonyms = merge_lists(self.translation.entries(old).items())
        rows = {
            key: list(filter(None, map(fit, rows))) for key, rows in self.translation.rows.items()
        }
        flat = tuple(row for each in rows.values() for row in each)
        resources = dataclasses.replace(self.resources, synonyms=synonyms)
        settled = settle_rival_values(Corpus(flat, resources=resources))[0]
        remaining = iter(settled)
        self.translation.rows = {key: [next(remaining) for _ in each] for key, each in rows.items()}
        return dict(settled.resources.synonyms)


def _lines(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(printable, texts))))
