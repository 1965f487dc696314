"""The commands that make, use or score one model."""

import logging
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

import slu_port
from slu_port.cli import console
from slu_port.cli.console import (
    batch_inputs,
    print_json,
    print_table,
    save_corpus,
)
from slu_port.core.corpus import Corpus
from slu_port.core.errors import OutputError
from slu_port.core.languages import language_tag
from slu_port.models.kinds import KINDS

if TYPE_CHECKING:
    from slu_port.metrics.edits import Edits
    from slu_port.metrics.scores import Scores, Totals

app = typer.Typer()
logger = logging.getLogger(__name__)

_TITLES = {
    "request_accuracy": "request accuracy",
    "concept_accuracy": "concept accuracy",
    "concept_value_accuracy": "with values",
    "slot_precision": "slot precision",
    "slot_recall": "slot recall",
    "slot_f1": "slot F1",
    "intent_accuracy": "intent accuracy",
    "exact_match": "exact match",
}

ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")]


@app.command()
def train(
    corpora: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Annotated data.")],
    lang: console.Language,
    out: console.OutFolder,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="KIND", help=f"One of {', '.join(KINDS)}. Default: the first, if installed."
        ),
    ] = None,
    dev: console.Dev = None,
    extra: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Annotated rows that weigh more.")
    ] = None,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Text, such as logs, to learn from too.")
    ] = None,
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="default, or paper for García et al.'s model.")
    ] = "default",
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    null_label: console.NullLabel = None,
) -> None:
    """Train one model on annotated data."""
    slu_port.train(
        corpora,
        language=lang,
        model=model,
        dev=dev,
        extra=extra,
        unlabelled=unlabelled,
        preset=preset,
        seed=seed,
        null_label=null_label,
        out=out,
    )
    logger.info("The model is in %s", out)


@app.command()
def parse(
    model: ModelFolder,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Text lines or a corpus; else stdin.")
    ] = None,
    partition: console.Partition = None,
    translator: console.InputTranslator = None,
    lists: console.Lists = None,
) -> None:
    """Print a JSON line for each utterance, in order."""
    from slu_port.reading import stream_inputs

    parser = slu_port.load_model(model, translator=translator, lists=lists)
    for batch in batch_inputs(stream_inputs(file, partition=partition), file):
        sys.stdout.writelines(f"{row.to_json()}\n" for row in parser.parse(batch))


