import re
import socket
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from fastapi.testclient import TestClient
from msgspec.structs import replace

from slu_port.core.errors import TranslatorError
from slu_port.core.parser import unlabelled
from slu_port.core.utterance import RankedIntent, Span
from slu_port.server.app import create_app, make_web_server
from slu_port.server.services import make_parser_service
from slu_port.speech.audio import SAMPLE_RATE
from slu_port.speech.hypotheses import Hypothesis
from slu_port.speech.listener import open_listener
from tests.speech.sound import write_audio

PAYING = (RankedIntent("pay", 0.75), RankedIntent("faq/fees", 0.25))
ASKING = tuple(map(RankedIntent, ("pay", "faq/ask_name", "faq/fees"), (0.375, 0.375, 0.25)))


class BankParser:
    """Marks `banco`, guesses at `bando`, finds `Peru` off topic, and can fail or wait."""

    kind = "stand-in"

    def __init__(self, language="es"):
        self.language = language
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
        guessed = [match.span() for match in re.finditer("bando", row.text)]
        ranking = PAYING if found else ASKING
        return replace(
            row,
            spans=(
                *(Span(*place, "payee", "bank", "to", None, 0.5) for place in found),
                *(Span(*place, "payee", nearest_value="bank") for place in guessed),
            ),
            intent=ranking[0].intent,
            intent_confidence=ranking[0].confidence,
            intent_ranking=ranking,
            off_topic="Peru" in row.text,
        )


@pytest.fixture
def parser():
    parser = BankParser()
    yield parser
    parser.released.set()


class BankRecognizer:
    """Hears `al banco` in any sound, and remembers how long each was."""

    name, version = "stand-in", "1"

    def __init__(self):
        self.seconds = []

    def hear(self, samples):
        self.seconds.append(len(samples) / SAMPLE_RATE)
        return [Hypothesis("al banco", 0.0)]


@pytest.fixture
def recognizer():
    return BankRecognizer()


@pytest.fixture
def service(parser, recognizer, tmp_path):
    return make_parser_service(parser, open_listener(parser, tmp_path, recognizer=recognizer))


@pytest.fixture
def wav(tmp_path):
    """Half a second of a tone that swells and fades, as speech does."""
    time = np.arange(SAMPLE_RATE // 2) / SAMPLE_RATE
    tone = 0.3 * np.sin(1_400 * time) * np.sin(20 * time) ** 4
    write_audio(tmp_path / "said.wav", tone, SAMPLE_RATE)
    return tmp_path / "said.wav"


@pytest.fixture
def client(service):
    with TestClient(create_app([service])) as client:
        yield client


@pytest.fixture(scope="session")
def serving():
    """Runs the real web server on loopback, in a thread, and gives its port."""

    @contextmanager
    def serving(*services, port=0):
        server = make_web_server(create_app(services))
        with socket.create_server(("127.0.0.1", port), backlog=1_000) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield listener.getsockname()[1]
            finally:
                server.should_exit = True
                thread.join()

    return serving
