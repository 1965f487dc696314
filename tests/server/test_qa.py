from pathlib import Path

from fastapi.testclient import TestClient

from slu_port.server.app import create_app
from slu_port.server.loading import load_service


def test_a_saved_character_is_served():
    client = TestClient(create_app([load_service(Path(__file__).parents[1] / "qa" / "saved-v1")]))
    answer = client.post("/ask", json={"id": 3, "text": "your name"}).json()
    assert (answer["id"], answer["response"], answer["off_topic"]) == (3, "Orla.", False)
    answers = client.post("/en/ask/batch", json={"texts": ["how old", ""]}).json()
    assert [answer["reply"] for answer in answers] == ["Sixty-one.", None]
