"""`/model/parse`, as Rasa 3 asks it of an NLU server and answers it itself."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from itertools import product
from typing import Any

import msgspec
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from slu_port.core.utterance import RankedIntent, Span, Utterance, overlap
from slu_port.server.limits import LimitedText
from slu_port.values.duckling import find_matches
from slu_port.values.quantities import Quantities

_FALLBACK = "nlu_fallback"
_PAYLOAD = re.compile(
    r"/(?P<intent>[^\s{@]++)(?:@(?P<confidence>\d++\.?\d*+|\.\d++))?\s*+(?P<entities>\{.*)?",
    re.DOTALL,
)


class Message(BaseModel, strict=True):
    """Rasa's other fields, such as `message_id`, are accepted and ignored."""

    text: LimitedText


class Intent(BaseModel):
    """The name is null for an empty text, or if the model predicts no intents."""

    name: str | None
    confidence: float


class Entity(BaseModel):
    """`value` is the canonical value where there is one, and otherwise the words."""

    entity: str
    start: int
    end: int
    value: Any
    extractor: str
    confidence_entity: float | None = None
    role: str | None = None
    group: str | None = None
    text: str | None = None
    confidence: float | None = None
    additional_info: dict[str, Any] | None = None
    """These last three are given as Duckling gives them, and only for its dimensions."""


class Parse(BaseModel):
    """`faq/ask_name` is the intent `faq`, and `response_selector` holds the rest."""

    text: str
    intent: Intent
    entities: list[Entity]
    intent_ranking: list[Intent]
    response_selector: dict[str, Any]


async def parse(
    parse_row: Callable[[Utterance], Awaitable[Utterance]], text: str, quantities: Quantities
) -> Parse:
    """Parse a message as Rasa would. It may be a button's payload, such as `/greet`."""
    if payload := _PAYLOAD.fullmatch(text.strip()):
        confidence = min(float(payload["confidence"] or 1), 1)
        ranking = [RankedIntent(payload["intent"], confidence)]
        return _build_parse(payload.string, ranking, _read_payload_entities(payload))
    if not text.strip():
        return _build_parse(text, [], [])
    parsed = await parse_row(Utterance(text=text))
    best = [RankedIntent(parsed.intent, parsed.intent_confidence or 0)] if parsed.intent else []
    # Actions read the first entity of a name, and expect Duckling's details in it.
    dimensions = (
        await run_in_threadpool(find_dimensions, text, quantities) if quantities.dimensions else []
    )
    entities = list(dimensions)
    for span in parsed.spans:
        replacements = [e for e in dimensions if e.entity == span.label and overlap(e, span)]
        if not replacements:
            entities.append(_build_entity(parsed, span))
        # Slots are filled by role and group, which only the model knows.
        for entity, name in product(replacements, ("role", "group")):
            if getattr(span, name) is not None:
                setattr(entity, name, getattr(span, name))
    return _build_parse(text, parsed.intent_ranking or best, entities, bool(parsed.off_topic))


def find_dimensions(text: str, quantities: Quantities) -> list[Entity]:
    """Give the entities that the project's DucklingEntityExtractor would."""
    matches = find_matches(text, quantities.dimensions, quantities.language, quantities.now())
    return [
        Entity(
            entity=match.dimension,
            start=match.start,
            end=match.end,
            text=text[match.start : match.end],
            value=match.value["value"],
            confidence=1.0,
            additional_info=match.value,
            extractor="DucklingEntityExtractor",
        )
        for match in matches
    ]


def _build_parse(
    text: str, ranking: Sequence[RankedIntent], entities: list[Entity], off_topic: bool = False
) -> Parse:
    groups: defaultdict[str, list[RankedIntent]] = defaultdict(list)
    for ranked in ranking:
        groups[ranked.intent.partition("/")[0]].append(ranked)
    intents = [Intent(name=name, confidence=_sum_confidences(own)) for name, own in groups.items()]
    intents.sort(key=lambda intent: -intent.confidence)
    if off_topic:
        others = [intent for intent in intents if intent.name != _FALLBACK]
        intents = [Intent(name=_FALLBACK, confidence=1), *others]
    selectors = {
        name: _build_selector(responses)
        for name, own in groups.items()
        if (responses := [ranked for ranked in own if ranked.intent != name])
    }
    return Parse(
        text=text,
        intent=intents[0] if intents else Intent(name=None, confidence=0),
        entities=entities,
        intent_ranking=intents,
        response_selector={
            "all_retrieval_intents": list(selectors),
            # Rasa's action turns to this one when the selectors lack its own.
            **({"default": next(iter(selectors.values()))} if selectors else {}),
            **selectors,
        },
    )


def _sum_confidences(ranking: Sequence[RankedIntent]) -> float:
    return min(round(sum(ranked.confidence for ranked in ranking), 6), 1)


def _build_selector(responses: Sequence[RankedIntent]) -> dict[str, object]:
    """Build a response selector's output. Rasa looks `utter_action` up in its domain."""
    total = _sum_confidences(responses) or 1
    ranking = [
        {"intent_response_key": ranked.intent, "confidence": min(ranked.confidence / total, 1)}
        for ranked in responses
    ]
    chosen = {**ranking[0], "utter_action": f"utter_{responses[0].intent}", "responses": None}
    return {"response": chosen, "ranking": ranking}


def _build_entity(parsed: Utterance, span: Span) -> Entity:
    known: dict[str, Any] = {
        "confidence_entity": span.confidence,
        "role": span.role,
        "group": span.group,
    }
    return Entity(
        entity=span.label,
        start=span.start,
        end=span.end,
        value=parsed.surface(span) if span.value is None else span.value,
        extractor="slu_port",
        **{name: value for name, value in known.items() if value is not None},
    )


def _read_payload_entities(payload: re.Match[str]) -> list[Entity]:
    """Read a payload's JSON. A list gives an entity for each item, and broken JSON gives none."""
    written = payload["entities"] or ""
    written = written[: written.rfind("}") + 1]
    try:
        values = msgspec.json.decode(written, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return []
    start = payload.start("entities")
    end = start + len(written)
    return [
        Entity(entity=name, start=start, end=end, value=value, extractor="RegexMessageHandler")
        for name, given in values.items()
        for value in (given if isinstance(given, list) else [given])
    ]
