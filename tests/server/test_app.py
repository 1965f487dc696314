import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fastapi import HTTPException, Request
from fastapi.testclient import TestClient

from slu_port.core.errors import SettingsError
from slu_port.server import limits, services
from slu_port.server.app import create_app
from slu_port.server.services import load_service, make_parser_service
from slu_port.speech.hypotheses import Hypothesis
from slu_port.speech.listener import open_listener


def test_a_parse_is_the_commands_line_with_the_id_and_code_points(client, parser):
    answer = client.post("/parse", json={"text": "😀 banco", "id": 7}).json()
    assert (answer["id"], answer["text"], answer["spans"][0]["start"]) == (7, "😀 banco", 2)
    assert client.post("/es/parse", json={"text": ""}).text == parser.parse([""])[0].to_json()


def test_a_batch_answers_in_order(client):
    answers = client.post("/parse/batch", json={"texts": ["hola", "banco"]}).json()
    assert answers == [client.post("/parse", json={"text": t}).json() for t in ("hola", "banco")]


def test_a_saved_character_is_served():
    client = TestClient(create_app([load_service(Path(__file__).parents[1] / "qa" / "saved-v1")]))
    answer = client.post("/ask", json={"id": 3, "text": "your name"}).json()
    assert (answer["id"], answer["response"], answer["off_topic"]) == (3, "Orla.", False)
    answers = client.post("/en/ask/batch", json={"texts": ["how old", ""]}).json()
    assert [answer["reply"] for answer in answers] == ["Sixty-one.", None]


def test_a_recording_gets_the_commands_answer_or_its_fault(client, wav):
    answer = client.post("/parse/audio", content=wav.read_bytes()).json()
    assert (answer["text"], answer["spans"][0]["value"]) == ("al banco", "bank")
    for audio, fault in {b"": "empty", b"not audio": "unreadable"}.items():
        assert client.post("/es/parse/audio", content=audio).json()["fault"] == fault
    promised = {"Content-Length": str(10**9)}
    assert client.post("/parse/audio", content=b"", headers=promised).status_code == 413


@pytest.mark.parametrize(("confidence", "value"), [(0.2, "bank"), (0.8, None)])
def test_a_recording_gets_a_value_by_likeness_only_if_the_recognizer_was_unsure(
    client, recognizer, wav, monkeypatch, confidence, value
):
    monkeypatch.setattr(recognizer, "hear", lambda _: [Hypothesis("al bando", 0, (1, confidence))])
    (span,) = client.post("/parse/audio", content=wav.read_bytes()).json()["spans"]
    assert span.get("value") == value


def test_recordings_that_pile_up_are_refused_and_text_is_still_answered(
    parser, recognizer, wav, monkeypatch
):
    monkeypatch.setattr(services, "MAX_WAITING_RECORDINGS", 1)
    monkeypatch.setattr(recognizer, "hear", lambda samples: [Hypothesis("wait", 0.0)])
    service = make_parser_service(parser, open_listener(parser, wav.parent, recognizer=recognizer))
    with TestClient(create_app([service])) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(client.post, "/parse/audio", content=wav.read_bytes())
        assert parser.waiting.wait(20)
        assert client.post("/parse/audio", content=wav.read_bytes()).status_code == 503
        assert client.post("/parse", json={"text": "banco"}).status_code == 200
        parser.released.set()
        assert first.result().status_code == 200


REFUSALS = {
    "empty": ("/parse", b"", 400, "not JSON"),
    "cut short": ("/parse", b'{"text": "a', 400, "not JSON"),
    "latin-1": ("/parse", b'{"text": "M\xe1laga"}', 400, "UTF-8"),
    "lone surrogate": ("/parse", rb'{"text": "\ud800 and so on"}', 400, "not JSON"),
    "no text": ("/parse", b"{}", 422, "text: Field required"),
    "a list": ("/parse", b"[]", 422, "the body: Input should be a valid dictionary"),
    "number": ("/parse", b'{"text": 5}', 422, "text: Input should be a valid string"),
    "unknown field": ("/parse", b'{"text": "a", "lang": "fr"}', 422, "lang: Extra inputs"),
    "long text": ("/model/parse", json.dumps({"text": "a" * 10_001}), 422, "limit is 10,000;"),
    "many texts": ("/parse/batch", json.dumps({"texts": ["a"] * 1_001}), 422, "limit is 1,000;"),
    "deep": ("/model/parse", b'{"metadata": ' + b"[" * 500_000, 400, "not JSON"),
    "large": ("/parse", b" " * (2**20 + 1), 413, "1,048,576 bytes"),
    "large in chunks": ("/parse", iter([b" " * 2**19] * 3), 413, "1,048,576 bytes"),
    "translator": ("/parse", b'{"text": "fail"}', 502, "the translator is down"),
}


@pytest.mark.parametrize(("path", "body", "status", "reason"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_says_why_in_one_short_sentence(client, path, body, status, reason):
    response = client.post(path, content=body)
    assert response.status_code == status
    assert reason in response.json()["detail"]
    assert len(response.text) < 250


def test_json_is_read_as_curl_and_windows_send_it(client):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = client.post("/parse", content='{"text": "a"}'.encode("utf-8-sig"), headers=headers)
    assert response.json()["text"] == "a"


def test_a_body_that_never_arrives_is_given_up_on(monkeypatch):
    monkeypatch.setattr(limits, "BODY_TIMEOUT_SECONDS", 0)
    request = Request({"type": "http", "headers": []}, asyncio.Event().wait)
    with pytest.raises(HTTPException, match="408"):
        asyncio.run(limits.read_body(request, 10, ""))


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
    used = set(re.findall(r'#/components/schemas/(\w+)"', document.text))
    assert {"Utterance", "Span", "Parse", "Refusal"} <= used <= set(schemas)
    assert "nearest_value" in schemas["Span"]["properties"]
    assert schemas["OneText"]["properties"]["text"]["maxLength"] == 10_000


def test_two_models_of_one_language_are_refused(parser):
    with pytest.raises(SettingsError, match="/es/parse"):
        create_app([make_parser_service(parser)] * 2)
