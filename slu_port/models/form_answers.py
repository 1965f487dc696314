"""Keeping values from making a text look off topic.

An answer to a form, such as `es el 28013` or `Sevilla`, has no subject of its own, so it resembles
no training row. Characters have no forms, and do without this.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import regex

from slu_port.core.arrays import Floats
from slu_port.core.bio import Token
from slu_port.core.utterance import Span, Utterance, overlap
from slu_port.lang.numbers import read_number
from slu_port.lang.tokens import UNSPACED, Spelling, is_unspaced
from slu_port.models.topic import Topic

_UNSPACED_TOKENS_A_WORD = 2
_MOST_WORDS = 30
"""A longer text is no answer, whatever values it has."""
_UNBROKEN = regex.compile(rf"[^\s{UNSPACED}]+")
_CODED = regex.compile(r"[\d@]")
_QUESTION_MARK = regex.compile("[?¿？؟]")


def flag_off_topic(
    topic: Topic | None, rows: Sequence[Utterance], signals: Floats, spelling: Spelling
) -> list[bool]:
    """Tell whether each parsed row is off topic. Spans that have a value count in its favour."""
    if topic is None or not rows:
        return [False] * len(rows)
    flags = topic.flag(signals, np.array([_measure_valued_share(row) for row in rows]))
    # N-grams have no signal of likeness to answers, and neither do old folders.
    alike = (signals[:, 3] > 0).tolist() if signals.shape[1] > 3 else [None] * len(rows)
    return [
        flag and not is_form_answer(row, spelling, topic, resembles_answers=resembles)
        for row, flag, resembles in zip(rows, flags, alike, strict=True)
    ]


def is_form_answer(
    row: Utterance, spelling: Spelling, topic: Topic, *, resembles_answers: bool | None
) -> bool:
    """Whether a text has a sign of being an answer, and few words besides its values.

    One sign is a value, and the other is that the encoder finds it like known answers. Each sign
    allows a few other words, but a question may have none.
    """
    words = [token for token in spelling.tokenize(row.text) if token.word[0].isalnum()]
    if not 0 < len(words) <= _MOST_WORDS:
        return False
    # `Who wrote Hamlet` has a name too, so amid other words the encoder has the last say.
    names = _list_names(words, row.text) if resembles_answers is not False or not words[1:] else []
    others = [token for token in _drop_values(words, row, spelling) if token not in names]
    signs = (len(others) < len(words)) + bool(resembles_answers)
    # A word that is repeated, as `de` is in a date, says nothing more.
    distinct = {token.word for token in others}
    count = sum(1 / _UNSPACED_TOKENS_A_WORD if is_unspaced(word) else 1 for word in distinct)
    return count <= (0 if _QUESTION_MARK.search(row.text) else signs * topic.words_beside_answer)


def _list_names(words: Sequence[Token], text: str) -> list[Token]:
    names = [token for token in words if text[token.start : token.end].istitle()]
    # Any sentence may start with a capital, so that one counts only if the next word has one too.
    is_sentence = len(words) > 1 and words[1] not in names
    return [token for token in names if not (is_sentence and token == words[0])]


def _drop_values(words: Sequence[Token], row: Utterance, spelling: Spelling) -> list[Token]:
    """Drop known values, numbers, codes, addresses, days and months."""
    coded = (run for run in _UNBROKEN.finditer(row.text) if _CODED.search(run[0]))
    values = [*_list_valued(row), *(Span(*run.span(), "") for run in coded)]
    return [
        token
        for token in words
        if not any(overlap(token, span) for span in values)
        and token.word not in _list_calendar_words(spelling)
        and read_number(token.word, spelling.language) in (None, "1")  # which may be an article
    ]


@cache
def _list_calendar_words(spelling: Spelling) -> set[str]:
    from babel import localedata
    from babel.dates import get_day_names, get_month_names

    if not localedata.exists(code := spelling.language):
        return set()
    names = [*get_day_names(locale=code).values(), *get_month_names(locale=code).values()]
    return {token.word for name in names for token in spelling.tokenize(name)}


def _measure_valued_share(row: Utterance) -> float:
    return sum(span.end - span.start for span in _list_valued(row)) / max(1, len(row.text))


def _list_valued(row: Utterance) -> list[Span]:
    return [span for span in row.spans if span.value is not None]
