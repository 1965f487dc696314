"""The endpoints of a question-answering character."""

from slu_port.core.utterance import Utterance
from slu_port.qa.character import KIND, Answer, Character
from slu_port.server.service import Endpoint, ManyTexts, OneText, Service


def character_service(character: Character) -> Service:
    """Single and batch questions, answered as `slu-port qa ask` does."""

    def one(request: OneText) -> Answer:
        return character.ask([Utterance(id=request.id, text=request.text)])[0]

    def many(request: ManyTexts) -> list[Answer]:
        return character.ask(request.texts)

    endpoints = (
        Endpoint("/ask", "Answer a question", OneText, Answer, one),
        Endpoint("/ask/batch", "Answer several questions", ManyTexts, list[Answer], many),
    )
    return Service(character.language, KIND, endpoints)
