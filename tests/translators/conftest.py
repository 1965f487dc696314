import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest

from slu_port.translators.online import service


class Call(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        self.server.calls.append(call)
        reply = self.server.answer(call)
        status, content, *headers = reply if isinstance(reply, tuple) else (200, reply)
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in [("Content-Length", len(data)), *headers]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Starts loopback servers. `answer(call)` gives content, or (status, content, *headers)."""
    monkeypatch.setattr(service, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("DEEPL", "MICROSOFT", "LIBRE", "LLM", "OPENAI"):
        monkeypatch.delenv(f"{name}_API_KEY", raising=False)
    servers = []

    def start(answer):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer, server.calls = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *arguments: None  # a client that timed out has hung up
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


class Shouting:
    """A versioned translator that notes what it is asked."""

    name = "shouting"
    online = False

    def __init__(self, version="1"):
        self.version, self.asked = version, []

    def translate(self, texts):
        self.asked += texts
        return [f"{text.upper()} V{self.version}" for text in texts]


@pytest.fixture
def shouting():
    return Shouting
