import unicodedata
from pathlib import Path

import numpy as np
import pytest

from slu_port.core.errors import CorpusError, ModelError, SettingsError
from slu_port.qa.character import Character
from slu_port.qa.links import Links, Question, Response
from slu_port.qa.settings import QaSettings, RankerKind, Tokenizer
from slu_port.qa.training import train_character

# Examples 7, 8 and 9 of Ravi and Artstein.
ABOUT_THE_FUTURE = "எதிர்காலம் எவ்வாறு கற்பனை செய்கிறிர்கள்"
LINKED_TO_THE_FUTURE = (
    "நீங்கள் எதிர்காலத்தின் மீது நம்பிக்கையாக இருக்கிறீர்களா",
    "உங்களுக்கு எதிர்காலத்தின் மீது நம்பிக்கை இருக்கிறதா",
)
SETTINGS = [
    QaSettings(),
    QaSettings(ranker=RankerKind.NEURAL),
    QaSettings(ranker=RankerKind.LM, tokenizer=Tokenizer.NLTK, stem=True),
    QaSettings(ranker=RankerKind.CLM),
]


class TopicEmbedder:
    """Stands in for an encoder that knows which words are about the same thing."""

    TOPICS = (("ghost", "phantom"), ("salary", "wages"), ("",))

    def __init__(self, encoder):
        pass

    def sentences(self, texts):
        hits = [[any(word in text for word in topic) for topic in self.TOPICS] for text in texts]
        return np.eye(len(self.TOPICS), dtype=np.float32)[np.argmax(hits, axis=1)]


@pytest.fixture(scope="module", params=SETTINGS, ids=lambda settings: settings.ranker)
def character(request, keeper):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("slu_port.qa.neural.Embedder", TopicEmbedder)
        yield train_character(keeper("en.train"), "en", request.param)


def test_a_new_question_finds_its_response(character):
    (answer,) = character.ask(["Is the tower very tall?"])
    assert (answer.response_id, answer.off_topic) == ("height", False)
    assert answer.reply == answer.response == "The tower stands thirty-eight metres above the rock."


@pytest.mark.parametrize(
    "question", ["", "  ", "?", "xyzzy plugh?", "quantum chromodynamics", "灯台"]
)
def test_an_empty_question_or_one_of_unknown_words_is_off_topic(character, question):
    (answer,) = character.ask([question])
    assert (answer.off_topic, answer.score, answer.reply) == (True, None, None)


def test_a_saved_character_answers_the_same(character, keeper, tmp_path):
    character.save(tmp_path / "model")
    questions = keeper("en.test").texts
    assert Character.load(tmp_path / "model").ask(questions) == character.ask(questions)
    assert b"en.train.csv" not in (tmp_path / "model" / "links.json").read_bytes()


def test_an_answer_does_not_depend_on_its_batch(character, keeper):
    questions = keeper("en.test").texts[:5]
    assert character.ask(questions) == [character.ask([text])[0] for text in questions]
    assert character.ask([]) == []


def test_the_tamil_question_about_the_future_finds_its_response(keeper):
    links = keeper("ta.train")
    examples = [Question(text, ("future",)) for text in LINKED_TO_THE_FUTURE]
    links = links.with_questions([*links.questions, *examples])
    (ours,) = train_character(links, "ta").ask([ABOUT_THE_FUTURE])
    (papers,) = train_character(links, "ta", QaSettings.paper()).ask([ABOUT_THE_FUTURE])
    assert len(links.responses) >= 40
    assert (ours.response_id, ours.off_topic) == ("future", False)
    assert papers.response_id != "future"


def test_embeddings_find_a_synonym_that_shares_no_letters(keeper, monkeypatch):
    monkeypatch.setattr("slu_port.qa.neural.Embedder", TopicEmbedder)
    found = [
        train_character(keeper("en.train"), "en", settings).ask(["wages"])[0].response_id
        for settings in SETTINGS[:2]
    ]
    assert found[0] != "pay" == found[1]


@pytest.mark.parametrize("kind", ["ngram", "lm", "clm"])
def test_one_link_is_enough_in_either_unicode_form(kind):
    links = Links((Question("qué", ("a",)),), (Response("b", "?"), Response("a", "Sí")))
    character = train_character(links, "es", QaSettings(ranker=RankerKind(kind)))
    assert character.ask([unicodedata.normalize("NFD", "Qué")])[0].reply == "Sí"


def test_the_stored_sample_still_loads():
    character = Character.load(Path(__file__).parent / "saved-v1")
    assert character.ask(["your name"])[0].response == "Orla."


def test_an_altered_character_is_refused(keeper, tmp_path):
    train_character(keeper("en.train"), "en", QaSettings.paper()).save(tmp_path / "model")
    (tmp_path / "model" / "links.json").write_text("{}")
    with pytest.raises(ModelError, match="checksum"):
        Character.load(tmp_path / "model")


def test_an_overlong_question_is_refused(character):
    with pytest.raises(CorpusError, match="question 2: 10,001 characters"):
        character.ask(["hello", "a" * 10_001])


def test_a_setting_that_the_ranker_would_ignore_is_refused():
    with pytest.raises(SettingsError, match="--ranker lm"):
        QaSettings(stem=True)
