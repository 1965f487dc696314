"""What a run's reader must know, the gravest first, and what to do next."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from slu_port.porting.results import Results
from slu_port.qa.evaluation import QaResults
from slu_port.report.runs import Run, find_headline

_MAX_STEPS = 2
_WEAK_F1, _FEW_SPANS = 70, 5
_GOOD_REQUEST_ACCURACY = 85
_WIDE_INTERVAL = 20


class Caution(NamedTuple):
    """A warning. A grave one changes what the model or its figures may be used for."""

    text: str
    grave: bool = False


class NextStep(NamedTuple):
    """Advice, with a command to run in the folder where the port was run."""

    text: str
    command: str


def list_cautions(run: Run) -> list[Caution]:
    """List the warnings about a run, the gravest first."""
    return sorted(_find_cautions(run), key=lambda caution: not caution.grave)


def list_next_steps(run: Run) -> list[NextStep]:
    """List the one or two things that would help most."""
    steps = _advise_on_port(run) if isinstance(run, Results) else _advise_on_character(run)
    return list(islice(steps, _MAX_STEPS))


def _find_cautions(run: Run) -> Iterator[Caution]:
    headline = find_headline(run)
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


def _advise_on_port(run: Results) -> Iterator[NextStep]:
    headline, out = find_headline(run), _find_out_folder(run)
    for kind, reason in run.missed.items():
        if "; " in reason:  # a remedy follows
            text = f"To get the {kind} model, do what the warning says and port again."
            yield NextStep(text, _write_port_command(run))
    yield from _advise_on_review(run)
    if not run.sizes.dev and run.dev_sheet:
        sheet = str(out / run.dev_sheet)
        yield NextStep(
            f"Have a speaker write the sentences of {sheet} in their own words, then port again. "
            "That measures the models and chooses among them.",
            _write_port_command(run, "--dev", sheet),
        )
    if not run.translators:
        yield NextStep(
            "See which translator to install, to get the other outputs.",
            _write_command("translators", "--from", run.source, "--to", run.target),
        )
    if headline and headline.partition == "dev":
        yield NextStep(
            "For a fair score, put labelled sentences that are not in dev into test.jsonl.",
            _write_port_command(run, "--test", "test.jsonl"),
        )
    yield from _advise_on_scores(run)
    yield _offer_serving(
        run, *(("--translator", *run.chosen.translators) if run.chosen.online else ())
    )


def _advise_on_review(run: Results) -> Iterator[NextStep]:
    if not (run.review and run.review.sheet):
        return
    review, sheet = run.review, _find_out_folder(run) / run.review.sheet
    if review.new or review.changed:
        yield NextStep(
            f"The source has {review.new:,} new and {review.changed:,} changed rows. Have a "
            f"speaker review those, which {sheet} marks, then port again.",
            _write_port_command(run),
        )
    elif run.project and run.project.unreviewed:
        yield _ask_for_review(run, len(run.project.unreviewed), run.review.sheet)


def _advise_on_scores(run: Results) -> Iterator[NextStep]:
    scores, out = run.chosen.dev or run.chosen.test, _find_out_folder(run)
    if scores is None:
        return
    common = [(own.f1, name) for name, own in scores.labels.items() if own.references >= _FEW_SPANS]
    f1, name = min(common, default=(100.0, ""))
    if f1 < _WEAK_F1 and run.review and run.review.sheet and run.chosen.model != "translate-input":
        yield NextStep(
            f"The weakest common label is {name}, with an F1 of {f1:.0f}%. Have a speaker correct "
            f"its rows in {out / run.review.sheet}, then port again.",
            _write_port_command(run),
        )
    right = scores.exact_match if scores.request_accuracy is None else scores.request_accuracy
    if right is not None and right < _GOOD_REQUEST_ACCURACY:
        yield NextStep(
            "To teach the model how your users talk, put their sentences into logs.txt. Correct "
            "the rows that this command picks, and give them to the next port as --extra.",
            _write_command("suggest", str(out / "model"), "logs.txt", "--out", "more.xlsx"),
        )
    headline = find_headline(run)
    bounds = headline.lead.interval if headline else None
    if headline and bounds and bounds.high - bounds.low > _WIDE_INTERVAL:
        yield NextStep(
            f"The score could be anywhere from {bounds.low:.0f}% to {bounds.high:.0f}%. "
            f"Add labelled sentences to the {headline.partition} set, then port again.",
            _write_port_command(run),
        )


def _advise_on_character(run: QaResults) -> Iterator[NextStep]:
    if run.selection is None:
        return  # it was only scored
    if run.unreviewed_responses and run.review_sheet:
        yield _ask_for_review(run, run.unreviewed_responses, run.review_sheet)
    if not run.test:
        needed = "test" if run.dev else "dev"
        yield NextStep(
            f"Collect questions from speakers, link them to the responses in {needed}.csv, "
            "and port again.",
            _write_port_command(run, f"--{needed}", f"{needed}.csv"),
        )
    yield _offer_serving(run)


def _ask_for_review(run: Run, unread: int, sheet: str) -> NextStep:
    path = _find_out_folder(run) / sheet
    return NextStep(
        f"Your users will read the responses, and nobody has reviewed {unread:,} of them. Have a "
        f"speaker approve or correct them at the top of {path}, then port again.",
        _write_port_command(run),
    )


def _offer_serving(run: Run, *options: str) -> NextStep:
    model = str(_find_out_folder(run) / "model")
    return NextStep("Try the model in a browser.", _write_command("serve", model, *options))


def _list_arguments(run: Run) -> Sequence[str]:
    """List the run's arguments, or stand-ins if it was given objects or made by release 0.2.0."""
    languages = "--from", str(run.source), "--to", run.target
    return run.command or ("YOUR_CORPUS", "YOUR_OPTIONS", *languages, "--out", run.name or "OUT")


def _find_out_folder(run: Run) -> PurePath:
    words = _list_arguments(run)
    return PurePath(words[words.index("--out") + 1] if "--out" in words else run.name)


def _write_port_command(run: Run, *options: str) -> str:
    verb = ("port",) if isinstance(run, Results) else ("qa", "port")
    return _write_command(*verb, *_list_arguments(run), *options)


def _write_command(*words: str) -> str:
    return shlex.join(["slu-port", *words])
