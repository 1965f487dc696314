"""Utterances in the cells of a sheet: as we show them, and as people type them."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.formats.storable import one_line, printable, without_confidences
from slu_port.lang.tokens import normalise

_APPROVAL = re.compile(r"(ok|okay|approved?|[✓✔✅]\ufe0f?)[.!]?", re.IGNORECASE)
_REJECTION = re.compile(r"[\[(<]?(deleted?|reject(ed)?|removed?|-+|[✗✘❌])[\])>.!]?", re.IGNORECASE)
_LOST_LETTERS = re.compile(r"[a-z]\?+[a-z]|(^|[\s\[])\?\?|^\?$", re.IGNORECASE)


def as_cell(utterance: Utterance | None) -> str:
    """Marked-up text on one line."""
    return "" if utterance is None else to_markup(one_line(without_confidences(utterance)))


def check(cell: str) -> str:
    """Shows when a cell was edited. With a letter, it is never taken for a number."""
    return "c" + fingerprint(cell.split())[:8]


def source_key(text: str) -> str:
    """What links a sheet's row to the corpus: the source text, whatever its case and spacing."""
    return " ".join(normalise(printable(text)).split())


def concepts(row: Utterance) -> tuple[tuple[object, ...], ...]:
    """What a row's spans say, in a form that survives the way through a cell."""
    return tuple(
        (source_key(row.surface(span)), span.label, span.role, span.group, str(span.value).lower())
        for span in row.spans
    )


def approves(cell: str) -> bool:
    """Whether a cell says that the draft is right."""
    return _APPROVAL.fullmatch(cell) is not None


def rejects(cell: str) -> bool:
    """Whether a cell says that its row is not to be used."""
    return _REJECTION.fullmatch(cell) is not None


def literal(cell: str) -> str:
    """In quotation marks, a word such as `OK` is a translation and not a verdict."""
    inside = cell.strip('"“”«»„ ')
    return inside if approves(inside) or rejects(inside) else cell


def check_letters(cell: str, source: Utterance, place: str) -> None:
    """Refuse what is left of letters that the code page of a plain CSV file lacks."""
    if _LOST_LETTERS.search(cell) and not _LOST_LETTERS.search(source.text):
        raise CorpusError(
            f"{place}: {cell[:60]!r} has question marks in place of words or letters; "
            "type them, and save the sheet as xlsx or as CSV UTF-8"
        )


def typed_utterance(cell: str, source: Utterance, place: str) -> Utterance:
    """What a person typed for a source, which must mark its concepts."""
    check_letters(cell, source, place)
    typed = parse_markup(cell, place)
    if source.spans and not typed.spans:
        raise CorpusError(
            f"{place}: {cell[:60]!r} marks none of the source's concepts; put brackets around "
            f"their words, as in [words]({source.spans[0].label})"
        )
    return typed


def check_labels(typed: Utterance, labels: Collection[str], place: str) -> None:
    """Refuse a label that the corpus lacks."""
    if unknown := [span.label for span in typed.spans if span.label not in labels]:
        raise CorpusError(
            f"{place}: the corpus has no label {' or '.join(unknown)}; correct its spelling"
        )


def under_source(typed: Utterance, source: Utterance) -> Utterance:
    """With the source's id and intent. Its values and roles wait for an `Inheritance`."""
    return replace(typed, id=source.id, intent=source.intent)


class Faults:
    """Gathers the errors of many rows, so that a person can mend them all in one sitting."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Go on after an error in this block."""
        try:
            yield
        except CorpusError as error:
            self._messages[str(error)] = None

    def refuse(self) -> None:
        """Raise them as one error, a line for each."""
        if self._messages:
            raise CorpusError("\n".join(self._messages))
