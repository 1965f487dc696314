"""What a run's reader must know, the gravest first, and what to do next."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from slu_port.porting.results import Results
from slu_port.qa.results import QaResults
from slu_port.report.answer import Run, answer_of

_MAX_STEPS = 2
_WEAK_F1, _FEW_SPANS = 70, 5
_GOOD_EXACT_MATCH = 85
_WIDE_INTERVAL = 20


class Caution(NamedTuple):
    """A grave one changes what the model or its figures may be used for."""

    text: str
    grave: bool = False


class Step(NamedTuple):
    """The command runs in the folder where the port was run."""

    text: str
    command: str


def cautions(run: Run) -> list[Caution]:
    """The gravest first."""
    return sorted(_cautions(run), key=lambda caution: not caution.grave)


def next_steps(run: Run) -> list[Step]:
    """The one or two things that would help most."""
    steps = _port_steps(run) if isinstance(run, Results) else _character_steps(run)
    return list(islice(steps, _MAX_STEPS))


def _cautions(run: Run) -> Iterator[Caution]:
    answer = answer_of(run)
    if answer is None:
        yield Caution(
            "Not measured on real speakers. There is no dev or test set, and a score on "
            "machine-translated text would mislead, so none is shown.",
            grave=True,
        )
    elif answer.partition == "dev":
        yield Caution(
            "These scores are optimistic. They are on dev, which also made the choices.", grave=True
        )
    if isinstance(run, QaResults):
        if run.unreviewed_responses:
            yield Caution(f"Responses that no speaker has reviewed: {run.unreviewed_responses:,}.")
        return
    if run.chosen.online:
        yield Caution(
            f"Everything that your users say is sent to {run.chosen.translators[0]}, "
            "an online translator.",
            grave=True,
        )
    for kind, reason in run.missed.items():
        yield Caution(f"The {kind} model was not trained: {reason}", grave=True)
    yield from map(Caution, run.warnings)
    if not run.translators:
        yield Caution(
            f"No translator was used. The model learned from the {run.source} rows alone, through "
            "a multilingual encoder. Ported data, a ported project, the review sheet and a "
            "language model all need a translator, so none was written."
        )


def _port_steps(run: Results) -> Iterator[Step]:
    answer, out = answer_of(run), _out(run)
    for kind, reason in run.missed.items():
        if "; " in reason:  # a remedy follows
            text = f"To get the {kind} model, do what the warning says and port again."
            yield Step(text, _again(run))
    yield from _reviewing(run)
    if not run.sizes.dev and run.dev_sheet:
        sheet = str(out / run.dev_sheet)
        yield Step(
            f"Have a speaker write the sentences of {sheet} in their own words, then port again. "
            "That measures the models and chooses among them.",
            _again(run, "--dev", sheet),
        )
    if not run.translators:
        yield Step(
            "See which translator to install, to get the other outputs.",
            _command("translators", "--from", run.source, "--to", run.target),
        )
    if answer and answer.partition == "dev":
        yield Step(
            "For a fair score, put labelled sentences that are not in dev into test.jsonl.",
            _again(run, "--test", "test.jsonl"),
        )
    yield from _improvements(run)
    yield _trying(run, *(("--translator", *run.chosen.translators) if run.chosen.online else ()))


def _reviewing(run: Results) -> Iterator[Step]:
    if not (run.review and run.review.sheet):
        return
    review, sheet = run.review, _out(run) / run.review.sheet
    if review.new or review.changed:
        yield Step(
            f"The source has {review.new:,} new and {review.changed:,} changed rows. Have a "
            f"speaker review those, which {sheet} marks, then port again.",
            _again(run),
        )
    elif run.project and run.project.unreviewed:
        yield _reading_responses(run, len(run.project.unreviewed), run.review.sheet)


def _improvements(run: Results) -> Iterator[Step]:
    scores, out = run.chosen.dev or run.chosen.test, _out(run)
    if scores is None:
        return
    common = [(own.f1, name) for name, own in scores.labels.items() if own.references >= _FEW_SPANS]
    f1, name = min(common, default=(100.0, ""))
    if f1 < _WEAK_F1 and run.review and run.review.sheet and run.chosen.model != "translate-input":
        yield Step(
            f"The weakest common label is {name}, with an F1 of {f1:.0f}%. Have a speaker correct "
            f"its rows in {out / run.review.sheet}, then port again.",
            _again(run),
        )
    if scores.exact_match is not None and scores.exact_match < _GOOD_EXACT_MATCH:
        yield Step(
            "To teach the model how your users talk, put their sentences into logs.txt. Correct "
            "the rows that this command picks, and give them to the next port as --extra.",
            _command("suggest", str(out / "model"), "logs.txt", "--out", "more.xlsx"),
        )
    answer = answer_of(run)
    bounds = answer.lead.interval if answer else None
    if answer and bounds and bounds.high - bounds.low > _WIDE_INTERVAL:
        yield Step(
            f"The score could be anywhere from {bounds.low:.0f}% to {bounds.high:.0f}%. "
            f"Add labelled sentences to the {answer.partition} set, then port again.",
            _again(run),
        )


def _character_steps(run: QaResults) -> Iterator[Step]:
    if run.selection is None:
        return  # it was only scored
    if run.unreviewed_responses and run.review_sheet:
        yield _reading_responses(run, run.unreviewed_responses, run.review_sheet)
    if not run.test:
        needed = "test" if run.dev else "dev"
        yield Step(
            f"Collect questions from speakers, link them to the responses in {needed}.csv, "
            "and port again.",
            _again(run, f"--{needed}", f"{needed}.csv"),
        )
    yield _trying(run)


def _reading_responses(run: Run, unread: int, sheet: str) -> Step:
    return Step(
        f"Your users will read the responses, and nobody has reviewed {unread:,} of them. Have a "
        f"speaker approve or correct them at the top of {_out(run) / sheet}, then port again.",
        _again(run),
    )


def _trying(run: Run, *options: str) -> Step:
    model = str(_out(run) / "model")
    return Step("Try the model in a browser.", _command("serve", model, *options))


def _words(run: Run) -> Sequence[str]:
    """Release 0.2.0 recorded no command, and a run that was given objects has none."""
    languages = "--from", str(run.source), "--to", run.target
    return run.command or ("YOUR_CORPUS", "YOUR_OPTIONS", *languages, "--out", run.name or "OUT")


def _out(run: Run) -> PurePath:
    words = _words(run)
    return PurePath(words[words.index("--out") + 1] if "--out" in words else run.name)


def _again(run: Run, *options: str) -> str:
    verb = ("port",) if isinstance(run, Results) else ("qa", "port")
    return _command(*verb, *_words(run), *options)


def _command(*words: str) -> str:
    return shlex.join(["slu-port", *words])