@app.command()
def serve(
    models: Annotated[list[Path], typer.Argument(help="Saved folders, one for each language.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    translator: console.InputTranslator = None,
    recognizer: Annotated[
        str, typer.Option(metavar="SPEC", help="For audio, as in speech parse.")
    ] = "whisper",
    lm: Annotated[
        Path | None, typer.Option(metavar="F.arpa", help="For audio. Default: the model's own.")
    ] = None,
    fallback: Annotated[
        bool, typer.Option(help="Whether Rasa gets nlu_fallback for off-topic text.")
    ] = True,
    lists: console.Lists = None,
) -> None:
    """Serve models over HTTP, with a page to try them."""
    from slu_port.core.extras import require

    if (lm or lists) and len(models) > 1:
        option = "--lm" if lm else "--lists"
        raise typer.BadParameter(
            "it can go with one model only; serve each model on its own", param_hint=option
        )
    require("fastapi", "uvicorn", purpose="serving", extra="serve")
    from slu_port.server.app import serve as serve_models
    from slu_port.server.services import load_service

    loaded = [
        load_service(
            folder,
            translator=translator,
            recognizer=recognizer,
            lm=lm,
            fallback=fallback,
            lists=lists,
        )
        for folder in models
    ]
    serve_models(loaded, host=host, port=port)


@app.command()
def suggest(
    model: ModelFolder,
    unlabelled: Annotated[Path, typer.Argument(metavar="FILE", help="Text lines or a corpus.")],
    count: Annotated[int, typer.Option(metavar="N", help="How many to pick.")] = 250,
    labelled: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rows labelled already, to leave out.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new file, such as a spreadsheet; else JSON lines."),
    ] = None,
) -> None:
    """Pick the utterances most worth labelling, with the model's labels to correct."""
    if out is not None and out.exists():
        raise OutputError(f"{out}: exists, and may hold your corrections; name a new file")
    parser = slu_port.load_model(model)
    chosen = slu_port.suggest(parser, unlabelled, count=count, labelled=labelled)
    if out is None:
        print(*(row.to_json() for row in chosen), sep="\n")
        return
    save_corpus(Corpus(tuple(chosen), parser.language), out)
    logger.info("Correct the %d rows of %s, then give it to port as --extra", len(chosen), out)


@app.command()
def score(
    reference: Annotated[Path, typer.Argument(help="The annotated corpus.")],
    hypotheses: Annotated[
        list[Path], typer.Argument(help="Predictions; later files are tested against the first.")
    ],
    as_json: console.AsJson = False,
    labels: Annotated[bool, typer.Option("--labels", help="Add a table by label.")] = False,
    language: Annotated[
        str,
        typer.Option(
            "--lang", metavar="LANG", show_default=False, help="Ignore case by its rules."
        ),
    ] = "und",
    partition: console.Partition = None,
    null_label: console.NullLabel = None,
) -> None:
    """Score predictions, with 95% intervals and paired significance."""
    from slu_port.reading import stream_corpus

    references, *systems = (
        slu_port.Named(str(path), stream_corpus(path, partition=partition, null_label=null_label))
        for path in (reference, *hypotheses)
    )
    scored = slu_port.score_systems(
        references, systems, language=language_tag(language), keep_rows=len(systems) > 1
    )
    for system, scores in zip(systems, scored, strict=True):
        if as_json:
            fields = {"hypothesis": system.name, **msgspec.structs.asdict(scores)}
            del fields["rows"]
            print_json(fields)
        else:
            _print_scores(system.name, scores, labels)


def _print_scores(name: str, scores: "Scores", labels: bool) -> None:
    header = ["", "%", "95% interval", "counts", "p, against the first"]
    width = len(header) if scores.p_values else len(header) - 1
    print_table(header[:width], (row[:width] for row in _list_score_rows(scores)), title=name)
    if labels and scores.labels:
        print_table(
            ["label", "precision", "recall", "F1", "references", "hypotheses", "correct"],
            ([label, *msgspec.structs.astuple(own)] for label, own in scores.labels.items()),
        )
    print(scores.signature, end="\n\n")


def _list_score_rows(scores: "Scores") -> Iterator[Sequence[object]]:
    details = _describe_counts(scores)
    for name, title in _TITLES.items():
        bounds, p_value = scores.intervals.get(name), scores.p_values.get(name)
        interval = bounds and f"{bounds.low:.1f} to {bounds.high:.1f}"
        yield title, getattr(scores, name), interval, details[name], p_value and f"{p_value:.4f}"


def _describe_counts(scores: "Scores") -> dict[str, str]:
    counts = scores.counts
    concepts = counts.reference_concepts

    def edits(own: "Totals | Edits") -> str:
        return f"S {own.substitutions}, D {own.deletions}, I {own.insertions} of {concepts}"

    details = dict.fromkeys(_TITLES, "") | {
        "request_accuracy": f"{counts.correct_requests} of {counts.utterances}",
        "concept_accuracy": edits(counts),
        "concept_value_accuracy": edits(counts.value_edits),
        "exact_match": f"{counts.exact_matches} of {counts.utterances}",
    }
    if scores.intent_accuracy is not None:
        details["intent_accuracy"] = f"{counts.correct_intents} of {counts.reference_intents}"
    if scores.exact_match is None:  # the reference has only slots
        return {name: text * (getattr(scores, name) is not None) for name, text in details.items()}
    if counts.different_texts:
        details["slot_f1"] = f"texts that differ: {counts.different_texts}"
    else:
        details["slot_precision"] = f"{counts.correct_slots} of {counts.hypothesis_concepts}"
        details["slot_recall"] = f"{counts.correct_slots} of {concepts}"
    return details
