"""`train`: one model from annotated data."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from slu_port.cli.options import Dev, Language, NullLabel, OutFolder

app = typer.Typer()
logger = logging.getLogger(__name__)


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
