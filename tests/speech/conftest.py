from itertools import product

import pytest
from msgspec.structs import replace

import slu_port
from slu_port.formats.markup import parse_markup
from slu_port.speech.voices import open_voice, synthesise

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
def model(rows):
    return slu_port.train(rows, language="en", model="crf")


@pytest.fixture(scope="session")
def arpa(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("lm") / "lm.arpa"
    slu_port.make_lm([*(row.text for row in rows), "東京"], out=path, language="en", method="union")
    return path


@pytest.fixture(scope="session")
def spoken():
    """FLAC recordings, by what they say. PocketSphinx understands few other espeak-ng voices."""
    texts = ["book a room in boston for seven nights", "cancel my three nights in kelmora"]
    return {text: synthesise(text, open_voice("espeak:en-us+klatt", "en")) for text in texts}
