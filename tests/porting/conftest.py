from itertools import product

import pytest
from msgspec.structs import replace

from slu_port.formats.markup import parse_markup
from slu_port.formats.registry import write_corpus

SPANISH = {
    "une": "una", "chambre": "habitación", "à": "en", "pour": "para", "deux": "dos",
    "trois": "tres", "quatre": "cuatro", "nuits": "noches", "annuler": "cancela", "ma": "mi",
    "réservation": "reserva", "de": "de", "londres": "londres", "séville": "sevilla",
    "genève": "ginebra", "anvers": "amberes", "moscou": "moscú",
}  # fmt: skip


class Dictionary:
    """Translates word by word, and remembers what it was asked."""

    online = False

    def __init__(self, name, words):
        self.name, self.version, self.words, self.asked = name, repr(words), words, []

    def translate(self, texts):
        self.asked += texts
        return [self.sentence(text) for text in texts]

    def sentence(self, text):
        return " ".join(self.words.get(word, word) for word in text.lower().split())


def rows(frames, cities, nights):
    made = dict.fromkeys(
        (intent, frame.format(city=f"[{city}](city)", nights=f"[{stay}](nights)"))
        for (intent, frame), city, stay in product(frames.items(), cities, nights)
    )
    return [
        replace(parse_markup(text), id=str(number), intent=intent)
        for number, (intent, text) in enumerate(made)
    ]


@pytest.fixture
def french():
    frames = {
        "book": "une chambre à {city} pour {nights}",
        "cancel": "annuler ma réservation à {city}",
    }
    cities = ["séville", "genève", "anvers", "moscou"]
    return rows(frames, cities, ["deux nuits", "trois nuits", "quatre nuits"])


@pytest.fixture
def spanish():
    frames = {
        "book": "una habitación en {city} para {nights}",
        "cancel": "cancela mi reserva en {city}",
    }
    return rows(frames, ["sevilla", "ginebra"], ["dos noches", "cuatro noches"])


@pytest.fixture
def other_spanish():
    frames = {
        "book": "una habitación en {city} para {nights}",
        "cancel": "cancela mi reserva en {city}",
    }
    return rows(frames, ["amberes", "moscú"], ["tres noches"])


@pytest.fixture
def good():
    return Dictionary("good", SPANISH)


@pytest.fixture
def poor():
    return Dictionary("poor", {french: f"{french}x" for french in SPANISH})


@pytest.fixture
def back():
    return Dictionary("back", {spanish: french for french, spanish in SPANISH.items()})


@pytest.fixture
def options(tmp_path, good):
    """A quick port: one translator, one model, one process."""
    return {
        "source": "fr",
        "target": "es",
        "translators": [good],
        "models": ["crf"],
        "out": tmp_path / "out",
        "search": {"jobs": 1},
        "transfer": {"method": "segments", "embeddings": False},
    }


@pytest.fixture
def saved(tmp_path):
    def save(name, utterances):
        write_corpus(utterances, tmp_path / name)
        return tmp_path / name

    return save
