"""The commands that make or use one model: `train`, `parse`, `serve`, `suggest` and `lm`."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from slu_port.cli.options import Dev, Language, NullLabel, OutFile, OutFolder, Partition
from slu_port.cli.output import in_batches, print_table, save_corpus
from slu_port.core.corpus import Corpus
from slu_port.core.errors import OutputError

app = typer.Typer()
logger = logging.getLogger(__name__)

ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")]


@app.command()
def train(
    corpora: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Annotated data.")],
    lang: Language,
    out: OutFolder,
    model: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="neural (the default, if installed), crf or two-level."),
    ] = None,
    dev: Dev = None,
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
    null_label: NullLabel = None,
) -> None:
    """Train one model on annotated data."""
    from slu_port.porting import direct

    direct.train(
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
    partition: Partition = None,
    translator: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="The translator, for a model that translates its input."),
    ] = None,
) -> None:
    """Print a JSON line for each utterance, in order."""
    from slu_port.porting.loading import load_model
    from slu_port.reading import stream_inputs

    parser = load_model(model, translator=translator)
    for batch in in_batches(stream_inputs(file, partition=partition), file):
        sys.stdout.writelines(f"{row.to_json()}\n" for row in parser.parse(batch))


@app.command()
def serve(
    models: Annotated[list[Path], typer.Argument(help="Saved folders, one for each language.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    translator: Annotated[
        str | None, typer.Option(metavar="SPEC", help="For a model that translates its input.")
    ] = None,
    recognizer: Annotated[
        str, typer.Option(metavar="SPEC", help="For audio, as in speech parse.")
    ] = "whisper",
    lm: Annotated[
        Path | None, typer.Option(metavar="F.arpa", help="For audio. Default: the model's own.")
    ] = None,
) -> None:
    """Serve models over HTTP, with a page to try them."""
    from slu_port.core.extras import require

    if lm and len(models) > 1:
        raise typer.BadParameter("it is of one language; serve one model", param_hint="--lm")
    require("fastapi", "uvicorn", purpose="serving", extra="serve")
    from slu_port.server import running, services

    loaded = [
        services.load_service(folder, translator=translator, recognizer=recognizer, lm=lm)
        for folder in models
    ]
    running.serve(loaded, host=host, port=port)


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
    from slu_port.models.suggestion import most_useful
    from slu_port.porting.loading import load_model
    from slu_port.reading import as_corpus, as_texts

    if out is not None and out.exists():
        raise OutputError(f"{out}: exists, and may hold your corrections; name a new file")
    parser = load_model(model)
    done = () if labelled is None else as_corpus(labelled, role="train")
    chosen = most_useful(parser, as_texts(unlabelled, role="train"), count, labelled=done)
    if out is None:
        print(*(row.to_json() for row in chosen), sep="\n")
        return
    save_corpus(Corpus(tuple(chosen), parser.language), out)
    logger.info("Correct the %d rows of %s, then give it to port as --extra", len(chosen), out)


@app.command()
def lm(
    texts: Annotated[
        list[Path], typer.Argument(metavar="TEXT...", help="A sentence a line, or any corpus.")
    ],
    lang: Language,
    out: OutFile,
    dev: Dev = None,
    order: Annotated[int, typer.Option(help="The longest n-gram, from 2 to 6.")] = 3,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="interpolate, or union for plain Kneser-Ney.")
    ] = "interpolate",
    general: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="General text to mix in; may repeat.")
    ] = None,
    general_arpa: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A general ARPA model to mix in.")
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The only words to know. Default: all.")
    ] = None,
    max_ngrams: Annotated[
        int | None, typer.Option(metavar="N", help="Prune to this many n-grams.")
    ] = None,
) -> None:
    """Build an n-gram language model; with --dev, from the best subset of the texts."""
    from slu_port.speech.language_model import make_lm

    written = make_lm(
        *texts,
        out=out,
        language=lang,
        dev=dev,
        order=order,
        method=method,
        general=general or (),
        general_arpa=general_arpa,
        vocabulary=vocabulary,
        max_ngrams=max_ngrams,
    )
    if search := written.search:
        rows = [(len(s.names), s.score, " + ".join(s.names)) for s in search.best_by_size]
        print_table(["size", "dev perplexity", "best subset"], rows)
        logger.info("The %s search chose %s", search.method, " + ".join(search.best.names))
    weights = ", ".join(f"{name} {weight:.2f}" for name, weight in written.weights.items())
    logger.info("Wrote %s n-grams to %s. Weights: %s", f"{written.ngrams:,}", out, weights)
    if found := written.dev_perplexity:
        unknown = f"{found.unknown_words:,} of {found.words:,}"
        logger.info("Dev perplexity %.1f; unknown words left out: %s", found.value, unknown)
