"""What a run's reader must know, the gravest first, and what to do next."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from slu_port.porting.results import Results
from slu_port.qa.evaluation import QaResults
from slu_port.report.runs import Run, headline_of

_MAX_STEPS = 2
_WEAK_F1, _FEW_SPANS = 70, 5
_GOOD_EXACT_MATCH = 85
_WIDE_INTERVAL = 20


class Caution(NamedTuple):
    """A warning. A grave one changes what the model or its figures may be used for."""

    text: str
    grave: bool = False


class NextStep(NamedTuple):
    """Advice, with a command to run in the folder where the port was run."""

    text: str
    command: str


def cautions(run: Run) -> list[Caution]:
    """The warnings about a run, the gravest first."""
    return sorted(_cautions(run), key=lambda caution: not caution.grave)


def next_steps(run: Run) -> list[NextStep]:
    """The one or two things that would help most."""
    steps = _port_steps(run) if isinstance(run, Results) else _character_steps(run)
    return list(islice(steps, _MAX_STEPS))


def _cautions(run: Run) -> Iterator[Caution]:
    headline = headline_of(run)
    if headline is None:
        yield Caution(
            "Not measured on real speakers. There is no dev or test set, and a score on "
            "machine-translated text would mislead, so none is shown.",
            grave=True,
        )
    elif headline.partition == "dev":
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


def _port_steps(run: Results) -> Iterator[NextStep]:
    headline, out = headline_of(run), _out_folder(run)
    for kind, reason in run.missed.items():
        if "; " in reason:  # a remedy follows
            text = f"To get the {kind} model, do what the warning says and port again."
            yield NextStep(text, _port_command(run))
    yield from _review_steps(run)
    if not run.sizes.dev and run.dev_sheet:
        sheet = str(out / run.dev_sheet)
        yield NextStep(
            f"Have a speaker write the sentences of {sheet} in their own words, then port again. "
            "That measures the models and chooses among them.",
            _port_command(run, "--dev", sheet),
        )
    if not run.translators:
        yield NextStep(
            "See which translator to install, to get the other outputs.",
            _command("translators", "--from", run.source, "--to", run.target),
        )
    if headline and headline.partition == "dev":
        yield NextStep(
            "For a fair score, put labelled sentences that are not in dev into test.jsonl.",
            _port_command(run, "--test", "test.jsonl"),
        )
    yield from _improving_steps(run)
    yield _serve_step(
        run, *(("--translator", *run.chosen.translators) if run.chosen.online else ())
    )


def _review_steps(run: Results) -> Iterator[NextStep]:
    if not (run.review and run.review.sheet):
        return
    review, sheet = run.review, _out_folder(run) / run.review.sheet
    if review.new or review.changed:
        yield NextStep(
            f"The source has {review.new:,} new and {review.changed:,} changed rows. Have a "
            f"speaker review those, which {sheet} marks, then port again.",
            _port_command(run),
        )
    elif run.project and run.project.unreviewed:
        yield _responses_step(run, len(run.project.unreviewed), run.review.sheet)


def _improving_steps(run: Results) -> Iterator[NextStep]:
    scores, out = run.chosen.dev or run.chosen.test, _out_folder(run)
    if scores is None:
        return
    common = [(own.f1, name) for name, own in scores.labels.items() if own.references >= _FEW_SPANS]
    f1, name = min(common, default=(100.0, ""))
    if f1 < _WEAK_F1 and run.review and run.review.sheet and run.chosen.model != "translate-input":
        yield NextStep(
            f"The weakest common label is {name}, with an F1 of {f1:.0f}%. Have a speaker correct "
            f"its rows in {out / run.review.sheet}, then port again.",
            _port_command(run),
        )
    if scores.exact_match is not None and scores.exact_match < _GOOD_EXACT_MATCH:
        yield NextStep(
            "To teach the model how your users talk, put their sentences into logs.txt. Correct "
            "the rows that this command picks, and give them to the next port as --extra.",
            _command("suggest", str(out / "model"), "logs.txt", "--out", "more.xlsx"),
        )
    headline = headline_of(run)
    bounds = headline.lead.interval if headline else None
    if headline and bounds and bounds.high - bounds.low > _WIDE_INTERVAL:
        yield NextStep(
            f"The score could be anywhere from {bounds.low:.0f}% to {bounds.high:.0f}%. "
            f"Add labelled sentences to the {headline.partition} set, then port again.",
            _port_command(run),
        )


def _character_steps(run: QaResults) -> Iterator[NextStep]:
    if run.selection is None:
        return  # it was only scored
    if run.unreviewed_responses and run.review_sheet:
        yield _responses_step(run, run.unreviewed_responses, run.review_sheet)
    if not run.test:
        needed = "test" if run.dev else "dev"
        yield NextStep(
            f"Collect questions from speakers, link them to the responses in {needed}.csv, "
            "and port again.",
            _port_command(run, f"--{needed}", f"{needed}.csv"),
        )
    yield _serve_step(run)


def _responses_step(run: Run, unread: int, sheet: str) -> NextStep:
    path = _out_folder(run) / sheet
    return NextStep(
        f"Your users will read the responses, and nobody has reviewed {unread:,} of them. Have a "
        f"speaker approve or correct them at the top of {path}, then port again.",
        _port_command(run),
    )


def _serve_step(run: Run, *options: str) -> NextStep:
    model = str(_out_folder(run) / "model")
    return NextStep("Try the model in a browser.", _command("serve", model, *options))


def _arguments(run: Run) -> Sequence[str]:
    """The run's arguments, or stand-ins for a run that was given objects or made by 0.2.0."""
    languages = "--from", str(run.source), "--to", run.target
    return run.command or ("YOUR_CORPUS", "YOUR_OPTIONS", *languages, "--out", run.name or "OUT")


def _out_folder(run: Run) -> PurePath:
    words = _arguments(run)
    return PurePath(words[words.index("--out") + 1] if "--out" in words else run.name)


def _port_command(run: Run, *options: str) -> str:
    verb = ("port",) if isinstance(run, Results) else ("qa", "port")
    return _command(*verb, *_arguments(run), *options)


def _command(*words: str) -> str:
    return shlex.join(["slu-port", *words])
