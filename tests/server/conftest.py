import re
import subprocess
import sys
from pathlib import Path

import pytest

from slu_port.formats.reading import read_corpus
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model

HOTEL = Path(__file__).parents[2] / "corpora" / "hotel"


@pytest.fixture(scope="session")
def served_folders(tmp_path_factory):
    """Small CRF models, by language."""
    folders = {}
    for language in ("es", "fr"):
        folders[language] = tmp_path_factory.mktemp("served") / language
        rows = read_corpus(HOTEL / f"{language}.dev.jsonl")
        train_model(rows, language, ModelSettings(kind="crf")).save(folders[language])
    return folders


@pytest.fixture(scope="session")
def address(served_folders):
    """The real command serving both models. It must stop cleanly, and log no error."""
    command = [sys.executable, "-m", "slu_port", "serve", *served_folders.values(), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            found = re.search(r"http://127\.0\.0\.1:\d+", greeting)
            assert found, greeting
            yield found[0]
        finally:
            server.terminate()
        assert (server.stderr.read(), server.wait()) == ("", 0)
