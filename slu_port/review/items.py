"""What a speaker reviews, what they can say about it, and how the source changes between ports."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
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

Decision = Literal["approved", "corrected", "rejected"]

ANY_PLACEHOLDER = (
    r"(?ia:\{\{[^{}]*\}\}|\$?\{[^{}]+\}|\$[a-z_][\w.-]*(?<![.-])|\#[a-z_][\w-]*\.\w+"
    r"|(?<![\d%])%(?:\(\w+\))?[sd]\b)"
)
"""For a response of no platform, the usual ones: `{{x}}`, `${x}`, `$x`, `#a.b` and `%s`."""

_MIN_LIKENESS = 0.75


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    """A source text that a speaker is asked about. Its drafts are rows of the port's table."""

    kind: ItemKind
    source: Utterance
    """A response or a synonym is plain text. An utterance has its intent and spans."""
    name: str = msgspec.field(default="", name="place")
    """The name of a response, or of a synonym's value. It must not shift when others are added."""
    placeholder: str = ANY_PLACEHOLDER
    """The pattern of what a response's platform fills in, which a correction must keep."""

    @property
    def context(self) -> str:
        """The name, or else the intent."""
        return self.name or self.source.intent or ""

    @property
    def wording(self) -> tuple[ItemKind, str]:
        """What links a sheet's row to the item. Case matters only in what users will read."""
        text = self.source.text
        return self.kind, " ".join(text.split()) if self.kind == "response" else to_source_key(text)

    @property
    def identity(self) -> tuple[object, ...]:
        """A key that is equal for items that ask the reviewer the same question."""
        context = "" if self.kind == "response" else self.context
        return self.wording, context, list_concepts(self.source)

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


class SourceChanges(NamedTuple):
    """How the items differ from an earlier port's. A changed one comes with its earlier form."""

    new: Sequence[Item] = ()
    changed: Sequence[tuple[Item, Item]] = ()
    gone: Sequence[Item] = ()

    def summary(self) -> str:
        """A sentence such as `2 responses are new; 1 utterance is gone`, with examples."""
        groups = {"new": self.new, "changed": [now for _, now in self.changed], "gone": self.gone}
        return "; ".join(
            f"{len(found):,} {kind}{' is' if len(found) == 1 else 's are'} {what} "
            f"({quote_some(item.source.text for item in found)})"
            for what, items in groups.items()
            for kind in KINDS
            if (found := [item for item in items if item.kind == kind])
        )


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


def find_changes(earlier: Iterable[Item], current: Iterable[Item]) -> SourceChanges:
    """Sort items into new, changed and gone.

    An item has changed if it has other labels, or replaces one like it in the same context.
    """
    before, now = ({item.identity: item for item in items} for items in (earlier, current))
    gone = [item for identity, item in before.items() if identity not in now]
    new = [item for identity, item in now.items() if identity not in before]
    by_wording = {item.wording: item for item in gone}
    pairs = [(by_wording.pop(item.wording), item) for item in new if item.wording in by_wording]
    pairs += _pair_reworded(*_drop_paired(gone, new, pairs))
    gone, new = _drop_paired(gone, new, pairs)
    return SourceChanges(new, pairs, gone)


def _drop_paired(
    gone: list[Item], new: list[Item], pairs: list[tuple[Item, Item]]
) -> tuple[list[Item], list[Item]]:
    paired = {item for pair in pairs for item in pair}
    return [i for i in gone if i not in paired], [i for i in new if i not in paired]


def _pair_reworded(gone: list[Item], new: list[Item]) -> Iterable[tuple[Item, Item]]:
    from rapidfuzz.distance.Indel import normalized_similarity
    from rapidfuzz.process import extractOne

    left: dict[tuple[ItemKind, str], dict[Item, str]] = defaultdict(dict)
    for item in gone:
        left[item.kind, item.context][item] = item.source.text
    for item in new:
        choices = left[item.kind, item.context]
        # A response's name says that it is the same one, however it is reworded.
        cutoff = 0 if item.kind == "response" and item.name else _MIN_LIKENESS
        text = item.source.text
        if found := extractOne(text, choices, scorer=normalized_similarity, score_cutoff=cutoff):
            del choices[found[2]]
            yield found[2], item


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
