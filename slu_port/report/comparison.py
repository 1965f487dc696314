"""Several runs: which were measured on the same rows, and which of those is better."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from slu_port.metrics.paired import Difference, paired_test
from slu_port.report.answer import Answer, Run, answer_of


class Entry(NamedTuple):
    """A run, with its place on the page and a name that no other has."""

    number: int
    name: str
    run: Run
    answer: Answer | None


class Group(NamedTuple):
    """Runs on the same rows, the best by the first of `measures` first."""

    entries: list[Entry]
    measures: list[str]
    leads: dict[int, dict[str, Difference]]
    """By the number of each other run, how far the best is ahead of it in each measure."""


def entries_of(runs: Sequence[Run], places: Sequence[str] = ()) -> list[Entry]:
    """Runs of one name go by the `places` that they were read from, or else get a number."""
    names = [run.name or "character" for run in runs]
    names = _told_apart(names, places or names)
    names = _told_apart(names, [f"{name} ({number})" for number, name in enumerate(names, 1)])
    return [
        Entry(number, name, run, answer_of(run))
        for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)
    ]


def _told_apart(names: Sequence[str], longer: Sequence[str]) -> list[str]:
    uses = Counter(names)
    return [name if uses[name] == 1 else other for name, other in zip(names, longer, strict=True)]


def groups_of(entries: Sequence[Entry]) -> list[Group]:
    """The largest first. A run that cannot show which rows it was measured on stands alone."""
    together: defaultdict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        answer = entry.answer
        rows = answer and answer.scores.rows
        key = (answer.partition, rows.fingerprint) if answer and rows else entry.number
        together[key].append(entry)
    groups = map(_group, together.values())
    return sorted(groups, key=lambda group: (-len(group.entries), not group.measures))


def _group(entries: Sequence[Entry]) -> Group:
    answers = {entry.number: entry.answer for entry in entries if entry.answer}
    if not answers:
        return Group(list(entries), [], {})
    shown = dict.fromkeys(name for answer in answers.values() for name in answer.figures)
    shared = [name for name in shown if all(name in own.figures for own in answers.values())]
    if "intent_accuracy" in shown and "intent_accuracy" not in shared and len(shared) > 1:
        shared.remove("exact_match")  # it asks less of a model that predicts no intents
    best, *others = sorted(entries, key=lambda each: -answers[each.number].figures[shared[0]].value)
    leads = {
        other.number: _leads(answers[best.number], answers[other.number], shared)
        for other in others
    }
    return Group([best, *others], list(dict.fromkeys([*shared, *shown])), leads)


def _leads(best: Answer, other: Answer, measures: Sequence[str]) -> dict[str, Difference]:
    tested = {name: paired_test(other.scores, best.scores, name) for name in measures}
    return {name: lead for name, lead in tested.items() if lead}
