"""Translators small enough to read: a word list, and an order of words."""

from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.rows import group_rows
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.lang.tokens import tokenize
from slu_port.ngram.settings import LmSettings
from slu_port.speech.language_model import _list_translations
from slu_port.transfer.corpus import transfer_corpus
from slu_port.transfer.outcomes import count_outcomes, find_best_row, find_first_fault
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.marks import Mark, Marked, from_text
from slu_port.translators.registry import open_translator

WORDS = {
    "fly": "vuela",
    "to": "a",
    "a": "un",
    "in": "en",
    "two": "dos",
    "nights": "noches",
    "red": "rojo",
    "car": "coche",
    "play": "pon",
    "yesterday": "ayer",
    "bank": "banco",
    "bench": "banco",
    "card": "tarjeta",
    "pay": "paga",
    "by": "por",
    "hello": "hola",
}


class WordByWord:
    """Unknown words stay. `fixed` holds whole replies that override the word list."""

    online = False

    def __init__(self, fixed=None, *, name="words", backwards=False):
        self.fixed, self.name, self.backwards, self.asked = fixed or {}, name, backwards, []

    def translate(self, texts):
        self.asked += texts
        return [self.fixed.get(text, self._marked(Marked(text, ())).text) for text in texts]

    def _marked(self, sentence):
        tokens = tokenize(sentence.text)[:: -1 if self.backwards else 1]
        text, marks = "", []
        for token in tokens:
            word = WORDS.get(token.word, sentence.text[token.start : token.end])
            start = len(text) + bool(text)
            text = f"{text} {word}".strip()
            marks += [
                Mark(start, len(text), mark.number)
                for mark in sentence.marks
                if mark.start <= token.start < mark.end
            ]
        return Marked(text, tuple(marks))


class Marking(WordByWord):
    """`replies` holds marked sentences in markup, with each span's number as its label."""

    def __init__(self, replies=None, fixed=None, **options):
        super().__init__(fixed, **options)
        self.replies = replies or {}

    def translate_marked(self, sentences):
        return [self._reply(sentence) for sentence in sentences]

    def _reply(self, sentence):
        if not sentence.marks and sentence.text not in self.replies:
            return from_text(self.translate([sentence.text])[0])
        if sentence.text not in self.replies:
            return self._marked(sentence)
        if (reply := self.replies[sentence.text]) is None:
            return None
        row = parse_markup(reply)
        return Marked(row.text, tuple(Mark(s.start, s.end, int(s.label)) for s in row.spans))


def corpus_of(*lines, intent=None, **fields):
    rows = [replace(parse_markup(line), id=f"u{n}", intent=intent) for n, line in enumerate(lines)]
    return Corpus(tuple(rows), **fields)


class Ported(NamedTuple):
    """One translator's rows for each source row, and its rows for the listed values."""

    outcomes: list
    values: tuple = ()

    @classmethod
    def of(cls, table, name):
        own = [row for row in table if row.translator == name]
        outcomes = [each.rows for each in group_rows(r for r in own if r.kind != "synonym")]
        return cls(outcomes, tuple(row for row in own if row.kind == "synonym"))

    @property
    def rows(self):
        return tuple(r.utterance for own in self.outcomes for r in own if r.kind == "utterance")

    @property
    def best(self):
        return tuple(row.utterance for row in map(find_best_row, self.outcomes) if row)

    @property
    def sentences(self):
        """The whole sentences, as the paper's language model would list them."""
        rows = [row for outcome in self.outcomes for row in outcome]
        [texts] = _list_translations(rows, [rows[0].translator], LmSettings.paper()).values()
        return tuple(texts)

    @property
    def counts(self):
        return count_outcomes(self.outcomes)


def port(corpus, translator, **settings):
    chosen = TransferSettings(embeddings=False, **settings)
    table = transfer_corpus(corpus, [open_translator(translator, "en", "es")], "en", "es", chosen)
    return Ported.of(table, translator.name)


def shown(rows):
    return [to_markup(row) for row in rows]


def drop_reasons(ported):
    return [find_first_fault(outcome) for outcome in ported.outcomes if not find_best_row(outcome)]
