"""What HTTP adds to a CRF: single sentences against a time budget, and a batch.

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

import slu_port
from tests.benchmarks.inputs import MASSIVE_ROWS, massive
from tests.benchmarks.timing import Ratio, seconds

REQUESTS = 1_000
WARM_UP_REQUESTS = 100
SENTENCE_BUDGET_SECONDS = 0.015
BATCH_TARGET = 0.5


def run(massive_dir, rows, scratch):
    """Each request is another test sentence, sent to a server that has not seen it."""
    train = massive(massive_dir, "es-ES", "train", rows)
    model = slu_port.train(train, language="es", model="crf")
    model.save(scratch / "served")
    texts = cycle(row.text for row in massive(massive_dir, "es-ES", "test"))
    budget, ratios = REQUESTS * SENTENCE_BUDGET_SECONDS, []
    with _started(["-m", "slu_port", "serve", scratch / "served", "--port", "0"]) as address:
        _load(address, 1, _singles(texts, WARM_UP_REQUESTS))
        for clients in (1, 16):
            taken = _load(address, clients, _singles(texts, REQUESTS))
            work, note = f"serving a CRF, {clients} at a time", f"{REQUESTS / taken:,.0f} a second"
            ratios.append(Ratio(work, "CLI", "15 ms a sentence", taken, budget, 1, note))
        batch = list(islice(texts, REQUESTS))
        taken = _load(address, 1, [_request("/parse/batch", {"texts": batch})])
    direct = seconds(lambda: [row.to_json() for row in model.parse(batch)])
    work = f"serving a batch of {REQUESTS:,}"
    return [*ratios, Ratio(work, "CLI", "the same model, unserved", taken, direct, BATCH_TARGET)]


def _singles(texts, count):
    return [_request("/parse", {"text": text}) for text in islice(texts, count)]


def _load(address, clients, requests):
    with ExitStack() as stack:
        connections = [stack.enter_context(_connection(address)) for _ in range(clients)]
        return seconds(lambda: _exchange(connections, requests))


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


def _request(path, content):
    body = json.dumps(content).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def _exchange(connections, requests):
    """Bare sockets, since an HTTP library would be slower than the server."""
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
