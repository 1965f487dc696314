"""A run's saved results: opening them, the figures that lead, and which run is better."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

import msgspec

from slu_port.core.errors import CorpusError, OutputError, SettingsError
from slu_port.core.files import StrPath, read_bytes
from slu_port.core.written import RESULTS_NAME, is_ours
from slu_port.metrics.paired import Difference, paired_test
from slu_port.metrics.resampling import Interval
from slu_port.metrics.scores import Scores
from slu_port.porting.results import RESULTS_VERSION, Results
from slu_port.qa.evaluation import CharacterScores, QaResults
from slu_port.search.subsets import SearchResult

REPORT_NAME = "report.html"

Run = Results | QaResults

REQUEST_DEFINITION = (
    "A request is right if its intent and values are, with nothing extra and no off-topic flag."
)
TITLES = {
    "request_accuracy": "request accuracy",
    "concept_accuracy": "concept accuracy",
    "concept_value_accuracy": "concept and value",
    "slot_f1": "slot F1",
    "intent_accuracy": "intent accuracy",
    "exact_match": "exact match",
    "accuracy": "accuracy",
}


class _Heading(msgspec.Struct):
    format_version: int = RESULTS_VERSION
    kind: str | None = None
    settings: object = None
    """Release 0.2.0 wrote no kind, and only its characters' results have settings."""


def read_results(path: StrPath) -> Run:
    """Open the `results.json` of `port` or `qa port`, given the file or its folder."""
    file = Path(path, RESULTS_NAME) if Path(path).is_dir() else path
    content = read_bytes(file)
    try:
        heading = msgspec.json.decode(content, type=_Heading)
        kind = heading.kind or ("character" if heading.settings else "port")
        if heading.format_version > RESULTS_VERSION:
            raise CorpusError(f"{file}: written by a newer release; upgrade slu_port")
        return msgspec.json.decode(content, type=QaResults if kind == "character" else Results)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CorpusError(
            f"{file}: not the results of a port ({error}); name a port's --out folder"
        ) from None


def check_kind(out: Path, kind: Literal["port", "character"]) -> None:
    """Refuse a folder that holds the other kind of port, which would be lost."""
    if is_ours(out / RESULTS_NAME):
        held = "character" if isinstance(read_results(out), QaResults) else "port"
        if held != kind:
            what = "a character" if held == "character" else "an assistant's port"
            raise OutputError(f"{out}: this folder holds {what}; choose another --out")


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


def check_min_score(least: float | None, is_measured: bool) -> None:
    """Refuse, before any work, a `--min-score` that could not be held against the run."""
    if least is not None and not (least == 0 or 1 <= least <= 100):
        raise SettingsError("--min-score is in percent; give a number from 1 to 100, such as 85")
    if least is not None and not is_measured:
        raise SettingsError("--min-score needs a score; add --test or --dev")


def check_score(run: Run, least: float | None) -> None:
    """Fail a run whose score, by the measure that chose its model, is under `least`."""
    if not (least and (headline := find_headline(run))):
        return
    measure = run.measure if isinstance(run, Results) else headline.measure
    measure = measure if measure in headline.figures else headline.measure
    if (value := headline.figures[measure].value) < least:
        raise OutputError(
            f"{TITLES[measure]} on {headline.partition} is {value:.2f}, "
            f"under --min-score {least:g}; nothing was written, and any earlier results stand"
        )


def find_headline(run: Run) -> Headline | None:
    """Find a run's scores on test, or else on dev. A run with neither has no headline."""
    measured = run.chosen if isinstance(run, Results) else run
    partition, scores = ("test", measured.test) if measured.test else ("dev", measured.dev)
    if scores is None:
        return None
    if isinstance(scores, CharacterScores):
        accuracy = Figure(scores.accuracy, scores.interval)
        return Headline(partition, scores, scores.answerable, {"accuracy": accuracy})
    figures = {
        name: Figure(value, scores.intervals.get(name))
        for name in (
            scores.measure,
            "request_accuracy",
            "slot_f1",
            "intent_accuracy",
            "exact_match",
        )
        if (value := getattr(scores, name)) is not None
    }
    return Headline(partition, scores, scores.counts.utterances, figures)


class NamedRun(NamedTuple):
    """A run, with its place on the page and a name that no other has."""

    number: int
    name: str
    run: Run
    headline: Headline | None


class RunGroup(NamedTuple):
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
        NamedRun(number, name, run, find_headline(run))
        for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)
    ]


def _tell_apart(names: Sequence[str], longer: Sequence[str]) -> list[str]:
    uses = Counter(names)
    return [name if uses[name] == 1 else other for name, other in zip(names, longer, strict=True)]


def group_runs(entries: Sequence[NamedRun]) -> list[RunGroup]:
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


def _rank_group(entries: Sequence[NamedRun]) -> RunGroup:
    headlines = {entry.number: entry.headline for entry in entries if entry.headline}
    if not headlines:
        return RunGroup(list(entries), [], {})
    shown = dict.fromkeys(name for headline in headlines.values() for name in headline.figures)
    shared = [name for name in shown if all(name in own.figures for own in headlines.values())]
    if "intent_accuracy" in shown and "intent_accuracy" not in shared and len(shared) > 1:
        # These ask less of a model that predicts no intents.
        shared = [n for n in shared if n not in ("request_accuracy", "exact_match")] or shared
    best, *others = sorted(
        entries, key=lambda each: -headlines[each.number].figures[shared[0]].value
    )
    leads = {
        other.number: _test_leads(headlines[best.number], headlines[other.number], shared)
        for other in others
    }
    return RunGroup([best, *others], list(dict.fromkeys([*shared, *shown])), leads)


def _test_leads(best: Headline, other: Headline, measures: Sequence[str]) -> dict[str, Difference]:
    tested = {name: paired_test(other.scores, best.scores, name) for name in measures}
    return {name: lead for name, lead in tested.items() if lead}


class Contribution(NamedTuple):
    """One translator's dev score alone, and its mean effect on the subsets that it joins."""

    alone: float | None
    added: float | None


def shorten_names(translators: Sequence[str]) -> dict[str, str]:
    """Call the translators `t1`, `t2` and so on, since several full names do not fit in a cell."""
    return {name: f"t{number}" for number, name in enumerate(translators, 1)}


def measure_contribution(search: SearchResult, translator: str) -> Contribution:
    """Measure what a translator adds to the subsets that were scored with it and without."""
    scores = {frozenset(subset.names): subset.score for subset in search.scores}
    changes = [
        score - scores[names - {translator}]
        for names, score in scores.items()
        if translator in names and names - {translator} in scores
    ]
    added = round(fmean(changes), 1) if changes else None
    return Contribution(scores.get(frozenset([translator])), added)
