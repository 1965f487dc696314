"""A parse in the shape of Rasa's `/model/parse`."""

import msgspec

from slu_port.core.utterance import Span, Utterance
from slu_port.server.service import Text


class RasaMessage(msgspec.Struct):
    """Rasa's other fields, such as `message_id`, are accepted and ignored."""

    text: Text


class RasaIntent(msgspec.Struct):
    """The name is null if the model predicts no intents."""

    name: str | None
    confidence: float


class RasaEntity(msgspec.Struct, omit_defaults=True):
    """`value` is the canonical value where there is one, and otherwise the words."""

    entity: str
    start: int
    end: int
    value: str
    extractor: str
    confidence_entity: float | None = None
    role: str | None = None
    group: str | None = None


class RasaParse(msgspec.Struct):
    """The ranking holds the best intent only."""

    text: str
    intent: RasaIntent
    entities: list[RasaEntity]
    intent_ranking: list[RasaIntent]


def to_rasa(parsed: Utterance) -> RasaParse:
    """The same prediction under Rasa's names."""
    intent = RasaIntent(parsed.intent, parsed.intent_confidence or 0.0)
    entities = [_entity(parsed, span) for span in parsed.spans]
    return RasaParse(parsed.text, intent, entities, [intent] if parsed.intent else [])


def _entity(parsed: Utterance, span: Span) -> RasaEntity:
    value = parsed.surface(span) if span.value is None else span.value
    return RasaEntity(
        span.label, span.start, span.end, value, "slu_port", span.confidence, span.role, span.group
    )
