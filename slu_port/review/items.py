"""What a speaker reviews, what they can say about it, and how the source changes between ports."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.corpus import Corpus
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.formats.cells import as_cell
from slu_port.formats.markup import to_printable
from slu_port.lang.tokens import normalise

ItemKind = Literal["response", "synonym", "utterance"]
KINDS: tuple[ItemKind, ...] = ("response", "synonym", "utterance")
"""In the order of the sheet."""

PARTS = ("button", "sample")
"""What a response may be besides a message. A sample is what a user might answer."""

Decision = Literal["approved", "corrected", "rejected", "stale"]

ANY_PLACEHOLDER = (
    r"(?ia:\{\{[^{}]*\}\}|\$?\{[^{}]+\}|\$[a-z_][\w.-]*(?<![.-])|\#[a-z_][\w-]*\.\w+"
    r"|(?<![\d%])%(?:\(\w+\))?[sd]\b)"
)
"""For a response of no platform, the usual ones: `{{x}}`, `${x}`, `$x`, `#a.b` and `%s`."""

_MIN_LIKENESS, _LIKENESS_IF_RENAMED = 0.75, 0.9


class Item(msgspec.Struct, frozen=True, dict=True):
    """A source text that a speaker is asked about. Its drafts are rows of the port's table."""

    kind: ItemKind
    source: Utterance
    """A response or a synonym is plain text. An utterance has its intent and spans."""
    name: str = ""
    """The name of a response, or of a synonym's value. It must not shift when others are added."""
    placeholder: str = ANY_PLACEHOLDER
    """The pattern of what a response's platform fills in, which a correction must keep."""
    part: str = ""
    """One of `PARTS`, or nothing."""

    @property
    def context(self) -> str:
        """The name, or else the intent."""
        return self.name or self.source.intent or ""

    @property
    def wording(self) -> tuple[ItemKind, str]:
        """Its kind and its words. Case matters only in what users will read."""
        text = self.source.text
        return self.kind, " ".join(text.split()) if self.kind == "response" else to_source_key(text)

    @cached_property
    def meaning(self) -> tuple[object, ...]:
        """A key that is equal for items of which one translation is right."""
        return self.wording, list_concepts(self.source)

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """A key that is equal for items that ask the reviewer the same question."""
        return self.meaning, "" if self.kind == "response" else self.context

    def cell(self, utterance: Utterance | None) -> str:
        """A version of this item as a sheet shows it. A link in a response is not markup."""
        if self.kind == "utterance" or utterance is None:
            return as_cell(utterance)
        return utterance.text.strip()


class Verdict(NamedTuple):
    """What a reviewer said. The rows take the place of every translator's version of the item."""

    decision: Decision
    rows: tuple[Utterance, ...]
    """The approved draft or the correction, then any variants, with the source's id and intent."""
    place: str
    draft: Utterance | None = None
    """The machine's translation of an utterance, if the reviewer saw one."""


def to_source_key(text: str) -> str:
    """What links a sheet's row to the corpus: the source text, whatever its case and spacing."""
    return " ".join(normalise(to_printable(text)).split())


def list_concepts(row: Utterance) -> tuple[tuple[object, ...], ...]:
    """List a row's spans in a form that stays equal when written to a cell and read back."""
    return tuple(
        (to_source_key(row.surface(s)), s.label, s.role, s.group, str(s.value).lower())
        for s in row.spans
    )


def check_labels(typed: Utterance, labels: Collection[str], place: str) -> None:
    """Refuse a label that the corpus lacks."""
    if unknown := [span.label for span in typed.spans if span.label not in labels]:
        raise CorpusError(
            f"{place}: the corpus has no label {' or '.join(unknown)}; correct its spelling"
        )


def file_under_source(typed: Utterance, source: Utterance) -> Utterance:
    """Give a typed row its source's id and intent. `Inheritance` adds values and roles later."""
    return replace(typed, id=source.id, intent=source.intent)


def quote_some(texts: Iterable[str], most: int = 3) -> str:
    """Quote the first few texts, shortened."""
    lines = [" ".join(text.split()) for text in texts]
    shown = [f'"{line[:57]}..."' if len(line) > 60 else f'"{line}"' for line in lines[:most]]
    return ", ".join(shown) + (", ..." if len(lines) > most else "")


def pair_changed(gone: Sequence[Item], new: Sequence[Item]) -> list[tuple[Item, Item]]:
    """Pair each item that is gone with the new one that it has become, if there is one.

    That has the same words under another intent or with other labels, or like words in its place.
    """
    from rapidfuzz.distance.Indel import normalized_similarity
    from rapidfuzz.process import extractOne

    def place(item: Item) -> object:
        return item.kind, item.context, item.part

    def is_message(item: Item) -> bool:
        return item.kind == "response" and bool(item.name) and not item.part

    pairs: dict[Item, Item] = {}
    rules: list[tuple[Callable[[Item], object], Callable[[Item], float]]] = [
        (lambda item: item.meaning, lambda _: 0),
        (lambda item: item.wording, lambda _: 0),
        (place, lambda _: _MIN_LIKENESS),
        (lambda item: (item.part, item.kind == "response" or item), lambda _: _LIKENESS_IF_RENAMED),
        # A message's name says that it is the same one, however it is reworded.
        (place, lambda item: 0 if is_message(item) else 1),
    ]
    for group, least in rules:
        choices, taken = defaultdict[object, dict[Item, str]](dict), set(pairs.values())
        for item in (item for item in new if item not in taken):
            choices[group(item)][item] = item.source.text.lower()
        for old in (old for old in gone if old not in pairs):
            own, text = choices[group(old)], old.source.text.lower()
            if found := extractOne(
                text, own, scorer=normalized_similarity, score_cutoff=least(old)
            ):
                pairs[old] = found[2]
                del own[found[2]]
    return list(pairs.items())


def with_stable_ids(corpus: Corpus) -> Corpus:
    """Give each row that lacks an id of its own one that depends on its words, not its position."""
    uses = Counter(str(row.id) for row in corpus if row.id is not None)
    if len(uses) == len(corpus):
        return corpus
    rows, repeats = [], Counter[str]()
    for row in corpus:
        if row.id is None or uses[str(row.id)] > 1:
            name = ("u" if row.id is None else f"{row.id}-") + fingerprint(row.text)[:8]
            repeats[name] += 1
            row = replace(row, id=name if repeats[name] == 1 else f"{name}-{repeats[name]}")
        rows.append(row)
    return dataclasses.replace(corpus, utterances=tuple(rows))
