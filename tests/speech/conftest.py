from itertools import product

import pytest
from msgspec.structs import replace

from slu_port.formats.markup import parse_markup
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model
from slu_port.ngram.language_model import LmSettings, build_language_model
from slu_port.speech.synthesis import synthesise
from slu_port.speech.voices import open_voice

FRAMES = {
    "book": "book a room in [{}](city) for [{} nights](nights)",
    "cancel": "cancel my [{1} nights](nights) in [{0}](city)",
}


@pytest.fixture(scope="session")
def rows():
    """Kelmora is made up, so PocketSphinx's dictionary lacks it."""
    cities, numbers = ["london", "boston", "paris", "kelmora"], ["two", "three", "seven"]
    return [
        replace(parse_markup(FRAMES[intent].format(city, number)), intent=intent)
        for intent, city, number in product(FRAMES, cities, numbers)
    ]


@pytest.fixture(scope="session")
def models(rows):
    return {
        kind: train_model(rows, "en", ModelSettings(kind=kind)) for kind in ("crf", "two-level")
    }


@pytest.fixture(scope="session")
def arpa(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("lm") / "lm.arpa"
    texts = {"rows": [*(row.text for row in rows), "東京"]}
    build_language_model(texts, settings=LmSettings.paper()).write_arpa(path)
    return path


@pytest.fixture(scope="session")
def spoken():
    """Recordings by Piper, by what they say."""
    texts = ["book a room in boston for seven nights", "cancel my three nights in kelmora"]
    return dict(zip(texts, synthesise(texts, open_voice(None, "en")), strict=True))
