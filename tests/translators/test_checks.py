import pytest

from slu_port.lang.punctuation import as_sentence
from slu_port.translators.checks import is_usable, match_style
from slu_port.translators.engine import translate_in_parts
from slu_port.translators.marks import Mark, Marked


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("no", "no"),
        ("rio de janeiro", "rio de janeiro"),
        ("The Lord Of The Rings 2", "The Lord Of The Rings 2"),
        ("euros", "€"),
        ("dial one one one one", "marca uno uno uno uno"),
        ("dial 0000 now", "marca cero cero cero cero ahora"),
        ("明天", "mañana por la mañana"),
        ("ok", "சரி அப்படியே ஆகட்டும்"),
        ("東京タワー", "東京タワー"),
    ],
)
def test_what_rightly_stays_the_same_or_repeats_is_kept(source, translation):
    assert is_usable(source, translation, name_words=3)


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("two nights", ""),
        ("two nights", "..."),
        ("uh", "eh eh eh eh eh"),
        ("for two", "für zwei und zwei und zwei und zwei und zwei"),
        ("uh", "a" * 200),
        ("turn off the lights", "Turn off the lights."),
        ("明日の朝七時に起こしてください", "明日の朝七時に起こしてください"),
    ],
)
def test_empty_looping_overlong_and_untranslated_output_is_rejected(source, translation):
    assert not is_usable(source, translation, name_words=3)


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("what time is it", "¿Qué hora es?", "qué hora es"),
        ("yes at 7:30 on bbc.com", "Sí, a las 7:30 en bbc.com.", "sí a las 7:30 en bbc.com"),
        ("What time is it?", "¿Qué hora es?", "¿Qué hora es?"),
        ("Yes, in Oslo", "Sí, en Oslo.", "Sí, en Oslo"),
        ("meeting with John", "Reunión con John", "reunión con John"),
        ("with John", "John mit", "John mit"),
        ("wake me", "起こして。", "起こして"),
    ],
)
def test_capitals_and_punctuation_follow_the_source(source, translation, expected):
    assert match_style(source, Marked(translation, ())).text == expected


def test_marks_stay_on_their_words_when_punctuation_goes():
    styled = match_style("yes in oslo", Marked("¿Sí, en Oslo?", (Mark(8, 13, 0),)))
    assert styled == Marked("sí en oslo", (Mark(6, 10, 0),))


def test_only_a_text_that_lacks_them_gains_a_capital_and_a_stop():
    assert [as_sentence(text, "en") for text in ("wake me", "Why?")] == ["Wake me.", "Why?"]
    assert as_sentence("iyi günler", "tr-TR") == "İyi günler."


def test_a_long_text_goes_in_parts_that_fit_and_fails_as_a_whole():
    asked = []

    def translate(parts):
        asked.extend(parts)
        return [None if "bad" in part else part.upper() for part in parts]

    texts = ["One two. Three four. Go.", "é" * 9, "Good words. Then bad."]
    answers = translate_in_parts([Marked(text, ()) for text in texts], "en", 16, translate)
    assert answers == [Marked("ONE TWO. THREE FOUR. GO.", ()), None, None]
    assert asked[:2] == ["One two.", "Three four. Go."]
