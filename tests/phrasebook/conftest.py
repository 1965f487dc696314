import pytest

from slu_port.phrasebook.building import build_phrasebook
from tests.phrasebook.stand_in import GLOSSARY, PAIRS, THESAURUS, parse


@pytest.fixture(scope="session")
def book():
    return build_phrasebook(PAIRS, "en", "es", parse, THESAURUS, glossary=GLOSSARY)


@pytest.fixture(scope="session")
def say(book):
    return lambda text: book.translate([text], parse)[0]


@pytest.fixture(scope="session")
def hear(book):
    return lambda text: book.for_speech().translate([text], parse)[0]
