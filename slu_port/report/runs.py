"""The figures that a report leads with for each run, and which of several runs is better."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from slu_port.metrics.paired import Difference, paired_test
from slu_port.metrics.resampling import Interval
from slu_port.metrics.scores import Scores
from slu_port.porting.results import Results
from slu_port.qa.evaluation import CharacterScores, QaResults

Run = Results | QaResults

TITLES = {
    "concept_accuracy": "concept accuracy",
    "concept_value_accuracy": "concept and value",
    "slot_f1": "slot F1",
    "intent_accuracy": "intent accuracy",
    "exact_match": "exact match",
    "accuracy": "accuracy",
}


class Figure(NamedTuple):
    """A score in percent."""

    value: float
    interval: Interval | None


class Headline(NamedTuple):
    """The chosen model's scores on `partition`. The first of the `figures` leads."""

    partition: str
    scores: Scores | CharacterScores
    utterances: int
    figures: dict[str, Figure]

    @property
    def measure(self) -> str:
        """The name of the leading figure."""
        return next(iter(self.figures))

    @property
    def lead(self) -> Figure:
        """The leading figure."""
        return self.figures[self.measure]


def headline_of(run: Run) -> Headline | None:
    """A run's scores on test, or else on dev. With neither it has no figures to show."""
    measured = run.chosen if isinstance(run, Results) else run
    partition, scores = ("test", measured.test) if measured.test else ("dev", measured.dev)
    if scores is None:
        return None
    if isinstance(scores, CharacterScores):
        accuracy = Figure(scores.accuracy, scores.interval)
        return Headline(partition, scores, scores.answerable, {"accuracy": accuracy})
    figures = {
        name: Figure(value, scores.intervals.get(name))
        for name in (scores.measure, "slot_f1", "intent_accuracy", "exact_match")
        if (value := getattr(scores, name)) is not None
    }
    return Headline(partition, scores, scores.counts.utterances, figures)


class NamedRun(NamedTuple):
    """A run, with its place on the page and a name that no other has."""

    number: int
    name: str
    run: Run
    headline: Headline | None


class Group(NamedTuple):
    """Runs on the same rows, the best by the first of `measures` first."""

    entries: list[NamedRun]
    measures: list[str]
    leads: dict[int, dict[str, Difference]]
    """By the number of each other run, how far the best is ahead of it in each measure."""


def name_runs(runs: Sequence[Run], places: Sequence[str] = ()) -> list[NamedRun]:
    """Name each run. Those of one name go by their `places`, or else get a number."""
    names = [run.name or "character" for run in runs]
    names = _tell_apart(names, places or names)
    names = _tell_apart(names, [f"{name} ({number})" for number, name in enumerate(names, 1)])
    return [
        NamedRun(number, name, run, headline_of(run))
        for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)
    ]


def _tell_apart(names: Sequence[str], longer: Sequence[str]) -> list[str]:
    uses = Counter(names)
    return [name if uses[name] == 1 else other for name, other in zip(names, longer, strict=True)]


def group_runs(entries: Sequence[NamedRun]) -> list[Group]:
    """Group the runs that were measured on the same rows, the largest group first.

    A run that cannot show which rows it was measured on stands alone.
    """
    together: defaultdict[object, list[NamedRun]] = defaultdict(list)
    for entry in entries:
        headline = entry.headline
        rows = headline and headline.scores.rows
        key = (headline.partition, rows.fingerprint) if headline and rows else entry.number
        together[key].append(entry)
    groups = map(_rank_group, together.values())
    return sorted(groups, key=lambda group: (-len(group.entries), not group.measures))


def _rank_group(entries: Sequence[NamedRun]) -> Group:
    headlines = {entry.number: entry.headline for entry in entries if entry.headline}
    if not headlines:
        return Group(list(entries), [], {})
    shown = dict.fromkeys(name for headline in headlines.values() for name in headline.figures)
    shared = [name for name in shown if all(name in own.figures for own in headlines.values())]
    if "intent_accuracy" in shown and "intent_accuracy" not in shared and len(shared) > 1:
        shared.remove("exact_match")  # it asks less of a model that predicts no intents
    best, *others = sorted(
        entries, key=lambda each: -headlines[each.number].figures[shared[0]].value
    )
    leads = {
        other.number: _test_leads(headlines[best.number], headlines[other.number], shared)
        for other in others
    }
    return Group([best, *others], list(dict.fromkeys([*shared, *shown])), leads)


def _test_leads(best: Headline, other: Headline, measures: Sequence[str]) -> dict[str, Difference]:
    tested = {name: paired_test(other.scores, best.scores, name) for name in measures}
    return {name: lead for name, lead in tested.items() if lead}
