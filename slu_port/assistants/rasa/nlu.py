"""A Rasa project's new examples, synonyms and lookup tables, each in the item that it was in."""

import dataclasses
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from slu_port.assistants.files import PlacedText
from slu_port.assistants.project import to_wording
from slu_port.assistants.template import Blank, Entries, Filling, RowsBySource, Template
from slu_port.core.corpus import Corpus, Resources
from slu_port.core.languages import base_language
from slu_port.core.utterance import Utterance
from slu_port.formats.corpora.rasa import NluItem, Passthrough, TrainingFile, format_item
from slu_port.formats.corpora.rasa_markup import format_example, parse_example
from slu_port.formats.markup import to_printable
from slu_port.formats.registry import fit_rows
from slu_port.formats.values import merge_lists, settle_rival_values
from slu_port.formats.yaml_nodes import Edit, Node, YamlEditor
from slu_port.lang.tokens import normalise


def means_other_language(intent: str, language: str) -> bool:
    """Whether an intent is for whatever is not in the project's language, as `non_english` is.

    Its whole name, or all after its last slash, must say so, and nothing else.
    """
    name = re.sub(r"[_ -]|^out.?of.?scope", "", intent.rpartition("/")[2].lower())
    if not (negated := re.fullmatch("no[nt](.+)", name)):
        return re.fullmatch("(other|foreign|wrong|unsupported)lang(uage)?s?", name) is not None
    from babel import Locale

    own = Locale("en").languages.get(base_language(language), "")
    return negated[1] == own.lower().replace(" ", "")


class _Settled(NamedTuple):
    """The new examples and synonyms, once each wording has one value in the whole project."""

    rows: RowsBySource
    synonyms: Entries


