"""Changing parts of a YAML file while every other character stays, comments and layout included."""

import json
import re
from collections.abc import Iterable, Sequence

from slu_port.formats.yaml_nodes import Node, top_fields

_PREFIX = re.compile(r"(?:[&!]\S*\s+)*")
_PLAIN = re.compile(r"[¿¡]?[^\W\d_](?:[^:#\n]|:(?=\S)|(?<=\S)#)*(?<!\s)")
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

Edit = tuple[tuple[int, int], str]
"""The start and end of some characters in a file, and the text that takes their place."""


class YamlEditor:
    """A file's text and top-level nodes. The methods make edits, which `apply` carries out."""

    def __init__(self, text: str, place: str) -> None:
        self._text = text if text.endswith("\n") else text + "\n"
        self.top = top_fields(self._text, place)

    def set_text(self, node: Node, text: str) -> Edit | None:
        """Give a scalar another value, in its own style if that can hold it. None if it has it."""
        return None if text == node.text() else (_bounds(node), self._scalar(node, text))

    def set_copies(self, item: Node, scalar: Node, texts: Iterable[str]) -> Edit:
        """Put in a list item's place one copy for each text, which becomes this scalar in it."""
        (start, end), (first, last) = self._extent(item), _bounds(scalar)
        before, after = self._text[start:first], self._text[last:end]
        return (start, end), "".join(before + self._scalar(scalar, text) + after for text in texts)

    def can_copy(self, item: Node) -> bool:
        """Whether a list item has its lines to itself, and no anchor that a copy would repeat."""
        start, end = self._extent(item)
        lines = self._text[start:end]
        return lines.lstrip().startswith("-") and not re.search(r"(^|[-:]\s+)[&*]\w", lines)

    def add_after(self, item: Node, lines: Sequence[str]) -> Edit | None:
        """Insert any lines below a list item, indented as it is."""
        start, end = self._extent(item)
        indent = _indent(self._text[start:end])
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

    def _extent(self, item: Node) -> tuple[int, int]:
        """The start and end of an item's whole lines, without the comments below it.

        A block's own end mark lies at the next item, so the end is that of its last scalar.
        """
        last = item.node
        while isinstance(last.value, list) and last.value and not last.flow_style:  # type: ignore[attr-defined]
            last = last.value[-1][1] if isinstance(last.value[-1], tuple) else last.value[-1]
        start, end = _bounds(item)[0], _bounds(Node(last, item.file))[1]
        return self._text.rfind("\n", 0, start) + 1, self._text.index("\n", end - 1) + 1

    def _scalar(self, node: Node, text: str) -> str:
        old = self._text[slice(*_bounds(node))]
        prefix = old[: len(old) - len(_PREFIX.sub("", old, count=1))]
        style, (header, _, body) = old[len(prefix) :][:1], old.partition("\n")
        is_safe = text[:1].strip() and not _UNPRINTABLE.search(text)
        blank_lines = body[len(body.rstrip()) :].partition("\n")[2]
        if style == "|" and is_safe and body.strip():
            indent = _indent(body.lstrip("\n"))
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
        return re.compile(r"\s*[,\]}]").match(self._text, _bounds(node)[1]) is not None


def _bounds(node: Node) -> tuple[int, int]:
    return node.node.start_mark.index, node.node.end_mark.index


def _indent(lines: str) -> str:
    return lines[: len(lines) - len(lines.lstrip(" "))]
