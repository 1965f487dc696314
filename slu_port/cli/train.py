"""`train`: one model from annotated data."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from slu_port.cli.options import Dev, Language, NullLabel, OutFolder

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def train(
    corpora: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Annotated data.")],
    lang: Language,
    out: OutFolder,
    model: Annotated[str, typer.Option(metavar="KIND", help="crf, two-level or neural.")] = "crf",
    dev: Dev = None,
    preset: Annotated[
        Literal["default", "paper"], typer.Option(help="paper: the model of García et al.")
    ] = "default",
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    null_label: NullLabel = None,
) -> None:
    """Train one model on annotated data."""
    from msgspec.structs import replace

    from slu_port.core.languages import language_tag
    from slu_port.core.manifest import check_replaceable
    from slu_port.formats.reading import read_corpus
    from slu_port.models.settings import ModelSettings
    from slu_port.models.training import train_model

    language = language_tag(lang)
    settings = ModelSettings.paper(model) if preset == "paper" else ModelSettings(model)
    check_replaceable(out)
    parts = [read_corpus(path, role="train", null_label=null_label) for path in corpora]
    rows = [row for part in parts for row in part]
    dev_rows = read_corpus(dev, role="dev", null_label=null_label) if dev else None
    train_model(rows, language, replace(settings, seed=seed), dev=dev_rows).save(out)
    logger.info("Trained on %s utterances; the model is in %s", f"{len(rows):,}", out)
