import json
from pathlib import Path

import pytest

from slu_port.lang.tokens import Spelling
from slu_port.ngram.backoff import write_arpa
from slu_port.ngram.language_model import build_language_model
from slu_port.ngram.settings import LmSettings

SPELLING = Spelling.of("fr")
HOTEL = Path(__file__).parents[2] / "corpora" / "hotel"


@pytest.fixture(scope="session")
def hotel():
    """The French turns of the bundled corpus, by partition."""
    return {
        name: [
            json.loads(line)["text"]
            for line in (HOTEL / f"fr.{name}.jsonl").read_text(encoding="utf-8").splitlines()
        ]
        for name in ("train", "dev", "test")
    }


@pytest.fixture
def build(tmp_path):
    """Builds a model and gives the path of its ARPA file."""

    def run(texts, order=3, method="interpolate", max_ngrams=None, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.arpa"
        settings = LmSettings(order, method, max_ngrams)
        write_arpa(build_language_model(texts, settings=settings, **options).model, path)
        return path

    return run
