"""The endpoints of an intent and concept model."""

import msgspec

from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.server.rasa import RasaMessage, RasaParse, to_rasa
from slu_port.server.service import Endpoint, ManyTexts, OneText, Service


def parser_service(parser: Parser) -> Service:
    """Single, batch and Rasa-shaped parsing."""

    def one(request: OneText) -> msgspec.Raw:
        return _as_line(parser.parse([Utterance(id=request.id, text=request.text)])[0])

    def many(request: ManyTexts) -> list[msgspec.Raw]:
        return [_as_line(parsed) for parsed in parser.parse(request.texts)]

    def rasa(request: RasaMessage) -> RasaParse:
        return to_rasa(parser.parse([request.text])[0])

    endpoints = (
        Endpoint("/parse", "Parse a sentence", OneText, Utterance, one),
        Endpoint("/parse/batch", "Parse several sentences", ManyTexts, list[Utterance], many),
        Endpoint("/model/parse", "Parse a sentence as Rasa does", RasaMessage, RasaParse, rasa),
    )
    return Service(parser.language, parser.kind, endpoints, quick=parser.kind == "crf")


def _as_line(parsed: Utterance) -> msgspec.Raw:
    """Exactly what `slu-port parse` prints."""
    return msgspec.Raw(parsed.to_json())
