from pathlib import Path

import numpy as np
import pytest

from slu_port import load_model
from slu_port.core.utterance import Span, Utterance
from slu_port.lang.tokens import Spelling
from slu_port.models.form_answers import flag_off_topic, is_form_answer
from slu_port.models.topic import Topic
from tests.models.toy import ROWS, trained

SPANISH = Spelling.of("es")
ANSWERS = ["28013", "es el 28013", "unos 250 €", "AB-12345", "es ana.gil@example.com", "Sevilla"]


def is_answer(text, language="es", resembles=None):
    row, spelling = Utterance(text=text), Spelling.of(language)
    return is_form_answer(row, spelling, Topic((1.0,), 1.0), resembles_answers=resembles)


@pytest.mark.parametrize(
    "text",
    [*ANSWERS, "+34 915 550 123", "el 3 de mayo de 2027", "el lunes", "veinte", "me llamo Ana Gil"],
)
def test_a_value_with_a_word_or_two_is_an_answer(text):
    assert is_answer(text)


@pytest.mark.parametrize(
    "text",
    ["", "€", "asdfgh", "Pon música", "cuenta un chiste", "¿Quién escribió Hamlet?", "1 " * 99],
)
def test_other_short_texts_and_endless_ones_are_not(text):
    assert not is_answer(text)


def test_likeness_to_known_answers_allows_two_more_words():
    for text in ("ana gil", "mi código postal es 28013"):
        assert (is_answer(text), is_answer(text, resembles=True)) == (False, True)
    assert not is_answer("pon algo alegre", resembles=True)


@pytest.mark.parametrize(
    "text", ["Who wrote Hamlet", "Erzähl einen Witz", "Play Bohemian Rhapsody"]
)
def test_capitals_make_no_answer_of_what_the_encoder_finds_unlike_one(text):
    assert (is_answer(text, resembles=False), is_answer(text, resembles=True)) == (False, True)
    assert is_answer("Sevilla", resembles=False)


def test_a_number_does_not_swallow_a_sentence_that_has_no_spaces():
    assert is_answer("250円です", "ja")
    assert not is_answer("明日7時に起こしてください", "ja")


def test_known_values_count_in_a_longer_texts_favour_and_guessed_spans_do_not():
    text = "dime qué marca el higrómetro del invernadero"
    rows = [Utterance(text=text, spans=(Span(18, 44, "name", value),)) for value in ("h1", None)]
    assert flag_off_topic(Topic((1.0,), 1.0), rows, np.full((2, 1), 0.6), SPANISH) == [False, True]


def test_new_and_released_models_take_answers_that_they_never_saw():
    released = load_model(Path(__file__).parents[1] / "stored" / "0.3.0" / "crf")
    for model in (trained(ROWS), released):
        assert not any(row.off_topic for row in model.parse(ANSWERS))
