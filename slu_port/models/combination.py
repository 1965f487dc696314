"""A parser made of several trained models that vote. `tuning.py` fits their shares."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import ModelError
from slu_port.core.files import StrPath
from slu_port.core.manifest import Saved, nested, open_folder, save_folder, unnested
from slu_port.core.utterance import RankedIntent, Span, Utterance, overlap
from slu_port.models.calibration import Calibration
from slu_port.models.intents import RANKING_LENGTH
from slu_port.models.model import Model
from slu_port.values.lists import Wordings
from slu_port.values.quantities import Quantities

Shares = tuple[float, ...]
Opinions = Sequence[Utterance]
"""Each member's parse of one utterance."""


class Vote(msgspec.Struct, frozen=True):
    """Each member's share of the vote on intents and on spans."""

    intents: Shares
    spans: Shares
    calibration: Calibration = Calibration()
    topic_judge: int = 0
    """The member that says what is off topic."""
    overlap_share: float = 0.7
    """How much of its vote a span gives to one of its label with other edges."""

    def __call__(self, opinions: Opinions) -> Utterance:
        intent, confidence = elect_intent(opinions, self.intents)
        ranking = _rank_intents(opinions, self.intents, intent, confidence)
        row = replace(
            opinions[0], intent=intent, intent_confidence=confidence, intent_ranking=ranking
        )
        off_topic = opinions[self.topic_judge].off_topic
        return self.calibration(row.with_spans(_elect_spans(opinions, self)), off_topic)


class _Header(msgspec.Struct):
    vote: Vote
    members: list[dict[str, object]]


@dataclass(frozen=True, eq=False)
class Combination:
    """A `Parser` made of models of one language."""

    members: tuple[Model, ...]
    vote: Vote
    kind: ClassVar[str] = "combination"

    @property
    def language(self) -> str:
        """The members' language."""
        return self.members[0].language

    @property
    def quantities(self) -> Quantities:
        """What it knows of numbers, amounts, durations and times."""
        return self.members[0].quantities

    def parse(self, inputs: Sequence[str | Utterance]) -> list[Utterance]:
        """One prediction for each input, in order, with the input's id and text unchanged."""
        parses = (member.parse(inputs) for member in self.members)
        return list(map(self.vote, zip(*parses, strict=True)))

    def with_lists(self, lists: Mapping[str, Wordings]) -> "Combination":
        """Copy the vote with more entries for its members' labels."""
        return Combination(tuple(member.with_lists(lists) for member in self.members), self.vote)

    def save(self, folder: StrPath) -> None:
        """Write a folder that `load` opens."""
        parts = [member.pack() for member in self.members]
        files: dict[str, bytes] = {}
        for number, part in enumerate(parts):
            files |= nested(str(number), part.files)
        header = msgspec.to_builtins(_Header(self.vote, [part.settings for part in parts]))
        save_folder(folder, Saved(self.kind, self.language, header, files))

    @classmethod
    def load(cls, folder: StrPath) -> "Combination":
        """Open a saved combination, after checking that nothing in it has changed."""
        saved = open_folder(folder, [cls.kind])
        try:
            header = msgspec.convert(saved.settings, _Header)
        except msgspec.ValidationError as error:
            raise ModelError(f"{folder}: not a whole model ({error}); train it again") from None
        parts = (
            saved._replace(settings=settings, files=unnested(str(number), saved.files))
            for number, settings in enumerate(header.members)
        )
        return cls(tuple(Model.unpack(part, folder) for part in parts), header.vote)


def elect_intent(opinions: Opinions, shares: Shares) -> tuple[str | None, float | None]:
    """Choose the intent with the most support, and give that support too."""
    support: dict[str, float] = defaultdict(float)
    for opinion, share in zip(opinions, shares, strict=True):
        if opinion.intent is not None:
            support[opinion.intent] += share * _weigh(opinion.intent_confidence)
    return max(support.items(), key=lambda item: item[1], default=(None, None))


def _rank_intents(
    opinions: Opinions, shares: Shares, elected: str | None, confidence: float | None
) -> tuple[RankedIntent, ...]:
    """Rank the elected intent first, and the others by the members' confidence in them."""
    if elected is None or confidence is None:
        return ()
    support: dict[str, float] = defaultdict(float)
    for opinion, share in zip(opinions, shares, strict=True):
        for ranked in opinion.intent_ranking:
            support[ranked.intent] += share * ranked.confidence
    support.pop(elected, None)
    others = sorted(support, key=support.__getitem__, reverse=True)[: RANKING_LENGTH - 1]
    return (RankedIntent(elected, confidence), *(RankedIntent(o, support[o]) for o in others))


def _elect_spans(opinions: Opinions, vote: Vote) -> list[Span]:
    """Choose the best supported spans that do not overlap."""
    votes = [
        (span, share * _weigh(span.confidence))
        for opinion, share in zip(opinions, vote.spans, strict=True)
        for span in opinion.spans
    ]
    support = {
        span: sum(_measure_likeness(span, other, vote) * v for other, v in votes)
        for span, _ in votes
    }
    elected: list[Span] = []
    for span in sorted(support, key=support.__getitem__, reverse=True):
        if not any(overlap(span, other) for other in elected):
            elected.append(replace(span, confidence=min(support[span], 1.0)))
    return elected


def _measure_likeness(span: Span, other: Span, vote: Vote) -> float:
    if span.label != other.label or not overlap(span, other):
        return 0.0
    return 1.0 if (span.start, span.end) == (other.start, other.end) else vote.overlap_share


def _weigh(confidence: float | None) -> float:
    return 1.0 if confidence is None else confidence
