"""An utterance as one line of text, with its spans marked in it.

The marks are Rasa's: `[Lyon](city)`, or `[Lyon]{"entity": "city", "role": "to"}`. The functions at
the end remove what a line, or a notation without escapes, cannot hold.
"""

import re
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import (
    MAX_UTTERANCE_CHARS,
    Segment,
    Span,
    Utterance,
    check_length,
    checked,
)

_ESCAPED = re.compile(r"\\([\\\[\]])")
_PIECE = re.compile(
    r"""\\[\\\[\]]
    | \[ (?P<words>(?:\\.|[^\\\[\]])++) \]
      (?: \( (?P<label>[^():\[]++) (?: : (?P<value>[^()\[]++) )? \) | (?P<json>\{[^{}]*+\}) )
    | (?P<broken> \][({] | \]\ \([^\s()\[\]]++\) )""",
    re.VERBOSE | re.DOTALL,
)
_SIMPLE_LABEL = re.compile(r"[^\s():\[\]{}]+")
_MAX_MARKUP_CHARS = 10 * MAX_UTTERANCE_CHARS
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_ROUND = str.maketrans("[]", "()")


class _Attributes(msgspec.Struct, omit_defaults=True):
    entity: str
    role: str | int | None = None
    group: str | int | None = None
    value: str | int | float | bool | None = None


def parse_markup(text: str, place: str = "markup") -> Utterance:
    """The utterance that marked-up text describes. A backslash makes a bracket plain text."""
    check_markup_length(text, place)
    segments, position = [], 0
    for match in _PIECE.finditer(text):
        if match["broken"]:
            raise CorpusError(
                f"{place}: broken markup at {text[max(match.start() - 20, 0) : match.end()]!r}; "
                r"write [words](label), or \] for a plain bracket"
            )
        if match["words"]:
            segments.append(Segment(_unescape(text[position : match.start()]), None))
            segments.append(Segment(_unescape(match["words"]), parse_span(match, place)))
            position = match.end()
    segments.append(Segment(_unescape(text[position:]), None))
    return checked(Utterance(text="").with_segments(segments), place)


def to_markup(utterance: Utterance) -> str:
    """Text that `parse_markup` reads back; brackets are escaped only where it would not."""
    plain = render_markup(utterance)
    if not re.search(r"[\\\[\]]", utterance.text):
        return plain
    with suppress(CorpusError):
        if has_same_segments(parse_markup(plain), utterance):
            return plain
    return render_markup(utterance, lambda text: re.sub(r"[\\\[\]]", r"\\\g<0>", text))


def render_markup(utterance: Utterance, escape: Callable[[str], str] = str) -> str:
    """The text with its spans marked, and each stretch of words passed through `escape`."""
    return "".join(
        escape(text) if span is None else f"[{escape(text)}]{_format_annotation(span)}"
        for text, span in utterance.segments()
    )


def has_same_segments(one: Utterance, other: Utterance) -> bool:
    """Whether two utterances have one text, cut in the same places."""
    return [text for text, _ in one.segments()] == [text for text, _ in other.segments()]


def check_markup_length(text: str, place: str) -> None:
    """Refuse a huge line before any pattern runs over it."""
    if len(text) > _MAX_MARKUP_CHARS:
        check_length(text, place)


def parse_span(match: re.Match[str], place: str) -> Span:
    """Make a span without offsets from a match's groups: `label` and `value`, or `json`."""
    if not match["json"]:
        return Span(0, 0, match["label"].strip(), match["value"])
    try:
        found = msgspec.json.decode(match["json"], type=_Attributes)
    except (msgspec.DecodeError, RecursionError) as error:
        raise CorpusError(
            f"{place}: cannot read {match['json'][:80]} ({error}); "
            'write it as {"entity": "city", "value": "Lyon"}'
        ) from None
    value, role, group = map(format_scalar, (found.value, found.role, found.group))
    return Span(0, 0, found.entity, value, role, group)


def format_scalar(value: str | float | None) -> str | None:
    """Write a number or a boolean as JSON does, since spans hold only text."""
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()


def _unescape(text: str) -> str:
    return _ESCAPED.sub(r"\1", text)


def _format_annotation(span: Span) -> str:
    is_simple = span.label.isprintable() and _SIMPLE_LABEL.fullmatch(span.label)
    if is_simple and (span.value, span.role, span.group) == (None, None, None):
        return f"({span.label})"
    attributes = msgspec.json.encode(_Attributes(span.label, span.role, span.group, span.value))
    inside = msgspec.json.format(attributes, indent=0).decode()[1:-1]
    # A brace would end the annotation early, and the rest would break the line or the YAML.
    unsafe = "[{}\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return "{" + re.sub(unsafe, lambda match: f"\\u{ord(match[0]):04x}", inside) + "}"


def to_one_line(utterance: Utterance) -> Utterance:
    """Turn control characters into spaces, and trim the text, the spans, the id and the intent."""
    spaced = _UNPRINTABLE.sub(" ", utterance.text)
    shift = len(spaced) - len(spaced.lstrip())
    spans = []
    for span in utterance.spans:
        words = spaced[span.start : span.end]
        start = span.end - len(words.lstrip()) - shift
        if words.strip():
            spans.append(replace(span, start=start, end=start + len(words.strip())))
    return replace(
        utterance,
        id=_clean_name(utterance.id),
        text=spaced.strip(),
        intent=_clean_name(utterance.intent),
        spans=tuple(spans),
    )


def to_printable(text: str) -> str:
    """One trimmed line, with spaces for control characters."""
    return _UNPRINTABLE.sub(" ", text).strip()


def _clean_name(name: str | int | None) -> str | None:
    return None if name is None else to_printable(str(name)) or None


def with_one_word_labels(utterance: Utterance, forbidden: str = r"[\s\0]") -> Utterance:
    """Replace each forbidden character in the labels with an underscore."""
    return utterance.with_spans(
        replace(span, label=re.sub(forbidden, "_", span.label)) for span in utterance.spans
    )


def without_brackets(utterance: Utterance) -> Utterance:
    """Replace square brackets with round ones, which keeps every offset."""
    return replace(utterance, text=utterance.text.translate(_ROUND))
