"""`suggest`: what to label next."""

import logging
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def suggest(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")],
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
    from slu_port.core.corpus import Corpus
    from slu_port.core.errors import OutputError
    from slu_port.formats.writing import write_corpus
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
    for loss in write_corpus(Corpus(tuple(chosen), parser.language), out):
        logger.warning(loss)
    logger.info("Correct the %d rows of %s, then give it to port as --extra", len(chosen), out)
