"""Reading YAML as nodes, and editing it in place.

Nodes know their lines, and leave `yes`, `no` and `007` as text. An edit changes one part of a file
while every other character stays, comments and layout included.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from slu_port.core.errors import CorpusError

MAX_YAML_BYTES = 20_000_000
MAX_NESTING = 40
_ALIAS_ALLOWANCE = 200_000
_PREFIX = re.compile(r"(?:[&!]\S*\s+)*")
_PLAIN = re.compile(r"[¿¡]?[^\W\d_](?:[^:#\n]|:(?=\S)|(?<=\S)#)*(?<!\s)")
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

Edit = tuple[tuple[int, int], str]
"""The start and end of some characters in a file, and the text that takes their place."""


@dataclass(frozen=True)
class Node:
    """A part of a YAML file. Asking for a shape that it does not have is the user's error."""

    node: yaml.Node
    file: str
    path: str = ""
    """The keys and item numbers that lead to it, as in `/responses/utter_greet/0`."""

    @property
    def line(self) -> int:
        """Where it starts, counted from 1."""
        return _get_line(self.node.start_mark)

    @property
    def place(self) -> str:
        """`file:line`, for messages."""
        return f"{self.file}:{self.line}"

    @property
    def is_text(self) -> bool:
        """Whether it is a scalar."""
        return isinstance(self.node, yaml.ScalarNode)

    @property
    def is_list(self) -> bool:
        """Whether it is a sequence."""
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_mapping(self) -> bool:
        """Whether it has keys and values."""
        return isinstance(self.node, yaml.MappingNode)

    def text(self) -> str:
        """A scalar, as written."""
        if not self.is_text:
            raise CorpusError(f"{self.place}: expected text; put quotation marks around it")
        return self.node.value

    def items(self) -> list["Node"]:
        """A list's items. Nothing at all is an empty list."""
        self._expect(yaml.SequenceNode, "a list; start each item with '- '")
        return [Node(item, self.file, f"{self.path}/{n}") for n, item in enumerate(self.node.value)]

    def fields(self) -> dict[str, "Node"]:
        """A mapping's values by key. Nothing at all is an empty mapping."""
        self._expect(yaml.MappingNode, "'name: value' lines; check the indentation")
        fields = {}
        for key, value in self.node.value:
            name = Node(key, self.file)
            if name.text() in fields:
                raise CorpusError(f"{name.place}: {name.text()} is given twice; merge the two")
            fields[name.text()] = Node(value, self.file, f"{self.path}/{name.text()}")
        return fields

    def to_builtins(self) -> Any:
        """Convert it to lists, dictionaries and texts."""
        if self.is_mapping:
            return {name: value.to_builtins() for name, value in self.fields().items()}
        return self.text() if self.is_text else [item.to_builtins() for item in self.items()]

    def serialise(self) -> str:
        """YAML text that means the same, to be written out again."""
        return yaml.serialize(self.node, allow_unicode=True, width=MAX_YAML_BYTES)

    def _expect(self, kind: type[yaml.Node], description: str) -> None:
        if self.node.value and not isinstance(self.node, kind):
            raise CorpusError(f"{self.place}: expected {description}")


def parse_yaml(text: str, file: str) -> dict[str, Node]:
    """Parse a file, and give the values of the keys at its top."""
    try:
        _check_limits(text, file)
        root = yaml.compose(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        raise CorpusError(
            f"{file}:{_get_line(error.problem_mark)}: not valid YAML ({error.problem}); "
            "check indentation and quotes"
            + (", and that `examples:` is followed by `|`" if "examples:" in text else "")
        ) from None
    except yaml.YAMLError as error:
        problem = str(error).partition("\n")[0]
        raise CorpusError(f"{file}: not valid YAML ({problem}); remove that character") from None
    return Node(root, file).fields() if root else {}


def get_items(fields: Mapping[str, Node], key: str) -> list[Node]:
    """The items of the list under a key, which may be missing."""
    return fields[key].items() if key in fields else []


def _get_line(mark: Any) -> int:
    return mark.line + 1 if mark else 1


def _check_limits(text: str, file: str) -> None:
    """Measure depth and size with every alias expanded, before anything is built."""
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int]] = []
    heights, size = [0], 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            heights.append(0)
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, size_before), height = opened.pop(), heights.pop() + 1
            size += 1
            anchors[anchor] = size - size_before, height
            heights[-1] = max(heights[-1], height)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) + 1, 0
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            # An alias inside its own anchor has no size yet, and no end.
            added, height = anchors.get(event.anchor, (3 * MAX_YAML_BYTES, 0))
            size += added
            heights[-1] = max(heights[-1], height)
        if len(opened) + heights[-1] > MAX_NESTING or size > 2 * len(text) + _ALIAS_ALLOWANCE:
            raise CorpusError(
                f"{file}:{_get_line(event.start_mark)}: nested more than {MAX_NESTING} deep, or "
                "with aliases that are undefined or expand too far; write the data out plainly"
            )


