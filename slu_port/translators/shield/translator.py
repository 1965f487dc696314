"""A translator with a shield around it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from slu_port.core.cache import fingerprint
from slu_port.translators.checks import has_letters, is_usable
from slu_port.translators.engine import Answers, Brief
from slu_port.translators.marks import cut, spliced
from slu_port.translators.protocol import Marked, MarkingTranslator, Translator
from slu_port.translators.route import Route
from slu_port.translators.shield.literals import Literal
from slu_port.translators.shield.rules import Shield, locate
from slu_port.translators.shield.stand_ins import StandIns, runs_of, worded

_LINE_START = r"[^\S\n]*+(?:(?:[-*+•>]|#{1,6}|\d{1,2}[.)])[^\S\n]++)*+"
_LAYOUT = regex.compile(rf"(?<!\s)\s*\n{_LINE_START}|\A{_LINE_START}(?<=\S\s+)")


class _Attempt(NamedTuple):
    """What to ask for one line, and how to make its translation of the answers."""

    asked: Sequence[Marked]
    finish: Callable[[list[Marked]], Marked | None]


Method = Callable[[Marked, Sequence[Literal]], _Attempt]


@dataclass(frozen=True)
class Shielded:
    """Gives no translation that lacks a literal. Each line is tried in up to three ways.

    It goes as written; then with a stand-in for each literal; and last, the words between the
    literals go on their own.
    """

    inner: Translator
    shield: Shield
    damaged: set[str] = field(default_factory=set, compare=False, repr=False)
    """The texts of which an attempt lost a literal, whether or not a later one repaired that."""

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def version(self) -> str:
        return fingerprint(self.inner.version, self.shield.version)[:16]

    @property
    def online(self) -> bool:
        return self.inner.online

    @property
    def is_table(self) -> bool:
        """Whether a person translated these very texts. That person decides what is a name."""
        return isinstance(self.inner, Route) and self.inner.is_table

    def translate(self, texts: Sequence[str]) -> list[str | None]:
        """One translation for each text, or None where there is no usable one."""
        if isinstance(texts, str):
            raise TypeError("translate takes a list of texts; write translate([text])")
        answers = self._translate([Marked(text, ()) for text in texts], self._ask_plain)
        return [answer.text if answer else None for answer in answers]

    def entries(self, text: str) -> list[str]:
        """All that a table holds for a text, in order, with "" for one that is unusable."""
        if not (isinstance(self.inner, Route) and len(self.inner.hops) == 1):
            return []
        table = self.inner.hops[0].engine
        return [it if is_usable(text, it, table.name_words) else "" for it in table.entries(text)]

    def literals(self, text: str) -> Sequence[Literal]:
        """What this translator must carry across."""
        found = self.shield.find(text)
        return [each for each in found if each.kind != "name"] if found and self.is_table else found

    def _ask_plain(self, sentences: Sequence[Marked]) -> Sequence[Marked | None]:
        answers = self.inner.translate([sentence.text for sentence in sentences])
        return [None if text is None else Marked(text, ()) for text in answers]

    def _translate(
        self, sentences: Sequence[Marked], ask: Callable[[list[Marked]], Sequence[Marked | None]]
    ) -> Answers:
        texts = {s: self._lines(s) for s in dict.fromkeys(sentences)}
        waiting = list(dict.fromkeys(line for text in texts.values() for line in text.asked))
        done: dict[Marked, Marked] = {}
        damaged: set[Marked] = set()
        for method in self._methods():
            attempts = {line: self._attempt(method, line) for line in waiting}
            asked = list(dict.fromkeys(s for attempt in attempts.values() for s in attempt.asked))
            answers = dict(zip(asked, ask(asked) if asked else (), strict=True))
            for line, attempt in attempts.items():
                if (own := _all_of(attempt.asked, answers)) is None:
                    continue
                if (translation := attempt.finish(own)) is None:
                    damaged.add(line)
                else:
                    done[line] = translation
            waiting = [line for line in waiting if line not in done and self.shield.find(line.text)]
        self.damaged.update(s.text for s, text in texts.items() if damaged.intersection(text.asked))
        results = ((texts[s].finish, _all_of(texts[s].asked, done)) for s in sentences)
        return [None if lines is None else finish(lines) for finish, lines in results]

    def _methods(self) -> list[Method]:
        if self.is_table:
            return [_as_written]
        # A term that the translator itself gets right has the right article, as no stand-in does.
        if (
            isinstance(self.inner, Route)
            and self.inner.needs_stand_ins
            and not self.shield.glossary
        ):
            return [_with_stand_ins, _in_pieces]
        return [_as_written, _with_stand_ins, _in_pieces]

    def _attempt(self, method: Method, line: Marked) -> _Attempt:
        literals = self.literals(line.text)
        if not literals:
            return _Attempt([line], _first)
        if not self.is_table and not (pieces := _in_pieces(line, literals)).asked:
            return pieces
        return method(line, literals)

    def _lines(self, sentence: Marked) -> _Attempt:
        """Line breaks, indents and bullets are never sent, since translators lose them."""
        text = sentence.text
        if self.is_table or ("\n" not in text and text[:1].isalpha()):
            return _Attempt([sentence], _first)
        literals = self.shield.find(text)
        inside = {index for start, end, *_ in literals for index in range(start + 1, end)}
        layout = [m.span() for m in _LAYOUT.finditer(text) if m.start() not in inside]
        if not layout:
            return _Attempt([sentence], _first)
        return _around(sentence, [(*place, cut(sentence, *place)) for place in layout])


class MarkingShielded(Shielded):
    """A shield around a translator that carries marks."""

    def translate_marked(self, sentences: Sequence[Marked]) -> Answers:
        """One translation for each sentence, with whatever marks came back."""
        assert isinstance(self.inner, MarkingTranslator)
        given = [Marked(text, tuple(marks)) for text, marks in sentences]
        return self._translate(given, self.inner.translate_marked)


def add_shield(translator: Translator, shield: Shield) -> Shielded:
    """The translator behind this shield, in place of any that it had."""
    inner = remove_shield(translator)
    if isinstance(inner, Route):
        kept = {word: word for word in shield.keep_words}
        inner = inner.briefed(Brief({**kept, **shield.glossary}, shield.intents))
    return (MarkingShielded if isinstance(inner, MarkingTranslator) else Shielded)(inner, shield)


def remove_shield(translator: Translator) -> Translator:
    """For text that only a model reads, where a shout taken for an acronym would be a loss."""
    return translator.inner if isinstance(translator, Shielded) else translator


def _first(answers: list[Marked]) -> Marked:
    return answers[0]


def _all_of(
    asked: Sequence[Marked], answers: Mapping[Marked, Marked | None]
) -> list[Marked] | None:
    found = [answer for sentence in asked if (answer := answers.get(sentence)) is not None]
    return found if len(found) == len(asked) else None


def _as_written(line: Marked, literals: Sequence[Literal]) -> _Attempt:
    def finish(answers: list[Marked]) -> Marked | None:
        [answer] = answers
        if (places := locate(literals, answer.text)) is None:
            return None
        # Letter case is all that may differ, and a term may well start a sentence.
        return spliced(
            answer,
            [
                (start, end, worded(cut(answer, start, end), literal.wording))
                for (start, end), literal in sorted(zip(places, literals, strict=True))
                if literal.kind != "term"
            ],
        )

    return _Attempt([line], finish)


def _with_stand_ins(line: Marked, literals: Sequence[Literal]) -> _Attempt:
    stand_ins = StandIns.of(line, literals)
    return _Attempt([stand_ins.sentence], lambda answers: stand_ins.restored(answers[0]))


def _in_pieces(line: Marked, literals: Sequence[Literal]) -> _Attempt:
    return _around(line, [(run.start, run.end, run.wording) for run in runs_of(line, literals)])


def _around(sentence: Marked, fixed: Sequence[tuple[int, int, Marked]]) -> _Attempt:
    """Each stretch between the fixed ones is asked for on its own, without its white space."""
    edges = [0, *(edge for start, end, _ in fixed for edge in (start, end)), len(sentence.text)]
    places = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if has_letters(text := sentence.text[start:end]):
            places.append((end - len(text.lstrip()), start + len(text.rstrip())))

    def finish(answers: list[Marked]) -> Marked:
        translated = [(*place, answer) for place, answer in zip(places, answers, strict=True)]
        return spliced(sentence, sorted([*fixed, *translated]))

    return _Attempt([cut(sentence, *place) for place in places], finish)
