import asyncio
import json
import re
import threading

import pytest
from fastapi import HTTPException, Request
from fastapi.testclient import TestClient
from msgspec.structs import replace

from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.parser import unlabelled
from slu_port.core.utterance import Span
from slu_port.server import handling
from slu_port.server.app import create_app
from slu_port.server.parsing import parser_service


class BankParser:
    """Marks `banco`, and can be told to fail or to wait."""

    language, kind = "es", "stand-in"

    def __init__(self):
        self.waiting, self.released = threading.Event(), threading.Event()

    def parse(self, inputs):
        return [self._parse(row) for row in unlabelled(inputs)]

    def _parse(self, row):
        if row.text == "fail":
            raise TranslatorError("the translator is down")
        if row.text == "wait":
            self.waiting.set()
            assert self.released.wait(20)
        found = [match.span() for match in re.finditer("banco", row.text)]
        spans = tuple(Span(*place, "payee", "bank", "to", None, 0.5) for place in found)
        return replace(row, spans=spans, intent="pay" if spans else None, intent_confidence=0.75)


@pytest.fixture
def parser():
    return BankParser()


@pytest.fixture
def client(parser):
    with TestClient(create_app([parser_service(parser)])) as client:
        yield client


def test_a_parse_keeps_the_id_and_counts_code_points(client):
    answer = client.post("/parse", json={"text": "😀 banco", "id": 7}).json()
    assert (answer["id"], answer["text"], answer["spans"][0]["start"]) == (7, "😀 banco", 2)
    assert client.post("/es/parse", json={"text": ""}).json()["spans"] == []


def test_a_batch_answers_in_order(client):
    answers = client.post("/parse/batch", json={"texts": ["hola", "banco"]}).json()
    assert answers == [client.post("/parse", json={"text": t}).json() for t in ("hola", "banco")]


def test_model_parse_answers_in_rasas_shape(client):
    request = {"text": "al banco", "message_id": "1", "token": None}
    intent = {"name": "pay", "confidence": 0.75}
    entity = {"entity": "payee", "start": 3, "end": 8, "value": "bank", "role": "to"}
    assert client.post("/model/parse", json=request).json() == {
        "text": "al banco",
        "intent": intent,
        "intent_ranking": [intent],
        "entities": [entity | {"confidence_entity": 0.5, "extractor": "slu_port"}],
    }
    nothing = client.post("/model/parse", json={"text": "hola"}).json()
    assert (nothing["intent"]["name"], nothing["entities"]) == (None, [])


REFUSALS = {
    "empty": ("/parse", b"", 400, "not JSON"),
    "cut short": ("/parse", b'{"text": "a', 400, "not JSON"),
    "latin-1": ("/parse", b'{"text": "M\xe1laga"}', 400, "UTF-8"),
    "lone surrogate": ("/parse", rb'{"text": "\ud800 and so on"}', 400, "not JSON"),
    "no text": ("/parse", b"{}", 422, "missing required field `text`"),
    "number": ("/parse", b'{"text": 5}', 422, "Expected `str`"),
    "unknown field": ("/parse", b'{"text": "a", "lang": "fr"}', 422, "unknown field `lang`"),
    "long text": ("/model/parse", json.dumps({"text": "a" * 10_001}), 422, "<= 10000"),
    "many texts": ("/parse/batch", json.dumps({"texts": ["a"] * 1_001}), 422, "<= 1000"),
    "deep": ("/model/parse", b'{"metadata": ' + b"[" * 500_000, 400, "not JSON"),
    "large": ("/parse", b" " * (2**20 + 1), 413, "1,048,576 bytes"),
    "large in chunks": ("/parse", iter([b" " * 2**19] * 3), 413, "1,048,576 bytes"),
    "translator": ("/parse", b'{"text": "fail"}', 502, "the translator is down"),
}


@pytest.mark.parametrize(("path", "body", "status", "reason"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_says_why(client, path, body, status, reason):
    response = client.post(path, content=body)
    assert response.status_code == status
    assert reason in response.json()["detail"]


def test_a_byte_order_mark_is_ignored(client):
    assert client.post("/parse", content='{"text": "a"}'.encode("utf-8-sig")).status_code == 200


def test_a_body_that_never_arrives_is_given_up_on(parser, monkeypatch):
    monkeypatch.setattr(handling, "BODY_TIMEOUT_SECONDS", 0)
    handle = handling.handler(parser_service(parser).endpoints[0])
    with pytest.raises(HTTPException, match="408"):
        asyncio.run(handle(Request({"type": "http", "headers": []}, asyncio.Event().wait)))


def test_a_slow_parse_holds_up_no_other_request(client, parser):
    slow = threading.Thread(target=lambda: client.post("/parse", json={"text": "wait"}))
    slow.start()
    assert parser.waiting.wait(20)
    assert client.post("/parse", json={"text": "banco"}).json()["intent"] == "pay"
    assert slow.is_alive()
    parser.released.set()
    slow.join()


def test_openapi_describes_requests_and_answers(client):
    document = client.get("/openapi.json")
    schemas = document.json()["components"]["schemas"]
    assert {"/parse", "/es/parse/batch", "/model/parse", "/health"} <= set(document.json()["paths"])
    assert set(re.findall(r'#/components/schemas/(\w+)"', document.text)) == set(schemas)
    assert schemas["OneText"]["properties"]["text"]["maxLength"] == 10_000


def test_two_models_of_one_language_are_refused(parser):
    with pytest.raises(SettingsError, match="/es/parse"):
        create_app([parser_service(parser)] * 2)
