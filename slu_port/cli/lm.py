"""`lm`: an n-gram language model, as an ARPA file."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from slu_port.cli.options import Dev, Language, OutFile
from slu_port.cli.output import print_table

app = typer.Typer()
logger = logging.getLogger(__name__)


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
    from slu_port.porting.lm_file import make_lm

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
