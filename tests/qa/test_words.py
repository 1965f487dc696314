import pytest

from slu_port.core.errors import SettingsError
from slu_port.lang.tokens import Spelling
from slu_port.qa.divergence import make_word_splitter
from slu_port.qa.settings import Tokenizer


@pytest.mark.parametrize(
    ("tokenizer", "words"),
    [
        (Tokenizer.STANDARD, "well don't go is it far"),
        (Tokenizer.SIMPLE, "well, don't go is it far"),
        (Tokenizer.NLTK, "well , do n't go . is it `` far '' ?"),
    ],
)
def test_each_tokenizer_cuts_as_described(tokenizer, words):
    split = make_word_splitter(tokenizer, "en", Spelling.of("en"), stem=False)
    assert split('Well, don’t go. Is it "far"?') == words.split()


@pytest.mark.parametrize("tokenizer", Tokenizer)
def test_tamil_words_stay_whole(tokenizer):
    assert (
        len(make_word_splitter(tokenizer, "ta", Spelling.of("ta"), stem=False)("சென்னைக்கு டிக்கெட்"))
        == 2
    )


@pytest.mark.parametrize(("language", "forms"), [("en-GB", "hoping hopes"), ("ta", "படி படிகள்")])
def test_stemming_joins_the_forms_of_a_word(language, forms):
    assert (
        len(
            set(
                make_word_splitter(Tokenizer.SIMPLE, language, Spelling.of(language), stem=True)(
                    forms
                )
            )
        )
        == 1
    )


def test_a_language_without_a_stemmer_is_refused():
    with pytest.raises(SettingsError, match="no stemmer for ja"):
        make_word_splitter(Tokenizer.SIMPLE, "ja", Spelling.of("ja"), stem=True)
