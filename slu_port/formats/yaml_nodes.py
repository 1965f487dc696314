"""YAML as nodes, which know their lines and leave `yes`, `no` and `007` as text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from slu_port.core.errors import CorpusError

MAX_YAML_BYTES = 20_000_000
MAX_NESTING = 40
_ALIAS_ALLOWANCE = 200_000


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
        return _line(self.node.start_mark)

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

    def source(self) -> str:
        """YAML text that means the same, to be written out again."""
        return yaml.serialize(self.node, allow_unicode=True, width=MAX_YAML_BYTES)

    def _expect(self, kind: type[yaml.Node], description: str) -> None:
        if self.node.value and not isinstance(self.node, kind):
            raise CorpusError(f"{self.place}: expected {description}")


def top_fields(text: str, file: str) -> dict[str, Node]:
    """Parse a file, and give the values of the keys at its top."""
    try:
        _check_limits(text, file)
        root = yaml.compose(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        raise CorpusError(
            f"{file}:{_line(error.problem_mark)}: not valid YAML ({error.problem}); "
            "check indentation and quotes, and that `examples:` is followed by `|`"
        ) from None
    except yaml.YAMLError as error:
        problem = str(error).partition("\n")[0]
        raise CorpusError(f"{file}: not valid YAML ({problem}); remove that character") from None
    return Node(root, file).fields() if root else {}


def items_of(fields: Mapping[str, Node], key: str) -> list[Node]:
    """The items of the list under a key, which may be missing."""
    return fields[key].items() if key in fields else []


def _line(mark: Any) -> int:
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
                f"{file}:{_line(event.start_mark)}: nested more than {MAX_NESTING} deep, or "
                "with aliases that are undefined or expand too far; write the data out plainly"
            )
