"""A rule holds for the languages that it lists, and for no others."""

import pytest

from slu_port.lang.numbers import write_like
from slu_port.lang.punctuation import punctuate, split_sentences
from slu_port.lang.words import negates


def test_a_contraction_negates_only_in_english():
    assert [negates("don't", language) for language in ("en", "nl", "und")] == [True, False, False]


@pytest.mark.parametrize(
    ("language", "text", "count"),
    [
        ("en-GB", "Ask Mrs. Brown for room no. 5. No. Go.", 2),
        ("es", "Llame a la Sra. Ruiz. Gracias.", 2),
        ("sv", "Jag säger ej. Tack.", 2),
        ("es", "Una fruta, p. ej. una pera.", 1),
    ],
)
def test_an_abbreviation_holds_a_sentence_together_only_in_its_own_language(language, text, count):
    assert len(split_sentences(text, language)) == count


@pytest.mark.parametrize(
    ("language", "draft", "right"),
    [("tr", "iyi", "İyi."), ("it", "ieri", "Ieri."), ("ka", "კარგი", "კარგი.")],
)
def test_a_sentence_opens_with_its_own_languages_capital(language, draft, right):
    assert punctuate(draft, "Good.", language) == right


def test_a_borrowed_title_ends_no_sentence_in_any_language():
    assert split_sentences("Dr. Yılmaz geldi. Git.", "tr") == ["Dr. Yılmaz geldi. ", "Git."]


def test_only_some_languages_make_words_agree_with_one_o_clock():
    assert [write_like("1:30", "2:30", "2:30", each) for each in ("es", "de")] == [None, "1:30"]
