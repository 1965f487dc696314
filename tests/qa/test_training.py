import pytest

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.qa.character import Answer
from slu_port.qa.evaluation import Cutoff, Outcome, evaluate, summary
from slu_port.qa.links import Links, Question, Response
from slu_port.qa.settings import QaSettings, RankerKind, Smoothing
from slu_port.qa.training import best_threshold, cross_validate, train_character

LM = QaSettings(ranker=RankerKind.LM)


def outcome(score, right, expected=("yes",), off_topic=False):
    fields = dict.fromkeys(("question", "response", "response_id", "reply"), "")
    return Outcome(Answer(score=score, off_topic=off_topic, **fields), expected, right)


def test_scores_count_what_they_say():
    scores = summary(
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
    assert scores.curve == (Cutoff(3, 20, 0), Cutoff(2, 60, 20), Cutoff(1, 80, 40))
    assert len(scores.mistakes) == 2


def test_the_threshold_falls_where_wrong_replies_start_to_outnumber_right_ones():
    marks = {6: True, 5: False, 4: True, 3: True, 2: False, 1: False}
    assert best_threshold([outcome(*mark) for mark in marks.items()]) == 2.5
    assert best_threshold([outcome(2, True), outcome(1, True)]) is None
    assert best_threshold([outcome(None, False)]) is None


def test_a_weak_ranker_still_answers_half_of_the_questions():
    assert best_threshold([outcome(score, score == 4) for score in (4, 3, 2, 1)]) == 2.5


def test_a_tuned_threshold_trades_answers_for_fewer_errors_and_gives_the_fallback(keeper):
    links, settings = keeper("en.train"), QaSettings(fallback="Ask me about the light.")
    tuned = train_character(links, "en", settings, dev=keeper("en.dev"))
    strict, lenient = (
        evaluate(c, keeper("en.test")) for c in (tuned, train_character(links, "en"))
    )
    assert strict.error_rate < lenient.error_rate
    assert strict.accuracy == lenient.accuracy
    assert tuned.ask(["Set an alarm for seven"])[0].reply == "Ask me about the light."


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
