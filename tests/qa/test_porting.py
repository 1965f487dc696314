import codecs

import pytest
from msgspec.structs import replace

from slu_port.core.errors import CorpusError, SettingsError, TranslatorError
from slu_port.core.utterance import Utterance
from slu_port.formats.table import read_table
from slu_port.qa.conditions import ComparedData, score_conditions
from slu_port.qa.links import Links, Question, Response
from slu_port.qa.porting import open_character_review, port_character
from slu_port.qa.settings import QaSettings, RankerKind
from slu_port.qa.training import train_character
from slu_port.qa.translation import ask_translated
from slu_port.search.settings import SearchSettings
from slu_port.transfer.ensemble import choose_translator

LM = QaSettings(ranker=RankerKind.LM)


def foreign(text):
    return codecs.encode(text, "rot13")


class Stub:
    def __init__(self, name, translate):
        self.name, self._translate = name, translate

    def translate(self, texts):
        return [self._translate(text) for text in texts]


GOOD = Stub("good", foreign)
BAD = Stub("bad", lambda text: None if "cat" in text else text[::-1])


def abroad(links):
    return links.with_questions(replace(q, text=foreign(q.text)) for q in links.questions)


def ported(links, translators, **options):
    search = SearchSettings(jobs=1)
    return port_character(links, "en", "es", LM, translators=translators, search=search, **options)


def test_dev_chooses_the_translator_of_questions_and_responses(keeper):
    links, dev, test = keeper("en.train"), abroad(keeper("en.dev")), abroad(keeper("en.test"))
    character, _, results = ported(links, [BAD, GOOD], dev=dev, test=test)
    assert len(results.selection.search.scores) == 3
    assert results.selection.ranking == ["good", "bad"]
    assert results.test.accuracy > 60
    response = character.ask([foreign("your cat")])[0].response
    assert response == foreign("A grey cat called Bosun lives with me.")


def test_a_translator_that_does_no_clear_harm_stays(keeper):
    twins = [GOOD, Stub("twin", foreign)]
    results = ported(keeper("en.train"), twins, dev=abroad(keeper("en.dev"))).results
    assert results.selection.translators == ("good", "twin")


def test_responses_come_from_the_translator_that_keeps_their_meaning(keeper):
    # To an encoder of letters, the likest text is one that differs least.
    near = Stub("near", lambda text: text.replace("e", "é"))
    links = port_character(keeper("en.train"), "en", "es", translators=[GOOD, near]).links
    assert Response("pet", "A gréy cat calléd Bosun livés with mé.") in links.responses


def test_dev_cannot_pass_for_test(keeper):
    dev = abroad(keeper("en.dev"))
    with pytest.raises(CorpusError, match="test rows are in the dev set"):
        ported(keeper("en.train"), [GOOD], dev=dev, test=dev)


def test_what_cannot_be_translated_is_counted_or_kept(keeper, caplog):
    _, links, results = ported(keeper("en.train"), [BAD])
    assert results.dropped == {"bad": ["Do you have a cat or a dog?", "What is your cat called?"]}
    assert len(links.questions) == 169
    assert Response("pet", "A grey cat called Bosun lives with me.") in links.responses
    assert "stay as they were: 'built', 'pet'" in caplog.text


def test_a_translator_that_gives_nothing_is_an_error(keeper):
    with pytest.raises(TranslatorError, match="mute"):
        ported(keeper("en.train"), [Stub("mute", lambda text: None)])


@pytest.mark.parametrize("both", [True, False])
def test_both_languages_together_answer_in_either(keeper, both):
    character = ported(keeper("en.train"), [GOOD], both_languages=both).character
    answers = character.ask([foreign("ghost"), "ghost"])
    assert [answer.off_topic for answer in answers] == [False, not both]


def test_recorded_responses_can_stay_in_their_language(keeper):
    links = keeper("en.train")
    assert ported(links, [GOOD], keep_responses=True).links.responses == links.responses


def test_kept_words_terms_and_literals_cross_unchanged(keeper):
    questions = (Question("Is the trench deep?", ("a",)), Question("Who is keeper?", ("a",)))
    links = Links(questions, (Response("a", "Is the trench at ops@sea.example, {name}?"),))
    terms = {"keep_words": ["trench"], "glossary": {"keeper": "farera"}}
    translated = ported(links, [GOOD], **terms).links
    assert translated.texts == ["¿Vf gur trench qrrc?", "¿Jub vf farera?"]
    assert translated.responses[0].text == "¿Vf gur trench ng ops@sea.example, {name}?"


