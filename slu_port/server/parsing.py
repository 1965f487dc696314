"""The endpoints of an intent and concept model."""

from collections.abc import Sequence

import msgspec

from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.server.batching import AnswerAll
from slu_port.server.rasa import RasaMessage, RasaParse, to_rasa
from slu_port.server.service import Endpoint, ManyTexts, OneText, Service


def parser_service(parser: Parser) -> Service:
    """Single, batch and Rasa-shaped parsing."""

    def ours(requests: Sequence[OneText]) -> list[msgspec.Raw]:
        rows = [Utterance(id=request.id, text=request.text) for request in requests]
        return [*map(_as_line, parser.parse(rows))]

    def rasas(requests: Sequence[RasaMessage]) -> list[RasaParse]:
        return [*map(to_rasa, parser.parse([request.text for request in requests]))]

    def many(request: ManyTexts) -> list[msgspec.Raw]:
        return [*map(_as_line, parser.parse(request.texts))]

    def single(path: str, summary: str, request: type, response: type, each: AnswerAll) -> Endpoint:
        # The other kinds are slow, and a neural model's answer can depend on its batch.
        together = each if parser.kind == "crf" else None
        return Endpoint(path, summary, request, response, lambda one: each([one])[0], together)

    endpoints = (
        single("/parse", "Parse a sentence", OneText, Utterance, ours),
        Endpoint("/parse/batch", "Parse several sentences", ManyTexts, list[Utterance], many),
        single("/model/parse", "Parse a sentence as Rasa does", RasaMessage, RasaParse, rasas),
    )
    return Service(parser.language, parser.kind, endpoints)


def _as_line(parsed: Utterance) -> msgspec.Raw:
    """Exactly what `slu-port parse` prints."""
    return msgspec.Raw(parsed.to_json())
