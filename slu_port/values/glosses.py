"""The value of words in the new language that no translator gave, by what they mean."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.arrays import Floats, decode_array, encode_array
from slu_port.core.corpus import Resources
from slu_port.core.manifest import Files
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.values import find_prevailing_value, with_canonical_values
from slu_port.lang.tokens import normalise
from slu_port.values.lists import Wordings

Embed = Callable[[Sequence[str]], Floats]

_MOST_WORDINGS = 500


def list_glosses(
    sources: Sequence[Utterance],
    resources: Resources,
    values: Mapping[str, Wordings],
    closed: Collection[str],
) -> dict[str, dict[str, str]]:
    """List how the source language says each value: as its rows do, and by the value's own name."""
    said = [
        (span.label, row.surface(span), span.value)
        for row in with_canonical_values(sources, resources, closed)
        for span in row.spans
    ]
    named = [(label, v, v) for label, own in values.items() for v in own.values() if sources]
    votes = defaultdict[tuple[str, str], Counter[str]](Counter)
    for label, words, value in (*said, *dict.fromkeys(named)):
        if words and value and not _has_digit(words):
            votes[label, normalise(words)][value] += 1
    glosses = defaultdict[str, dict[str, str]](dict)
    for (label, words), own in votes.items():
        if value := find_prevailing_value(own):
            glosses[label][words] = value
    return glosses


def _has_digit(words: str) -> bool:
    """To an encoder, one number is much like the next."""
    return any(map(str.isdigit, words))


class _Design(msgspec.Struct, frozen=True):
    values: dict[str, dict[str, str]]
    """By label, the value of each wording in the source language."""
    least_likeness: float = 0.93
    least_lead: float = 0.05


@dataclass(frozen=True, eq=False)
class GlossVectors:
    """The encoder's vectors of the source's wordings. A translation's is nearly the same."""

    design: _Design
    vectors: Floats

    @classmethod
    def learn(cls, values: Mapping[str, Mapping[str, str]], embed: Embed) -> "GlossVectors | None":
        """Learn the labels that have few wordings. Among many, some are too much alike."""
        kept = {label: dict(own) for label, own in values.items() if 0 < len(own) <= _MOST_WORDINGS}
        wordings = [wording for own in kept.values() for wording in own]
        vectors = embed(wordings).astype(np.float16).astype(np.float32) if wordings else None
        return None if vectors is None else cls(_Design(kept), vectors)

    def link(
        self,
        rows: Sequence[Utterance],
        embed: Embed,
        skipped: Collection[str],
        names: Collection[str],
    ) -> list[Utterance]:
        """Give a value to the spans that have none, unless their labels are `skipped`.

        A label for `names` gets a `nearest_value`, since `Granadilla` has `Granada`'s vector too.
        """
        labels = self.design.values.keys() - skipped

        def is_open(row: Utterance, span: Span) -> bool:
            return span.value is None and span.label in labels and not _has_digit(row.surface(span))

        said = list({row.surface(s): None for row in rows for s in row.spans if is_open(row, s)})
        if not said:
            return list(rows)
        vectors = dict(zip(said, embed(said), strict=True))
        return [
            row.with_spans(
                self._with_value(span, row.surface(span), vectors[row.surface(span)], names)
                if is_open(row, span)
                else span
                for span in row.spans
            )
            for row in rows
        ]

    def _with_value(self, span: Span, said: str, vector: Floats, names: Collection[str]) -> Span:
        values = np.array(list(self.design.values[span.label].values()), object)
        cosines = self._vectors_by_label[span.label] @ vector
        value, best = values[cosines.argmax()], cosines.max()
        rival = cosines[values != value].max(initial=0)
        if best < max(self.design.least_likeness, rival + self.design.least_lead):
            return span
        # One word of n turns a vector by 1/n of its own angle, so `roast chicken` is near `fried
        # chicken`. One minus the cosine goes by the square of the angle.
        wording = [*self.design.values[span.label]][cosines.argmax()]
        length = min(len(said.split()), len(wording.split()))
        is_same = (1 - best) * length**2 <= 1 - self.design.least_likeness
        span = replace(span, nearest_value=value, value_confidence=round(float(best), 3))
        if is_same and span.label not in names:
            return replace(span, value=value, nearest_value=None)
        return span

    @cached_property
    def _vectors_by_label(self) -> dict[str, Floats]:
        edges = pairwise(accumulate(map(len, self.design.values.values()), initial=0))
        return {k: self.vectors[slice(*e)] for k, e in zip(self.design.values, edges, strict=True)}

    def files(self) -> Files:
        """Everything that `load` needs."""
        halves = encode_array(self.vectors.astype(np.float16))
        return {"design.json": msgspec.json.encode(self.design), "vectors.npy": halves}

    @classmethod
    def load(cls, files: Files) -> "GlossVectors":
        """The inverse of `files`."""
        design = msgspec.json.decode(files["design.json"], type=_Design)
        return cls(design, decode_array(files["vectors.npy"]).astype(np.float32))