def test_source_questions_that_repeat_test_are_neither_translated_nor_learned(keeper):
    links = keeper("en.train")
    test = links.with_questions([Question("good morning", ("greeting",))])
    character, _, results = ported(links, [GOOD], test=test)
    assert not {"Good morning", foreign("Good morning")} & set(character.links.texts)
    assert "1 of the 171 rows" in results.notes[0]


def test_a_dev_set_in_the_source_language_is_refused(keeper):
    with pytest.raises(CorpusError, match="this text is in en, where es is needed"):
        ported(keeper("en.train"), [GOOD], dev=keeper("en.dev"))


@pytest.mark.parametrize("translators", [["none"], None])
def test_the_encoder_ports_a_character_with_no_translator(keeper, translators):
    links = keeper("en.train")
    character, _, results = port_character(links, "en", "ta", translators=translators)
    assert (character.language, character.links.responses) == ("ta", links.responses)
    assert "still answers in en" in results.notes[0]
    with pytest.raises(SettingsError, match="only the neural ranker"):
        ported(links, ["none"])


def test_intents_are_not_translated(keeper):
    links = keeper("en.train")
    links = replace(links, responses=tuple(Response(response.id) for response in links.responses))
    assert ported(links, [GOOD]).character.ask([foreign("your cat")])[0].response == "pet"


def test_translated_input_is_answered_under_its_own_words(keeper):
    character = train_character(keeper("en.train"), "en", LM)
    question = Utterance(id=7, text=foreign("your cat"))
    (answer,) = ask_translated(character, [question], choose_translator(GOOD, "es", "en"))
    assert (answer.id, answer.question, answer.response_id) == (7, question.text, "pet")


def test_with_a_perfect_translator_every_condition_scores_as_the_source(keeper):
    links, test = keeper("en.train"), keeper("en.test")
    versions = ComparedData.of(
        links,
        "en",
        "es",
        test=abroad(test),
        source_test=test,
        human=abroad(links),
        translators=[GOOD, Stub("twin", foreign)],
        back_translator=GOOD,
    )
    said = [each.text.lower() for each in versions.responses["machine"]]
    assert said == [foreign(each.text).lower() for each in links.responses]
    rows = score_conditions(versions, RankerKind.LM)
    assert [row.table for row in rows] == [1] * 8 + [2] * 8
    plain = [row for row in rows[:-1] if row.tokenizer == "simple" and not row.stem]
    assert all(row.accuracy == rows[0].accuracy for row in plain)
    assert rows[0].accuracy["lm"] > 50


def test_conditions_without_their_data_are_left_out(keeper):
    links, test = keeper("en.train"), abroad(keeper("en.test"))
    rows = score_conditions(ComparedData.of(links, "en", "ta", test=test, translators=[GOOD]))
    assert {(row.test, *row.accuracy) for row in rows} == {("human", "lm", "clm", "neural")}


def test_a_translator_that_is_left_out_words_no_response(keeper):
    links = keeper("en.train")
    no_questions = Stub("bad", lambda text: None if text in links.texts else f"zz {foreign(text)}")
    _, ported_links, results = ported(links, [GOOD, no_questions])
    assert results.selection.translators == ("good",)
    assert not any(each.text.lower().startswith("zz") for each in ported_links.responses)


def test_a_table_that_lacks_the_responses_stops_the_port(keeper, saved):
    links = keeper("en.train")
    table = saved("questions.tsv", "".join(f"{text}\t{foreign(text)}\n" for text in links.texts))
    with pytest.raises(TranslatorError, match="--export"):
        ported(links, [f"file:{table}"])


def test_a_reviewers_response_counts_with_no_translator(keeper, saved):
    links, words = keeper("en.train"), "Tengo un gato gris."
    sheet = "source,correction,variants,kind\n"
    sheet += f"A grey cat called Bosun lives with me.,{words},Vivo con un gato.,response\n"
    review = open_character_review(saved("review.csv", sheet).parent, "en", "es", links)
    _, new, results = port_character(links, "en", "es", translators=["none"], review=review)
    assert set(new.responses) - set(links.responses) == {Response("pet", words)}
    assert "the variants of 'pet' are not used" in " ".join(results.notes)


def test_a_response_that_was_not_translated_has_little_trust(keeper, tmp_path):
    links = keeper("en.train")
    links = replace(links, responses=(*links.responses, Response("more", "Go on.")))
    review = open_character_review(tmp_path, "en", "es", links)
    ported(links, [Stub("lazy", lambda t: t if t == "Go on." else foreign(t))], review=review)
    rows = read_table(tmp_path / review.write(tmp_path), ["source", "trust"])
    trust = {row["source"]: float(row["trust"]) for row in rows}
    assert trust["Go on."] < 0.5 < trust["Safe crossing, and mind the wet steps."]