class YamlEditor:
    """A file's text and top-level nodes. The methods make edits, which `apply` carries out."""

    def __init__(self, text: str, place: str) -> None:
        self._text = text if text.endswith("\n") else text + "\n"
        self.top = parse_yaml(self._text, place)

    def set_text(self, node: Node, text: str) -> Edit | None:
        """Give a scalar another value, in its own style if that can hold it. None if it has it."""
        return None if text == node.text() else (_get_bounds(node), self._format_scalar(node, text))

    def set_copies(self, item: Node, scalar: Node, texts: Iterable[str]) -> Edit:
        """Put in a list item's place one copy for each text, which becomes this scalar in it."""
        (start, end), (first, last) = self._find_extent(item), _get_bounds(scalar)
        before, after = self._text[start:first], self._text[last:end]
        copies = (before + self._format_scalar(scalar, text) + after for text in texts)
        return (start, end), "".join(copies)

    def can_copy(self, item: Node) -> bool:
        """Whether a list item has its lines to itself, and no anchor that a copy would repeat."""
        start, end = self._find_extent(item)
        lines = self._text[start:end]
        return lines.lstrip().startswith("-") and not re.search(r"(^|[-:]\s+)[&*]\w", lines)

    def add_after(self, item: Node, lines: Sequence[str]) -> Edit | None:
        """Insert any lines below a list item, indented as it is."""
        start, end = self._find_extent(item)
        indent = _get_indent(self._text[start:end])
        return ((end, end), "".join(f"{indent}{line}\n" for line in lines)) if lines else None

    def add_first(self, line: str) -> Edit:
        """Insert a line above the first key."""
        first = re.search(r"^[\w\"']", self._text, re.MULTILINE)
        start = first.start() if first else 0
        return (start, start), f"{line}\n"

    def apply(self, edits: Iterable[Edit]) -> str:
        """The file's text with these edits. Of several edits of one node, the last is made."""
        pieces, position = [], 0
        for (start, end), text in sorted(dict(edits).items()):
            if start >= position:
                pieces += [self._text[position:start], text]
                position = end
        return "".join(pieces) + self._text[position:]

    def _find_extent(self, item: Node) -> tuple[int, int]:
        """The start and end of an item's whole lines, without the comments below it.

        A block's own end mark lies at the next item, so the end is that of its last scalar.
        """
        last = item.node
        while isinstance(last.value, list) and last.value and not last.flow_style:  # type: ignore[attr-defined]
            last = last.value[-1][1] if isinstance(last.value[-1], tuple) else last.value[-1]
        start, end = _get_bounds(item)[0], _get_bounds(Node(last, item.file))[1]
        return self._text.rfind("\n", 0, start) + 1, self._text.index("\n", end - 1) + 1

    def _format_scalar(self, node: Node, text: str) -> str:
        old = self._text[slice(*_get_bounds(node))]
        prefix = old[: len(old) - len(_PREFIX.sub("", old, count=1))]
        style, (header, _, body) = old[len(prefix) :][:1], old.partition("\n")
        is_safe = text[:1].strip() and not _UNPRINTABLE.search(text)
        blank_lines = body[len(body.rstrip()) :].partition("\n")[2]
        if style == "|" and is_safe and body.strip():
            indent = _get_indent(body.lstrip("\n"))
            lines = (line and indent + line for line in text.rstrip("\n").split("\n"))
            return "\n".join([header, *lines, blank_lines])
        if style == "'" and is_safe and "\n" not in text:
            return "{}'{}'".format(prefix, text.replace("'", "''"))
        # Inside brackets, each of these would end a plain scalar.
        fits = not re.search(r"[,\[\]{}?]", text) or not self._is_in_brackets(node)
        is_plain = _PLAIN.fullmatch(text) and text.lower() not in _KEYWORDS
        if style not in "\"'|>" and is_safe and is_plain and fits:
            return prefix + text
        quoted = _UNPRINTABLE.sub(
            lambda m: f"\\u{ord(m[0]):04x}", json.dumps(text, ensure_ascii=False)
        )
        return prefix + quoted + (f"\n{blank_lines}" if style in ("|", ">") else "")

    def _is_in_brackets(self, node: Node) -> bool:
        return re.compile(r"\s*[,\]}]").match(self._text, _get_bounds(node)[1]) is not None


def _get_bounds(node: Node) -> tuple[int, int]:
    return node.node.start_mark.index, node.node.end_mark.index


def _get_indent(lines: str) -> str:
    return lines[: len(lines) - len(lines.lstrip(" "))]
