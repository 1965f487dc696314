"""The request rate of a served CRF beside that of an empty FastAPI endpoint.

python -m tests.benchmarks.serving MASSIVE_DIR
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice, takewhile
from pathlib import Path

from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model
from tests.benchmarks.inputs import MASSIVE_ROWS, massive
from tests.benchmarks.timing import Ratio, seconds

REQUESTS = 2_400
WARM_UP_REQUESTS = 320
TARGET = 0.5

EMPTY_SERVER = """
import socket, sys, fastapi, uvicorn

app = fastapi.FastAPI()

@app.post("/parse")
async def empty():
    return {}

listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print("http://%s:%d" % listener.getsockname(), file=sys.stderr)
config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False)
uvicorn.Server(config).run([listener])
"""


def run(massive_dir, rows, scratch):
    """Each request is another test sentence, sent to a server that has not seen it."""
    train = massive(massive_dir, "es-ES", "train", rows)
    train_model(train, "es", ModelSettings(kind="crf")).save(scratch / "served")
    ours = ["-m", "slu_port", "serve", scratch / "served", "--port", "0"]
    texts = [row.text for row in massive(massive_dir, "es-ES", "test")]
    ratios = []
    for clients in (1, 16, 64):
        times = [_load(server, texts, clients) for server in (ours, ["-c", EMPTY_SERVER])]
        note = "{:,.0f} and {:,.0f} requests a second".format(*(REQUESTS / t for t in times))
        work = f"serving a CRF, {clients} at a time"
        ratios.append(Ratio(work, "CLI", "empty FastAPI endpoint", *times, TARGET, note))
    return ratios


def _load(server, texts, clients):
    requests = map(_request, cycle(texts))
    with _started(server) as address, ExitStack() as stack:
        connections = [stack.enter_context(_connection(address)) for _ in range(clients)]
        _exchange(connections, list(islice(requests, WARM_UP_REQUESTS)))
        timed = list(islice(requests, REQUESTS))
        return seconds(lambda: _exchange(connections, timed))


@contextmanager
def _started(arguments):
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE) as server:
        try:
            yield "127.0.0.1", int(re.search(rb"1:(\d+)", server.stderr.readline())[1])
        finally:
            server.terminate()


@contextmanager
def _connection(address):
    with socket.create_connection(address) as connection, connection.makefile("rwb") as stream:
        yield stream


def _request(text):
    body = json.dumps({"text": text}).encode()
    head = "POST /parse HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def _exchange(connections, requests):
    """Bare sockets, since an HTTP library would be slower than either server."""
    for index in range(len(requests) + len(connections)):
        connection = connections[index % len(connections)]
        if index >= len(connections):
            _read_answer(connection)
        if index < len(requests):
            connection.write(requests[index])
            connection.flush()


def _read_answer(connection):
    head = b"".join(takewhile(bytes.strip, connection))
    assert head.startswith(b"HTTP/1.1 200"), head
    connection.read(int(re.search(rb"content-length: (\d+)", head)[1]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(*run(Path(sys.argv[1]), MASSIVE_ROWS, Path(folder)), sep="\n")
