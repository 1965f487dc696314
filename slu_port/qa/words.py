"""The words that the paper's rankers count: three tokenizers, and optional stemming."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import regex

from slu_port.core.errors import SettingsError
from slu_port.core.languages import base_language
from slu_port.core.tokens import normalise, spoken_words
from slu_port.qa.settings import Tokenizer

# A single quotation mark between letters is an apostrophe, and stays.
_STOPS_AND_QUOTES = regex.compile(r"""[.!?¡¿"“”„«»‘]|(?<!\w)'|'(?!\w)""")

Splitter = Callable[[str], Sequence[str]]


def can_stem(language: str) -> bool:
    """Whether Snowball has a stemmer for a language."""
    import Stemmer

    try:
        Stemmer.Stemmer(base_language(language))
    except KeyError:
        return False
    return True


def word_splitter(tokenizer: Tokenizer, language: str, *, stem: bool) -> Splitter:
    """A function from a text to its normalised words, safe to call from several threads."""
    import Stemmer

    split = _SPLITTERS[tokenizer]
    if not stem:
        return split
    if not can_stem(language):
        raise SettingsError(f"Snowball has no stemmer for {language}; leave out --stem")
    algorithm = base_language(language)
    # A stemmer has state, so threads must not share one; making one takes a microsecond.
    return lambda text: Stemmer.Stemmer(algorithm, 0).stemWords(split(text))


def _simple_words(text: str) -> list[str]:
    return _STOPS_AND_QUOTES.sub("", normalise(text)).split()


def _nltk_words(text: str) -> list[str]:
    from nltk.tokenize import word_tokenize

    sentences = _sentence_splitter()(normalise(text))
    return [word for sentence in sentences for word in word_tokenize(sentence, preserve_line=True)]


@cache
def _sentence_splitter() -> Splitter:
    # Untrained, because NLTK's list of abbreviations is a separate download.
    from nltk.tokenize import PunktSentenceTokenizer

    return PunktSentenceTokenizer().tokenize


_SPLITTERS: Mapping[Tokenizer, Splitter] = {
    Tokenizer.STANDARD: spoken_words,
    Tokenizer.SIMPLE: _simple_words,
    Tokenizer.NLTK: _nltk_words,
}
