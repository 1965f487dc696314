import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from slu_port import load_model
from slu_port.core.errors import SettingsError
from slu_port.server import limits
from slu_port.server.app import serve
from slu_port.server.services import make_parser_service

RELEASED = Path(__file__).parents[1] / "stored" / "0.2.0"
FOLDERS = RELEASED / "port" / "model", Path(__file__).parents[1] / "qa" / "saved-v1"


def connect(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)


@pytest.fixture(scope="module")
def command():
    """A client of the real command, which must stop cleanly and log no error."""
    arguments = [sys.executable, "-m", "slu_port", "serve", *FOLDERS, "--port", "0"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            found = re.search(r"http://127\.0\.0\.1:(\d+)", greeting)
            assert found, greeting
            with connect(found[1]) as client:
                yield client
        finally:
            server.terminate()
        assert (server.stderr.read(), server.wait()) == ("", 0)


def test_concurrent_requests_get_the_same_answers_as_serial_ones(command):
    model, texts = load_model(FOLDERS[0]), [f"{number} noches en Málaga" for number in range(30)]
    expected = [json.loads(model.parse([text])[0].to_json()) for text in texts]
    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(lambda text: command.post("/parse", json={"text": text}).json(), texts)
        assert list(answers) == expected


def test_on_loopback_only_local_host_names_are_answered(command):
    assert command.get("/health", headers={"Host": "localhost:1"}).status_code == 200
    assert command.get("/health", headers={"Host": "other.example"}).status_code == 400


@pytest.mark.parametrize(
    "said",
    [b"", b"POST /par", b"POST /parse HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"],
    ids=["nothing", "half a line", "no body"],
)
def test_520_silent_connections_do_not_lock_the_server(command, said):
    with ExitStack() as stack:
        for _ in range(520):
            address = "127.0.0.1", command.base_url.port
            stack.enter_context(socket.create_connection(address)).sendall(said)
        with connect(command.base_url.port) as newcomer:
            assert newcomer.post("/parse", json={"text": "hola"}).status_code == 200


def test_silence_is_ended_but_a_client_that_waits_gets_its_answer(serving, parser, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.5)
    with (
        serving(make_parser_service(parser)) as port,
        connect(port) as client,
        ThreadPoolExecutor() as pool,
    ):
        answer = pool.submit(client.post, "/parse", json={"text": "wait"})
        assert parser.waiting.wait(20)
        with socket.create_connection(("127.0.0.1", port), timeout=20) as silent:
            assert silent.recv(1) == b""
        assert client.get("/health").status_code == 503
        parser.released.set()
        assert answer.result().status_code == 200


def test_each_language_has_its_own_path(serving, parser):
    with (
        serving(*map(make_parser_service, (parser, type(parser)("fr")))) as port,
        connect(port) as client,
    ):
        assert [each["language"] for each in client.get("/health").json()["models"]] == ["es", "fr"]
        response = client.post("/model/parse", json={"text": "banco"})
        assert response.status_code == 400
        assert "/es/model/parse or /fr/model/parse" in response.json()["detail"]
        assert client.post("/fr/model/parse", json={"text": "banco"}).json()["entities"]


def test_a_port_in_use_gets_one_message():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(SettingsError, match="choose another --host or --port"),
    ):
        serve([], port=taken.getsockname()[1])
