"""A translator with a shield around it, and the stand-ins that carry literals through one.

A stand-in is an invented word, which translators copy, in the place of what they would spoil.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import regex

from slu_port.core.cache import fingerprint
from slu_port.core.errors import SettingsError
from slu_port.lang.punctuation import ends_a_sentence
from slu_port.lang.tokens import is_unspaced
from slu_port.translators.checks import has_letters
from slu_port.translators.engine import Answers, Brief, Grade, ResponseBrief
from slu_port.translators.marks import Mark, Marked, cut, join, reword, splice
from slu_port.translators.route import Route
from slu_port.translators.shield.literals import Literal, LiteralKind, locate
from slu_port.translators.shield.rules import Shield

_LINE_START = r"[^\S\n]*+(?:(?:[-*+•>]|#{1,6}|\d{1,2}[.)])[^\S\n]++)*+"
_LAYOUT = regex.compile(rf"(?<!\s)\s*\n{_LINE_START}|\A{_LINE_START}(?<=\S\s+)")
# No language has this word, and to Apertium and to neural models alike it is one noun.
STAND_IN = regex.compile(r"(?i)zq(\d{1,4})")
_NOTHING = Marked("", ())


class _Attempt(NamedTuple):
    """What to ask for one line, and how to make its translation of the answers."""

    asked: Sequence[Marked]
    finish: Callable[[list[Marked]], Marked | None]


_Method = Callable[[Marked, Sequence[Literal]], _Attempt]


class Shielded:
    """An opened `Translator`: a route that gives no translation which lacks a literal.

    Each line is tried in up to three ways. It goes as written; then with a stand-in for each
    literal; and last, the words between the literals go on their own.
    """

    def __init__(
        self,
        route: Route,
        shield: Shield,
        responses: ResponseBrief | None = None,
        placeholder: str = "",
    ) -> None:
        """For `responses`, `placeholder` is the pattern of what their platform fills in."""
        terms = {word: word for word in shield.keep_words} | {**shield.glossary}
        self.route = route.with_brief(Brief(terms, {} if responses else shield.intents, responses))
        self.shield, self._placeholder = shield, placeholder
        self._codes = () if responses else shield.names.codes  # a button may well say OK
        self._overruled: tuple[LiteralKind, ...] = ()
        if route.is_table:
            self._overruled = "name", "capital"
        elif responses and route.grade < Grade.RULES:
            self._overruled = ("capital",)
        self.name, self.online, self.keeps_marks = route.name, route.online, route.keeps_marks
        self.is_table = route.is_table
        """Whether a person translated these very texts. That person decides what is a name."""
        self.damaged: set[str] = set()
        """The texts of which an attempt lost a literal, whether or not a later one repaired it."""

    @property
    def version(self) -> str:
        """A key that changes whenever the route's answers or the shield's literals may."""
        return fingerprint(self.route.version, self.shield.version)[:16]

    def with_shield(self, shield: Shield) -> "Shielded":
        """The same route behind another shield, such as one that was learned from a corpus."""
        return Shielded(self.route, shield)

    def translate(self, texts: Sequence[str]) -> list[str | None]:
        """Give one translation for each text, or None where there is no usable one."""
        if isinstance(texts, str):
            raise TypeError("translate takes a list of texts; write translate([text])")
        answers = self._translate([Marked(text, ()) for text in texts])
        return [answer.text if answer else None for answer in answers]

    def translate_marked(self, sentences: Sequence[Marked]) -> Answers:
        """Give one translation for each sentence, with whatever marks came back."""
        if not self.keeps_marks:
            raise SettingsError(
                f"{self.name} cannot carry markers; choose the method auto, projection or segments"
            )
        return self._translate([Marked(text, tuple(marks)) for text, marks in sentences])

    def find_literals(self, text: str) -> Sequence[Literal]:
        """Find what this translator must carry across."""
        found = (part for each in self.shield.find(text) for part in self._split_sign(each))
        return [each for each in found if each.kind not in self._overruled]

    def _split_sign(self, literal: Literal) -> Sequence[Literal]:
        """Part `${amount}` where the platform fills in only `{amount}`: the `$` is then money."""
        start, end, wording, kind = literal
        if not (self._placeholder and wording[1:2] == "{") or re.match(self._placeholder, wording):
            return [literal]
        sign = Literal(start, start + 1, wording[0], "name")
        return [sign, Literal(start + 1, end, wording[1:], kind)]

    def _translate(self, sentences: Sequence[Marked]) -> Answers:
        """Ask for all lines by one method, and by the next for those that lost a literal."""
        whole = self._translate_whole(sentences) if self.route.keeps_layout else {}
        texts = {s: self._split_lines(s) for s in dict.fromkeys(sentences) if s not in whole}
        waiting = list(dict.fromkeys(line for text in texts.values() for line in text.asked))
        done: dict[Marked, Marked] = {}
        damaged: set[Marked] = set()
        for method in self._list_methods():
            attempts = {line: self._attempt(method, line) for line in waiting}
            asked = list(dict.fromkeys(s for attempt in attempts.values() for s in attempt.asked))
            answers = dict(
                zip(asked, self.route.translate_marked(asked) if asked else (), strict=True)
            )
            for line, attempt in attempts.items():
                if (own := _get_all(attempt.asked, answers)) is None:
                    continue
                if (translation := attempt.finish(own)) is None:
                    damaged.add(line)
                else:
                    done[line] = translation
            waiting = [line for line in waiting if line not in done and self.shield.find(line.text)]
        self.damaged.update(s.text for s, text in texts.items() if damaged.intersection(text.asked))
        for sentence, text in texts.items():
            if (lines := _get_all(text.asked, done)) is not None:
                whole[sentence] = text.finish(lines)
        return list(map(whole.get, sentences))

    def _translate_whole(self, sentences: Sequence[Marked]) -> dict[Marked, Marked | None]:
        """Ask for texts as they are, and give those that keep their lines and literals."""
        asked = [s for s in dict.fromkeys(sentences) if self._attempt(_try_as_written, s).asked]
        return {
            sentence: checked
            for sentence, answer in zip(asked, self.route.translate_marked(asked), strict=True)
            if answer and answer.text.count("\n") == sentence.text.count("\n")
            if (checked := self._attempt(_try_as_written, sentence).finish([answer]))
        }

    def _list_methods(self) -> list[_Method]:
        """The ways to try, in order."""
        if self.is_table:
            return [_try_as_written]
        # A term that the translator itself gets right has the right article, as no stand-in does.
        if self.route.needs_stand_ins and not self.shield.glossary:
            return [_try_with_stand_ins, _try_in_pieces]
        return [_try_as_written, _try_with_stand_ins, _try_in_pieces]

    def _attempt(self, method: _Method, line: Marked) -> _Attempt:
        if line.text in self._codes:
            return _Attempt([], lambda _: line)
        literals = self.find_literals(line.text)
        if not literals:
            return _Attempt([line], _take_first)
        if not self.is_table and not (pieces := _try_in_pieces(line, literals)).asked:
            return pieces
        asked, finish = method(line, literals)
        return _Attempt(asked, lambda answers: _keep_if_filled(literals, line, finish(answers)))

    def _split_lines(self, sentence: Marked) -> _Attempt:
        """Ask for each line on its own. Translators lose line breaks, indents and bullets."""
        text = sentence.text
        if self.is_table or ("\n" not in text and text[:1].isalpha()):
            return _Attempt([sentence], _take_first)
        literals = self.shield.find(text)
        inside = {index for start, end, *_ in literals for index in range(start + 1, end)}
        layout = [m.span() for m in _LAYOUT.finditer(text) if m.start() not in inside]
        if not layout:
            return _Attempt([sentence], _take_first)
        return _try_around(sentence, [(*place, cut(sentence, *place)) for place in layout])


def _take_first(answers: list[Marked]) -> Marked:
    return answers[0]


def _get_all(
    asked: Sequence[Marked], answers: Mapping[Marked, Marked | None]
) -> list[Marked] | None:
    """The answer to each sentence, or None if any is missing."""
    found = [answer for sentence in asked if (answer := answers.get(sentence)) is not None]
    return found if len(found) == len(asked) else None


def _keep_if_filled(
    literals: Sequence[Literal], line: Marked, answer: Marked | None
) -> Marked | None:
    """Refuse an answer whose words have left their markup, as in `bold ****`."""
    markup = [each for each in literals if each.kind == "markup"]
    if not (answer and markup[1:] and (places := locate(markup, answer.text))):
        return answer
    gaps = zip(pairwise(markup), pairwise(places), strict=True)
    is_emptied = any(
        has_letters(line.text[a.end : b.start]) and not answer.text[end:start].strip()
        for (a, b), ((_, end), (start, _)) in gaps
    )
    return None if is_emptied else answer


def _try_as_written(line: Marked, literals: Sequence[Literal]) -> _Attempt:
    def finish(answers: list[Marked]) -> Marked | None:
        [answer] = answers
        if (places := locate(literals, answer.text)) is None:
            return None
        # Letter case is all that may differ, and a term may well start a sentence.
        return splice(
            answer,
            [
                (start, end, reword(cut(answer, start, end), literal.wording))
                for (start, end), literal in sorted(zip(places, literals, strict=True))
                if literal.kind != "term"
            ],
        )

    return _Attempt([line], finish)


def _try_with_stand_ins(line: Marked, literals: Sequence[Literal]) -> _Attempt:
    stand_ins = StandIns.of(line, literals)
    return _Attempt([stand_ins.sentence], lambda answers: stand_ins.restore(answers[0]))


def _try_in_pieces(line: Marked, literals: Sequence[Literal]) -> _Attempt:
    return _try_around(
        line, [(run.start, run.end, run.wording) for run in _find_runs(line, literals)]
    )


def _try_around(sentence: Marked, fixed: Sequence[tuple[int, int, Marked]]) -> _Attempt:
    """Ask for each stretch between the `fixed` ones on its own, without its white space."""
    edges = [0, *(edge for start, end, _ in fixed for edge in (start, end)), len(sentence.text)]
    places = []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if has_letters(text := sentence.text[start:end]):
            places.append((end - len(text.lstrip()), start + len(text.rstrip())))

    def finish(answers: list[Marked]) -> Marked:
        translated = [(*place, answer) for place, answer in zip(places, answers, strict=True)]
        return splice(sentence, sorted([*fixed, *translated]))

    return _Attempt([cut(sentence, *place) for place in places], finish)


class _Run(NamedTuple):
    """Literals with only spaces between them, and what they become, with their own marks."""

    start: int
    end: int
    wording: Marked
    is_markup: bool
    has_markup: bool


def _find_runs(sentence: Marked, literals: Sequence[Literal]) -> list[_Run]:
    """The literals, with neighbours joined. Glossary terms stay apart, to be put in order."""
    runs: list[_Run] = []
    for literal, before in zip(literals, [None, *literals], strict=False):
        start, end, wording, kind = literal
        own, markup = reword(cut(sentence, start, end), wording), kind == "markup"
        gap = cut(sentence, before.end, start) if before else _NOTHING
        if before and not gap.text.strip() and "term" not in (kind, before.kind):
            first, _, earlier, is_markup, has_markup = runs.pop()
            own = join([earlier, gap, own])
            runs.append(_Run(first, end, own, is_markup and markup, has_markup or markup))
        else:
            runs.append(_Run(start, end, own, markup, markup))
    return runs


@dataclass(frozen=True)
class StandIns:
    """The `sentence` to send for a `source`. Markup at either end is simply held back."""

    source: Marked
    sentence: Marked
    runs: Sequence[_Run]
    before: Marked
    after: Marked

    @classmethod
    def of(cls, source: Marked, literals: Sequence[Literal]) -> "StandIns":
        text, runs = source.text, _find_runs(source, literals)
        first, last = 0, len(text)
        if runs and runs[0].is_markup and not text[: runs[0].start].strip():
            first = len(text) - len(text[runs.pop(0).end :].lstrip())
        if runs and runs[-1].is_markup and not text[runs[-1].end :].strip():
            last = len(text[: runs.pop().start].rstrip())
        edits = [
            (run.start, run.end, _make_stand_in(source, run, n)) for n, run in enumerate(runs, 1)
        ]
        sentence = splice(source, [(0, first, _NOTHING), *edits, (last, len(text), _NOTHING)])
        return cls(source, sentence, runs, cut(source, 0, first), cut(source, last, len(text)))

    def restore(self, answer: Marked) -> Marked | None:
        """The answer with the literals back in it; None unless each stand-in is there once."""
        matches = list(STAND_IN.finditer(answer.text, concurrent=False))
        numbers = [int(match[1]) - 1 for match in matches]
        if sorted(numbers) != list(range(len(self.runs))):
            return None
        if (markup := [n for n in numbers if self.runs[n].has_markup]) != sorted(markup):
            return None
        # A span that lies within a literal is that and no more, whatever its marks took in.
        inside = {
            mark.number
            for mark in self.source.marks
            if any(run.start <= mark.start and mark.end <= run.end for run in self.runs)
        }
        answer = answer._replace(marks=tuple(m for m in answer.marks if m.number not in inside))
        edits, reached = [], 0
        for match, number in zip(matches, numbers, strict=True):
            run, (start, end) = self.runs[number], match.span()
            left, right = _find_padding(self.source.text, run)
            start -= bool(left) and start > reached and answer.text[start - 1] == " "
            reached = end + (bool(right) and answer.text[end : end + 1] == " ")
            edits.append((start, reached, run.wording))
        return join([self.before, splice(answer, edits), self.after])


def _make_stand_in(source: Marked, run: _Run, number: int) -> Marked:
    # A capital tells the translator that the text is no transcript, and where a sentence starts.
    opens = not source.text[: run.start].strip() and ends_a_sentence(source.text)
    word = f"{'Z' if opens or run.wording.text[0].isupper() else 'z'}q{number}"
    left, right = _find_padding(source.text, run)
    whole = [m.number for m in source.marks if m.start <= run.start and run.end <= m.end]
    marks = tuple(Mark(len(left), len(left + word), number) for number in whole)
    return Marked(left + word + right, marks)


def _find_padding(text: str, run: _Run) -> tuple[str, str]:
    """The spaces that keep a stand-in from running into the word beside it."""

    def space(neighbour: str) -> str:
        touches = neighbour.strip() and (run.has_markup or neighbour.isalnum())
        return " " if touches and not is_unspaced(neighbour) else ""

    return space(text[run.start - 1 : run.start] if run.start else ""), space(text[run.end :][:1])
