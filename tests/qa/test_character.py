import unicodedata
from pathlib import Path

import numpy as np
import pytest

from slu_port.core.cache import STATES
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
    QaSettings(ranker=RankerKind.NGRAM),
    QaSettings(ranker=RankerKind.NEURAL),
    QaSettings(ranker=RankerKind.LM, tokenizer=Tokenizer.NLTK, stem=True),
    QaSettings(ranker=RankerKind.CLM),
]


class TopicEncoder:
    """Stands in for an encoder that knows which words are about the same thing."""

    TOPICS = (("ghost", "phantom"), ("salary", "wages"), ("",))

    def sentences(self, texts, **_):
        hits = [[any(word in text for word in topic) for topic in self.TOPICS] for text in texts]
        return np.eye(len(self.TOPICS), dtype=np.float32)[np.argmax(hits, axis=1)]


@pytest.fixture(scope="module", params=SETTINGS, ids=lambda settings: settings.ranker)
def character(request, keeper):
    return train_character(keeper("en.train"), "en", request.param)


def test_a_new_question_finds_its_response(character):
    (answer,) = character.ask(["Is the tower very tall?"])
    assert (answer.response_id, answer.off_topic) == ("height", False)
    assert answer.reply == answer.response == "The tower stands thirty-eight metres above the rock."


@pytest.mark.parametrize(
    "question", ["", "  ", "?", "xyzzy plugh?", "quantum chromodynamics", "灯台"]
)
def test_an_empty_question_or_one_of_unknown_words_is_off_topic(character, question):
    (answer,) = character.ask([question])
    reads_any_word = character.settings.ranker == "neural" and question.strip(" ?")
    assert (answer.off_topic, answer.reply) == (True, None)
    assert (answer.score is None) == (not reads_any_word)


def test_without_dev_other_subjects_are_off_topic_and_few_questions_of_its_own(keeper):
    character = train_character(keeper("en.train"), "en", SETTINGS[0])
    own = [question.text for question in keeper("en.test").questions if question.response_ids]
    assert sum(answer.off_topic for answer in character.ask(own)) <= len(own) / 10
    assert character.ask(["Convert five dollars to yen"])[0].off_topic


def test_a_given_threshold_alone_says_what_is_off_topic(keeper):
    character = train_character(keeper("en.train"), "en", QaSettings(threshold=-99.0))
    assert not character.ask(["xyzzy plugh, the quantum chromodynamics?"])[0].off_topic


def test_the_default_ranker_is_neural_unless_the_encoder_is_missing(
    keeper, monkeypatch, tmp_path, caplog
):
    links = keeper("en.train")
    train_character(links, "en").save(tmp_path / "model")
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.setenv("SLU_PORT_ENCODER", str(empty))
    monkeypatch.setattr("slu_port.qa.rankers.open_encoder", None)  # the folder holds its own
    assert Character.load(tmp_path / "model").settings.ranker == "neural"
    assert train_character(links, "en").settings.ranker == "ngram"
    assert "The ngram ranker is used" in caplog.text


def test_what_users_ask_is_not_cached(keeper):
    character = train_character(keeper("en.train"), "en")
    before = STATES.size()
    character.ask([f"a secret number {n}" for n in range(300)])
    assert STATES.size() == before


def test_a_saved_character_lowers_capitals_as_its_language_does(tmp_path):
    questions = (Question("ışık", ("light",)), Question("işik", ("other",)))
    links = Links(questions, (Response("other"), Response("light")))
    train_character(links, "tr", QaSettings(ranker=RankerKind.LM)).save(tmp_path)
    assert Character.load(tmp_path).ask(["IŞIK"])[0].reply == "light"


def test_many_questions_are_solved_in_parts_to_the_same_effect(keeper, monkeypatch):
    monkeypatch.setattr("slu_port.qa.rankers.open_encoder", lambda _: TopicEncoder())
    monkeypatch.setattr("slu_port.qa.rankers._MOST_SOLVED_AT_ONCE", 100)
    links = keeper("en.train")
    links = links.with_questions(each for question in links.questions for each in [question] * 2)
    assert train_character(links, "en").ask(["wages"])[0].response_id == "pay"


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
    (ours,) = train_character(links, "ta", SETTINGS[0]).ask([ABOUT_THE_FUTURE])
    (papers,) = train_character(links, "ta", QaSettings.paper()).ask([ABOUT_THE_FUTURE])
    assert len(links.responses) >= 40
    assert (ours.response_id, ours.off_topic) == ("future", False)
    assert papers.response_id != "future"


def test_embeddings_find_a_synonym_that_shares_no_letters(keeper, monkeypatch):
    monkeypatch.setattr("slu_port.qa.rankers.open_encoder", lambda _: TopicEncoder())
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


@pytest.mark.parametrize("kind", ["ngram", "neural"])
def test_an_emoji_is_a_question_if_the_character_learned_it(kind):
    said = {"a": ["👍", "great", "i like it"], "b": ["👎", "awful", "i hate it"]}
    questions = tuple(Question(text, (name,)) for name in said for text in said[name])
    links = Links(questions, (Response("a", "Glad"), Response("b", "Sorry")))
    character = train_character(links, "en", QaSettings(ranker=RankerKind(kind)))
    assert [answer.reply for answer in character.ask(["👍", "👎", "🦆"])] == ["Glad", "Sorry", None]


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
