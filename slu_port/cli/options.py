"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Source = Annotated[str, typer.Option("--from", metavar="LANG", help="The language you have.")]
Target = Annotated[str, typer.Option("--to", metavar="LANG", help="The language you need.")]
Language = Annotated[str, typer.Option("--lang", metavar="LANG", help="The data's language.")]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The file to write.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")]
Dev = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Data to select and tune on; never trained on.")
]
Test = Annotated[Path | None, typer.Option(metavar="FILE", help="Data to score on, last.")]
Translators = Annotated[
    list[str] | None,
    typer.Option(
        "--translator",
        metavar="SPEC",
        help="A translator; repeat for more. Default: up to five installed offline ones.",
    ),
]
Partition = Annotated[
    str | None, typer.Option(metavar="NAME", help="train, dev or test, if the file holds several.")
]
NullLabel = Annotated[
    str | None, typer.Option(metavar="LABEL", help="A label that means unlabelled.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON lines instead of a table.")]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="LABEL", help="Keep this label's values as written.")
]
Replace = Annotated[
    list[str] | None,
    typer.Option(
        "--replace", metavar="LABEL=FILE", help="Use the local values in FILE, one a line."
    ),
]
KeepWord = Annotated[
    list[str] | None,
    typer.Option("--keep-word", metavar="WORD", help="Never translate this word; repeat for more."),
]
Glossary = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A table of terms and their required translations."),
]


def check_html(path: Path, option: str) -> None:
    """Refuse a report's name unless it is HTML, so that a slip cannot overwrite data."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("name an .html file", param_hint=option)
