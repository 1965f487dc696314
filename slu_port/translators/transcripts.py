"""Translators are built for written text. Transcripts have no capitals and no punctuation."""

import regex

from slu_port.translators.marks import Piece, from_pieces, to_pieces
from slu_port.translators.protocol import Marked

# Between letters or digits these are part of a word, as in 7:30 or example.com.
_PUNCTUATION = regex.compile(r"[.,;:?!…]+(?![\p{L}\p{N}])|[¿¡。、！？।]")
_FINAL_STOP = regex.compile(r"[.。।]+$")
_ENDS_A_SENTENCE = regex.compile(r"\p{Sentence_Terminal}\p{P}*\s*$")


def ends_a_sentence(text: str) -> bool:
    """Whether the text ends with a full stop or the like, as written text does."""
    return _ENDS_A_SENTENCE.search(text, concurrent=False) is not None


def as_sentence(text: str) -> str:
    """The text with a capital and a full stop, if it lacks them."""
    text = text.strip()
    return text[:1].upper() + text[1:] + ("" if ends_a_sentence(text) else ".")


def in_style_of(source: str, translation: Marked) -> Marked:
    """The translation without the capitals and punctuation that its source does without."""
    if not _PUNCTUATION.search(source, concurrent=False):
        translation = _without(_PUNCTUATION, translation)
    elif not ends_a_sentence(source):
        translation = _without(_FINAL_STOP, translation)
    text = translation.text
    if source.islower():
        text = text.lower()
    elif source[:1].islower() and text.partition(" ")[0] not in source:
        text = text[:1].lower() + text[1:]
    # Lowering a Turkish İ lengthens the text, which would shift the marks.
    return Marked(text, translation.marks) if len(text) == len(translation.text) else translation


def _without(pattern: regex.Pattern[str], sentence: Marked) -> Marked:
    matches = pattern.finditer(sentence.text, concurrent=False)
    doomed = {i for match in matches for i in range(*match.span())}
    if not doomed:
        return sentence
    characters = ((c, piece.numbers) for piece in to_pieces(sentence) for c in piece.text)
    return from_pieces(Piece(*kept) for i, kept in enumerate(characters) if i not in doomed)
