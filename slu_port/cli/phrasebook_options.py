"""The arguments and options that the `phrasebook` commands share."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A built phrasebook.")]
PairsFile = Annotated[
    Path, typer.Argument(metavar="PAIRS", help="A sentence, a tab and its translation a line.")
]
Parser = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL|F.conllu",
        help="A spaCy model, or your own parses. Default: the language's small spaCy model.",
    ),
]
Recognizer = Annotated[
    str, typer.Option(metavar="SPEC", help="whisper, whisper:MODEL or pocketsphinx:stock.")
]