class NluTemplate:
    """Makes the blanks for the items of a project's training files."""

    def __init__(
        self,
        files: Mapping[str, TrainingFile],
        resources: Resources,
        language: str,
        template: Template,
    ) -> None:
        self._resources, self._language, self._template = resources, language, template
        self._places = {
            text: f"{name}#/nlu/{item.kind}/{item.name}"
            for name, file in reversed([*files.items()])
            for item in reversed(file.items)
            if item.kind in ("synonym", "lookup")
            for text in (item.name, *_list_texts(item))
        }
        self._has_synonyms = set(resources.synonyms)
        self._settled = Blank(self._settle_values)
        template.add_wordings(
            {v: self._place(ways) for v, ways in self._list_old_synonyms().items()}
        )

    def as_yaml(self, items: Iterable[NluItem]) -> Blank[bytes | None]:
        """A blank for the YAML file that replaces one in Markdown or JSON."""
        joined: dict[tuple[str, str], NluItem] = {}
        for kind, name, examples, _ in (item for item in items if item.name):
            joined.setdefault((kind, name), NluItem(kind, name, [])).examples.extend(examples)
        blanks = {key: self._lay_out_examples(item) for key, item in joined.items()}
        synonyms = self._lay_out_synonyms(joined.values())

        def encode(filling: Filling) -> bytes:
            lines = (
                line for key, new in blanks.items() for line in format_item(*key, new.fill(filling))
            )
            return "\n".join(
                ['version: "3.1"', "nlu:", *lines, *synonyms.fill(filling), ""]
            ).encode()

        return Blank(encode)

    def lay_out_edits(
        self, file: YamlEditor, items: Sequence[NluItem]
    ) -> Iterator[Blank[Edit | None]]:
        """Blanks for the edits that replace the examples in a file's `nlu:` section."""
        nodes = file.top["nlu"].items()
        for node, item in zip(nodes, items, strict=True):
            if not item.examples:
                continue
            block = node.fields()["examples"]
            if block.is_text:
                yield self._lay_out_examples(item).then(partial(_replace_block, file, block, item))
            else:
                yield from self._edit_listed_examples(file, block.items(), item)
        if nodes and file.can_copy(nodes[-1]):
            yield self._lay_out_synonyms(items).then(partial(file.add_after, nodes[-1]))

    def _edit_listed_examples(
        self, file: YamlEditor, nodes: list[Node], item: NluItem
    ) -> Iterator[Blank[Edit | None]]:
        """Copy an example's list item for each translation, so that each has its metadata."""
        for number, (node, example) in enumerate(zip(nodes, item.examples, strict=True)):
            scalar = node if node.is_text else node.fields()["text"]
            may_drop = number > 0 and file.can_copy(node)
            texts = self._lay_out_examples(item._replace(examples=[example]), may_be_empty=may_drop)
            if file.can_copy(node):
                yield texts.then(partial(file.set_copies, node, scalar))
            else:
                yield texts.then(lambda new: new[0]).then(partial(file.set_text, scalar))

    def _lay_out_examples(self, item: NluItem, *, may_be_empty: bool = False) -> Blank[list[str]]:
        old = _list_texts(item)
        if item.kind == "regex":
            self._template.advise([item.name], "Regexes are unchanged")
            return Blank(lambda _: old)
        if item.kind == "lookup":
            values = self._template.values(self._place(old), [item.name])
            return values.then(lambda new: _as_lines(new) or old)
        if item.kind == "synonym":
            ways = self._settled.then(lambda settled: settled.synonyms.get(item.name, ()))
            return ways.then(lambda new: _as_lines(w for w in new if w != item.name) or [item.name])
        if means_other_language(item.name, self._language):
            self._template.advise(
                [item.name],
                "These intents mean 'not in the old language' and are not translated; "
                "take out their examples in the new one",
            )
            return self._settled.then(partial(_drop_taken, old))
        return Blank(partial(self._translate_intent, item, may_be_empty))

    def _translate_intent(self, item: NluItem, may_be_empty: bool, filling: Filling) -> list[str]:
        old, by_source = _list_texts(item), self._settled.fill(filling).rows
        sources = (Utterance(text=parse_example(t, "")[0].text, intent=item.name) for t in old)
        rows = filling.examples(sources, by_source)
        if not rows and not may_be_empty:
            # An intent may be spread over several items, and none of them may be empty.
            others = (each for (intent, _), each in by_source.items() if intent == item.name)
            rows = [*next(filter(None, others), ())][:1]
        typed = Passthrough(*self._resources.passthrough["rasa"]).typed
        return [format_example(row, typed) for row in rows] or ([] if may_be_empty else old)

    def _lay_out_synonyms(self, items: Iterable[NluItem]) -> Blank[list[str]]:
        """A blank for the lines of new `synonym` items, for these lookup tables' values."""
        listed = dict.fromkeys(
            v for item in items if item.kind == "lookup" for v in _list_texts(item)
        )
        values = [value for value in listed if value not in self._has_synonyms]
        self._has_synonyms.update(values)

        def list_lines(settled: _Settled) -> list[str]:
            lines: list[str] = []
            for value in values:
                ways = (w for w in settled.synonyms.get(value, ()) if w.lower() != value.lower())
                if new := _as_lines(ways):
                    lines += format_item("synonym", value, new)
            return lines

        return self._settled.then(list_lines)

    def _list_old_synonyms(self, own_labels: Collection[str] = ()) -> Entries:
        """The wordings of each value, but for the lookup tables of `own_labels`.

        A lookup table's values count too, so that stories and actions still see the old values.
        """
        lookups, synonyms = self._resources.lookups, self._resources.synonyms
        listed = (v for label, values in lookups.items() if label not in own_labels for v in values)
        known = {normalise(way) for ways in synonyms.values() for way in ways}
        plain: Entries = {value: (value,) for value in listed if normalise(value) not in known}
        return {**plain, **{value: (value, *ways) for value, ways in synonyms.items()}}

    def _settle_values(self, filling: Filling) -> _Settled:
        new = filling.translation
        synonyms = merge_lists(filling.entries(self._list_old_synonyms(new.own_lists)).items())
        rows = {key: [*filter(None, fit_rows(rows, "rasa"))] for key, rows in new.rows.items()}
        flat = tuple(row for each in rows.values() for row in each)
        resources = dataclasses.replace(self._resources, synonyms=synonyms)
        settled = settle_rival_values(Corpus(flat, resources=resources))[0]
        remaining = iter(settled)
        by_source = {key: [next(remaining) for _ in each] for key, each in rows.items()}
        return _Settled(by_source, settled.resources.synonyms)

    def _place(self, texts: Iterable[str]) -> list[PlacedText]:
        return [PlacedText.at(self._places[text], text) for text in texts]


def _list_texts(item: NluItem) -> list[str]:
    return [text for text, _ in item.examples]


def _replace_block(file: YamlEditor, block: Node, item: NluItem, new: list[str]) -> Edit | None:
    """Replace a block of examples. The comments among them stay, above the new ones."""
    if new == _list_texts(item):
        return None
    comments = [line for line in block.text().split("\n") if line.lstrip().startswith("#")]
    lines = [*comments, *(f"- {example}" for example in new)]
    return file.set_text(block, "".join(f"{line.strip()}\n" for line in lines))


def _drop_taken(examples: list[str], settled: _Settled) -> list[str]:
    """Leave out the examples that another intent now has, unless none would remain."""
    taken = {to_wording(row) for rows in settled.rows.values() for row in rows}
    return [
        each for each in examples if to_wording(parse_example(each, "")[0]) not in taken
    ] or examples


def _as_lines(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(to_printable, texts))))
