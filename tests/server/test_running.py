import json
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from slu_port.core.errors import SettingsError
from slu_port.formats.reading import read_texts
from slu_port.porting.loading import load_model
from slu_port.server.running import serve
from tests.browser import chromium_page

SENTENCE = "le llamo para reservarle habitación al señor Ortega en Valladolid"


@pytest.fixture
def client(address):
    with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
        yield client


def test_each_language_has_its_own_path(client):
    assert [model["language"] for model in client.get("/health").json()["models"]] == ["es", "fr"]
    response = client.post("/model/parse", json={"text": SENTENCE})
    assert response.status_code == 400
    assert "/es/model/parse or /fr/model/parse" in response.json()["detail"]
    entities = client.post("/es/model/parse", json={"text": SENTENCE}).json()["entities"]
    assert (entities[-1]["entity"], entities[-1]["value"]) == ("city", "Valladolid")


def test_concurrent_requests_get_the_same_answers_as_serial_ones(client, served_folders, request):
    corpus = read_texts(request.config.rootpath / "corpora/hotel/es.test.jsonl")
    texts = [row.text for row in corpus[:40]]
    jobs, expected = [], []
    for language, folder in served_folders.items():
        model = load_model(folder)
        answers = [json.loads(model.parse([text])[0].to_json()) for text in texts]
        for text, answer in zip(texts, answers, strict=True):
            jobs += [(f"/{language}/parse", {"text": text})]
            jobs += [(f"/{language}/parse/batch", {"texts": texts})]
            expected += [answer, answers]
    with ThreadPoolExecutor(12) as pool:
        assert [*pool.map(lambda job: client.post(job[0], json=job[1]).json(), jobs)] == expected


def test_on_loopback_only_local_host_names_are_answered(client):
    assert client.get("/health", headers={"Host": "localhost:1"}).status_code == 200
    assert client.get("/health", headers={"Host": "other.example"}).status_code == 400


def test_a_port_in_use_gets_one_message():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(SettingsError, match="choose another --host or --port"),
    ):
        serve([], port=taken.getsockname()[1])


def test_the_page_shows_spans_and_keeps_typed_markup_as_text(address):
    from playwright.sync_api import expect

    with chromium_page() as page:
        page.goto(address)
        expect(page.locator("option")).to_have_count(2)
        page.fill("input", f"😀 <script>alert(1)</script> <img src=x onerror=alert(2)> {SENTENCE}")
        page.press("input", "Enter")
        expect(page.locator("#sentence")).to_contain_text("script")
        expect(page.locator("mark").last).to_contain_text("Valladolidcity")
        assert page.locator("#answer script, #answer img").count() == 0
        page.fill("input", "a" * 10_001)
        page.press("input", "Enter")
        expect(page.locator("#problem")).to_contain_text("10000")
        expect(page.locator("#answer")).to_be_hidden()
