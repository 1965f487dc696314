import pytest
from msgspec.structs import replace

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.qa.character import Answer
from slu_port.qa.evaluation import CurvePoint, MarkedAnswer, evaluate, summarise
from slu_port.qa.links import Links, Question, Response
from slu_port.qa.settings import QaSettings, RankerKind, Smoothing
from slu_port.qa.training import best_threshold, cross_validate, train_character

LM = QaSettings(ranker=RankerKind.LM)


def outcome(score, right, expected=("yes",), off_topic=False):
    fields = dict.fromkeys(("question", "response", "response_id", "reply"), "")
    return MarkedAnswer(Answer(score=score, off_topic=off_topic, **fields), expected, right)


def test_scores_count_what_they_say():
    scores = summarise(
        [
            outcome(3, True),
            outcome(2, True),
            outcome(2, False, expected=()),
            outcome(1, False, off_topic=True),
            outcome(None, False, expected=(), off_topic=True),
        ]
    )
    assert (scores.correct, scores.answerable, scores.return_rate, scores.error_rate) == (
        2,
        3,
        60,
        20,
    )
    assert scores.curve == (CurvePoint(3, 20, 0), CurvePoint(2, 60, 20), CurvePoint(1, 80, 40))
    assert len(scores.mistakes) == 2


def test_the_threshold_falls_where_wrong_replies_start_to_outnumber_right_ones():
    marks = {6: True, 5: False, 4: True, 3: True}
    strays = [outcome(score, False, expected=()) for score in (2, 1)]
    assert best_threshold([*(outcome(*mark) for mark in marks.items()), *strays]) == 2.5
    assert best_threshold([outcome(2, True), outcome(1, True)]) is None
    assert best_threshold([outcome(None, False)]) is None


def test_a_weak_ranker_still_answers_nine_questions_in_ten():
    marked = [outcome(score, score == 25) for score in range(1, 26)]
    assert best_threshold(marked) == 2.5
    assert best_threshold([*marked[:-1], outcome(25, True, off_topic=True)]) == 1.5


def test_a_tuned_threshold_trades_answers_for_fewer_errors_and_gives_the_fallback(keeper):
    links, settings = keeper("en.train"), QaSettings(ranker=RankerKind.LM, fallback="Eh?")
    tuned = train_character(links, "en", settings, dev=keeper("en.dev"))
    answers_all = train_character(links, "en", replace(tuned.settings, threshold=-99.0))
    strict, lenient = (evaluate(each, keeper("en.test")) for each in (tuned, answers_all))
    assert strict.error_rate < lenient.error_rate
    assert strict.accuracy == lenient.accuracy
    assert "Eh?" in {answer.reply for answer in tuned.ask(keeper("en.test").texts)}


def test_questions_that_repeat_dev_are_left_out_and_counted(keeper, caplog):
    links = keeper("en.train")
    dev = links.with_questions([Question("GOOD MORNING!", ("greeting",))])
    assert "Good morning" not in train_character(links, "en", LM, dev=dev).links.texts
    assert "1 of the 171 rows of" in caplog.text


def test_questions_in_another_language_are_refused(keeper):
    with pytest.raises(CorpusError, match=r"es\.dev\.csv: this text is in es"):
        train_character(keeper("en.train"), "en", LM, dev=keeper("es.dev"))


def test_tuned_smoothing_beats_the_papers_on_dev_and_given_values_stay(keeper):
    links, dev = keeper("en.train"), keeper("en.dev")
    given = QaSettings(ranker=RankerKind.CLM, smoothing=Smoothing(0.1, 0.1), threshold=-9.0)
    fixed = train_character(links, "en", given, dev=dev)
    tuned = train_character(links, "en", QaSettings(ranker=RankerKind.CLM), dev=dev)
    assert fixed.settings == given
    assert evaluate(tuned, dev).accuracy > evaluate(fixed, dev).accuracy


def test_any_linked_response_is_right_and_may_be_named_by_its_text(keeper):
    character = train_character(keeper("en.train"), "en", LM)
    cat = Response(
        "A grey cat called Bosun lives with me.", "A grey cat called Bosun lives with me."
    )
    test = Links((Question("your cat", ("age", cat.id)),), (Response("age"), cat))
    assert evaluate(character, test).accuracy == 100


def test_a_dev_link_to_a_missing_response_names_its_row(keeper):
    dev = Links((Question("hi", ("wave",), "dev.csv:7"),), (Response("wave"),))
    with pytest.raises(CorpusError, match=r"dev\.csv:7: the character has no response 'wave'"):
        train_character(keeper("en.train"), "en", dev=dev)


def test_cross_validation_is_seeded_and_asks_every_question_once(keeper):
    first, again, other = (
        cross_validate(keeper("en.train"), "en", LM, folds=3, seed=seed) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first.questions == 171


def test_cross_validation_never_trains_on_the_words_that_it_asks():
    questions = [Question(f"w{n}{mark}", (str(n),)) for n in range(1, 9) for mark in "?!"]
    links = Links(tuple(questions), tuple(Response(str(n)) for n in range(9)))
    assert cross_validate(links, "en", LM, folds=4).accuracy == 0
    with pytest.raises(SettingsError, match="8 distinct questions cannot make 9 folds"):
        cross_validate(links, "en", LM, folds=9)
