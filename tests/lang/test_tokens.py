import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.bio import to_spans, to_tags
from slu_port.core.utterance import Span
from slu_port.lang.tokens import Spelling, fold, normalise, spoken_words, tokenize


def words(text):
    return [token.word for token in tokenize(text)]


def test_vowel_signs_stay_in_their_word():
    assert words("சென்னைக்கு டிக்கெட்") == ["சென்னைக்கு", "டிக்கெட்"]


def test_unspaced_scripts_have_a_token_for_each_character():
    assert words("订后天wifi") == ["订", "后", "天", "wifi"]


def test_composed_and_decomposed_text_have_the_same_words():
    text = "Habitación en Málaga, がっこう"
    assert words(unicodedata.normalize("NFD", text)) == words(text)


def test_spoken_words_drop_punctuation_and_keep_contractions():
    assert spoken_words("What’s on, at 7?") == ["what's", "on", "at", "7"]


@given(st.text())
def test_tokens_are_in_order_and_point_into_the_text_as_given(text):
    position = 0
    for token in tokenize(text):
        assert position <= token.start < token.end
        assert normalise(text[token.start : token.end]) == token.word
        position = token.end


def test_a_stray_inside_tag_starts_a_concept():
    tokens = tokenize("to new york")
    assert to_spans(tokens, ["O", "I-city", "I-city"]) == (Span(3, 11, "city"),)


def test_neighbouring_concepts_of_one_label_stay_apart():
    tokens, spans = tokenize("no no"), (Span(0, 2, "B-x"), Span(3, 5, "B-x"))
    assert to_spans(tokens, to_tags(tokens, spans)) == spans


def test_a_span_that_ends_inside_a_word_still_tags_it():
    assert to_tags(tokenize("சென்னைக்கு போ"), [Span(0, 6, "city")]) == ["B-city", "O"]


@pytest.mark.parametrize(
    ("language", "typed", "lower"),
    [
        ("tr", "Işıkları KAPIYI İzmir", "ışıkları kapıyı izmir"),
        ("az-Latn", "I\u0307LHAM QAZI", "ilham qazı"),
        ("en", "Iris İzmir", "iris izmir"),
        ("el", "ΟΔΌΣ", "οδός"),
        ("de", "STRAẞE", "straße"),
    ],
)
def test_lower_case_follows_the_language(language, typed, lower):
    assert Spelling.of(language).normalise(typed) == lower


@pytest.mark.parametrize(
    "alike",
    [
        "Diyarbakır DİYARBAKIR diyarbakir",
        "أسوان اسوان إسوان",
        "القاهرة القَاهِرَة القـاهره",
        "کیش كيش",
        "שָׁלוֹם שלום",
        "Αθήνας ΑΘΗΝΑΣ αθηνας",
        "Straße STRASSE",
        "Łódź lodz",
        "Орёл орел",
        "ＡＢ１ ab1 AB١",
        "ｶﾞｽ ガス",
        "ज़रा जरा",
        "l’eau l'eau l´eau",
        "Vìlnius vi\u0307\u0300lnius",
    ],
)
def test_folding_ignores_what_typists_vary(alike):
    assert len(set(map(fold, alike.split()))) == 1


@pytest.mark.parametrize("pair", ["мой мои", "ガス カス", "कम काम", "ไม่ ไม้", "பல் பல"])
def test_folding_keeps_marks_that_make_another_word(pair):
    assert len(set(map(fold, pair.split()))) == 2


@pytest.mark.parametrize(
    "clusters", ["ไป ลำ ปา ง ให้ หน่อ ย", "วัน จัน ทร์", "ໄປ ວຽງ ຈັນ", "ទៅ ភ្នំ ពេ ញ", "ရန် ကုန် မန္တ လေး"]
)
def test_no_token_ends_inside_a_cluster(clusters):
    assert words(clusters.replace(" ", "")) == clusters.split()


def test_the_first_edition_keeps_its_rules():
    first = Spelling()
    assert [token.word for token in first.tokenize("İz ลำ")] == ["i\u0307z", "ล", "ำ"]
    assert first.fold("Ísparta أس ß") == "isparta أس ß"
