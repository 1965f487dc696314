"""Invented words, which translators copy, in the place of what they would spoil."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from slu_port.lang.tokens import is_unspaced
from slu_port.translators.marks import cut, joined, spliced
from slu_port.translators.protocol import Mark, Marked
from slu_port.translators.shield.literals import Literal
from slu_port.translators.transcripts import ends_a_sentence

# No language has this word, and to Apertium and to neural models alike it is one noun.
STAND_IN = regex.compile(r"(?i)zq(\d{1,4})")
_NOTHING = Marked("", ())


class Run(NamedTuple):
    """Literals with only spaces between them, and what they become, with their own marks."""

    start: int
    end: int
    wording: Marked
    is_markup: bool
    has_markup: bool


def runs_of(sentence: Marked, literals: Sequence[Literal]) -> list[Run]:
    """The literals, with neighbours joined. Glossary terms stay apart, to be put in order."""
    runs: list[Run] = []
    for literal, before in zip(literals, [None, *literals], strict=False):
        start, end, wording, kind = literal
        own, markup = worded(cut(sentence, start, end), wording), kind == "markup"
        gap = cut(sentence, before.end, start) if before else _NOTHING
        if before and not gap.text.strip() and "term" not in (kind, before.kind):
            first, _, earlier, is_markup, has_markup = runs.pop()
            own = joined([earlier, gap, own])
            runs.append(Run(first, end, own, is_markup and markup, has_markup or markup))
        else:
            runs.append(Run(start, end, own, markup, markup))
    return runs


def worded(stretch: Marked, wording: str) -> Marked:
    """A stretch in other words. If their length differs, they take the marks of all of it."""
    if len(wording) == len(stretch.text):
        return Marked(wording, stretch.marks)
    return Marked(wording, tuple(Mark(0, len(wording), mark.number) for mark in stretch.marks))


@dataclass(frozen=True)
class StandIns:
    """The `sentence` to send for a `source`. Markup at either end is simply held back."""

    source: Marked
    sentence: Marked
    runs: Sequence[Run]
    before: Marked
    after: Marked

    @classmethod
    def of(cls, source: Marked, literals: Sequence[Literal]) -> "StandIns":
        text, runs = source.text, runs_of(source, literals)
        first, last = 0, len(text)
        if runs and runs[0].is_markup and not text[: runs[0].start].strip():
            first = len(text) - len(text[runs.pop(0).end :].lstrip())
        if runs and runs[-1].is_markup and not text[runs[-1].end :].strip():
            last = len(text[: runs.pop().start].rstrip())
        edits = [(run.start, run.end, _stand_in(source, run, n)) for n, run in enumerate(runs, 1)]
        sentence = spliced(source, [(0, first, _NOTHING), *edits, (last, len(text), _NOTHING)])
        return cls(source, sentence, runs, cut(source, 0, first), cut(source, last, len(text)))

    def restored(self, answer: Marked) -> Marked | None:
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
            left, right = _padding(self.source.text, run)
            start -= bool(left) and start > reached and answer.text[start - 1] == " "
            reached = end + (bool(right) and answer.text[end : end + 1] == " ")
            edits.append((start, reached, run.wording))
        return joined([self.before, spliced(answer, edits), self.after])


def _stand_in(source: Marked, run: Run, number: int) -> Marked:
    # A capital tells the translator that the text is no transcript, and where a sentence starts.
    opens = not source.text[: run.start].strip() and ends_a_sentence(source.text)
    word = f"{'Z' if opens or run.wording.text[0].isupper() else 'z'}q{number}"
    left, right = _padding(source.text, run)
    whole = [m.number for m in source.marks if m.start <= run.start and run.end <= m.end]
    marks = tuple(Mark(len(left), len(left + word), number) for number in whole)
    return Marked(left + word + right, marks)


def _padding(text: str, run: Run) -> tuple[str, str]:
    """The spaces that keep a stand-in from running into the word beside it."""

    def space(neighbour: str) -> str:
        touches = neighbour.strip() and (run.has_markup or neighbour.isalnum())
        return " " if touches and not is_unspaced(neighbour) else ""

    return space(text[run.start - 1 : run.start] if run.start else ""), space(text[run.end :][:1])
