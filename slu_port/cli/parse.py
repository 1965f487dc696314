"""`parse`: intents and concepts for text."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from slu_port.cli.batches import in_batches
from slu_port.cli.options import Partition

app = typer.Typer()


@app.command()
def parse(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")],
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
